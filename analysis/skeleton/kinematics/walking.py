"""Whether legs are walking, by what level walking is. Nothing here is learnt from a model's data.

In walking, the feet take turns to swing forward under an upright body, while the other carries it
on. Each limit leaves room beyond the extremes of the GIST set's six gaits. The pace decides only
between walking and running.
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
SHORTEST = 12
HOP = 15
MOST_TURNING = 4.0  # Times the walking.


@dataclass(frozen=True)
class Activity:
    """What the legs do around each sample of a stretch, and their `axes[sample, 3, 3]` there."""

    doing: NDArray[np.str_]
    axes: NDArray[np.floating]

    @classmethod
    def of(cls, legs: NDArray[np.floating]) -> "Activity":
        """From `legs[sample, joint of LEGS, 3]`, at 30 samples a second."""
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
    """`WALKING`, or else what is done instead, in words that follow "the subject"."""
    if len(legs) < SHORTEST:
        return STANDING
    motion = _Motion(legs)
    if np.sqrt(motion.ankles.var(axis=0).sum(axis=1).max()) < 0.06:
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
        if np.quantile(-self.ankles[:, :, 2].min(axis=1), 0.1) < 0.5:
            return "sits, crawls or lies"
        if not self._steps():
            return "takes no regular steps"
        _, behind, below = -self.ankles.mean(axis=(0, 1))
        if abs(behind) > np.tan(np.radians(16)) * below:
            return "climbs or descends"
        if self._goes_sideways():
            return "steps sideways"
        if (self.thighs - self.shanks)[:, :, 1].mean() < -0.04:  # Knees bend forward.
            return "steps backwards"
        steps_per_s = RATE_HZ * np.diff(self.lead).std() / self.lead.std() / np.pi
        if self._runs(quick=steps_per_s > 2.3):
            return "runs"
        return (
            "steps faster than anyone walks, if the frame rate is right"
            if steps_per_s > 4
            else None
        )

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
            self.lead.std() > 0.1
            and min(left, right) > 0.2 * max(left, right)
            and (reach[:, 0] * reach[:, 1]).mean() < 0.3 * left * right
            and self.lead.var() > 0.68 * self.apart.var(axis=0).sum()
            and (carried > 0).mean() > 0.8
            and carried.sum() > 0.65 * np.ptp(self.lead)  # A single step gives a half.
            and np.diff(self.pelvis[:, 1]).std() < 0.95 * carried.mean()
        )

    def _goes_sideways(self) -> bool:
        """The hips lie along the way, and the feet do not pass each other.

        Neither tells alone: a depth camera turns the hips to itself, and a limp may not pass.
        """
        hip_line = (self.hips[:, 1] - self.hips[:, 0]).mean(axis=0)
        along = abs(hip_line[1]) > 0.8 * lengths(hip_line)
        return bool(along and abs(self.lead.mean()) > 0.7 * self.lead.std())

    def _runs(self, *, quick: bool) -> bool:
        """A short stance on a sprung knee. A crouch has a long stance.

        A depth camera straightens the knee, so less of a bend will do at a runner's cadence.
        """
        passing = np.abs(self.lead - self.lead.mean()) <= self.lead.std()
        bend_deg = np.median(angles_deg(self.thighs, self.shanks)[passing].min(axis=1))
        stance_share = (self.advances < 0).mean()
        if bend_deg > 28:
            return bool(stance_share < (0.63 if quick else 0.6))
        return bool(quick and bend_deg > 18 and stance_share < 0.56)
