"""A recording's unbroken stretches, smoothed at the recording's own rate, and what moves how."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfiltfilt

from gaitbench.analysis.skeleton.body import leg_columns
from gaitbench.analysis.skeleton.cleaning import RATE_HZ
from gaitbench.analysis.skeleton.joints import HEELS, JOINTS, LANDMARKS, PELVIS, lengths
from gaitbench.analysis.skeleton.kinematics.walking import WALKING, Activity
from gaitbench.analysis.skeleton.recording import Recording

POINTS = JOINTS + LANDMARKS
HIPS, KNEES, ANKLES, TOES, HEEL_POINTS = (
    [POINTS.index(part + side) for side in ("Left", "Right")]
    for part in ("Hip", "Knee", "Ankle", "Foot", "Heel")
)
PELVIS_POINTS = [POINTS.index(name) for name in PELVIS]

# The usual filter for walking. 12 Hz gained 1 ms on markers, and passes more noise.
CUTOFF_HZ = 7.0
LONGEST_BRIDGE_S = 0.15  # A longer gap could hide a whole foot strike, so its points count as lost.
AVERAGING_S = 3.0  # Speeds are averaged over a stride of the slowest gait.
# Cleaning judges the legs alone. Any of these points is lost when it is further from its
# neighbour than any foot or pelvis is long.
FURTHEST_LEGS = 0.7
_NEIGHBOURS = {
    **dict(zip(("FootLeft", "FootRight", *HEELS), ("AnkleLeft", "AnkleRight") * 2, strict=True)),
    **dict(zip(PELVIS, ("HipLeft", "HipRight", "HipLeft"), strict=True)),
}
# On a treadmill the pelvis still sways by a tenth of the belt's speed. If it moves by less than
# this share, the coordinates are centred on it.
PINNED_SHARE = 0.03
SWAP_LEGS = 0.1  # A smaller exchange of knees and ankles could be a depth camera's noise.


@dataclass(frozen=True, repr=False)
class Passage:
    """An unbroken stretch, evenly sampled and smoothed, in the recording's unit.

    `poses[sample, point of POINTS, 3]` mean nothing where the point is not `seen[sample, point]`.
    `axes[sample]` has the columns right, forward and up, and `doing[sample]` is the activity.
    `swaps_s` are the times at which the tracker exchanged the left leg and the right.
    """

    times_s: NDArray[np.float64]
    poses: NDArray[np.float64]
    seen: NDArray[np.bool]
    axes: NDArray[np.floating]
    doing: NDArray[np.str_]
    leg_length: float
    swaps_s: list[float]

    @classmethod
    def of(
        cls,
        recording: Recording,
        frames: NDArray[np.intp],
        known_s: NDArray[np.float64],
        activity: Activity,
        leg_length: float,
    ) -> "Passage":
        """Resample and smooth the sound `frames` of a stretch, which were taken at `known_s`."""
        step_s = min(float(np.median(np.diff(known_s))), 1 / RATE_HZ)
        times_s = np.linspace(known_s[0], known_s[-1], 1 + round(np.ptp(known_s) / step_s))
        poses = np.zeros((len(times_s), len(POINTS), 3))
        seen = np.zeros(poses.shape[:2], bool)
        smoothing = butter(2, CUTOFF_HZ, fs=1 / step_s, output="sos")
        padding = min(len(times_s) - 1, round(2 / CUTOFF_HZ / step_s))
        tracks = dict(zip(recording.joints, recording.positions.swapaxes(0, 1), strict=True))
        tracks |= {k: v for k, v in recording.landmarks.items() if len(v) == len(recording.times_s)}
        for name, track in tracks.items():
            points = track[frames]
            found = np.isfinite(points).all(axis=1) & (points.any(axis=1) | (name == "SpineBase"))
            if name in _NEIGHBOURS:
                with np.errstate(all="ignore"):
                    apart = lengths(points - tracks[_NEIGHBOURS[name]][frames])
                found &= apart < FURTHEST_LEGS * leg_length
            if found.sum() > 1:
                column, found_s = POINTS.index(name), known_s[found]
                poses[:, column] = np.transpose(
                    [np.interp(times_s, found_s, x) for x in points[found].T]
                )
                following = np.searchsorted(found_s, times_s).clip(1, len(found_s) - 1)
                inside = (found_s[0] <= times_s) & (times_s <= found_s[-1])
                seen[:, column] = inside & (np.diff(found_s)[following - 1] <= LONGEST_BRIDGE_S)
        # A few points at a time, since the filter needs several copies of an hour's poses.
        for some in np.array_split(np.flatnonzero(seen.any(axis=0)), 1 + len(times_s) // 100_000):
            poses[:, some] = sosfiltfilt(smoothing, poses[:, some], axis=0, padlen=padding)
        nearest = np.minimum((times_s - times_s[0]) * RATE_HZ, len(activity.doing) - 1).astype(int)
        axes, doing = activity.axes[nearest], activity.doing[nearest]
        legs = recording.positions[frames[:, None], leg_columns(recording.joints)]
        swaps_s = known_s[1:][_swaps(legs, leg_length)].tolist()
        return cls(times_s, poses, seen, axes, doing, leg_length, swaps_s)

    @property
    def step_s(self) -> float:
        """The time between samples."""
        return float(self.times_s[1] - self.times_s[0])

    @cached_property
    def walking(self) -> NDArray[np.bool]:
        """The samples from which the gait's usual values are taken: those of walking, if any."""
        walking = self.doing == WALKING
        return walking if walking.any() else ~walking

    def sample_at(self, time_s: float) -> int:
        """The index of the sample that is nearest to a time."""
        return min(max(0, round((time_s - self.times_s[0]) / self.step_s)), len(self.times_s) - 1)

    def poses_at(self, times_s: ArrayLike) -> NDArray[np.floating]:
        """`[time, point, 3]`, interpolated between samples, with NaN for a point that is lost."""
        place = (np.asarray(times_s) - self.times_s[0]) / self.step_s
        before = place.astype(int).clip(0, len(self.times_s) - 2)
        share = (place - before)[:, None, None]
        poses = (1 - share) * self.poses[before] + share * self.poses[before + 1]
        poses[~(self.seen[before] & self.seen[before + 1])] = np.nan
        return poses

    def footprint(self, foot: int, time_s: float) -> NDArray[np.floating]:
        """Where an ankle is on the ground, or on a treadmill's belt. Foot 0 is the left."""
        moved = self._belt_travel[self.sample_at(time_s)]
        late_s = time_s - self.times_s[self.sample_at(time_s)]
        moved = moved + late_s * self.belt[self.sample_at(time_s)]
        return self.poses_at([time_s])[0, ANKLES[foot]] - moved

    def ground_velocities(self, points: list[int]) -> NDArray[np.floating]:
        """`[sample, point, 3]`: how some of `POINTS` move over the ground or the belt."""
        return self._velocities(points) - self.belt[:, None]

    def forward(self, vectors: NDArray[np.floating]) -> NDArray[np.floating]:
        """The part of `vectors[sample, ..., 3]` that lies along the direction of walking."""
        return np.einsum("s...i,si->s...", vectors, self.axes[:, :, 1])

    @cached_property
    def speed(self) -> NDArray[np.floating]:
        """The walking speed around each sample. In a pause it stays at half the usual speed."""
        speed = self._averaged(self.forward(self.ground_velocities(HIPS).mean(axis=1)))
        usual = np.median(np.abs(speed[self.walking])) or self.leg_length  # It may all be pause.
        return np.maximum(speed, usual / 2)

    @cached_property
    def lead(self) -> NDArray[np.floating]:
        """How much further than usual the right ankle is ahead of the left."""
        ahead = self.forward(self.poses[:, ANKLES[1]] - self.poses[:, ANKLES[0]])
        return ahead - ahead[self.walking].mean()

    @cached_property
    def bone_error(self) -> NDArray[np.floating]:
        """The share by which the worst of the thighs and shanks is off its usual length."""
        bones = lengths(self.poses[:, HIPS + KNEES] - self.poses[:, KNEES + ANKLES])
        return np.abs(bones / np.median(bones, axis=0) - 1).max(axis=1)

    @cached_property
    def belt(self) -> NDArray[np.floating]:
        """`[sample, 3]`: the velocity of the ground. It is zero unless the stance foot slides.

        That is so on a treadmill, and where the coordinates are centred on the pelvis.
        """
        advance, toes = (self.forward(self._velocities(part)) for part in (ANKLES, TOES))
        ankles = advance.min(axis=1)
        slide = -np.median(ankles[self.walking])
        travel = lengths(self._velocities(HIPS).mean(axis=1)[self.walking]).mean()
        if travel > slide:
            return np.zeros((len(self.times_s), 3))
        # A toe rests on the ground, while the ankle rolls over it and reads several percent slow.
        # But a system that does not even give heels tracks the toes too roughly.
        carrying = np.where(self.seen[:, TOES + HEEL_POINTS].all(axis=1), toes.min(axis=1), ankles)
        resting = self.walking
        if travel > PINNED_SHARE * slide:  # A belt is steady, so a flat foot tells its speed.
            ahead = self.lead * np.sign(advance[:, 0] - advance[:, 1])  # Of the standing foot.
            resting = resting & (ahead > 0) & (ahead < self.lead[self.walking].std())
        weights = np.maximum(self._averaged(resting * 1.0), 1e-9)
        return (self._averaged(carrying * resting) / weights)[:, None] * self.axes[:, :, 1]

    @cached_property
    def _belt_travel(self) -> NDArray[np.floating]:
        return np.cumsum(self.belt, axis=0) * self.step_s

    def _velocities(self, points: list[int]) -> NDArray[np.floating]:
        return np.gradient(self.poses[:, points], self.step_s, axis=0)

    def _averaged(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        return uniform_filter1d(values, round(AVERAGING_S / self.step_s), mode="reflect")


def _swaps(legs: NDArray[np.floating], leg_length: float) -> NDArray[np.bool]:
    """For each step between frames, whether each leg is suddenly where the other was."""
    lower = legs.reshape(-1, 2, 3, 3)[:, :, 1:] / leg_length  # [frame, side, knee or ankle, 3]
    same, other = (
        lengths(each - lower[:-1]).mean(axis=(1, 2)) for each in (lower[1:], lower[1:, ::-1])
    )
    return (same > SWAP_LEGS) & (other < same / 2)
