"""Learning from labelled recordings."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.classifier.band import NormalBand
from gaitbench.analysis.skeleton.classifier.departure import NormalRange
from gaitbench.analysis.skeleton.classifier.features import (
    Describer,
    SkeletonMethod,
    WindowStatistics,
    describer_for,
)
from gaitbench.analysis.skeleton.classifier.forest import Forest
from gaitbench.analysis.skeleton.classifier.limits import (
    TrainingWindows,
    fit_departure,
    fit_portable,
    fit_signatures,
)
from gaitbench.analysis.skeleton.classifier.model import ABNORMAL, NORMAL, Corpus, SkeletonModel
from gaitbench.analysis.skeleton.classifier.proportions import Proportions
from gaitbench.analysis.skeleton.classifier.windows import Windows
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS
from gaitbench.analysis.skeleton.recording import Recording

TREES = 100
MAX_WINDOWS = 6000


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled recording. A subject's recordings with one `label` and `walk` are one walk."""

    recording: Recording
    subject: str
    label: str
    walk: str
    source: str | None = None  # The name of its manifest.


PreparedWindows = dict[Example, Windows]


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
    if not any(example.label == NORMAL for example in examples):
        raise InputError("No recording has the label `normal`, to tell abnormal gait from.")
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
    describer = settings.describer(examples)

    def trained(describer: Describer) -> SkeletonModel:
        model = fit(prepare(examples, describer), settings, progress)
        normal = [example.recording for example in examples if example.label == NORMAL]
        return replace(model, band=NormalBand.of(normal, describer.pairs) if normal else None)

    model = trained(describer)
    if settings.method == "paper" or describer.joints == LEGS:
        return model
    return replace(model, legs=trained(WindowStatistics(LEGS, describer.window)))


def prepare(examples: Sequence[Example], describer: Describer) -> PreparedWindows:
    """Clean each example, once for all the folds that use it."""
    return {example: Windows.of(example.recording, describer) for example in examples}


def fit(
    prepared: PreparedWindows, settings: SkeletonSettings, progress: Progress | None = None
) -> SkeletonModel:
    """A model from cleaned examples, with no band to draw and no model of the legs alone."""
    examples = list(prepared)
    describer = prepared[examples[0]].describer
    labels = tuple(sorted({e.label for e in examples}, key=lambda label: (label != NORMAL, label)))
    if len(labels) == 1 and labels != (NORMAL,):
        raise InputError(
            f"Every training recording is labelled `{labels[0]}`. A model needs a second label, "
            "or the label `normal`."
        )
    windows, corpus = _training_windows(prepared, labels, settings, progress)
    if progress:
        progress("Learning", 0, 1)
    # An abnormality is the same on either side.
    both = windows.with_mirror_images(describer)
    usual = both.of_label(0) if labels[0] == NORMAL else both
    used = np.unique(windows.owners)
    traits = np.array([prepared[examples[owner]].traits for owner in used])
    proportions = Proportions.of(traits, np.array([examples[owner].subject for owner in used]))
    settled = (settings.method, describer.window, describer.joints, labels, corpus)
    model = SkeletonModel(*settled, NormalRange.of(usual.rows), proportions)
    if len(labels) > 1:
        forest = new_forest(settings.method, settings.seed).fit(both.rows, both.targets)
        model = replace(model, forest=Forest.of(forest))
    elif len(set(usual.subjects)) > 1:
        model = replace(model, labels=(NORMAL, ABNORMAL), departure=fit_departure(usual))
    else:
        raise InputError(
            "Training on normal walks alone needs at least two subjects, because the threshold "
            "is set on people who are left out of the training."
        )
    if isinstance(describer, WindowStatistics) and model.knows_normal:
        return _guarded(model, describer, windows, usual)
    return model


def _guarded(
    model: SkeletonModel,
    method: WindowStatistics,
    windows: TrainingWindows,
    normal: TrainingWindows,
) -> SkeletonModel:
    """Add the guards against unknown gaits and other systems. The paper's method has none."""
    if model.labels != (NORMAL, ABNORMAL):
        model = replace(model, signatures=fit_signatures(windows, model.normal, method))
    if len(set(normal.subjects)) < 2:
        return model
    portable = fit_portable(normal, method) if model.joints == LEGS else None
    return replace(model, departure=model.departure or fit_departure(normal), portable=portable)


def new_forest(method: SkeletonMethod, seed: int) -> ExtraTreesClassifier | RandomForestClassifier:
    """The method's scikit-learn forest, not yet fitted."""
    if method == "paper":
        return RandomForestClassifier(TREES, n_jobs=-1, random_state=seed)
    return ExtraTreesClassifier(
        TREES, min_samples_leaf=3, class_weight="balanced", n_jobs=-1, random_state=seed
    )


def _training_windows(
    prepared: PreparedWindows,
    labels: Sequence[str],
    settings: SkeletonSettings,
    progress: Progress | None,
) -> tuple[TrainingWindows, Corpus]:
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
    subjects = np.array([example.subject for example in examples])[owners]
    targets = np.array([labels.index(example.label) for example in examples])[owners]
    used = len(set(owners))
    counts = (used, len(examples) - used, len(rows), available.total())
    source = ", ".join(sorted({example.source for example in examples if example.source}))
    corpus = Corpus(*counts, faults, len(set(subjects)), source or None)
    chosen = TrainingWindows(np.array(rows), np.array(weights), np.array(owners), subjects, targets)
    return chosen, corpus
