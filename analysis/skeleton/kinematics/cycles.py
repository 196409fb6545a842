"""Angles and distances over the gait cycle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import JOINTS, LEFT_LEG, Pair, lengths, opposite
from gaitbench.analysis.skeleton.kinematics.angles import ahead_of_down
from gaitbench.analysis.skeleton.kinematics.gait import Gait
from gaitbench.analysis.skeleton.recording import Recording

PHASES = np.linspace(0, 1, 51)
ANGLES = ("Thigh angle from upright", "Knee flexion")
_OPPOSITES = [JOINTS.index(opposite(joint)) for joint in JOINTS]


@dataclass(frozen=True, repr=False)
class GaitCycles:
    """`poses[stride, phase, joint of JOINTS, (right, forward, up)]`, in leg lengths, or NaN.

    Each stride runs from one strike to the next. Those of the right foot are mirrored, so that
    in all of them the joints named left are on the striking side.
    """

    poses: NDArray[np.floating]
    of_right_foot: NDArray[np.bool]

    @classmethod
    def of(cls, recording: Recording) -> "GaitCycles":
        """Take the poses through each stride of a recording that can be measured."""
        return cls.of_gait(Gait.of(recording))

    @classmethod
    def of_gait(cls, gait: Gait) -> "GaitCycles":
        """Take the poses through each stride of a gait that has already been found."""
        strides = []
        for cycle in gait.cycles:
            poses = cycle.poses(PHASES)[:, : len(JOINTS)] / gait.leg_length
            strides.append(_mirrored(poses) if cycle.foot else poses)
        feet = np.array([cycle.foot for cycle in gait.cycles], bool)
        return cls(np.reshape(strides, (-1, len(PHASES), len(JOINTS), 3)), feet)

    def as_recorded(self, stride: int) -> NDArray[np.floating]:
        """One stride's poses, with left and right as they were."""
        return _mirrored(self.poses[stride]) if self.of_right_foot[stride] else self.poses[stride]

    @property
    def angles_deg(self) -> NDArray[np.floating]:
        """`[stride, phase, of ANGLES]`: the angles that every tracking system can give."""
        bones = np.diff(self.poses[:, :, [JOINTS.index(joint) for joint in LEFT_LEG]], axis=2)
        thigh, shank = np.moveaxis(ahead_of_down(bones), -1, 0)
        return np.stack([thigh, thigh - shank], axis=-1)

    def distances(self, pairs: Sequence[Pair]) -> NDArray[np.floating]:
        """`[stride, phase, pair, of DIRECTIONS]`, from each pair's first joint to its second."""
        starts, ends = np.array([list(map(JOINTS.index, pair)) for pair in pairs]).T
        vectors = self.poses[:, :, ends] - self.poses[:, :, starts]
        return np.concatenate([vectors, lengths(vectors)[..., None]], axis=-1)


def _mirrored(poses: NDArray[np.floating]) -> NDArray[np.floating]:
    return poses[:, _OPPOSITES] * [-1, 1, 1]
