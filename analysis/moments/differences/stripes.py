"""Stripes carry a silhouette's transform away from the leak, and shifting them gives its phase.

The window is filled with diagonal stripes, so that its transform F appears again around their first
order. The leak comes from an unstriped rectangle, and sends almost nothing along a diagonal.

Two striped apertures stand beside the window, and light the same order with the fields R1 and R2.
Moving the window's stripes by k quarters of a period multiplies F by i^k, and leaves the apertures:

    I_k = |i^k·F + R1 + R2|²        so        Σ (-i)^k·I_k / 4 = F·R1* + F·R2*

An aperture's field is a known envelope times a plane wave. Multiplying by that wave and averaging
over a few fringes leaves F times the envelope. The apertures' fringes with each other, R1·R2*, are
the reference term, which gives the brightness of each exposure.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Layout, Pattern, Point
from gaitbench.analysis.moments.plane import Detector, FourierPlane, Image

Complexes = NDArray[np.complex128]

SHIFTS = 4
"""Patterns a frame, each a quarter of a period on from the last."""
REACH_CYCLES = 0.2
"""How far from the first order the camera is read, in cycles per unit of the layout."""
PERIOD_UNITS = 2.5, 4
"""The stripes' usual period, and the longest: its order only just clears the leak's cross."""
MARGIN_UNITS, ROLL_OFF_UNITS = 1, 4
"""A sample sees this far beyond the window in full, and then fades out before the body's own
fringes. The best of nine settings on `sim`, `sim-ideal` and `sim-lab`, one seed each, with 30
frames of side walks and 26 letters and lines."""


@dataclass(frozen=True)
class Stripes:
    """What the LCD shows. The arrangement is part of a run's format."""

    layout: Layout
    period: int
    """In LCD pixels along a row or a column. A multiple of `SHIFTS`, so that shifts are exact."""
    diagonal: Point
    """The signs of fx and fy at the order that is read."""

    @property
    def carrier(self) -> Floats:
        """The first order's frequency, in cycles per LCD pixel."""
        return np.array(self.diagonal) / self.period

    @property
    def reach(self) -> float:
        """The highest frequency about the carrier that is read, in cycles per LCD pixel."""
        return REACH_CYCLES / self.layout.unit

    @property
    def aperture_centres(self) -> tuple[Point, Point]:
        """Both lie below the window's middle, so that neither's twin image falls on the other."""
        unit = self.layout.unit
        return (20 * unit, 11 * unit), (-20 * unit, 11 * unit)

    @property
    def edges_added(self) -> float:
        """The part of a shape's edges that is more than solid stripes would have had anyway.

        Two pixel borders a period belong to the stripes. Where a shape's edge meets one, neither
        counts.
        """
        return 1 - 4 / self.period

    def patterns(self, contents: Pattern | bool) -> list[Pattern]:
        """Return the panel for each shift, with `contents` in the window."""
        return [self.layout.pattern(contents & lit) | self._apertures for lit in self._in_window]

    def envelope(self, offsets: Floats) -> Floats:
        """Return an aperture's amplitude at frequencies `[2, ...]` from the order."""
        width, height = self.layout.aperture
        return np.sinc(width * offsets[0]) * np.sinc(height * offsets[1])

    @cached_property
    def _in_window(self) -> list[Pattern]:
        return [self._lit(self.layout.window[::-1], shift) for shift in range(SHIFTS)]

    @cached_property
    def _apertures(self) -> Pattern:
        return self.layout.apertures_at(*self.aperture_centres) & self._lit(self.layout.panel, 0)

    def _lit(self, shape: tuple[int, ...], shift: int) -> Pattern:
        y, x = np.ogrid[: shape[0], : shape[1]]
        along = self.diagonal[0] * x + self.diagonal[1] * y + shift * self.period // SHIFTS
        return along % self.period < self.period // 2


