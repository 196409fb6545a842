"""Learning from labelled recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.classifier.band import NormalBand
from gaitbench.analysis.skeleton.classifier.decision import ABNORMAL, NORMAL
from gaitbench.analysis.skeleton.classifier.features import (
    FeatureExtractor,
    SkeletonMethod,
    WindowStatistics,
    extractor_for,
)
from gaitbench.analysis.skeleton.classifier.forest import Forest
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel, TrainingSet
from gaitbench.analysis.skeleton.classifier.normal_gait import FINEST_SPREAD, NormalRange
from gaitbench.analysis.skeleton.classifier.proportions import Proportions
from gaitbench.analysis.skeleton.classifier.thresholds import (
    TrainingWindows,
    fit_detector,
    fit_templates,
)
from gaitbench.analysis.skeleton.classifier.windows import Windows, sample_evenly
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, pair_name
from gaitbench.analysis.skeleton.recording import Recording

TREES = 100  # As in the paper.
# Neighbouring windows are nearly the same, so more cost time and memory and add little.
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

    Training windows are thinned evenly to at most `max_windows`, shared equally by the labels.
    With a `distance`, such as "AnkleLeft-AnkleRight", the paper's method uses that one alone.
    """

    method: SkeletonMethod = "summary"
    window: int | None = None
    joints: Sequence[str] | None = None
    max_windows: int = MAX_WINDOWS
    seed: int = 0
    distance: str | None = None

    def extractor(self, examples: Sequence[Example]) -> FeatureExtractor:
        """Make the extractor for these settings, with every joint that any example has."""
        present = [j for j in JOINTS if any(j in example.recording.joints for example in examples)]
        joints = self.joints or present
        return extractor_for(self.method, joints, self.window, distance=self.distance)


def as_binary(examples: Sequence[Example]) -> list[Example]:
    """Give the same examples, with every label but `normal` replaced by `abnormal`."""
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
    """Train a model to name the examples' gaits or, if all are `normal`, to flag departures."""
    settings = settings or SkeletonSettings()
    extractor = settings.extractor(examples)

    def trained(extractor: FeatureExtractor) -> SkeletonModel:
        model = fit(prepare(examples, extractor, progress), settings, progress)
        normal = [example.recording for example in examples if example.label == NORMAL]
        return replace(model, band=NormalBand.of(normal, extractor.pairs) if normal else None)

    model = trained(extractor)
    if settings.method == "paper" or extractor.joints == LEGS:
        return model
    return replace(model, legs=trained(WindowStatistics(LEGS, extractor.window)))


def prepare(
    examples: Sequence[Example], extractor: FeatureExtractor, progress: Progress | None = None
) -> PreparedWindows:
    """Clean each example, once for all the folds that use it."""
    prepared = {}
    for done, example in enumerate(examples, start=1):
        prepared[example] = Windows.of(example.recording, extractor)
        if progress:
            progress("Cleaning the recordings", done, len(examples))
    return prepared


def fit(
    prepared: PreparedWindows, settings: SkeletonSettings, progress: Progress | None = None
) -> SkeletonModel:
    """Learn from cleaned examples, with no band to draw and no stand-in for the legs alone."""
    extractor = next(iter(prepared.values())).extractor
    labels = tuple(sorted({e.label for e in prepared}, key=lambda label: (label != NORMAL, label)))
    if len(labels) == 1 and labels != (NORMAL,):
        raise InputError(
            f"Every training recording is labelled `{labels[0]}`. A model needs a second label, "
            "or the label `normal`."
        )
    if progress:
        progress("Learning", 0, 1)
    windows = training_windows(prepared, labels, settings)
    both = windows.with_mirror_images(extractor)  # An abnormality is the same on either side.
    normal = both.of_label(0) if labels[0] == NORMAL else both
    used = {example: each for example, each in prepared.items() if each.ends}
    subjects = np.array([example.subject for example in used])
    model = SkeletonModel(
        settings.method,
        extractor.window,
        extractor.joints,
        labels if len(labels) > 1 else (NORMAL, ABNORMAL),
        _training_set(prepared, len(windows.rows)),
        NormalRange.of(normal.rows),
        Proportions.of(np.array([each.traits for each in used.values()]), subjects),
        distance=None if settings.distance is None else pair_name(extractor.pairs[0]),
    )
    if isinstance(extractor, WindowStatistics):
        model = replace(model, fine_normal=NormalRange.of(normal.rows, FINEST_SPREAD))
    has_people = len(set(normal.subjects)) > 1
    if len(labels) == 1:
        if not has_people:
            raise InputError(
                "Training on normal walks alone needs at least two subjects, because the "
                "threshold is set on people who are left out of the training."
            )
        return replace(model, detector=fit_detector(normal))
    forest = new_forest(settings.method, settings.seed).fit(both.rows, both.targets)
    model = replace(model, forest=Forest.of(forest))
    if not (isinstance(extractor, WindowStatistics) and model.knows_normal):
        return model  # The paper's method is its forest alone.
    if labels != (NORMAL, ABNORMAL):
        model = replace(model, templates=fit_templates(windows, model.normal, extractor))
    return replace(model, detector=fit_detector(normal) if has_people else None)


def new_forest(method: SkeletonMethod, seed: int) -> ExtraTreesClassifier | RandomForestClassifier:
    """Make the method's scikit-learn forest, not yet fitted."""
    if method == "paper":
        return RandomForestClassifier(TREES, n_jobs=-1, random_state=seed)
    # Leaves of three windows keep the stored trees small.
    return ExtraTreesClassifier(
        TREES, min_samples_leaf=3, class_weight="balanced", n_jobs=-1, random_state=seed
    )


def training_windows(
    prepared: PreparedWindows, labels: Sequence[str], settings: SkeletonSettings
) -> TrainingWindows:
    """Sample each label's share of `settings.max_windows`, evenly over its recordings.

    The paper's trees are grown until their leaves are pure, where weights have no effect. So its
    labels are balanced by taking no more windows of any than the rarest one has.
    """
    if settings.max_windows < 1:
        raise InputError("The number of training windows must be at least 1.")
    groups = [[example for example in prepared if example.label == label] for label in labels]
    count = settings.max_windows // len(labels)
    if settings.method == "paper":
        count = min(count, *(sum(len(prepared[e].ends) for e in group) for group in groups))
    numbers = {example: number for number, example in enumerate(prepared)}
    columns = []
    for target, group in enumerate(groups):
        sample = list(sample_evenly([prepared[example] for example in group], max(count, 1)))
        if not sample:
            raise InputError(
                f"No recording labelled `{labels[target]}` has "
                f"{next(iter(prepared.values())).extractor.window} frames of unbroken walking, at "
                "30 a second. Use longer recordings.",
                Remedy("shorten the window", "window"),
            )
        columns += [
            (window.features, window.weight, numbers[group[i]], group[i].subject, target)
            for i, window in sample
        ]
    return TrainingWindows(*map(np.array, zip(*columns, strict=True)))


def _training_set(prepared: PreparedWindows, windows_used: int) -> TrainingSet:
    used = [example for example, windows in prepared.items() if windows.ends]
    return TrainingSet(
        recordings=len(used),
        unused=len(prepared) - len(used),
        windows_used=windows_used,
        windows_available=sum(len(windows.ends) for windows in prepared.values()),
        faults=sum((windows.cleaned.faults for windows in prepared.values()), Faults()),
        subjects=len({example.subject for example in used}),
        source=", ".join(sorted({e.source for e in prepared if e.source})) or None,
    )
