"""The one decision tree by which files and streams get a label, or a reason for none.

1. `usable_models`: which of a model and its stand-in for the legs have the joints they need?
2. `screen`: is this a walk, long enough, and from the capture system that the model knows?
3. `conclude`: what does the evidence of its windows say?
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import Remedy
from gaitbench.analysis.skeleton.classifier.decision import Decision, Evidence, decide
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.classifier.proportions import Traits
from gaitbench.analysis.skeleton.cleaning import RATE_HZ
from gaitbench.analysis.skeleton.joints import LEGS

Reason = Literal[
    "frozen-clock", "too-short", "not-walking", "other-system", "missing-joints", "inconclusive"
]


class Rejection(NamedTuple):
    """Why a model gives no label."""

    reason: Reason
    explanation: str
    remedies: tuple[Remedy, ...] = ()


class Findings(NamedTuple):
    """What is known of a whole recording, or of a stream's last three seconds.

    `longest` counts the frames of the longest unbroken stretch, at 30 a second. `activity` is what
    the subject does instead of walking, if anything, and `joints` are those that were tracked.
    """

    clock_frozen: bool
    longest: int
    activity: str | None
    traits: Traits
    joints: Sequence[str]


def usable_models(model: SkeletonModel, joints: Sequence[str]) -> list[SkeletonModel]:
    """List the models to try in turn, until one finds a whole window of its joints."""
    return [each for each in (model, model.legs) if each and set(each.joints) <= set(joints)]


def screen(model: SkeletonModel, chosen: SkeletonModel, found: Findings) -> Rejection | None:
    """Give the first reason why `chosen`, one of the model's `usable_models`, must not judge."""
    if found.clock_frozen:
        return Rejection("frozen-clock", "Its frames kept coming while its clock stood still.")
    if found.longest < model.window:
        return Rejection(
            "too-short",
            f"Its longest unbroken stretch has {found.longest} frames at 30 a second, and "
            f"{model.window} ({model.window / RATE_HZ:.1f} s) are needed.",
        )
    if found.activity:
        return Rejection("not-walking", f"The subject mostly {found.activity}.")
    if not model.proportions.distance(found.traits) <= 1:
        return Rejection(
            "other-system",
            "It seems to come from another capture system than the model's training set "
            f"({model.proportions.greatest_difference(found.traits)}).",
            (Remedy("train a model on this system's recordings", command="skeleton train"),),
        )
    if chosen is not model and not model.proportions.reach_beyond_legs(found.traits):
        return lacking_joints(model, found.joints)
    return None


def lacking_joints(model: SkeletonModel, joints: Sequence[str]) -> Rejection:
    """Say which joints the model misses, and which model would serve instead."""
    missing = [joint for joint in model.joints if joint not in joints]
    missing = missing or [joint for joint in model.joints if joint not in LEGS]  # Named, but lost.
    shared = ["legs", *(joint for joint in model.joints if joint not in (*LEGS, *missing))]
    return Rejection(
        "missing-joints",
        f"It has no {', '.join(missing)}, which the model uses.",
        (
            Remedy("name them in a table", "joint_map"),
            Remedy("make a model without them", "joints", ",".join(shared), "skeleton train"),
        ),
    )


def conclude(model: SkeletonModel, evidence: NDArray[np.floating] | None) -> Decision | Rejection:
    """Decide on a row of `model.evidence` or a mean of rows; None if no window had features."""
    if evidence is None:
        return Rejection("not-walking", "The subject stands or turns in every window.")
    return decide(model.labels, Evidence.of(evidence)) or Rejection(
        "inconclusive",
        "It lies outside normal gait, but no further than noise or a low frame rate could put it.",
    )
