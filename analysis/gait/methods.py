"""The two methods of identification, behind one interface."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.discriminant import Discriminant, likeness
from gaitbench.analysis.gait.history import History, TooShort, Walk, require_moment
from gaitbench.analysis.gait.hmh import Network, step_search, three_steps
from gaitbench.analysis.gait.signature import signature
from gaitbench.analysis.gait.templates import Templates
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.moments.bands import BAND_MOMENTS, FIRST_COSINE
from gaitbench.analysis.progress import Progress

Descriptor = Literal["cosines", "bands", "signature", "steps"]
"""Likenesses from either kind of moment; what models of version 1 hold; and `hmh`'s steps."""
Matcher = Discriminant | Templates | Network
MATCHERS: dict[Descriptor, type[Matcher]] = {
    "cosines": Discriminant,
    "bands": Discriminant,
    "signature": Templates,
    "steps": Network,
}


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

    def learns_from(self, role: str) -> bool:
        """The paper's network knows only the people that it names."""
        return self.name == "bands" or role != "background"

    def descriptors(self, histories: Iterable[History]) -> tuple[Descriptor, ...]:
        """Those that every one of the walks has, the richest first."""
        if self.name == "hmh":
            return ("steps",)
        rich = all(_has_moments(history, BAND_MOMENTS) for history in histories)
        return ("cosines", "bands") if rich else ("bands",)

    def describe(self, crossings: Sequence[History], descriptor: Descriptor) -> NDArray:
        """What the descriptor's matcher takes, for crossings of one person. Raises TooShort."""
        if descriptor == "steps":
            return three_steps(crossings, self.moment)
        for history in crossings:
            _require_bands(history)
        if descriptor == "signature":
            return np.vstack([signature(history) for history in crossings])
        return np.concatenate([likeness(one, cosines=descriptor == "cosines") for one in crossings])


BANDS = GaitMethod()


@dataclass(frozen=True, eq=False)
class Described:
    """One walk, or several short ones pooled, as a method sees it."""

    walks: tuple[Walk, ...]
    samples: NDArray

    @property
    def first(self) -> Walk:
        return self.walks[0]

    @property
    def name(self) -> str:
        return " + ".join(walk.history.name for walk in self.walks)


def describe_walks(
    walks: Sequence[Walk],
    method: GaitMethod,
    descriptor: Descriptor,
    progress: Progress | None = None,
) -> tuple[list[Described], list[str]]:
    """The walks that are long enough, and a sentence on each of the others.

    For `hmh`, crossings too short for three steps are pooled with others like them.
    """
    groups = _pools(walks, method.moment) if method.name == "hmh" else [[walk] for walk in walks]
    described, too_short = [], []
    for done, group in enumerate(groups, start=1):
        try:
            samples = method.describe([walk.history for walk in group], descriptor)
            described.append(Described(tuple(group), samples))
        except TooShort as fault:
            too_short.append(str(fault))
        if progress:
            progress("Describing walks", done, len(groups))
    return described, too_short


def _has_moments(history: History, count: int) -> bool:
    moments = history.bands[history.usable, :count]
    return np.isfinite(moments).sum() == len(moments) * count


def _require_bands(history: History) -> None:
    if history.region != "body":
        raise InputError(
            f"{history.name} holds only the lower body, and the bands method needs all of it.",
            Remedy("measure all of it", "region", "body", command="capture"),
            Remedy("use what there is", "method", "hmh"),
        )
    if history.usable.sum() < history.step_window:
        raise TooShort(
            f"{history.name} is too short for the bands method: it has {history.usable.sum()} "
            f"frames with the whole body in the picture, and {history.step_window} (about a step) "
            "are needed."
        )
    if not _has_moments(history, FIRST_COSINE):
        raise InputError(
            f"{history.name} has no band moments.",
            Remedy("measure them", "method", "reference", command="capture"),
        )


def _pools(walks: Sequence[Walk], moment: str) -> list[list[Walk]]:
    def long_enough(group: list[Walk]) -> bool:
        return step_search([walk.history for walk in group], moment).earliest() is not None

    alike: dict[tuple[str, ...], list[Walk]] = defaultdict(list)
    for walk in walks:
        alike[walk.subject, walk.view, walk.condition, walk.role].append(walk)
    groups = []
    for candidates in alike.values():
        pools: list[list[Walk]] = []
        short: list[Walk] = []
        for walk in candidates:
            if not len(step_search([walk.history], moment).starts()):
                groups.append([walk])  # Without a single step it adds nothing, and is passed over.
            elif long_enough([walk]):
                pools.append([walk])
            elif long_enough(short := [*short, walk]):
                pools.append(short)
                short = []
        if pools:
            pools[-1] += short
        groups += pools or filter(None, [short])
    return groups
