"""Sets a bench up for the `reference` method, and watches it with known shapes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.corrections.crosstalk import compensated
from gaitbench.analysis.moments.estimate import Estimator, Floats, window_moments
from gaitbench.analysis.moments.holography.reference import AlternatingEstimator, ReferenceEstimator
from gaitbench.analysis.moments.layout import SIDES, Pattern, Picture
from gaitbench.bench.methods.knobs import turn_knobs
from gaitbench.bench.methods.protocol import Meter, Setup
from gaitbench.bench.methods.watch import DriftWatch, Watch
from gaitbench.calibration.baselines import take_baselines
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.settling import Settling
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.calibration.routines.verification import Verification, reference_estimator
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

USUAL_ERRORS = {"area": 0.02, "order2": 0.02, "order3": 0.1}
"""The most that a good run shows."""
KEYS = ("exposures_per_frame",)
"""The keys of `measurement` that only this method reads."""
MOST_ONE_SIDE_COST = 1.25
"""The factor by which errors may grow, for a frame that waits for the LCD only once.

`sim` shows 1.05 to 1.2.
"""


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
    return ReferenceMeter(rig, calibration, measurement)


def estimator(calibration: Calibration, setup: Setup) -> Estimator:
    whole, by_turns = _estimators(calibration, setup)
    return by_turns or whole


def _estimators(
    calibration: Calibration, setup: Setup
) -> tuple[ReferenceEstimator, AlternatingEstimator | None]:
    whole, alone = reference_estimator(calibration, setup.exposures, setup.settings.get("drift_px"))
    excess_with = calibration.result(Verification).excess_with
    by_turns = AlternatingEstimator([replace(one, excess=excess_with(1)) for one in alone])
    whole = replace(whole, excess=excess_with(len(alone)))
    return whole, by_turns if setup.settings.get("alternating") else None


def _worth_alternating(calibration: Calibration, measurement: Measurement) -> bool:
    """Whether a frame is mostly waiting, on a bench that one side serves nearly as well as two."""
    cost = calibration.result(Verification).one_side_cost
    exposing_s = (measurement.repeats or 1) * calibration.result(Exposure).exposure_s
    waiting = calibration.result(Settling).settling_s > 2 * exposing_s
    return waiting and cost is not None and cost < MOST_ONE_SIDE_COST


class ReferenceMeter:
    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        self._rig, self._layout = rig, calibration.result(Exposure).layout
        self._sides = SIDES[: measurement.exposures_per_frame]
        self._crosstalk = calibration.result(Beam).crosstalk
        settings = {
            "method": "reference",
            "patterns_per_frame": len(self._sides),
            "alternating": len(self._sides) > 1 and _worth_alternating(calibration, measurement),
            "drift_px": turn_knobs(rig, calibration, measurement),
        }
        self.setup = Setup(settings, take_baselines(rig, self._layout, len(self._sides)))
        self._whole, self._by_turns = _estimators(calibration, self.setup)
        self.estimator: Estimator = self._by_turns or self._whole

        lags = np.concatenate([self._layout.patch_centres(side) for side in self._sides])
        self._drift = DriftWatch(lags, self.estimator.plane.step, calibration.result(Steadiness))
        self._watch = Watch(self._errors_of)
        self.drifted = False

    def patterns(self, body: Picture) -> list[Pattern]:
        """When sides alternate, this is the side that the LCD does not show now, twice."""
        if self._by_turns:
            return self._patterns(body, [SIDES[1 - self._side_shown()]]) * 2
        return self._patterns(body, self._sides)

    def confirm(self, patterns: Sequence[Pattern], exposures: NDArray[np.uint16]) -> None:
        seen = self._by_turns.side_of(exposures[0]) if self._by_turns else None
        if seen is not None and not patterns[0][self._layout.patch_pixel(SIDES[seen])]:
            raise BenchChanged("The LCD does not show each pattern.")

    def check(self) -> None:
        self._watch.check()
        self.drifted = self._drift.drifted or self._watch.leaning

    def _patterns(self, body: Picture, sides: Sequence[int]) -> list[Pattern]:
        contents = compensated(self._layout.fit(body), self._crosstalk)
        return [self._layout.pattern(contents, side) for side in sides]

    def _side_shown(self) -> int:
        return int(self._rig.shown[self._layout.patch_pixel(SIDES[0])] != self._rig.lit_level)

    def _errors_of(self, shape: Pattern) -> tuple[Floats, Floats]:
        # Alternating frames rely on a check to end on the side that it found.
        turn = -1 if self._by_turns and self._side_shown() == 0 else 1
        exposures = [self._rig.grab(p) for p in self._patterns(shape, self._sides[::turn])]
        reading = self._whole.read(np.concatenate(exposures[::turn]))
        if reading is None:
            raise BenchChanged("A known shape saturates the camera.")
        if reading.doubt:
            raise BenchChanged(reading.doubt)
        self._drift.see(reading.phases)
        return reading.moments - window_moments(shape), self._whole.covariance(reading)
