"""Whether some joints make a human body. Lengths are medians, in units of thigh plus shank."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.joints import LEFT_LEG, LEGS, RIGHT_LEG, lengths, opposite

_MOST_FRAMES = 200  # Enough for a steady median, and quick on a long file.
_CROSSED = -0.25  # Of the hips' width. Knees that touch are still half of it apart.
_NAME_THE_JOINTS = Remedy("say which points are which joints", "joint_map")


class _Span(NamedTuple):
    """`usual` holds adults in any system; `possible` also children, cartoons and rough tracking."""

    start: str
    end: str
    usual: tuple[float, float]
    possible: tuple[float, float]


# Round figures, set wide of the GIST recordings and the public files in docs/skeleton-files.md.
_SPANS = (
    _Span("HipLeft", "KneeLeft", (0.36, 0.66), (0.27, 0.78)),
    _Span("KneeLeft", "AnkleLeft", (0.34, 0.64), (0.22, 0.73)),
    _Span("HipLeft", "HipRight", (0.08, 0.5), (0.02, 0.9)),
    _Span("AnkleLeft", "FootLeft", (0.03, 0.35), (0.0, 0.7)),
    _Span("HipLeft", "ShoulderLeft", (0.35, 0.9), (0.15, 1.6)),
    _Span("ShoulderLeft", "ShoulderRight", (0.2, 0.65), (0.0, 1.2)),
    _Span("ShoulderLeft", "ElbowLeft", (0.2, 0.5), (0.08, 0.9)),
    _Span("ElbowLeft", "WristLeft", (0.16, 0.45), (0.06, 0.9)),
    _Span("ShoulderLeft", "Head", (0.15, 0.65), (0.0, 1.2)),
)


def is_usual(joints: Sequence[str], positions: NDArray) -> bool:
    """Whether `positions[frame, joint, 3]` have an ordinary person's proportions."""
    spans = list(_spans(joints, positions))
    return bool(spans) and all(span.usual[0] <= legs <= span.usual[1] for span, legs in spans)


def is_possible(joints: Sequence[str], positions: NDArray) -> bool:
    """Whether anybody could have these proportions."""
    return next(_impossible(joints, positions), None) is None


def require_possible(source: str, joints: Sequence[str], positions: NDArray) -> None:
    """Refuse proportions that nobody has: some joint is then not what it is taken for."""
    for span, legs in _impossible(joints, positions):
        raise InputError(
            f"{source}: {span.start} to {span.end} measures {legs:.2f} of thigh plus shank, "
            "which no body does. A point is mislabelled, or the columns hold no positions.",
            _NAME_THE_JOINTS,
        )
    if _knees_apart(joints, positions) < _CROSSED:
        raise InputError(
            f"{source}: its thighs cross. Left and right are exchanged at the hips or knees.",
            _NAME_THE_JOINTS,
        )


def leg_length(joints: Sequence[str], positions: NDArray) -> float:
    """Measure thigh plus shank, as the mean of the legs that are seen; NaN if neither is."""
    legs = [
        _median(joints, positions, hip, knee) + _median(joints, positions, knee, ankle)
        for hip, knee, ankle in (LEFT_LEG, RIGHT_LEG)
    ]
    seen = [leg for leg in legs if leg > 0]
    return sum(seen) / len(seen) if seen else np.nan


def whole_legs(joints: Sequence[str], positions: NDArray) -> NDArray:
    """`[frame, joint of LEGS, 3]` for the frames in which none of those joints is lost."""
    if not set(LEGS) <= set(joints):
        return np.empty((0, len(LEGS), 3))
    legs = positions[:, [joints.index(joint) for joint in LEGS]]
    sizes = np.abs(legs).max(axis=2)
    return legs[((sizes > 0) & (sizes < 1e12)).all(axis=1)]


def _knees_apart(joints: Sequence[str], positions: NDArray) -> float:
    """How far the right knee is to the right of the left, as a share of the same for the hips."""
    legs = whole_legs(joints, positions)
    hips, knees = (legs[:, 3:5] - legs[:, :2]).swapaxes(0, 1)
    width = np.median((hips * hips).sum(axis=1)) if len(legs) else 0
    return np.median((hips * knees).sum(axis=1)) / width if width else np.nan


def _impossible(joints: Sequence[str], positions: NDArray) -> Iterator[tuple[_Span, float]]:
    spans = _spans(joints, positions)
    return (pair for pair in spans if not pair[0].possible[0] <= pair[1] <= pair[0].possible[1])


def _spans(joints: Sequence[str], positions: NDArray) -> Iterator[tuple[_Span, float]]:
    leg = leg_length(joints, positions)
    for left in _SPANS:
        for span in left, left._replace(start=opposite(left.start), end=opposite(left.end)):
            if not np.isnan(legs := _median(joints, positions, span.start, span.end) / leg):
                yield span, legs


def _median(joints: Sequence[str], positions: NDArray, start: str, end: str) -> float:
    if start not in joints or end not in joints:
        return np.nan
    ends = positions[:, [joints.index(start), joints.index(end)]]
    with np.errstate(all="ignore"):
        sizes = lengths(ends)
        ends = ends[((sizes > 1e-100) & (sizes < 1e12)).all(axis=1)]
    ends = ends[:: len(ends) // _MOST_FRAMES + 1]
    return median(lengths(ends[:, 0] - ends[:, 1]).tolist()) if len(ends) else np.nan
