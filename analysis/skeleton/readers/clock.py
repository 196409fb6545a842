"""When each frame was taken: from the file's clock, or else by an assumption that is tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.anatomy import leg_length
from gaitbench.analysis.skeleton.cleaning import unwrapped
from gaitbench.analysis.skeleton.joints import lengths
from gaitbench.analysis.skeleton.readers.formats.points import Points
from gaitbench.analysis.skeleton.readers.orders import Order

FPS_RANGE = (5.0, 2000.0)  # From a struggling webcam to the fastest motion capture.
# From a sprint to slower than any of the GIST walks.
STRIDE_RANGE_S = (0.4, 3.0)
# Video is often at 60 frames a second. Taken to be at 30, a brisk stride in it lasts this long.
_DOUBLED_STRIDE_S = 1.8

_Column = Literal["stamps", "numbers", "rows"]
_GIVE_RATE = Remedy("give the frame rate", "fps")
_TAKEN_TO_COUNT = "states no unit of time, and was taken to count {}"
_TICKS_S = {
    "seconds": 1.0,
    "milliseconds": 1e-3,
    "microseconds": 1e-6,
    "ticks of 100 ns": 1e-7,
    "nanoseconds": 1e-9,
}
_TYPICAL_STEP_S = 0.02  # Times with no unit take the one that brings their step nearest to this.
_ROUNDING_S = 0.00101  # TRC files round their times to 1 ms.
_MOSTLY_REPEATED = 0.75  # At the lowest rate, four of five steps stay within a second.
# An assumed rate is refused only on regular steps, lest a dance be taken for a wrong rate. A foot
# must lead by more than a depth camera's noise, and most strides be within a quarter of the median.
_LEAST_STEP_LEGS = 0.08
_STRIDE_SCATTER = 0.25


@dataclass(frozen=True)
class FrameClock:
    """A frame's time is its entry in `column`, times `tick_s`. `assumed` says what was guessed."""

    column: _Column
    tick_s: float
    assumed: str | None = None
    longest_stride_s: float = STRIDE_RANGE_S[1]

    def times_s(self, points: Points, first_row: int = 0) -> NDArray:
        """The times of some frames, the first of which is the file's `first_row`."""
        ticks = {"stamps": points.stamps, "numbers": points.numbers}.get(self.column)
        return (first_row + np.arange(len(points.xyz)) if ticks is None else ticks) * self.tick_s

    def start_s(self, points: Points) -> float:
        """The first frame's time on the laboratory's clock: 0 if the file does not tell."""
        if points.stamps is None or not len(known := np.flatnonzero(np.isfinite(points.stamps))):
            return points.start_s
        tick_s = self.tick_s if self.column == "stamps" else points.stamp_s or 1.0
        lost = known[0] * np.nan_to_num(_step(points.stamps)) if known[0] else 0
        return float((points.stamps[known[0]] - lost) * tick_s)


def choose_clock(
    points: Points,
    fps: float | None,
    system: Order | None,
    stride_rows: Callable[[], float | None],
) -> FrameClock:
    """Time the frames by `fps`, or else by their times, a stated rate or their system's.

    Times that rise by 1 may count frames, or milliseconds at 1 kHz. `stride_rows` tells which, by
    giving the number of rows that a stride takes.
    """
    source, rate_hz = points.source, points.rate_hz
    counts = points.numbers is not None and _step(points.numbers) != 0
    counted: _Column = "numbers" if counts else "rows"
    if fps:
        return FrameClock(counted, 1 / fps)
    if points.stamps is not None and not np.isnan(points.stamps).all():
        if points.stamp_s or _step(points.stamps) != 1:
            return _without_rounding(points, _of_stamps(source, points.stamps, points.stamp_s))
        if not counts and (np.diff(points.stamps) == 0).mean() > _MOSTLY_REPEATED:
            raise InputError(f"{source}: its time is in whole seconds, too coarse.", _GIVE_RATE)
        if not rate_hz and STRIDE_RANGE_S[0] <= (stride_rows() or 0) / 1000 <= STRIDE_RANGE_S[1]:
            return FrameClock("stamps", 1e-3, _TAKEN_TO_COUNT.format("milliseconds"))
        if not (rate_hz or system):
            raise InputError(
                f"{source}: its time rises by 1 in each row, so it may only count the frames. If "
                "it is in milliseconds, head the column `time (ms)`.",
                _GIVE_RATE,
            )
        counted = "numbers" if counts else "stamps"  # Times that rise by 1 count frames.
    if rate_hz and not FPS_RANGE[0] <= rate_hz <= FPS_RANGE[1]:
        raise InputError(f"{source} states {rate_hz:g} frames a second.", _GIVE_RATE)
    if rate_hz:
        return FrameClock(counted, 1 / rate_hz)
    if system is None:
        raise InputError(f"{source} has no `time` column, and states no frame rate.", _GIVE_RATE)
    assumed = f"states no frame rate, and was taken to have {system.rate_hz:g} frames a second"
    longest_s = _DOUBLED_STRIDE_S if system.reads_video else STRIDE_RANGE_S[1]
    return FrameClock(counted, 1 / system.rate_hz, assumed, longest_s)


