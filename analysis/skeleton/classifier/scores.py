"""Balanced accuracies of test recordings, and how far they can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, t as student
from sklearn.metrics import roc_auc_score

from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.cleaning import Faults

CONFIDENCE = 0.95
SHARES = ("window_accuracy", "recording_accuracy", "binary_accuracy", "auc")


@dataclass(frozen=True)
class Prediction:
    """What became of one test recording. `label` is None if it got no verdict, for `reason`."""

    name: str
    subject: str
    truth: str
    label: str | None
    abnormal_score: float
    windows: int
    windows_right: int
    faults: Faults
    walk: str = ""
    reason: str | None = None


@dataclass(frozen=True)
class Scores:
    """Accuracies are balanced over the labels. A recording with no verdict counts as wrong.

    `binary_accuracy` asks only whether normal was told from abnormal. `auc` is that of the
    abnormal score, over the recordings that have one. What cannot be worked out is NaN.
    """

    recordings: int
    no_verdict: int
    window_accuracy: float
    recording_accuracy: float
    binary_accuracy: float
    auc: float

    @classmethod
    def of(cls, outcomes: Sequence[Prediction]) -> "Scores":
        """Pool the outcomes."""
        judged = [o for o in outcomes if o.label is not None]
        abnormal = [o.truth != NORMAL for o in judged]
        scores = [o.abnormal_score for o in judged]
        detected = [
            (
                o.truth == NORMAL,
                o.label is not None and (o.label == NORMAL) == (o.truth == NORMAL),
                1,
            )
            for o in outcomes
        ]
        return cls(
            len(outcomes),
            len(outcomes) - len(judged),
            _balanced([(o.truth, o.windows_right, o.windows) for o in judged]),
            _balanced([(o.truth, o.label == o.truth, 1) for o in outcomes]),
            _balanced(detected) if any(map(np.isfinite, scores)) else np.nan,
            float(roc_auc_score(abnormal, scores))
            if len(set(abnormal)) == 2 and np.isfinite(scores).all()
            else np.nan,
        )


def intervals(outcomes: Sequence[Prediction]) -> dict[str, tuple[float, float]]:
    """Give a confidence interval for each of `SHARES`.

    One person's recordings succeed or fail together. So this is Wilson's interval for as many
    trials as would vary as much as the subjects do (by the jackknife), and at most one a walk.
    """
    walks = [(o.subject, o.truth, o.walk) for o in outcomes]
    subjects = [o.subject for o in outcomes]
    clusters: Sequence[object] = subjects if len(set(subjects)) > 1 else walks
    count = len(set(clusters))
    if count < 2:
        return dict.fromkeys(SHARES, (np.nan, np.nan))
    whole = Scores.of(outcomes)
    without = [
        Scores.of([o for o, own in zip(outcomes, clusters, strict=True) if own != cluster])
        for cluster in dict.fromkeys(clusters)
    ]
    tail = (1 + CONFIDENCE) / 2
    z, widening = norm.ppf(tail), student.ppf(tail, count - 1) / norm.ppf(tail)
    found = {}
    for name in SHARES:
        share, trials = getattr(whole, name), float(len(set(walks)))
        others = np.array([getattr(each, name) for each in without])
        others = others[np.isfinite(others)]
        if len(others) and (variance := (count - 1) * others.var() * widening**2) > 1e-12:
            trials = min(trials, max(share * (1 - share) / variance, 1))
        centre, scale = share + z**2 / (2 * trials), 1 + z**2 / trials
        half = z * np.sqrt(share * (1 - share) / trials + z**2 / (4 * trials**2))
        low, high = np.clip([(centre - half) / scale, (centre + half) / scale], 0, 1).tolist()
        found[name] = (low, high)
    return found


def _balanced(counts: Sequence[tuple[object, int, int]]) -> float:
    """The mean over classes of the share that was right, from rows of (class, right, tried)."""
    totals: dict[object, NDArray[np.floating]] = defaultdict(lambda: np.zeros(2))
    for kind, right, tried in counts:
        totals[kind] += (right, tried)
    return float(np.mean([right / tried for right, tried in totals.values()])) if totals else np.nan
