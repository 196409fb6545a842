"""Angles and distances over the gait cycle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from gaitbench.analysis.skeleton.joints import JOINTS, LEFT_LEG, Pair, lengths, opposite
from gaitbench.analysis.skeleton.kinematics.events import Gait
from gaitbench.analysis.skeleton.kinematics.measures import stride_swings
from gaitbench.analysis.skeleton.recording import Recording

PHASES = np.linspace(0, 1, 51)
ANGLES = ("Hip flexion", "Knee flexion")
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
        """Of each whole stride of straight walking."""
        walk = Gait.of(recording)
        strides, feet = [], []
        for passage in walk.passages:
            between = make_interp_spline(passage.times_s, passage.poses, k=1)
            for first, other, last in stride_swings(passage):
                start, middle, end = (passage.sample_at(s.strike_s) for s in (first, other, last))
                poses = between(first.strike_s + PHASES * (last.strike_s - first.strike_s))
                poses = poses @ passage.axes[middle] / walk.leg_length
                poses[:, passage.seen[start:end].mean(axis=0) < 0.5] = np.nan
                strides.append(_mirrored(poses) if first.foot else poses)
                feet.append(first.foot)
        return cls(np.reshape(strides, (-1, len(PHASES), len(JOINTS), 3)), np.array(feet, bool))

    def as_recorded(self, stride: int) -> NDArray[np.floating]:
        """One stride's poses, with left and right as they were."""
        return _mirrored(self.poses[stride]) if self.of_right_foot[stride] else self.poses[stride]

    @property
    def angles_deg(self) -> NDArray[np.floating]:
        """`[stride, phase, of ANGLES]`, seen from the side.

        The hip's is the thigh's angle ahead of the body's upright, since joints alone do not give
        the tilt of the pelvis.
        """
        bones = np.diff(self.poses[:, :, [JOINTS.index(joint) for joint in LEFT_LEG]], axis=2)
        thigh, shank = np.moveaxis(np.degrees(np.arctan2(bones[..., 1], -bones[..., 2])), -1, 0)
        return np.stack([thigh, thigh - shank], axis=-1)

    def distances(self, pairs: Sequence[Pair]) -> NDArray[np.floating]:
        """`[stride, phase, pair, of DIRECTIONS]`, from each pair's first joint to its second."""
        starts, ends = np.array([list(map(JOINTS.index, pair)) for pair in pairs]).T
        vectors = self.poses[:, :, ends] - self.poses[:, :, starts]
        return np.concatenate([vectors, lengths(vectors)[..., None]], axis=-1)


def _mirrored(poses: NDArray[np.floating]) -> NDArray[np.floating]:
    return poses[:, _OPPOSITES] * [-1, 1, 1]
