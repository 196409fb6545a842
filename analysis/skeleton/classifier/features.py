"""The two ways to turn a window of frames into a row of features."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.body import body_axes, leg_columns, turns
from gaitbench.analysis.skeleton.joints import (
    JOINTS,
    LEGS,
    PAIR_NAMES,
    Pair,
    lengths,
    mirrored_pair,
    pair_name,
    pairs_of,
)
from gaitbench.analysis.skeleton.readers.names import joints_named

SkeletonMethod = Literal["summary", "paper"]
Features = NDArray[np.float32]

# Frames at 30 a second. 33 is about one normal stride, and 42 is the paper's middle size.
DEFAULT_WINDOW: dict[SkeletonMethod, int] = {"summary": 33, "paper": 42}
WINDOW_RANGE: dict[SkeletonMethod, tuple[int, int]] = {"summary": (10, 300), "paper": (1, 300)}
DIRECTIONS = ("sideways", "forward", "up", "length")


class JointDistances:
    """Meng et al.: the distances between joints, in metres, in every frame of the window.

    These are all the distances between `joints`, or the one pair that is given as `only`.
    """

    needs_metres = True

    def __init__(self, joints: Sequence[str], window: int, only: Pair | None = None) -> None:
        self.joints = tuple(joints)
        self.window = self.span = window
        self.pairs = [only] if only else pairs_of(joints)
        self._ends = _ends_of(self.pairs, self.joints)
        self.pair_of_feature = np.tile(np.arange(len(self.pairs)), window)
        self.direction_of_feature = np.full_like(self.pair_of_feature, DIRECTIONS.index("length"))

    def per_frame(self, poses: NDArray[np.floating]) -> NDArray[np.floating]:
        """Do the work that overlapping windows share: `[frame, pair]` distances."""
        return lengths(poses[:, self._ends[0]] - poses[:, self._ends[1]]).astype(np.float32)

    def extract(self, frames: NDArray[np.floating]) -> Features | None:
        """Give the features of a window of `per_frame` rows, which are its rows end to end."""
        return frames.reshape(-1).astype(np.float32, copy=False)


class WindowStatistics:
    """Statistics of joint-to-joint vectors, along the body's axes and in leg lengths.

    No statistic is a rate or a duration, so the pace of a walk cannot give its label away. A
    window needs `window` frames, and grows to `span` as more arrive. It is first levelled, so
    that its legs lean forward by `lean_deg` on average (see `levelling`).

    Stored models depend on every other number here: a change needs a new version of the file.
    """

    needs_metres = False
    SPAN = 90  # A stride of the slowest GIST gait. More would only delay a stream's verdict.
    STILL_LEGS = 0.04  # Ankles that pass each other by less than this (rms) show no stride.
    STATISTICS = (
        *("mean", "spread", "low", "median", "high"),
        *("cosine", "sine", "double sine", "double cosine"),
    )
    _ACROSS = ("Ankle", "Knee", "Hip", "Foot", "Shoulder", "Elbow", "Wrist")
    _SPINE = (("SpineBase", "Neck"), ("SpineBase", "Head"), ("Neck", "Head"))
    _LEFT = (
        *(("HipLeft", "KneeLeft"), ("KneeLeft", "AnkleLeft"), ("HipLeft", "AnkleLeft")),
        *(("AnkleLeft", "FootLeft"), ("SpineBase", "FootLeft"), ("Neck", "AnkleLeft")),
        *(("ShoulderLeft", "ElbowLeft"), ("ElbowLeft", "WristLeft")),
        *(("ShoulderLeft", "WristLeft"), ("SpineBase", "ShoulderLeft")),
    )

    def __init__(self, joints: Sequence[str], window: int, lean_deg: float = 0.0) -> None:
        across = [(f"{part}Left", f"{part}Right") for part in self._ACROSS]
        wanted = [*across, *self._SPINE, *self._LEFT, *map(mirrored_pair, self._LEFT)]
        self.pairs = [pair for pair in wanted if {*pair, *mirrored_pair(pair)} <= set(joints)]
        self.joints = tuple(j for j in JOINTS if any(j in pair for pair in self.pairs))
        self.window, self.span = window, max(window, self.SPAN)
        self._shape = (len(self.STATISTICS), len(self.pairs), len(DIRECTIONS))
        _, pair, direction = np.indices(self._shape)
        self.pair_of_feature, self.direction_of_feature = pair.ravel(), direction.ravel()
        self._lean = math.radians(lean_deg)
        self._ends = _ends_of(self.pairs, self.joints)
        self._legs = leg_columns(self.joints)
        self._hips = self.pairs.index(("HipLeft", "HipRight"))
        self._leg_bones = [self.pairs.index((LEGS[i], LEGS[i + 1])) for i in (0, 1, 3, 4)]

    def column(self, statistic: str, pair: Pair, direction: str) -> int:
        """Find one feature in a row."""
        _, pairs, directions = self._shape
        vector = self.STATISTICS.index(statistic) * pairs + self.pairs.index(pair)
        return vector * directions + DIRECTIONS.index(direction)

    def features_within(self, joints: Sequence[str]) -> NDArray[np.bool]:
        """Mark the features of a row that depend on no other joints than these."""
        return np.array([set(pair) <= set(joints) for pair in self.pairs])[self.pair_of_feature]

    def per_frame(self, poses: NDArray[np.floating]) -> NDArray[np.floating]:
        """Do the work that overlapping windows share: `[frame, legs and then vectors, 3]`."""
        vectors = poses[:, self._ends[1]] - poses[:, self._ends[0]]
        return np.concatenate([poses[:, self._legs], vectors], axis=1)

    def extract(self, frames: NDArray[np.floating]) -> Features | None:
        """Give the features of a window of `per_frame` rows; None if the walker stands or turns."""
        count = len(frames)
        legs, vectors = frames[:, : len(LEGS)], frames[:, len(LEGS) :]
        axes = body_axes(legs)
        _, ahead, above = -vectors[:, self._leg_bones].sum(axis=(0, 1)) @ axes
        to_level = axes @ levelling(math.atan2(ahead, above), self._lean)
        levelled = (vectors.reshape(-1, 3) @ to_level).reshape(vectors.shape)
        signals = np.concatenate([levelled, lengths(levelled)[..., None]], 2, dtype=np.float32)
        leg = np.sort(signals[:, self._leg_bones, 3].sum(axis=1))[count // 2] / 2
        signals = signals.reshape(count, -1) / leg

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
        """Give the rows that the same walks would give with left and right exchanged."""
        partners, signs = [], []
        for pair in self.pairs:
            is_across = mirrored_pair(pair) == pair[::-1]
            partners.append(self.pairs.index(pair if is_across else mirrored_pair(pair)))
            signs.append((1, -1, -1, 1) if is_across else (-1, 1, 1, 1))
        sign = np.array(signs, dtype=np.float32)
        rows = features.reshape(len(features), *self._shape)[:, :, partners]
        mean, spread, low, median, high, cos1, sin1, sin2, cos2 = rows.swapaxes(0, 1)
        low, high = np.where(sign > 0, low, -high), np.where(sign > 0, high, -low)
        harmonics = (-sign * cos1, -sign * sin1, sign * sin2, sign * cos2)  # Half a stride later.
        mirrored = np.stack([sign * mean, spread, low, sign * median, high, *harmonics], axis=1)
        return mirrored.reshape(features.shape)


FeatureExtractor = JointDistances | WindowStatistics


def extractor_for(
    method: SkeletonMethod,
    joints: Sequence[str],
    window: int | None = None,
    *,
    distance: str | None = None,
    lean_deg: float = 0.0,
) -> FeatureExtractor:
    """Make the method's extractor, for those of `joints` that it has a use for.

    Raises `InputError` for settings that do not go together, or that no model can have.
    """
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
    if distance is None:
        if method == "paper":
            return JointDistances(ordered, window)
        return WindowStatistics(ordered, window, lean_deg)
    if method != "paper":
        raise InputError(f"A single distance is for the paper method, not for {method}.")
    pair = pair_named(distance)
    if not set(pair) <= set(joints):
        raise InputError(f"{pair_name(pair)} is not a distance between {', '.join(ordered)}.")
    # The legs tell whether the subject walks, whichever distance is judged.
    return JointDistances([joint for joint in ordered if joint in (*LEGS, *pair)], window, pair)


def pair_named(distance: str) -> Pair:
    """Give the joints of a distance such as `AnkleLeft-AnkleRight`, or of its number, `179`."""
    text = str(distance).strip()
    if text.isdecimal():
        text = PAIR_NAMES[int(text) - 1] if 1 <= int(text) <= len(PAIR_NAMES) else ""
    ends = sorted(set(joints_named(text.replace("-", ","))), key=JOINTS.index)
    if len(ends) != 2:
        raise InputError(
            "A distance is two joints, such as AnkleLeft-AnkleRight, or its number in the paper, "
            f"from 1 to {len(PAIR_NAMES)}; {distance!r} is neither."
        )
    return ends[0], ends[1]


def levelling(lean: float, wanted_lean: float) -> NDArray[np.floating]:
    """Give the matrix that takes row vectors (right, forward, up) from a slope to level ground.

    Forward is the way of travel, and a recording does not say where gravity points. But a walker
    keeps their balance, so over a stride the line from ankles to hips keeps its angle to gravity,
    whatever the ground does. If that line leans forward by `lean` radians from the perpendicular
    to the travel, then the ground climbs by about as much. So turn the line upright, lower each
    point by the height of the ground under it, and turn back by `wanted_lean`.
    """

    def pitch(angle: float) -> NDArray[np.floating]:
        cos, sin = math.cos(angle), math.sin(angle)
        return np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])

    shear = np.eye(3)
    shear[1, 2] = math.tan(wanted_lean) - math.tan(lean)
    return pitch(lean) @ shear @ pitch(-wanted_lean)


def _ends_of(pairs: Sequence[Pair], joints: Sequence[str]) -> NDArray[np.intp]:
    return np.array([list(map(joints.index, pair)) for pair in pairs]).T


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