def possible_stripes(layout: Layout) -> list[Stripes]:
    """Return the stripes that would serve, best first: finer ones keep the orders farther apart."""
    usual, longest = (round(units * layout.unit / SHIFTS) for units in PERIOD_UNITS)
    return [
        Stripes(layout, SHIFTS * quarter, diagonal)
        for quarter in range(usual | 1, longest + 1)  # Odd, or they beat with a grey's dither.
        for diagonal in ((1, 1), (-1, 1), (1, -1), (-1, -1))
    ]


@dataclass(frozen=True)
class Fringes:
    """A frame's exposures over their reference terms. A lit window's F is then 1 at the order."""

    by_shift: Image
    """`[shift, pixel]`."""
    variance: Image
    """Of each pixel of `stepped`, from read and shot noise."""
    reference_terms: Floats
    """Of each exposure, in counts."""
    reference_term_variance: float
    """Of their mean, as a fraction."""

    @property
    def stepped(self) -> Complexes:
        """F·R1* + F·R2* at each pixel."""
        first, second, third, fourth = self.by_shift
        return ((first - third) + 1j * (fourth - second)) / SHIFTS


class FieldReader:
    """Turns exposures of the first order into samples of the complex field F."""

    def __init__(self, stripes: Stripes, plane: FourierPlane, detector: Detector) -> None:
        self.stripes, self.plane, self.detector = stripes, plane, detector
        frequencies = plane.frequencies(detector.dark.shape).reshape(2, -1)
        self._offsets = offsets = frequencies - stripes.carrier[:, None]
        self.waves = np.exp(-2j * np.pi * np.array(stripes.aperture_centres) @ offsets)
        """Each aperture's plane wave, as `[aperture, pixel]`."""
        taper = np.cos(np.pi / 2 * np.minimum(np.hypot(*offsets) / stripes.reach, 1)) ** 2
        power = stripes.envelope(offsets) ** 2
        self._reference_term = (
            self.waves[0] * self.waves[1].conj() * taper * power / (taper @ power**2)
        )

    def fringes(self, exposures: NDArray[np.uint16]) -> Fringes:
        """The exposures come pattern by pattern, with any number of repeats."""
        signals = np.array([self._signal(exposure).ravel() for exposure in exposures], float)
        variances = self.detector.variance(signals)
        reference_terms = np.abs(signals @ self._reference_term).clip(1e-9)
        layout = self.stripes.layout
        scales = np.prod(layout.aperture) / np.prod(layout.window) / reference_terms
        return Fringes(
            (signals * scales[:, None]).reshape(SHIFTS, -1, signals.shape[1]).mean(axis=1),
            (scales / len(signals)) ** 2 @ variances,
            reference_terms,
            float(
                np.sum(
                    variances
                    @ np.abs(self._reference_term) ** 2
                    / 2
                    / (len(signals) * reference_terms) ** 2
                )
            ),
        )

    def sampler(self, offsets: Floats) -> Floats:
        """Return weights `[sample, pixel]` that take `stepped * wave` to F at `offsets[2, sample]`.

        They are a raised-cosine filter, which passes all that the window can send, and then the
        division by the aperture's envelope.
        """
        layout = self.stripes.layout
        roll_off = ROLL_OFF_UNITS * layout.unit
        weights = self.plane.step**2 / self.stripes.envelope(offsets)[:, None]
        spans = np.add(layout.window, 2 * MARGIN_UNITS * layout.unit + roll_off)
        for wanted, seen, span in zip(offsets, self._offsets, spans, strict=True):
            lines, line_of_sample = np.unique(wanted, return_inverse=True)
            apart = seen - lines[:, None]
            softening = np.sinc(roll_off * apart + 0.5) + np.sinc(roll_off * apart - 0.5)
            kernel = span * np.sinc(span * apart) * softening * np.pi / 4
            weights = weights * kernel[line_of_sample]
        return weights

    def _signal(self, exposure: NDArray[np.uint16]) -> Image:
        signal = self.detector.signal(exposure[None]).astype(np.float32, copy=False)
        return np.where(self.detector.hot, cv2.medianBlur(signal, 3), signal)
