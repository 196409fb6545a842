"""The band of normal walks' angles and distances over the gait cycle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.classifier.features import DIRECTIONS
from gaitbench.analysis.skeleton.joints import Pair
from gaitbench.analysis.skeleton.kinematics.cycles import ANGLES, PHASES, GaitCycles
from gaitbench.analysis.skeleton.recording import Recording


@dataclass(frozen=True, repr=False)
class NormalBand:
    """Over normal strides: `[(mean, standard deviation), phase, ...]`, as `GaitCycles` has them."""

    angles_deg: NDArray[np.float32]
    distances: NDArray[np.float32]

    @classmethod
    def of(cls, recordings: Iterable[Recording], pairs: Sequence[Pair]) -> "NormalBand | None":
        """Learn it from normal recordings; None if they hold fewer than two strides."""
        # The first 20 strides of each, so that no long recording rules the band.
        each = [GaitCycles.of(recording).poses[:20] for recording in recordings]
        poses = np.concatenate(each, dtype=np.float32)
        if len(poses) < 2:
            return None
        cycles = GaitCycles(poses, np.zeros(len(poses), bool))
        curves = map(np.ma.masked_invalid, (cycles.angles_deg, cycles.distances(pairs)))
        return cls(
            *(
                np.ma.stack([c.mean(axis=0), c.std(axis=0)]).filled(np.nan).astype(np.float32)
                for c in curves
            )
        )

    def check(self, pairs: int) -> None:
        """Raise `ValueError` unless the arrays fit the model."""
        shapes = (2, len(PHASES), len(ANGLES)), (2, len(PHASES), pairs, len(DIRECTIONS))
        if (self.angles_deg.shape, self.distances.shape) != shapes:
            raise ValueError("its normal band does not fit its settings")
