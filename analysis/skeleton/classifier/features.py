"""The two ways to describe a window of frames by a row of numbers."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.body import body_axes, leg_columns, turns
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, lengths, mirrored_pair, pairs_of

SkeletonMethod = Literal["summary", "paper"]
Features = NDArray[np.float32]

DEFAULT_WINDOW: dict[SkeletonMethod, int] = {"summary": 33, "paper": 42}
WINDOW_RANGE: dict[SkeletonMethod, tuple[int, int]] = {"summary": (10, 300), "paper": (1, 300)}
DIRECTIONS = ("sideways", "forward", "up", "length")


class Concatenation:
    """Meng et al.: every distance, in metres, of every frame in the window."""

    needs_metres = True

    def __init__(self, joints: Sequence[str], window: int) -> None:
        self.joints = tuple(joints)
        self.window = self.span = window
        self.pairs = pairs_of(joints)
        self._ends = np.triu_indices(len(joints), 1)
        self.pair_of_feature = np.tile(np.arange(len(self.pairs)), window)
        self.direction_of_feature = np.full_like(self.pair_of_feature, DIRECTIONS.index("length"))

    def per_frame(self, poses: NDArray[np.floating]) -> NDArray[np.floating]:
        """The part of the work that overlapping windows share: here, the distances."""
        return lengths(poses[:, self._ends[0]] - poses[:, self._ends[1]]).astype(np.float32)

    def describe(self, frames: NDArray[np.floating]) -> Features | None:
        """The features of a window of `per_frame` rows."""
        return frames.reshape(-1).astype(np.float32, copy=False)


class WindowStatistics:
    """Statistics of joint-to-joint vectors, along the body's axes and in leg lengths.

    No statistic is a rate or a duration, so the pace of a walk cannot give its label away. A
    window needs `window` frames, and grows to `span` as more arrive.
    """

    needs_metres = False
    SPAN = 90
    STILL_LEGS = 0.04  # Ankles that pass each other by less than this (rms) are standing.
    _STATISTICS = 9
    _ACROSS = ("Ankle", "Knee", "Hip", "Foot", "Shoulder", "Elbow", "Wrist")
    _SPINE = (("SpineBase", "Neck"), ("SpineBase", "Head"), ("Neck", "Head"))
    _LEFT = (
        *(("HipLeft", "KneeLeft"), ("KneeLeft", "AnkleLeft"), ("HipLeft", "AnkleLeft")),
        *(("AnkleLeft", "FootLeft"), ("SpineBase", "FootLeft"), ("Neck", "AnkleLeft")),
        *(("ShoulderLeft", "ElbowLeft"), ("ElbowLeft", "WristLeft")),
        *(("ShoulderLeft", "WristLeft"), ("SpineBase", "ShoulderLeft")),
    )

    def __init__(self, joints: Sequence[str], window: int) -> None:
        across = [(f"{part}Left", f"{part}Right") for part in self._ACROSS]
        wanted = [*across, *self._SPINE, *self._LEFT, *map(mirrored_pair, self._LEFT)]
        self.pairs = [pair for pair in wanted if {*pair, *mirrored_pair(pair)} <= set(joints)]
        self.joints = tuple(j for j in JOINTS if any(j in pair for pair in self.pairs))
        self.window, self.span = window, max(window, self.SPAN)
        _, pair, direction = np.indices((self._STATISTICS, len(self.pairs), len(DIRECTIONS)))
        self.pair_of_feature, self.direction_of_feature = pair.ravel(), direction.ravel()
        self._ends = np.array([list(map(self.joints.index, pair)) for pair in self.pairs]).T
        self._legs = leg_columns(self.joints)
        self._hips = self.pairs.index(("HipLeft", "HipRight"))
        self._leg_bones = [self.pairs.index((LEGS[i], LEGS[i + 1])) for i in (0, 1, 3, 4)]

    def per_frame(self, poses: NDArray[np.floating]) -> NDArray[np.floating]:
        """The part of the work that overlapping windows share: legs first, then the vectors."""
        vectors = poses[:, self._ends[1]] - poses[:, self._ends[0]]
        points = np.concatenate([poses[:, self._legs], vectors], axis=1)
        return np.concatenate([points, lengths(points)[..., None]], axis=2)

    def describe(self, frames: NDArray[np.floating]) -> Features | None:
        """The features of a window of `per_frame` rows; None if the walker stands or turns."""
        count = len(frames)
        vectors = frames[:, len(LEGS) :]
        leg = np.sort(vectors[:, self._leg_bones, 3].sum(axis=1))[count // 2] / 2
        to_body = np.eye(4)
        to_body[:3, :3] = body_axes(frames[:, : len(LEGS), :3])
        signals = (vectors @ (to_body / leg)).reshape(count, -1).astype(np.float32)

        ranked = np.sort(signals, axis=0)
        rare, few = int(0.04 * count), int(0.08 * count)
        median = (ranked[count // 2] + ranked[(count - 1) // 2]) / 2
        signals = np.minimum(np.maximum(signals, ranked[rare]), ranked[-1 - rare])  # Glitches.
        mean = signals.sum(axis=0) / count
        signals -= mean
        spread = np.sqrt(np.einsum("ij,ij->j", signals, signals) / count)

        lead = DIRECTIONS.index("forward")  # Of the first pair: right ankle ahead of left.
        if spread[lead] < self.STILL_LEGS or turns(vectors[:, self._hips, :3]):
            return None
        harmonics = _stride_harmonics(signals[:, lead] / spread[lead]) @ signals / count
        rows = (mean, spread, ranked[few], median, ranked[-1 - few], harmonics.ravel())
        return np.concatenate(rows, dtype=np.float32)

    def mirror(self, features: Features) -> Features:
        """The rows of features that the same walks would give with left and right exchanged."""
        partners, signs = [], []
        for pair in self.pairs:
            is_across = mirrored_pair(pair) == pair[::-1]
            partners.append(self.pairs.index(pair if is_across else mirrored_pair(pair)))
            signs.append((1, -1, -1, 1) if is_across else (-1, 1, 1, 1))
        sign = np.array(signs, dtype=np.float32)
        rows = features.reshape(len(features), self._STATISTICS, *sign.shape)[:, :, partners]
        mean, spread, low, median, high, cos1, sin1, sin2, cos2 = rows.swapaxes(0, 1)
        low, high = np.where(sign > 0, low, -high), np.where(sign > 0, high, -low)
        harmonics = (-sign * cos1, -sign * sin1, sign * sin2, sign * cos2)  # Half a stride later.
        mirrored = np.stack([sign * mean, spread, low, sign * median, high, *harmonics], axis=1)
        return mirrored.reshape(features.shape)


Describer = Concatenation | WindowStatistics


def describer_for(
    method: SkeletonMethod, joints: Sequence[str], window: int | None = None
) -> Describer:
    """The method's describer, for those of `joints` that it has a use for."""
    if method not in DEFAULT_WINDOW:
        raise InputError(f"The method must be summary or paper, not {method!r}.")
    window = DEFAULT_WINDOW[method] if window is None else window
    shortest, longest = WINDOW_RANGE[method]
    if not shortest <= window <= longest:
        raise InputError(f"A window of the {method} method has {shortest} to {longest} frames.")
    if unknown := [joint for joint in joints if joint not in JOINTS]:
        raise InputError(f"{unknown[0]!r} is not a joint. The joints are {', '.join(JOINTS)}.")
    if missing := [joint for joint in LEGS if joint not in joints]:
        raise InputError(f"A model needs hips, knees and ankles; there is no {', '.join(missing)}.")
    ordered = [joint for joint in JOINTS if joint in joints]
    return (
        WindowStatistics(ordered, window) if method == "summary" else Concatenation(ordered, window)
    )


def _stride_harmonics(lead: NDArray[np.floating]) -> NDArray[np.floating]:
    """Cosine and sine of the stride's phase and of its double, from the standardised lead.

    The lead of one ankle over the other is nearly a cosine of the phase, and its standardised
    slope a sine, at any pace.
    """
    padded = np.concatenate([lead[[0, 0]], lead, lead[[-1, -1]]])
    slope = padded[4:] - padded[:-4]
    slope -= slope.sum() / len(slope)
    slope /= np.sqrt(slope @ slope / len(slope)) or 1.0
    return np.array([lead, slope, lead * slope, lead**2 - slope**2])
