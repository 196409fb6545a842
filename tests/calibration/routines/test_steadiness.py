import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.steadiness import Steadiness

pytestmark = pytest.mark.slow


def test_flicker_and_shake_are_measured_and_not_taken_for_air(calibrated_until):
    hidden = "sim.laser.jitter=0.01", "sim.beam.pointing_jitter_px=0.1"
    result = calibrated_until("steadiness", *hidden)[0].result(Steadiness)
    assert result.flicker == pytest.approx(0.01, rel=0.4)
    assert result.shake_px == pytest.approx(0.1, rel=0.3)
    assert result.air_waves < 0.001


@pytest.mark.parametrize(
    ("hidden", "cause"),
    [
        ("sim.beam.pointing_jitter_px=0.6", "The bench shakes"),
        ("sim.beam.pointing_jitter_px=3", "The bench shakes"),
        ("sim.beam.turbulence_waves=0.1", "The air moves"),
        ("sim.beam.vibration_px=3 sim.laser.optical_density=-0.8", "The bench shakes"),
        ("sim.laser.jitter=0.14", "The light changes"),
    ],
)
def test_an_unsteady_bench_is_refused_with_its_cause(calibrated_until, hidden, cause):
    with pytest.raises(CalibrationRefused, match=cause):
        calibrated_until("steadiness", *hidden.split())
