"""Finding a recording's faults, and resampling what is left to 30 frames a second.

Each decision rests on earlier frames alone, so a file and a stream are cleaned alike. Lengths
are compared with the walker's own leg, so no decision depends on the unit or the axes.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import bones_of, leg_lengths, lengths

RATE_HZ = 30.0  # Kinect's own rate. Stored models depend on it.
# A longer gap could hide a whole step, so it ends a stretch. A lower limit would cut up the many
# Kinect recordings that drop a few frames.
LONG_GAP_S = 0.4
CLOCK_PERIOD_S = 60.0  # Some recorders keep only the second within the minute.
LONGEST_WRAP_S = 10.0  # A clock that falls by less than 50 s was set back, and has not wrapped.
CLOCK_ROUNDING_S = 0.002  # Times are often stored to the millisecond.
FROZEN_FRAMES = 6  # A coarse clock repeats itself, but not this often.
# Between two frames the hips may move by a depth camera's jitter and a brisk walk's travel, in leg
# lengths. Lower limits drop sound frames, and higher ones follow a tracker to another person.
JUMP_LEGS = 0.4
FASTEST_LEGS_S = 3.0
LONGEST_BONE_LEGS = 1.2  # No bone comes near it, so only a garbled frame is lost to this limit.

JointsStatus = Literal["ok", "corrupt", "jump", "repeated"]


@dataclass(frozen=True)
class Faults:
    """What was wrong with a recording. Corrupt, jumping and repeated frames are left out."""

    corrupt_frames: int = 0
    jumps: int = 0
    repeated_times: int = 0
    dropped_frames: int = 0
    long_gaps: int = 0
    clock_wraps: int = 0

    def __add__(self, other: "Faults") -> "Faults":
        return Faults(**(Counter(asdict(self)) + Counter(asdict(other))))

    def __str__(self) -> str:
        counts = {name.replace("_", " "): n for name, n in asdict(self).items() if n}
        found = [f"{n} {name if n > 1 else name.removesuffix('s')}" for name, n in counts.items()]
        return f"Faults in the data: {', '.join(found) or 'none'}."


class Sample(NamedTuple):
    """A resampled pose. `frame` is the input frame that completed it."""

    frame: int
    time_s: float
    pose: NDArray[np.float64]
    starts_stretch: bool


class _Frame(NamedTuple):
    number: int
    stamp_s: float
    pose: NDArray[np.float64]
    hip: list[float]
    leg: float


class Cleaner:
    """Takes frames in order, any number at a time, and gives evenly spaced samples."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._bones = np.array(bones_of(joints)).T
        self._hips = [i for i, name in enumerate(joints) if name.startswith("Hip")]
        # Recordings centred on the pelvis have it at the origin; any other joint there is lost.
        self._limbs = np.array([name != "SpineBase" for name in joints])
        self._counts: Counter[str] = Counter()
        self._steps: Counter[tuple[float, int]] = Counter()
        self._frames = 0
        self._repeats = 0
        self._last: _Frame | None = None
        self._jumped: _Frame | None = None
        self._now_s = 0.0
        self._next_sample_s = 0.0

    def feed(
        self, times_s: NDArray[np.float64], positions: NDArray[np.float64]
    ) -> tuple[list[JointsStatus], list[Sample]]:
        """The status of each of `positions[frame, joint, 3]`, and the samples they complete."""
        with np.errstate(all="ignore"):
            legs = leg_lengths(positions, self._joints)
            sound = self._sound(positions, legs) & np.isfinite(times_s)
            hips = positions[:, self._hips].sum(axis=1) / len(self._hips)
        statuses: list[JointsStatus] = []
        samples: list[Sample] = []
        rows = zip(times_s.tolist(), positions, hips.tolist(), legs.tolist(), strict=True)
        for is_sound, row in zip(sound, rows, strict=True):
            status = self._take(_Frame(self._frames, *row), samples) if is_sound else "corrupt"
            statuses.append(status)
            self._counts[status] += 1
            self._frames += 1
        return statuses, samples

    @property
    def frozen(self) -> bool:
        """Whether frames keep coming while the clock stands."""
        return self._repeats >= FROZEN_FRAMES

    @property
    def faults(self) -> Faults:
        """The counts so far."""
        return Faults(
            corrupt_frames=self._counts["corrupt"],
            jumps=self._counts["jump"],
            repeated_times=self._counts["repeated"],
            dropped_frames=self._dropped_frames(),
            long_gaps=self._counts["gap"],
            clock_wraps=self._counts["wrap"],
        )

    def _sound(
        self, positions: NDArray[np.float64], legs: NDArray[np.floating]
    ) -> NDArray[np.bool]:
        size = np.abs(positions)
        zero = size == 0
        numbers = (zero | ((size > 1e-300) & (size < 1e12))).all(axis=(1, 2))
        lost = (zero.all(axis=2) & self._limbs).any(axis=1) | zero.all(axis=1).any(axis=1)
        bones = lengths(positions[:, self._bones[0]] - positions[:, self._bones[1]])
        return numbers & ~lost & (bones.max(axis=1) < LONGEST_BONE_LEGS * legs)

    def _take(self, frame: _Frame, samples: list[Sample]) -> JointsStatus:
        last = self._last
        if last is None:
            return self._start_stretch(frame, samples)
        step_s = time_steps(last.stamp_s, frame.stamp_s)
        if -LONG_GAP_S <= step_s <= 0:
            self._repeats += 1
            return "repeated"
        is_gap = abs(step_s) > LONG_GAP_S or self.frozen
        self._repeats = 0
        has_jumped = not is_gap and not _within_reach(last, frame)
        if has_jumped and not (self._jumped and _within_reach(self._jumped, frame)):
            self._jumped = frame  # A glitch, unless the next frame agrees with it.
            return "jump"
        self._counts["gap"] += is_gap
        self._counts["wrap"] += frame.stamp_s < last.stamp_s and step_s > 0
        if step_s > 0:
            self._steps[round(step_s, 4), frame.number - last.number] += 1
        self._now_s += step_s if step_s > 0 else LONG_GAP_S
        if is_gap or has_jumped:
            return self._start_stretch(frame, samples)
        while self._next_sample_s <= self._now_s + CLOCK_ROUNDING_S:
            back = max(0.0, self._now_s - self._next_sample_s) / step_s
            pose = frame.pose + back * (last.pose - frame.pose)
            samples.append(Sample(frame.number, self._next_sample_s, pose, False))
            self._next_sample_s += 1 / RATE_HZ
        self._last, self._jumped = frame, None
        return "ok"

    def _start_stretch(self, frame: _Frame, samples: list[Sample]) -> JointsStatus:
        samples.append(Sample(frame.number, self._now_s, frame.pose, True))
        self._next_sample_s = self._now_s + 1 / RATE_HZ
        self._last, self._jumped = frame, None
        return "ok"

    def _dropped_frames(self) -> int:
        """Frames that the clock left room for, at its usual step, and that never came."""
        if not self._steps:
            return 0
        step_s, frames = np.array(list(self._steps)).T
        counts = np.array(list(self._steps.values()))
        usual_s = np.quantile(step_s / frames, 0.5, weights=counts, method="inverted_cdf")
        # A frame that is merely late, by up to three quarters of a step, is not dropped.
        missed = np.floor(step_s / max(usual_s, 1e-4) + 0.25) - frames
        return int(np.maximum(missed, 0) @ counts)


