"""Following slow changes in how the window is lit, by a flat field at each set-up.

A ghost's fringes creep across the window within minutes, and the beam wanders over hours. Both
multiply every shape by one map, which is what the fully lit window reads.
"""

import numpy as np

from gaitbench.analysis.moments.bias import RESOLVED
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.modes import MODES, ORDERS, PROJECTION, U, V, modes_at

NEIGHBOURHOOD_DEGREES = 1.5
"""A set of fringes spreads over modes whose degrees differ by about this much."""
LEAST_POWER = 2.0
"""Over the noise's. Noise alone seldom reaches it, so a steady bench is left as it is."""


def flattening(change: Floats, noise_variance: Floats) -> Floats:
    """Return the matrix on a reading's modes that undoes a change in the lit window's."""
    change, orders = change[RESOLVED], ORDERS[:, RESOLVED]
    apart = np.hypot(*(orders[:, :, None] - orders[:, None]))
    near = np.exp(-0.5 * (apart / NEIGHBOURHOOD_DEGREES) ** 2)
    power = near @ (change**2 / noise_variance[RESOLVED]) / near.sum(axis=1)
    believed = change * np.where(power > LEAST_POWER, 1 - 1 / np.maximum(power, 1), 0)
    modes = modes_at(U, V)
    return np.eye(MODES) - (modes * (believed @ modes[RESOLVED])) @ PROJECTION
