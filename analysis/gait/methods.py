"""The two methods of identification, behind one interface."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.discriminant import Discriminant, likeness
from gaitbench.analysis.gait.history import History, TooShort, Walk
from gaitbench.analysis.gait.hmh import Network, every_step, step_search, three_steps
from gaitbench.analysis.gait.moment_names import are_higher, moments_in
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
    """A way to identify walkers: `bands`, or the paper's `hmh` on the histories of `moment`.

    `moment` is one name, several with commas between them, or a group such as `zernike`.
    """

    name: Literal["bands", "hmh"] = "bands"
    moment: str = "hu5"

    def __post_init__(self) -> None:
        if self.name not in ("bands", "hmh"):
            raise InputError(f"{self.name!r} is not a method. Choose bands or hmh.")
        if self.moments != ("hu5",) and self.name == "bands":
            raise InputError(
                "The bands method has moments of its own.", Remedy("use these", "method", "hmh")
            )

    def __str__(self) -> str:
        return self.name if self.name == "bands" else f"hmh ({self.moment})"

    @property
    def moments(self) -> tuple[str, ...]:
        return moments_in(self.moment)

    @property
    def takes_three_steps(self) -> bool:
        """Whether this is the paper's own recipe, on a single moment."""
        return self.name == "hmh" and len(self.moments) == 1

    @property
    def needs_higher(self) -> bool:
        """Whether walks must be read with their higher moments."""
        return are_higher(self.moments)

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
        if self.takes_three_steps:
            return three_steps(crossings, *self.moments)
        if descriptor == "steps":
            return every_step(crossings, self.moments)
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

    For `hmh` on one moment, crossings too short for three steps are pooled with others like them.
    """
    groups = (
        _pools(walks, *method.moments) if method.takes_three_steps else [[walk] for walk in walks]
    )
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
