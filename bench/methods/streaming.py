"""Sets a bench up for the `reference` method at a rate, with no wait for the LCD."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.code import CELLS, CodeReader, coded
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.lag import UNPROVEN, Lag, LagEstimator
from gaitbench.analysis.moments.layout import SIDES, Pattern, Picture
from gaitbench.analysis.moments.reference import ReferenceEstimator
from gaitbench.bench.methods import rates
from gaitbench.bench.methods.knobs import turn_knobs
from gaitbench.bench.methods.protocol import Setup
from gaitbench.bench.methods.watch import DriftWatch, Watch
from gaitbench.calibration.baselines import by_side, take_baselines
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.lag import busy_s, find_timing, measure_errors, refine_hold
from gaitbench.calibration.photometry import REFRESH_S
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.calibration.routines.verification import Verification, reference_estimator
from gaitbench.calibration.stream import Stream, Taken, Timing
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

EXPOSURES_A_CELL = 4
"""They follow the baselines in a set-up, cell by cell."""
SHAPE_TAKES = 12


def estimator(calibration: Calibration, setup: Setup) -> LagEstimator:
    stored = setup.settings["lag"]
    lag = Lag(**stored | {key: np.array(stored[key]) for key in ("offset", "steady", "changing")})
    return LagEstimator(*_readers(calibration, setup), lag)


def _readers(calibration: Calibration, setup: Setup) -> tuple[ReferenceEstimator, CodeReader]:
    baselines, cells = np.split(setup.exposures, [-CELLS * EXPOSURES_A_CELL])
    settled, _ = reference_estimator(calibration, baselines, setup.settings["drift_px"], coded=True)
    settled = replace(settled, excess=calibration.result(Verification).excess_with(1))
    empty, lit = by_side(baselines)[1][0], np.array(np.split(cells, CELLS))
    return settled, CodeReader(settled.model, empty.mean(axis=0), lit.mean(axis=1))


class StreamMeter:
    """Frames go through `stream`. A check takes one slot of it, and `meanwhile` fills the next."""

    def __init__(
        self, rig: Rig, calibration: Calibration, measurement: Measurement, rate: float
    ) -> None:
        self._rig, self._exposure = rig, calibration.result(Exposure)
        self._chosen_exposure_s = measurement.exposure_s
        self.rate, self.layout = rate, self._exposure.layout
        rates.require_room_for_code(self.layout)
        exposure_s = self._exposure_at(rate)
        if self._has_light_for(rate) and exposure_s < 0.99 * self._exposure.exposure_s:
            measurement = measurement.model_copy(update={"exposure_s": exposure_s})
        settings: dict[str, Any] = {
            "method": "reference",
            "patterns_per_frame": 1,
            "drift_px": turn_knobs(rig, calibration, measurement),
        }
        baselines = take_baselines(rig, self.layout, sides=1)
        cells = [rig.grab(coded(self.layout, False, k), EXPOSURES_A_CELL) for k in range(CELLS)]
        self.setup = Setup(settings, np.concatenate([baselines, *cells]))
        self._readers = _readers(calibration, self.setup)

        crosstalk = calibration.result(Beam).crosstalk
        self._kept_as = f"lag {calibration.id} {rate} {measurement}"
        timing, lag = rig.kept.get(self._kept_as) or self._measure_lag(crosstalk)
        rig.kept[self._kept_as] = timing, lag
        settings["timing"] = vars(timing)
        settings["lag"] = {key: np.asarray(value).tolist() for key, value in vars(lag).items()}
        self.estimator = LagEstimator(*self._readers, lag)
        self.stream = Stream(rig, self.estimator, timing, crosstalk)
        self.meanwhile: Callable[[], None] = self.stream.repeat

        lags = self.layout.patch_centres(SIDES[0])
        self._drift = DriftWatch(lags, self.estimator.plane.step, calibration.result(Steadiness))
        self._watch = Watch(self._errors_of)
        self.drifted = False

    def patterns(self, body: Picture) -> list[Pattern]:
        """Return the window alone. The rest depends on the slot, so `stream` adds it."""
        return [self.layout.fit(body)]

    def confirm(self, patterns: Sequence[Pattern], exposures: NDArray[np.uint16]) -> None:
        """The stream has done so, by the code."""

    def check(self) -> None:
        try:
            self._watch.check()
        except BenchChanged:
            self.forget_lag()
            raise
        self.drifted = self._drift.drifted or self._watch.leaning

    def forget_lag(self) -> None:
        """Have the next set-up measure it again. Otherwise it lasts while the rig is open."""
        self._rig.kept.pop(self._kept_as, None)

    def _errors_of(self, shape: Pattern) -> tuple[Floats, Floats]:
        for _ in range(SHAPE_TAKES):
            taken: list[Taken] = []
            self.stream.send(self.layout.fit(shape), taken.append)
            while not taken:
                self.meanwhile()
            if unmixed := taken[0].unmixed:
                self._drift.see(unmixed.reading.phases)
                errors = unmixed.reading.moments - window_moments(shape)
                return errors, self.estimator.covariance(unmixed)
            if taken[0].doubt != UNPROVEN:
                break
        raise BenchChanged(taken[0].doubt or "A known shape saturates the camera.")

    def _measure_lag(self, crosstalk: Floats) -> tuple[Timing, Lag]:
        found = self._try(self.rate)
        if isinstance(found, str):
            slower = (r for r in rates.slower_rates(self.rate) if not isinstance(self._try(r), str))
            raise rates.RateRefused(self.rate, found, next(slower))
        timing, lag = found
        bare = LagEstimator(*self._readers, lag)
        if lag.before:
            timing = refine_hold(self._rig, bare, timing, crosstalk)
        return timing, measure_errors(self._rig, bare, timing, crosstalk)

    def _try(self, rate: float) -> tuple[Timing, Lag] | str:
        """Return how to run at a rate, or why the bench cannot."""
        if rate * REFRESH_S > 1.001:
            return f"The LCD shows {1 / REFRESH_S:.0f} patterns a second."
        if not self._has_light_for(rate):
            return rates.too_little_light(rate, self._exposure)
        self._rig.set_exposure(self._exposure_at(rate))
        if (idle_s := 1 / rate - (needed_s := busy_s(self._rig))) < 0:
            return f"The camera takes {1e3 * needed_s:.0f} ms for an exposure."
        found = find_timing(self._rig, *self._readers, 1 / rate, idle_s)
        return found or "The LCD is too slow: successive patterns could not be told apart."

    def _exposure_at(self, rate: float) -> float:
        return self._chosen_exposure_s or rates.exposure_at(rate, self._exposure)

    def _has_light_for(self, rate: float) -> bool:
        return bool(self._chosen_exposure_s) or rates.has_light_for(rate, self._exposure)
