"""What a way of measuring must offer. A method is one module, and one line in `table.py`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Box, Estimate, Estimator
from gaitbench.analysis.moments.layout import Pattern, Picture
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

CHECK_EVERY_FRAMES = 8
CHECKS_AT_SETUP = 6
"""Enough for a steady error to be found before the first frame."""


@dataclass(frozen=True, repr=False)
class Setup:
    """With the calibration, all that is needed to read a run's exposures again.

    `settings` are plain JSON, and hold the method's name under `method`. A method whose samples
    are spaced h keeps that under `h_px`, where a reanalysis may change it.
    """

    settings: dict[str, Any]
    exposures: NDArray[np.uint16]

    def __repr__(self) -> str:
        return f"<Setup: {self.settings['method']} method, {len(self.exposures)} exposures>"


class Meter(Protocol):
    """A calibrated bench, set up for one method: what to show, how to read it, how to check it."""

    setup: Setup
    drifted: bool
    """Whether the last check, though good, calls for a new set-up."""

    @property
    def estimator(self) -> Estimator: ...

    def patterns(self, body: Picture) -> list[Pattern]:
        """Return what to show for a mask, or for weights from 0 to 1, that fill the window."""

    def confirm(self, patterns: Sequence[Pattern], exposures: NDArray[np.uint16]) -> None:
        """Raise `BenchChanged` if these exposures are of another frame's patterns.

        A method has nothing to do here if a frame's own exposures would betray that.
        """

    def check(self) -> None:
        """Measure a known shape, and raise `BenchChanged` if it comes out wrong."""


class MeasuringMethod(Protocol):
    @property
    def USUAL_ERRORS(self) -> dict[str, float]:  # noqa: N802
        """By order: the relative error that a healthy run stays within."""

    @property
    def KEYS(self) -> tuple[str, ...]:  # noqa: N802
        """The keys under `measurement` that it reads and other methods may not."""

    def set_up(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
        """Take the set-up exposures on a rig that has the calibration's settings.

        Raises `BenchChanged` if they are not those of the calibrated bench.
        """

    def estimator(self, calibration: Calibration, setup: Setup) -> Estimator:
        """Rebuild a meter's estimator from what a run stores."""


def estimate_on(rig: Rig, meter: Meter, body: Picture, box: Box, repeats: int = 1) -> Estimate:
    """Show a body, and estimate its moments from the exposures and its box."""
    patterns = meter.patterns(body)
    exposures = np.concatenate([rig.grab(pattern, repeats) for pattern in patterns])
    try:
        meter.confirm(patterns, exposures)
    except BenchChanged as change:
        return Estimate.missing(doubt=str(change))
    return meter.estimator.estimate(exposures, box)
