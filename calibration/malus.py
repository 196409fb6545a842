"""Malus's law: brightness = a + b cos 2θ + c sin 2θ, which holds for any state of polarization."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class MalusLaw:
    """The terms (a, b, c) of the law, and their 3 x 3 covariance."""

    terms: NDArray[np.float64]
    covariance: NDArray[np.float64]
    misfit: float
    """The rms departure in standard deviations. NaN for three angles, which any law fits."""

    @classmethod
    def fitted(cls, angles_deg: ArrayLike, light: ArrayLike, sd: ArrayLike) -> "MalusLaw":
        """Fit the law by weighted least squares. All three arguments hold one value an angle.

        The law is linear in its terms, so the fit needs no starting guess. If the readings scatter
        more than `sd` says, the covariance is scaled up to match.
        """
        light, sd = np.broadcast_arrays(np.asarray(light, float), np.asarray(sd, float))
        design = _harmonics(angles_deg) / sd[:, None]
        inverse = np.linalg.pinv(design)
        terms, spare = inverse @ (light / sd), len(light) - 3
        squares = float(np.sum((design @ terms - light / sd) ** 2))
        misfit = math.sqrt(squares / spare) if spare > 0 else math.nan
        return cls(terms, inverse @ inverse.T * np.fmax(misfit, 1) ** 2, misfit)

    def at(self, angle_deg: ArrayLike) -> NDArray[np.float64]:
        """Return the light that the law predicts at these angles."""
        return _harmonics(angle_deg) @ self.terms

    @property
    def depth(self) -> float:
        """The least light over the most: 0 for a perfect null, and 1 for none."""
        swing = math.hypot(*self.terms[1:])
        return float((self.terms[0] - swing) / (self.terms[0] + swing))

    def darkest_deg(self, near_deg: float) -> float:
        """Return the null nearest to an angle: θ = atan2(-c, -b) / 2, or half a turn from there.

        Nulls within 15° of 0° are passed over, because a stage may be unable to sweep across its
        zero.
        """
        first_deg = math.degrees(math.atan2(-self.terms[2], -self.terms[1])) / 2
        lower_deg = (first_deg - 15) % 180 + 15
        nulls_deg = [angle for angle in (lower_deg, lower_deg + 180) if angle < 345]
        return min(nulls_deg, key=lambda angle: abs(angle - near_deg))

    @property
    def darkest_sd_deg(self) -> float:
        """The null's standard deviation, propagated from the covariance of b and c."""
        _, b, c = self.terms
        gradient = np.array([0, -c, b]) / (2 * (b * b + c * c))
        return math.degrees(math.sqrt(gradient @ self.covariance @ gradient))


def _harmonics(angle_deg: ArrayLike) -> NDArray[np.float64]:
    doubled = 2 * np.radians(angle_deg)
    return np.stack([np.ones_like(doubled), np.cos(doubled), np.sin(doubled)], axis=-1)
