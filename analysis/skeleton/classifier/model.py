"""A trained model, and what it says of windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.classifier.band import NormalBand
from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.classifier.features import (
    FeatureExtractor,
    Features,
    SkeletonMethod,
    WindowStatistics,
    extractor_for,
)
from gaitbench.analysis.skeleton.classifier.forest import Forest
from gaitbench.analysis.skeleton.classifier.normal_gait import (
    LEAST_SPREAD,
    GaitTemplates,
    NormalRange,
    NoveltyDetector,
)
from gaitbench.analysis.skeleton.classifier.proportions import Proportions
from gaitbench.analysis.skeleton.cleaning import Faults


@dataclass(frozen=True)
class TrainingSet:
    """What a model learnt from. `unused` recordings held no whole window of walking.

    A model of version 1 does not know its `source` or its number of `subjects`.
    """

    recordings: int
    unused: int
    windows_used: int
    windows_available: int
    faults: Faults
    subjects: int | None = None
    source: str | None = None


@dataclass(frozen=True, eq=False)
class SkeletonModel:
    """`labels` begin with `normal`, if it was trained on. Otherwise `normal` spans them all.

    It has a `forest`, a `detector` or both. `legs` is the same model for hips, knees and ankles
    alone. The parts that may be None are those that its data, method or version could not give.
    `distance` is the only one that it looks at, and `lean_deg` is as in `WindowStatistics`.
    """

    method: SkeletonMethod
    window: int
    joints: tuple[str, ...]
    labels: tuple[str, ...]
    training_set: TrainingSet
    normal: NormalRange
    proportions: Proportions
    forest: Forest | None = None
    detector: NoveltyDetector | None = None
    templates: GaitTemplates | None = None
    band: NormalBand | None = None
    fine_normal: NormalRange | None = None  # With `FINEST_SPREAD`, as `normal` was up to version 2.
    legs: "SkeletonModel | None" = None
    distance: str | None = None
    lean_deg: float = 0.0
    name: str | None = None

    def __repr__(self) -> str:
        return (
            f"SkeletonModel({self.method}, window {self.window}, {len(self.joints)} joints, "
            f"{self.training_set.recordings} recordings: {', '.join(self.labels)})"
        )

    @property
    def settings(self) -> dict[str, object]:
        """What a user needs to know to apply it."""
        names = ("method", "window", "joints", "labels", "distance")
        return {name: getattr(self, name) for name in names}

    @property
    def knows_normal(self) -> bool:
        """Whether it can say that a gait is abnormal, and not only which label is nearest."""
        return self.labels[0] == NORMAL

    @cached_property
    def extractor(self) -> FeatureExtractor:
        """What turns a window into this model's features."""
        return extractor_for(
            self.method, self.joints, self.window, distance=self.distance, lean_deg=self.lean_deg
        )

    def evidence(self, rows: Features) -> NDArray[np.floating]:
        """Give a row for each window, laid out as `decision.Evidence`. Rows may be averaged."""
        count = len(self.labels)
        evidence = np.zeros((len(rows), 3 + 2 * count))
        noise, excess, allowance = evidence[:, :3].T
        votes, similarities = evidence[:, 3:-count], evidence[:, -count:]
        if isinstance(self.extractor, WindowStatistics):
            # The pelvis is rigid, so whatever its width varies by is the tracker's noise.
            width = self.extractor.column("spread", ("HipLeft", "HipRight"), "length")
            noise[:] = (rows[:, width] - self.normal.mean[width]) / LEAST_SPREAD
        excess[:] = -np.inf
        if self.detector:
            excess[:] = self.detector.excess(self.normal.standardise(rows))
            allowance[:] = self.detector.allowance(noise)
        if self.forest:
            votes[:] = self.forest.probabilities(rows)
        if self.templates:
            cosines = self.templates.cosines(rows - self.normal.mean)
            similarities[:, 1:] = cosines / self.templates.usual
        return evidence

    def contributions(self, rows: Features, label: str) -> NDArray[np.floating]:
        """Give how much each feature spoke for the label, over these windows."""
        if self.forest and label in self.labels:
            return self.forest.contributions(rows, self.labels.index(label))
        standardised = self.normal.standardise(rows)
        return (self.detector.terms(standardised) if self.detector else standardised**2).sum(0)
