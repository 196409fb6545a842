"""What drove a verdict, and on which side."""

import math
from dataclasses import dataclass

import numpy as np

from gaitbench.analysis.skeleton.classifier.features import DIRECTIONS, Features, WindowStatistics
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.joints import LEFT_LEG, RIGHT_LEG, Side, pair_name, side_of

DRIVERS = 5  # As many as are shown.
# A leg is named if it lies this many normal standard deviations out (rms), and this many times as
# far as the other. A lower ratio names more legs, but more often the sound one, which compensates.
# Both are chosen by nested cross-validation (tests/benchmarks/skeleton_naming.py).
OUTSIDE_NORMAL, ONE_SIDED_RATIO = 1.5, 1.6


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


def leg_departures(model: SkeletonModel, rows: Features) -> tuple[float, float]:
    """Give how far the left and the right leg lie from normal, in standard deviations (rms).

    The paper's features are not aligned with the stride, and show no departure of one leg.
    """
    if not isinstance(extractor := model.extractor, WindowStatistics):
        return 0.0, 0.0
    squares = (model.fine_normal or model.normal).standardise(rows).mean(axis=0) ** 2
    left, right = (squares[extractor.features_within(leg)].mean() for leg in (LEFT_LEG, RIGHT_LEG))
    return math.sqrt(left), math.sqrt(right)


def departing_leg(
    left: float, right: float, outside: float = OUTSIDE_NORMAL, ratio: float = ONE_SIDED_RATIO
) -> Side | None:
    """Name the side whose departure reaches `outside`, and `ratio` times the other's."""
    if max(left, right) < max(outside, ratio * min(left, right)):
        return None
    return "left" if left > right else "right"
