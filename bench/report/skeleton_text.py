"""Verdicts and evaluations in words and tables, which the terminal and the pages both show."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from gaitbench.analysis.skeleton.classifier.decision import ABNORMAL, NORMAL
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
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
MOST_SUBJECTS = 20  # More are not shown one by one, but `--json` has them.
_SHARES = {
    "window_accuracy": "Per window",
    "recording_accuracy": "Per recording",
    "binary_accuracy": "Normal or not",
    "auc": "AUC",
}
_BALANCED = "Accuracies are balanced over the labels; a recording with no verdict counts as wrong."


def percent(share: float) -> str:
    """Write a share as `93.5%`, or a dash for what could not be worked out."""
    return "-" if math.isnan(share) else f"{share:.1%}"


def thinning(share: float, what: str = "training") -> list[str]:
    """Note that the windows were thinned, if they were."""
    return [f"The {what} windows were thinned to {share:.1%} of all."] if share < 0.995 else []


def in_brief(verdict: SkeletonVerdict) -> str:
    """Put a verdict in a few words."""
    if verdict.label is None:
        return f"No verdict ({verdict.reason})"
    return verdict.label + (f", mostly in the {verdict.side} leg" if verdict.side else "")


def of_model(model: SkeletonModel) -> str:
    """Say what a model is, and what it learnt from."""
    learnt = model.training_set
    people = f" of {learnt.subjects} subjects" if learnt.subjects else ""
    source = f" in {learnt.source}" if learnt.source else ""
    labels = ", ".join(model.labels) if model.forest else NORMAL
    return (
        f"Model{f' {model.name}' if model.name else ''}: method {model.method}, window "
        f"{model.window}, {_inputs(model.distance, model.joints)}, trained on {learnt.recordings} "
        f"recordings{people}{source} ({labels})."
    )


def closed_set_note(model: SkeletonModel) -> list[str]:
    """Note that a model cannot tell a gait that it has never seen, if it cannot."""
    is_open = not model.forest or (model.detector and model.knows_normal)
    return (
        [] if is_open else ["This model gives one of its labels even to a gait it has never seen."]
    )


def of_verdict(verdict: SkeletonVerdict, model: SkeletonModel) -> Account:
    """Tell a recording's verdict and what drove it."""
    said = [f"{in_brief(verdict)}."]
    if verdict.abnormal_score is not None:
        said.append(f"Abnormal score {verdict.abnormal_score:.2f} (abnormal above 0.5).")
    if verdict.drivers:
        agreeing = sum(window.label == verdict.label for window in verdict.windows)
        judged = len(verdict.windows) + verdict.inconclusive_windows
        said.append(f"{agreeing} of {judged} windows agree.")
    if verdict.runner_up:
        unnamed = verdict.label == ABNORMAL and ABNORMAL not in model.labels
        kind = "It is of no trained kind; the nearest is" if unnamed else "The runner-up is"
        said.append(f"{kind} {verdict.runner_up}.")
    if verdict.explanation:
        said.append(advising(verdict.explanation, verdict.remedies))
    rows = [(d.distance, d.direction, d.side, f"{d.share:.0%}") for d in verdict.drivers]
    listing = Listing("What drove it", ("Distance", "Direction", "Side", "Share"), rows, 3)
    notes = [of_model(model), *closed_set_note(model), *verdict.notes, str(verdict.faults), NOTICE]
    return Account(" ".join(said), [listing] if rows else [], notes)


def of_evaluation(evaluation: "SkeletonEvaluation") -> Account:
    """Tell a cross-validation, by subject, by speed and by label."""
    scores, settings, labels = evaluation.scores, evaluation.settings, evaluation.labels
    bounds = evaluation.intervals
    shown = [name for name in _SHARES if not math.isnan(getattr(scores, name))]
    ranges = {name: " to ".join(map(percent, pair)) for name, pair in bounds.items()}
    overall = [(_SHARES[name], percent(getattr(scores, name)), ranges[name]) for name in shown]
    by_label = [
        (label, percent(share), " to ".join(map(percent, ends)))
        for label, (share, *ends) in evaluation.by_label.items()
    ]

    def broken_down(title: str, by: str, groups: Mapping[str, "Scores"]) -> Listing:
        header = (by, "Files", "No verdict", *(_SHARES[name] for name in shown))
        rows = [
            (key, str(s.recordings), str(s.no_verdict), *(percent(getattr(s, n)) for n in shown))
            for key, s in groups.items()
        ]
        return Listing(title, header, rows)

    subjects = evaluation.by_subject
    speeds = {f"{speed:.2f}x": each for speed, each in evaluation.by_speed.items()}
    counts = zip(labels, evaluation.confusion.tolist(), strict=True)
    listings = [
        Listing("Overall", ("", "Accuracy", "95% interval"), overall),
        Listing("By label", ("Label", "Named correctly", "95% interval"), by_label),
        *([broken_down("By subject", "Subject", subjects)] * (len(subjects) <= MOST_SUBJECTS)),
        broken_down("With the tests at another pace", "Pace", speeds),
        Listing(
            "Recordings by label (rows) and verdict (columns)",
            ("", *labels, "none"),
            [(label, *map(str, row)) for label, row in counts if any(row)],
        ),
    ]
    reasons = Counter(outcome.reason for outcome in evaluation.outcomes[1] if outcome.reason)
    unjudged = ", ".join(f"{reason} {count}" for reason, count in reasons.items())
    trained_on = "normal walks alone" if evaluation.normal_only else f"{len(by_label)} labels"
    protocol = PROTOCOLS[evaluation.protocol]
    if evaluation.folds:
        protocol = f"leaving out each of {evaluation.folds} groups of subjects"
    guessing = [f"Guessing would give {percent(1 / len(by_label))}."] if len(by_label) > 1 else []
    return Account(
        f"{percent(scores.recording_accuracy)} per recording (95% interval "
        f"{ranges['recording_accuracy']}) and {percent(scores.window_accuracy)} per window, "
        f"{protocol}.",
        listings,
        [
            f"Method {settings.method}, window {settings.window}, "
            f"{_inputs(settings.distance, settings.joints or ())}, seed {settings.seed}, trained "
            f"on {trained_on}.",
            _BALANCED,
            *guessing,
            *([f"No verdict: {unjudged}."] if unjudged else []),
            *thinning(evaluation.training_share),
            *thinning(evaluation.test_share, "test"),
            str(evaluation.faults),
            NOTICE,
        ],
    )


def of_windows(evaluations: Sequence["SkeletonEvaluation"]) -> Account:
    """Tabulate accuracy against window size, beside the paper's."""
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
    """List the best `count` single distances."""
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


def _inputs(distance: str | None, joints: Sequence[str]) -> str:
    return f"distance {distance}" if distance else f"{len(joints)} joints"
