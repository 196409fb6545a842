"""The `direct` method as published: finite differences of the amplitude on the optical axis.

The recipe's own errors are too large to show a fault, so pictures are compared instead. Known
shapes measure those errors once, for the error bars.
"""

from collections.abc import Sequence

import numpy as np

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.differences.published import (
    PublishedEstimator,
    about_centroid,
    usual_h_px,
)
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.layout import Pattern, Picture
from gaitbench.analysis.moments.reading import Reading, Rejection
from gaitbench.bench.methods import overrides
from gaitbench.bench.methods.protocol import Allocation, Exposures, PanelPattern, Scheme, Setup
from gaitbench.calibration.baselines import calibrated_model
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

KNOWN_SHAPES = 24
WIDEST_H = 0.2
"""As a part of the region that is read."""


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Setup:
    """Choose the exposure time, and expose the lit window and the known shapes."""
    model = calibrated_model(calibration)
    layout = model.layout
    h_px = overrides.h_px(measurement, calibration) or usual_h_px(layout, model.plane)
    drift = overrides.apply_overrides(rig, calibration, measurement)
    drift = drift or overrides.find_drift(rig, calibration)
    # The samples lie on the bright centre, which the `reference` method lets saturate.
    extremes = [layout.pattern(lit) for lit in (True, False)]
    overrides.expose_for(rig, extremes, model.detector, measurement)

    rng = np.random.default_rng(2)
    shown = [layout.fit(shapes.figure(rng)) for _ in range(KNOWN_SHAPES)]
    patterns = [layout.pattern(True), *map(layout.pattern, shown)]
    settings = {
        "method": "direct",
        "h_px": h_px,
        "drift_px": drift,
        "known_moments": [about_centroid(window_moments(shape)).tolist() for shape in shown],
    }
    return Setup(settings, np.concatenate([rig.grab(pattern) for pattern in patterns]))


def _estimator(calibration: Calibration, setup: Setup) -> PublishedEstimator:
    """The exposures are of the lit window, and then of shapes whose moments the settings hold."""
    exposures, settings = setup.exposures, setup.settings
    overrides.require_h_within(settings["h_px"], WIDEST_H * min(exposures.shape[1:]), calibration)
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


class PublishedScheme(Scheme):
    """A frame is one pattern: the window alone. Only a check finds an LCD that has frozen."""

    def __init__(self, calibration: Calibration, setup: Setup) -> None:
        self.estimator = _estimator(calibration, setup)
        layout = self.estimator.layout
        # Two unlike patterns in turn, or an LCD that froze on one would pass every check.
        self.landmarks = layout.pattern(True), layout.pattern(_bars(layout.window[::-1]), 1)

    def encode(self, windows: Sequence[Picture], allocation: Allocation) -> list[PanelPattern]:
        layout = self.estimator.layout
        return [layout.pattern(layout.fit(windows[0]))]

    def decode(self, exposures: Exposures, allocation: Allocation) -> list[Reading | Rejection]:
        return [self.estimator.read(exposures)]

    def samples(self) -> Floats:
        return self.estimator.samples()


def _bars(shape: tuple[int, ...]) -> Pattern:
    return np.indices(shape)[0] * 4 // shape[0] % 2 == 0
