import math

import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.camera import CameraResponse

pytestmark = pytest.mark.slow


def test_recovers_black_level_gain_noise_and_saturation(noisy_bench):
    calibration, truth = noisy_bench
    camera = calibration.result(CameraResponse)
    noise_counts = math.hypot(truth.read_noise_e / truth.gain_e_per_count, 12**-0.5)
    assert camera.black_counts == pytest.approx(truth.black_level_counts, abs=0.2)
    assert camera.gain_e_per_count == pytest.approx(truth.gain_e_per_count, rel=0.1)
    assert camera.read_noise_counts == pytest.approx(noise_counts, abs=0.1)
    assert camera.saturation_counts == truth.saturation_counts


def test_the_dark_frame_is_that_with_the_laser_off(open_sim, run_until):
    rig, truth = open_sim("sim.camera.hot_pixels=300", "sim.camera.stray_light_e_per_s=5000")
    camera = run_until("camera", rig, truth.optics).result(CameraResponse)
    rig.camera.bench.fault = "laser-off"
    rig.set_region(region := camera.dark_region)
    rig.set_exposure(1 / 60)
    dark = np.mean([rig.expose() for _ in range(32)], axis=0)

    hot = camera.hot_mask(region)
    assert np.abs(camera.dark(region) - dark)[~hot].mean() < 1
    assert camera.dark(region)[hot] == pytest.approx(dark[hot], rel=0.2)
    found = {(col, row) for row, col in camera.hot_pixels.tolist()}
    assert found <= set(truth.hot_pixels)
    assert len(found) > 0.9 * len(truth.hot_pixels)


def test_wells_that_fill_early_and_respond_unevenly(calibrated_until):
    overrides = "sim.camera.gain_e_per_count=6", "sim.camera.nonlinearity=0.05"
    calibration, truth = calibrated_until("camera", *overrides)
    camera = calibration.result(CameraResponse)
    assert camera.saturation_counts == truth.saturation_counts < 2000
    assert camera.nonlinearity == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize(
    "override", ["sim.beam.turbulence_waves=0.05", "sim.beam.pointing_jitter_px=0.5"]
)
def test_a_restless_bench_is_not_taken_for_a_bad_camera(calibrated_until, override):
    calibration, truth = calibrated_until("camera", override)
    camera = calibration.result(CameraResponse)
    assert camera.gain_e_per_count == pytest.approx(truth.gain_e_per_count, rel=0.06)
    assert math.isnan(camera.nonlinearity)


def test_a_camera_without_noise_has_only_rounding(calibrated_until):
    camera = calibrated_until("camera", bench="sim-ideal")[0].result(CameraResponse)
    assert camera.variance(np.array([0, 60_000])) == pytest.approx(1 / 12)
    assert len(camera.hot_pixels) == 0


@pytest.mark.parametrize(
    ("override", "cause"),
    [("sim.camera.nonlinearity=0.25", "gamma"), ("sim.camera.stray_light_e_per_s=1e6", "Darken")],
)
def test_refuses_with_the_cause(calibrated_until, override, cause):
    with pytest.raises(CalibrationRefused, match=cause):
        calibrated_until("camera", override)
