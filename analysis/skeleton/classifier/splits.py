"""Dividing labelled recordings into those to train on and those to test on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from natsort import natsorted

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.classifier.leaks import refuse_leaks
from gaitbench.analysis.skeleton.classifier.training import Example

Protocol = Literal["subject", "split"]
Fold = tuple[list[Example], list[Example]]

TRAINING_WALKS = 2  # As in the paper.


def split_examples(
    examples: Sequence[Example], protocol: Protocol, seed: int = 0, folds: int | None = None
) -> list[Fold]:
    """Give each fold's training and test examples. No walk is in both, even as a copy or a view.

    `subject` leaves out each subject in turn, or each of `folds` groups of them. `split` is one
    fold, which trains on two walks of each subject and label. Both draw with `seed`.
    """
    random = np.random.default_rng(seed)
    if protocol == "split":
        if folds is not None:
            raise InputError("Folds are groups of subjects, so they need the protocol `subject`.")
        return [_by_walk(examples, random)]
    subjects = natsorted({example.subject for example in examples})
    if len(subjects) < 2:
        raise InputError("Leaving one subject out needs at least two subjects.")
    if folds is not None and not 2 <= folds <= len(subjects):
        raise InputError(
            f"{len(subjects)} subjects can be dealt into 2 to {len(subjects)} folds, not {folds}."
        )
    refuse_leaks(examples, [example.subject for example in examples])
    groups = _dealt(examples, folds, random) if folds else [[subject] for subject in subjects]
    return [
        (
            [example for example in examples if example.subject not in group],
            [example for example in examples if example.subject in group],
        )
        for group in groups
    ]


def _dealt(examples: Sequence[Example], folds: int, random: np.random.Generator) -> list[list[str]]:
    """Deal the subjects round like cards, sorted by label so that each fold gets its share."""
    labels: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        labels[example.subject].add(example.label)
    shuffled = random.permutation(sorted(labels)).tolist()
    pack = sorted(shuffled, key=lambda subject: sorted(labels[subject]))
    return [pack[first::folds] for first in range(folds)]


def _by_walk(examples: Sequence[Example], random: np.random.Generator) -> Fold:
    walks = defaultdict(set)
    for example in examples:
        walks[example.subject, example.label].add(example.walk)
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
    return known, unknown
