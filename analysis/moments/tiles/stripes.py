"""Drawing tiles as stripes, whose first diffraction order carries the wanted field.

Stripes of depth d and shift s swing the modulator's level by d/2·cos(2π·(c·x - s)). Their first
order is some complex r(d) times exp(-2πi·s). So the depth sets the amplitude, and the shift cancels
the phase that comes with it. Nothing else is assumed of the modulator: r is measured, and may come
from absorption, from delay or from both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Complexes, Floats
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.tiles.plan import TilePlan

AMPLITUDES = np.linspace(0, 1, 65)
"""The fields, over the greatest, for which stripes are tabulated."""
AMPLITUDE_STEPS, PHASE_STEPS = 256, 128
"""The size of the table that draws a window. Its rounding is finer than that of a grey level."""


@dataclass(frozen=True)
class Drive:
    """The grey levels that stripes swing through."""

    greys: Floats
    """At even steps of the level from 0 to 1, which should be about even steps of retardance."""
    rest: float
    """The level between the stripes. They swing evenly about it, unless they are too deep."""

    def resting_at(self, rest: float) -> Self:
        """Return the drive with this rest, moved so that the rest is a whole grey level.

        Between two levels, even the faintest stripes would swing from one to the other.
        """
        grey = np.interp(rest, np.linspace(0, 1, len(self.greys)), self.greys)
        return replace(self, greys=(self.greys + np.rint(grey) - grey).clip(0, 255), rest=rest)

    def stripes(self, depth: Floats, cycles: Floats) -> NDArray[np.uint8]:
        """Return the grey levels of stripes of these depths, at these places in their period."""
        level = np.maximum(self.rest, depth / 2) + depth / 2 * np.cos(2 * np.pi * cycles)
        greys = np.interp(level, np.linspace(0, 1, len(self.greys)), self.greys)
        return np.rint(greys).astype(np.uint8)


@dataclass(frozen=True)
class Stripes:
    """How each tile's stripes are drawn, so that its first order is the picture."""

    drive: Drive
    depths: Floats
    """The depth that gives each of `AMPLITUDES`, as `[tile, amplitude]`."""
    shifts: Floats
    """The shift, in periods, that goes with it."""
    amplitudes: Floats
    """Of each aperture where it is fully lit, `[tile, aperture]`. They even out the beam."""
    tilts: Floats
    """The frequency that the beam adds at each aperture, `[tile, aperture, 2]`."""

    @classmethod
    def untuned(cls, drive: Drive, tiles: int) -> Self:
        """Return stripes whose depth is simply the amplitude, to start a calibration from."""
        depths = np.tile(AMPLITUDES, (tiles, 1))
        return cls(drive, depths, 0 * depths, np.ones((tiles, 3)), np.zeros((tiles, 3, 2)))

    def greys(self, tile: int, amplitude: Floats, cycles: Floats) -> NDArray[np.uint8]:
        """Return one tile's grey levels for a field of this amplitude and phase, in periods."""
        depth = np.interp(amplitude, AMPLITUDES, self.depths[tile])
        shift = np.interp(amplitude, AMPLITUDES, self.shifts[tile])
        return self.drive.stripes(depth, cycles - shift)

    def linearised(self, responses: Complexes) -> Self:
        """Undo the first order `[tile, amplitude]` that these stripes give for `AMPLITUDES`.

        Each response is inverted as far as it rises.
        """
        depths, shifts = np.empty_like(self.depths), np.empty_like(self.shifts)
        for tile, response in enumerate(responses):
            reached = np.maximum.accumulate(abs(response))
            top = np.argmax(reached) + 1
            asked = np.interp(AMPLITUDES * reached[-1], reached[:top], AMPLITUDES[:top])
            turns = np.unwrap(np.angle(response[1:])) / (2 * np.pi)
            depths[tile] = np.interp(asked, AMPLITUDES, self.depths[tile])
            shifts[tile] = np.interp(asked, AMPLITUDES, self.shifts[tile])
            shifts[tile] += np.interp(asked, AMPLITUDES[1:], turns)
        return replace(self, depths=depths, shifts=shifts)


class Painter:
    """Draws patterns. `wavefront` is the beam's phase at each pixel, in waves, which it cancels."""

    def __init__(self, plan: TilePlan, stripes: Stripes, wavefront: Floats | None = None) -> None:
        self._plan, self._stripes, self._wavefront = plan, stripes, wavefront
        self._references = self.apertures(1, 2)
        steps = np.linspace(0, 1, AMPLITUDE_STEPS)[:, None]
        cycles = np.arange(PHASE_STEPS) / PHASE_STEPS
        self._tables = [
            stripes.greys(tile, amplitude * steps, cycles).ravel()
            for tile, amplitude in enumerate(stripes.amplitudes[:, 0])
        ]
        self._phases = [
            np.rint(self._cycles(tile, 0) * PHASE_STEPS).astype(np.intp) % PHASE_STEPS
            for tile in range(len(plan))
        ]

    def pattern(self, pictures: Sequence[Picture | None]) -> NDArray[np.uint8]:
        """Return the panel's grey levels, with a picture from 0 to 1, or none, in each window."""
        greys, drawn = self._references.copy(), dict[int, NDArray[np.intp]]()
        for tile, picture in enumerate(pictures):
            if picture is None:
                continue
            if id(picture) not in drawn:
                steps = self._plan.tile.softened(picture) * (AMPLITUDE_STEPS - 1) + 0.5
                drawn[id(picture)] = steps.astype(np.intp) * PHASE_STEPS
            entries = drawn[id(picture)] + self._phases[tile]
            greys[self._plan.slices(tile, 0)] = self._tables[tile].take(entries)
        return greys

    def apertures(self, *lit: int) -> NDArray[np.uint8]:
        """Return the panel with only these apertures of every tile lit."""
        plan, stripes = self._plan, self._stripes
        greys = np.full(plan.panel, stripes.drive.stripes(np.zeros(1), np.zeros(1))[0])
        for aperture in lit:
            shape = plan.tile.lit(aperture)
            for tile, amplitude in enumerate(stripes.amplitudes[:, aperture]):
                cycles = self._cycles(tile, aperture)
                greys[plan.slices(tile, aperture)] = stripes.greys(tile, amplitude * shape, cycles)
        return greys

    def _cycles(self, tile: int, aperture: int) -> Floats:
        """Return the stripes' phase, in periods, at each pixel of an aperture."""
        slices = self._plan.slices(tile, aperture)
        y, x = np.ogrid[slices]
        fx, fy = self._plan.carriers[tile]
        tilt_x, tilt_y = self._stripes.tilts[tile, aperture]
        cycles = fx * x + fy * y - tilt_x * (x - x.mean()) - tilt_y * (y - y.mean())
        return cycles if self._wavefront is None else cycles - self._wavefront[slices]
