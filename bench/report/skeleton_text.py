"""Skeleton results in words and tables, which the terminal and the pages both show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gaitbench.analysis.skeleton.model import NORMAL
from gaitbench.analysis.skeleton.verdict import NOTICE, SkeletonVerdict

if TYPE_CHECKING:  # These import scikit-learn, which a verdict does not need.
    from gaitbench.analysis.skeleton.evaluation import Scores, SkeletonEvaluation
    from gaitbench.analysis.skeleton.relevance import Relevance

PROTOCOLS = {"subject": "leaving one subject out", "split": "training on two walks of each kind"}
# Meng et al. 2016, on their DAI recordings.
PAPER_ACCURACY = {
    "split": {1: 0.81, 42: 0.9423, 60: 0.9847},
    "subject": {1: 0.7319, 42: 0.8872, 60: 0.9797},
}
_BALANCED = "Accuracies are balanced over the labels; a recording with no verdict counts as wrong."
_SIDES = {"left": "mostly on the left", "right": "mostly on the right", "both": "on no clear side"}


@dataclass(frozen=True)
class Listing:
    """A table of text. The first `text_columns` are names, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True)
class Account:
    """A result: its gist, its tables, and what must be known to judge it."""

    headline: str
    listings: list[Listing]
    notes: list[str]


def percent(share: float) -> str:
    """Such as `93.5%`, or a dash for what could not be worked out."""
    return "-" if math.isnan(share) else f"{share:.1%}"


def thinning(share: float, what: str = "training") -> list[str]:
    """A note that the windows were thinned, if they were."""
    return [f"The {what} windows were thinned to {share:.1%} of all."] if share < 0.995 else []


def of_verdict(verdict: SkeletonVerdict) -> Account:
    """A recording's verdict and what drove it."""
    side = f", {_SIDES[verdict.side]}" if verdict.side else ""
    flagged = sum(window.label != NORMAL for window in verdict.windows)
    rows = [(d.distance, d.direction, d.side, f"{d.share:.0%}") for d in verdict.drivers]
    return Account(
        f"{verdict.label}{side}. Abnormal score {verdict.abnormal_score:.2f} (abnormal above 0.5); "
        f"{flagged} of {len(verdict.windows)} windows are abnormal.",
        [Listing("What drove it", ("Distance", "Direction", "Side", "Share"), rows, 3)],
        [str(verdict.faults), NOTICE],
    )


def of_evaluation(evaluation: "SkeletonEvaluation") -> Account:
    """A cross-validation, by subject, by speed and by label."""
    scores, settings, labels = evaluation.scores, evaluation.settings, evaluation.labels
    header = ("Files", "No verdict", "Per window", "Per recording", "Normal or not", "AUC")
    subjects = [*evaluation.by_subject.items(), ("All", scores)]
    speeds = [(f"{speed:.2f}x", each) for speed, each in evaluation.by_speed.items()]
    counts = zip(labels, evaluation.confusion.tolist(), strict=True)
    listings = [
        Listing("By subject", ("Subject", *header), [_row(*item) for item in subjects]),
        Listing("With the tests at another pace", ("Pace", *header), [_row(*s) for s in speeds]),
        Listing(
            "Recordings by label (rows) and verdict (columns)",
            ("", *labels, "none"),
            [(label, *map(str, row)) for label, row in counts],
        ),
    ]
    trained_on = "normal walks alone" if evaluation.normal_only else f"{len(labels)} labels"
    return Account(
        f"{percent(scores.recording_accuracy)} per recording and {percent(scores.window_accuracy)} "
        f"per window, {PROTOCOLS[evaluation.protocol]}.",
        listings,
        [
            f"Method {settings.method}, window {settings.window}, {len(settings.joints or ())} "
            f"joints, seed {settings.seed}, trained on {trained_on}.",
            _BALANCED,
            *thinning(evaluation.training_share),
            *thinning(evaluation.test_share, "test"),
            str(evaluation.faults),
            NOTICE,
        ],
    )


def of_windows(evaluations: Sequence["SkeletonEvaluation"]) -> Account:
    """Accuracy against window size, beside the paper's."""
    header = ("Window", "Per window", "Per recording", "No verdict", "Trained on", "Paper")
    listings = []
    for protocol in dict.fromkeys(evaluation.protocol for evaluation in evaluations):
        rows = [
            (
                str(e.settings.window),
                percent(e.scores.window_accuracy),
                percent(e.scores.recording_accuracy),
                str(e.scores.no_verdict),
                percent(e.training_share),
                percent(PAPER_ACCURACY[protocol].get(e.settings.window or 0, math.nan)),
            )
            for e in evaluations
            if e.protocol == protocol
        ]
        listings.append(Listing(PROTOCOLS[protocol].capitalize(), header, rows))
    return Account(
        f"Normal against abnormal gait by the {evaluations[0].settings.method} method.",
        listings,
        [
            _BALANCED,
            "“Trained on” is the share of training windows left after thinning.",
            "The paper's figures are from its own recordings, which are not available, and so "
            "are unchecked.",
            str(evaluations[-1].faults),
        ],
    )


def of_relevance(relevance: "Relevance", count: int) -> Account:
    """The best `count` single distances."""
    best = relevance.ranking[0]
    rows = [
        (d.name, str(d.number), str(rank), percent(d.accuracy))
        for rank, d in enumerate(relevance.ranking[:count], start=1)
    ]
    return Account(
        f"{best.name} (No. {best.number}) tells the gaits apart best: {percent(best.accuracy)} "
        f"of {relevance.window}-frame windows, {PROTOCOLS[relevance.protocol]}.",
        [Listing("Single distances", ("Distance", "No.", "Rank", "Balanced accuracy"), rows)],
        [
            *thinning(relevance.training_share),
            *thinning(relevance.test_share, "test"),
            str(relevance.faults),
        ],
    )


def _row(name: str, scores: "Scores") -> list[str]:
    shares = (scores.window_accuracy, scores.recording_accuracy, scores.binary_accuracy)
    auc = "-" if math.isnan(scores.auc) else f"{scores.auc:.3f}"
    return [name, str(scores.recordings), str(scores.no_verdict), *map(percent, shares), auc]
