"""Foot strikes and foot-offs, from the joints' motion alone, at the recording's own rate.

A strike is where the swinging ankle's speed over the ground falls below a share of the walking
speed (method M7 of Bonci et al. 2022, doi:10.3389/fbioe.2022.868928, with the ankle for the heel).
A foot-off is where the toe lies furthest behind the pelvis (Zeni, Richards and Higginson 2008,
doi:10.1016/j.gaitpost.2007.07.007).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline, make_interp_spline
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, find_peaks, sosfiltfilt

from gaitbench.analysis.skeleton.cleaning import RATE_HZ, Faults, clock_froze, elapsed
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, angles_deg, lengths
from gaitbench.analysis.skeleton.kinematics.walking import Activity
from gaitbench.analysis.skeleton.recording import Recording, clean

SIDES = ("left", "right")
CUTOFF_HZ = 7.0
REARFOOT, FOREFOOT = 0.5, 0.8  # Bonci's shares of the walking speed.
HEEL_FIRST_DEG = 30.0  # A knee that is bent further puts the foot down flat, or toes first.
LONGEST_BRIDGE_S = 0.15  # No event is placed inside a longer gap.
LONGEST_FOOT_LEGS = 0.7  # A toe that is further from its ankle is lost.
AROUND_S = 3.0  # Speeds are averaged over this.
PINNED = 0.03  # A pelvis that moves by less than this share of the speed is the origin.
_HIPS, _KNEES, _ANKLES, _TOES = (
    [JOINTS.index(f"{part}{side}") for side in ("Left", "Right")]
    for part in ("Hip", "Knee", "Ankle", "Foot")
)


class Swing(NamedTuple):
    """One swing of a foot (0 is the left). A time that cannot be told is NaN."""

    foot: int
    off_s: float
    strike_s: float


@dataclass(frozen=True, repr=False)
class Passage:
    """An unbroken stretch, evenly sampled and smoothed, in the recording's unit.

    `poses[sample, joint of JOINTS, 3]` mean nothing where the joint is not `seen`.
    `axes[sample]` has the columns right, forward and up.
    """

    times_s: NDArray[np.float64]
    poses: NDArray[np.float64]
    seen: NDArray[np.bool]  # [sample, joint]
    axes: NDArray[np.floating]
    walking: NDArray[np.bool]

    @cached_property
    def belt(self) -> NDArray[np.floating]:
        """`[sample, 3]`: the velocity of the ground. It is zero unless the stance foot slides.

        That is so on a treadmill, and where the coordinates are centred on the pelvis.
        """
        advance = self._forward(self._velocities[:, _ANKLES])
        carrying = advance.min(axis=1)
        slide = -np.median(carrying[self.walking])
        travel = lengths(self._pelvis_velocity[self.walking]).mean()
        if travel > slide:
            return np.zeros((len(self.times_s), 3))
        resting = self.walking
        if travel > PINNED * slide:  # A belt is steady, and the foot lies flat before mid-stance.
            ahead = self._lead * np.sign(advance[:, 0] - advance[:, 1])
            resting = resting & (ahead > 0) & (ahead < self._lead[self.walking].std())
        weights = np.maximum(self._around(resting * 1.0), 1e-9)
        return (self._around(carrying * resting) / weights)[:, None] * self.axes[:, :, 1]

    @cached_property
    def swings(self) -> list[Swing]:
        """Those made in straight walking, in order."""
        ground = self._velocities[:, _ANKLES] - self.belt[:, None]
        pace = self._around(self._forward((self._pelvis_velocity - self.belt)[:, None])[:, 0])
        pace = np.maximum(pace, np.median(np.abs(pace[self.walking])) / 2)
        advance, speed = self._forward(ground) / pace[:, None], lengths(ground) / pace[:, None]
        quick = []  # The last moment of each swing at which the foot outruns the body.
        for foot, start, end in self._overtakings():
            moving = advance[start : end + 1, foot]
            quick.append((foot, start + np.flatnonzero(moving >= min(1.5, moving.max()))[-1]))
        swings = []
        for i, (foot, at) in enumerate(quick):
            if self.walking[at] and speed[at, foot] > FOREFOOT:
                off_s = self._off_s(foot, quick[i - 1][1] if i else 0, at)
                end = quick[i + 1][1] if i + 1 < len(quick) else len(speed)
                swings.append(Swing(foot, off_s, self._strike_s(foot, speed[:, foot], at, end)))
        return swings

    def footprint(self, swing: Swing) -> NDArray[np.floating]:
        """Where on the ground, or on the belt, the ankle is at the strike."""
        return self._on_ground(swing.strike_s)[swing.foot]

    def sample_at(self, time_s: float) -> int:
        """The nearest one."""
        return round((time_s - self.times_s[0]) / self._step_s)

    @cached_property
    def _on_ground(self) -> BSpline:
        moved = np.cumsum(self.belt, axis=0) * self._step_s
        return make_interp_spline(self.times_s, self.poses[:, _ANKLES] - moved[:, None], k=1)

    @property
    def _step_s(self) -> float:
        return float(self.times_s[1] - self.times_s[0])

    @cached_property
    def _velocities(self) -> NDArray[np.floating]:
        return np.gradient(self.poses, self._step_s, axis=0)

    @cached_property
    def _lead(self) -> NDArray[np.floating]:
        """How much further than usual the right ankle is ahead of the left."""
        ahead = self._forward(self.poses[:, _ANKLES] - self.poses[:, _ANKLES[:1]])[:, 1]
        return ahead - ahead[self.walking].mean()

    @property
    def _pelvis_velocity(self) -> NDArray[np.floating]:
        return self._velocities[:, _HIPS].mean(axis=1)

    def _forward(self, vectors: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.einsum("sji,si->sj", vectors, self.axes[:, :, 1])

    def _around(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        return uniform_filter1d(values, round(AROUND_S / self._step_s), mode="reflect")

    def _overtakings(self) -> Iterator[tuple[int, int, int]]:
        """The foot that gains on the other, and from which sample to which.

        Positions mark out the swings, since a depth camera's velocities have false peaks.
        """
        lead = np.pad(self._lead, 1)  # The padding lets an extreme lie near either end.
        least = 0.8 * self._lead[self.walking].std()
        extremes = sorted(
            (int(at) - 1, foot)
            for foot, sign in enumerate((-1, 1))
            for at in find_peaks(sign * lead, prominence=least)[0]
        )
        if extremes:
            ends = [(0, 1 - extremes[0][1]), *extremes, (len(self._lead) - 1, 1 - extremes[-1][1])]
            yield from ((foot, a, b) for (a, _), (b, foot) in pairwise(ends) if b > a)

    def _strike_s(self, foot: int, speed: NDArray[np.floating], peak: int, end: int) -> float:
        def crossing(share: float) -> float:
            below = peak + np.flatnonzero(speed[peak:end] < share)
            if not len(below) or not self.seen[below[0], _ANKLES[foot]]:
                return np.nan
            around = [below[0], below[0] - 1]
            return float(np.interp(share, speed[around], self.times_s[around]))

        forefoot_s = crossing(FOREFOOT)
        if np.isnan(forefoot_s):
            return np.nan
        hip, knee, ankle = self.poses[
            self.sample_at(forefoot_s), [_HIPS[foot], _KNEES[foot], _ANKLES[foot]]
        ]
        heel_first = angles_deg(knee - hip, ankle - knee) < HEEL_FIRST_DEG
        return crossing(REARFOOT) if heel_first else forefoot_s

    def _off_s(self, foot: int, start: int, peak: int) -> float:
        part = slice(start, peak + 1)
        toe = self.poses[part, _TOES[foot]] - self.poses[part, _HIPS].mean(axis=1)
        ahead = toe @ self.axes[peak, :, 1]
        at = int(np.argmin(ahead)) if len(ahead) else 0
        if not (0 < at < len(ahead) - 1 and self.seen[start + at, _TOES[foot]]):
            return np.nan
        before, least, after = ahead[at - 1 : at + 2]
        between = (before - after) / (2 * (before - 2 * least + after))  # A parabola's vertex.
        return float(self.times_s[start + at] + between * self._step_s)


@dataclass(frozen=True, repr=False)
class Gait:
    """A recording's passages that hold some walking, and what the legs did throughout."""

    passages: list[Passage]
    activities: list[Activity]
    leg_length: float
    faults: Faults
    clock_froze: bool

    @classmethod
    def of(cls, recording: Recording) -> "Gait":
        """Times count from the recording's first frame. It needs both legs."""
        cleaned = clean(recording, LEGS)
        activities = [Activity.of(stretch.poses) for stretch in cleaned.stretches]
        sound = np.flatnonzero(np.array(cleaned.status) == "ok")
        times_s = elapsed(recording.times_s, cleaned.status) if len(sound) else np.empty(0)
        starts = [stretch.frames[0] for stretch in cleaned.stretches]
        parts = np.split(sound, np.searchsorted(sound, starts[1:]))
        passages = [
            _passage(recording, frames, times_s[frames], activity, cleaned.leg_length)
            for frames, activity in zip(parts, activities, strict=False)
            if activity.walking.any()
        ]
        froze = clock_froze(cleaned.status)
        return cls(passages, activities, cleaned.leg_length, cleaned.faults, froze)


