"""Sets a bench up for the `direct` method, and watches it with known shapes.

With `measurement.stripes` off, the recipe as published takes over.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.crosstalk import compensated
from gaitbench.analysis.moments.differences.central import (
    USUAL_H_CYCLES,
    WIDEST_H_CYCLES,
    Correction,
    Differences,
    FieldReading,
    StripedEstimator,
    h_px_of,
)
from gaitbench.analysis.moments.differences.stripes import (
    SHIFTS,
    FieldReader,
    Stripes,
    possible_stripes,
)
from gaitbench.analysis.moments.estimate import Estimator, Floats, window_moments
from gaitbench.analysis.moments.layout import Layout, Pattern, Picture
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.bench.methods import knobs, published
from gaitbench.bench.methods.protocol import Meter, Setup
from gaitbench.bench.methods.watch import DriftWatch, Watch
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig, encloses

USUAL_ERRORS = {"area": 0.02, "order2": 0.04, "order3": 0.2}
KEYS = ("h", "stripes")
KNOWN_SHAPES = 32


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Meter:
    kind = StripedMeter if measurement.stripes else published.PublishedMeter
    return kind(rig, calibration, measurement)


def estimator(calibration: Calibration, setup: Setup) -> Estimator:
    kind = _striped_estimator if "stripes" in setup.settings else published.estimator
    return kind(calibration, setup)


def _field_reader(calibration: Calibration, settings: dict[str, Any]) -> FieldReader:
    layout, region = calibration.result(Exposure).layout, Region(*settings["region"])
    period, across, down = settings["stripes"]
    plane = calibration.result(Geometry).plane(region).moved(*settings["drift_px"])
    knobs.require_h_within(settings["h_px"], h_px_of(WIDEST_H_CYCLES, layout, plane), calibration)
    stripes = Stripes(layout, period, (across, down))
    return FieldReader(stripes, plane, detector_of(calibration, region))


def _striped_estimator(calibration: Calibration, setup: Setup) -> StripedEstimator:
    """The exposures are of known shapes, whose window moments the settings hold."""
    settings, field = setup.settings, _field_reader(calibration, setup.settings)
    frames = setup.exposures.reshape(-1, SHIFTS, *setup.exposures.shape[1:])

    def read_all(differences: Differences) -> list[FieldReading]:
        return [_trusted(differences.read(frame)) for frame in frames]

    usual_px = h_px_of(USUAL_H_CYCLES, field.stripes.layout, field.plane)
    differences = Differences(field, settings["h_px"])
    in_use = read_all(differences)
    usual = in_use if settings["h_px"] == usual_px else read_all(Differences(field, usual_px))
    correction = Correction.fit(np.array(settings["known_moments"]), usual, in_use)
    pilot = float(np.mean([reading.pilots for reading in usual]))
    return StripedEstimator(differences, correction, pilot)


class StripedMeter:
    def __init__(self, rig: Rig, calibration: Calibration, measurement: Measurement) -> None:
        layout, sensor = calibration.result(Exposure).layout, rig.camera.sensor.whole
        drift = knobs.turn_knobs(rig, calibration, measurement) or knobs.find_drift(
            rig, calibration
        )
        plane = calibration.result(Geometry).plane(sensor).moved(*drift)
        self._rig, (self._stripes, region) = rig, _stripes_in_view(layout, plane, sensor)
        self._crosstalk = calibration.result(Beam).crosstalk * self._stripes.edges_added
        rig.set_region(region)
        detector = detector_of(calibration, region)
        knobs.expose_for(rig, self._stripes.patterns(True), detector, measurement)

        known = shapes.assorted(np.random.default_rng(4), KNOWN_SHAPES)
        settings: dict[str, Any] = {
            "method": "direct",
            "stripes": [self._stripes.period, *self._stripes.diagonal],
            "region": [region.left, region.top, region.width, region.height],
            "h_px": knobs.h_px(measurement, calibration) or h_px_of(USUAL_H_CYCLES, layout, plane),
            "drift_px": drift,
            "known_moments": [window_moments(shape).tolist() for shape in known],
        }
        bare = Differences(_field_reader(calibration, settings), settings["h_px"])
        self.setup = Setup(settings, np.concatenate([self._take(shape, bare) for shape in known]))
        self.estimator = _striped_estimator(calibration, self.setup)
        self.drifted = False
        self._watch = Watch(self._measure)
        steadiness = calibration.result(Steadiness)
        self._drift = DriftWatch(self._stripes.patch_centres, plane.step, steadiness)

    def patterns(self, body: Picture) -> list[Pattern]:
        return self._stripes.patterns(compensated(self._stripes.layout.fit(body), self._crosstalk))

    def confirm(self, patterns: Sequence[Pattern], exposures: NDArray[np.uint16]) -> None:
        """A missed pattern breaks the frame's own four shifts, which the estimator sees."""

    def check(self) -> None:
        self._watch.check()
        self.drifted = self._drift.drifted or self._watch.leaning

    def _expose(self, shape: Picture) -> NDArray[np.uint16]:
        return np.concatenate([self._rig.grab(pattern) for pattern in self.patterns(shape)])

    def _take(self, shape: Picture, differences: Differences) -> NDArray[np.uint16]:
        """One missed pattern should not cost the whole set-up, so a shape gets a second take."""
        exposures = self._expose(shape)
        reading = differences.read(exposures)
        if reading is None or reading.doubt:
            exposures = self._expose(shape)
            _trusted(differences.read(exposures))
        return exposures

    def _measure(self, shape: Picture) -> tuple[Floats, Floats]:
        reading = _trusted(self.estimator.read(self._expose(shape)))
        self._drift.see(reading.phases)
        return reading.moments - window_moments(shape), reading.covariance


def _trusted(reading: FieldReading | None) -> FieldReading:
    if reading is None:
        raise BenchChanged("A known shape saturates the camera.")
    if reading.doubt:
        raise BenchChanged(reading.doubt)
    return reading


def _stripes_in_view(layout: Layout, plane: FourierPlane, sensor: Region) -> tuple[Stripes, Region]:
    """Return the best stripes whose first order the sensor sees, and the region around it."""
    for stripes in possible_stripes(layout):
        col, row = map(round, plane.pixels(stripes.carrier))
        half = 4 * math.ceil(stripes.reach / plane.step / 4)
        region = Region(col - half, row - half, 2 * half, 2 * half)
        if encloses(sensor, region):
            return stripes, region
    needed_px = (1 / stripes.period + stripes.reach) / plane.step
    raise InputError(
        "The stripes' first order falls off the sensor: `direct` needs "
        f"{needed_px:.0f} pixels from the spot, both across and down. Move the camera to put the "
        "spot nearer a corner, or use a shorter Fourier lens."
    )
