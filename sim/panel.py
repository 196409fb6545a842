"""From a picture's grey levels to the field that each pixel passes, and on to point sources."""

from collections.abc import Iterator
from functools import lru_cache
from math import ceil, log

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.sim.beam import mottle
from gaitbench.sim.draws import Draws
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
LEAK_DRIFT_DIGITS = 4  # A finer drift would have every exposure reduce its patches again.


class Panel:
    """What sets a real panel's pixels apart, and what couples them."""

    def __init__(self, truth: Truth) -> None:
        self.lcd = lcd = truth.lcd
        self.leak = lcd.transmission(lcd.extinction_deg)[lcd.dark_level]
        self.transmissions = lru_cache(1)(
            lambda angle_deg: (lcd.transmission(angle_deg), lcd.transmission_at(DRIVES, angle_deg))
        )
        """The field by grey level and by drive, at a polarizer's angle."""
        settings, draws = truth.settings, Draws(truth.settings.seed)
        self.coupling = _coupling(settings.lcd.crosstalk, settings.lcd.row_smear)
        """The kernel that mixes the drives of neighbouring pixels, centred."""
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
        self._seen = Modulation(self, 0.0, 0.0)
        self._truth = truth

    def seen_at(self, polarizer_deg: float, elapsed_s: float) -> "Modulation":
        # Warmth lowers the crystal's birefringence, and with it what full drive leaves.
        drift = self._truth.settings.lcd.leak_drift * self._truth.warmth_at(elapsed_s)
        state = polarizer_deg, round(drift, LEAK_DRIFT_DIGITS)
        if self._seen.state != state:
            self._seen = Modulation(self, *state)
        return self._seen


class Modulation:
    """The panel as seen through the polarizer at one angle, with its leak grown by `drift`."""

    def __init__(self, panel: Panel, polarizer_deg: float, drift: float) -> None:
        self.state, self._panel, lcd = (polarizer_deg, drift), panel, panel.lcd
        self.drive = lcd.drive.astype(np.float32)
        # The leak is the dark ellipse's minor axis, of which a turned polarizer passes the cosine.
        off_extinction_rad = np.radians(polarizer_deg - lcd.extinction_deg)
        self.leak = np.complex64(panel.leak * np.cos(off_extinction_rad))
        by_grey, by_drive = panel.transmissions(polarizer_deg)
        self.by_grey = by_grey + drift * self.leak * lcd.drive
        self._by_drive = (by_drive + drift * self.leak * DRIVES).astype(np.complex64)

    def excess(self, grey: NDArray[np.uint8], box: Box, background: int) -> Field:
        """Return what a settled box of those grey levels passes, beyond the background."""
        if self._panel.coupling.size == 1 and self._panel.leak_excess is None:
            return (self.by_grey - self.by_grey[background]).astype(np.complex64).take(grey)
        return self.excess_at(np.asarray(cv2.LUT(grey, self.drive), np.float32), box, background)

    def excess_at(self, drive: NDArray[np.float32], box: Box, background: int) -> Field:
        """Return what a box of those drives passes, beyond the background. Overwrites `drive`."""
        panel, rest = self._panel, round(DRIVE_STEPS * float(self.drive[background]))
        drive -= self.drive[background]
        if panel.coupling.size > 1:
            cv2.filter2D(drive, -1, panel.coupling, drive, borderType=cv2.BORDER_CONSTANT)
        steps = cv2.addWeighted(drive, DRIVE_STEPS, drive, 0, rest, dtype=cv2.CV_16U)
        passed = (self._by_drive - self._by_drive[rest]).take(steps, mode="clip")
        if panel.leak_excess is not None:
            drive *= panel.leak_excess[box]
            passed += self.leak * drive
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
        self, crystal: Crystal, patterns: list[Pattern], times_s: NDArray, modulation: Modulation
    ) -> list[Field]:
        """Return the sources at each time, while the crystal follows those patterns."""
        *earlier, last = (pattern.grey for pattern in patterns)
        background = int(last[0, 0])
        totals = [self.even(background, modulation).copy() for _ in times_s]
        marked = last != background
        for grey in earlier:
            marked |= grey != background
        for box in boxes(marked, self._panel.coupling.shape):
            still = all(np.array_equal(grey[box], last[box]) for grey in earlier)
            for total, time_s in zip(totals, times_s, strict=True):
                if still:
                    sources = self._box(last[box], box, background, modulation)
                else:
                    drive = crystal.drive(patterns, box, time_s)
                    passed = modulation.excess_at(drive, box, background)
                    sources = self.propagator.sources(passed, box)
                total[self.propagator.place(box)] += sources
        return totals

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
