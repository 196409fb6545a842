"""What drove a verdict, and on which side."""

from dataclasses import dataclass

import numpy as np

from gaitbench.analysis.skeleton.classifier.features import DIRECTIONS, Features
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.joints import LEFT_LEG, RIGHT_LEG, Side, pair_name, side_of

DRIVERS = 5  # As many as are shown.
# A leg is named if it lies this many normal standard deviations out (rms), and this many times as
# far as the other. Lower limits name more legs, but give the GIST set's antalgic and Trendelenburg
# walks either side, since their sound leg compensates.
OUTSIDE_NORMAL, ONE_SIDED_RATIO = 2.5, 1.5


@dataclass(frozen=True)
class Driver:
    """A distance's `share` of the evidence for a verdict, and the `direction` that gave most."""

    distance: str
    direction: str
    side: Side
    share: float


def drivers(model: SkeletonModel, rows: Features, label: str) -> list[Driver]:
    """Find the distances that spoke most for the label, over these windows."""
    extractor = model.extractor
    evidence = np.zeros((len(extractor.pairs), len(DIRECTIONS)))
    at = (extractor.pair_of_feature, extractor.direction_of_feature)
    np.add.at(evidence, at, model.contributions(rows, label))
    in_favour = np.maximum(evidence.sum(axis=1), 0)
    found = []
    for pair in np.argsort(-in_favour)[: min(DRIVERS, np.count_nonzero(in_favour))]:
        name, direction = pair_name(extractor.pairs[pair]), DIRECTIONS[evidence[pair].argmax()]
        share = float(in_favour[pair] / in_favour.sum())
        found.append(Driver(name, direction, side_of(name), share))
    return found


def departing_leg(model: SkeletonModel, rows: Features) -> Side | None:
    """Find the leg whose own motion lies outside the normal range, far more than the other's.

    The paper's features are not aligned with the stride, and cannot show that.
    """
    if model.method != "summary":
        return None
    extractor = model.extractor
    squares = model.normal.standardise(rows).mean(axis=0) ** 2
    own = (
        np.array([set(pair) <= set(leg) for pair in extractor.pairs])
        for leg in (LEFT_LEG, RIGHT_LEG)
    )
    left, right = (np.sqrt(squares[pairs[extractor.pair_of_feature]].mean()) for pairs in own)
    if max(left, right) < max(OUTSIDE_NORMAL, ONE_SIDED_RATIO * min(left, right)):
        return None
    return "left" if left > right else "right"
