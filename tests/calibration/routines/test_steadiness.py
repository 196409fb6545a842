import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines import steadiness
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.config.measurement import Measurement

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


def test_fringes_that_change_one_by_one_are_refused_though_nothing_moves(
    calibrated_until, open_sim
):
    earlier, _ = calibrated_until("exposure")
    (rig, truth), rng = open_sim(), np.random.default_rng(0)
    earlier.apply(rig)

    def dim_one_side():
        grey = rig.shown.copy()
        if rng.random() < 0.5:
            grey[:300, 450:] = rig.dark_level
        rig.slm.show(grey, timeout_s=1)
        rig.clock.sleep(1)

    rig.before_exposure.append(dim_one_side)
    with pytest.raises(CalibrationRefused, match="The air moves"):
        steadiness.run(rig, truth.optics, Measurement(), earlier)
