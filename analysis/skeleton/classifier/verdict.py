"""The verdict on a whole recording, or the reason why there is none."""

from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from gaitbench.analysis.errors import Remedy
from gaitbench.analysis.skeleton.classifier.decision import NORMAL, Decision
from gaitbench.analysis.skeleton.classifier.explanation import (
    Driver,
    departing_leg,
    drivers,
    leg_departures,
)
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.classifier.screening import (
    Findings,
    Reason,
    conclude,
    lacking_joints,
    screen,
    usable_models,
)
from gaitbench.analysis.skeleton.classifier.windows import Windows
from gaitbench.analysis.skeleton.cleaning import Faults, clock_froze
from gaitbench.analysis.skeleton.joints import LEGS, Side
from gaitbench.analysis.skeleton.kinematics.walking import other_than_walking
from gaitbench.analysis.skeleton.recording import Recording, clean

NOTICE = "This is a research aid, not a diagnosis."
_EXPLAINED_WINDOWS = 64  # At least so many; more take longer and name the same distances.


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
    `windows` leaves out the `inconclusive_windows`, which have no label.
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
    drivers: list[Driver] = field(default_factory=list)
    windows: list[WindowVerdict] = field(default_factory=list)
    inconclusive_windows: int = 0

    def __repr__(self) -> str:
        shown = ("label", "reason", "abnormal_score", "side", "runner_up")
        known = {name: value for name in shown if (value := getattr(self, name)) is not None}
        return f"SkeletonVerdict({', '.join(f'{k}={v!r}' for k, v in known.items())})"


def classify(model: SkeletonModel, recording: Recording) -> SkeletonVerdict:
    """Judge a recording: give its label and what drove it, or the reason why it gets none.

    Raises `InputError` only if the recording lacks a leg, or a unit that the model needs.
    """
    usable = usable_models(model, recording.joints)
    if not usable:
        rejection = lacking_joints(model, recording.joints)._asdict()
        return SkeletonVerdict(clean(recording, LEGS).faults, notes=recording.notes, **rejection)
    for chosen in usable:
        windows = Windows.of(recording, chosen.extractor)
        if windows.longest >= model.window:
            break
    verdict = replace(judge(model, windows, 1, chosen, recording.joints), notes=windows.notes)
    if verdict.label is None:
        return verdict
    if chosen is not model:
        missing = [joint for joint in model.joints if joint not in recording.joints]
        lacking = ", ".join(missing) or "some other joints"
        verdict = replace(verdict, explanation=f"Judged by the legs alone, for want of {lacking}.")
    return _explained(verdict, chosen, windows)


def judge(
    model: SkeletonModel,
    windows: Windows,
    hop: int,
    chosen: SkeletonModel | None = None,
    joints: tuple[str, ...] = (),
) -> SkeletonVerdict:
    """Give the verdict of every `hop`-th window of a cleaned recording, with no explanation.

    `chosen` is the model's stand-in for the legs, if the windows are its, and `joints` are then
    the recording's.
    """
    chosen, cleaned = chosen or model, windows.cleaned
    activity = other_than_walking(windows.activities) if windows.activities else None
    found = Findings(clock_froze(cleaned.status), windows.longest, activity, windows.traits, joints)
    if rejection := screen(model, chosen, found):
        return SkeletonVerdict(cleaned.faults, **rejection._asdict())
    verdicts, evidence, weights = [], [], []
    for batch, rows in windows.batches(hop):
        for window, row in zip(batch, chosen.evidence(rows), strict=True):
            if isinstance(own := conclude(chosen, row), Decision):
                verdicts.append(WindowVerdict(*window[:2], own.label, own.abnormal_score))
            evidence.append(row)
            weights.append(window.weight)
    outcome = conclude(chosen, np.average(evidence, axis=0, weights=weights) if evidence else None)
    return SkeletonVerdict(
        cleaned.faults,
        joints=chosen.joints if evidence else (),
        windows=verdicts,
        inconclusive_windows=len(evidence) - len(verdicts),
        **outcome._asdict(),
    )


def _explained(verdict: SkeletonVerdict, model: SkeletonModel, windows: Windows) -> SkeletonVerdict:
    assert verdict.label
    # Sampling the windows beforehand could miss the few in which a walker does not turn.
    hop = max(1, len(verdict.windows) // _EXPLAINED_WINDOWS)
    every = (window.features for window in windows.at(windows.ends))
    rows = np.array(list(islice(every, 0, None, hop)))
    is_abnormal = model.knows_normal and verdict.label != NORMAL
    side = departing_leg(*leg_departures(model, rows)) if is_abnormal else None
    return replace(verdict, side=side, drivers=drivers(model, rows, verdict.label))
