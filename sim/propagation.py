"""Fraunhofer propagation from the panel to a grid of spatial frequencies, the plain way.

The field is F(fx, fy) = Σ beam·t(grey)·exp(-2πi(fx·x + fy·y)), summed over the panel's pixels,
with x and y counted in pixels from its centre.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

Field = NDArray[np.complexfloating]
Box = tuple[slice, slice]
"""Rows and columns of the panel."""
WHOLE: Box = (slice(None), slice(None))

PADDING = 6  # Enough for the spline to be right to a millionth.
SPLINE_ORDER = 5
SPLINE_REACH = 20


def pixel_positions(count: int) -> NDArray[np.float64]:
    """Return the positions of that many pixels, counted from their centre."""
    return np.arange(count, dtype=float) - (count - 1) / 2


def waves(first: ArrayLike, second: ArrayLike) -> NDArray[np.complex128]:
    """Return the Fourier kernel exp(-2πi·first·second) for every pair."""
    return np.exp(-2j * np.pi * np.multiply.outer(first, second))


def phasor(turns: NDArray) -> NDArray[np.complex64]:
    """Return exp(2πi·turns) in single precision, many times faster than `np.exp`."""
    phase = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    field = np.empty(phase.shape, np.complex64)
    field.real, field.imag = np.cos(phase), np.sin(phase)
    return field


@dataclass(frozen=True, eq=False)
class FrequencyGrid:
    """Evenly spaced spatial frequencies, in cycles per LCD pixel; turned or mirrored at will."""

    centre: NDArray[np.float64]
    """(fx, fy) at the middle of the grid."""
    matrix: NDArray[np.float64]
    """Takes a step of (columns, rows) to a step of (fx, fy)."""
    shape: tuple[int, int]

    def frequencies(self) -> NDArray[np.float64]:
        """Return fx and fy of every sample, as `[2, rows, columns]`."""
        steps = np.meshgrid(pixel_positions(self.shape[1]), pixel_positions(self.shape[0]))
        return self.centre[:, None, None] + np.tensordot(self.matrix, steps, 1)

    def centred(self, beam: Field) -> NDArray[np.complex64]:
        """Return the beam, tilted so that the middle of the grid is at zero frequency."""
        y, x = (pixel_positions(count) for count in beam.shape)
        tilted = beam.astype(np.complex64)
        tilted *= waves(self.centre[1], y).astype(np.complex64)[:, None]
        tilted *= waves(self.centre[0], x).astype(np.complex64)
        return tilted


class Propagator(Protocol):
    """Propagates in two linear steps, by way of point sources at the columns `x` and rows `y`.

    Between the steps, sources may be mixed and multiplied by a smooth phase. That is how
    settling, jitter and moving air enter without another pass over the panel.
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]

    def sources(self, passed: NDArray, box: Box) -> Field:
        """Return sources `[y, x]` equivalent to a box whose pixels pass that share of the beam."""

    def place(self, box: Box) -> Box:
        """Return which of all the sources those of a box are."""

    def field(self, sources: Field) -> Field:
        """Return the field on the grid."""


class FftPropagator:
    """A zero-padded FFT of the whole panel, read at the grid by spline interpolation."""

    def __init__(self, beam: Field, grid: FrequencyGrid) -> None:
        self._beam = beam
        self.y, self.x = (pixel_positions(count) for count in beam.shape)
        self._fx, self._fy = grid.frequencies()

    def sources(self, passed: NDArray, box: Box) -> Field:
        return passed * self._beam[box]

    def place(self, box: Box) -> Box:
        return box

    def field(self, sources: Field) -> Field:
        spectrum, columns = _transform_rows(sources, self._fx)
        spectrum, rows = _transform_rows(spectrum.T, self._fy)
        return scipy.ndimage.map_coordinates(spectrum.T, [rows, columns], order=SPLINE_ORDER)


def _transform_rows(rows: Field, wanted: NDArray) -> tuple[Field, NDArray[np.float64]]:
    """Return the FFT bins around the wanted frequencies, and where those fall among them."""
    length = scipy.fft.next_fast_len(PADDING * rows.shape[1])
    places = wanted * length
    bins = np.arange(int(places.min()) - SPLINE_REACH, int(places.max()) + SPLINE_REACH)
    to_centre = waves(bins / length, pixel_positions(rows.shape[1])[0])
    spectrum = scipy.fft.fft(rows.astype(complex), length)
    return spectrum[:, bins % length] * to_centre, places - bins[0]
