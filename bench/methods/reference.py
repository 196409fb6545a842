"""The `reference` method: off-axis Fourier holography, with reference apertures beside the window.

A frame is shown twice, with the apertures on its right and then on its left.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gaitbench.analysis.moments.corrections.crosstalk import compensated
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator, side_shown
from gaitbench.analysis.moments.holography.sharpness import SharpnessGauge
from gaitbench.analysis.moments.layout import LONGEST_LAG_UNITS, SIDES, Picture
from gaitbench.analysis.moments.reading import Reading, Rejection, shift_of_phases
from gaitbench.bench.methods.overrides import apply_overrides
from gaitbench.bench.methods.protocol import (
    Allocation,
    Exposures,
    Method,
    PanelPattern,
    Scheme,
    Setup,
)
from gaitbench.calibration.baselines import by_side, restless_px, take_baselines
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.verification import Verification, reference_estimator
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Setup:
    """Expose the dark panel, and each side's apertures beside a lit window and a dark one."""
    sides = measurement.exposures_per_frame
    settings = {
        "method": "reference",
        "patterns_per_frame": sides,
        "drift_px": apply_overrides(rig, calibration, measurement),
    }
    return Setup(settings, take_baselines(rig, calibration.result(Exposure).layout, sides))


class ReferenceScheme(Scheme):
    """The side that an exposure shows betrays a pattern that the LCD missed.

    On a bright bench, gaitbench 0.2 exposed one side twice, and the other for the next frame. Such
    `alternating` runs are still decoded.
    """

    def __init__(self, calibration: Calibration, setup: Setup) -> None:
        drift = setup.settings.get("drift_px")
        whole, alone = reference_estimator(calibration, setup.exposures, drift)
        excess_with = calibration.result(Verification).excess_with
        self.estimator = replace(whole, excess=excess_with(len(alone)))
        self._by_side = [replace(one, excess=excess_with(1)) for one in alone]
        self._alternating = bool(setup.settings.get("alternating"))
        self._layout, self._crosstalk = whole.model.layout, calibration.result(Beam).crosstalk
        self.restless_px = restless_px(calibration, self._lags(SIDES), whole.model.plane.step)
        model, self.shaken = whole.model, whole.shaken
        finest = LONGEST_LAG_UNITS * model.layout.unit * model.plane.step
        assert model.usable is not None
        self._gauges = {
            side: SharpnessGauge(model.detector.signal(empty), model.usable, model.detector, finest)
            for side, empty in zip(SIDES, by_side(setup.exposures)[1], strict=False)
        }
        # The beam's own wavefront gives each hologram a phase, which is no shift.
        lit = (
            r.read(full[-1])
            for r, full in zip(whole.readers, by_side(setup.exposures)[0], strict=True)
        )
        self._phases = {
            side: pair.phases if pair else np.zeros(2)
            for side, pair in zip(SIDES, lit, strict=False)
        }
        self.regularisation_bias = whole.readers[0].regularisation_bias
        self.mode_covariance = whole.mode_covariance(len(alone))

    def encode(self, windows: Sequence[Picture], allocation: Allocation) -> list[PanelPattern]:
        contents = compensated(self._layout.fit(windows[0]), self._crosstalk)
        return [self._layout.pattern(contents, side) for side in SIDES[: len(self._by_side)]]

    def decode(self, exposures: Exposures, allocation: Allocation) -> list[Reading | Rejection]:
        if not self._alternating:
            return [self._read(self.estimator, SIDES[: len(self._by_side)], exposures)]
        side = side_shown(self._by_side, exposures[0]) or 0
        return [self._read(self._by_side[side], SIDES[side : side + 1], exposures)]

    def _read(
        self, estimator: ReferenceEstimator, sides: Sequence[int], exposures: Exposures
    ) -> Reading | Rejection:
        pooled = estimator.read(exposures)
        if isinstance(pooled, Rejection):
            return pooled
        turned = pooled.phases - np.concatenate([self._phases[side] for side in sides])
        shift_px = shift_of_phases(turned, self._lags(sides), estimator.model.plane.step)
        covariance = estimator.covariance(pooled)
        disagreement = pooled.area_scatter / covariance[0, 0]
        shown = zip(np.repeat(sides, len(exposures) // len(sides)), exposures, strict=True)
        sharpness = np.mean([self._gauges[side].read(one) for side, one in shown], axis=0)
        contrasts = np.append(sharpness, pooled.brightness)
        return Reading(pooled.modes, covariance, shift_px, disagreement, contrasts)

    def _lags(self, sides: Sequence[int]) -> np.ndarray:
        return np.concatenate([self._layout.aperture_centres(side) for side in sides])


METHOD = Method(
    set_up,
    ReferenceScheme,
    usual_errors={"area": 0.02, "order2": 0.02, "order3": 0.1},
    keys=("exposures_per_frame",),
)
