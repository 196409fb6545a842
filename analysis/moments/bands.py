"""Smooth moments that describe the body's shape: 36 in horizontal bands, then 63 cosines.

u (to the right) and v (down) run from -1 to 1 across the body's bounding box. No function has a
sharp edge, because the optics can only weigh a silhouette by a smooth one. Runs and gait models
store these moments, so their order and meaning are fixed. Runs of version 1 hold the bands alone.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

BANDS = 9
POWERS = 4

RESOLVED = np.hypot(np.arange(11)[:, None] / 10.5, np.arange(7) / 6.5) <= 1
"""Which cosines are kept, by their half-cycles [down, across] the box.

Fitted on 700 frames of CASIA B's subjects 001-074, through the bench `sim`: beyond this ellipse,
the light tells less than about half of a cosine's variance.
"""
FIRST_COSINE = BANDS * POWERS
BAND_MOMENTS = FIRST_COSINE + int(RESOLVED.sum())
BAND_NAMES = (
    *(f"band{band}_u{power}" for band in range(BANDS) for power in range(POWERS)),
    *(f"cos{down}_{across}" for down, across in np.argwhere(RESOLVED)),
)

_CENTRES = (2 * np.arange(BANDS) + 1) / BANDS - 1
_SIGMA = 1.2 / BANDS
# Each function is a factor in v times a factor in u. These say which two.
_DOWN, _ACROSS = np.hstack(
    [np.indices((BANDS, POWERS)).reshape(2, -1), np.add(np.nonzero(RESOLVED), [[BANDS], [POWERS]])]
)


def band_functions(u: NDArray[np.float64], v: NDArray[np.float64]) -> NDArray[np.float64]:
    """[BAND_MOMENTS, points]: row `band * POWERS + p` is that band's weight times u**p.

    Then comes cos(nπ(v + 1)/2) cos(mπ(u + 1)/2) for each [n, m] in `RESOLVED`, row by row.
    """
    return _down(v)[_DOWN] * _across(u)[_ACROSS]


def band_moments(body: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each band function's sum over the lit pixels, over the bounding box's area.

    A pixel counts a band's value at its centre, and a cosine's mean over its square, as light
    does. `body` is [row, col] with at least one lit pixel, cropped to its bounding box or not.
    """
    rows, cols = np.flatnonzero(body.any(axis=1)), np.flatnonzero(body.any(axis=0))
    box = body[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
    return (_row_weights(box.shape[0]) @ box @ _column_weights(box.shape[1]).T)[_DOWN, _ACROSS]


def _down(v: NDArray[np.float64], pixel: float = 0) -> NDArray[np.float64]:
    """The bands, from head to feet, add up to 1 at every height."""
    bells = np.exp(-0.5 * ((v - _CENTRES[:, None]) / _SIGMA) ** 2)
    return np.vstack([bells / bells.sum(axis=0), _cosines(v, RESOLVED.shape[0], pixel)])


def _across(u: NDArray[np.float64], pixel: float = 0) -> NDArray[np.float64]:
    return np.vstack([u ** np.arange(POWERS)[:, None], _cosines(u, RESOLVED.shape[1], pixel)])


def _cosines(at: NDArray[np.float64], count: int, pixel: float) -> NDArray[np.float64]:
    """Their means over pixels that are each this share of the box."""
    half_cycles = np.arange(count)[:, None]
    return np.cos(np.pi * half_cycles * (at + 1) / 2) * np.sinc(half_cycles * pixel / 2)


@lru_cache(maxsize=256)
def _row_weights(rows: int) -> NDArray[np.float64]:
    return _down((2 * np.arange(rows) + 1) / rows - 1, 1 / rows) / rows


@lru_cache(maxsize=256)
def _column_weights(cols: int) -> NDArray[np.float64]:
    return _across((2 * np.arange(cols) + 1) / cols - 1, 1 / cols) / cols
