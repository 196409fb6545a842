import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.geometry import Geometry

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("bench", "hidden"),
    [
        ("sim", ["sim.camera.mirrored=false", "sim.camera.rotation=1.5 deg"]),
        ("sim", ["sim.camera.mirrored=true", "sim.camera.rotation=-25 deg"]),
        ("sim-rough", ["sim.seed=3"]),
    ],
)
def test_the_hidden_geometry_is_recovered(calibrated_until, bench, hidden):
    calibration, truth = calibrated_until("geometry", *hidden, bench=bench)
    result = calibration.result(Geometry)
    assert result.mirrored == truth.mirrored
    assert result.rotation_deg == pytest.approx(truth.rotation_deg, abs=0.05)
    assert result.scale == pytest.approx(truth.scale, rel=0.0025)
    assert abs(result.scale - truth.scale) < 4 * result.scale_sd
    assert (result.col, result.row) == pytest.approx(truth.axis_px, abs=1.5)


def test_a_scale_that_contradicts_the_profile_names_the_lens_that_fits(calibrated_until):
    with pytest.raises(CalibrationRefused, match=r"focal length of 46[78] mm"):
        calibrated_until("geometry", "sim.lens.scale=1.07")
