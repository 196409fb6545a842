"""Setting a model's thresholds by cross-validation over its own training subjects.

A model fits the people that it learnt from far better than anyone else. So each threshold is set
on what left-out subjects score.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student
from sklearn.model_selection import GroupKFold

from gaitbench.analysis.skeleton.classifier.features import (
    FeatureExtractor,
    Features,
    WindowStatistics,
)
from gaitbench.analysis.skeleton.classifier.normal_gait import (
    GaitTemplates,
    NormalRange,
    NoveltyDetector,
)

# The share of a new person's normal recordings that are not called `normal`. It is the customary
# level, and was not tuned. At 1%, six times as many abnormal GIST walks pass for normal.
FALSE_ALARMS = 0.05
# A fold that leaves out more people sets a looser threshold, but fewer folds train sooner. With 5
# in place of 7 on the GIST set, the detector misses twice as many limps. The templates do not care.
DETECTOR_FOLDS, TEMPLATE_FOLDS = 10, 3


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
        """Select those with one label."""
        return self[self.targets == target]

    def with_mirror_images(self, extractor: FeatureExtractor) -> "TrainingWindows":
        """Add each one's mirror image, if the extractor can exchange left and right."""
        if not isinstance(extractor, WindowStatistics):
            return self
        twice = self[np.tile(np.arange(len(self.rows)), 2)]
        return replace(twice, rows=np.concatenate([self.rows, extractor.mirror(self.rows)]))

    def by_recording(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Give each recording's weighted mean of a value for each window."""
        _, owner = np.unique(self.owners, return_inverse=True)
        return np.bincount(owner, values * self.weights) / np.bincount(owner, self.weights)

    def folds(self, most: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the windows to fit, and those of other subjects to try. One subject gives none."""
        if (count := min(len(set(self.subjects)), most)) > 1:
            yield from GroupKFold(count).split(self.rows, groups=self.subjects)


def fit_detector(normal: TrainingWindows) -> NoveltyDetector:
    """Learn normal gait, and the distance that `FALSE_ALARMS` of a new person's walks exceed."""
    distances = np.empty(len(normal.rows))
    for known, unknown in normal.folds(DETECTOR_FOLDS):
        usual = NormalRange.of(normal.rows[known])
        detector = NoveltyDetector.of(usual.standardise(normal.rows[known]))
        distances[unknown] = detector.log_distances(usual.standardise(normal.rows[unknown]))
    means = normal.by_recording(distances)
    # A prediction limit, which unlike a quantile widens when there are few recordings.
    margin = student.ppf(1 - FALSE_ALARMS, len(means) - 1) * np.sqrt(1 + 1 / len(means))
    threshold = means.mean() + margin * means.std(ddof=1)
    return NoveltyDetector.of(NormalRange.of(normal.rows).standardise(normal.rows), threshold)


def fit_templates(
    windows: TrainingWindows, normal: NormalRange, extractor: WindowStatistics
) -> GaitTemplates:
    """Learn each gait's direction, and how closely a new person follows it.

    The windows come without their mirror images. Label 0 is `normal`.
    """
    departures = _one_sided(replace(windows, rows=windows.rows - normal.mean), normal, extractor)
    rows, targets = departures.rows, departures.targets
    templates = GaitTemplates.of(rows, targets, extractor)
    # A label that one subject alone shows keeps its cosine with itself, which is the stricter.
    cosines = templates.cosines(rows)
    for known, unknown in departures.folds(TEMPLATE_FOLDS):
        shown = np.unique(targets[known])
        if shown[0] == 0 and len(shown) > 1:
            trial = GaitTemplates.of(rows[known], np.searchsorted(shown, targets[known]), extractor)
            cosines[np.ix_(unknown, shown[1:] - 1)] = trial.cosines(rows[unknown])
    usual = [
        np.median(departures.of_label(k).by_recording(cosines[targets == k, k - 1]))
        for k in range(1, targets.max() + 1)
    ]
    return replace(templates, usual=np.abs(usual).mean())


def _one_sided(
    windows: TrainingWindows, normal: NormalRange, extractor: WindowStatistics
) -> TrainingWindows:
    """Mirror some recordings, so that left and right limps of one label do not cancel."""
    rows = windows.rows.copy()
    for target in range(1, windows.targets.max() + 1):
        own = np.flatnonzero(windows.targets == target)
        _, owner = np.unique(windows.owners[own], return_inverse=True)
        means = np.array([rows[own[owner == i]].mean(axis=0) for i in range(owner.max() + 1)])
        uneven = (means - extractor.mirror(means)) / normal.spread
        sides = np.linalg.svd(uneven, full_matrices=False)[0][:, 0]
        if len(flipped := own[sides[owner] < 0]):
            rows[flipped] = extractor.mirror(rows[flipped])
    return replace(windows, rows=rows)
