"""How far a window lies from normal gait, for a model that has seen nothing else."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.features import Features

COMPONENTS = 40
SHRINKAGE = 0.5
SMALLEST_SPREAD = 1e-3  # In leg lengths or metres. A rig's bones never change their length.


@dataclass(frozen=True)
class NormalRange:
    """The mean and standard deviation of each feature in normal walks."""

    mean: Features
    spread: Features

    @classmethod
    def of(cls, rows: Features) -> "NormalRange":
        """From rows of normal windows."""
        return cls(rows.mean(axis=0), np.maximum(rows.std(axis=0), SMALLEST_SPREAD))

    def standardise(self, rows: Features) -> Features:
        """Each feature's distance from the normal mean, in standard deviations."""
        return (rows - self.mean) / self.spread


@dataclass(frozen=True)
class Departure:
    """A Mahalanobis distance, with the correlations shrunk halfway to none.

    It forgives the main ways in which normal walks differ: build, style and the sensor's view.
    """

    components: Features  # [component, feature], scaled by the root of the part forgiven
    threshold: NDArray[np.floating]  # Of `log_distances`.

    @classmethod
    def of(cls, standardised: Features, threshold: float = 0.0) -> "Departure":
        """From standardised rows of normal windows."""
        from sklearn.utils.extmath import randomized_svd

        count = min(COMPONENTS, *standardised.shape)
        _, singular, components = randomized_svd(standardised, count, random_state=0)
        variance = (1 - SHRINKAGE) * singular**2 / len(standardised)
        forgiven = variance / (variance + SHRINKAGE)
        return cls(components * np.sqrt(forgiven)[:, None], np.array(threshold))

    def check(self, features: int, labels: int) -> None:
        """Raise `ValueError` unless the arrays fit the model."""
        if self.components.shape[1:] != (features,) or self.threshold.shape or labels != 2:
            raise ValueError("its arrays do not fit together")

    def terms(self, standardised: Features) -> Features:
        """`[row, feature]`: each feature's part of the squared distance."""
        return standardised * (standardised - standardised @ self.components.T @ self.components)

    def log_distances(self, standardised: Features) -> NDArray[np.floating]:
        """The logarithm of each row's squared distance, so that no one window rules a mean."""
        return np.log(np.maximum(self.terms(standardised).mean(axis=1), 1e-9))