def clock_froze(status: Sequence[JointsStatus]) -> bool:
    """Whether the clock stands at the end of these frames, or stood for a fifth of them."""
    timed = [each for each in status if each != "corrupt"]
    runs = [(each == "repeated") * len(list(run)) for each, run in groupby(timed)]
    frozen = sum(run for run in runs if run >= FROZEN_FRAMES)
    return frozen > 0 and (runs[-1] >= FROZEN_FRAMES or frozen > len(timed) / 5)


def elapsed(times_s: NDArray[np.float64], status: Sequence[JointsStatus]) -> NDArray[np.float64]:
    """Each frame's time since the first. One that is left out gets it from the sound ones."""
    sound = np.flatnonzero(np.array(status) == "ok")
    steps_s = np.diff(unwrapped(times_s[sound]))
    frame_s = np.median(steps_s / np.diff(sound)) if len(steps_s) else 1 / RATE_HZ
    steps_s[steps_s <= 0] = abs(frame_s)  # The clock was set back.
    frames = np.arange(len(status))
    beyond_s = (frames - np.clip(frames, sound[0], sound[-1])) * abs(frame_s)
    known_s = np.interp(frames, sound, np.concatenate([[0], np.cumsum(steps_s)])) + beyond_s
    return known_s - known_s[0]


def unwrapped(times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """The times with a minute added wherever the clock wraps."""
    steps_s = np.diff(times_s, prepend=times_s[0])
    return times_s + CLOCK_PERIOD_S * np.cumsum(_is_wrap(steps_s))


def time_steps(before_s: Any, after_s: Any) -> Any:
    """The time from one reading of the clock to a later one, across a wrap. It takes arrays too."""
    return (step_s := after_s - before_s) + CLOCK_PERIOD_S * _is_wrap(step_s)


def _is_wrap(step_s: Any) -> Any:
    return (step_s > -CLOCK_PERIOD_S) & (step_s < LONGEST_WRAP_S - CLOCK_PERIOD_S)


def _within_reach(before: _Frame, after: _Frame) -> bool:
    reach = (JUMP_LEGS + FASTEST_LEGS_S * time_steps(before.stamp_s, after.stamp_s)) * before.leg
    return math.dist(before.hip, after.hip) <= reach
