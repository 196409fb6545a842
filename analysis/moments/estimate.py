"""What an optical method returns, and the way from the LCD's window back to the source frame.

Window moments are the means of s·u^p·v^q over the window, across which u and v run from -1 to 1.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.bands import BAND_MOMENTS
from gaitbench.analysis.moments.digital import COLUMNS, RAW_ORDERS, table_values
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.plane import FourierPlane

Floats = NDArray[np.float64]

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


@dataclass(frozen=True)
class Estimate:
    """One frame's moments. NaN marks what was not measured."""

    values: Floats
    """In the order of `COLUMNS`."""
    sd: Floats
    bands: Floats
    saturated: bool = False
    doubt: str | None = None
    """Why these exposures contradict the calibration, if they do."""
    swamped: bool = False
    """Whether the method does no better here than the bounding box alone."""
    withheld: Floats | None = None
    """All the values, if `values` leaves some out as too poor. Only a study of errors uses them."""

    @classmethod
    def missing(
        cls, *, saturated: bool = False, doubt: str | None = None, swamped: bool = False
    ) -> Self:
        values, bands = np.full(len(COLUMNS), np.nan), np.full(BAND_MOMENTS, np.nan)
        return cls(values, values.copy(), bands, saturated, doubt, swamped)


class Estimator(Protocol):
    @property
    def plane(self) -> FourierPlane: ...

    def estimate(self, exposures: NDArray[np.uint16], box: Box) -> Estimate:
        """Return a frame's moments from its exposures, which come pattern by pattern."""

    def samples(self) -> Floats:
        """Return (col, row) in an exposure of each sample spaced h, if the method takes any."""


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
    """Return the table's values and their standard deviations, from window moments."""
    across, down = _pixel_sums(box.width), _pixel_sums(box.height)
    to_frame = across[np.ix_(X_POWERS, X_POWERS)] * down[np.ix_(Y_POWERS, Y_POWERS)]
    variances, directions = np.linalg.eigh(covariance)
    steps = (directions * np.sqrt(variances.clip(0))).T
    trials = np.vstack([moments, moments + steps, moments - steps]) @ to_frame.T
    centre = box.left + (box.width - 1) / 2, box.top + (box.height - 1) / 2
    table = table_values(trials, centre)
    values, (above, below) = table[0], np.split(table[1:], 2)
    # Hu's invariants are products of moments: near zero, their error is all curvature.
    slope, curvature = (above - below) / 2, above + below - 2 * values
    return values, np.sqrt(np.sum(slope**2 + curvature**2 / 2, axis=0))


def _pixel_sums(pixels: int) -> Floats:
    """Take means of u^0..u^3 along one axis to sums of x^0..x^3 over the pixels' centres."""
    integrals = np.diag(pixels * (pixels / 2) ** np.arange(4))
    # A pixel is a square, and its own spread is in the integrals but not in the sums.
    spread = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1 / 12, 0, 1, 0], [0, -1 / 4, 0, 1]])
    return spread @ integrals
