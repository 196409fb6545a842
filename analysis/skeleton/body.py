"""Axes taken from the walker, so that nothing depends on where the sensor stands."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import LEGS

TRAVEL_LEGS = 0.5  # Less than this in a window is walking on the spot.
TURN_COSINE = 0.5  # 60 degrees. A depth camera's hip line swings by less in a straight walk.


def leg_columns(joints: Sequence[str]) -> list[int]:
    """Where the joints of `LEGS` are among `joints`."""
    return [joints.index(joint) for joint in LEGS]


def body_axes(legs: NDArray[np.floating]) -> NDArray[np.floating]:
    """Find the columns right, forward and up, for a straight walk `legs[frame, joint of LEGS, 3]`.

    Forward is the line along which hips and ankles move most; on a treadmill the swinging
    ankles give it. Up runs from the mean ankle to the mean hip. The hips only say which way is
    right, because a depth camera's hip line leans towards the camera. So left-handed axes give
    the same result as right-handed ones.
    """
    mean = legs.sum(axis=0) / len(legs)
    motion = (legs - mean)[:, [0, 2, 3, 5]].reshape(-1, 3)
    forward = np.linalg.eigh(motion.T @ motion)[1][:, -1]
    hip, knee, ankle = (mean[:3] + mean[3:]) / 2
    up = hip - ankle
    travel = (legs[-1, 0] - legs[0, 0]) @ forward
    on_the_spot = travel**2 < TRAVEL_LEGS**2 * (up @ up)
    if ((2 * knee - hip - ankle) @ forward if on_the_spot else travel) < 0:  # Knees bend forward.
        forward = -forward
    up = _unit(up - forward * (up @ forward))
    right = mean[3] - mean[0]
    right = _unit(right - forward * (right @ forward) - up * (right @ up))
    return np.array([right, forward, up]).T


def turns(headings: NDArray[np.floating]) -> bool:
    """Whether `headings[frame, axis]` turn by over 60 degrees, from the first third to the last."""
    third = len(headings) // 3
    first, last = headings[:third].sum(axis=0), headings[-third:].sum(axis=0)
    return bool(first @ last < TURN_COSINE * np.sqrt((first @ first) * (last @ last)))


def _unit(vector: NDArray[np.floating]) -> NDArray[np.floating]:
    return vector / (np.sqrt(vector @ vector) or 1.0)
