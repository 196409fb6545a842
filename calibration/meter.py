"""A calibrated bench, set up for one method: what to show, how to read it, and how to check it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Estimator
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.calibration.direct_watch import DirectWatch, direct_estimator
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.reference_watch import ReferenceWatch, calibrated_estimator
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

Method = Literal["reference", "direct"]
CHECK_EVERY_FRAMES = 8


@dataclass(frozen=True)
class Setup:
    """With the calibration, all that is needed to read a run's exposures again."""

    settings: dict[str, Any]
    exposures: NDArray[np.uint16]


def estimator_for(calibration: Calibration, setup: Setup) -> Estimator:
    if setup.settings["method"] == "direct":
        return direct_estimator(calibration, setup.exposures, setup.settings)
    return calibrated_estimator(calibration, setup.exposures)


class Meter:
    """Applies a calibration and takes the set-up exposures, or raises `BenchChanged`."""

    def __init__(
        self,
        rig: Rig,
        calibration: Calibration,
        measurement: Measurement,
        method: Method = "reference",
    ) -> None:
        calibration.apply(rig)
        watch = DirectWatch if method == "direct" else ReferenceWatch
        self._watch = watch(rig, calibration, measurement)
        self.setup = Setup({"method": method, **self._watch.settings}, self._watch.exposures)
        self.estimator: Estimator = self._watch.estimator

    def patterns(self, body: Pattern) -> list[Pattern]:
        """Return what to show for a body that is cropped to its bounding box."""
        return self._watch.patterns(body)

    def check(self) -> None:
        """Measure a known shape, and raise `BenchChanged` if it comes out wrong."""
        self._watch.check()

    @property
    def drifted(self) -> bool:
        """Whether the last check, though good, calls for a new set-up."""
        return self._watch.drifted
