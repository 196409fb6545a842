"""The propagator for a small region of the camera.

A camera region sees a narrow band of spatial frequencies. Within that band the panel's 480,000
pixels act like a few thousand point sources. The grid's rotation is two shears, so every step is
a matrix product.
"""

from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from gaitbench.sim.propagation import WHOLE, Box, Field, FrequencyGrid, pixel_positions, waves

TOLERANCE = 5e-7


class LowRankPropagator:
    """Agrees with the exact sum to a few millionths.

    `margin` widens the band, in cycles per LCD pixel, for phases applied to the sources.
    """

    def __init__(self, beam: Field, grid: FrequencyGrid, margin: float = 0.0) -> None:
        panel_y, panel_x = (pixel_positions(count) for count in beam.shape)
        # With the grid's centre folded into the beam, the band is symmetric and weights are real.
        self._beam = grid.centred(beam)
        reach_x, reach_y = abs(grid.matrix) @ np.array(grid.shape[::-1]) / 2
        self.x, self._column_weights = nodes(len(panel_x), reach_x + margin)
        self.y, self._row_weights = nodes(len(panel_y), reach_y + margin)

        # A camera on its side is an upright one transposed, which keeps the shear small.
        self._transposed = abs(grid.matrix[0, 1]) > abs(grid.matrix[0, 0])
        order = -1 if self._transposed else 1
        (a, b), (c, d) = grid.matrix[:, ::order]
        rows, columns = grid.shape[::order]

        # x·(a·u + b·v) + y·(c·u + d·v) = ξ·(a·u + b·v) + y·v·(d - b·c/a), where ξ = x + y·c/a.
        self._shear = _Shear(self.x, self.y * c / a, reach_x)
        v, self._between_rows = nodes(rows, (abs(b) * len(panel_x) + abs(d) * len(panel_y)) / 2)
        self._down = waves(v * (d - b * c / a), self.y).astype(np.complex64)
        self._slant = waves(v * b, self._shear.positions).astype(np.complex64)
        self._across = waves(self._shear.positions, a * pixel_positions(columns)).astype(
            np.complex64
        )

    def sources(self, passed: NDArray, box: Box) -> Field:
        rows, columns = box
        field = np.multiply(passed, self._beam[box], dtype=np.complex64)
        short = _weigh(self._row_weights[rows].T, field)
        return _weigh(self._column_weights[columns].T, short.T).T

    def place(self, box: Box) -> Box:
        return WHOLE

    def field(self, sources: Field) -> Field:
        some_rows = (self._down @ self._shear(sources) * self._slant) @ self._across
        field = _weigh(self._between_rows, some_rows)
        return field.T if self._transposed else field


class _Shear:
    """Moves each row of sources sideways by its own amount, onto common `positions`."""

    def __init__(self, x: NDArray, shifts: NDArray, reach: float) -> None:
        span = 2 * ceil(abs(x).max() + abs(shifts).max()) + 1
        per_pixel = ceil(4 * reach)  # In a wide band, whole pixels cannot stand for fractions.
        self.positions = nodes(span * per_pixel, reach / per_pixel)[0] / per_pixel
        frequencies = _band(span, reach)
        self._to_spectrum = waves(x, frequencies).view(float).astype(np.float32)
        self._ramps = waves(shifts, frequencies).astype(np.complex64)
        # Kept as two factors: their product is too ill-conditioned for single precision.
        left, values, right = linalg.svd(
            waves(self.positions, frequencies).view(float), full_matrices=False
        )
        kept = values > TOLERANCE * values[0]
        self._to_modes = (right[kept].T / values[kept]).astype(np.float32)
        self._to_positions = left[:, kept].T.astype(np.float32)

    def __call__(self, sources: Field) -> Field:
        parts = np.concatenate([sources.real, sources.imag], dtype=np.float32)
        spectra = parts @ self._to_spectrum
        spectra.view(np.complex64).reshape(2, *self._ramps.shape)[:] *= self._ramps
        parts = spectra @ self._to_modes @ self._to_positions
        moved = np.empty((len(sources), len(self.positions)), np.complex64)
        moved.real, moved.imag = parts[: len(sources)], parts[len(sources) :]
        return moved


def _weigh(weights: NDArray[np.float32], field: Field) -> Field:
    """Multiply by a real matrix at half the cost of a complex one."""
    return (weights @ np.ascontiguousarray(field).view(np.float32)).view(np.complex64)


def _band(span: int, reach: float) -> NDArray[np.float64]:
    """Return enough frequencies in (0, reach) to pin down sources spread over `span`."""
    count = ceil(np.pi / 2 * span * reach) + 12
    return reach * np.cos(np.pi / 2 * (np.arange(count) + 0.5) / count)


@lru_cache(maxsize=32)
def nodes(count: int, reach: float) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """Pick the few of `count` pixels that can stand for all, at frequencies within ±reach.

    Returns their positions and weights `[pixel, node]`: an interpolative decomposition.
    """
    positions = pixel_positions(count)
    if reach > 0.4:  # Nearly every pixel would be needed.
        return positions, np.eye(count, dtype=np.float32)
    kernel = waves(positions, _band(count, reach)).view(float).T
    triangle, order = linalg.qr(kernel, mode="r", pivoting=True)
    rank = np.count_nonzero(abs(triangle.diagonal()) > TOLERANCE * abs(triangle[0, 0]))
    weights = np.empty((count, rank), np.float32)
    weights[order] = linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return positions[order[:rank]], weights