def _passage(
    recording: Recording,
    frames: NDArray[np.intp],
    known_s: NDArray[np.float64],
    activity: Activity,
    leg_length: float,
) -> Passage:
    step_s = min(float(np.median(np.diff(known_s))), 1 / RATE_HZ)
    times_s = np.linspace(known_s[0], known_s[-1], 1 + round(np.ptp(known_s) / step_s))
    poses = np.zeros((len(times_s), len(JOINTS), 3))
    seen = np.zeros(poses.shape[:2], bool)
    placed = dict(zip(recording.joints, recording.positions[frames].swapaxes(0, 1), strict=True))
    for joint, points in placed.items():
        found = np.isfinite(points).all(axis=1) & (points.any(axis=1) | (joint == "SpineBase"))
        if joint.startswith("Foot"):  # Cleaning has looked no further than the ankles.
            with np.errstate(all="ignore"):
                foot = lengths(points - placed[joint.replace("Foot", "Ankle")])
            found &= foot < LONGEST_FOOT_LEGS * leg_length
        if found.sum() > 1:
            column, found_s = JOINTS.index(joint), known_s[found]
            poses[:, column] = np.transpose(
                [np.interp(times_s, found_s, x) for x in points[found].T]
            )
            following = np.searchsorted(found_s, times_s).clip(1, len(found_s) - 1)
            inside = (found_s[0] <= times_s) & (times_s <= found_s[-1])
            seen[:, column] = inside & (np.diff(found_s)[following - 1] <= LONGEST_BRIDGE_S)
    smoothing = butter(2, CUTOFF_HZ, fs=1 / step_s, output="sos")
    poses = sosfiltfilt(smoothing, poses, axis=0, padlen=min(len(poses) - 1, round(0.3 / step_s)))
    nearest = np.minimum((times_s - times_s[0]) * RATE_HZ, len(activity.doing) - 1).astype(int)
    return Passage(times_s, poses, seen, activity.axes[nearest], activity.walking[nearest])
