"""A fitted forest as plain arrays: safe to store, and quick for one window at a time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.classifier.features import Features

if TYPE_CHECKING:
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. A leaf is its own child."""

    roots: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]
    children: NDArray[np.intp]  # [node, (at most the threshold, above it)]
    shares: NDArray[np.float32]  # [node, label]

    @classmethod
    def of(cls, fitted: "ExtraTreesClassifier | RandomForestClassifier") -> "Forest":
        """Copy the trees of a scikit-learn forest."""
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        local = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
        itself = np.arange(len(local))[:, None]
        return cls(
            roots,
            np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.where(local < 0, itself, local + np.repeat(roots, sizes)[:, None]),
            np.concatenate([tree.value[:, 0] for tree in trees], dtype=np.float32),
        )

    def check(self, features: int, labels: int) -> None:
        """Raise `ValueError` unless every descent stays inside the arrays and ends."""
        nodes = len(self.feature)
        shapes = (self.threshold.shape, self.children.shape, self.shares.shape)
        bounds = ((self.roots, nodes), (self.children, nodes), (self.feature, features))
        if not (
            shapes == ((nodes,), (nodes, 2), (nodes, labels))
            and all(a.dtype.kind == "i" and a.min() >= 0 and a.max() < top for a, top in bounds)
            and (self.children >= np.arange(nodes)[:, None]).all()
            and np.isfinite(self.shares).all()
        ):
            raise ValueError("its trees do not fit together")

    def probabilities(self, rows: Features) -> NDArray[np.floating]:
        """Give `[row, label]`, as scikit-learn's `predict_proba` gives them."""
        leaves = self._descend(rows)[-1]
        return self.shares[leaves].sum(axis=1, dtype=np.float64) / len(self.roots)

    def contributions(self, rows: Features, label: int) -> NDArray[np.floating]:
        """Give what each feature adds to the label's probability, summed over the rows.

        Each split on a row's path is credited with the change in the label's share across it.
        """
        path = np.array(self._descend(rows))
        gains = np.diff(self.shares[path, label], axis=0) / len(self.roots)
        credit = np.zeros(rows.shape[1])
        np.add.at(credit, self.feature[path[:-1]], gains)
        return credit

    def _descend(self, rows: Features) -> list[NDArray[np.intp]]:
        """The nodes `[row, tree]` at each depth, taking all rows down all trees together."""
        values, children = rows.ravel(), self.children.ravel()
        starts = np.arange(len(rows))[:, None] * rows.shape[1]
        path = [np.tile(self.roots, (len(rows), 1))]
        while len(path) == 1 or (path[-1] != path[-2]).any():
            for _ in range(4):  # The test for the end costs as much as a step.
                nodes = path[-1]
                above = values.take(self.feature.take(nodes) + starts) > self.threshold.take(nodes)
                path.append(children.take(nodes + nodes + above))
        return path
