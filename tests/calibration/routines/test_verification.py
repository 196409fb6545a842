"""Each limit of `verification`, with a fault so mild that no other limit catches it."""

import pytest

from gaitbench.calibration.errors import BenchChanged, Unexplained
from gaitbench.calibration.record import RoutineRecord
from gaitbench.calibration.routines import verification
from gaitbench.calibration.routines.beam import Beam
from gaitbench.config.measurement import Measurement

pytestmark = pytest.mark.slow


@pytest.fixture
def with_areas_off(open_sim, calibrated_until):
    """Return a rig, and a calibration whose beam is too weak by a part, with no flat field."""

    def spoilt(part):
        calibration, _ = calibrated_until("verification")
        beam = calibration.result(Beam)
        changes = {"coefficients": beam.coefficients / (1 + part), "lit_window": None}
        record = RoutineRecord.of(beam.model_copy(update=changes))
        entries = [record if e.routine == "beam" else e for e in calibration.entries]
        rig, _ = open_sim("sim.noise_seed=5")
        calibration.apply(rig)
        return rig, calibration.model_copy(update={"entries": tuple(entries)})

    return spoilt


def test_a_check_passes_a_bench_that_is_a_little_worse(with_areas_off):
    rig, calibration = with_areas_off(0.004)
    measured = verification.measure_check_shapes(rig, calibration)
    assert 0.003 < measured.errors["area"] < 0.008
    verification.require_accuracy(measured, calibration)


def test_a_check_fails_a_bench_that_is_far_worse_though_within_the_limits(with_areas_off):
    rig, calibration = with_areas_off(0.013)
    measured = verification.measure_check_shapes(rig, calibration)
    with pytest.raises(BenchChanged, match=r"Area of the check shapes is 1\.\d+% off. It was 0\."):
        verification.require_accuracy(measured, calibration)


def test_a_calibration_beyond_the_limits_is_refused(with_areas_off):
    rig, calibration = with_areas_off(0.06)
    with pytest.raises(Unexplained, match=r"Area .* is (5\.[5-9]|6\.[0-4])\d% off, and 5% is the"):
        verification.run(rig, calibration.optics, Measurement(), calibration)
