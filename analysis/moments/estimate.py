"""The window that a body is stretched onto, and the way from it back to the source frame.

Window moments are the means of s·u^p·v^q over the window, across which u and v run from -1 to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.digital import RAW_ORDERS, table_values
from gaitbench.analysis.moments.layout import Picture

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

X_POWERS, Y_POWERS = np.array(RAW_ORDERS).T


@dataclass(frozen=True)
class Box:
    """A body's bounding box, in the pixels of its frame. It is all that an estimator is told."""

    left: int
    top: int
    width: int
    height: int
    lit: "Box | None" = None
    """If the window shows a whole picture, this box is that, and `lit` is the shape's own."""


def monomials(u: Floats, v: Floats) -> Floats:
    """Return u^p·v^q for each raw moment, along a new first axis."""
    return np.array([u**p * v**q for p, q in RAW_ORDERS])


def window_points(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return u and v at the centre of each pixel of a window, flattened."""
    v, u = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in shape), indexing="ij")
    return u.ravel(), v.ravel()


def window_moments(shape: Picture) -> Floats:
    """Return the window moments that a known shape has when it is stretched onto the window."""

    def integrals(pixels: int) -> Floats:
        powers = np.arange(1, 5)[:, None]
        return np.diff(np.linspace(-1, 1, pixels + 1) ** powers / powers) / 2

    return (integrals(shape.shape[0]) @ shape @ integrals(shape.shape[1]).T)[Y_POWERS, X_POWERS]


def frame_values(moments: Floats, covariance: Floats, box: Box) -> tuple[Floats, Floats]:
    """`frames_values` for one frame."""
    values, sd = frames_values(moments[None], covariance[None], [box])
    return values[0], sd[0]


def frames_values(
    moments: Floats, covariances: Floats, boxes: Sequence[Box]
) -> tuple[Floats, Floats]:
    """Return the moments table's values and their standard deviations, each `[frame, 24]`.

    `moments` is `[frame, 10]` of window moments, and `covariances` is `[frame, 10, 10]`. Stretching
    is linear, so raw moments about the box's centre follow by a matrix. The table's values are not
    linear in those. So each frame is also evaluated one standard deviation either way along each
    principal axis of its covariance. The variance is Σ slope² + curvature²/2 over those axes, which
    is exact for a quadratic. The curvature matters for Hu's invariants, which are products of
    moments that may all be near zero.
    """
    if not boxes:
        return np.empty((0, 0)), np.empty((0, 0))
    across = np.array([_pixel_sums(box.width) for box in boxes])
    down = np.array([_pixel_sums(box.height) for box in boxes])
    to_frame = across[:, X_POWERS[:, None], X_POWERS] * down[:, Y_POWERS[:, None], Y_POWERS]
    variances, directions = np.linalg.eigh(covariances)
    steps = (directions * np.sqrt(variances.clip(0))[:, None]).swapaxes(1, 2)
    middle = moments[:, None]
    trials = np.hstack([middle, middle + steps, middle - steps]) @ to_frame.swapaxes(1, 2)
    centres = [[(b.left + (b.width - 1) / 2, b.top + (b.height - 1) / 2)] for b in boxes]
    table = table_values(trials, list(np.moveaxis(np.array(centres), -1, 0)))
    values, (above, below) = table[:, :1], np.split(table[:, 1:], 2, axis=1)
    slope, curvature = (above - below) / 2, above + below - 2 * values
    return values[:, 0], np.sqrt(np.sum(slope**2 + curvature**2 / 2, axis=1))


@lru_cache(maxsize=1024)
def _pixel_sums(pixels: int) -> Floats:
    """Take means of u^0..u^3 along one axis to sums of x^0..x^3 over the pixels' centres."""
    integrals = np.diag(pixels * (pixels / 2) ** np.arange(4))
    # A pixel is a square, and its own spread is in the integrals but not in the sums.
    spread = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1 / 12, 0, 1, 0], [0, -1 / 4, 0, 1]])
    return spread @ integrals
