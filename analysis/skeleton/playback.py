"""A recording set upright, to be drawn as a stick figure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.body import body_axes, leg_columns
from gaitbench.analysis.skeleton.cleaning import RATE_HZ, Status, unwrapped
from gaitbench.analysis.skeleton.features import WindowStatistics
from gaitbench.analysis.skeleton.joints import LEGS, bones_of
from gaitbench.analysis.skeleton.recording import Recording, clean_all_joints, joint_columns


@dataclass(frozen=True)
class Playback:
    """One row for each frame of the file; the pose of a frame that is left out is NaN.

    `poses[frame, joint, (right, forward, up)]` are in leg lengths, with the pelvis over the
    origin and the lowest joint on the floor. `bones` are pairs of indices into `joints`.
    """

    times_s: NDArray[np.float64]
    poses: NDArray[np.float64]
    joints: tuple[str, ...]
    bones: list[tuple[int, int]]
    status: list[Status]


def playback(recording: Recording) -> Playback:
    """Set a recording upright, with the axes of its longest stretch. It needs both legs."""
    hips = joint_columns(recording.name, recording.joints, LEGS)[::3]
    cleaned = clean_all_joints(recording)
    longest = max((stretch.poses for stretch in cleaned.stretches), key=len)
    axes = body_axes(longest[: WindowStatistics.SPAN, leg_columns(recording.joints)])
    sound = np.array(cleaned.status) == "ok"
    poses = np.where(sound[:, None, None], recording.positions, np.nan) @ axes / cleaned.leg_length
    poses -= poses[:, hips].mean(axis=1, keepdims=True)
    poses[:, :, 2] -= poses[:, :, 2].min(axis=1, keepdims=True)

    steps_s = np.diff(unwrapped(recording.times_s[sound]))
    steps_s[steps_s <= 0] = 1 / RATE_HZ  # The clock was set back.
    known_s = np.concatenate([[0], np.cumsum(steps_s)])
    frames, known = np.arange(len(sound)), np.flatnonzero(sound)
    beyond_s = (frames - np.clip(frames, known[0], known[-1])) / RATE_HZ
    times_s = np.interp(frames, known, known_s) + beyond_s
    bones = bones_of(recording.joints)
    return Playback(times_s - times_s[0], poses, recording.joints, bones, cleaned.status)
