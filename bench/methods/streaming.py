"""Sets a bench up for the `reference` method at a rate, with no wait for the LCD."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.holography.code import CELLS, CodeReader, coded
from gaitbench.analysis.moments.holography.lag import UNPROVEN, Lag, LagEstimator
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator
from gaitbench.analysis.moments.layout import SIDES, Pattern, Picture
from gaitbench.bench.methods import rates
from gaitbench.bench.methods.knobs import turn_knobs
from gaitbench.bench.methods.protocol import Setup
from gaitbench.bench.methods.watch import DriftWatch, Watch
from gaitbench.calibration.baselines import by_side, take_baselines
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.lag import busy_s, find_timing, prove
from gaitbench.calibration.photometry import REFRESH_S
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.calibration.routines.verification import Verification, reference_estimator
from gaitbench.calibration.stream import PatternStream, Taken, Timing, failure
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

EXPOSURES_A_CELL = 4
"""They follow the baselines in a set-up, cell by cell."""
SHAPE_TAKES = 12
JUMP_BIAS_SDS = 0.7
"""A known shape differs from its neighbours far more than frames do, which biases it by this."""
SHORTER_COSTS = 1.25
"""What half the exposure adds to the errors, of which noise is about half."""
GOOD_COST = 1.5
"""Of a timing, below which no shorter exposure could do much better."""

_Readers = tuple[ReferenceEstimator, CodeReader]


def estimator(calibration: Calibration, setup: Setup) -> LagEstimator:
    stored = setup.settings["lag"]
    lag = Lag(**stored | {key: np.array(stored[key]) for key in ("offset", "steady", "changing")})
    return LagEstimator(*_readers(calibration, setup), lag)


def _readers(calibration: Calibration, setup: Setup) -> _Readers:
    baselines, cells = np.split(setup.exposures, [-CELLS * EXPOSURES_A_CELL])
    settled, _ = reference_estimator(calibration, baselines, setup.settings["drift_px"], coded=True)
    settled = replace(settled, excess=calibration.result(Verification).excess_with(1))
    empty, lit = by_side(baselines)[1][0], np.array(np.split(cells, CELLS))
    return settled, CodeReader(settled.model, empty.mean(axis=0), lit.mean(axis=1))


@dataclass(frozen=True)
class _Plan:
    exposure_s: float
    timing: Timing
    lag: Lag


class _Planner:
    """Finds how a bench can give a rate, or refuses it."""

    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        self._rig, self._calibration, self._measurement = rig, calibration, measurement
        self._exposure = calibration.result(Exposure)
        self._setups: dict[float, tuple[Setup, _Readers]] = {}

    def set_up(self, exposure_s: float) -> tuple[Setup, _Readers]:
        """Set this exposure time, and return a set-up that was taken at it."""
        rig, layout, measurement = self._rig, self._exposure.layout, self._measurement
        if exposure_s not in self._setups:
            self._calibration.apply(rig)
            if not math.isclose(exposure_s, self._exposure.exposure_s, rel_tol=0.01):
                measurement = measurement.model_copy(update={"exposure_s": exposure_s})
            drift_px = turn_knobs(rig, self._calibration, measurement)
            baselines = take_baselines(rig, layout, sides=1)
            cells = [rig.grab(coded(layout, False, k), EXPOSURES_A_CELL) for k in range(CELLS)]
            settings = {"method": "reference", "drift_px": drift_px}
            setup = Setup(settings, np.concatenate([baselines, *cells]))
            self._setups[exposure_s] = setup, _readers(self._calibration, setup)
        rig.set_exposure(exposure_s)
        return self._setups[exposure_s]

    def plan(self, rate: float) -> _Plan:
        if isinstance(plan := self._try(rate), _Plan):
            return plan
        slower = takewhile(lambda slower: slower > rates.SLOWEST, rates.slower_rates(rate))
        would_do = next((r for r in slower if isinstance(self._try(r), _Plan)), None)
        raise rates.RateRefused(rate, plan, would_do)

    def _try(self, rate: float) -> _Plan | str:
        """Return how to run at a rate, or why the bench cannot."""
        rig, chosen_s = self._rig, self._measurement.exposure_s
        if rate * REFRESH_S > 1.001:
            return f"The LCD shows {1 / REFRESH_S:.0f} patterns a second."
        if not chosen_s and not rates.has_light_for(rate, self._exposure):
            return rates.too_little_light(rate, self._exposure)
        longest_s, trials = chosen_s or rates.exposure_at(rate, self._exposure), []
        # No pattern can be sent while the camera is busy, which bars some moments to a long
        # exposure that are open to a short one.
        for halvings in range(3):
            exposure_s, handicap = longest_s / 2**halvings, SHORTER_COSTS**halvings
            _, readers = self.set_up(exposure_s)
            idle_s = 1 / rate - (needed_s := busy_s(rig))
            if idle_s > 0 and (found := find_timing(rig, *readers, 1 / rate, idle_s)):
                trials.append((found.cost * handicap, _Plan(exposure_s, found.timing, found.lag)))
            if chosen_s or any(cost < GOOD_COST * handicap for cost, _ in trials):
                break
        if idle_s <= 0:
            return f"The camera takes {1e3 * needed_s:.0f} ms for an exposure."
        if not trials:
            return rates.TOO_SLOW
        exposures, lost = rig.exposure_count, rig.dropped_count
        for _, plan in sorted(trials, key=lambda trial: trial[0]):
            bare = LagEstimator(*self.set_up(plan.exposure_s)[1], plan.lag)
            if proved := prove(rig, bare, plan.timing, self._calibration.result(Beam).crosstalk):
                return _Plan(plan.exposure_s, *proved)
        lost_share = (rig.dropped_count - lost) / (rig.exposure_count - exposures)
        return rates.too_many_unproven(lost_share)


class StreamMeter:
    """Frames go through `stream`. A check takes one slot of it, and `meanwhile` fills the next."""

    def __init__(
        self, rig: Rig, calibration: Calibration, measurement: Measurement, rate: float
    ) -> None:
        self._rig, self.rate, self.layout = rig, rate, calibration.result(Exposure).layout
        rates.require_room_for_code(self.layout)
        planner = _Planner(rig, calibration, measurement)
        self._kept_as = f"lag {calibration.id} {rate} {measurement}"
        plan = planner.plan(rate)
        setup, readers = planner.set_up(plan.exposure_s)
        lag = {key: np.asarray(value).tolist() for key, value in vars(plan.lag).items()}
        settings = setup.settings | {"timing": vars(plan.timing), "lag": lag}
        self.setup = replace(setup, settings=settings)
        self.estimator = LagEstimator(*readers, plan.lag)
        self.stream = PatternStream(
            rig, self.estimator, plan.timing, calibration.result(Beam).crosstalk
        )
        self.meanwhile: Callable[[], None] = self.stream.repeat

        lags = self.layout.patch_centres(SIDES[0])
        self._drift = DriftWatch(lags, self.estimator.plane.step, calibration.result(Steadiness))
        self._watch = Watch(self._errors_of, JUMP_BIAS_SDS)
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
            if taken[0].doubt is not UNPROVEN:
                break
        raise failure(taken[0].doubt)
