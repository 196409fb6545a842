"""Moments within horizontal bands of the body.

u (to the right) and v (down) run from -1 to 1 across the body's bounding box. The bands overlap
and have no sharp edge, because the optics can only weigh a silhouette by a smooth function.
"""

import numpy as np
from numpy.typing import NDArray

BANDS = 9
POWERS = 4

_CENTRES = (2 * np.arange(BANDS) + 1) / BANDS - 1
_SIGMA = 1.2 / BANDS


def _bands(v: NDArray[np.float64]) -> NDArray[np.float64]:
    """[BANDS, len(v)], from head to feet. They add up to 1 at every height."""
    bells = np.exp(-0.5 * ((v - _CENTRES[:, None]) / _SIGMA) ** 2)
    return bells / bells.sum(axis=0)


def _powers(u: NDArray[np.float64]) -> NDArray[np.float64]:
    return u ** np.arange(POWERS)[:, None]


def band_functions(u: NDArray[np.float64], v: NDArray[np.float64]) -> NDArray[np.float64]:
    """[BANDS * POWERS, points]: row `band * POWERS + p` is that band's weight times u**p."""
    return (_bands(v)[:, None] * _powers(u)).reshape(BANDS * POWERS, -1)


def band_moments(body: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each band function's sum over the lit pixels' centres, over the bounding box's area.

    `body` is [row, col] with at least one lit pixel, cropped to its bounding box or not.
    """
    rows, cols = np.flatnonzero(body.any(axis=1)), np.flatnonzero(body.any(axis=0))
    box = body[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
    v, u = ((2 * np.arange(size) + 1) / size - 1 for size in box.shape)
    return (_bands(v) @ (box @ _powers(u).T)).ravel() / box.size
