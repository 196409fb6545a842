"""The `direct` method with stripes: central differences of the complex field, spaced h.

With F the transform of the window, and W x H its size in LCD pixels, a window moment is

    m_pq = ∂^p/∂fx^p ∂^q/∂fy^q F(0, 0) / ((-iπW)^p · (-iπH)^q)

Each derivative is the textbook central difference over seven samples along its axis.
"""

from dataclasses import dataclass
from math import factorial

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.corrections.excess import beyond_noise
from gaitbench.analysis.moments.corrections.ridge import Ridge
from gaitbench.analysis.moments.differences.stripes import SHIFTS, FieldReader
from gaitbench.analysis.moments.digital import RAW_ORDERS
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Layout
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.analysis.moments.reading import (
    SATURATED,
    Cause,
    Reading,
    Rejection,
    brightness_rejection,
    shift_of_phases,
)

POINTS = np.arange(-3, 4)
GRID = np.reshape(np.meshgrid(POINTS, POINTS), (2, -1))
"""The samples, in units of h along x and y."""
DERIVATIVES = np.linalg.inv(np.vander(POINTS, increasing=True))[:4] * [
    [factorial(order)] for order in range(4)
]
"""Row n takes seven samples, one apart, to the nth derivative at the middle one."""
USUAL_H_CYCLES = 0.2
"""Across the window's height. A walker's third order is then truncated by under 1%."""
WIDEST_H_CYCLES = 0.8
"""The outermost samples then have under a third of the apertures' amplitude."""

PENALTIES = np.geomspace(1e-6, 0.1, 11)
"""From a fit that is nearly free to one that is nearly a single gain."""
LEAST_EXCESS = 0.2
"""As a part of the noise's variance. The known shapes are too few to rule it out, and it shows
once repeats have averaged the noise away."""

MOST_UNEVENNESS = 0.2
"""Of the four shifts' fields, as a part of the area. One missed pattern gives 0.45."""
MOST_UNSHIFTED = 3
"""The field that the shifts leave alone, over the area. A line along the stripes gives π/2."""
FAINTEST_AREA = 0.02
"""As a part of the window. Stray light alone may upset those two tests on a smaller shape."""

UNSHIFTED = Rejection(
    Cause.WRONG_PATTERN,
    "The fringes do not follow the stripes: the LCD does not show each pattern.",
)


def h_px_of(cycles: float, layout: Layout, plane: FourierPlane) -> float:
    """Return the spacing, in camera pixels, of so many cycles across the window's height."""
    return cycles / (layout.window[1] * plane.step)


@dataclass(frozen=True)
class FieldReading:
    """A frame's window moments, pooled over the two apertures."""

    moments: Floats
    covariance: Floats
    phases: Floats
    """Of the area, as each aperture sees it. A shift of the picture shows here."""
    reference_terms: Floats
    follows_shifts: bool
    """Whether the fringes stepped with the stripes, as they do if the LCD showed each pattern."""
    scatter: float
    """The variance between the areas that the apertures and the shifts give."""


class Differences:
    """Window moments as the differences give them, with the covariance of read and shot noise."""

    def __init__(self, field: FieldReader, h_px: float) -> None:
        self.field = field
        h = h_px * field.plane.step
        self.offsets: Floats = GRID.astype(float) * h
        x, y = -1j * np.pi * h * np.array(field.stripes.layout.window)
        self._stencils = np.array(
            [np.outer(DERIVATIVES[q] / y**q, DERIVATIVES[p] / x**p).ravel() for p, q in RAW_ORDERS]
        )
        self._sampler = field.sampler(self.offsets)
        self._by_pixel = self._stencils @ self._sampler

    def read(self, exposures: NDArray[np.uint16]) -> FieldReading | None:
        """Return None if an exposure is saturated."""
        if self.field.detector.clipped(exposures.max(axis=0)).any():
            return None
        fringes, waves = self.field.fringes(exposures), self.field.waves
        demodulated = fringes.stepped * waves
        samples = demodulated.real @ self._sampler.T + 1j * (demodulated.imag @ self._sampler.T)
        each = samples @ self._stencils.T
        phases = np.angle(each[:, 0])
        turns = np.exp(-1j * phases) / len(waves)  # A real shape has a real area.
        moments = (turns @ each).real

        weights = self._by_pixel * np.abs(turns @ waves) * np.sqrt(fringes.variance / 2)
        noise = (weights @ weights.conj().T).real
        noise += fringes.reference_term_variance * np.outer(moments, moments)
        by_shift = fringes.by_shift @ (self._by_pixel[0] * waves).T
        # The field at the first order should turn evenly with the shifts, as harmonic 1.
        unshifted, area, uneven, _ = np.abs(np.fft.fft(by_shift, axis=0) / SHIFTS).mean(axis=1)
        area = max(area, FAINTEST_AREA)
        follows = unshifted < MOST_UNSHIFTED * area
        follows &= uneven < MOST_UNEVENNESS * area + 5 * np.sqrt(noise[0, 0])
        scatter = float(np.abs(each[:, 0]).var() + uneven**2)
        return FieldReading(moments, noise, phases, fringes.reference_terms, bool(follows), scatter)


