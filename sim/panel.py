"""From a picture's grey levels to the field that each pixel passes."""

from functools import lru_cache, partial
from math import ceil, log
from typing import NamedTuple
from weakref import proxy

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.sim.beam import mottle
from gaitbench.sim.draws import Draws
from gaitbench.sim.lcos import ParallelAligned
from gaitbench.sim.noise import complex_normal
from gaitbench.sim.propagation import Box, Field, pixel_positions
from gaitbench.sim.truth import Truth

DRIVE_STEPS = 8191
DRIVES = np.linspace(0, 1, DRIVE_STEPS + 1)
FAINTEST_SMEAR = 1e-3
SPECKLE_GRAIN_PX = 1.0
RIPPLE_DIGITS = 2
LEAK_DRIFT_DIGITS = 4  # A finer drift would have every exposure reduce its apertures again.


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
            self.coupling = scipy.ndimage.convolve(padded, lcd.fringing, np.float32, "constant")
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
        self._modulation = lru_cache(4)(partial(Modulation, proxy(self)))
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


def _coupling(crosstalk: float, row_smear: float) -> NDArray[np.float32]:
    """Fringing fields reach the four neighbours, and a slow line driver trails along the row."""
    if not crosstalk and not row_smear:
        return np.ones((1, 1), np.float32)
    length = ceil(log(FAINTEST_SMEAR, row_smear)) if row_smear else 1
    trail = np.pad(row_smear ** np.arange(length)[::-1], (0, length - 1))
    fringing = [[0, crosstalk, 0], [crosstalk, 1 - 4 * crosstalk, crosstalk], [0, crosstalk, 0]]
    return np.array([np.convolve(row, trail / trail.sum()) for row in fringing], np.float32)
