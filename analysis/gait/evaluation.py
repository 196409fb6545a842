"""How often walkers are identified, by walks that the model has never seen."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.gallery import fit_matcher, stranger_threshold
from gaitbench.analysis.gait.history import Array, Walk, caveats_of
from gaitbench.analysis.gait.methods import (
    BANDS,
    Described,
    Descriptor,
    GaitMethod,
    describe_walks,
)
from gaitbench.analysis.gait.roles import (
    GALLERY,
    PROBE,
    TrainingSet,
    require_roles,
    views_of,
    with_role,
)
from gaitbench.analysis.gait.splits import Split, require_one_subject_each, split_walks
from gaitbench.analysis.gait.subsequences import STEPS
from gaitbench.analysis.progress import Progress

BY_WALK = "split by walk"
BY_STEP = "steps of one walk on both sides"
UNSPLIT = "tested on the training steps"

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Trial:
    """One probe. `named` has the best score, and `rank` is the true subject's place, from 1."""

    name: str
    subject: str
    view: str
    condition: str
    enrolled_view: str
    named: str
    rank: int  # 0 for a subject who is not enrolled.
    accepted: bool | None  # Whether the name would be given, where a threshold was set.


@dataclass(frozen=True)
class Rate:
    """The share of probes whose subject is ranked first, with Wilson's 95% interval."""

    right: int
    probes: int
    rank1: float
    low: float
    high: float

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Rate":
        right = sum(trial.rank == 1 for trial in trials)
        low, high = binomtest(right, len(trials)).proportion_ci(method="wilson")
        return cls(right, len(trials), right / len(trials), float(low), float(high))

    def __str__(self) -> str:
        return f"{self.rank1:.1%} ({100 * self.low:.0f}-{100 * self.high:.0f})"


@dataclass(frozen=True)
class Answers:
    """What `identify` would say of some probes. Every name given to a stranger is wrong."""

    right: int
    wrong: int
    unknown: int

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Answers":
        given = [trial.rank == 1 for trial in trials if trial.accepted]
        return cls(sum(given), len(given) - sum(given), len(trials) - len(given))


@dataclass(frozen=True, repr=False)
class GaitEvaluation:
    """The trials of `evaluate_gait`, and the rates and tables that follow from them."""

    method: GaitMethod
    protocols: dict[
        str, list[Trial]
    ]  # BY_WALK; for three steps also the leaky BY_STEP and UNSPLIT.
    strangers: list[Trial]  # Probes of people who are not in the gallery.
    enrolled_conditions: tuple[str, ...]  # Any other condition is new to the model.
    background_people: int
    too_short: tuple[str, ...]  # A sentence on each walk that was passed over for that.
    unmatched: tuple[str, ...]  # Walks passed over because no other of their subject is enrolled.
    pooled: tuple[str, ...]  # Walks too short alone, which counted as one.
    origins: tuple[str, ...]
    caveats: tuple[str, ...]

    def __repr__(self) -> str:
        cells = "".join(f"; {name} {rate}" for name, rate in self.by_condition().items() if name)
        return f"<GaitEvaluation by {self.method}: rank 1 {self.rate}{cells}>"

    @property
    def trials(self) -> list[Trial]:
        return self.protocols[BY_WALK]

    @property
    def rate(self) -> Rate:
        return Rate.of(self.trials)

    @property
    def rank1(self) -> float:
        return self.rate.rank1

    @property
    def subjects(self) -> list[str]:
        return sorted({name for trial in self.trials for name in (trial.subject, trial.named)})

    @property
    def views(self) -> list[str]:
        return list(dict.fromkeys(trial.view for trial in self.trials))

    @property
    def view_pairs(self) -> dict[tuple[str, str], str]:
        """Each enrolled view with the view that probed it, and what to call the pair."""
        pairs = sorted({(trial.enrolled_view, trial.view) for trial in self.trials})
        return {(a, b): (b or "all") if a == b else f"{b} against {a}" for a, b in pairs}

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(trial.condition for trial in self.trials))

    def remarks(self) -> list[str]:
        """What the figures rest on, and what they leave out."""
        conditions = ", ".join(filter(None, self.enrolled_conditions))
        counts = {
            "Background people": self.background_people,
            "Walks passed over as too short": len(self.too_short),
            "Walks passed over, with no other of their subject enrolled": len(self.unmatched),
        }
        enrolled = [f"Enrolled conditions: {conditions}. Only others are new."] * bool(conditions)
        return enrolled + [f"{what}: {count}." for what, count in counts.items() if count]

    def by_condition(self) -> dict[str, Rate]:
        groups = _grouped(self.trials, lambda trial: trial.condition)
        return {condition: Rate.of(trials) for condition, trials in groups.items()}

    def table(self, protocol: str = BY_WALK) -> dict[tuple[str, str, str], Rate]:
        """The rate for each enrolled view, and each view and condition of the probes."""
        trials = self.protocols[protocol]
        cells = _grouped(trials, lambda one: (one.enrolled_view, one.view, one.condition))
        return {cell: Rate.of(trials) for cell, trials in cells.items()}

    def answers(self, *, strangers: bool = False) -> dict[str, Answers]:
        """By condition. Only a manifest with probes has them."""
        judged = [
            t for t in (self.strangers if strangers else self.trials) if t.accepted is not None
        ]
        groups = _grouped(judged, lambda trial: trial.condition)
        return {condition: Answers.of(trials) for condition, trials in groups.items()}

    def confusion(self) -> NDArray[np.int64]:
        """Counts [true, named], both in the order of `subjects`."""
        counts, names = Counter((one.subject, one.named) for one in self.trials), self.subjects
        return np.array([[counts[true, named] for named in names] for true in names])

    def rank_curve(self, view: str | None = None) -> Array:
        """The share of probes whose subject is among the first 1, 2, ... names."""
        ranks = [trial.rank for trial in self.trials if view in (None, trial.view)]
        return np.bincount(ranks, minlength=len(self.subjects) + 1)[1:].cumsum() / len(ranks)


