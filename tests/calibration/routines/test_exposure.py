import re
from dataclasses import replace

import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.exposure import Exposure, layout_for
from gaitbench.config.profile import KnownOptics

pytestmark = pytest.mark.slow


def test_the_exposure_follows_the_light_in_whole_refreshes(calibrated_until):
    results = [
        calibrated_until("exposure", f"sim.laser.power={power}")[0].result(Exposure)
        for power in ("240 nW", "80 nW")
    ]
    assert results[1].exposure_s / results[0].exposure_s == pytest.approx(3, rel=0.15)
    for result in results:
        assert 60 * result.exposure_s == pytest.approx(round(60 * result.exposure_s), abs=0.01)
        assert result.level == pytest.approx(0.045, rel=0.15)


def test_the_filter_that_it_names_gives_a_short_exposure(calibrated_until):
    summary = calibrated_until("exposure", "sim.laser.power=240 nW")[0].result(Exposure).summary()
    density = re.search(r"remove OD (\d\.\d) of filters", summary)[1]
    overrides = "sim.laser.power=240 nW", f"sim.laser.optical_density=-{density}"
    result = calibrated_until("exposure", *overrides)[0].result(Exposure)
    assert result.exposure_s == pytest.approx(0.15 / 60, rel=0.2)
    assert "OD" not in result.summary()


@pytest.mark.parametrize("refresh_hz", [50, 75])
def test_the_panels_own_refreshes_average_its_flicker_out(calibrated_until, refresh_hz):
    panel = f"sim.lcd.refresh_hz={refresh_hz}", "sim.lcd.flicker=0.1"
    calibration, _ = calibrated_until("steadiness", *panel, "sim.laser.optical_density=-0.7")
    assert calibration.refresh_hz == refresh_hz
    assert calibration.settings.exposure_s * refresh_hz in (
        pytest.approx(count, abs=0.001) for count in (1, 2)
    )
    assert calibration.entry("steadiness").values["flicker"] < 0.005


def test_a_camera_with_few_exposure_times_and_shifted_counts(open_sim, run_until, mocker):
    rig, truth = open_sim()
    camera = rig.camera
    set_exposure, expose = camera.set_exposure, camera.expose
    sensor = replace(camera.sensor, bits=16, min_exposure_s=2**-13, max_exposure_s=0.5)
    mocker.patch.object(type(camera), "sensor", sensor)
    mocker.patch.multiple(
        camera,
        set_exposure=lambda s: set_exposure(2.0 ** np.clip(round(np.log2(s)), -13, -1)),
        expose=lambda timeout_s: expose(timeout_s=timeout_s) << 4,
    )
    calibration = run_until("geometry", rig, truth.optics)
    assert calibration.entry("lcd").values["contrast"] == pytest.approx(truth.contrast, rel=0.05)
    assert calibration.result(Exposure).level == pytest.approx(0.045, rel=0.45)
    assert calibration.entry("geometry").values["scale"] == pytest.approx(truth.scale, rel=0.003)


def test_a_blooming_sensor_gets_less_light(calibrated_until):
    calibration, _ = calibrated_until("exposure", "sim.seed=3", bench="sim-rough")
    assert calibration.result(Exposure).level < 0.02


@pytest.mark.parametrize(
    ("power", "advice", "density"), [("66 uW", "add a filter of", 0.8), ("6 nW", "remove", 3.2)]
)
def test_the_wrong_light_is_refused_with_the_filter_to_change(
    calibrated_until, power, advice, density
):
    with pytest.raises(CalibrationRefused, match=advice) as refusal:
        calibrated_until("exposure", f"sim.laser.power={power}")
    advised = re.search(r"OD (\d\.\d)", str(refusal.value)).group(1)
    assert float(advised) == pytest.approx(density, abs=0.3)


def test_a_bench_that_is_bright_for_one_refresh_serves_as_it_is(calibrated_until):
    result = calibrated_until("exposure", "sim.laser.power=24 uW")[0].result(Exposure)
    assert result.exposure_s < 0.002
    assert result.level == pytest.approx(0.045, rel=0.15)
    assert "OD" not in result.summary()


def test_a_spot_at_the_sensors_edge_is_refused_with_the_way_to_move(calibrated_until):
    with pytest.raises(CalibrationRefused, match=r"sensor's edge.* \+1\.0\d mm across"):
        calibrated_until("exposure", "sim.camera.offset_x_px=285")


def test_the_lens_named_for_coarse_pixels_is_one_that_will_do(open_sim):
    rig, _ = open_sim()

    def optics(focal_length_mm):
        return KnownOptics(532e-9, focal_length_mm / 1e3, 36e-6, 5.86e-6)

    with pytest.raises(CalibrationRefused, match="lens of at least") as refusal:
        layout_for(rig, optics(100))
    named_mm = int(re.search(r"(\d+) mm", str(refusal.value)).group(1))
    assert layout_for(rig, optics(named_mm)).unit == 5
    with pytest.raises(CalibrationRefused):
        layout_for(rig, optics(named_mm - 2))
    assert rig.exposure_count == 0
