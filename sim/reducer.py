"""From the patterns on the panel to the point sources that a propagator takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import NamedTuple, Self
from weakref import proxy

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.sim.panel import Modulation, Panel
from gaitbench.sim.propagation import WHOLE, Box, Field, Propagator
from gaitbench.sim.settling import Crystal, Pattern

KEPT_BOXES = 8
SMALLEST_GAP_PX = 48  # Boxes closer than this are cheaper taken as one.
_DIFFERENCES = np.kron(*[np.array([[1, 0], [-1, 1]], np.float32)] * 2)
"""Takes f00, f10, f01 and f11 to the weights of the four terms in `_Terms`."""


@dataclass(frozen=True, eq=False)
class _Mask:
    """A pattern of one or two grey levels."""

    levels: NDArray[np.uint8]
    """The background's, and then that of the pixels in `lit`."""
    lit: NDArray[np.bool_]
    boxes: list[Box]

    @classmethod
    def of(cls, pattern: Pattern) -> Self | None:
        grey, levels = pattern.grey, pattern.grey[0, :1]
        lit = grey != levels
        covering = list(boxes(lit, (1, 1)))
        if covering:
            others = np.concatenate([grey[box][lit[box]] for box in covering])
            if np.ptp(others):
                return None
            levels = np.append(levels, others[0])
        return cls(levels, lit, covering)


class _Terms(NamedTuple):
    """Masks p and q in turn, on a panel whose pixels are alike and independent.

    A pixel then has one of four histories, and passes f00, f10, f01 or f11. The whole panel passes

        f00 + (f10 - f00)·p + (f01 - f00)·q + (f11 - f10 - f01 + f00)·p·q,

    so only four pixels need be followed in time. With fewer masks, there are fewer terms.
    """

    pixels: list[Pattern]
    """The patterns, cut down to one pixel with each history."""
    sources: list[Field]
    """Of 1, p, q and p·q."""


