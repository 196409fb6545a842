"""What the panel holds during an exposure that begins before it has settled."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FORGOTTEN_AFTER_TIME_CONSTANTS = 14.0  # Under a millionth of a pattern remains.
NEGLIGIBLE_POWER = 1e-4

# Instants of an exposure, crowded at its start because a long one changes only there.
_EDGES = np.linspace(0, 1, 129) ** 3
_INSTANTS, _SHARES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)


def mixtures(
    changes_s: Sequence[float], time_constant_s: float, exposure_s: float
) -> NDArray[np.float64]:
    """Return weights `[mixture, pattern]` for patterns that replace each other at `changes_s`.

    Times count from the exposure's start, and there is one more pattern than there are changes.
    Each pixel's field relaxes exponentially. The mean intensity over the exposure is the sum of
    the intensities of the mixtures, which are the eigenvectors of the weights' mean products.
    """
    since_s = np.maximum(exposure_s * _INSTANTS - np.array(changes_s)[:, None], 0)
    remaining = np.exp(-since_s / time_constant_s)
    weights = np.diff(remaining, axis=0, prepend=0, append=1)
    powers, vectors = np.linalg.eigh(weights * _SHARES @ weights.T)
    kept = powers > NEGLIGIBLE_POWER
    return (vectors[:, kept] * np.sqrt(powers[kept])).T
