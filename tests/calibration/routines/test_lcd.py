import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.lcd import GreyCurve

pytestmark = pytest.mark.slow


def test_recovers_the_curve_and_its_ends(noisy_bench):
    calibration, truth = noisy_bench
    curve = calibration.result(GreyCurve)
    expected = np.abs(truth.lcd.transmission(truth.extinction_deg)[curve.greys]) ** 2
    assert curve.transmission == pytest.approx(expected, rel=0.1)
    assert (curve.dark_level, curve.lit_level) == (truth.dark_level, truth.lit_level)
    assert curve.contrast == pytest.approx(truth.contrast, rel=0.05)


def test_finds_a_dark_level_inside_the_scale(open_sim, run_until, mocker):
    rig, truth = open_sim("sim.lcd.inverted=false", "sim.lcd.curve_steepness=1")
    show, folded = rig.camera.bench.show, np.abs(np.arange(256) - 59).astype(np.uint8)
    mocker.patch.object(rig.camera.bench, "show", lambda grey: show(folded[grey]))
    curve = run_until("lcd", rig, truth.optics).result(GreyCurve)
    assert (curve.dark_level, curve.lit_level) == (59, 255)


def test_a_perfect_black_gives_a_bound(calibrated_until):
    calibration, _ = calibrated_until("camera", bench="sim-ideal")
    assert "over 100,000:1" in calibration.result(GreyCurve).summary()


def test_refuses_a_contrast_just_under_ten(calibrated_until):
    with pytest.raises(CalibrationRefused, match=r"`lcd`.* only 8\.\d:1"):
        calibrated_until("lcd", "sim.lcd.incoherent_leak=0.13")


def test_refuses_a_fixed_polarizer_far_from_extinction(calibrated_until):
    with pytest.raises(CalibrationRefused, match="Turn the fixed polarizer"):
        calibrated_until("lcd", "polarizer.driver=fixed", "sim.polarizer.extinction=40 deg")
