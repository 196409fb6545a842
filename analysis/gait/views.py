"""Comparing one moment's history across cameras that filmed the same walks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.stats import rankdata

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.history import USUAL_FPS, Array, History, Walk, caveats_of

REDUNDANT_CORRELATION = 0.8  # A convention: the paper says only "highly correlated".
PERIODS_S = (0.35, 1.6)  # A step or a stride.
MAX_OFFSET_S = 0.6  # Cameras need not start together; half a stride aligns any two histories.
MIN_OVERLAP_S = 1.0  # About a stride. Shorter stretches correlate by chance.


@dataclass(frozen=True)
class ViewComparison:
    """Views compared, by medians over their walks. What no walk is long enough to tell is NaN."""

    moment: str
    views: tuple[str, ...]
    periodicity: Array  # [views]: the highest peak of the autocorrelation, at most 1.
    correlation: Array  # [views, views]: the greatest |rank correlation| over offsets in time.
    redundant: dict[str, str]  # A view that adds little, and the more periodic one it repeats.
    examples: tuple[tuple[Walk, ...], ...] = field(repr=False)  # Each walk that has several views.

    @property
    def origins(self) -> list[str]:
        return sorted({walk.history.origin for walks in self.examples for walk in walks})

    @property
    def caveats(self) -> tuple[str, ...]:
        return caveats_of(walk.history for walks in self.examples for walk in walks)


def compare_views(walks: Sequence[Walk], moment: str = "hu5") -> ViewComparison:
    """Measure how periodic a moment's history is in each view, and which views repeat others.

    Walks with the same subject, condition and `take` are one walk, seen by several cameras.
    """
    views = tuple(dict.fromkeys(walk.view for walk in walks))
    filmed: dict[tuple[str, str, str, int], list[Walk]] = defaultdict(list)
    counts: dict[tuple[str, ...], int] = defaultdict(int)
    for walk in walks:
        key = walk.subject, walk.condition, walk.take
        counts[*key, walk.view] += 1  # Unnumbered walks pair up in the order listed.
        filmed[*key, counts[*key, walk.view]].append(walk)
    examples = tuple(tuple(group) for group in filmed.values() if len(group) > 1)
    if not examples:
        raise InputError(
            "No walk is listed in two views. Give the manifest a view column, and the same "
            "subject, condition and walk to the rows that show one walk."
        )
    if len({walk.history.region for walk in walks}) > 1:
        raise InputError("Some walks hold the whole body and some its lower half. Use one region.")

    periodicities, correlations = defaultdict(list), defaultdict(list)
    for group in examples:
        ranks = {walk.view: _ranks(walk.history, moment) for walk in group}
        for view, history in ranks.items():
            periodicities[view].append(_periodicity(history))
        for one, other in combinations(ranks, 2):
            correlations[frozenset((one, other))].append(_correlation(ranks[one], ranks[other]))
    periodicity = np.array([_median(periodicities[view]) for view in views])
    correlation = np.array(
        [[1 if a == b else _median(correlations[frozenset((a, b))]) for b in views] for a in views]
    )
    if np.isnan(periodicity).all():
        raise InputError(
            f"Every walk is too short to compare, such as {examples[0][0].history.name}. "
            "Two seconds with the whole body in the picture are enough."
        )
    kept: list[int] = []
    redundant = {}
    for index in np.argsort(-periodicity):
        if repeats := [k for k in kept if correlation[index, k] >= REDUNDANT_CORRELATION]:
            redundant[views[index]] = views[repeats[0]]
        else:
            kept.append(index)
    return ViewComparison(moment, views, periodicity, correlation, redundant, examples)


def _ranks(history: History, moment: str) -> Array:
    """Ranks, so that a few ragged frames cannot rule, at USUAL_FPS whatever the camera's rate."""
    ranks = rankdata(history.measured(moment), nan_policy="omit")
    at = np.arange(0, len(history), (history.fps or USUAL_FPS) / USUAL_FPS)
    return np.interp(at, np.arange(len(history)), ranks) if len(history) else ranks


def _lagged(one: Array, other: Array, lag: int) -> float:
    one, other = one[max(lag, 0) :], other[max(-lag, 0) :]
    pairs = np.array([one[: len(other)], other[: len(one)]])
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if pairs.shape[1] < MIN_OVERLAP_S * USUAL_FPS or not np.ptp(pairs, axis=1).all():
        return np.nan
    return float(np.corrcoef(pairs)[0, 1])


def _periodicity(history: Array) -> float:
    """Only a peak counts: a slow drift correlates with itself too, but less at each longer lag."""
    first, last = (round(seconds * USUAL_FPS) for seconds in PERIODS_S)
    curve = np.array([_lagged(history, history, lag) for lag in range(first - 1, last + 2)])
    if np.isfinite(curve).sum() < first:
        return np.nan
    peaks = curve[1:-1][(curve[1:-1] >= curve[:-2]) & (curve[1:-1] >= curve[2:])]
    return float(peaks.max(initial=0))


def _correlation(one: Array, other: Array) -> float:
    reach = round(MAX_OFFSET_S * USUAL_FPS)
    return np.fmax.reduce([abs(_lagged(one, other, lag)) for lag in range(-reach, reach + 1)])


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if np.isfinite(value)]
    return float(np.median(known)) if known else np.nan
