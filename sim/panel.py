"""From a picture's grey levels to the field that each pixel passes, and on to point sources."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import ceil, log
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from gaitbench.sim.beam import mottle
from gaitbench.sim.draws import Draws
from gaitbench.sim.lcos import ParallelAligned
from gaitbench.sim.noise import complex_normal
from gaitbench.sim.propagation import WHOLE, Box, Field, Propagator, pixel_positions
from gaitbench.sim.settling import Crystal, Pattern
from gaitbench.sim.truth import Truth

KEPT_BOXES = 8
SMALLEST_GAP_PX = 48  # Boxes closer than this are cheaper taken as one.
DRIVE_STEPS = 8191
DRIVES = np.linspace(0, 1, DRIVE_STEPS + 1)
FAINTEST_SMEAR = 1e-3
SPECKLE_GRAIN_PX = 1.0
RIPPLE_DIGITS = 2
LEAK_DRIFT_DIGITS = 4  # A finer drift would have every exposure reduce its patches again.


class Panel:
    """What sets a real panel's pixels apart, and what couples them."""

    def __init__(self, truth: Truth) -> None:
        self.lcd = lcd = truth.lcd
        self.drive = lcd.drive.astype(np.float32)
        self.transmissions = lru_cache(4)(
            lambda *state: tuple(lcd.transmission_at(d, *state) for d in (lcd.drive, DRIVES))
        )
        """The field by grey level and by drive, at a polarizer's angle and a flicker's ripple."""
        settings, draws = truth.settings, Draws(truth.settings.seed)
        self.coupling = _coupling(settings.lcd.crosstalk, settings.lcd.row_smear)
        """The kernel that mixes the drives of neighbouring pixels, centred."""
        if isinstance(lcd, ParallelAligned):
            padded = np.pad(self.coupling, [(size // 2, size // 2) for size in lcd.fringing.shape])
            self.coupling = ndimage.convolve(padded, lcd.fringing, np.float32, "constant")
        self.leak_excess: NDArray[np.float32] | None = None
        """Each pixel's leak over the mean, less 1. The cell's thickness is uneven."""
        self.speckle: Field | None = None
        """Light scattered by every surface, over the beam. No pattern or angle changes it."""
        if variation := settings.lcd.leak_variation:
            y, x = (pixel_positions(count) for count in truth.panel_shape)
            thickness = mottle(draws.stream("cell thickness"), len(x), x, y)
            self.leak_excess = (thickness - thickness.mean()) * (variation / np.ptp(thickness))
        if settings.beam.speckle:
            white = complex_normal(draws.stream("speckle"), truth.panel_shape)
            parts = cv2.GaussianBlur(white[..., None].view(np.float32), (0, 0), SPECKLE_GRAIN_PX)
            grains = parts.view(np.complex64)[..., 0]
            self.speckle = grains * (settings.beam.speckle / grains.std())
        self._modulation = lru_cache(4)(lambda *state: Modulation(self, *state))
        self._truth = truth

    def seen_at(self, polarizer_deg: float, elapsed_s: float, ripple: float = 0.0) -> "Modulation":
        """Return the panel as it modulates at one moment. `ripple` is its flicker, from -1 to 1."""
        # Warmth lowers the crystal's birefringence, and with it what full drive leaves.
        drift = self._truth.settings.lcd.leak_drift * self._truth.warmth_at(elapsed_s)
        rounded = round(drift, LEAK_DRIFT_DIGITS), round(ripple, RIPPLE_DIGITS)
        return self._modulation(polarizer_deg, *rounded)

    def coupled(self, drive: NDArray[np.float32], box: Box, background: int) -> "Drives":
        """Mix the drives of a box with their neighbours'. Overwrites `drive`."""
        rest = round(DRIVE_STEPS * float(self.drive[background]))
        drive -= self.drive[background]
        if self.coupling.size > 1:
            cv2.filter2D(drive, -1, self.coupling, drive, borderType=cv2.BORDER_CONSTANT)
        steps = cv2.addWeighted(drive, DRIVE_STEPS, drive, 0, rest, dtype=cv2.CV_16U)
        uneven = None if self.leak_excess is None else drive * self.leak_excess[box]
        return Drives(steps.astype(np.intp), rest, uneven)


class Drives(NamedTuple):
    """A box of pixels, as entries in a table of `DRIVES`."""

    steps: NDArray[np.intp]
    rest: int
    """The background's entry."""
    uneven: NDArray[np.float32] | None
    """The leak that the cell's uneven thickness adds, over the mean leak."""


class Modulation:
    """The panel as seen through the polarizer at one angle, with its leak grown by `drift`."""

    def __init__(self, panel: Panel, polarizer_deg: float, drift: float, ripple: float) -> None:
        self._panel, lcd = panel, panel.lcd
        # The leak is the dark ellipse's minor axis, of which a turned polarizer passes the cosine.
        self.leak = np.complex64(lcd.leak * np.cos(np.radians(polarizer_deg - lcd.working_deg)))
        by_grey, by_drive = panel.transmissions(polarizer_deg, ripple)
        self.by_grey = by_grey + drift * self.leak * lcd.drive
        self._by_drive = (by_drive + drift * self.leak * DRIVES).astype(np.complex64)

    def excess(self, grey: NDArray[np.uint8], box: Box, background: int) -> Field:
        """Return what a settled box of those grey levels passes, beyond the background."""
        panel = self._panel
        if panel.coupling.size == 1 and panel.leak_excess is None:
            return (self.by_grey - self.by_grey[background]).astype(np.complex64).take(grey)
        drive = np.asarray(cv2.LUT(grey, panel.drive), np.float32)
        return self.excess_of(panel.coupled(drive, box, background))

    def excess_of(self, drives: Drives) -> Field:
        """Return what a box of those drives passes, beyond the background."""
        passed = (self._by_drive - self._by_drive[drives.rest]).take(drives.steps, mode="clip")
        if drives.uneven is not None:
            passed += self.leak * drives.uneven
        return passed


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
        self.even = lru_cache(2)(self._even)
        """The sources of a panel that shows one grey level. They must not be changed."""
        self._two_levels = lru_cache(1)(self._split_by_level)
        self.settled = lru_cache(2)(self._settled)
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
        *earlier, last = (pattern.grey for pattern in patterns)
        background = int(last[0, 0])
        totals = [[self.even(background, one).copy() for one in modulations] for _ in times_s]
        if groups := self._groups(crystal, patterns):
            for time_s, at_that_time in zip(times_s, totals, strict=True):
                for pixel, sources in groups:
                    drive = crystal.drive(patterns, pixel, time_s)
                    drives = self._panel.coupled(drive, pixel, background)
                    for total, one in zip(at_that_time, modulations, strict=True):
                        total += sources * one.excess_of(drives)[0, 0]
            return [total for at_that_time in totals for total in at_that_time]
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

    def _groups(self, crystal: Crystal, patterns: Sequence[Pattern]) -> list[tuple[Box, Field]]:
        """Return one pixel and the sources of each group that moves as one, if there are few.

        That needs identical, independent pixels, and at most one pattern that is not uniform.
        """
        panel = self._panel
        if crystal.scanned or panel.coupling.size > 1 or panel.leak_excess is not None:
            return []
        varied = [pattern for pattern in patterns if pattern.grey.min() != pattern.grey.max()]
        if len(varied) > 1:
            return []
        return self._two_levels(varied[0]) if varied else [(np.s_[:1, :1], self.open)]

    def _split_by_level(self, pattern: Pattern) -> list[tuple[Box, Field]]:
        grey = pattern.grey
        other = grey != grey[0, 0]
        row, col = np.unravel_index(other.argmax(), grey.shape)
        if np.any(other & (grey != grey[row, col])):
            return []
        sources = np.zeros_like(self.open)
        for box in boxes(other, (1, 1)):
            sources[self.propagator.place(box)] += self.propagator.sources(other[box], box)
        pixel = np.s_[row : row + 1, col : col + 1]
        return [(np.s_[:1, :1], self.open - sources), (pixel, sources)]

    def _settled(self, pattern: Pattern, modulation: Modulation) -> Field:
        return self.sources(pattern.grey, modulation)

    def _even(self, level: int, modulation: Modulation) -> Field:
        total = self.open * np.complex64(modulation.by_grey[level])
        total += self._uneven * (modulation.leak * float(self._panel.lcd.drive[level]))
        total += self._speckle
        return total

    def _box(
        self, grey: NDArray[np.uint8], box: Box, background: int, modulation: Modulation
    ) -> Field:
        """Successive patterns share a patch or a body, so the last few boxes are kept."""
        key = (box[0].start, box[1].start, grey.shape, grey.tobytes(), background, modulation)
        sources = self._recent.pop(key, None)
        if sources is None:
            sources = self.propagator.sources(modulation.excess(grey, box, background), box)
        self._recent[key] = sources
        if len(self._recent) > KEPT_BOXES:
            del self._recent[next(iter(self._recent))]
        return sources


def _coupling(crosstalk: float, row_smear: float) -> NDArray[np.float32]:
    """Fringing fields reach the four neighbours, and a slow line driver trails along the row."""
    if not crosstalk and not row_smear:
        return np.ones((1, 1), np.float32)
    length = ceil(log(FAINTEST_SMEAR, row_smear)) if row_smear else 1
    trail = np.pad(row_smear ** np.arange(length)[::-1], (0, length - 1))
    fringing = [[0, crosstalk, 0], [crosstalk, 1 - 4 * crosstalk, crosstalk], [0, crosstalk, 0]]
    return np.array([np.convolve(row, trail / trail.sum()) for row in fringing], np.float32)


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
