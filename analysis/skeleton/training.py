"""Learning from labelled recordings."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import GroupKFold

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.departure import Departure, NormalRange
from gaitbench.analysis.skeleton.features import (
    Describer,
    Features,
    SkeletonMethod,
    WindowStatistics,
    describer_for,
)
from gaitbench.analysis.skeleton.forest import Forest
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.model import ABNORMAL, NORMAL, Corpus, SkeletonModel
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.analysis.skeleton.windows import Windows

TREES = 100
MAX_WINDOWS = 6000
FALSE_ALARMS = 0.05


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled recording. A subject's recordings with one `label` and `walk` are one walk."""

    recording: Recording
    subject: str
    label: str
    walk: str


Prepared = dict[Example, Windows]


@dataclass(frozen=True)
class SkeletonSettings:
    """How to train. By default the window is the method's own, and the joints are the files'.

    Training windows are thinned evenly to about `max_windows`, shared equally by the labels.
    """

    method: SkeletonMethod = "summary"
    window: int | None = None
    joints: Sequence[str] | None = None
    max_windows: int = MAX_WINDOWS
    seed: int = 0

    def describer(self, examples: Sequence[Example]) -> Describer:
        """The describer for these settings, with every joint that any example has."""
        present = [j for j in JOINTS if any(j in example.recording.joints for example in examples)]
        return describer_for(self.method, self.joints or present, self.window)


def as_binary(examples: Sequence[Example]) -> list[Example]:
    """The same examples, with every label but `normal` replaced by `abnormal`."""
    return [
        e if e.label == NORMAL else replace(e, label=ABNORMAL, walk=f"{e.label} {e.walk}")
        for e in examples
    ]


def train_skeleton_model(
    examples: Sequence[Example],
    settings: SkeletonSettings | None = None,
    *,
    progress: Progress | None = None,
) -> SkeletonModel:
    """Learn the labels, or, if all are `normal`, learn to flag departures from them."""
    settings = settings or SkeletonSettings()
    return fit(prepare(examples, settings.describer(examples)), settings, progress)


def prepare(examples: Sequence[Example], describer: Describer) -> Prepared:
    """Clean each example, once for all the folds that use it."""
    return {example: Windows.of(example.recording, describer) for example in examples}


def fit(
    prepared: Prepared, settings: SkeletonSettings, progress: Progress | None = None
) -> SkeletonModel:
    """As `train`, on examples that are already cleaned."""
    examples = list(prepared)
    if not any(example.label == NORMAL for example in examples):
        raise InputError("No training recording has the label `normal`; a model needs some.")
    describer = prepared[examples[0]].describer
    labels = (NORMAL, *sorted({example.label for example in examples} - {NORMAL}))
    rows, weights, owners, corpus = _training_windows(prepared, settings, progress)
    if isinstance(describer, WindowStatistics):  # An abnormality is the same on either side.
        rows = np.concatenate([rows, describer.mirror(rows)])
        weights, owners = np.tile(weights, 2), np.tile(owners, 2)
    targets = np.array([labels.index(example.label) for example in examples])[owners]
    normal = NormalRange.of(rows[targets == 0])
    if progress:
        progress("Learning", 0, 1)
    judge: Forest | Departure
    if len(labels) == 1:
        subjects = np.array([example.subject for example in examples])[owners]
        threshold = _threshold(rows, weights, owners, subjects)
        labels, judge = (NORMAL, ABNORMAL), Departure.of(normal.standardise(rows), threshold)
    else:
        judge = Forest.of(new_forest(settings.method, settings.seed).fit(rows, targets))
    return SkeletonModel(
        settings.method, describer.window, describer.joints, labels, corpus, normal, judge
    )


def new_forest(method: SkeletonMethod, seed: int) -> ExtraTreesClassifier | RandomForestClassifier:
    """The method's scikit-learn forest, not yet fitted."""
    if method == "paper":
        return RandomForestClassifier(TREES, n_jobs=-1, random_state=seed)
    return ExtraTreesClassifier(
        TREES, min_samples_leaf=3, class_weight="balanced", n_jobs=-1, random_state=seed
    )


def _training_windows(
    prepared: Prepared, settings: SkeletonSettings, progress: Progress | None
) -> tuple[Features, NDArray[np.floating], NDArray[np.intp], Corpus]:
    """Rows of features, their weights, the example of each, and the counts."""
    if settings.max_windows < 1:
        raise InputError("The number of training windows must be at least 1.")
    examples, recordings = list(prepared), list(prepared.values())
    available: Counter[str] = Counter()
    for example, windows in prepared.items():
        available[example.label] += len(windows)
    rows, weights, owners = [], [], []
    for owner, (example, windows) in enumerate(prepared.items()):
        hop = math.ceil(available[example.label] * len(available) / settings.max_windows)
        for window in windows.every(max(hop, 1)):
            rows.append(window.features)
            weights.append(window.weight)
            owners.append(owner)
        if progress:
            progress("Describing the recordings", owner + 1, len(examples))
    if unseen := set(available) - {examples[owner].label for owner in owners}:
        raise InputError(
            f"No recording labelled `{min(unseen)}` has {recordings[0].describer.window} frames "
            "of unbroken walking, at 30 a second. Use longer recordings.",
            Remedy("shorten the window", "window"),
        )
    faults = sum((windows.cleaned.faults for windows in recordings), Faults())
    used = len(set(owners))
    corpus = Corpus(used, len(examples) - used, len(rows), available.total(), faults)
    return np.array(rows), np.array(weights), np.array(owners), corpus


def _threshold(
    rows: Features, weights: NDArray[np.floating], owners: NDArray[np.intp], subjects: NDArray
) -> float:
    """The distance that `FALSE_ALARMS` of normal recordings pass when their walker is unknown."""
    people = len(set(subjects))
    if people < 2:
        raise InputError(
            "Training on normal walks alone needs at least two subjects, because the threshold "
            "is set on people who are left out of the training."
        )
    distances = np.empty(len(rows))
    for known, unknown in GroupKFold(min(people, 10)).split(rows, groups=subjects):
        normal = NormalRange.of(rows[known])
        departure = Departure.of(normal.standardise(rows[known]))
        distances[unknown] = departure.log_distances(normal.standardise(rows[unknown]))
    _, recording = np.unique(owners, return_inverse=True)
    means = np.bincount(recording, distances * weights) / np.bincount(recording, weights)
    return float(np.quantile(means, 1 - FALSE_ALARMS, method="higher"))
