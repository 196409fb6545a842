"""A shape that takes up only part of the window: its bounding box says that the rest is dark.

Noise from the dark part would otherwise count most, since moments weigh it by its distance.
"""

import numpy as np

from gaitbench.analysis.moments.estimate import Box, Floats
from gaitbench.analysis.moments.holography.response import BODY_SD
from gaitbench.analysis.moments.modes import MODES, PROJECTION, U, V, modes_at, moments_of

LATITUDE = 2.0
"""How far a still picture's modes may exceed a walker's."""
UNMODELLED_NOISE = 0.6
"""A variance added to every mode, over the moments' own. Chosen on letters on `sim` and `sim-lab`:
with none, the error bars are several times too small, and with 5 twice too large."""


def confined(
    modes: Floats, covariance: Floats, regularisation_bias: Floats, window: Box, lit: Box
) -> tuple[Floats, Floats]:
    """Return the likeliest modes of a shape within `lit`, and the covariance of its moments.

    `modes` were read with this `covariance` of their moments, by stencils with this
    `regularisation_bias`.
    """
    half_u, half_v = lit.width / window.width, lit.height / window.height
    u = 2 * (lit.left - window.left) / window.width - 1 + half_u * (1 + U)
    v = 2 * (lit.top - window.top) / window.height - 1 + half_v * (1 + V)
    from_own_modes = modes_at(u, v) @ PROJECTION * (half_u * half_v * LATITUDE * BODY_SD)
    prior = from_own_modes @ from_own_modes.T

    response = np.eye(MODES) - regularisation_bias
    variances, directions = np.linalg.eigh(response @ regularisation_bias * BODY_SD**2)
    noise = directions * variances.clip(0) @ directions.T
    noise *= np.mean(np.diag(covariance) / np.diag(_of_moments(noise)))
    noise += UNMODELLED_NOISE * np.mean(np.diag(noise)[: len(covariance)]) * np.eye(MODES)

    weights = np.linalg.solve(response @ prior @ response.T + noise, response @ prior).T
    return weights @ modes, _of_moments(prior - weights @ response @ prior)


def _of_moments(covariance: Floats) -> Floats:
    return moments_of(moments_of(covariance).T)
