"""A smooth surface over the panel, fitted to measured slopes.

It is a cubic spline with evenly spaced knots, held as an array of coefficients `[row, col]`. The
fit penalises third differences of the coefficients. That leaves defocus and astigmatism free, and
carries them on over parts of the panel that the beam does not light.
"""

import numpy as np
import scipy

from gaitbench.analysis.moments.estimate import Floats

STIFFNESS = 0.03
"""The slopes' noise, in waves a knot, over a wavefront's usual third difference. More would flatten
real ripples, and less would let the edges follow the noise. It is an untuned estimate."""


def heights(coefficients: Floats, panel: tuple[int, int], every_px: int = 1) -> Floats:
    """Return the surface at each pixel of the panel, or at the middle of each block of pixels."""
    down, across = (
        _basis(size, count, np.arange(every_px // 2, size, every_px, dtype=float))
        for size, count in zip(panel, coefficients.shape, strict=True)
    )
    return down @ coefficients @ across.T


def slopes(coefficients: Floats, panel: tuple[int, int], places: Floats) -> Floats:
    """Return the slope (along x, along y) per pixel at each place (x, y)."""
    return (_slope_design(panel, coefficients.shape, places) @ coefficients.ravel()).T


def fit_surface(
    panel: tuple[int, int],
    knot_px: int,
    places: Floats,
    measured: Floats,
    weights: Floats,
    others: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return the coefficients that explain slopes `[n, 2]` at places `[n, 2]`, and the residuals.

    Each column of `others`, `[n, k]`, is an error that may add to either slope in any amount.
    """
    shape = max(panel[0] // knot_px, 1) + 3, max(panel[1] // knot_px, 1) + 3
    design = _slope_design(panel, shape, places).reshape(2 * len(places), -1) * knot_px
    size = design.shape[1]
    if others is not None:
        design = np.hstack([design, np.kron(np.eye(2), others)])
    unit = np.eye(size).reshape(*shape, size)
    roughness = np.vstack(
        [np.diff(np.diff(unit, n, axis=0), 3 - n, axis=1).reshape(-1, size) for n in range(4)]
    )
    weighted = design.T * np.tile(weights, 2) / np.mean(weights)
    normal = weighted @ design
    normal[:size, :size] += STIFFNESS**2 * roughness.T @ roughness
    wanted = measured.T.ravel() * knot_px
    terms: Floats = np.asarray(
        np.linalg.solve(normal + 1e-9 * np.eye(len(normal)), weighted @ wanted)
    )
    return terms[:size].reshape(shape), (wanted - design @ terms).reshape(2, -1).T / knot_px


def _slope_design(panel: tuple[int, int], shape: tuple[int, ...], places: Floats) -> Floats:
    """Return what each coefficient adds to the slopes, as `[x or y, place, coefficient]`."""
    x, y = places.T
    down, across = _basis(panel[0], shape[0], y), _basis(panel[1], shape[1], x)
    rising, leaning = _basis(panel[0], shape[0], y, 1), _basis(panel[1], shape[1], x, 1)
    both = down[:, :, None] * leaning[:, None], rising[:, :, None] * across[:, None]
    return np.reshape(both, (2, len(places), -1))


def _basis(size: int, count: int, places: Floats, derivative: int = 0) -> Floats:
    knots = np.arange(-3, count + 1) * (size - 1) / (count - 3)
    return np.asarray(scipy.interpolate.BSpline(knots, np.eye(count), 3)(places, derivative))
