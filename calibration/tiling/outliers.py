"""Telling the few exposures that a knock or a late pattern spoilt from the rest."""

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats

MOST_OVER_MEDIAN = 3.0
"""Noise alone does not reach this, even with three tiles."""


def ordinary(misfits: Floats) -> NDArray[np.bool_]:
    """Mark the exposures whose misfits, `[exposure, tile, ...]`, are of the usual size."""
    sizes = np.sqrt(np.mean(misfits.reshape(*misfits.shape[:2], -1) ** 2, axis=2))
    typical = np.mean(sizes / np.median(sizes, axis=0).clip(1e-12), axis=1)
    return np.asarray(typical < MOST_OVER_MEDIAN * np.median(typical))
