"""Setting each guard's threshold on training subjects whom that guard has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student
from sklearn.model_selection import GroupKFold

from gaitbench.analysis.skeleton.classifier.departure import (
    Departure,
    NormalRange,
    PortableRange,
    Signatures,
)
from gaitbench.analysis.skeleton.classifier.features import Describer, Features, WindowStatistics

FALSE_ALARMS = 0.05
# Of the cosine that a new walker's gait usually has with its own label. On the GIST set a
# higher share loses known gaits, and a lower one names unknown gaits.
LEAST_LIKENESS = 0.6


@dataclass(frozen=True, repr=False)
class TrainingWindows:
    """Rows of features, each with its weight, its recording, its subject and its label's number."""

    rows: Features
    weights: NDArray[np.floating]
    owners: NDArray[np.intp]
    subjects: NDArray[np.str_]
    targets: NDArray[np.intp]

    def __getitem__(self, which: NDArray[np.intp] | NDArray[np.bool]) -> "TrainingWindows":
        return TrainingWindows(*(column[which] for column in vars(self).values()))

    def of_label(self, target: int) -> "TrainingWindows":
        """Those with one label."""
        return self[self.targets == target]

    def with_mirror_images(self, describer: Describer) -> "TrainingWindows":
        """Twice as many, if the describer can exchange left and right."""
        if not isinstance(describer, WindowStatistics):
            return self
        twice = self[np.tile(np.arange(len(self.rows)), 2)]
        return replace(twice, rows=np.concatenate([self.rows, describer.mirror(self.rows)]))

    def by_recording(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Each recording's weighted mean of a value for each window."""
        _, owner = np.unique(self.owners, return_inverse=True)
        return np.bincount(owner, values * self.weights) / np.bincount(owner, self.weights)

    def folds(self, most: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """The windows to fit, and those of other subjects to try. One subject gives none."""
        if (count := min(len(set(self.subjects)), most)) > 1:
            yield from GroupKFold(count).split(self.rows, groups=self.subjects)


def fit_departure(normal: TrainingWindows) -> Departure:
    """With the distance that `FALSE_ALARMS` of a new walker's normal recordings will pass."""
    distances = np.empty(len(normal.rows))
    for known, unknown in normal.folds(10):
        usual = NormalRange.of(normal.rows[known])
        departure = Departure.of(usual.standardise(normal.rows[known]))
        distances[unknown] = departure.log_distances(usual.standardise(normal.rows[unknown]))
    means = normal.by_recording(distances)
    # A prediction limit, which unlike a quantile widens when there are few recordings.
    margin = student.ppf(1 - FALSE_ALARMS, len(means) - 1) * np.sqrt(1 + 1 / len(means))
    threshold = means.mean() + margin * means.std(ddof=1)
    return Departure.of(NormalRange.of(normal.rows).standardise(normal.rows), threshold)


def fit_portable(normal: TrainingWindows, method: WindowStatistics) -> PortableRange:
    """From normal windows and their mirror images, whose asymmetries therefore average zero."""
    uneven = replace(normal, rows=PortableRange.asymmetries(normal.rows, method))
    return PortableRange(NormalRange.of(uneven.rows).spread, **vars(fit_departure(uneven)))


def fit_signatures(
    windows: TrainingWindows, normal: NormalRange, method: WindowStatistics
) -> Signatures:
    """From windows without their mirror images. The label 0 is `normal`."""
    departures = _one_sided(replace(windows, rows=windows.rows - normal.mean), normal, method)
    rows, targets = departures.rows, departures.targets
    signatures = Signatures.of(rows, targets, method)
    # A label that one subject alone shows keeps its cosine with itself, which is the stricter.
    cosines = signatures.cosines(rows)
    for known, unknown in departures.folds(3):
        shown = np.unique(targets[known])
        if shown[0] == 0 and len(shown) > 1:
            trial = Signatures.of(rows[known], np.searchsorted(shown, targets[known]), method)
            cosines[np.ix_(unknown, shown[1:] - 1)] = trial.cosines(rows[unknown])
    usual = [
        np.median(departures.of_label(k).by_recording(cosines[targets == k, k - 1]))
        for k in range(1, targets.max() + 1)
    ]
    return replace(signatures, least=LEAST_LIKENESS * np.array(usual))


def _one_sided(
    windows: TrainingWindows, normal: NormalRange, method: WindowStatistics
) -> TrainingWindows:
    """Mirror some recordings, so that left and right limps of one label do not cancel."""
    rows = windows.rows.copy()
    for target in range(1, windows.targets.max() + 1):
        own = np.flatnonzero(windows.targets == target)
        _, owner = np.unique(windows.owners[own], return_inverse=True)
        means = np.array([rows[own[owner == i]].mean(axis=0) for i in range(owner.max() + 1)])
        uneven = (means - method.mirror(means)) / normal.spread
        sides = np.linalg.svd(uneven, full_matrices=False)[0][:, 0]
        if len(flipped := own[sides[owner] < 0]):
            rows[flipped] = method.mirror(rows[flipped])
    return replace(windows, rows=rows)
