"""What a way of measuring must offer. A method is one module, and one line in `table.py`."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Estimator
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

CHECK_EVERY_FRAMES = 8


@dataclass(frozen=True)
class Setup:
    """With the calibration, all that is needed to read a run's exposures again.

    `settings` are plain JSON, and hold the method's name under `method`.
    """

    settings: dict[str, Any]
    exposures: NDArray[np.uint16]


class Meter(Protocol):
    """A calibrated bench, set up for one method: what to show, how to read it, how to check it."""

    setup: Setup
    drifted: bool
    """Whether the last check, though good, calls for a new set-up."""

    @property
    def estimator(self) -> Estimator: ...

    def patterns(self, body: Pattern) -> list[Pattern]:
        """Return what to show for a body that is cropped to its bounding box."""

    def check(self) -> None:
        """Measure a known shape, and raise `BenchChanged` if it comes out wrong."""


class MeasuringMethod(Protocol):
    def set_up(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
        """Take the set-up exposures on a rig that has the calibration's settings.

        Raises `BenchChanged` if they are not those of the calibrated bench.
        """

    def estimator(self, calibration: Calibration, setup: Setup) -> Estimator:
        """Rebuild a meter's estimator from what a run stores."""
