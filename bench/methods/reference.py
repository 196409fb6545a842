"""Sets a bench up for the `reference` method, and watches it with known shapes."""

from dataclasses import replace

import numpy as np

from gaitbench.analysis.moments.crosstalk import compensated
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.excess import Excess
from gaitbench.analysis.moments.layout import SIDES, Pattern, Picture
from gaitbench.analysis.moments.reference import ReferenceEstimator
from gaitbench.bench.methods.knobs import turn_knobs
from gaitbench.bench.methods.protocol import Meter, Setup
from gaitbench.bench.methods.watch import DriftWatch, Watch
from gaitbench.calibration.baselines import take_baselines
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.calibration.routines.verification import Verification, reference_estimator
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

USUAL_ERRORS = {"area": 0.02, "order2": 0.02, "order3": 0.1}
"""The most that a good run shows."""
KEYS = ("exposures_per_frame",)
"""The keys of `measurement` that only this method reads."""


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
    return ReferenceMeter(rig, calibration, measurement)


def estimator(calibration: Calibration, setup: Setup) -> ReferenceEstimator:
    bare = reference_estimator(calibration, setup.exposures, setup.settings.get("drift_px"))
    return replace(
        bare, excess=Excess(calibration.result(Verification).excess[len(bare.readers) - 1])
    )


class ReferenceMeter:
    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        self._rig, self._layout = rig, calibration.result(Exposure).layout
        self._sides = SIDES[: measurement.exposures_per_frame]
        self._crosstalk = calibration.result(Beam).crosstalk
        drift = turn_knobs(rig, calibration, measurement)
        settings = {"method": "reference", "patterns_per_frame": len(self._sides)}
        baselines = take_baselines(rig, self._layout, len(self._sides))
        self.setup = Setup(settings | {"drift_px": drift}, baselines)
        self.estimator = estimator(calibration, self.setup)

        lags = np.concatenate([self._layout.patch_centres(side) for side in self._sides])
        self._drift = DriftWatch(lags, self.estimator.plane.step, calibration.result(Steadiness))
        self._watch = Watch(self._errors_of)
        self.drifted = False

    def patterns(self, body: Picture) -> list[Pattern]:
        contents = compensated(self._layout.fit(body), self._crosstalk)
        return [self._layout.pattern(contents, side) for side in self._sides]

    def check(self) -> None:
        self._watch.check()
        self.drifted = self._drift.drifted

    def _errors_of(self, shape: Pattern) -> tuple[Floats, Floats]:
        exposures = np.concatenate([self._rig.grab(p) for p in self.patterns(shape)])
        reading = self.estimator.read(exposures)
        if reading is None:
            raise BenchChanged("A known shape saturates the camera.")
        if reading.doubt:
            raise BenchChanged(reading.doubt)
        self._drift.see(reading.phases)
        return reading.moments - window_moments(shape), self.estimator.covariance(reading)
