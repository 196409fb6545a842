"""Cross-validation by walk: a probe is never among the walks enrolled."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.history import Array, Walk
from gaitbench.analysis.gait.methods import BANDS, Described, GaitMethod, describe_walks
from gaitbench.analysis.gait.model import by_view
from gaitbench.analysis.gait.subsequences import STEPS
from gaitbench.analysis.progress import Progress

MAX_FOLDS = 10
BY_WALK = "split by walk"
BY_STEP = "steps of one walk on both sides"
UNSPLIT = "tested on the training steps"


@dataclass(frozen=True)
class Trial:
    """One probe. `rank` is the true subject's place, from 1."""

    name: str
    subject: str
    view: str
    condition: str
    named: str
    rank: int


@dataclass(frozen=True)
class Rate:
    """The share of probes named rightly, with Wilson's 95% interval."""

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
class GaitEvaluation:
    method: GaitMethod
    protocols: dict[str, list[Trial]]  # BY_WALK; for `hmh` also the leaky BY_STEP and UNSPLIT.
    pooled: tuple[str, ...]  # Walks too short alone, which counted as one.
    origins: tuple[str, ...]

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
        return sorted({trial.subject for trial in self.trials})

    @property
    def views(self) -> list[str]:
        return list(dict.fromkeys(trial.view for trial in self.trials))

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(trial.condition for trial in self.trials))

    def table(self, protocol: str = BY_WALK) -> dict[tuple[str, str], Rate]:
        """The rate for each (view, condition) of the probes."""
        cells = defaultdict(list)
        for trial in self.protocols[protocol]:
            cells[trial.view, trial.condition].append(trial)
        return {cell: Rate.of(trials) for cell, trials in cells.items()}

    def confusion(self) -> NDArray[np.int64]:
        """Counts [true, named], both in the order of `subjects`."""
        counts, names = Counter((one.subject, one.named) for one in self.trials), self.subjects
        return np.array([[counts[true, named] for named in names] for true in names])

    def rank_curve(self, view: str | None = None) -> Array:
        """The share of probes whose subject is among the first 1, 2, ... names."""
        ranks = [trial.rank for trial in self.trials if view in (None, trial.view)]
        return np.bincount(ranks, minlength=len(self.subjects) + 1)[1:].cumsum() / len(ranks)


def evaluate_gait(
    walks: Sequence[Walk], method: GaitMethod = BANDS, progress: Progress | None = None
) -> GaitEvaluation:
    """Within each view, fold k probes with each subject's k-th walk and enrols the others.

    Walks with the same subject, condition and `take` are parts of one, and share a fold.
    """
    described = describe_walks(walks, method, progress)
    views = by_view(described)
    splits = [split for group in views for split in _splits_by_walk(group)]
    _require_two_walks(splits)
    _require_no_copies(described)
    trials = []
    for done, (enrolled, probes) in enumerate(splits, start=1):
        trials += run_trials(enrolled, probes, method)
        if progress:
            progress("Cross-validating", done, len(splits))
    protocols = {BY_WALK: trials}
    if method.name == "hmh":
        for protocol in (BY_STEP, UNSPLIT):
            leaky = (split for group in views for split in _leaky_splits(group, protocol))
            protocols[protocol] = [trial for split in leaky for trial in run_trials(*split, method)]
    return GaitEvaluation(
        method,
        protocols,
        pooled=tuple(one.name for one in described if len(one.walks) > 1),
        origins=tuple(sorted({walk.history.origin for walk in walks})),
    )


def run_trials(
    enrolled: Sequence[Described], probes: Sequence[Described], method: GaitMethod
) -> list[Trial]:
    """Rank each probe, whose subject must be enrolled. A tie counts against the true subject."""
    names, subjects = np.unique([one.first.subject for one in enrolled], return_inverse=True)
    matcher = method.matcher.fit([one.samples for one in enrolled], subjects)
    trials = []
    for probe in probes:
        walk, scores = probe.first, matcher.scores(probe.samples)
        rank = int((scores >= scores[names == walk.subject]).sum())
        named = str(names[scores.argmax()])
        trials.append(Trial(probe.name, walk.subject, walk.view, walk.condition, named, rank))
    return trials


Split = tuple[list[Described], list[Described]]  # Enrolled, and probes.


def _splits_by_walk(described: Sequence[Described]) -> Iterator[Split]:
    takes: dict[str, dict[object, int]] = defaultdict(dict)
    folds: dict[int, int] = {}
    for index, one in enumerate(described):
        seen = takes[one.first.subject]
        keys = [(walk.condition, walk.take) if walk.take else index for walk in one.walks]
        fold = next((seen[key] for key in keys if key in seen), len(set(seen.values())))
        seen |= dict.fromkeys(keys, fold)
        folds[index] = fold % MAX_FOLDS
    for fold in sorted(set(folds.values())):
        yield (
            [one for index, one in enumerate(described) if folds[index] != fold],
            [one for index, one in enumerate(described) if folds[index] == fold],
        )


def _leaky_splits(described: Sequence[Described], protocol: str) -> Iterator[Split]:
    """One walk for each subject and condition, whose three steps are the probes."""
    conditions: dict[str, dict[str, Described]] = defaultdict(dict)
    for one in described:
        conditions[one.first.condition].setdefault(one.first.subject, one)
    for firsts in (list(group.values()) for group in conditions.values() if len(group) > 1):
        for step in range(STEPS):
            others = [Described(one.walks, np.delete(one.samples, step, axis=0)) for one in firsts]
            probes = [Described(one.walks, one.samples[[step]]) for one in firsts]
            yield (others if protocol == BY_STEP else firsts), probes


def _require_two_walks(splits: Sequence[Split]) -> None:
    lacking = []
    for enrolled, probes in splits:
        known = {one.first.subject for one in enrolled}
        lacking += [
            walk.subject + (f" in view {walk.view}" if walk.view else "")
            for walk in (probe.first for probe in probes)
            if walk.subject not in known
        ]
    if lacking:
        raise InputError(
            f"Too few walks of {', '.join(dict.fromkeys(lacking))}. Evaluation needs two of each "
            "subject in a view, one to enrol and one to probe with. Rows with the same walk and "
            "condition count as one, and so do short crossings that were pooled."
        )


def _require_no_copies(described: Sequence[Described]) -> None:
    first: dict[bytes, Described] = {}
    for one in described:
        if (original := first.setdefault(one.samples.tobytes(), one)) is not one:
            raise InputError(
                f"{original.name} and {one.name} are the same walk, which would then be matched "
                "with itself. List it once."
            )
