"""The Kinect v2 joints, and the numbered distances between them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Side = Literal["left", "right", "both"]
Pair = tuple[str, str]
SIDES = ("left", "right")

JOINTS = (
    *("SpineBase", "SpineMid", "Neck", "Head"),
    *("ShoulderLeft", "ElbowLeft", "WristLeft", "HandLeft"),
    *("ShoulderRight", "ElbowRight", "WristRight", "HandRight"),
    *("HipLeft", "KneeLeft", "AnkleLeft", "FootLeft"),
    *("HipRight", "KneeRight", "AnkleRight", "FootRight"),
)
# Markers that are no joints: the heels, the anterior superior iliac spines, and the point midway
# between the posterior ones.
HEELS = ("HeelLeft", "HeelRight")
PELVIS = ("AsisLeft", "AsisRight", "Sacrum")
LANDMARKS = HEELS + PELVIS
LEFT_LEG = ("HipLeft", "KneeLeft", "AnkleLeft")
RIGHT_LEG = ("HipRight", "KneeRight", "AnkleRight")
LEGS = LEFT_LEG + RIGHT_LEG

_CHAINS = (
    ("SpineBase", "SpineMid", "Neck", "Head"),
    ("Neck", "ShoulderLeft", "ElbowLeft", "WristLeft", "HandLeft"),
    ("Neck", "ShoulderRight", "ElbowRight", "WristRight", "HandRight"),
    ("SpineBase", *LEFT_LEG, "FootLeft"),
    ("SpineBase", *RIGHT_LEG, "FootRight"),
    ("HipLeft", "HipRight"),
)


def pairs_of(joints: Sequence[str]) -> list[Pair]:
    """Every pair, row by row in the upper triangle."""
    return list(combinations(joints, 2))


def pair_name(pair: Pair) -> str:
    """Such as `AnkleLeft-AnkleRight`, with the joints in Kinect's order."""
    return "-".join(sorted(pair, key=JOINTS.index))


# Distance No. k of Meng et al. is PAIR_NAMES[k - 1].
PAIR_NAMES = tuple(map(pair_name, pairs_of(JOINTS)))


def bones_of(joints: Sequence[str]) -> list[tuple[int, int]]:
    """The lines of a stick figure, as indices into `joints`. A line skips a missing joint."""
    chains = ([joints.index(name) for name in chain if name in joints] for chain in _CHAINS)
    return [(chain[i - 1], chain[i]) for chain in chains for i in range(1, len(chain))]


def opposite(joint: str) -> str:
    """The same joint on the other side of the body."""
    return joint.replace("Left", "Right") if "Left" in joint else joint.replace("Right", "Left")


def mirrored_pair(pair: Pair) -> Pair:
    """The same distance on the other side of the body."""
    return opposite(pair[0]), opposite(pair[1])


def side_of(name: str) -> Side:
    """The side of the body that a joint or a distance lies on."""
    if ("Left" in name) == ("Right" in name):
        return "both"
    return "left" if "Left" in name else "right"


def lengths(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    """Euclidean length along the last axis; quicker than `norm` on the arrays of one frame."""
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def angles_deg(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.floating]:
    """The angle between vectors that lie along the last axis."""
    return np.degrees(np.arctan2(lengths(np.cross(first, second)), (first * second).sum(axis=-1)))


def leg_lengths(poses: NDArray[np.floating], joints: Sequence[str]) -> NDArray[np.floating]:
    """Thigh plus shank in each of `poses[frame, joint, 3]`, averaged over the complete legs."""
    legs = [leg for leg in (LEFT_LEG, RIGHT_LEG) if all(name in joints for name in leg)]
    points = poses[:, [[joints.index(name) for name in leg] for leg in legs]]
    return lengths(points[:, :, 1:] - points[:, :, :-1]).sum(axis=(1, 2)) / len(legs)
