"""From events to strides: which are measured, and why each of the others is left out."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import SIDES, lengths
from gaitbench.analysis.skeleton.kinematics.events import Event
from gaitbench.analysis.skeleton.kinematics.passages import CUTOFF_HZ, Passage
from gaitbench.analysis.skeleton.kinematics.walking import WALKING

# What no walker does. These are round figures, far outside the clinics' patients.
POSSIBLE_STRIDE_S = (0.5, 4.0)
POSSIBLE_STRIDE_LEGS = (0.1, 3.0)
POSSIBLE_STEP_SHARE = (0.15, 0.85)  # Of the stride's time.
# A joint that is mistaken for another changes its bone by more than this. It costs none of the
# clinics' strides, and 1 to 4% of those before a depth camera.
MOST_BONE_ERROR = 0.4
# However uneven a limp, its left and right strides are equally long and take equally long. So a
# stride is compared with its neighbours of both sides, few enough to follow a change of pace.
NEIGHBOURS = 6  # On either hand.
# A run of strides loses those at its ends that are this much shorter than their neighbours. Lower
# limits would cut into a patient's true variability, and higher ones let stopping steps in.
STARTING_OR_STOPPING = 0.15
# Within a run, only a stride that differs by this much goes: it is a stumble, or mistracked.
IRREGULAR = 0.3
_BLUR_S = 1 / CUTOFF_HZ  # Smoothing turns a sudden exchange of the legs into a strike this near.


@dataclass(frozen=True)
class LeftOut:
    """A stride that enters no mean, from one strike of a foot to the next that was found."""

    side: str
    start_s: float
    end_s: float
    reason: str


@dataclass(frozen=True)
class Cycle:
    """One stride of `foot` (0 is the left), by its events in order. A missing foot-off is NaN."""

    passage: Passage
    foot: int
    start_s: float
    other_off_s: float
    other_strike_s: float
    off_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        """The stride time."""
        return self.end_s - self.start_s

    @cached_property
    def footprints(self) -> NDArray[np.floating]:
        """Where the ankles land at the three strikes."""
        feet = (self.foot, 1 - self.foot, self.foot)
        times_s = (self.start_s, self.other_strike_s, self.end_s)
        return np.array(list(map(self.passage.footprint, feet, times_s)))

    @cached_property
    def length(self) -> float:
        """The stride length, in the recording's unit."""
        return float(lengths(self.footprints[2] - self.footprints[0]))

    @property
    def axes(self) -> NDArray[np.floating]:
        """The columns right, forward and up, in the middle of the stride."""
        return self.passage.axes[self.passage.sample_at(self.other_strike_s)]

    def poses(self, phases: NDArray[np.floating]) -> NDArray[np.floating]:
        """`[phase, point, (right, forward, up)]`, for phases from 0 to 1. A lost point is NaN."""
        return self.passage.poses_at(self.start_s + phases * self.duration_s) @ self.axes


