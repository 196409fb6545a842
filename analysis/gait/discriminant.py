"""The `bands` method's matcher: cosine similarity after linear discriminant whitening.

Unlike a discriminant classifier it keeps the directions in which the enrolled subjects do not
differ, since those are where a stranger stands out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from gaitbench.analysis.gait.history import Array
from gaitbench.analysis.gait.signature import nuisance_covariance

SHRINKAGE = 0.02
BETWEEN_WEIGHT = 0.3  # Keeps a few large differences, such as girth, from drowning the rest.


@dataclass(frozen=True)
class Discriminant:
    """Subjects are numbered from 0."""

    centre: Array  # [features]
    projection: Array  # [features, features]
    subject_templates: Array  # [subjects, features], projected and of unit length
    walk_templates: Array  # [walks, features], likewise
    walk_subjects: NDArray[np.intp]

    @classmethod
    def fit(cls, signatures: Sequence[Array], subjects: NDArray[np.intp]) -> Self:
        """Each signature is [windows, features]. Every walk counts alike, however long."""
        walks = np.array([windows.mean(axis=0) for windows in signatures])
        means = np.array([walks[subjects == one].mean(axis=0) for one in range(subjects.max() + 1)])
        within = np.zeros((walks.shape[1],) * 2)
        for windows, subject in zip(signatures, subjects, strict=True):
            residuals = windows - means[subject]
            within += residuals.T @ residuals / (len(windows) * len(signatures))
        within += SHRINKAGE * within.diagonal().mean() * np.eye(len(within)) + nuisance_covariance()
        between, axes = eigh(np.cov(means, rowvar=False, bias=True), within)
        projection = axes / np.sqrt(1 + BETWEEN_WEIGHT * between)
        centre = means.mean(axis=0)
        templates = (_unit((points - centre) @ projection) for points in (means, walks))
        return cls(centre, projection, next(templates), next(templates), subjects)

    def scores(self, signature: Array) -> Array:
        """For each subject, the mean similarity to their average walk and their nearest one."""
        probe = _unit((signature.mean(axis=0) - self.centre) @ self.projection)
        nearest = np.full(len(self.subject_templates), -1.0)
        np.maximum.at(nearest, self.walk_subjects, self.walk_templates @ probe)
        return (self.subject_templates @ probe + nearest) / 2


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
