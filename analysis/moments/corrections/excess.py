"""The error that is left beyond read and shot noise, and its fit to known shapes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.modes import FINENESS, MOMENTS, RESOLVED, gain_covariance

_GAIN_SHARES = 1 / (1 + (7 * FINENESS[RESOLVED]) ** 2)
"""An error of gain that is mostly even across the window. Assumed, not fitted."""
_TEXTURES = np.append(0, np.geomspace(1e-3, 0.3, 24))


@dataclass(frozen=True)
class Excess:
    """Error beyond the camera's noise: a usual part, and one that grows with fine detail."""

    usual: Floats
    """The covariance that figures show in their window moments."""
    texture: float = 0.0
    """The error of gain in a shape that is all fine detail, whose edges the LCD shows worst."""

    @classmethod
    def none(cls) -> Self:
        """Return no excess at all."""
        return cls(np.zeros((MOMENTS, MOMENTS)))

    def covariance(self, modes: Floats) -> Floats:
        """Return what it adds to the window moments of a picture with these modes, `[10, 10]`."""
        return self.usual + self.texture**2 * _of_texture(modes)


def fit_excess(errors: Floats, noises: Floats, modes: Floats, figures: int) -> Excess:
    """Fit it to known shapes' errors, noise and measured modes. The figures come first."""
    usual = beyond_noise(errors[:figures], noises[:figures].mean(axis=0))
    textures = np.array([_of_texture(shape) for shape in modes])
    trials = noises + usual + _TEXTURES[:, None, None, None] ** 2 * textures
    squares = np.einsum("si,tsij,sj->t", errors, np.linalg.inv(trials), errors)
    misfits = squares + np.linalg.slogdet(trials)[1].sum(axis=1)
    return Excess(usual, float(_TEXTURES[misfits.argmin()]))


def beyond_noise(
    errors: Floats, noise: Floats, freedom: float | None = None, least: float = 0.0
) -> Floats:
    """Return the covariance of `errors`, `[shape, moment]`, that `noise` does not explain.

    In coordinates where the noise is the identity, the errors' mean square has eigenvalues r. Each
    direction's excess is r - 1, and at least `least`.

    Give the degrees of `freedom` if the shapes are few. By chance alone the eigenvalues then spread
    up to Marchenko and Pastur's edge, (1 + √(moments / freedom))², so those below it share a mean.
    """
    noise_root = np.linalg.cholesky(noise)
    whitened = np.linalg.solve(noise_root, errors.T)
    ratios, directions = np.linalg.eigh(whitened @ whitened.T / (freedom or len(errors)))
    if freedom:
        alike = ratios < (1 + np.sqrt(len(ratios) / freedom)) ** 2
        ratios[alike] = ratios[alike].sum() / max(alike.sum(), 1)
    root = noise_root @ directions * np.sqrt((ratios - 1).clip(least))
    return root @ root.T


def _of_texture(modes: Floats) -> Floats:
    """A pattern's mean square is its area. What its modes lack of that is too fine to be read."""
    fine = np.clip(1 - modes @ modes / max(modes[0], 1e-9), 0, 1)
    return gain_covariance(modes, fine**2 * _GAIN_SHARES)
