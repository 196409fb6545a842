"""How far a window lies from normal gait, and in the direction of which trained gait.

Both are measured by a Mahalanobis distance, which discounts the ways in which walks of one kind
differ among themselves: build, style and the sensor's view.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.classifier.features import Features, WindowStatistics
from gaitbench.analysis.skeleton.joints import JOINTS

# There are more features than independent walks, so their correlations are shrunk towards none,
# and only the leading principal components are kept. The detector has the normal walks alone to
# learn from, and so needs more shrinkage and fewer components. Leaving out one GIST subject, the
# templates name 94% with 40 components, and 99% with 100 or more.
DETECTOR_SHRINKAGE, DETECTOR_COMPONENTS = 0.5, 40
TEMPLATE_SHRINKAGE, TEMPLATE_COMPONENTS = 0.2, 150
# People differ in what they do with their arms by far more than a few subjects show, so the
# templates take the arms to vary this many times as much. With 1, hands on hips cost one GIST limp
# in ten its name. With no arms at all, no gait could be known by them.
ARM_HABITS = 5
# In leg lengths, so about 1 cm: no feature counts as steadier than this. A lower floor makes a
# sensor's noise look like a gait, and a higher one hides mild limps. On the GIST set, 0.01 to
# 0.02 are equally good.
LEAST_SPREAD = 0.015
# Noise disturbs both legs alike, so they are compared with no floor but this one, which is for a
# rig whose bones never change their length. With `LEAST_SPREAD`, a quarter fewer legs are named.
FINEST_SPREAD = 1e-3
# Every recording is allowed this much noise, in units of `LEAST_SPREAD`. It covers what halving the
# frame rate does to 95% of normal GIST walks. More leaves more mild limps without a verdict.
LEAST_NOISE = 0.2
_WITHOUT_ARMS = [joint for joint in JOINTS if not joint.startswith(("Elbow", "Wrist"))]
_TINY = 1e-9


@dataclass(frozen=True, repr=False)
class NormalRange:
    """The mean and standard deviation of each feature in normal walks."""

    mean: Features
    spread: Features

    @classmethod
    def of(cls, rows: Features, least_spread: float = LEAST_SPREAD) -> "NormalRange":
        """Learn it from `[window, feature]` of normal walks."""
        return cls(rows.mean(axis=0), np.maximum(rows.std(axis=0), least_spread))

    def standardise(self, rows: Features) -> Features:
        """Give each feature's distance from the normal mean, in standard deviations."""
        return (rows - self.mean) / self.spread


@dataclass(frozen=True, repr=False)
class NoveltyDetector:
    """The Mahalanobis distance from normal gait, and the threshold beyond which it is abnormal."""

    components: Features  # From `shrunk_components`.
    threshold: NDArray[np.floating]  # Of `log_distances`.

    @classmethod
    def of(cls, standardised: Features, threshold: float = 0.0) -> "NoveltyDetector":
        """Learn it from standardised rows of normal windows."""
        components = shrunk_components(standardised, DETECTOR_SHRINKAGE, DETECTOR_COMPONENTS)
        return cls(components, np.array(threshold))

    def terms(self, standardised: Features) -> Features:
        """Give `[row, feature]`: each feature's part of the squared distance."""
        return standardised * (standardised - standardised @ self.components.T @ self.components)

    def log_distances(self, standardised: Features) -> NDArray[np.floating]:
        """Give the logarithm of each row's squared distance, so that no window rules a mean."""
        return np.log(_squared_lengths(standardised, self.components) / standardised.shape[1])

    def excess(self, standardised: Features) -> NDArray[np.floating]:
        """Give `log_distances` less the threshold: above zero outside normal gait."""
        return self.log_distances(standardised) - self.threshold

    def allowance(self, noise: NDArray[np.floating]) -> NDArray[np.floating]:
        """Give the excess of a walk on the threshold, were every feature off by `noise` spreads."""
        return np.log1p(np.maximum(noise, LEAST_NOISE) ** 2 / np.exp(self.threshold))


@dataclass(frozen=True, repr=False)
class GaitTemplates:
    """The direction in which each trained gait departs from normal, on either side of the body.

    These are the directions of a linear discriminant analysis. A window is compared with them by
    a cosine, which does not depend on how mild or severe its gait is.
    """

    spread: Features  # Of each feature, within a label.
    components: Features  # From `shrunk_components`.
    directions: Features  # [side, label, feature]: unit vectors times the inverse correlations.
    usual: NDArray[np.floating]  # The cosine that a new person's gait usually has with its own.

    @classmethod
    def of(
        cls, departures: Features, targets: NDArray[np.intp], extractor: WindowStatistics
    ) -> "GaitTemplates":
        """Learn from rows less the normal mean, each label's on one side. Label 0 is `normal`."""
        means = np.array([departures[targets == k].mean(axis=0) for k in range(targets.max() + 1)])
        within = departures - means[targets]
        within[::2] = extractor.mirror(within[::2])
        spread = NormalRange.of(within).spread
        spread[~extractor.features_within(_WITHOUT_ARMS)] *= ARM_HABITS
        components = shrunk_components(within / spread, TEMPLATE_SHRINKAGE, TEMPLATE_COMPONENTS)
        sides = np.array([means[1:], extractor.mirror(means[1:])]) / spread
        sides /= np.sqrt(_squared_lengths(sides, components))[..., None]
        directions = sides - sides @ components.T @ components
        return cls(spread, components, directions, np.array(1.0))

    def cosines(self, departures: Features) -> NDArray[np.floating]:
        """Give `[row, label]` for rows less the normal mean, on the side that fits better."""
        rows = departures / self.spread
        sizes = np.sqrt(_squared_lengths(rows, self.components))
        return (self.directions @ rows.T).max(axis=0).T / sizes[:, None]


def shrunk_components(standardised: Features, shrinkage: float, most: int) -> Features:
    """Give `C[component, feature]` such that `I - C.T @ C` inverts the rows' shrunk correlations.

    Shrinking by s gives the principal axis of variance v the variance (1 - s) v + s. Up to the
    common factor 1 / s, its inverse is 1 - w, with w = (1 - s) v / ((1 - s) v + s). So each row of
    `C` is an axis times the root of w, and the axes of little variance can be left out.
    """
    from sklearn.utils.extmath import randomized_svd

    count = min(most, *standardised.shape)
    _, singular, axes = randomized_svd(standardised, count, n_iter=2, random_state=0)
    variance = (1 - shrinkage) * singular**2 / len(standardised)
    return axes * np.sqrt(variance / (variance + shrinkage))[:, None]


def _squared_lengths(rows: Features, components: Features) -> Features:
    squares = (rows**2).sum(axis=-1) - ((rows @ components.T) ** 2).sum(axis=-1)
    return np.maximum(squares, _TINY)
