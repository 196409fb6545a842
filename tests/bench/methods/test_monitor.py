"""Each limit on check shapes, with a fault so mild that no other limit catches it."""

from itertools import chain, repeat

import numpy as np
import pytest

from gaitbench.analysis.moments.modes import MOMENTS, TO_MOMENTS, modes_of
from gaitbench.analysis.moments.reading import Cause, Reading, shift_of_phases
from gaitbench.analysis.moments.shapes import check_shape
from gaitbench.bench.methods.monitor import BiasMonitor, DriftMonitor, KnockMonitor, misreading
from gaitbench.calibration.errors import BenchChanged

SD = 0.002
LAGS, STEP = np.array([(160, 88), (144, -88)]), 4e-4


def watch_through(errors_sds, checks):
    """Each error is of one moment, or of all ten."""
    errors, monitor = iter(errors_sds), BiasMonitor()
    for _ in range(checks):
        monitor.see(np.ones(10) * next(errors))
        while monitor.suspicious:
            monitor.see(np.ones(10) * next(errors))
    return monitor


@pytest.mark.parametrize(("off_sds", "cause"), [(4.5, None), (5.9, Cause.INCONSISTENT)])
def test_a_shape_far_off_is_misread(off_sds, cause):
    modes = modes_of(check_shape(0))
    modes[:MOMENTS] += np.linalg.solve(TO_MOMENTS, off_sds * SD * np.eye(10)[4])
    rejection = misreading(Reading(modes, SD**2 * np.eye(10)), check_shape(0))
    assert (rejection and rejection.cause) == cause


def test_another_shape_with_the_same_moments_is_misread():
    modes = np.append(modes_of(check_shape(0))[:MOMENTS], modes_of(check_shape(1))[MOMENTS:])
    assert (
        misreading(Reading(modes, SD**2 * np.eye(10)), check_shape(0)).cause is Cause.WRONG_PATTERN
    )


@pytest.mark.parametrize(("steady_sds", "within_checks"), [(3.0, 1), (-2.2, 16)])
def test_a_steady_error_that_each_shape_would_pass_is_caught(steady_sds, within_checks):
    one_moment = steady_sds * np.eye(10)[4]
    with pytest.raises(BenchChanged, match="on average"):
        watch_through(repeat(one_moment), within_checks)


def test_a_steady_error_is_caught_however_long_the_bench_was_sound():
    with pytest.raises(BenchChanged, match="on average"):
        watch_through(chain([0] * 40, repeat(2.2)), 56)


def test_a_sudden_error_fails_the_very_check_that_first_sees_it():
    with pytest.raises(BenchChanged, match="The last 6 check shapes"):
        watch_through(chain([0] * 40, repeat(2.7)), 41)


def test_a_smaller_one_only_calls_for_a_new_setup():
    assert watch_through(repeat(1.5), 16).warning
    assert not watch_through(repeat(1.0), 16).warning


def test_honest_errors_raise_no_alarm():
    rng = np.random.default_rng(0)
    common = rng.normal(0, 0.4, 10)
    assert not watch_through(rng.normal(common, 0.92, (500, 10)), 300).warning


def drift_through(shifts_px, restless_px=0):
    monitor = DriftMonitor(restless_px)
    for shift_px in [0] * 4 + shifts_px:
        phases = 0.1 + 2 * np.pi * STEP * LAGS @ [shift_px, 0]
        if jump := monitor.see(shift_of_phases(phases, LAGS, STEP)):
            return jump.message
    return monitor.drifted


def test_a_creep_calls_for_a_new_setup_and_a_jump_is_a_fault():
    assert drift_through([0.15] * 4) is False
    assert drift_through([0.25] * 4) is True
    assert drift_through([0.55]) is False
    assert "moved on the camera by 0.7" in drift_through([0.7])


def test_usual_shaking_is_neither_a_creep_nor_a_jump():
    assert drift_through([0.3] * 4, restless_px=0.05) is False
    assert drift_through([0.4] * 4, restless_px=0.05) is True
    assert drift_through([0.9], restless_px=0.05) is False
    assert "moved on the camera" in drift_through([1.1], restless_px=0.05)


def knocks_found(readings):
    """Each reading is (area, disagreement, contrast), after ten of a quiet bench."""
    monitor, rng = KnockMonitor(), np.random.default_rng(0)
    quiet = [(0.4, 2, contrast) for contrast in rng.normal(1, 0.003, 10)]
    return [
        monitor.see(Reading(np.eye(10)[0] * area, SD**2 * np.eye(10), None, odd, np.array([faded])))
        is not None
        for area, odd, faded in [*quiet, *readings]
    ][10:]


def test_a_knock_shows_in_holograms_that_disagree_or_in_fringes_that_fade():
    assert knocks_found([(0.4, 20, 1), (0.4, 12, 1)]) == [True, False]
    assert knocks_found([(0.4, 2, 0.975), (0.4, 2, 1.025)]) == [True, False]


def test_what_reads_the_same_three_times_or_lasts_is_no_knock():
    assert knocks_found([(0.4, 30, 1)] * 3) == [True, True, False]
    assert knocks_found([(0.4, 30, 1), (0.42, 30, 1), (0.38, 30, 1)]) == [True] * 3
    dimmed = [(area, 2, 0.95) for area in (0.2, 0.3, 0.4, 0.5, 0.6)]
    assert not knocks_found(dimmed)[-1]
