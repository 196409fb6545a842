"""Cosine similarity to enrolled walks, after linear discriminant whitening.

Unlike a discriminant classifier it keeps the directions in which the known people do not
differ, since those are where a stranger stands out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from gaitbench.analysis.gait.history import Array


@dataclass(frozen=True)
class Templates:
    """The enrolled walks, in a space where what varies within a person has unit variance."""

    centre: Array  # [features]
    projection: Array  # [features, features]
    subject_templates: Array  # [subjects, features], projected and of unit length
    walk_templates: Array  # [walks, features], likewise
    walk_subjects: NDArray[np.intp]

    @classmethod
    def fit(
        cls, walks: Array, people: NDArray[np.intp], subjects: int, within: Array, damping: float
    ) -> Self:
        """People are numbered from 0. The first `subjects` are enrolled; the rest only teach.

        `within` is the covariance of what may change in one person. `damping` weighs the scatter
        between people beside it, so that a few large differences do not drown the rest.
        """
        from sklearn.decomposition import PCA

        root, means = linalg.cholesky(within), mean_walks(walks, people)
        projection = linalg.solve_triangular(root, np.eye(len(root), dtype=root.dtype))
        with np.errstate(invalid="ignore"):  # Two people may have been given one walk.
            between = PCA(svd_solver="full").fit(means @ projection)
        cut = 1 - 1 / np.sqrt(1 + damping * between.singular_values_**2)
        projection -= (projection @ between.components_.T * cut) @ between.components_
        centre, enrolled = means.mean(axis=0), people < subjects
        of_subjects, of_walks = (
            unit((points - centre) @ projection) for points in (means[:subjects], walks[enrolled])
        )
        return cls(centre, projection, of_subjects, of_walks, people[enrolled])

    def similarities(self, features: Array) -> Array:
        """For each subject, the mean similarity to their average walk and their nearest one."""
        probe = unit((features.ravel() - self.centre) @ self.projection)
        nearest = np.full(len(self.subject_templates), -1.0)
        np.maximum.at(nearest, self.walk_subjects, self.walk_templates @ probe)
        return (self.subject_templates @ probe + nearest) / 2

    def scores(self, windows: Array) -> Array:
        """For a walk that is described window by window."""
        return self.similarities(windows.mean(axis=0))


def mean_walks(walks: Array, people: NDArray[np.intp]) -> Array:
    """Average `[walks, features]` over each person's walks."""
    return np.array([walks[people == one].mean(axis=0) for one in range(people.max() + 1)])


def unit(vectors: Array) -> Array:
    """Scale vectors along the last axis to a length of 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
