"""Sets a bench up for the `reference` method, and watches it with known shapes."""

from collections import deque

import numpy as np

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.layout import SIDES, Pattern
from gaitbench.analysis.moments.reference import ReferenceEstimator
from gaitbench.bench.methods.protocol import Meter, Setup
from gaitbench.calibration.baselines import take_baselines
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.calibration.routines.verification import Verification, reference_estimator
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

MOST_SDS = 5.0
NEGLIGIBLE_ERROR = 1e-3
"""In window moments. It keeps a bench with no noise from failing on rounding."""
FOLLOW_DRIFT_PX = 0.2
"""Beyond this, the leak's fringes have moved enough to want fresh baselines."""
JUMP_PX = 0.6
CHECKS_AVERAGED = 4


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
    return ReferenceMeter(rig, calibration, measurement)


def estimator(calibration: Calibration, setup: Setup) -> ReferenceEstimator:
    return reference_estimator(
        calibration, setup.exposures, calibration.result(Verification).excess
    )


class ReferenceMeter:
    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        self._rig, self._layout = rig, calibration.result(Exposure).layout
        self._sides = SIDES[: measurement.exposures_per_frame]
        settings = {"method": "reference", "patterns_per_frame": len(self._sides)}
        self.setup = Setup(settings, take_baselines(rig, self._layout, len(self._sides)))
        self.estimator = estimator(calibration, self.setup)
        self.drifted = False

        self._rng = np.random.default_rng(2)
        lags = np.concatenate([self._layout.patch_centres(side) for side in self._sides])
        radians_per_px = 2 * np.pi * self.estimator.model.plane.step * lags
        self._shift_px_of_phases = np.linalg.pinv(radians_per_px)
        steadiness = calibration.result(Steadiness)
        air_px = 2 * np.pi * steadiness.air_waves / np.abs(radians_per_px).min()
        self._restless_px = float(np.hypot(steadiness.shake_px, air_px))
        self._first_phases = self._phases_of_known_shape()
        self._shifts_px: deque[Floats] = deque(maxlen=CHECKS_AVERAGED)

    def patterns(self, body: Pattern) -> list[Pattern]:
        contents = self._layout.fit(body)
        return [self._layout.pattern(contents, side) for side in self._sides]

    def check(self) -> None:
        turned = np.angle(np.exp(1j * (self._phases_of_known_shape() - self._first_phases)))
        self._shifts_px.append(self._shift_px_of_phases @ turned)
        latest_px = np.hypot(*self._shifts_px[-1])
        if latest_px > JUMP_PX + 8 * self._restless_px:
            raise BenchChanged(f"The picture has moved on the camera by {latest_px:.1f} pixels.")
        drift_px = np.hypot(*np.mean(self._shifts_px, axis=0))
        self.drifted = bool(drift_px > FOLLOW_DRIFT_PX + 5 * self._restless_px)

    def _phases_of_known_shape(self) -> Floats:
        """One shape in thousands is off by chance, so only a second one in a row counts."""
        try:
            return self._measure_known_shape()
        except BenchChanged:
            return self._measure_known_shape()

    def _measure_known_shape(self) -> Floats:
        body = shapes.figure(self._rng)
        exposures = np.concatenate([self._rig.grab(p) for p in self.patterns(body)])
        reading = self.estimator.read(exposures)
        if reading is None:
            raise BenchChanged("A known shape saturates the camera.")
        if reading.doubt:
            raise BenchChanged(reading.doubt)
        sd = np.sqrt(np.diag(reading.noise + self.estimator.excess))
        error = np.abs(reading.moments - window_moments(body))
        if np.any(error > MOST_SDS * sd + NEGLIGIBLE_ERROR):
            worst = np.max(error / sd)
            raise BenchChanged(f"A known shape came out {worst:.0f} standard deviations wrong.")
        return reading.phases
