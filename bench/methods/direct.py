"""The `direct` method: finite differences of the field at the first order of fine stripes.

With `measurement.stripes` off, the recipe as published takes over.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.crosstalk import compensated
from gaitbench.analysis.moments.differences.central import (
    UNSHIFTED,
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
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.layout import Layout, Pattern, Picture
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.analysis.moments.reading import Reading, Rejection
from gaitbench.bench.methods import overrides, published
from gaitbench.bench.methods.protocol import (
    Allocation,
    Exposures,
    Method,
    PanelPattern,
    Scheme,
    Setup,
)
from gaitbench.calibration.baselines import restless_px
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig, encloses

KNOWN_SHAPES = 32
"""They are the baseline exposures, to which the correction and the error bars are fitted."""


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Setup:
    """Choose the stripes, the region and the exposure time, and expose the known shapes."""
    if not measurement.stripes:
        return published.set_up(rig, calibration, measurement)
    layout, sensor = calibration.result(Exposure).layout, rig.camera.sensor.whole
    drift = overrides.apply_overrides(rig, calibration, measurement)
    drift = drift or overrides.find_drift(rig, calibration)
    plane = calibration.result(Geometry).plane(sensor).moved(*drift)
    stripes, region = _stripes_in_view(layout, plane, sensor)
    rig.set_region(region)
    overrides.expose_for(rig, stripes.patterns(True), detector_of(calibration, region), measurement)

    known = shapes.assorted(np.random.default_rng(4), KNOWN_SHAPES)
    settings: dict[str, Any] = {
        "method": "direct",
        "stripes": [stripes.period, *stripes.diagonal],
        "region": [region.left, region.top, region.width, region.height],
        "h_px": overrides.h_px(measurement, calibration) or h_px_of(USUAL_H_CYCLES, layout, plane),
        "drift_px": drift,
        "known_moments": [window_moments(shape).tolist() for shape in known],
    }
    bare = Differences(_field_reader(calibration, settings), settings["h_px"])
    crosstalk = calibration.result(Beam).crosstalk
    takes = [_take(rig, _patterns(stripes, crosstalk, shape), bare) for shape in known]
    return Setup(settings, np.concatenate(takes))


def scheme(calibration: Calibration, setup: Setup) -> Scheme:
    """Return the scheme with stripes, or the published one, as the set-up was taken."""
    kind = StripedScheme if "stripes" in setup.settings else published.PublishedScheme
    return kind(calibration, setup)


def _field_reader(calibration: Calibration, settings: dict[str, Any]) -> FieldReader:
    layout, region = calibration.result(Exposure).layout, Region(*settings["region"])
    period, across, down = settings["stripes"]
    plane = calibration.result(Geometry).plane(region).moved(*settings["drift_px"])
    overrides.require_h_within(
        settings["h_px"], h_px_of(WIDEST_H_CYCLES, layout, plane), calibration
    )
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
    phases = np.angle(np.sum([np.exp(1j * reading.phases) for reading in usual], axis=0))
    return StripedEstimator(differences, correction, pilot, phases)


class StripedScheme(Scheme):
    """A frame is four patterns, whose stripes are shifted by a quarter of their period in turn."""

    def __init__(self, calibration: Calibration, setup: Setup) -> None:
        self.estimator = _striped_estimator(calibration, setup)
        field = self.estimator.differences.field
        self._stripes, self._crosstalk = field.stripes, calibration.result(Beam).crosstalk
        self.restless_px = restless_px(calibration, field.stripes.patch_centres, field.plane.step)

    def encode(self, windows: Sequence[Picture], allocation: Allocation) -> list[PanelPattern]:
        return [*_patterns(self._stripes, self._crosstalk, windows[0])]

    def decode(self, exposures: Exposures, allocation: Allocation) -> list[Reading | Rejection]:
        return [self.estimator.read(exposures)]

    def samples(self) -> Floats:
        return self.estimator.samples()


def _patterns(stripes: Stripes, crosstalk: Floats, body: Picture) -> list[Pattern]:
    return stripes.patterns(compensated(stripes.layout.fit(body), crosstalk * stripes.edges_added))


def _take(rig: Rig, patterns: list[Pattern], differences: Differences) -> Exposures:
    """One missed pattern should not cost the whole set-up, so a shape gets a second take."""
    exposures = np.concatenate([rig.grab(pattern) for pattern in patterns])
    reading = differences.read(exposures)
    if reading is None or not reading.follows_shifts:
        exposures = np.concatenate([rig.grab(pattern) for pattern in patterns])
        _trusted(differences.read(exposures))
    return exposures


def _trusted(reading: FieldReading | None) -> FieldReading:
    if reading is None:
        raise BenchChanged("A known shape saturates the camera.")
    if not reading.follows_shifts:
        raise BenchChanged(UNSHIFTED.message)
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


METHOD = Method(
    set_up,
    scheme,
    usual_errors={"area": 0.02, "order2": 0.04, "order3": 0.2},
    keys=("h", "stripes"),
)
