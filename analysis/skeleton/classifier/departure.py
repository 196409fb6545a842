"""How far a window lies from normal gait, and in which direction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.classifier.features import DIRECTIONS, Features, WindowStatistics

COMPONENTS = 40
SHRINKAGE = 0.5
SMALLEST_SPREAD = 1e-3  # In leg lengths or metres. A rig's bones never change their length.


@dataclass(frozen=True, repr=False)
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


@dataclass(frozen=True, repr=False)
class Departure:
    """A Mahalanobis distance, with the correlations shrunk towards none.

    It forgives the main ways in which normal walks differ: build, style and the sensor's view.
    """

    components: Features  # [component, feature], scaled by the root of the part forgiven
    threshold: NDArray[np.floating]  # Of `log_distances`.

    @classmethod
    def of(
        cls,
        standardised: Features,
        threshold: float = 0.0,
        *,
        components: int = COMPONENTS,
        shrinkage: float = SHRINKAGE,
    ) -> "Departure":
        """From standardised rows of normal windows."""
        from sklearn.utils.extmath import randomized_svd

        count = min(components, *standardised.shape)
        _, singular, axes = randomized_svd(standardised, count, n_iter=2, random_state=0)
        variance = (1 - shrinkage) * singular**2 / len(standardised)
        forgiven = variance / (variance + shrinkage)
        return cls(axes * np.sqrt(forgiven)[:, None], np.array(threshold))

    def weighted(self, standardised: Features) -> Features:
        """The rows times the inverse of the correlations, up to a common factor."""
        return standardised - standardised @ self.components.T @ self.components

    def terms(self, standardised: Features) -> Features:
        """`[row, feature]`: each feature's part of the squared distance."""
        return standardised * self.weighted(standardised)

    def log_distances(self, standardised: Features) -> NDArray[np.floating]:
        """The logarithm of each row's squared distance, so that no one window rules a mean."""
        return np.log(np.maximum(self.terms(standardised).mean(axis=1), 1e-9))

    def excess(self, standardised: Features) -> NDArray[np.floating]:
        """Above zero for the rows that lie outside normal gait."""
        return self.log_distances(standardised) - self.threshold


@dataclass(frozen=True, repr=False)
class Signatures:
    """The direction in which each named gait departs from normal, on either side of the body.

    A forest gives one of its labels to anything. The cosine between a window's departure and a
    label's says whether they are of one kind at all, however mild or severe the window is.
    """

    # Of a dozen metrics tried on the GIST set, this best told unknown gaits from known ones.
    COMPONENTS, SHRINKAGE = 200, 0.1

    spread: Features  # Of each feature, within a label.
    components: Features  # As in `Departure`.
    directions: Features  # [side, label, feature], weighted and of unit length.
    least: NDArray[np.floating]  # [label]: the cosine below which a walk is not of its kind.

    @classmethod
    def of(
        cls, departures: Features, targets: NDArray[np.intp], method: WindowStatistics
    ) -> "Signatures":
        """From rows less the normal mean, each label's on one side. The label 0 is `normal`."""
        means = np.array([departures[targets == k].mean(axis=0) for k in range(targets.max() + 1)])
        within = departures - means[targets]
        within[::2] = method.mirror(within[::2])
        spread = NormalRange.of(within).spread
        metric = Departure.of(within / spread, components=cls.COMPONENTS, shrinkage=cls.SHRINKAGE)
        sides = np.array([means[1:], method.mirror(means[1:])]) / spread
        sizes = np.sqrt(np.maximum(metric.terms(sides).sum(axis=2, keepdims=True), 1e-9))
        directions = metric.weighted(sides) / sizes
        return cls(spread, metric.components, directions, np.zeros(len(means) - 1))

    def cosines(self, departures: Features) -> NDArray[np.floating]:
        """`[row, label]`, on the side that fits better."""
        rows = departures / self.spread
        squares = (rows**2).sum(axis=1) - ((rows @ self.components.T) ** 2).sum(axis=1)
        return (self.directions @ rows.T).max(axis=0).T / np.sqrt(np.maximum(squares, 1e-9))[
            :, None
        ]


@dataclass(frozen=True, repr=False)
class PortableRange:
    """What stays true of normal legs when another system places the joints.

    Each system errs alike on both sides, so the difference between left and right carries over.
    What the sides have in common carries over only roughly. It can clear a walk, never name one.
    """

    # Leg lengths, or about 5 cm. Chosen with the healthy motion-capture walks of the benchmark.
    PLACEMENT = 0.06
    SPREADS = 4.0

    spread: Features  # Of `asymmetries` in normal walks.
    components: Features
    threshold: NDArray[np.floating]

    @staticmethod
    def asymmetries(rows: Features, method: WindowStatistics) -> Features:
        """Each row less its mirror image, in the features that carry over."""
        return (rows - method.mirror(rows))[:, _carried(method)]

    def excess(
        self, rows: Features, normal: NormalRange, method: WindowStatistics
    ) -> NDArray[np.floating]:
        """Above zero for the rows that lie outside normal gait, in either respect."""
        departure = Departure(self.components, self.threshold)
        uneven = departure.excess(self.asymmetries(rows, method) / self.spread)
        shared = (rows + method.mirror(rows)) / 2 - normal.mean
        room = self.PLACEMENT + self.SPREADS * normal.spread
        furthest = np.abs(shared / room)[:, _carried(method)].max(axis=1)
        return np.maximum(uneven, 2 * np.log(np.maximum(furthest, 1e-9)))


def _carried(method: WindowStatistics) -> NDArray[np.bool]:
    """Lengths, and the line between the hips, are the system's more than the walker's."""
    hips = method.pairs.index(("HipLeft", "HipRight"))
    is_length = method.direction_of_feature == DIRECTIONS.index("length")
    return ~is_length & (method.pair_of_feature != hips)
