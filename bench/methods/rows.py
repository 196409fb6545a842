"""From a frame's exposures to its row in the optical table."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Box, Estimate, Estimator
from gaitbench.analysis.moments.table import MomentsRow


def estimate_row(
    estimator: Estimator, exposures: NDArray[np.uint16], placed: MomentsRow
) -> tuple[MomentsRow, Estimate]:
    """Estimate a frame's optical row. None of the moments of `placed` is used, only its box."""
    assert placed.box is not None
    estimate = estimator.estimate(exposures, Box(*placed.box))
    row = replace(placed, values=None, sd=None, bands=None)
    if estimate.doubt:
        return replace(row, status="unverified"), estimate
    if estimate.saturated:
        return replace(row, status="saturated"), estimate
    if estimate.swamped:
        return replace(row, status="swamped"), estimate
    return replace(row, values=estimate.values, sd=estimate.sd, bands=estimate.bands), estimate
