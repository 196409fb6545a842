"""Cross-validation by subject or by walk, at the recorded pace and at others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from natsort import natsorted
from numpy.typing import NDArray

from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.classifier.features import WINDOW_RANGE
from gaitbench.analysis.skeleton.classifier.scores import Prediction, Scores, intervals
from gaitbench.analysis.skeleton.classifier.splits import Protocol, split_examples
from gaitbench.analysis.skeleton.classifier.training import (
    Example,
    PreparedWindows,
    SkeletonSettings,
    as_binary,
    fit,
    prepare,
)
from gaitbench.analysis.skeleton.classifier.verdict import judge
from gaitbench.analysis.skeleton.classifier.windows import Windows
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import pair_name

PROTOCOLS: tuple[Protocol, ...] = ("split", "subject")
SPEEDS = (1 / 1.5, 1.5)
PAPER_WINDOWS = (1, 37, 42, 50, 60)
# Neighbouring windows of the summary method share all but one of up to 90 frames.
TEST_HOP = {"summary": 3, "paper": 1}


@dataclass(frozen=True, repr=False)
class SkeletonEvaluation:
    """A cross-validation. `outcomes` holds those at each speed; the recorded pace is 1.

    `folds` is the number of groups that the subjects were dealt into, if not one each.
    """

    settings: SkeletonSettings
    protocol: Protocol
    normal_only: bool
    training_share: float
    outcomes: dict[float, list[Prediction]]
    folds: int | None = None

    def __repr__(self) -> str:
        low, high = self.intervals["recording_accuracy"]
        return (
            f"SkeletonEvaluation({self.scores.recording_accuracy:.1%} ({low:.1%} to {high:.1%}) of "
            f"{self.scores.recordings} recordings, by {self.protocol})"
        )

    @property
    def test_share(self) -> float:
        """The share of each test recording's windows that was judged."""
        return 1 / TEST_HOP[self.settings.method]

    @property
    def scores(self) -> Scores:
        """Of all test recordings, at the recorded pace."""
        return Scores.of(self.outcomes[1])

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """A 95% confidence interval for each share in `scores`, over the subjects."""
        return intervals(self.outcomes[1])

    @property
    def by_speed(self) -> dict[float, Scores]:
        """The same, with the test recordings slowed and sped up."""
        return {speed: Scores.of(self.outcomes[speed]) for speed in sorted(self.outcomes)}

    @property
    def by_subject(self) -> dict[str, Scores]:
        """Of each subject's test recordings, at the recorded pace."""
        subjects = natsorted({outcome.subject for outcome in self.outcomes[1]})
        return {s: Scores.of([o for o in self.outcomes[1] if o.subject == s]) for s in subjects}

    @property
    def by_label(self) -> dict[str, tuple[float, float, float]]:
        """The share of each label's recordings that got it, and that share's 95% interval."""
        found = {}
        for label in self.labels:
            if own := [outcome for outcome in self.outcomes[1] if outcome.truth == label]:
                bounds = intervals(own)["recording_accuracy"]
                found[label] = (Scores.of(own).recording_accuracy, *bounds)
        return found

    @property
    def labels(self) -> list[str]:
        """Every label that a test recording had or got, `normal` first."""
        used = {label for o in self.outcomes[1] for label in (o.truth, o.label) if label}
        return sorted(used, key=lambda label: (label != NORMAL, label))

    @property
    def confusion(self) -> NDArray[np.int_]:
        """Recordings `[true label, label given]`, with a last column for no verdict."""
        columns = [*self.labels, None]
        counts = np.zeros((len(columns) - 1, len(columns)), dtype=int)
        for outcome in self.outcomes[1]:
            counts[columns.index(outcome.truth), columns.index(outcome.label)] += 1
        return counts

    @property
    def faults(self) -> Faults:
        """Of all test recordings together."""
        return sum((outcome.faults for outcome in self.outcomes[1]), Faults())


def evaluate_skeletons(
    examples: Sequence[Example],
    settings: SkeletonSettings | None = None,
    *,
    protocol: Protocol = "subject",
    folds: int | None = None,
    binary: bool = False,
    normal_only: bool = False,
    speeds: Sequence[float] = SPEEDS,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SkeletonEvaluation:
    """Cross-validate: train on some examples, test on the others, and pool the results.

    Each subject is left out in turn, or each of `folds` groups of subjects. The tests are repeated
    at each of `speeds`. `jobs` folds run at once, on joblib's current back end.
    """
    settings = settings or SkeletonSettings()
    if binary or normal_only:
        examples = as_binary(examples)
    parts = split_examples(examples, protocol, settings.seed, folds)
    extractor = settings.extractor(examples)
    distance = settings.distance and pair_name(extractor.pairs[0])
    settings = replace(
        settings, window=extractor.window, joints=extractor.joints, distance=distance
    )
    normal_only = normal_only or all(example.label == NORMAL for example in examples)
    if normal_only:
        parts = [([e for e in known if e.label == NORMAL], unknown) for known, unknown in parts]
    outcomes: dict[float, list[Prediction]] = {speed: [] for speed in (1, *speeds)}
    shares = []
    what = f"Testing {settings.method}, window {settings.window}, by {protocol}"
    if progress:
        progress(what, 0, len(parts))
    prepared = prepare(examples, extractor)
    sides = ([{e: prepared[e] for e in side} for side in fold] for fold in parts)
    tasks = (delayed(_test_fold)(*fold, settings, list(outcomes)) for fold in sides)
    for share, tested in Parallel(jobs, return_as="generator")(tasks):
        shares.append(share)
        for speed, some in tested.items():
            outcomes[speed] += some
        if progress:
            progress(what, len(shares), len(parts))
    share = float(np.mean(shares))
    return SkeletonEvaluation(settings, protocol, normal_only, share, outcomes, folds)


def compare_windows(
    examples: Sequence[Example],
    settings: SkeletonSettings | None = None,
    *,
    windows: Sequence[int] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[SkeletonEvaluation]:
    """Evaluate normal against abnormal for each protocol and window size, as the paper does."""
    settings = settings or SkeletonSettings("paper")
    windows = windows or [n for n in PAPER_WINDOWS if n >= WINDOW_RANGE[settings.method][0]]
    sized = [replace(settings, window=window) for window in sorted(set(windows))]
    for each in sized:
        each.extractor(examples)  # Refuse a bad size before the long work.
    return [
        evaluate_skeletons(
            examples, each, protocol=p, binary=True, speeds=(), jobs=jobs, progress=progress
        )
        for p in PROTOCOLS
        for each in sized
    ]


def _test_fold(
    known: PreparedWindows,
    unknown: PreparedWindows,
    settings: SkeletonSettings,
    speeds: Sequence[float],
) -> tuple[float, dict[float, list[Prediction]]]:
    model = fit(known, settings)

    def test(example: Example, speed: float) -> Prediction:
        recording, windows = example.recording, unknown[example]
        if speed != 1:
            windows = Windows.of(recording.sped_up(speed), model.extractor)
        verdict = judge(model, windows, TEST_HOP[model.method])
        return Prediction(
            name=recording.name,
            subject=example.subject,
            truth=example.label,
            label=verdict.label,
            abnormal_score=np.nan if verdict.abnormal_score is None else verdict.abnormal_score,
            windows=len(verdict.windows) + verdict.inconclusive_windows,
            windows_right=sum(window.label == example.label for window in verdict.windows),
            faults=verdict.faults,
            walk=example.walk,
            reason=verdict.reason,
        )

    outcomes = {speed: [test(example, speed) for example in unknown] for speed in speeds}
    return model.training_set.windows_used / model.training_set.windows_available, outcomes