class Reducer:
    """Reduces pictures to one propagator's sources: the background once, and then only boxes."""

    def __init__(self, panel: Panel, propagator: Propagator) -> None:
        self._panel, self.propagator = panel, propagator
        self.open = propagator.sources(np.ones((1, 1), np.complex64), WHOLE)
        """The sources of a panel that passes the whole beam."""
        self._uneven, self._speckle = (
            0 if passed is None else propagator.sources(passed, WHOLE)
            for passed in (panel.leak_excess, panel.speckle)
        )
        self._recent: dict[tuple, Field] = {}
        own = proxy(self)  # Caches that held it would keep its large arrays from being freed.
        self.even = lru_cache(2)(partial(Reducer._even, own))
        """The sources of a panel that shows one grey level. They must not be changed."""
        self._uniform = panel.coupling.size == 1 and panel.leak_excess is None
        self._as_mask = lru_cache(3)(_Mask.of)
        self._of_all = lru_cache(3)(partial(Reducer._sources_of_all, own))
        self.settled = lru_cache(2)(partial(Reducer._settled, own))
        """The sources of a pattern that has settled. They must not be changed."""

    def sources(self, grey: NDArray[np.uint8], modulation: Modulation) -> Field:
        """Return the sources of a settled picture."""
        background = int(grey[0, 0])
        total = self.even(background, modulation).copy()
        for box in boxes(grey != background, self._panel.coupling.shape):
            total[self.propagator.place(box)] += self._box(grey[box], box, background, modulation)
        return total

    def moving(
        self,
        crystal: Crystal,
        patterns: Sequence[Pattern],
        times_s: NDArray,
        modulations: Sequence[Modulation],
    ) -> list[Field]:
        """Return the sources at each time and then for each modulation, as the crystal moves."""
        if self._uniform and not crystal.scanned and (terms := self._terms(patterns)):
            return [
                self._sum_of(terms, crystal, time_s, modulation)
                for time_s in times_s
                for modulation in modulations
            ]
        *earlier, last = (pattern.grey for pattern in patterns)
        background = int(last[0, 0])
        totals = [[self.even(background, one).copy() for one in modulations] for _ in times_s]
        marked = last != background
        for grey in earlier:
            marked |= grey != background
        for box in boxes(marked, self._panel.coupling.shape):
            still = all(np.array_equal(grey[box], last[box]) for grey in earlier)
            for time_s, at_that_time in zip(times_s, totals, strict=True):
                if still:
                    parts = (self._box(last[box], box, background, one) for one in modulations)
                else:
                    drive = crystal.drive(patterns, box, time_s)
                    drives = self._panel.coupled(drive, box, background)
                    parts = (self.propagator.sources(m.excess_of(drives), box) for m in modulations)
                for total, part in zip(at_that_time, parts, strict=True):
                    total[self.propagator.place(box)] += part
        return [total for at_that_time in totals for total in at_that_time]

    def _terms(self, patterns: Sequence[Pattern]) -> _Terms | None:
        """Return None unless each pattern has at most two levels, and at most two have both."""
        masks = [mask for pattern in patterns if (mask := self._as_mask(pattern))]
        varied = [mask for mask in masks if mask.boxes]
        if len(masks) < len(patterns) or len(varied) > 2:
            return None
        sources = [self.open, *(self._of_all(mask) for mask in varied)]
        if len(varied) == 2:
            sources.append(self._of_all(*varied))
        histories = np.arange(len(sources))[None]
        pixels = []
        for mask, pattern in zip(masks, patterns, strict=True):
            lit = histories >> varied.index(mask) & 1 if mask.boxes else 0 * histories
            pixels.append(Pattern(mask.levels[lit], pattern.begins_s))
        return _Terms(pixels, sources)

    def _sum_of(
        self, terms: _Terms, crystal: Crystal, time_s: float, modulation: Modulation
    ) -> Field:
        row, background = np.s_[:1, :], int(terms.pixels[-1].grey[0, 0])
        drives = self._panel.coupled(crystal.drive(terms.pixels, row, time_s), row, background)
        passed = modulation.excess_of(drives)[0]
        weights = _DIFFERENCES[: len(passed), : len(passed)] @ passed
        total = self.even(background, modulation).copy()
        for weight, sources in zip(weights, terms.sources, strict=True):
            total += weight * sources
        return total

    def _sources_of_all(self, first: _Mask, *others: _Mask) -> Field:
        """Return those of the pixels that are in every mask, if they passed the whole beam."""
        total = np.zeros_like(self.open)
        for box in first.boxes:
            lit = reduce(np.logical_and, (mask.lit[box] for mask in others), first.lit[box])
            if lit.any():
                total[self.propagator.place(box)] += self._box(lit.view(np.uint8), box)
        return total

    def _settled(self, pattern: Pattern, modulation: Modulation) -> Field:
        return self.sources(pattern.grey, modulation)

    def _even(self, level: int, modulation: Modulation) -> Field:
        total = self.open * np.complex64(modulation.by_grey[level])
        total += self._uneven * (modulation.leak * float(self._panel.lcd.drive[level]))
        total += self._speckle
        return total

    def _box(
        self,
        grey: NDArray[np.uint8],
        box: Box,
        background: int = 0,
        modulation: Modulation | None = None,
    ) -> Field:
        """With no modulation, `grey` is itself the field that passes.

        Successive patterns share an aperture or a body, so the last few boxes are kept.
        """
        key = (box[0].start, box[1].start, grey.shape, grey.tobytes(), background, modulation)
        sources = self._recent.pop(key, None)
        if sources is None:
            passed = grey if modulation is None else modulation.excess(grey, box, background)
            sources = self.propagator.sources(passed, box)
        self._recent[key] = sources
        if len(self._recent) > KEPT_BOXES:
            del self._recent[next(iter(self._recent))]
        return sources


def boxes(mask: NDArray[np.bool_], kernel_shape: tuple[int, ...]) -> Iterator[Box]:
    """Cover the mask, and a kernel's reach around it, with rectangles that do not overlap."""
    down, across = (size // 2 for size in kernel_shape)
    for band in _runs(mask.any(axis=1)):
        for columns in _runs(mask[band].any(axis=0)):
            rows = band.start + np.flatnonzero(mask[band, columns].any(axis=1))
            yield (
                slice(max(rows[0] - down, 0), rows[-1] + 1 + down),
                slice(max(columns.start - across, 0), columns.stop + across),
            )


def _runs(occupied: ArrayLike) -> list[slice]:
    places = np.flatnonzero(occupied)
    if not places.size:
        return []
    gaps = np.flatnonzero(places[1:] - places[:-1] > SMALLEST_GAP_PX)
    firsts, lasts = [places[0], *places[gaps + 1]], [*places[gaps], places[-1]]
    return [slice(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]
