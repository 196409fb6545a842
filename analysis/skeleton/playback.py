"""A recording set upright, to be drawn as a stick figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.body import body_axes, leg_columns
from gaitbench.analysis.skeleton.classifier.features import WindowStatistics
from gaitbench.analysis.skeleton.cleaning import JointsStatus, elapsed
from gaitbench.analysis.skeleton.joints import LEGS, bones_of
from gaitbench.analysis.skeleton.recording import Recording, clean, joint_columns


@dataclass(frozen=True, repr=False)
class Playback:
    """One row for each frame of the file; the pose of a frame that is left out is NaN.

    `poses[frame, joint, (right, forward, up)]` are in leg lengths, with the pelvis over the
    origin and the lowest joint on the floor. `bones` are pairs of indices into `joints`.
    """

    times_s: NDArray[np.float64]
    poses: NDArray[np.float64]
    joints: tuple[str, ...]
    bones: list[tuple[int, int]]
    status: list[JointsStatus]


def playback(recording: Recording, joints: Sequence[str] = LEGS) -> Playback:
    """Set a recording upright, with the axes of its longest stretch. It needs both legs.

    A frame is left out if one of `joints` is faulty in it. Any other joint is NaN where it is lost.
    """
    hips = joint_columns(recording.name, recording.joints, LEGS)[::3]
    cleaned = clean(recording, joints)
    if not cleaned.stretches:
        raise InputError(f"{recording.name} has no frame that holds a skeleton. {cleaned.faults}")
    longest = max((stretch.poses for stretch in cleaned.stretches), key=len)
    axes = body_axes(longest[: WindowStatistics.SPAN, leg_columns(joints)])
    sound = np.array(cleaned.status) == "ok"
    seen = recording.positions.any(axis=2) | (np.array(recording.joints) == "SpineBase")
    seen &= sound[:, None] & np.isfinite(recording.positions).all(axis=2)
    poses = np.where(seen[..., None], recording.positions, np.nan) @ axes / cleaned.leg_length
    poses -= poses[:, hips].mean(axis=1, keepdims=True)
    poses[:, :, 2] -= np.fmin.reduce(poses[:, :, 2], axis=1, keepdims=True)
    times_s = elapsed(recording.times_s, cleaned.status)
    return Playback(times_s, poses, recording.joints, bones_of(recording.joints), cleaned.status)
