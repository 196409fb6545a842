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


PROJECTION = (modes_at(U, V) * np.outer(_v_weights, _u_weights).ravel() / 4).T
"""Takes a function's values at `U`, `V` to its modes."""
TO_MOMENTS = (monomials(U, V) @ PROJECTION)[:, :MOMENTS]
"""Takes the first ten modes to window moments."""
_MONOMIALS = monomials(U, V).reshape(MOMENTS, len(_v), len(_u))
# A mode is a polynomial in u times one in v, so going to the points and back takes small matrices.
_ACROSS, _DOWN = (legendre.legvander(x, n.max()) for x, n in zip((_u, _v), ORDERS, strict=True))
_MEAN_ACROSS, _MEAN_DOWN = _ACROSS * _u_weights[:, None] / 2, _DOWN.T * _v_weights / 2
_PLACES = ORDERS[1] * _ACROSS.shape[1] + ORDERS[0]


def modes_of(pictures: Picture) -> Floats:
    """Return the modes of pictures `[..., row, col]` that are stretched onto the window."""
    down, across = map(_pixel_integrals, pictures.shape[-2:])
    return (down @ pictures @ across.T)[..., ORDERS[1], ORDERS[0]] * _NORMS


def moments_of(modes: NDArray[Number]) -> NDArray[Number]:
    """Take modes `[..., mode]` to window moments."""
    return modes[..., :MOMENTS] @ TO_MOMENTS.T


def times_gain(modes: Floats, gain: Floats) -> Floats:
    """Return the modes of a picture times a map of gain, which is given by its resolved modes."""
    return _projected(_at_points(modes) * _at_points(gain, RESOLVED))


def gain_covariance(modes: Floats, variances: Floats) -> Floats:
    """Return that of a picture's moments, under a gain whose resolved modes vary so much."""
    by_mode = _projected(_MONOMIALS * _at_points(modes))[:, RESOLVED]
    return (by_mode * variances) @ by_mode.T


def _at_points(modes: Floats, which: NDArray[np.intp] | slice = slice(None)) -> Floats:
    """Return a picture's values `[v, u]` at the quadrature's points, given these of its modes."""
    by_degree = np.zeros((_DOWN.shape[1], _ACROSS.shape[1]))
    by_degree.ravel()[_PLACES[which]] = modes * _NORMS[which]
    return _DOWN @ by_degree @ _ACROSS.T


def _projected(values: Floats) -> Floats:
    """Take values `[..., v, u]` at the quadrature's points to modes."""
    by_degree = _MEAN_DOWN @ values @ _MEAN_ACROSS
    return by_degree.reshape(*values.shape[:-2], -1).take(_PLACES, axis=-1) * _NORMS


@lru_cache(maxsize=4)
def _pixel_integrals(pixels: int) -> Floats:
    """Return what each pixel adds to the mean of each polynomial, as `[degree, pixel]`."""
    integrals = legendre.legint(np.eye(ORDERS.max() + 1))
    return np.diff(legendre.legval(np.linspace(-1, 1, pixels + 1), integrals)) / 2
