"""Joint angles in the sagittal plane, in degrees, with the clinical signs."""

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import lengths
from gaitbench.analysis.skeleton.kinematics.passages import (
    ANKLES,
    HEEL_POINTS,
    HIPS,
    KNEES,
    PELVIS_POINTS,
    TOES,
)

JOINT_ANGLES = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion", "thigh_angle")


def joint_angles(poses: NDArray[np.floating], foot: int) -> NDArray[np.floating]:
    """`[time, of JOINT_ANGLES]` for one leg, from `poses[time, point, (right, forward, up)]`.

    Hip flexion is the thigh against the pelvis, seen along the line between the anterior spines,
    as in the conventional gait model. The thigh angle is the thigh against upright, which is less
    by the pelvis's forward tilt. The ankle's zero has the sole square to the shank. An angle is
    NaN where one of its points is.
    """
    hip, knee, ankle = (poses[:, part[foot]] for part in (HIPS, KNEES, ANKLES))
    thigh, shank = ahead_of_down(knee - hip), ahead_of_down(ankle - knee)
    hip_flexion = _against_pelvis(knee - hip, *poses[:, PELVIS_POINTS].swapaxes(0, 1))
    return np.stack([hip_flexion, thigh - shank, foot_pitch(poses, foot) - shank, thigh], axis=-1)


def foot_pitch(poses: NDArray[np.floating], foot: int) -> NDArray[np.floating]:
    """How far the line from heel to toe rises above level. It is negative on tiptoe."""
    return ahead_of_down(poses[:, TOES[foot]] - poses[:, HEEL_POINTS[foot]]) - 90


def ahead_of_down(bones: NDArray[np.floating]) -> NDArray[np.floating]:
    """The angle by which `bones[..., (right, forward, up)]` are swung forward from hanging."""
    return np.degrees(np.arctan2(bones[..., 1], -bones[..., 2]))


def _against_pelvis(
    thigh: NDArray, left_asis: NDArray, right_asis: NDArray, sacrum: NDArray
) -> NDArray[np.floating]:
    with np.errstate(all="ignore"):
        right = (right_asis - left_asis) / lengths(right_asis - left_asis)[:, None]
        up = np.cross(right, (left_asis + right_asis) / 2 - sacrum)
        up /= lengths(up)[:, None]
    axes = np.stack([right, np.cross(up, right), up], axis=1)
    return ahead_of_down(np.einsum("tij,tj->ti", axes, thigh))
