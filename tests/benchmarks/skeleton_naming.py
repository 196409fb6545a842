"""Choose the limits for naming a gait and a leg, by nested cross-validation over the GIST subjects.

For each subject, a limit is chosen on the other six, each of them judged by a model that has seen
neither. Then the subject is judged by that limit, on trained gaits and on gaits that were left out
of training. The limits that ship are those chosen in the same way on all seven.
"""

from collections import Counter, namedtuple
from dataclasses import replace
from itertools import combinations, product

import numpy as np
from skeleton_data import examples

from gaitbench.analysis.skeleton.classifier import explanation
from gaitbench.analysis.skeleton.classifier.decision import LEAST_LIKENESS, NORMAL, Evidence, decide
from gaitbench.analysis.skeleton.classifier.training import SkeletonSettings, fit, prepare
from gaitbench.analysis.skeleton.joints import JOINTS

SETTINGS = SkeletonSettings(max_windows=2400)  # Fewer than the default, for the sake of 43 models.
LIMITS = np.arange(0, 1.01, 0.05).round(2).tolist()
BUDGET = 0.02  # The share of all recordings that may lose their right name to plain `abnormal`.
GROUPS = (("1", "4", "7"), ("2", "8"), ("5", "10"))
SIDE_LIMITS = list(product((1.5, 1.75, 2.0, 2.25, 2.5), (1.4, 1.5, 1.6, 1.7, 1.8, 2.0)))
# The set does not say which leg is affected, but wherever knee bend tells, it is the right one
# (skeleton_guards.py sides). So a left leg counts as an error, and this share of them is allowed.
SIDE_BUDGET = 0.01

Row = namedtuple("Row", "subject label labels evidence legs")


def hands_on_hips(example):
    """The same walk with a habit that nobody in the set has. GIST's x points to the right."""
    points = example.recording.positions.copy()
    for side, outward in (("Left", -1), ("Right", 1)):
        shoulder, elbow, wrist, hip = (
            JOINTS.index(part + side) for part in ("Shoulder", "Elbow", "Wrist", "Hip")
        )
        points[:, wrist] = points[:, hip] + [0.08 * outward, 0, 0.1]
        points[:, elbow] = (points[:, shoulder] + points[:, wrist]) / 2 + [0.13 * outward, 0, 0]
    return replace(example, recording=replace(example.recording, positions=points))


def features(prepared):
    """Every twelfth window's features and weights, for the recordings that have any."""
    windows = {example: list(each.at(each.ends[::12])) for example, each in prepared.items()}
    return {
        example: (np.array([w.features for w in some]), [w.weight for w in some])
        for example, some in windows.items()
        if some
    }


def gather_evidence():
    """A `Row` for each recording, by what was left out of training."""
    everything = examples()
    extractor = SETTINGS.extractor(everything)
    prepared = prepare(everything, extractor)
    plain = features(prepared)
    habit = features(prepare([hands_on_hips(e) for e in everything[::5]], extractor))

    def tested(subjects, sets, gait=None):
        known = {e: w for e, w in prepared.items() if e.subject not in subjects and e.label != gait}
        model = fit(known, SETTINGS)
        return [
            [
                Row(
                    e.subject,
                    e.label,
                    model.labels,
                    np.average(model.evidence(rows), 0, weights),
                    explanation.leg_departures(model, rows),
                )
                for e, (rows, weights) in each.items()
                if e.subject in subjects and gait in (None, e.label)
            ]
            for each in sets
        ]

    subjects = sorted({example.subject for example in everything})
    left_out = [*combinations(subjects, 1), *combinations(subjects, 2)]
    gaits = sorted({example.label for example in everything} - {NORMAL})
    trained = {some: tested(some, (plain, habit)) for some in left_out}
    untrained = [row for gait in gaits for some in GROUPS for row in tested(some, [plain], gait)[0]]
    return subjects, trained, untrained


def answers(rows, limit):
    decisions = (decide(row.labels, Evidence.of(row.evidence), limit) for row in rows)
    return [decision.label if decision else None for decision in decisions]


def accuracy(rows, limit):
    return np.mean(np.array(answers(rows, limit)) == [row.label for row in rows])


def choose(rows):
    """The highest limit whose cost in accuracy stays within the budget."""
    enough = accuracy(rows, -np.inf) - BUDGET
    return next(limit for limit in reversed(LIMITS) if accuracy(rows, limit) >= enough)


def sides(rows, limits):
    legs = (row.legs for row in rows if row.label != NORMAL)
    return Counter(explanation.departing_leg(*each, *limits) for each in legs)


def choose_sides(rows):
    """The limits that name most right legs, while the left ones stay within the budget."""
    named = {limits: sides(rows, limits) for limits in SIDE_LIMITS}
    safe = [k for k, n in named.items() if n["left"] <= SIDE_BUDGET * (n["left"] + n["right"])]
    return max(safe, key=lambda limits: named[limits]["right"])


def report(subjects, trained, untrained):
    right, with_habit, unknown, legs = [], [], Counter(), Counter()
    for subject in subjects:
        pairs = [sets for some, sets in trained.items() if len(some) == 2 and subject in some]
        plain, habit = (
            [row for sets in pairs for row in sets[kind] if row.subject != subject]
            for kind in (0, 1)
        )
        limit, side_limits = choose(plain + habit), choose_sides(plain)
        right.append(accuracy(trained[subject,][0], limit))
        with_habit += [accuracy([r], limit) for r in trained[subject,][1] if r.label != NORMAL]
        unknown.update(answers([row for row in untrained if row.subject == subject], limit))
        legs += sides(trained[subject,][0], side_limits)
        print(f"Subject {subject}: {right[-1]:.1%} with {limit}; sides by {side_limits}")
    misnamed = unknown.total() - sum(unknown[label] for label in (NORMAL, "abnormal", None))
    print(f"Trained gaits: {np.mean(right):.1%} named.")
    print(f"Abnormal gaits with hands on hips: {np.mean(with_habit):.1%} named.")
    print(
        f"Untrained gaits, of {unknown.total()}: {unknown[NORMAL]} normal, {unknown['abnormal']} "
        f"abnormal, {unknown[None]} inconclusive, {misnamed} misnamed."
    )
    print(f"Sides, of {legs.total()}: {legs['right']} right and {legs['left']} left.")
    plain, habit = ([row for s in subjects for row in trained[s,][kind]] for kind in (0, 1))
    shipped = LEAST_LIKENESS, (explanation.OUTSIDE_NORMAL, explanation.ONE_SIDED_RATIO)
    print(f"Chosen on all: {choose(plain + habit), choose_sides(plain)}. Shipped: {shipped}.")


if __name__ == "__main__":
    report(*gather_evidence())