def evaluate_gait(
    walks: Sequence[Walk],
    method: GaitMethod = BANDS,
    progress: Progress | None = None,
    *,
    across_views: bool = False,
) -> GaitEvaluation:
    """Enrol the gallery and rank the probes, in their own view or in each of the others.

    With no probes, the commonest condition is enrolled and the others probe it. Within it, fold k
    probes with each subject's k-th walk. Walks with the same subject, condition and `take` are one.
    """
    require_roles(walks)
    require_one_subject_each(walks)
    walks = [walk for walk in walks if method.learns_from(walk.role)]
    descriptor = method.descriptors(walk.history for walk in walks)[0]
    described, too_short = describe_walks(walks, method, descriptor, progress)
    by_roles = any(walk.role == PROBE for walk in walks)
    splits = split_walks(described, by_roles=by_roles, across_views=across_views)
    tried = []
    for done, split in enumerate(splits, start=1):
        tried += run_trials(split, descriptor, judged=by_roles)
        if progress:
            progress("Probing", done, len(splits))

    protocols = {BY_WALK: [trial for trial in tried if trial.rank]}
    if not protocols[BY_WALK]:
        where = "in another view" if across_views else "in the same view and condition"
        cause = f"Too few walks: evaluation needs one of a subject to enrol, and another {where}."
        raise InputError("\n".join([cause, *too_short]))
    if method.takes_three_steps and not (by_roles or across_views):
        for protocol in (BY_STEP, UNSPLIT):
            leaky = _leaky_splits(with_role(described, GALLERY), protocol)
            protocols[protocol] = [trial for one in leaky for trial in run_trials(one, descriptor)]
    known = {walk.subject for walk in walks if walk.role != PROBE}
    enrolled = [one.first for split in splits for one in split.training.enrolled]
    return GaitEvaluation(
        method,
        protocols,
        strangers=[trial for trial in tried if trial.subject not in known],
        enrolled_conditions=tuple(dict.fromkeys(walk.condition for walk in enrolled)),
        background_people=len({w.first.subject for s in splits for w in s.training.background}),
        too_short=tuple(too_short),
        unmatched=tuple(dict.fromkeys(t.name for t in tried if not t.rank and t.subject in known)),
        pooled=tuple(one.name for one in described if len(one.walks) > 1),
        origins=tuple(sorted({walk.history.origin for walk in walks})),
        caveats=caveats_of(walk.history for walk in walks),
    )


def run_trials(split: Split, descriptor: Descriptor, *, judged: bool = False) -> list[Trial]:
    """Rank each probe. A tie counts against the true subject."""
    matcher, names = fit_matcher(split.training, descriptor), split.training.subjects
    threshold = stranger_threshold(split.training, descriptor) if judged else None
    enrolled_view = " + ".join(views_of(split.training.enrolled))
    trials = []
    for probe in split.probes:
        walk, scores = probe.first, matcher.scores(probe.samples)
        own = scores[names.index(walk.subject)] if walk.subject in names else np.inf
        labels = probe.name, walk.subject, walk.view, walk.condition, enrolled_view
        accepted = None if threshold is None else bool(scores.max() >= threshold)
        trials.append(Trial(*labels, names[scores.argmax()], int((scores >= own).sum()), accepted))
    return trials


def _leaky_splits(described: Sequence[Described], protocol: str) -> Iterator[Split]:
    """One walk for each subject, view and condition, whose three steps are the probes."""
    cells: dict[tuple[str, str], dict[str, Described]] = defaultdict(dict)
    for one in described:
        cells[one.first.view, one.first.condition].setdefault(one.first.subject, one)
    for firsts in (list(group.values()) for group in cells.values() if len(group) > 1):
        for step in range(STEPS):
            others = [Described(one.walks, np.delete(one.samples, step, axis=0)) for one in firsts]
            probes = [Described(one.walks, one.samples[[step]]) for one in firsts]
            enrolled = others if protocol == BY_STEP else firsts
            yield Split(TrainingSet(firsts[0].first.view, enrolled, []), probes)


def _grouped(trials: Sequence[Trial], key: Callable[[Trial], Key]) -> dict[Key, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups
