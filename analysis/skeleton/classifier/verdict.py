"""The verdict on a whole recording, or the reason why there is none."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import Remedy
from gaitbench.analysis.skeleton.classifier.explanation import Evidence, departing_leg, drivers
from gaitbench.analysis.skeleton.classifier.features import Features, WindowStatistics
from gaitbench.analysis.skeleton.classifier.model import (
    ABNORMAL,
    NORMAL,
    Decision,
    SkeletonModel,
    score_of,
)
from gaitbench.analysis.skeleton.classifier.proportions import FEWEST_TO_TELL, Traits
from gaitbench.analysis.skeleton.classifier.windows import Windows
from gaitbench.analysis.skeleton.cleaning import RATE_HZ, Faults, clock_froze
from gaitbench.analysis.skeleton.joints import LEGS, Side
from gaitbench.analysis.skeleton.kinematics.walking import other_than_walking
from gaitbench.analysis.skeleton.recording import Recording

NOTICE = "This is a research aid, not a diagnosis."
EXPLAINED_WINDOWS = 64

Reason = Literal["frozen-clock", "too-short", "not-walking", "other-system", "missing-joints"]


class Obstacle(NamedTuple):
    """Why a model cannot judge a recording."""

    reason: Reason
    explanation: str
    remedies: tuple[Remedy, ...] = ()


@dataclass(frozen=True)
class WindowVerdict:
    """The verdict on the window that ends at `frame`, `time_s` after the first sound frame."""

    frame: int
    time_s: float
    label: str
    abnormal_score: float | None


@dataclass(frozen=True)
class SkeletonVerdict:
    """Either a `label` or the `reason` for none. `explanation` says more, where there is more.

    `abnormal_score` is above 0.5 unless the label is `normal`. `side` is a leg that clearly
    departs from normal gait, and `joints` are those that were judged. `notes` are the reader's.
    """

    faults: Faults
    label: str | None = None
    abnormal_score: float | None = None
    runner_up: str | None = None
    reason: Reason | None = None
    explanation: str | None = None
    remedies: tuple[Remedy, ...] = ()
    side: Side | None = None
    joints: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    drivers: list[Evidence] = field(default_factory=list)
    windows: list[WindowVerdict] = field(default_factory=list)

    def __repr__(self) -> str:
        shown = ("label", "reason", "abnormal_score", "side", "runner_up")
        known = {name: value for name in shown if (value := getattr(self, name)) is not None}
        return f"SkeletonVerdict({', '.join(f'{k}={v!r}' for k, v in known.items())})"


def classify(model: SkeletonModel, recording: Recording) -> SkeletonVerdict:
    """Judge a recording. Raises `InputError` only if it lacks a leg, or a unit that is needed."""
    return replace(_verdict(model, recording), notes=recording.notes)


def _verdict(model: SkeletonModel, recording: Recording) -> SkeletonVerdict:
    legs = model.legs or model
    if missing := [joint for joint in model.joints if joint not in recording.joints]:
        windows = Windows.of(recording, WindowStatistics(LEGS, model.window))
    elif not len(windows := Windows.of(recording, model.describer)) and model.legs:
        windows = Windows.of(recording, legs.describer)  # Some other joint is mostly lost.
    faults, chosen = windows.cleaned.faults, model if windows.describer is model.describer else legs
    if obstacle := _not_a_walk(windows):
        return SkeletonVerdict(faults, **obstacle._asdict())
    if obstacle := unlike_training(model, windows.traits, missing):
        if legs.portable:
            carried = _judged(legs, Windows.of(recording, legs.describer), 1, carried=True)
            if carried.label == NORMAL:
                cleared = "Only the legs' symmetry and rough range of motion were judged."
                return replace(carried, explanation=f"{obstacle.explanation} {cleared}")
        return SkeletonVerdict(faults, **obstacle._asdict())
    verdict = _explained(_judged(chosen, windows, 1), chosen, windows)
    if verdict.label and chosen is not model:
        lacking = ", ".join(missing) or "some other joints"
        return replace(verdict, explanation=f"Judged by the legs alone, for want of {lacking}.")
    return verdict


def judge(model: SkeletonModel, windows: Windows, hop: int) -> SkeletonVerdict:
    """For evaluations: the verdict by every `hop`-th window, with no stand-in and no drivers."""
    if obstacle := _not_a_walk(windows) or unlike_training(model, windows.traits, []):
        return SkeletonVerdict(windows.cleaned.faults, **obstacle._asdict())
    return _judged(model, windows, hop)


def unlike_training(model: SkeletonModel, traits: Traits, missing: list[str]) -> Obstacle | None:
    """What keeps a model's labels from a skeleton with these traits and without these joints."""
    if mismatch := model.proportions.mismatch(traits, in_doubt=bool(missing)):
        return Obstacle(
            "other-system",
            f"Its skeleton is not built like those that the model learnt from ({mismatch}).",
            (Remedy("learn from this system's recordings", command="skeleton train"),),
        )
    if missing and not (model.legs and model.proportions.comparable(traits) >= FEWEST_TO_TELL):
        joints = ",".join(["legs", *(j for j in model.joints if j not in (*LEGS, *missing))])
        return Obstacle(
            "missing-joints",
            f"It has no {', '.join(missing)}, which the model uses.",
            (
                Remedy("name them in a table", "joint_map"),
                Remedy("make a model without them", "joints", joints, command="skeleton train"),
            ),
        )
    return None


