import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.runner import run_routines
from gaitbench.config.measurement import Measurement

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


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [(1.06, 1.06, "is stretched"), (1, 1.08, "do not match the apertures")],
)
def test_patterns_that_the_lcd_distorts_are_refused(
    calibrated_until, open_sim, mocker, left, right, words
):
    previous, _ = calibrated_until("steadiness")
    rig, truth = open_sim()
    show, across = rig.camera.bench.show, np.arange(800) - 400
    source = 400 + np.round(across / np.where(across < 0, left, right)).astype(int)
    mocker.patch.object(rig.camera.bench, "show", lambda grey: show(grey[:, source]))
    routines = installed_routines()[: len(previous.entries) + 1]
    with pytest.raises(CalibrationRefused, match=words):
        run_routines(
            rig, truth.optics, Measurement(), ["geometry"], previous=previous, routines=routines
        )
