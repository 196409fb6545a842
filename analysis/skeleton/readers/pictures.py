"""Telling places in a picture from lengths, in a file that states no unit.

Pixels and millimetres are numbers of the same size. So a metric unit is guessed only if the origin
is where a measuring system has it, and the unit gives the walker an adult's legs.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton import anatomy
from gaitbench.analysis.skeleton.readers.orders import MEDIAPIPE, Order
from gaitbench.analysis.skeleton.recording import METRES_PER_UNIT, POSSIBLE_LEG_M, USUAL_LEG_M

# In leg lengths. A laboratory's origin is on the floor, and the ankle is less far above that than
# this. A depth camera's, or that of a recording centred on the pelvis, is below the shoulders.
_ANKLE_ABOVE_FLOOR, _SHOULDERS_ABOVE_HIPS = 0.2, 0.5
_ADULT_LEG_M = (0.6, 1.1)  # Thigh plus shank, at heights of about 1.3 to 2.2 m.


def sign_of_picture(joints: Sequence[str], positions: NDArray, system: Order | None) -> str | None:
    """Say why `positions[frame, joint, 3]` may be places in a picture; None if they are not."""
    legs = anatomy.whole_legs(joints, positions)[:, [0, 3, 2, 5]]  # The hips, then the ankles.
    if not len(legs):
        return None
    leg, hips = anatomy.leg_length(joints, positions), legs[:, :2].mean(axis=1)
    up = np.median(hips - legs[:, 2:].mean(axis=1), axis=0)
    if not leg > POSSIBLE_LEG_M[1]:
        return (
            "they fit MediaPipe's shares of one" if _are_shares(positions, hips, up, leg) else None
        )
    if system is MEDIAPIPE:
        return "MediaPipe gives its lengths in metres"
    vertical = np.abs(up).argmax()
    heights = legs[..., vertical] * np.sign(up[vertical]) / leg
    if np.median(heights[:, :2]) < -_SHOULDERS_ABOVE_HIPS:
        return "their origin is above the walker"
    if np.percentile(heights[:, 2:].min(axis=1), 10) > _ANKLE_ABOVE_FLOOR:
        return "their origin is below the floor"
    for unit in "cm", "mm":
        leg_m = leg * METRES_PER_UNIT[unit]
        if (
            USUAL_LEG_M[0] < leg_m < USUAL_LEG_M[1]
            and not _ADULT_LEG_M[0] < leg_m < _ADULT_LEG_M[1]
        ):
            return f"in {unit}, thigh plus shank would be {leg_m:.2f} m, which is no adult's"
    return None


def _are_shares(positions: NDArray, hips: NDArray, up: NDArray, leg: float) -> bool:
    """Shares of a picture's size could be metres, but their depth counts from the hips.

    So may that of a walker on a treadmill, but their y points up and passes 1.
    """
    tall, place = abs(up[1]), np.abs(np.median(hips, axis=0))
    is_upright, depth = tall > 0.3 * leg, np.median(np.abs(hips[:, 2]))
    if not (is_upright and min(place[:2]) > 0.1 * tall and depth < 0.03 * tall):
        return False
    return bool(up[1] < 0 or np.nanpercentile(np.abs(positions[..., 1]), 90) < 1)
