"""Each of the watch's limits, with a fault so mild that no other limit catches it."""

from itertools import chain, repeat

import numpy as np
import pytest

from gaitbench.bench.methods.watch import DriftWatch, Watch
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.routines.steadiness import Steadiness

SD = 0.01
LAGS, STEP = np.array([(160, 88), (144, -88)]), 4e-4


def watch_through(errors_sds, checks):
    """Each error is of one moment, or of all ten."""
    errors = iter(errors_sds)
    watch = Watch(lambda shape: (SD * np.ones(10) * next(errors), SD**2 * np.eye(10)))
    for _ in range(checks):
        watch.check()
    return watch


def test_one_shape_far_off_is_chance_and_two_in_a_row_are_not():
    watch_through([0] * 15 + [20, 0], 16)
    watch_through([0] * 15 + [4.5, -1], 16)
    with pytest.raises(BenchChanged, match="A known shape came out 6 standard"):
        watch_through([0] * 15 + [5.9, 5.9], 16)


@pytest.mark.parametrize(("steady_sds", "within_checks"), [(3.0, 1), (-2.2, 16)])
def test_a_steady_error_that_each_shape_would_pass_is_caught(steady_sds, within_checks):
    one_moment = steady_sds * np.eye(10)[4]
    with pytest.raises(BenchChanged, match="on average"):
        watch_through(repeat(one_moment), within_checks)


def test_a_steady_error_is_caught_however_long_the_bench_was_sound():
    with pytest.raises(BenchChanged, match="on average"):
        watch_through(chain([0] * 40, repeat(2.2)), 56)


def test_a_sudden_error_fails_the_very_check_that_first_sees_it():
    with pytest.raises(BenchChanged, match="The last 6 known shapes"):
        watch_through(chain([0] * 40, repeat(2.7)), 41)


def test_a_smaller_one_only_calls_for_a_new_setup():
    assert watch_through(repeat(1.5), 16).leaning
    assert not watch_through(repeat(1.0), 16).leaning


def test_honest_errors_raise_no_alarm():
    rng = np.random.default_rng(0)
    common = rng.normal(0, 0.4, 10)
    assert not watch_through(rng.normal(common, 0.92, (500, 10)), 300).leaning


def drift_through(shifts_px, shake_px=0):
    found = Steadiness(flicker=0, shake_px=shake_px, air_waves=0, shifts_px=np.zeros((2, 2)))
    watch = DriftWatch(LAGS, STEP, found)
    for shift_px in [0] * 4 + shifts_px:
        watch.see(3 + 2 * np.pi * STEP * LAGS @ [shift_px, 0])
    return watch.drifted


def test_a_creep_calls_for_a_new_setup_and_a_jump_is_a_fault():
    assert not drift_through([0.15] * 4)
    assert drift_through([0.25] * 4)
    assert not drift_through([0.55])
    with pytest.raises(BenchChanged, match=r"moved on the camera by 0\.7"):
        drift_through([0.7])


def test_usual_shaking_is_neither_a_creep_nor_a_jump():
    assert not drift_through([0.3] * 4, shake_px=0.05)
    assert drift_through([0.4] * 4, shake_px=0.05)
    assert not drift_through([0.9], shake_px=0.05)
    with pytest.raises(BenchChanged, match="moved on the camera"):
        drift_through([1.1], shake_px=0.05)
