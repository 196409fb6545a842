"""Sets a bench up for `direct` as published, and watches that its pictures stay the same.

The recipe's own errors are too large to show a fault, so pictures are compared instead. Known
shapes measure those errors once, for the error bars.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.registration import find_shift
from gaitbench.analysis.moments.differences.published import (
    PublishedEstimator,
    about_centroid,
    usual_h_px,
)
from gaitbench.analysis.moments.estimate import window_moments
from gaitbench.analysis.moments.layout import Pattern, Picture
from gaitbench.bench.methods import knobs
from gaitbench.bench.methods.protocol import Setup
from gaitbench.calibration.baselines import calibrated_model
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

KNOWN_SHAPES = 24
FOLLOW_BRIGHTNESS, FOLLOW_DRIFT_PX = 0.03, 0.2
MOST_CHANGE = 0.2
WIDEST_H = 0.2
"""As a part of the region that is read."""


def estimator(calibration: Calibration, setup: Setup) -> PublishedEstimator:
    """The exposures are of the lit window, and then of shapes whose moments the settings hold."""
    exposures, settings = setup.exposures, setup.settings
    knobs.require_h_within(settings["h_px"], WIDEST_H * min(exposures.shape[1:]), calibration)
    model = calibrated_model(calibration)
    bare = PublishedEstimator(
        model.layout,
        model.plane.moved(*settings["drift_px"]),
        model.detector,
        settings["h_px"],
        full_window=model.detector.signal(exposures[:1]),
        error=np.zeros(()),
    )
    return bare.judged_on(exposures[1:], np.array(settings["known_moments"]))


class PublishedMeter:
    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        model = calibrated_model(calibration)
        self._rig, self._layout, self._detector = rig, model.layout, model.detector
        h_px = knobs.h_px(measurement, calibration) or usual_h_px(model.layout, model.plane)
        drift = knobs.turn_knobs(rig, calibration, measurement) or knobs.find_drift(
            rig, calibration
        )
        # The samples lie on the bright centre, which the `reference` method lets saturate.
        extremes = [self._layout.pattern(lit) for lit in (True, False)]
        knobs.expose_for(rig, extremes, self._detector, measurement)

        rng = np.random.default_rng(2)
        shown = [self._layout.fit(shapes.figure(rng)) for _ in range(KNOWN_SHAPES)]
        patterns = [self._layout.pattern(True), *map(self._layout.pattern, shown)]
        settings = {
            "method": "direct",
            "h_px": h_px,
            "drift_px": drift,
            "known_moments": [about_centroid(window_moments(shape)).tolist() for shape in shown],
        }
        self.setup = Setup(settings, np.concatenate([rig.grab(pattern) for pattern in patterns]))
        self.estimator = estimator(calibration, self.setup)
        self.drifted = False
        # Two unlike patterns in turn, or an LCD that froze on one would pass every check.
        marks = [self._layout.pattern(True), self._layout.pattern(_bars(shown[0].shape), 1)]
        self._marks = cycle([(pattern, self._picture(pattern)) for pattern in marks])

    def patterns(self, body: Picture) -> list[Pattern]:
        return [self._layout.pattern(self._layout.fit(body))]

    def confirm(self, patterns: Sequence[Pattern], exposures: NDArray[np.uint16]) -> None:
        """The recipe has no way to tell. Only a check finds an LCD that has frozen."""

    def check(self) -> None:
        pattern, before = next(self._marks)
        now = self._picture(pattern)
        # Away from the leak's peak, the pattern decides what the picture holds.
        peak = before > 0.1 * before.max()
        flanks = (ndimage.gaussian_filter(before, 2) > 0.002 * before.max()) & ~peak
        change = abs(now[peak].sum() / max(before[peak].sum(), 1) - 1)
        flank_change = np.abs(now - before)[flanks].sum() / max(before[flanks].sum(), 1)
        if change > MOST_CHANGE or flank_change > 2 * MOST_CHANGE:
            raise BenchChanged("A known pattern's picture is not what it was at the start.")
        moved_px = np.hypot(*(find_shift(before, now) or (0, 0)))
        self.drifted = bool(change > FOLLOW_BRIGHTNESS or moved_px > FOLLOW_DRIFT_PX)

    def _picture(self, pattern: Pattern) -> NDArray[np.floating]:
        return self._detector.signal(self._rig.grab(pattern))


def _bars(shape: tuple[int, ...]) -> Pattern:
    return np.indices(shape)[0] * 4 // shape[0] % 2 == 0
