"""Foot strikes and foot-offs, from the feet's motion alone.

A foot strikes when its heel or its toe, whichever is first, slows below a limit. That idea is from
Bonci et al. (2022, doi:10.3389/fbioe.2022.868928), whose limits are shares of the walking speed.
Ours grow with its square root, since a slow walker's foot lands almost as fast as a brisk one's.
A foot-off is where the toe lies furthest behind the pelvis (Zeni, Richards and Higginson 2008,
doi:10.1016/j.gaitpost.2007.07.007).
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

from gaitbench.analysis.skeleton.joints import lengths
from gaitbench.analysis.skeleton.kinematics.passages import ANKLES, HEEL_POINTS, HIPS, TOES, Passage
from gaitbench.analysis.skeleton.kinematics.walking import STANDING

# The speeds at which a point has landed, in units of sqrt(walking speed x leg length per second).
# Higher ones give earlier strikes, by about 10 ms for 0.1. The heel's and the toe's were chosen
# on half of the clinics' walks in docs/gait-measures.md. The ankle stands in for a heel that is
# not recorded, and its limit was chosen on all of them.
HEEL_LANDING, ANKLE_LANDING, TOE_LANDING = 0.5, 0.65, 0.7
SWINGING = 1.5  # Times the walking speed. A foot in mid-swing reaches 3, and a landed one 1.
SLOWEST_SWING = 0.8  # A foot that never passes this has only slid.
# A step changes the feet's lead by 2.8 of its standard deviations, and a depth camera's wobble by
# less than this.
LEAST_STEP_SD = 0.8
LANDING_S = 0.05  # A point must be seen for this long before its landing is believed.


class Event(NamedTuple):
    """A foot strike or a foot-off, in seconds from the first frame. `foot` 0 is the left."""

    time_s: float
    foot: int
    is_strike: bool


def detect_events(passage: Passage) -> list[Event]:
    """Find the events of every swing of a foot. One that falls in a gap is left out."""
    ankles = passage.ground_velocities(ANKLES) / passage.speed[:, None, None]
    advance, speeds = passage.forward(ankles), _relative_speeds(passage)
    swings = []  # The foot, and the last sample at which it outruns the body.
    for foot, start, end in _overtakings(passage):
        moving = advance[start : end + 1, foot]
        swings.append((foot, start + np.flatnonzero(moving >= min(SWINGING, moving.max()))[-1]))
    bounds = [0, *(at for _, at in swings), len(advance)]
    events = []
    for (foot, at), before, after in zip(swings, bounds, bounds[2:], strict=False):
        if passage.doing[at] != STANDING and lengths(ankles[at, foot]) > SLOWEST_SWING:
            events.append(Event(_off_s(passage, foot, before, at), foot, False))
            events.append(Event(_strike_s(passage, speeds, foot, slice(at, after)), foot, True))
    return [event for event in events if np.isfinite(event.time_s)]


def _overtakings(passage: Passage) -> Iterator[tuple[int, int, int]]:
    """The foot that gains on the other, and from which sample to which.

    Positions mark out the swings, since a depth camera's velocities have false peaks.
    """
    lead = np.pad(passage.lead, 1)  # The padding lets an extreme lie near either end.
    least = LEAST_STEP_SD * passage.lead[passage.walking].std()
    extremes = sorted(
        (int(at) - 1, foot)
        for foot, sign in enumerate((-1, 1))
        for at in find_peaks(sign * lead, prominence=least)[0]
    )
    if extremes:
        ends = [(0, 1 - extremes[0][1]), *extremes, (len(passage.lead) - 1, 1 - extremes[-1][1])]
        yield from ((foot, a, b) for (a, _), (b, foot) in pairwise(ends) if b > a)


def _relative_speeds(passage: Passage) -> dict[int, NDArray[np.floating]]:
    """For each point of the feet, its speed over the speed at which it counts as landed."""
    # The cap keeps every limit under the speed of a swing, in a walk of less than 0.2 m/s.
    unit = np.minimum(np.sqrt(passage.speed * passage.leg_length), 2 * passage.speed)
    limits = (HEEL_POINTS, HEEL_LANDING), (ANKLES, ANKLE_LANDING), (TOES, TOE_LANDING)
    return {
        point: speed / (limit * unit)
        for points, limit in limits
        for point, speed in zip(points, lengths(passage.ground_velocities(points)).T, strict=True)
    }


def _strike_s(
    passage: Passage, speeds: dict[int, NDArray[np.floating]], foot: int, landing: slice
) -> float:
    def landed_s(point: int) -> float:
        speed = speeds[point]
        slow = landing.start + np.flatnonzero(speed[landing] < 1)
        if not len(slow) or slow[0] == landing.start:
            return np.nan
        earlier = passage.sample_at(passage.times_s[slow[0]] - LANDING_S)
        if not passage.seen[earlier : slow[0] + 1, point].all():
            return np.nan
        around = [slow[0], slow[0] - 1]
        return float(np.interp(1, speed[around], passage.times_s[around]))

    heel_s = landed_s(HEEL_POINTS[foot])
    rear_s = landed_s(ANKLES[foot]) if np.isnan(heel_s) else heel_s
    # Without the rear of the foot, a toe that stops may be the end of a heel strike in a gap.
    return rear_s if np.isnan(rear_s) else float(np.fmin(rear_s, landed_s(TOES[foot])))


def _off_s(passage: Passage, foot: int, start: int, swinging: int) -> float:
    part = slice(start, swinging + 1)
    toe = passage.poses[part, TOES[foot]] - passage.poses[part, HIPS].mean(axis=1)
    ahead = toe @ passage.axes[swinging, :, 1]
    at = int(np.argmin(ahead)) if len(ahead) else 0
    if not (0 < at < len(ahead) - 1 and passage.seen[start + at, TOES[foot]]):
        return np.nan
    before, least, after = ahead[at - 1 : at + 2]
    between = (before - after) / (2 * (before - 2 * least + after))  # A parabola's vertex.
    return float(passage.times_s[start + at] + between * passage.step_s)
