"""Sets a bench up for the `direct` method, and watches that its pictures stay the same.

The method's own errors are too large to show a fault, so pictures are compared instead. Known
shapes measure those errors once, for the error bars.
"""

from dataclasses import replace
from itertools import cycle

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.direct import DirectEstimator, about_centroid, usual_h_px
from gaitbench.analysis.moments.estimate import window_moments
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.registration import find_shift
from gaitbench.bench.methods.protocol import Meter, Setup
from gaitbench.calibration.baselines import calibrated_model, drift_px
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

KNOWN_SHAPES = 24
BRIGHTEST_LEVEL = 0.8
"""The peak of the brightest pattern, as a part of the camera's range."""
FOLLOW_BRIGHTNESS, FOLLOW_DRIFT_PX = 0.03, 0.2
MOST_CHANGE = 0.2


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
    return DirectMeter(rig, calibration, measurement)


def estimator(calibration: Calibration, setup: Setup) -> DirectEstimator:
    """The exposures are of the lit window, and then of shapes whose moments the settings hold."""
    exposures, settings = setup.exposures, setup.settings
    model, known = calibrated_model(calibration), np.array(settings["known_moments"])
    bare = DirectEstimator(
        model.layout,
        model.plane.moved(*settings["drift_px"]),
        model.detector,
        settings["h_px"],
        full_window=model.detector.signal(exposures[:1]),
        error=np.zeros(()),
    )
    errors = [bare.read(exposure[None]) for exposure in exposures[1:]] - known
    return replace(bare, error=errors.T @ errors / len(errors))


class DirectMeter:
    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        model = calibrated_model(calibration)
        self._rig, self._layout, self._detector = rig, model.layout, model.detector
        h_px = usual_h_px(model.layout, model.plane)
        if measurement.h_m is not None:
            h_px = measurement.h_m / calibration.optics.camera_pitch_m
        widest_px = min(rig.region.width, rig.region.height) / 5
        if h_px > widest_px:
            widest_um = 1e6 * widest_px * calibration.optics.camera_pitch_m
            raise InputError(f"measurement.h is too wide: at most {widest_um:.0f} um fits.")
        drift = drift_px(calibration, self._picture(self._layout.pattern(False, side=1)))
        self._shorten_exposure()

        rng = np.random.default_rng(2)
        shown = [self._layout.fit(shapes.figure(rng)) for _ in range(KNOWN_SHAPES)]
        patterns = [self._layout.pattern(True), *map(self._layout.pattern, shown)]
        exposures = np.concatenate([rig.grab(pattern) for pattern in patterns])
        settings = {
            "method": "direct",
            "h_px": h_px,
            "drift_px": drift,
            "known_moments": [about_centroid(window_moments(shape)).tolist() for shape in shown],
        }
        self.setup = Setup(settings, exposures)
        self.estimator = estimator(calibration, self.setup)
        self.drifted = False
        # Two unlike patterns in turn, or an LCD that froze on one would pass every check.
        marks = [self._layout.pattern(True), self._layout.pattern(_stripes(shown[0].shape), 1)]
        self._marks = cycle([(pattern, self._picture(pattern)) for pattern in marks])

    def patterns(self, body: Pattern) -> list[Pattern]:
        return [self._layout.pattern(self._layout.fit(body))]

    def check(self) -> None:
        pattern, before = next(self._marks)
        now = self._picture(pattern)
        # Away from the leak's peak, the pattern decides what the picture holds.
        peak = before > 0.1 * before.max()
        flanks = (ndimage.gaussian_filter(before, 2) > 0.002 * before.max()) & ~peak
        change = abs(now[peak].sum() / before[peak].sum() - 1)
        flank_change = np.abs(now - before)[flanks].sum() / before[flanks].sum()
        if change > MOST_CHANGE or flank_change > 2 * MOST_CHANGE:
            raise BenchChanged("A known pattern's picture is not what it was at the start.")
        moved_px = np.hypot(*(find_shift(before, now) or (0, 0)))
        self.drifted = bool(change > FOLLOW_BRIGHTNESS or moved_px > FOLLOW_DRIFT_PX)

    def _picture(self, pattern: Pattern) -> NDArray[np.floating]:
        return self._detector.signal(self._rig.grab(pattern))

    def _shorten_exposure(self) -> None:
        """The samples lie on the bright centre, which the `reference` method lets saturate."""
        rig, detector = self._rig, self._detector
        for _ in range(8):
            pictures = [self._picture(self._layout.pattern(lit)) for lit in (True, False)]
            peak = np.max(np.where(detector.hot, 0, pictures + detector.dark)) / detector.saturation
            if peak < 0.95:
                rig.set_exposure(rig.exposure_s * BRIGHTEST_LEVEL / peak)
                return
            rig.set_exposure(rig.exposure_s / 4)
        raise BenchChanged("The centre of the picture saturates even the shortest exposure.")


def _stripes(shape: tuple[int, ...]) -> Pattern:
    return np.indices(shape)[0] * 4 // shape[0] % 2 == 0