@dataclass(frozen=True)
class Correction:
    """What known shapes show of the optics: an uneven beam and sensor mix the moments a little.

    It is fitted at the usual h, whatever the h in use. A wide h's truncation therefore stays in
    the results, as in the paper's, and in their error bars.
    """

    matrix: Floats
    """Takes the differences to window moments. It has no constant, so no light gives no shape."""
    leverage: Floats
    """The fit's own variance at moments m is m·leverage·m times that of one known shape."""
    scatter: Floats
    """The covariance of the known shapes' errors."""
    excess: Floats
    """The part of that which read and shot noise do not explain."""
    area: float
    """The known shapes' mean area."""

    @classmethod
    def fit(
        cls, truths: Floats, usual: list[FieldReading], in_use: list[FieldReading]
    ) -> "Correction":
        """Fit it to known shapes' window moments, as read at the usual h and at the one in use."""
        measured = np.array([reading.moments for reading in usual])
        # Towards a single gain, so that a clean bench does not pay for a hundred free numbers.
        gain = truths[:, 0].sum() / measured[:, 0].sum()
        ridge, left = Ridge(measured), truths - gain * measured
        penalty = ridge.best_predicting(left, PENALTIES)
        matrix = gain * np.eye(truths.shape[1]) + ridge.coefficients(left, penalty).T
        leverage = ridge.leverage(penalty)
        spare = len(truths) - np.trace(measured @ leverage @ measured.T)
        errors = np.array([matrix @ reading.moments for reading in in_use]) - truths
        noise = matrix @ np.mean([reading.covariance for reading in in_use], axis=0) @ matrix.T
        excess = beyond_noise(errors, noise, spare, LEAST_EXCESS)
        return cls(matrix, leverage, errors.T @ errors / spare, excess, truths[:, 0].mean())

    def apply(self, moments: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Return corrected window moments, and their covariance from every cause."""
        covariance = self.matrix @ noise @ self.matrix.T
        corrected = self.matrix @ moments
        covariance += self.excess * max(corrected[0], FAINTEST_AREA) / self.area
        return corrected, covariance + self.scatter * (moments @ self.leverage @ moments)


@dataclass(frozen=True)
class StripedEstimator:
    """Reads a frame's moments by differences, and corrects them."""

    differences: Differences
    correction: Correction
    reference_term: float
    """The mean strength of the reference beams' own fringes, in the baseline exposures."""
    phases: Floats
    """The mean of `FieldReading.phases` there."""

    def samples(self) -> Floats:
        """Return the (col, row) of each sample in an exposure."""
        field = self.differences.field
        return field.plane.pixels(self.differences.offsets.T + field.stripes.carrier)

    def read(self, exposures: NDArray[np.uint16]) -> Reading | Rejection:
        """Return a frame's corrected window moments, from its exposures shift by shift."""
        raw, field = self.differences.read(exposures), self.differences.field
        if raw is None:
            return SATURATED
        if rejection := brightness_rejection(raw.reference_terms / self.reference_term):
            return rejection
        if not raw.follows_shifts:
            return UNSHIFTED
        turned, lags = raw.phases - self.phases, field.stripes.aperture_centres
        shift_px = shift_of_phases(turned, lags, field.plane.step)
        moments, covariance = self.correction.apply(raw.moments, raw.covariance)
        return Reading.of_moments(
            moments,
            covariance,
            shift_px=shift_px,
            disagreement=raw.scatter / covariance[0, 0],
            contrasts=np.array([raw.reference_terms.mean()]),
        )
