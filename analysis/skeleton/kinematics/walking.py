"""Whether legs are walking, by what level walking is. Nothing here is learnt from a model's data.

In walking, the feet take turns to swing forward under an upright body, while the other carries it
on. The limits trade odd walks that are refused against other movements that pass. They were set
just beyond the extremes of the GIST set's six gaits, and the clinics' patients lie well within.
Lengths are in leg lengths.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.body import body_axes, turns
from gaitbench.analysis.skeleton.cleaning import RATE_HZ
from gaitbench.analysis.skeleton.joints import LEGS, angles_deg, leg_lengths, lengths

WALKING, STANDING, TURNING = "walks", "stands still", "turns"
SPAN = 90  # Samples looked at together: a stride of the slowest gait.
SHORTEST = 12  # Fewer samples do not hold one step.
HOP = 15  # A turn is placed to within this many samples. Time taken grows as it shrinks.
MOST_TURNING = 4.0  # Times the walking. A short walkway is mostly turns, but a dance more so.

STILL = 0.06  # The ankles' spread about the pelvis, up to which it is a depth camera's noise.
LOWEST_HIPS = 0.5  # Above the lower ankle. The deepest crouch in the clinics has 0.68.
STEEPEST_DEG = 16.0  # The legs' lean against the path. Level walks reach 11, and stairs over 20.
BACKWARD_KNEES = -0.04  # How far the knees may seem to bend against the way, by noise.
FASTEST_STEPS_S = 4.0  # A child on tiptoe reaches 3.

# Regular steps. In brackets is the extreme among the GIST walks.
LEAST_LEAD_SD = 0.1  # Of one ankle ahead of the other (0.19). A shuffle has little more.
WEAKEST_LEG = 0.2  # One ankle's reach, as a share of the other's (0.24).
MOST_IN_PHASE = 0.3  # The correlation of the two ankles' reach (0.22). Hopping has 1.
LEAST_ALONG = 0.68  # The share of the feet's relative motion that is along the way (0.72).
LEAST_CARRIED = 0.8  # The share of the time in which a foot moves back under the body (0.83).
LEAST_PROGRESS = 0.65  # The way made, over the lead's range (0.68). A single step gives a half.
MOST_SURGE = 0.95  # The spread of the pelvis's speed, over the walking speed (0.85).

# As the feet take over from each other, one still moves back at this share of the body's speed
# or more, unless both are in the air. The clinics' walks give 0.74 or more, and runs 0.25 to 0.45.
GROUNDED = 0.65
# A runner's stance is short and its knee sprung. Each row is a least cadence in steps a second,
# a least bend in mid-stance in degrees, and a most share of stance. They were set between the
# public runs and the Kinect walks.
RUNNING = ((0.0, 28, 0.6), (2.3, 28, 0.63), (2.3, 18, 0.56))


@dataclass(frozen=True)
class Activity:
    """What the legs do around each sample of a stretch, and their `axes[sample, 3, 3]` there."""

    doing: NDArray[np.str_]
    axes: NDArray[np.floating]

    @classmethod
    def of(cls, legs: NDArray[np.floating]) -> "Activity":
        """Judge overlapping spans of `legs[sample, joint of LEGS, 3]`, at 30 samples a second."""
        spare = max(0, len(legs) - SPAN)
        starts = np.linspace(0, spare, 1 + round(spare / HOP)).astype(int)
        parts = [legs[start : start + SPAN] for start in starts]
        centres = starts + SPAN / 2
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, np.arange(len(legs)))
        doing, axes = list(map(doing_of, parts)), list(map(body_axes, parts))
        return cls(np.array(doing)[nearest], np.array(axes)[nearest])

    @property
    def walking(self) -> NDArray[np.bool]:
        """Which samples are of walking."""
        return self.doing == WALKING


def other_than_walking(activities: list[Activity]) -> str | None:
    """What a recording's subject mostly does, unless that is walking, with pauses and turns.

    A few steps among other movements, as in a dance, do not make a walk.
    """
    doing = np.concatenate([activity.doing for activity in activities])
    counts = Counter(doing.tolist())
    walking, turning, _ = (counts.pop(each, 0) for each in (WALKING, TURNING, STANDING))
    if counts.total() > walking:
        return counts.most_common(1)[0][0]
    if turning > MOST_TURNING * walking:
        return TURNING
    return None if walking else STANDING


def doing_of(legs: NDArray[np.floating]) -> str:
    """Judge one span of legs: `WALKING`, or what is done instead, as words after "the subject"."""
    if len(legs) < SHORTEST:
        return STANDING
    motion = _Motion(legs)
    if np.sqrt(motion.ankles.var(axis=0).sum(axis=1).max()) < STILL:
        return STANDING
    instead = motion.unlike_walking()
    if instead and (turns(legs[:, 3] - legs[:, 0]) or motion.doubles_back()):
        return TURNING
    return instead or WALKING


class _Motion:
    """Smoothed legs in leg lengths, along the axes right, forward and up."""

    def __init__(self, legs: NDArray[np.floating]) -> None:
        points = legs @ (body_axes(legs) / np.median(leg_lengths(legs, LEGS)))
        points = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
        self.hips, self.knees = points[:, [0, 3]], points[:, [1, 4]]
        self.pelvis = self.hips.mean(axis=1)
        self.thighs, self.shanks = self.knees - self.hips, points[:, [2, 5]] - self.knees
        self.ankles = points[:, [2, 5]] - self.pelvis[:, None]
        self.apart = self.ankles[:, 1] - self.ankles[:, 0]
        self.lead = self.apart[:, 1]
        self.advances = np.diff(self.ankles[:, :, 1], axis=0)  # [sample, foot], from the pelvis.

    def unlike_walking(self) -> str | None:
        """The first test of walking that fails, as what is done instead."""
        if np.quantile(-self.ankles[:, :, 2].min(axis=1), 0.1) < LOWEST_HIPS:
            return "sits, crawls or lies"
        if not self._steps():
            return "takes no regular steps"
        _, behind, below = -self.ankles.mean(axis=(0, 1))
        if abs(behind) > np.tan(np.radians(STEEPEST_DEG)) * below:
            return "climbs or descends"
        if self._goes_sideways():
            return "steps sideways"
        if (self.thighs - self.shanks)[:, :, 1].mean() < BACKWARD_KNEES:  # Knees bend forward.
            return "steps backwards"
        steps_per_s = RATE_HZ * np.diff(self.lead).std() / self.lead.std() / np.pi
        if self._runs(steps_per_s):
            return "runs"
        if steps_per_s > FASTEST_STEPS_S:
            return "steps faster than anyone walks, if the frame rate is right"
        return None

    def doubles_back(self) -> bool:
        """A turn, by the path. Some depth cameras take everyone to be facing them."""
        path = self.pelvis[:, :2]
        return bool(lengths(np.ptp(path, axis=0)) > 0.7 and turns(np.diff(path, axis=0)))

    def _steps(self) -> bool:
        """Both feet swing, in turn and along one line, and one always carries the body on."""
        reach = self.ankles[:, :, 1] - self.ankles[:, :, 1].mean(axis=0)
        left, right = reach.std(axis=0)
        carried = -self.advances.min(axis=1)
        return bool(
            self.lead.std() > LEAST_LEAD_SD
            and min(left, right) > WEAKEST_LEG * max(left, right)
            and (reach[:, 0] * reach[:, 1]).mean() < MOST_IN_PHASE * left * right
            and self.lead.var() > LEAST_ALONG * self.apart.var(axis=0).sum()
            and (carried > 0).mean() > LEAST_CARRIED
            and carried.sum() > LEAST_PROGRESS * np.ptp(self.lead)
            and np.diff(self.pelvis[:, 1]).std() < MOST_SURGE * carried.mean()
        )

    def _goes_sideways(self) -> bool:
        """The hips lie along the way, and the feet do not pass each other.

        Neither tells alone: a depth camera turns the hips to itself, and a limp may not pass.
        """
        hip_line = (self.hips[:, 1] - self.hips[:, 0]).mean(axis=0)
        along = abs(hip_line[1]) > 0.8 * lengths(hip_line)
        return bool(along and abs(self.lead.mean()) > 0.7 * self.lead.std())

    def _runs(self, steps_per_s: float) -> bool:
        """A flight phase, with a short stance on a sprung knee. A crouch has no flight.

        A depth camera's noise looks like flight, so stance and knee must agree. It also
        straightens the knee, so less of a bend will do at a runner's cadence.
        """
        passing = np.abs(self.lead - self.lead.mean()) <= self.lead.std()
        bend_deg = np.median(angles_deg(self.thighs, self.shanks)[passing].min(axis=1))
        stance_share = (self.advances < 0).mean()
        return self._flies() and any(
            steps_per_s > cadence and bend_deg > bend and stance_share < stance
            for cadence, bend, stance in RUNNING
        )

    def _flies(self) -> bool:
        """Whether neither foot is left behind at the body's speed, when one takes over."""
        carried = -self.advances.min(axis=1)
        handovers = np.flatnonzero(np.diff(self.advances.argmin(axis=1)))
        slowest = np.minimum(carried[handovers], carried[handovers + 1])
        return bool(len(slowest) and np.median(slowest) < GROUNDED * np.median(carried))
