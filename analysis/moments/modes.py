"""A picture in the window as a sum of Legendre polynomials in u and v, its modes.

Each has an rms of 1 over the window. They come in order of degree, so the first is the area and
the first ten hold the moments.
"""

from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from gaitbench.analysis.moments.digital import RAW_ORDERS
from gaitbench.analysis.moments.estimate import Floats, monomials
from gaitbench.analysis.moments.layout import REACH_CYCLES, Layout, Picture

Number = TypeVar("Number", np.float64, np.complex128)

WINDOW_CYCLES = REACH_CYCLES * np.array(Layout((0, 0), 1).window)
"""The highest frequency that is read, in cycles across the window and down it."""

_BY_DEGREE = np.array([(degree - n, n) for degree in range(30) for n in range(degree + 1)])
ORDERS = _BY_DEGREE[np.hypot(*(_BY_DEGREE / (np.pi * WINDOW_CYCLES + 3)).T) <= 1.02].T
"""The degrees in u and in v. Degree n has its light at n/π cycles, so higher ones miss the camera.

Stored calibrations hold matrices over these modes: a change here needs a migration.
"""
MODES, MOMENTS = ORDERS.shape[1], len(RAW_ORDERS)
FINENESS = np.hypot(*(ORDERS / (np.pi * WINDOW_CYCLES[:, None])))
RESOLVED = np.flatnonzero(FINENESS <= 1)
"""The modes whose light falls mostly on the pixels that are read."""

(_u, _u_weights), (_v, _v_weights) = legendre.leggauss(20), legendre.leggauss(36)
U, V = (grid.ravel() for grid in np.meshgrid(_u, _v))
"""The points of a Gauss quadrature over the window."""
_NORMS = np.sqrt(np.prod(2 * ORDERS + 1, axis=0))


def modes_at(u: Floats, v: Floats) -> Floats:
    """Return each mode's value at some points, as `[modes, points]`."""
    across, down = (
        legendre.legvander(x, n.max())[:, n] for x, n in zip((u, v), ORDERS, strict=True)
    )
    return (across * down * _NORMS).T


_AT_POINTS = modes_at(U, V)
_RESOLVED_AT_POINTS = _AT_POINTS[RESOLVED]
PROJECTION = (_AT_POINTS * np.outer(_v_weights, _u_weights).ravel() / 4).T
"""Takes a function's values at `U`, `V` to its modes."""
TO_MOMENTS = (monomials(U, V) @ PROJECTION)[:, :MOMENTS]
"""Takes the first ten modes to window moments."""
_MOMENTS_OF_POINTS = TO_MOMENTS @ PROJECTION.T[:MOMENTS]


def modes_of(pictures: Picture) -> Floats:
    """Return the modes of pictures `[..., row, col]` that are stretched onto the window."""
    down, across = map(_pixel_integrals, pictures.shape[-2:])
    return (down @ pictures @ across.T)[..., ORDERS[1], ORDERS[0]] * _NORMS


def moments_of(modes: NDArray[Number]) -> NDArray[Number]:
    """Take modes `[..., mode]` to window moments."""
    return modes[..., :MOMENTS] @ TO_MOMENTS.T


def times_gain(modes: Floats, gain: Floats) -> Floats:
    """Return the modes of a picture times a map of gain, which is given by its resolved modes."""
    return (modes @ _AT_POINTS * (gain @ _RESOLVED_AT_POINTS)) @ PROJECTION


def gain_covariance(modes: Floats, variances: Floats) -> Floats:
    """Return that of a picture's moments, under a gain whose resolved modes vary so much."""
    by_mode = (_MOMENTS_OF_POINTS * (modes @ _AT_POINTS)) @ _RESOLVED_AT_POINTS.T
    return (by_mode * variances) @ by_mode.T


@lru_cache(maxsize=4)
def _pixel_integrals(pixels: int) -> Floats:
    """Return what each pixel adds to the mean of each polynomial, as `[degree, pixel]`."""
    integrals = legendre.legint(np.eye(ORDERS.max() + 1))
    return np.diff(legendre.legval(np.linspace(-1, 1, pixels + 1), integrals)) / 2
