"""From readings of the window to rows of the moments table, in the pixels of the source frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gaitbench.analysis.moments.bands import BAND_MOMENTS, band_functions
from gaitbench.analysis.moments.digital import COLUMNS
from gaitbench.analysis.moments.estimate import Box, Floats, frames_values
from gaitbench.analysis.moments.holography.confinement import confined
from gaitbench.analysis.moments.modes import MODES, PROJECTION, U, V
from gaitbench.analysis.moments.reading import SWAMPED, Cause, Reading, Rejection
from gaitbench.analysis.moments.table import MomentsRow, Status

LEAST_AREA_SDS = 5
"""Every other moment is divided by the area, so a fainter picture has no sound error bars."""
FAINT = Rejection(Cause.FAINT, "Too faint to stand out from the noise.")
_TO_BANDS = band_functions(U, V) @ PROJECTION
_STATUSES: dict[Cause, Status] = {
    Cause.SATURATED: "saturated",
    Cause.SWAMPED: "swamped",
    Cause.FAINT: "faint",
}


@dataclass(frozen=True)
class Estimate:
    """One frame's optical moments. NaN marks what was not measured."""

    values: Floats
    """In the order of `COLUMNS`."""
    sd: Floats
    bands: Floats
    rejection: Rejection | None = None
    reading: Reading | None = None
    """What the values were made from."""
    unfiltered: Floats | None = None
    """The values with any swamped or faint ones left in. Only a sweep uses them."""

    @classmethod
    def missing(cls, rejection: Rejection | None = None) -> "Estimate":
        """Return an estimate that has no values."""
        values = np.full(len(COLUMNS), np.nan)
        return cls(values, values.copy(), np.full(BAND_MOMENTS, np.nan), rejection)

    def row(self, placed: MomentsRow) -> MomentsRow:
        """Return the optical row of the frame that `placed` is the digital row of."""
        if self.rejection is None:
            return replace(placed, values=self.values, sd=self.sd, bands=self.bands)
        status = _STATUSES.get(self.rejection.cause, "unverified")
        return replace(placed, status=status, values=None, sd=None, bands=None)


def estimates_of(
    outcomes: Sequence[Reading | Rejection],
    boxes: Sequence[Box],
    regularisation_bias: Floats | None = None,
) -> list[Estimate]:
    """Scale each window's reading back to its frame. The bounding box is all that this is told."""
    read = [
        (_confined(outcome, box, regularisation_bias), box)
        for outcome, box in zip(outcomes, boxes, strict=True)
        if isinstance(outcome, Reading)
    ]
    readings = [reading for reading, _ in read]
    values, sds = frames_values(
        np.array([reading.moments for reading in readings]),
        np.array([reading.covariance for reading in readings]),
        [box for _, box in read],
    )
    estimates = map(_estimate, readings, values, sds)
    return [next(estimates) if isinstance(o, Reading) else Estimate.missing(o) for o in outcomes]


def _confined(reading: Reading, box: Box, regularisation_bias: Floats | None) -> Reading:
    if box.lit is None or regularisation_bias is None:
        return reading
    modes, covariance = confined(
        reading.modes, reading.covariance, regularisation_bias, box, box.lit
    )
    return replace(reading, modes=modes, covariance=covariance)


def _estimate(reading: Reading, values: Floats, sd: Floats) -> Estimate:
    whole = len(reading.modes) == MODES
    bands = _TO_BANDS @ reading.modes if whole else np.full(BAND_MOMENTS, np.nan)
    if not (reading.unmeasured or reading.swamped):
        if not values[0] > LEAST_AREA_SDS * sd[0]:
            return replace(Estimate.missing(FAINT), unfiltered=values)
        return Estimate(values, sd, bands, reading=reading)
    unmeasured = np.isin(COLUMNS, list(reading.unmeasured))
    lacking = unmeasured | np.isin(COLUMNS, list(reading.swamped))
    return Estimate(
        np.where(lacking, np.nan, values),
        np.where(lacking, np.nan, sd),
        bands,
        SWAMPED if lacking.all() else None,
        unfiltered=np.where(unmeasured, np.nan, values),
    )
