"""The two methods of identification, behind one interface."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.discriminant import Discriminant
from gaitbench.analysis.gait.history import Array, History, TooShort, Walk, require_moment
from gaitbench.analysis.gait.hmh import Network, step_search, three_steps
from gaitbench.analysis.gait.signature import FEATURES, signature
from gaitbench.analysis.gait.subsequences import SAMPLES
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.progress import Progress

Matcher = Discriminant | Network


@dataclass(frozen=True)
class GaitMethod:
    """`bands`, or the paper's `hmh` on the history of one `moment`."""

    name: Literal["bands", "hmh"] = "bands"
    moment: str = "hu5"

    def __post_init__(self) -> None:
        if self.name not in ("bands", "hmh"):
            raise InputError(f"{self.name!r} is not a method. Choose bands or hmh.")
        require_moment(self.moment)
        if self.name == "bands" and self.moment != "hu5":
            raise InputError(
                "The bands method uses no single moment.", Remedy("use one", "method", "hmh")
            )

    def __str__(self) -> str:
        return self.name if self.name == "bands" else f"hmh ({self.moment})"

    @property
    def region(self) -> BodyPart:
        return "body" if self.name == "bands" else "lower"

    @property
    def matcher(self) -> type[Matcher]:
        return Discriminant if self.name == "bands" else Network

    @property
    def features(self) -> int:
        return FEATURES if self.name == "bands" else SAMPLES

    def describe(self, crossings: Sequence[History]) -> Array:
        """[samples, features] for crossings of one person. Raises TooShort."""
        if self.name == "hmh":
            return three_steps(crossings, self.moment)
        return np.vstack([signature(history) for history in crossings])


BANDS = GaitMethod()


@dataclass(frozen=True)
class Described:
    """One walk, or several short ones pooled, as a method sees it."""

    walks: tuple[Walk, ...]
    samples: Array

    @property
    def first(self) -> Walk:
        return self.walks[0]

    @property
    def name(self) -> str:
        return " + ".join(walk.history.name for walk in self.walks)


def describe_walks(
    walks: Sequence[Walk], method: GaitMethod, progress: Progress | None = None
) -> list[Described]:
    """For `hmh`, crossings too short for three steps are pooled with others like them.

    Raises TooShort naming every walk that cannot be used.
    """
    groups = _pools(walks, method.moment) if method.name == "hmh" else [[walk] for walk in walks]
    described, faults = [], []
    for done, group in enumerate(groups, start=1):
        try:
            described.append(Described(tuple(group), method.describe([w.history for w in group])))
        except TooShort as fault:
            faults.append(str(fault))
        if progress:
            progress("Describing walks", done, len(groups))
    if faults:
        raise TooShort("\n".join(faults))
    return described


def _pools(walks: Sequence[Walk], moment: str) -> list[list[Walk]]:
    def long_enough(group: list[Walk]) -> bool:
        return step_search([walk.history for walk in group], moment).earliest() is not None

    alike: dict[tuple[str, str, str], list[Walk]] = defaultdict(list)
    for walk in walks:
        alike[walk.subject, walk.view, walk.condition].append(walk)
    groups = []
    for candidates in alike.values():
        pools: list[list[Walk]] = []
        short: list[Walk] = []
        for walk in candidates:
            if not len(step_search([walk.history], moment).starts()):
                groups.append([walk])  # Without a single step it adds nothing, and is refused.
            elif long_enough([walk]):
                pools.append([walk])
            elif long_enough(short := [*short, walk]):
                pools.append(short)
                short = []
        if pools:
            pools[-1] += short
        groups += pools or filter(None, [short])
    return groups