def sort_strides(
    passages: Sequence[Passage], events: Sequence[Event], *, only_walking: bool
) -> tuple[list[Cycle], list[LeftOut]]:
    """Take every pair of successive strikes of a foot, and keep it or say why not.

    `events` are in order. With `only_walking`, strides made in a turn or the like go too.
    """
    strikes, offs = (
        [[e.time_s for e in events if (e.foot, e.is_strike) == (foot, kind)] for foot in (0, 1)]
        for kind in (True, False)
    )
    starts_s = [passage.times_s[0] - passage.step_s for passage in passages]
    cycles, left_out = [], []
    for start_s, end_s, foot in sorted((*p, f) for f in (0, 1) for p in pairwise(strikes[f])):
        at = bisect_right(starts_s, start_s) - 1
        others = _between(strikes[1 - foot], start_s, end_s)
        if at < 0 or end_s > passages[at].times_s[-1] + passages[at].step_s:
            reason: str | None = "the legs are lost, or the recording jumps"
        elif only_walking and (doing := _instead_of_walking(passages[at], start_s, end_s)):
            reason = f"the subject {doing}"
        elif _between(passages[at].swaps_s, start_s - _BLUR_S, end_s + _BLUR_S):
            reason = "the left leg and the right change places"
        elif len(others) != 1:
            reason = f"the other foot has {len(others) or 'no'} strikes in it"
        else:
            # The other's foot-off is looked for a little early too, to notice if it is mistimed.
            other_offs = _between(offs[1 - foot], start_s - (end_s - start_s) / 4, others[0])
            other_off_s, off_s = (
                each[-1] if each else np.nan
                for each in (other_offs, _between(offs[foot], start_s, end_s))
            )
            cycle = Cycle(passages[at], foot, start_s, other_off_s, others[0], off_s, end_s)
            if not (reason := _impossible(cycle)):
                cycles.append(cycle)
        if reason:
            left_out.append(LeftOut(SIDES[foot], start_s, end_s, reason))
    while unsteady := _unsteady(cycles):  # The worst strides may have hidden milder ones.
        gone = ((cycles[i], reason) for i, reason in unsteady.items())
        left_out += [LeftOut(SIDES[c.foot], c.start_s, c.end_s, reason) for c, reason in gone]
        cycles = [cycle for i, cycle in enumerate(cycles) if i not in unsteady]
    return cycles, sorted(left_out, key=lambda stride: stride.start_s)


def _between(times_s: list[float], start_s: float, end_s: float) -> list[float]:
    return times_s[bisect_right(times_s, start_s) : bisect_left(times_s, end_s)]


def _instead_of_walking(passage: Passage, start_s: float, end_s: float) -> str | None:
    doing = passage.doing[passage.sample_at(start_s) : passage.sample_at(end_s)]
    return next(map(str, doing[doing != WALKING]), None)


def _impossible(cycle: Cycle) -> str | None:
    legs = cycle.length / cycle.passage.leg_length
    share = (cycle.end_s - cycle.other_strike_s) / cycle.duration_s
    if np.isnan(cycle.footprints).any():
        return "a foot is lost at its strike"
    during = slice(
        *map(cycle.passage.sample_at, (cycle.start_s, cycle.end_s + cycle.passage.step_s))
    )
    off = cycle.passage.bone_error[during].max(initial=0)
    for value, (low, high), words in [
        (cycle.duration_s, POSSIBLE_STRIDE_S, f"it would take {cycle.duration_s:.2f} s"),
        (legs, POSSIBLE_STRIDE_LEGS, f"it would be {legs:.2f} leg lengths long"),
        (share, POSSIBLE_STEP_SHARE, f"one step would take {share:.0%} of it"),
        (off, (-1, MOST_BONE_ERROR), f"a thigh or a shank would change its length by {off:.0%}"),
    ]:
        if not low < value < high:
            return f"impossible: {words}"
    return None


def _unsteady(cycles: list[Cycle]) -> dict[int, str]:
    """The reasons to leave out strides that are unlike their neighbours, by index."""
    sizes = [(cycle.length, cycle.duration_s) for cycle in cycles]
    # Of two middle values the higher is the more usual, since a stride that is cut off is short.
    usual = [
        list(
            map(median_high, zip(*sizes[max(0, i - NEIGHBOURS) : i + NEIGHBOURS + 1], strict=True))
        )
        for i in range(len(cycles))
    ]
    changes = np.reshape(sizes, (-1, 2)) / np.reshape(usual, (-1, 2)) - 1
    breaks = [i + 1 for i, (a, b) in enumerate(pairwise(cycles)) if b.start_s != a.other_strike_s]
    reasons = {}
    for run in np.split(np.arange(len(cycles)), breaks):
        for inwards in run, run[::-1]:
            for i in inwards.tolist():
                if changes[i, 0] > -STARTING_OR_STOPPING:
                    break
                reasons[i] = f"starting or stopping: {-changes[i, 0]:.0%} shorter than the others"
    for i, kind in np.argwhere(np.abs(changes) > IRREGULAR).tolist():
        what = f"its {('length', 'time')[kind]} differs from the others' by {changes[i, kind]:+.0%}"
        reasons.setdefault(i, f"irregular or mistracked: {what}")
    return reasons
