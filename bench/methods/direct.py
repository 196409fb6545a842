"""The `direct` method: finite differences of the field at the first order of fine stripes.

On a phase panel the stripes are two grey levels half a wave apart, and all else is the same. With
`measurement.stripes` off, the recipe as published takes over.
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
from gaitbench.analysis.moments.layout import Layout, Pattern, Picture, choose_layout
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.analysis.moments.reading import Reading, Rejection, shift_of_phases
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
from gaitbench.calibration.routines.phase.wavefront import Wavefront
from gaitbench.calibration.tiling.modulator import plane_of
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig, encloses

KNOWN_SHAPES = 32
"""They are the baseline exposures, to which the correction and the error bars are fitted."""


def set_up(rig: Rig, calibration: Calibration, measurement: Measurement) -> Setup:
    """Choose the stripes, the region and the exposure time, and expose the known shapes."""
    if not measurement.stripes:
        if calibration.kind == "phase":
            raise InputError(
                "A phase panel has no dark grey level, so it shows a picture only as stripes. "
                "Leave measurement.stripes on."
            )
        return published.set_up(rig, calibration, measurement)
    layout, sensor = _layout(calibration), rig.camera.sensor.whole
    drift = overrides.apply_overrides(rig, calibration, measurement)
    drift = drift or overrides.find_drift(rig, calibration)
    plane = _plane(calibration, sensor).moved(*drift)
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
    crosstalk = _crosstalk(calibration)
    takes = [_take(rig, _patterns(stripes, crosstalk, shape), bare) for shape in known]
    return Setup(settings, np.concatenate(takes))


def scheme(calibration: Calibration, setup: Setup) -> Scheme:
    """Return the scheme with stripes, or the published one, as the set-up was taken."""
    kind = StripedScheme if "stripes" in setup.settings else published.PublishedScheme
    return kind(calibration, setup)


def expose_alone(
    rig: Rig, calibration: Calibration, measurement: Measurement, picture: Picture
) -> tuple[Pattern, NDArray[np.uint16], FourierPlane]:
    """Expose a picture's stripes with no reference beams, to show its plain transform.

    Returns the window, the counts, and their plane with the first order as its axis.
    """
    layout, sensor = _layout(calibration), rig.camera.sensor.whole
    stripes, region = _stripes_in_view(layout, _plane(calibration, sensor), sensor)
    window = layout.fit(picture)
    pattern = stripes.patterns(window)[0] & layout.pattern(True)
    rig.set_region(region)
    rig.set_exposure(measurement.exposure_s or 1 / rig.refresh_hz)
    overrides.expose_for(rig, [pattern], detector_of(calibration, region), measurement)
    plane = _plane(calibration, region)
    return window, rig.grab(pattern)[0], plane.moved(*plane.pixels(stripes.carrier) - plane.axis)


def _layout(calibration: Calibration) -> Layout:
    if calibration.kind == "phase":
        return choose_layout(calibration.result(Wavefront).panel, calibration.optics.frequency_step)
    return calibration.result(Exposure).layout


def _plane(calibration: Calibration, region: Region) -> FourierPlane:
    """Return the plane whose axis is that of the light through the window."""
    plane = plane_of(calibration, region)
    if calibration.kind == "phase":
        return plane.moved(*plane.pixels(calibration.result(Wavefront).middle_slope) - plane.axis)
    return plane


def _crosstalk(calibration: Calibration) -> Floats:
    """A phase panel's is not measured. The fit to known shapes takes up most of it."""
    return np.zeros(1) if calibration.kind == "phase" else calibration.result(Beam).crosstalk


def _field_reader(calibration: Calibration, settings: dict[str, Any]) -> FieldReader:
    layout, region = _layout(calibration), Region(*settings["region"])
    period, across, down = settings["stripes"]
    plane = _plane(calibration, region).moved(*settings["drift_px"])
    overrides.require_h_within(
        settings["h_px"], h_px_of(WIDEST_H_CYCLES, layout, plane), calibration
    )
    stripes = Stripes(layout, period, (across, down))
    return FieldReader(stripes, plane, detector_of(calibration, region))


def _striped_estimator(calibration: Calibration, setup: Setup) -> tuple[StripedEstimator, float]:
    """Return the estimator, and the scatter of the picture's place in the set-up's exposures.

    Those are of known shapes, whose window moments the settings hold.
    """
    settings, field = setup.settings, _field_reader(calibration, setup.settings)
    frames = setup.exposures.reshape(-1, SHIFTS, *setup.exposures.shape[1:])

    def read_all(differences: Differences) -> list[FieldReading]:
        return [_trusted(differences.read(frame)) for frame in frames]

    usual_px = h_px_of(USUAL_H_CYCLES, field.stripes.layout, field.plane)
    differences = Differences(field, settings["h_px"])
    in_use = read_all(differences)
    usual = in_use if settings["h_px"] == usual_px else read_all(Differences(field, usual_px))
    correction = Correction.fit(np.array(settings["known_moments"]), usual, in_use)
    reference_term = float(np.mean([reading.reference_terms for reading in usual]))
    phases = np.angle(np.sum([np.exp(1j * reading.phases) for reading in usual], axis=0))
    lags = field.stripes.aperture_centres
    shifts_px = [shift_of_phases(one.phases - phases, lags, field.plane.step) for one in usual]
    return StripedEstimator(differences, correction, reference_term, phases), float(
        np.std(shifts_px)
    )


class StripedScheme(Scheme):
    """A frame is four patterns, whose stripes are shifted by a quarter of their period in turn."""

    def __init__(self, calibration: Calibration, setup: Setup) -> None:
        self.estimator, self.restless_px = _striped_estimator(calibration, setup)
        field = self.estimator.differences.field
        self._stripes, self._crosstalk = field.stripes, _crosstalk(calibration)
        if calibration.kind == "amplitude":  # It has a measure of its own.
            lags = field.stripes.aperture_centres
            self.restless_px = restless_px(calibration, lags, field.plane.step)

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
    kinds=("amplitude", "phase"),
)
