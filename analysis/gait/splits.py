"""Which walks are enrolled and which probe them, so that no walk is ever matched with itself."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.history import History, Walk
from gaitbench.analysis.gait.methods import Described
from gaitbench.analysis.gait.roles import (
    BACKGROUND,
    GALLERY,
    PROBE,
    TrainingSet,
    in_view,
    views_of,
    with_role,
)
from gaitbench.analysis.moments.bands import FIRST_COSINE

MAX_FOLDS = 10
"""Each fold fits a matcher anew, and more would hardly enlarge its gallery."""
SAME_FRAME = 0.5
"""How near a run's frame is to its mask, as a share of the change from one frame to the next."""
SAME_WALK = 0.7
"""The share of such frames in a run and its masks. The rest may have been cleaned otherwise."""


@dataclass(frozen=True)
class Split:
    """The walks that are learnt from, and those that then probe the result."""

    training: TrainingSet
    probes: Sequence[Described]  # All in the training set's view.


def split_walks(
    described: Sequence[Described], *, by_roles: bool, across_views: bool
) -> list[Split]:
    """Divide walks into galleries and probes, by their roles or else into folds.

    Raises InputError for a walk that stands on both sides of a split.
    """
    gallery, background = with_role(described, GALLERY), with_role(described, BACKGROUND)
    sides = [(gallery, with_role(described, PROBE))] if by_roles else _folds(gallery)
    splits = []
    for enrolled, probes in sides:
        for view in views_of(probes):
            others = [in_view(enrolled, other) for other in views_of(enrolled) if other != view]
            for known in filter(None, others if across_views else [enrolled]):
                if not by_roles:
                    _require_two_people_left([*(in_view(known, view) or known), *background])
                splits.append(Split(TrainingSet.of(view, known, background), in_view(probes, view)))
    _require_no_walk_on_both_sides(splits)
    return splits


def require_one_subject_each(walks: Sequence[Walk]) -> None:
    """Refuse a walk that has no subject, or that is listed under two."""
    by_boxes: dict[bytes, list[Walk]] = defaultdict(list)
    for walk in walks:
        if not walk.subject:
            raise InputError(f"{walk.history.name} has no subject. Say who walks in it.")
        alike = by_boxes[walk.history.boxes[:, 2:].tobytes()]
        for other in alike:
            if other.subject != walk.subject and _share_frames(walk.history, other.history):
                raise InputError(
                    f"{other.history.name} and {walk.history.name} are the same walk, listed as "
                    f"both {other.subject}'s and {walk.subject}'s. Keep the right one."
                )
        alike += [walk] if walk.history.usable.any() else []


def _require_two_people_left(learnt_from: Sequence[Described]) -> None:
    """A subject with a single walk has none left in the fold that holds it out."""
    people = {one.first.subject for one in learnt_from}
    if len(people) < 2:
        raise InputError(
            f"Too few walks: with one walk of each subject held out, only {people.pop()} is left "
            "to enrol. List two or more walks each of at least two subjects."
        )


def _folds(walks: Sequence[Described]) -> Iterator[tuple[list[Described], list[Described]]]:
    """Only the commonest condition is enrolled, so that the others are really new."""
    counts = Counter(one.first.condition for one in walks)
    usual = [one for one in walks if one.first.condition == max(counts, key=counts.__getitem__)]
    takes: dict[str, dict[object, int]] = defaultdict(dict)
    listed: Counter[tuple[str, str]] = Counter()
    folds = {}
    for one in usual:
        seen, camera = takes[one.first.subject], (one.first.subject, one.first.view)
        listed[camera] += 1  # Unnumbered walks pair up across views in the order listed.
        keys = [walk.take or listed[camera] for walk in one.walks]
        fold = next((seen[key] for key in keys if key in seen), len(set(seen.values())))
        seen |= dict.fromkeys(keys, fold)
        folds[one] = fold % MAX_FOLDS
    for fold in sorted(set(folds.values())):
        yield (
            [one for one in usual if folds[one] != fold],
            [one for one in usual if folds[one] == fold],
        )
    yield usual, [one for one in walks if one not in folds]


def _require_no_walk_on_both_sides(splits: Sequence[Split]) -> None:
    """A probe is compared with its subject's walks, and with any that has the same boxes."""

    @cache
    def marks(one: Described) -> tuple[str, bytes]:
        return one.first.subject, one.first.history.boxes[:, 2:].tobytes()

    @cache
    def require_different(probe: Described, other: Described) -> None:
        if any(_same_walk(one, two) for one in probe.walks for two in other.walks):
            raise InputError(
                f"{other.name} and {probe.name} are the same walk, by their frames or by their "
                "condition and walk in the manifest. It would be matched with itself: list it on "
                "one side only."
            )

    for split in splits:
        learnt = defaultdict(list)
        for one in split.training.walks:
            for mark in marks(one):
                learnt[mark].append(one)
        for probe in split.probes:
            for other in (one for mark in marks(probe) for one in learnt[mark]):
                require_different(probe, other)


def _same_walk(one: Walk, other: Walk) -> bool:
    labels = {(walk.subject, walk.condition, walk.take) for walk in (one, other)}
    return bool(one.take and len(labels) == 1) or _share_frames(one.history, other.history)


def _share_frames(one: History, other: History) -> bool:
    """Whether they are copies, perhaps trimmed or thinned, or runs and masks of one walk."""
    rows, cols = np.nonzero(cdist(one.boxes[:, 2:], other.boxes[:, 2:]) == 0)
    # Absolute values are the same in a mirror. A `direct` run has no bands, so its boxes decide.
    mine, theirs = (np.abs(history.bands[:, :FIRST_COSINE]) for history in (one, other))
    apart = np.linalg.norm(mine[rows] - theirs[cols], axis=1)
    if one.origin == other.origin == "digital":
        return len(set(rows[apart < 1e-9])) >= one.step_window
    if np.bincount(rows - cols + len(other)).max(initial=0) < one.step_window:
        return False
    change = np.median(np.linalg.norm(np.diff(mine[one.usable], axis=0), axis=1))
    same = (one.boxes[rows] == other.boxes[cols]).all(axis=1) & ~(apart > SAME_FRAME * change)
    matches = np.bincount((rows - cols)[same] + len(other)).max(initial=0)
    return bool(matches >= SAME_WALK * min(one.usable.sum(), other.usable.sum()))
