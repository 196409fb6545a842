"""What tiles need to know of the modulator and the camera, from the routines before them."""

import numpy as np
import scipy

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.analysis.moments.tiles.stripes import Drive
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.calibration.routines.phase.curve import PhaseCurve
from gaitbench.calibration.routines.phase.flicker import Flicker
from gaitbench.calibration.routines.phase.geometry import PanelMap
from gaitbench.calibration.routines.phase.wavefront import Wavefront
from gaitbench.drivers.protocols import Region

LEVELS = np.linspace(0, 1, 65)
DEEPEST_LEVEL = 0.85
"""Of the retardance from dark to lit. Deeper stripes add hardly any light to their first order."""
DEEPEST_WAVES = 0.5
"""On a phase panel, from crest to trough. The first order's field is the Bessel function J1 of π
times this, which is within 3% of its greatest."""
REST = 0.3
"""The level between an LCD's stripes. Stripes that only rose from dark would change phase with
their depth, which spreads their other orders over the spots: on `sim` that doubled the errors.
A brighter rest adds glare, so it is raised only for windows that need deeper stripes."""
LEAST_RISE = 0.02
"""Of the lit field, from one measured grey to the next. Less is a plateau, or noise."""


def plane_of(calibration: Calibration, region: Region) -> FourierPlane:
    """Return the frequency that each pixel of a region sees."""
    if calibration.kind == "phase":
        return calibration.result(PanelMap).plane(region)
    return calibration.result(Geometry).plane(region)


def beats_of(calibration: Calibration) -> tuple[float, float | None]:
    """Return times over which the modulator's flicker averages out, in seconds.

    The first is about one refresh. The second is the flicker's own period, if that was measured.
    """
    if calibration.kind == "phase":
        flicker = calibration.result(Flicker)
        return flicker.exposure_s, flicker.period_s or flicker.exposure_s / 8
    return 1 / calibration.refresh_hz, None


def wavefront_of(calibration: Calibration) -> Floats | None:
    """Return the beam's phase at each pixel of the panel, in waves, if it was measured."""
    return calibration.result(Wavefront).waves() if calibration.kind == "phase" else None


def drive_of(calibration: Calibration) -> Drive:
    """Return the grey levels for stripes to swing through.

    They need only be roughly even steps of retardance, since the stripes' own field is measured.
    """
    if calibration.kind == "phase":
        phase = calibration.result(PhaseCurve)
        return Drive(phase.greys_of(phase.middle_waves + DEEPEST_WAVES * (LEVELS - 0.5)), rest=0.5)
    curve = calibration.result(GreyCurve)
    between = (curve.greys - curve.dark_level) * (curve.greys - curve.lit_level) <= 0
    order = np.argsort(abs(curve.greys[between] - curve.dark_level))
    greys, light = curve.greys[between][order], curve.transmission[between][order]
    light = np.maximum.accumulate(light) - light[0]
    field = np.sqrt(light / light[-1])
    rising = np.diff(field, prepend=-1) > LEAST_RISE
    grey_of_field = scipy.interpolate.PchipInterpolator(field[rising], greys[rising])
    # Between crossed polarizers, the field goes as the sine of half the retardance.
    wanted = np.sin(np.pi / 2 * DEEPEST_LEVEL * LEVELS).clip(max=field[rising][-1])
    return Drive(grey_of_field(wanted), rest=REST)
