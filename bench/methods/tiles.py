"""The `tiles` method: many small holograms in one pattern, each on a spot of its own.

`docs/video-rate.md` describes it. A slot is a tile that the calibration found usable.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gaitbench.analysis.moments.corrections.registration import LARGEST_SHIFT_PX
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.reading import Reading, Rejection
from gaitbench.analysis.moments.tiles.estimator import BeamCorrection, TileEstimator
from gaitbench.analysis.moments.tiles.holograms import Baseline, TileReader
from gaitbench.analysis.moments.tiles.stripes import Painter
from gaitbench.bench.methods.overrides import has_overrides, set_overrides
from gaitbench.bench.methods.protocol import (
    Allocation,
    Exposures,
    Method,
    PanelPattern,
    Scheme,
    Setup,
)
from gaitbench.calibration.baselines import LIGHT_RANGE
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.tiles import Tiles, landmark_of
from gaitbench.calibration.tiling.baselines import take_baselines
from gaitbench.calibration.tiling.modulator import plane_of, wavefront_of
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

RATE_MARGIN = 1.08
"""A walk's last pattern is seldom full. This makes up for it in a walk of a dozen patterns."""
LIT_AREA_RANGE = 0.8, 1.25
"""What a fully lit window may read, over what it read at the calibration."""


class _Calibrated:
    """What takes long to build, and stays the same from one set of baselines to the next."""

    def __init__(self, calibration: Calibration) -> None:
        self.tiles = tiles = calibration.result(Tiles)
        plane, detector = (
            plane_of(calibration, tiles.region),
            detector_of(calibration, tiles.region),
        )
        self.reader = TileReader(tiles.plan, plane, detector, tiles.peak, tiles.window)
        self.painter = Painter(tiles.plan, tiles.stripes, wavefront_of(calibration))
        self.beam, self.biases = BeamCorrection(tiles.beams), tiles.biases


_calibrated = lru_cache(maxsize=1)(_Calibrated)


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Setup:
    """Expose the tiles with dark windows and with lit ones. Only the mean of each is kept."""
    calibrated = _calibrated(calibration)
    tiles = calibrated.tiles
    rig.set_region(tiles.region)
    rig.set_exposure(tiles.exposure_s)
    rig.settling_s = tiles.settling_s
    set_overrides(rig, measurement)
    exposures = take_baselines(rig, calibrated.painter, calibrated.reader)
    return Setup({"method": "tiles", "overridden": has_overrides(measurement)}, exposures)


class TilesScheme(Scheme):
    """One pattern and one exposure serve a whole group, with its check shape."""

    checks_per_group = 1

    def __init__(self, calibration: Calibration, setup: Setup) -> None:
        self._calibrated = calibrated = _calibrated(calibration)
        tiles, reader = calibrated.tiles, calibrated.reader
        self._tiles = np.flatnonzero(tiles.usable)
        self.slots, self.restless_px = len(self._tiles), tiles.restless_px
        self.mode_covariance = tiles.mode_covariance.astype(float)
        self.regularisation_bias = reader.stencils.regularisation_bias

        dark, lit = map(reader.signal, setup.exposures)
        self._drift = landmark_of(reader, dark, lit) - tiles.landmark
        baseline = Baseline(reader, dark, lit, self._drift)
        if not setup.settings["overridden"]:
            _require_unchanged(calibrated, baseline, self._drift)
        self._estimator = TileEstimator(
            baseline,
            calibrated.beam,
            calibrated.biases,
            tiles.excess,
            tiles.limits,
            tiles.lit_windows,
            tiles.lit_variances,
        )

    def encode(self, windows: Sequence[Picture], allocation: Allocation) -> list[PanelPattern]:
        pictures: list[Picture | None] = [None] * len(self._calibrated.tiles.places)
        for window, slots in zip(windows, allocation.slots, strict=True):
            for slot in slots:
                pictures[self._tiles[slot]] = window
        return [self._calibrated.painter.pattern(pictures)]

    def decode(self, exposures: Exposures, allocation: Allocation) -> list[Reading | Rejection]:
        return self._estimator.read(exposures, [self._tiles[[*s]] for s in allocation.slots])

    def frames_per_group(self, rate: float, group_s: float) -> int:
        return super().frames_per_group(RATE_MARGIN * rate, group_s)

    def spots(self) -> Floats:
        reader = self._calibrated.reader
        return reader.plane.pixels(reader.plan.carriers[self._tiles]) + self._drift


def _require_unchanged(calibrated: _Calibrated, baseline: Baseline, drift: Floats) -> None:
    tiles = calibrated.tiles
    light = np.median(abs(baseline.dark.reference_terms)) / tiles.reference_term
    if light < 0.1:
        raise BenchChanged(
            "The camera sees almost none of the tiles' fringes: the laser is off, the beam is "
            "blocked, the camera has moved, or the modulator does not show the pattern."
        )
    if not LIGHT_RANGE[0] < light < LIGHT_RANGE[1]:
        raise BenchChanged(f"The light is {light:.0%} of what it was at the calibration.")
    areas = calibrated.beam.real_modes(baseline.lit.modes)[:, :, 0].mean(axis=1)
    if not LIT_AREA_RANGE[0] < np.median(areas / tiles.lit_windows[:, 0]) < LIT_AREA_RANGE[1]:
        raise BenchChanged("The picture does not follow the pattern sent to the modulator.")
    if np.hypot(*drift) > LARGEST_SHIFT_PX:
        raise BenchChanged(
            f"The picture has moved by {np.hypot(*drift):.0f} pixels since the calibration."
        )


METHOD = Method(
    set_up,
    TilesScheme,
    usual_errors={"area": 0.02, "order2": 0.02, "order3": 0.1},
    routines=(Tiles.routine,),
    kinds=("amplitude", "phase"),
    serves_rates=True,
)
