"""A phase panel, calibrated blind, against the simulator's hidden values and OpenCV's moments."""

import cv2
import numpy as np
import pytest

from gaitbench.bench import api
from gaitbench.bench.api.calibration import CameraResponse, PanelMap, PhaseCurve, Wavefront
from gaitbench.calibration.routines.phase.flicker import Flicker
from gaitbench.sim.beam import wavefront_waves

pytestmark = pytest.mark.slow

BENCH = "sim-lcos-small"
# The phase falls with the grey level, so every sign that is found is the truth's negative.
BUILT = "sim.seed=4", "sim.noise_seed=0", "sim.lcd.inverted=true", "sim.camera.mirrored=true"


@pytest.fixture(scope="module")
def calibrated():
    profile = api.load_profile(BENCH, BUILT)
    with api.open_rig(profile) as rig:
        return api.calibrate(rig, profile), api.draw_truth(profile)


def without_tilt(waves):
    design = np.column_stack([np.ones(waves.size), *np.indices(waves.shape).reshape(2, -1)])
    return waves.ravel() - design @ np.linalg.lstsq(design, waves.ravel())[0]


def test_it_finds_the_phase_of_each_grey_and_the_flicker(calibrated):
    outcome, truth = calibrated
    curve, flicker = map(outcome.calibration.result, (PhaseCurve, Flicker))
    assert np.std(curve.waves + truth.lcd.phase_waves) < 0.012
    settings = outcome.calibration.settings
    apart = truth.lcd.phase_waves[[settings.lit_level, settings.dark_level]]
    assert np.ptp(apart) == pytest.approx(0.5, abs=0.03)
    assert 1 / flicker.period_s == pytest.approx(truth.lcd.flicker_hz, rel=0.02)
    assert outcome.bench_seconds < 150


def test_it_finds_the_map_the_wavefront_the_wait_and_the_camera(calibrated):
    outcome, truth = calibrated
    found, wavefront, camera = map(
        outcome.calibration.result, (PanelMap, Wavefront, CameraResponse)
    )
    assert found.matrix == pytest.approx(-truth.frequency_matrix, abs=0.002 * truth.frequency_step)
    true = -wavefront_waves(truth)[::4, ::4]
    assert without_tilt(wavefront.waves()[::4, ::4] - true).std() < 0.015 < 0.3 < true.std()
    wait_s = truth.settling_s(0.003 * truth.lcd.swing_rad)
    assert outcome.calibration.entry("settling").values["settling_s"] == pytest.approx(wait_s, 0.1)
    assert camera.gain_e_per_count == pytest.approx(truth.gain_e_per_count, rel=0.06)
    assert {(col, row) for row, col in camera.hot_pixels} <= {*truth.hot_pixels}


def test_the_exported_correction_makes_the_spot_sharp(calibrated, open_sim, tmp_path):
    calibration, truth = calibrated[0].calibration, calibrated[1]
    table, heights, correction = api.export_panel(calibration, tmp_path / "panel")
    rows = np.genfromtxt(table, delimiter=",", names=True)
    assert rows["phase_waves"] == pytest.approx(calibration.result(PhaseCurve).waves, abs=1e-5)
    assert np.load(heights).shape == truth.panel_shape

    beam = open_sim(*BUILT, bench=BENCH)[0].camera.bench.beam
    field = beam * np.exp(2j * np.pi * truth.lcd.phase_waves)[cv2.imread(str(correction), 0)]
    strehls = [(abs(np.fft.fft2(f, (2048, 2048))).max() / abs(f).sum()) ** 2 for f in (beam, field)]
    assert strehls[0] < 0.3 and strehls[1] > 0.85
    with pytest.raises(api.InputError, match="exists"):
        api.export_panel(calibration, tmp_path / "panel")


@pytest.mark.parametrize(("method", "within"), [("tiles", 0.01), ("direct", 0.04)])
def test_a_picture_is_measured(calibrated, method, within):
    picture = cv2.ellipse(np.zeros((90, 70), np.uint8), (35, 45), (18, 38), 20, 0, 360, 255, -1)
    profile = api.load_profile(BENCH, BUILT)
    with api.open_rig(profile) as rig:
        [still] = api.measure(picture, rig, profile, method=method).pictures
    expected = cv2.moments(picture, binaryImage=True)
    for name in "m00", "nu20", "nu11", "nu02":
        assert still.optical[name] == pytest.approx(expected[name], rel=within)


def test_a_check_passes_until_the_camera_is_bumped(calibrated):
    profile = api.load_profile(BENCH, BUILT)
    with api.open_rig(profile) as rig:
        rig.camera.bench.adjust(slide_px=(12, -9))
        failed = api.check(rig, profile)
        rig.camera.bench.adjust(optical_density=0.1)
        passed = api.check(rig, profile)
    assert not failed.ok
    assert failed.spot.shift_px == pytest.approx((12, -9), abs=1)
    assert passed.ok and passed.errors["order2"].now < 0.015
    assert passed.spot.light == pytest.approx(10**-0.1, rel=0.1)


@pytest.mark.parametrize(
    ("bench", "overrides", "cause", "words"),
    [
        (BENCH, ["sim.lcos.polarization=90 deg"], "polarization", "across the panel's director"),
        (BENCH, ["sim.lcos.polarization=60 deg"], "polarization", r"about 6\d° across"),
        (BENCH, ["sim.lcos.range_waves=0.4"], "phase-range", r"range is 0\.4\d wave at 633 nm"),
        (BENCH, ["slm.kind=amplitude", "polarizer.driver=sim"], "phase-panel", "kind: phase"),
        ("sim", ["slm.kind=phase", "sim.seed=5"], "amplitude-panel", "kind: amplitude"),
    ],
)
def test_a_refusal_names_its_cause(open_sim, run_until, bench, overrides, cause, words):
    quick = ["sim.flaw_scale=0", "camera.width=480", "camera.height=320"] * (bench == BENCH)
    rig, truth = open_sim(*overrides, *quick, "sim.camera.offset_y_px=0", bench=bench)
    with pytest.raises(api.CalibrationRefused, match=words) as refusal:
        run_until("geometry", rig, truth.optics)
    assert refusal.value.causes[0] == cause
