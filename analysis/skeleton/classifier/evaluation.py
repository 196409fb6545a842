"""Cross-validation by subject or by walk, at the recorded pace and at others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from joblib import Parallel, delayed
from natsort import natsorted
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.classifier.features import WINDOW_RANGE
from gaitbench.analysis.skeleton.classifier.leaks import refuse_leaks
from gaitbench.analysis.skeleton.classifier.model import NORMAL
from gaitbench.analysis.skeleton.classifier.scores import Prediction, Scores, intervals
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

Protocol = Literal["subject", "split"]
Fold = tuple[list[Example], list[Example]]

PROTOCOLS: tuple[Protocol, ...] = ("split", "subject")
SPEEDS = (1 / 1.5, 1.5)
PAPER_WINDOWS = (1, 37, 42, 50, 60)
TRAINING_WALKS = 2
# Neighbouring windows of the summary method share all but one of up to 90 frames.
TEST_HOP = {"summary": 3, "paper": 1}


@dataclass(frozen=True, repr=False)
class SkeletonEvaluation:
    """`outcomes` holds those at each speed; the recorded pace is 1."""

    settings: SkeletonSettings
    protocol: Protocol
    normal_only: bool
    training_share: float
    outcomes: dict[float, list[Prediction]]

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
    binary: bool = False,
    normal_only: bool = False,
    speeds: Sequence[float] = SPEEDS,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SkeletonEvaluation:
    """Train and test on each fold. `jobs` folds run at once, on joblib's current back end."""
    settings = settings or SkeletonSettings()
    if binary or normal_only:
        examples = as_binary(examples)
    parts = folds(examples, protocol, settings.seed)
    describer = settings.describer(examples)
    settings = replace(settings, window=describer.window, joints=describer.joints)
    normal_only = normal_only or all(example.label == NORMAL for example in examples)
    if normal_only:
        parts = [([e for e in known if e.label == NORMAL], unknown) for known, unknown in parts]
    outcomes: dict[float, list[Prediction]] = {speed: [] for speed in (1, *speeds)}
    shares = []
    what = f"Testing {settings.method}, window {settings.window}, by {protocol}"
    if progress:
        progress(what, 0, len(parts))
    prepared = prepare(examples, describer)
    sides = ([{e: prepared[e] for e in side} for side in fold] for fold in parts)
    tasks = (delayed(_test_fold)(*fold, settings, list(outcomes)) for fold in sides)
    for share, tested in Parallel(jobs, return_as="generator")(tasks):
        shares.append(share)
        for speed, some in tested.items():
            outcomes[speed] += some
        if progress:
            progress(what, len(shares), len(parts))
    return SkeletonEvaluation(settings, protocol, normal_only, float(np.mean(shares)), outcomes)


def compare_windows(
    examples: Sequence[Example],
    settings: SkeletonSettings | None = None,
    *,
    windows: Sequence[int] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[SkeletonEvaluation]:
    """Normal against abnormal for each protocol and window size, by default as in the paper."""
    settings = settings or SkeletonSettings("paper")
    windows = windows or [n for n in PAPER_WINDOWS if n >= WINDOW_RANGE[settings.method][0]]
    sized = [replace(settings, window=window) for window in sorted(set(windows))]
    for each in sized:
        each.describer(examples)  # Refuse a bad size before the long work.
    return [
        evaluate_skeletons(
            examples, each, protocol=p, binary=True, speeds=(), jobs=jobs, progress=progress
        )
        for p in PROTOCOLS
        for each in sized
    ]


def folds(examples: Sequence[Example], protocol: Protocol, seed: int = 0) -> list[Fold]:
    """Training and test examples. No walk is ever in both, as a copy or another view either.

    `subject` leaves out each subject in turn. `split` is one fold, which trains on two walks
    of each subject and label, drawn with `seed`.
    """
    if protocol == "subject":
        subjects = natsorted({example.subject for example in examples})
        if len(subjects) < 2:
            raise InputError("Leaving one subject out needs at least two subjects.")
        refuse_leaks(examples, [example.subject for example in examples])
        return [
            ([e for e in examples if e.subject != s], [e for e in examples if e.subject == s])
            for s in subjects
        ]
    walks = defaultdict(set)
    for example in examples:
        walks[example.subject, example.label].add(example.walk)
    random = np.random.default_rng(seed)
    chosen = {key: random.permutation(sorted(walks[key]))[:TRAINING_WALKS] for key in sorted(walks)}
    known = [e for e in examples if e.walk in chosen[e.subject, e.label]]
    unknown = [e for e in examples if e.walk not in chosen[e.subject, e.label]]
    if untested := {e.label for e in known} - {e.label for e in unknown}:
        raise InputError(
            f"The split trains on {TRAINING_WALKS} walks of each subject and label, which leaves "
            f"no `{min(untested)}` walk to test. Add walks.",
            Remedy("leave one subject out instead", "protocol", "subject"),
        )
    refuse_leaks([*known, *unknown], [True] * len(known) + [False] * len(unknown))
    return [(known, unknown)]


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
            windows = Windows.of(recording.sped_up(speed), model.describer)
        verdict = judge(model, windows, TEST_HOP[model.method])
        return Prediction(
            name=recording.name,
            subject=example.subject,
            truth=example.label,
            label=verdict.label,
            abnormal_score=np.nan if verdict.abnormal_score is None else verdict.abnormal_score,
            windows=len(verdict.windows),
            windows_right=sum(window.label == example.label for window in verdict.windows),
            faults=verdict.faults,
            walk=example.walk,
            reason=verdict.reason,
        )

    outcomes = {speed: [test(example, speed) for example in unknown] for speed in speeds}
    return model.corpus.windows_used / model.corpus.windows_available, outcomes
