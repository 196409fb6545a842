"""Verdicts and evaluations in words and tables, which the terminal and the pages both show."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gaitbench.analysis.skeleton.classifier.model import ABNORMAL, NORMAL, SkeletonModel
from gaitbench.analysis.skeleton.classifier.verdict import NOTICE, SkeletonVerdict
from gaitbench.bench.report.remedies import advising
from gaitbench.bench.report.skeleton_account import Account, Listing

if TYPE_CHECKING:  # These import scikit-learn, which a verdict does not need.
    from gaitbench.analysis.skeleton.classifier.evaluation import SkeletonEvaluation
    from gaitbench.analysis.skeleton.classifier.relevance import Relevance
    from gaitbench.analysis.skeleton.classifier.scores import Scores

PROTOCOLS = {"subject": "leaving one subject out", "split": "training on two walks of each kind"}
# Meng et al. 2016, on their DAI recordings.
PAPER_ACCURACY = {
    "split": {1: 0.81, 42: 0.9423, 60: 0.9847},
    "subject": {1: 0.7319, 42: 0.8872, 60: 0.9797},
}
_BALANCED = "Accuracies are balanced over the labels; a recording with no verdict counts as wrong."


def percent(share: float) -> str:
    """Such as `93.5%`, or a dash for what could not be worked out."""
    return "-" if math.isnan(share) else f"{share:.1%}"


def thinning(share: float, what: str = "training") -> list[str]:
    """A note that the windows were thinned, if they were."""
    return [f"The {what} windows were thinned to {share:.1%} of all."] if share < 0.995 else []


def gist(verdict: SkeletonVerdict) -> str:
    """A verdict in a few words."""
    if verdict.label is None:
        return f"No verdict ({verdict.reason})"
    return verdict.label + (f", mostly in the {verdict.side} leg" if verdict.side else "")


def of_model(model: SkeletonModel) -> str:
    """What a model is, and what it learnt from."""
    corpus = model.corpus
    people = f" of {corpus.subjects} subjects" if corpus.subjects else ""
    source = f" in {corpus.source}" if corpus.source else ""
    labels = ", ".join(model.labels) if model.forest else NORMAL
    return (
        f"Model{f' {model.name}' if model.name else ''}: method {model.method}, window "
        f"{model.window}, {len(model.joints)} joints, trained on {corpus.recordings} recordings"
        f"{people}{source} ({labels})."
    )


def limits_of(model: SkeletonModel) -> list[str]:
    """A note that a model cannot tell a gait that it has never seen, if it cannot."""
    is_open = not model.forest or (model.departure and model.knows_normal)
    return (
        [] if is_open else ["This model gives one of its labels even to a gait it has never seen."]
    )


def of_verdict(verdict: SkeletonVerdict, model: SkeletonModel) -> Account:
    """A recording's verdict and what drove it."""
    said = [f"{gist(verdict)}."]
    if verdict.abnormal_score is not None:
        said.append(f"Abnormal score {verdict.abnormal_score:.2f} (abnormal above 0.5).")
    if verdict.drivers:
        agreeing = sum(window.label == verdict.label for window in verdict.windows)
        said.append(f"{agreeing} of {len(verdict.windows)} windows agree.")
    if verdict.runner_up:
        unnamed = verdict.label == ABNORMAL and ABNORMAL not in model.labels
        kind = "It is of no trained kind; the nearest is" if unnamed else "The runner-up is"
        said.append(f"{kind} {verdict.runner_up}.")
    if verdict.explanation:
        said.append(advising(verdict.explanation, verdict.remedies))
    rows = [(d.distance, d.direction, d.side, f"{d.share:.0%}") for d in verdict.drivers]
    listing = Listing("What drove it", ("Distance", "Direction", "Side", "Share"), rows, 3)
    notes = [of_model(model), *limits_of(model), *verdict.notes, str(verdict.faults), NOTICE]
    return Account(" ".join(said), [listing] if rows else [], notes)


def of_evaluation(evaluation: "SkeletonEvaluation") -> Account:
    """A cross-validation, by subject, by speed and by label."""
    scores, settings, labels = evaluation.scores, evaluation.settings, evaluation.labels
    header = ("Files", "No verdict", "Per window", "Per recording", "Normal or not", "AUC")
    subjects = [*evaluation.by_subject.items(), ("All", scores)]
    speeds = [(f"{speed:.2f}x", each) for speed, each in evaluation.by_speed.items()]
    counts = zip(labels, evaluation.confusion.tolist(), strict=True)
    bounds = evaluation.intervals
    ranges = {name: " to ".join(map(percent, pair)) for name, pair in bounds.items()}
    titles = dict(zip(bounds, header[2:], strict=True))
    overall = [(titles[n], percent(getattr(scores, n)), ranges[n]) for n in bounds]
    reasons = Counter(outcome.reason for outcome in evaluation.outcomes[1] if outcome.reason)
    unjudged = ", ".join(f"{reason} {count}" for reason, count in reasons.items())
    trained = {outcome.truth for outcome in evaluation.outcomes[1]}
    listings = [
        Listing("Overall", ("", "Accuracy", "95% interval"), overall),
        Listing("By subject", ("Subject", *header), [_row(*item) for item in subjects]),
        Listing("With the tests at another pace", ("Pace", *header), [_row(*s) for s in speeds]),
        Listing(
            "Recordings by label (rows) and verdict (columns)",
            ("", *labels, "none"),
            [(label, *map(str, row)) for label, row in counts if any(row)],
        ),
    ]
    trained_on = "normal walks alone" if evaluation.normal_only else f"{len(trained)} labels"
    return Account(
        f"{percent(scores.recording_accuracy)} per recording (95% interval "
        f"{ranges['recording_accuracy']}) and {percent(scores.window_accuracy)} per window, "
        f"{PROTOCOLS[evaluation.protocol]}.",
        listings,
        [
            f"Method {settings.method}, window {settings.window}, {len(settings.joints or ())} "
            f"joints, seed {settings.seed}, trained on {trained_on}.",
            _BALANCED,
            *([f"No verdict: {unjudged}."] if unjudged else []),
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
