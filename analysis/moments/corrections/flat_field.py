"""Following slow changes in how the window is lit, by a flat field at each set-up.

A ghost's fringes creep across the window within minutes, and the beam wanders over hours. Both
multiply every shape by one map, which is what the fully lit window reads.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.modes import ORDERS, RESOLVED, gain_covariance, times_gain

NEIGHBOURHOOD_DEGREES = 1.5
"""A set of fringes spreads over modes whose degrees differ by about this much."""
LEAST_POWER = 2.0
"""Over the noise's. Noise alone seldom reaches it, so a steady bench is left as it is."""
LEAST_VARIANCE = 1e-12
"""A simulated camera with no noise gives the same exposure every time."""
UNSEEN = 0.2
"""Of the noise's variance: an allowance for a change that is too small to be believed."""
LEFT_OVER = 0.9
"""What is left of a change, in every mode alike, over its rms: a ghost also blurs, which is no map
of gain. Chosen on seeds 4, 8 and 12 of `sim-lab`, for error bars that hold half a wave later."""


@dataclass(frozen=True)
class FlatField:
    """The change in the window's gain since the calibration, by its resolved modes."""

    change: Floats
    variance: Floats

    @classmethod
    def unchanged(cls) -> Self:
        """Return the flat field of a bench that is as it was calibrated."""
        return cls(np.zeros(len(RESOLVED)), np.zeros(len(RESOLVED)))

    @classmethod
    def of(cls, change: Floats, variance: Floats) -> Self:
        """Keep what stands out of the noise in a change of the lit window's modes."""
        change, variance, orders = change[RESOLVED], variance[RESOLVED], ORDERS[:, RESOLVED]
        variance = variance.clip(LEAST_VARIANCE)
        apart = np.hypot(*(orders[:, :, None] - orders[:, None]))
        near = np.exp(-0.5 * (apart / NEIGHBOURHOOD_DEGREES) ** 2)
        power = near @ (change**2 / variance) / near.sum(axis=1)
        believed = np.where(power > LEAST_POWER, 1 - 1 / np.maximum(power, 1), 0)
        kept = believed * change
        return cls(kept, variance * np.maximum(believed, UNSEEN) + LEFT_OVER**2 * np.mean(kept**2))

    def removed_from(self, modes: Floats) -> Floats:
        """Divide a picture's modes by the map of gain 1 + `change`, to first order."""
        return modes - times_gain(modes, self.change)

    def covariance(self, modes: Floats) -> Floats:
        """Return what the uncertainty of this flat field adds to the moments of a reading."""
        return gain_covariance(modes, self.variance)