def weigh(model: SkeletonModel, rows: Features, *, carried: bool) -> NDArray[np.floating]:
    """Evidence for `decide`: the model's own, or what is `carried` over to another system."""
    return model.carried_excess(rows) if carried else model.evidence(rows)


def decide(model: SkeletonModel, evidence: NDArray[np.floating], *, carried: bool) -> Decision:
    """From a row of `weigh`, or a weighted mean of rows."""
    if not carried:
        return model.decide(evidence)
    score = score_of(float(evidence))
    return Decision(ABNORMAL if score > 0.5 else NORMAL, score)


def _not_a_walk(windows: Windows) -> Obstacle | None:
    window, cleaned = windows.describer.window, windows.cleaned
    if clock_froze(cleaned.status):
        return Obstacle("frozen-clock", "Its frames kept coming while its clock stood still.")
    if not len(windows):
        longest = max((len(stretch.poses) for stretch in cleaned.stretches), default=0)
        return Obstacle(
            "too-short",
            f"Its longest unbroken stretch has {longest} frames at 30 a second, and {window} "
            f"({window / RATE_HZ:.1f} s) are needed.",
        )
    if doing := other_than_walking(windows.activities):
        return Obstacle("not-walking", f"The subject mostly {doing}.")
    return None


def _judged(
    model: SkeletonModel, windows: Windows, hop: int, *, carried: bool = False
) -> SkeletonVerdict:
    verdicts, evidence, weights = [], [], []
    for batch, rows in windows.batches(hop):
        for window, row in zip(batch, weigh(model, rows, carried=carried), strict=True):
            label, score, _ = decide(model, row, carried=carried)
            if label == NORMAL or not carried:
                verdicts.append(WindowVerdict(window.frame, window.time_s, label, score))
            evidence.append(row)
            weights.append(window.weight)
    faults = windows.cleaned.faults
    if not evidence:
        why = "The subject stands or turns in every window."
        return SkeletonVerdict(faults, reason="not-walking", explanation=why)
    decision = decide(model, np.average(evidence, axis=0, weights=weights), carried=carried)
    return SkeletonVerdict(faults, *decision, joints=model.joints, windows=verdicts)


def _explained(verdict: SkeletonVerdict, model: SkeletonModel, windows: Windows) -> SkeletonVerdict:
    if verdict.label is None:
        return verdict
    # Thinning could skip the few windows in which a long recording's walker walks.
    hop = max(1, len(verdict.windows) // EXPLAINED_WINDOWS)
    rows = np.array([w.features for i, w in enumerate(windows.every(1)) if i % hop == 0])
    side = departing_leg(model, rows) if model.knows_normal and verdict.label != NORMAL else None
    return replace(verdict, side=side, drivers=drivers(model, rows, verdict.label))
