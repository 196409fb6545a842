"""The propagator for a camera region that sees much of the panel's spectrum.

With (u, v) the steps along the grid's columns and rows, and [[a, b], [c, d]] its matrix, the
kernel's exponent is

    x·(a·u + b·v) + y·(c·u + d·v) = (x + y·c/a)·p + y·q,  where p = a·u + b·v and q = (d - b·c/a)·v.

An FFT along x gives the spectrum at evenly spaced p. A phase ramp supplies y·c/a·p, and an FFT
along y gives it at evenly spaced q. Sliding each row of q along p by b·v then leaves a coarse grid
that is square to the camera, and windowed sincs interpolate the camera's samples from it.
"""

from collections.abc import Iterable, Iterator
from math import ceil

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.sim.propagation import Box, Field, FrequencyGrid, pixel_positions, waves

# These three together hold the error to a few millionths. More oversampling would shorten the
# sinc, and lengthen the FFTs.
OVERSAMPLING = 1.25
SINC_REACH = 20
KAISER_BETA = 12.5
BLOCK_ROWS = 32  # Of one matrix product: fewer waste calls, and more multiply zeros.


class WidePropagator:
    """Agrees with the exact sum to a few millionths. Its sources are the panel's own pixels.

    `echo_shift_px` is where `power` puts a second set of sources, as (x, y) from the first.
    """

    def __init__(
        self, beam: Field, grid: FrequencyGrid, echo_shift_px: tuple[int, int] = (0, 0)
    ) -> None:
        self.y, self.x = (pixel_positions(count) for count in beam.shape)
        self._beam = grid.centred(beam)
        # A camera on its side is an upright one transposed, which keeps the shears small.
        self._transposed = abs(grid.matrix[0, 1]) > abs(grid.matrix[0, 0])
        order = -1 if self._transposed else 1
        (a, b), (c, d) = grid.matrix[:, ::order]
        self._shape = rows, columns = grid.shape[::order]
        q_step = d - b * c / a

        shift_x, shift_y = echo_shift_px
        left, top = max(-shift_x, 0), max(-shift_y, 0)
        height, width = beam.shape
        self._main = np.s_[top : top + height, left : left + width]
        self._echo = np.s_[
            top + shift_y : top + shift_y + height, left + shift_x : left + shift_x + width
        ]
        y = self.y[0] - top + np.arange(height + abs(shift_y))
        span_x, span_y = width + 2 * abs(shift_x), height + 2 * abs(shift_y)
        count_p = scipy.fft.next_fast_len(ceil(OVERSAMPLING * (span_x + span_y * abs(c / a))))
        turned_span = (span_y * abs(d) + span_x * abs(b)) / abs(q_step)
        count_q = scipy.fft.next_fast_len(ceil(max(OVERSAMPLING * turned_span, span_y)))

        self._down = _Interpolation(pixel_positions(rows) * q_step * count_q)
        self._across = _Interpolation(pixel_positions(columns) * a * count_p)
        q_bins = self._down.bins
        slides = q_bins / count_q * b / q_step * count_p
        # The slide is a circular one, so each row fades out beyond the bins that are needed.
        fade = np.cumsum(np.kaiser(2 * SINC_REACH, KAISER_BETA))
        needed = len(self._across.bins) + 2 * ceil(abs(slides).max())
        length = scipy.fft.next_fast_len(needed + 2 * len(fade))
        p_bins = np.arange(length) - length // 2
        taper = np.ones(length)
        taper[: len(fade)], taper[-len(fade) :] = fade / fade[-1], fade[::-1] / fade[-1]

        self._p_bins, self._q_bins = p_bins % count_p, q_bins % count_q
        self._kept = slice(*(self._across.bins[[0, -1]] - p_bins[0] + [0, 1]))
        shear = waves(y * c / a + self.x[0] - left, p_bins / count_p) * taper
        slide = waves(-slides, scipy.fft.fftfreq(length)) * waves(q_bins / count_q, y[0])[:, None]
        self._shear, self._slide = shear.astype(np.complex64), slide.astype(np.complex64)
        self._by_x = np.empty((len(y), count_p), np.complex64)
        self._by_y = np.empty((count_q, length), np.complex64)

    def sources(self, passed: NDArray, box: Box) -> Field:
        return np.multiply(passed, self._beam[box], dtype=np.complex64)

    def place(self, box: Box) -> Box:
        return box

    def field(self, sources: Field) -> Field:
        field = self._down(self._by_columns(sources, None))
        return field.T if self._transposed else field

    def power(self, lit: Iterable[tuple[Field, Field | None]]) -> NDArray[np.float32]:
        """Return the sum of |field|² over sets of sources, each with its echo or None."""
        total = np.zeros(self._shape, np.float32)
        for sources, echo in lit:
            # Each block is squared while it is still in the processor's cache.
            for rows, block in self._down.blocks(self._by_columns(sources, echo)):
                size = np.abs(block)
                size *= size
                total[rows] += size
        return np.ascontiguousarray(total.T) if self._transposed else total

    def _by_columns(self, sources: Field, echo: Field | None) -> Field:
        """Return the field at whole bins of q and at the grid's columns."""
        by_x, by_y = self._by_x, self._by_y
        by_x.fill(0)
        by_x[self._main] = sources
        if echo is not None:
            by_x[self._echo] += echo
        filled = by_y[: len(by_x)]
        scipy.fft.fft(by_x, overwrite_x=True).take(self._p_bins, 1, filled, "clip")
        filled *= self._shear
        by_y[len(by_x) :] = 0
        coarse = scipy.fft.fft(
            scipy.fft.fft(by_y, axis=0, overwrite_x=True)[self._q_bins], overwrite_x=True
        )
        coarse *= self._slide
        coarse = scipy.fft.ifft(coarse, overwrite_x=True)[:, self._kept]
        return _transpose(self._across(_transpose(coarse)))


class _Interpolation:
    """Interpolates between the rows of a field, which stand at the whole numbers `bins`."""

    def __init__(self, places: NDArray[np.float64]) -> None:
        reach = ceil(abs(places).max()) + SINC_REACH
        self.bins = np.arange(-reach, reach + 1)
        self._count = len(places)
        self._blocks = []
        for first in range(0, len(places), BLOCK_ROWS):
            some = places[first : first + BLOCK_ROWS] + reach
            near = slice(ceil(some.min()) - SINC_REACH, int(some.max()) + SINC_REACH + 1)
            apart = some[:, None] - np.arange(near.start, near.stop)
            inside = np.maximum(1 - (apart / SINC_REACH) ** 2, 0)
            window = scipy.special.i0(KAISER_BETA * np.sqrt(inside)) / scipy.special.i0(KAISER_BETA)
            weights = (np.sinc(apart) * window * (inside > 0)).astype(np.float32)
            self._blocks.append((slice(first, first + BLOCK_ROWS), near, weights))

    def __call__(self, field: Field) -> Field:
        parts = field.view(np.float32)
        fine = np.empty((self._count, parts.shape[1]), np.float32)
        for rows, near, weights in self._blocks:
            np.matmul(weights, parts[near], out=fine[rows])
        return fine.view(np.complex64)

    def blocks(self, field: Field) -> Iterator[tuple[slice, Field]]:
        """Yield the same result a few rows at a time."""
        parts = field.view(np.float32)
        for rows, near, weights in self._blocks:
            yield rows, (weights @ parts[near]).view(np.complex64)


def _transpose(field: Field) -> Field:
    """Return a contiguous transpose, at several times numpy's speed."""
    return cv2.transpose(field.view(np.float64)).view(np.complex64)
