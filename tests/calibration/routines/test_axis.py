import re

import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import TRIAL_GREYS
from gaitbench.calibration.routines.axis import Axis, find_axis

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("x", "y"), [(0.3, -0.4), (-280.6, 200.2), (290, -17.5)])
def test_finds_the_spot_anywhere_among_hot_pixels(calibrated_until, x, y):
    calibration, truth = calibrated_until(
        "axis",
        f"sim.camera.offset_x_px={x}",
        f"sim.camera.offset_y_px={y}",
        "sim.beam.wavefront_waves=0",
        "sim.camera.hot_pixels=1000",
    )
    axis = calibration.result(Axis)
    assert (axis.col, axis.row) == pytest.approx(truth.axis_px, abs=0.15)


def test_finds_the_spot_again_after_a_bump_in_few_exposures(open_sim, run_until):
    rig, truth = open_sim()
    before = run_until("lcd", rig, truth.optics).result(Axis)
    state, count = (rig.region, rig.exposure_s), rig.exposure_count
    rig.camera.bench.fault = "camera-bumped"

    after = find_axis(rig, truth.optics)

    bump = rig.camera.bench.axis_px - truth.axis_px
    assert (after.col - before.col, after.row - before.row) == pytest.approx(bump, abs=0.3)
    assert rig.exposure_count - count <= 6
    assert (rig.region, rig.exposure_s) == state


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("sim.fault=laser-off", "laser is on"),
        ("sim.camera.offset_x_px=322", "right edge"),
        ("sim.camera.offset_y_px=-238", "top edge"),
        ("sim.camera.stray_light_e_per_s=1e9", "shield the camera"),
        ("sim.camera.offset_x_px=900", "misses the sensor"),
        ("sim.camera.row_noise_e=120", "gain to the lowest"),
    ],
)
def test_refuses_with_the_cause(calibrated_until, override, cause):
    with pytest.raises(CalibrationRefused, match=cause):
        calibrated_until("axis", override)


@pytest.mark.parametrize(("density", "verb"), [(-3.6, "Add"), (3.2, "Remove")])
def test_names_the_filter_to_change(calibrated_until, density, verb):
    with pytest.raises(CalibrationRefused, match=verb) as refusal:
        calibrated_until("axis", f"sim.laser.optical_density={density}")
    advised = float(re.search(r"OD (\d\.\d)", str(refusal.value))[1])
    assert advised == pytest.approx(abs(density + 0.8), abs=0.5)  # -0.8 gives one refresh.


def test_a_wide_spot_that_just_saturates_is_not_taken_for_glare(open_sim):
    rig, truth = open_sim("sim.laser.power=48 uW", "sim.lens.defocus=5 mm")
    axis = find_axis(rig, truth.optics, TRIAL_GREYS)
    assert axis.image.max() > 0.7 * axis.clip_counts
    assert (axis.col, axis.row) == pytest.approx(truth.axis_px, abs=2)