def require_human_stride(
    source: str, clock: FrameClock, joints: Sequence[str], positions: NDArray, times_s: NDArray
) -> None:
    """Refuse an assumed clock if the legs take regular steps, at a pace that casts doubt on it."""
    stride = stride_s(joints, positions, times_s)
    if stride and not STRIDE_RANGE_S[0] <= stride <= clock.longest_stride_s:
        raise InputError(
            f"{source} {clock.assumed}. A stride would then take {stride:.2g} s.",
            _GIVE_RATE,
        )


def stride_s(joints: Sequence[str], positions: NDArray, times_s: NDArray) -> float | None:
    """The time in which each ankle takes the lead once, if they do so regularly."""
    needed = ("HipLeft", "HipRight", "AnkleLeft", "AnkleRight")
    if not set(needed) <= set(joints):
        return None
    left_hip, right_hip, left, right = (positions[:, joints.index(joint)] for joint in needed)
    with np.errstate(all="ignore"):
        forward = np.cross(left_hip - right_hip, left_hip + right_hip - left - right)
        lead = ((left - right) * forward).sum(axis=1) / lengths(forward)
        lead /= leg_length(joints, positions)
        sound = (np.abs(lead) < 2) & np.isfinite(times_s)
    if sound.sum() < 10:
        return None
    lead = np.median(sliding_window_view(lead[sound], 5), axis=1)
    low, high = np.percentile(lead, [5, 95])
    lead -= (low + high) / 2  # In a limp, one foot may hardly pass the other.
    apart = np.abs(lead) > max(_LEAST_STEP_LEGS, (high - low) / 6)
    passes_s = unwrapped(times_s[sound])[2:-2][apart][1:][np.diff(lead[apart] > 0)]
    strides_s = passes_s[2:] - passes_s[:-2]
    if not len(strides_s) or not (usual_s := float(np.median(strides_s))) > 0:
        return None
    is_regular = (np.abs(strides_s / usual_s - 1) < _STRIDE_SCATTER).mean() > 0.6
    return usual_s if is_regular else None


def _step(ticks: NDArray) -> float:
    """The usual step of a column while it moves: 0 if it never does, and NaN if none can tell."""
    with np.errstate(all="ignore"):
        steps = np.diff(ticks)
    steps = steps[np.isfinite(steps)]
    return float(np.median(steps[steps != 0])) if steps.any() else 0 if len(steps) > 20 else np.nan


def _of_stamps(source: str, stamps: NDArray, stamp_s: float | None) -> FrameClock:
    step, assumed = _step(stamps), None
    if step == 0:
        raise InputError(f"{source}: its time never advances.", _GIVE_RATE)
    if stamp_s is None and step > 0:
        unit = min(
            _TICKS_S, key=lambda u: abs(np.log(step) + np.log(_TICKS_S[u] / _TYPICAL_STEP_S))
        )
        stamp_s = _TICKS_S[unit]
        assumed = None if unit == "seconds" else _TAKEN_TO_COUNT.format(unit)
    step_s = step * (stamp_s or 1.0)
    if len(stamps) > 3 and (step_s < 0.99 / FPS_RANGE[1] or step_s > 1.01 / FPS_RANGE[0]):
        raise InputError(
            f"{source}: its time advances by {step_s:g} s a frame. Keep the frames in order, and "
            "head the column with its unit, as in `time (ms)`.",
            _GIVE_RATE,
        )
    return FrameClock("stamps", stamp_s or 1.0, assumed)


def _without_rounding(points: Points, by_stamps: FrameClock) -> FrameClock:
    """TRC files round their times to 1 ms. Where the stated rate agrees, it is the better clock."""
    if not points.rate_hz or points.numbers is None:
        return by_stamps
    by_rate = FrameClock("numbers", 1 / points.rate_hz)
    with np.errstate(all="ignore"):
        agrees = np.ptp(by_stamps.times_s(points) - by_rate.times_s(points)) <= _ROUNDING_S
    return by_rate if agrees else by_stamps
