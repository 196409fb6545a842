"""Decodes the runs that gaitbench 0.2 took at a rate, without waiting for the LCD to settle."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.holography.code import CELLS, CodeReader
from gaitbench.analysis.moments.holography.lag import Lag, LagEstimator
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.reading import Reading, Rejection
from gaitbench.bench.methods.protocol import Allocation, Exposures, PanelPattern, Scheme, Setup
from gaitbench.calibration.baselines import by_side
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.verification import Verification, reference_estimator

EXPOSURES_A_CELL = 4
"""They follow the `reference` method's baseline exposures, cell by cell."""


class StreamScheme(Scheme):
    """A frame's exposures are its own, between those of the frames before and after it."""

    def __init__(self, calibration: Calibration, setup: Setup) -> None:
        baselines, cells = np.split(setup.exposures, [-CELLS * EXPOSURES_A_CELL])
        drift, stored = setup.settings["drift_px"], setup.settings["lag"]
        settled, _ = reference_estimator(calibration, baselines, drift, coded=True)
        settled = replace(settled, excess=calibration.result(Verification).excess_with(1))
        empty, lit = by_side(baselines)[1][0], np.array(np.split(cells, CELLS))
        code = CodeReader(settled.model, empty.mean(axis=0), lit.mean(axis=1))
        arrays = {key: np.array(stored[key]) for key in ("offset", "steady", "changing")}
        self._estimator = LagEstimator(settled, code, Lag(**stored | arrays))
        self.mode_covariance = settled.mode_covariance(1)

    def encode(self, windows: Sequence[Picture], allocation: Allocation) -> list[PanelPattern]:
        raise InputError("Frames can no longer be shown without waiting for the LCD.")

    def decode(self, exposures: Exposures, allocation: Allocation) -> list[Reading | Rejection]:
        return [self._estimator.read(exposures)]
