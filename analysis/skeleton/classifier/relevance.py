"""How well each single distance tells normal from abnormal gait, as Meng et al. ask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.body import body_axes, leg_columns
from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.classifier.features import FeatureExtractor, Features
from gaitbench.analysis.skeleton.classifier.splits import Protocol, split_examples
from gaitbench.analysis.skeleton.classifier.training import (
    Example,
    SkeletonSettings,
    as_binary,
    new_forest,
    prepare,
)
from gaitbench.analysis.skeleton.classifier.windows import Windows, sample_evenly
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import PAIR_NAMES, pair_name

WINDOW = 40  # As in the paper.
# A forest is fitted for each of 190 distances, so these trade time against the ranking's noise.
MAX_WINDOWS = 1000
MAX_TEST_WINDOWS = 8000


@dataclass(frozen=True)
class RankedDistance:
    """A distance by its number in the paper, with its balanced accuracy per window.

    The curves are `[(mean, standard deviation), frame]` over the recordings, in metres.
    """

    number: int
    name: str
    accuracy: float
    normal_m: NDArray[np.floating]
    abnormal_m: NDArray[np.floating]


@dataclass(frozen=True)
class Relevance:
    """The distances, best first, and the shares of windows that were trained and tested on."""

    ranking: list[RankedDistance]
    window: int
    protocol: Protocol
    training_share: float
    test_share: float
    faults: Faults


def rank_distances(
    examples: Sequence[Example],
    *,
    window: int = WINDOW,
    protocol: Protocol = "split",
    joints: Sequence[str] | None = None,
    max_windows: int = MAX_WINDOWS,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Relevance:
    """Rank single distances by how well the paper's forest tells normal from abnormal with each."""
    examples = as_binary(examples)
    parts = split_examples(examples, protocol, seed)
    extractor = SkeletonSettings("paper", window, joints).extractor(examples)
    windows = prepare(examples, extractor)

    def by_class(some: Sequence[Example]) -> list[list[Windows]]:
        return [[windows[e] for e in some if (e.label == NORMAL) == n] for n in (True, False)]

    known = [_Sample.of(by_class(fold[0]), extractor, max_windows) for fold in parts]
    unknown = [_Sample.of(by_class(f[1]), extractor, MAX_TEST_WINDOWS // len(parts)) for f in parts]
    truth = np.concatenate([sample.abnormal for sample in unknown])
    if any(len(set(classes)) < 2 for classes in (truth, *(sample.abnormal for sample in known))):
        raise InputError(
            f"Ranking distances needs normal and abnormal recordings of {window} unbroken frames, "
            "both to train and to test on."
        )
    curves = [_mean_curves(group, extractor) for group in by_class(examples)]
    tasks = (
        delayed(_predict)(
            [
                (a.rows[:, :, i], a.abnormal, b.rows[:, :, i])
                for a, b in zip(known, unknown, strict=True)
            ],
            seed,
        )
        for i in range(len(extractor.pairs))
    )
    ranking = []
    for i, predicted in enumerate(Parallel(jobs, return_as="generator")(tasks)):
        name, accuracy = pair_name(extractor.pairs[i]), balanced_accuracy_score(truth, predicted)
        normal_m, abnormal_m = (curve[:, :, i] for curve in curves)
        ranking.append(
            RankedDistance(PAIR_NAMES.index(name) + 1, name, accuracy, normal_m, abnormal_m)
        )
        if progress:
            progress("Testing single distances", i + 1, len(extractor.pairs))
    return Relevance(
        sorted(ranking, key=lambda distance: -distance.accuracy),
        window,
        protocol,
        sum(len(s.rows) for s in known) / sum(s.available for s in known),
        len(truth) / sum(s.available for s in unknown),
        sum((each.cleaned.faults for each in windows.values()), Faults()),
    )


@dataclass(frozen=True)
class _Sample:
    """Windows `[window, frame, distance]`, thinned to as many normal as abnormal."""

    rows: Features
    abnormal: NDArray[np.bool]
    available: int

    @classmethod
    def of(cls, classes: list[list[Windows]], extractor: FeatureExtractor, most: int) -> "_Sample":
        counts = [sum(len(each.ends) for each in group) for group in classes]
        # A left-out subject may show one class alone.
        count = min([max(most // 2, 1), *filter(None, counts)])
        rows = [[w.features for _, w in sample_evenly(group, count)] for group in classes]
        stacked = np.reshape(rows[0] + rows[1], (-1, extractor.window, len(extractor.pairs)))
        return cls(stacked, np.arange(len(stacked)) >= len(rows[0]), sum(counts))


def _predict(parts: list[tuple[Features, NDArray[np.bool], Features]], seed: int) -> NDArray:
    forest = new_forest("paper", seed)
    return np.concatenate([forest.fit(x, y).predict(tests) for x, y, tests in parts if len(tests)])


def _mean_curves(recordings: list[Windows], extractor: FeatureExtractor) -> NDArray[np.floating]:
    """`[(mean, sd), frame, distance]` over one window of each recording.

    Each window starts where the right ankle leads most. Unaligned, the steps would cancel.
    """
    curves = []
    for each in (each for each in recordings if each.ends):
        poses = max((stretch.poses for stretch in each.cleaned.stretches), key=len) * each.scale
        legs = poses[:, leg_columns(extractor.joints)]
        lead = (legs[:, 5] - legs[:, 2]) @ body_axes(legs)[:, 1]
        start = lead[: len(lead) - extractor.window + 1].argmax()
        curves.append(extractor.per_frame(poses[start : start + extractor.window]))
    return np.array([np.mean(curves, axis=0), np.std(curves, axis=0)])
