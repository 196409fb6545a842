"""The landmark: a picture from the calibration, against which a shift or a loss of light shows."""

from gaitbench.analysis.moments.layout import SIDES
from gaitbench.analysis.moments.plane import Image
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.routines.phase.geometry import PanelMap
from gaitbench.drivers.rig import Rig


def stored_landmark(calibration: Calibration) -> Image:
    """Return the landmark as it was at the calibration, in counts above the dark frame."""
    if calibration.kind == "phase":
        return calibration.result(PanelMap).landmark.picture
    return calibration.result(Geometry).landmark


def expose_landmark(rig: Rig, calibration: Calibration, repeats: int = 1) -> Image:
    """Return the landmark as it is now, on a rig that has the calibration's settings."""
    if calibration.kind == "phase":
        return calibration.result(PanelMap).landmark.expose(rig, calibration, repeats)
    exposure = calibration.result(Exposure)
    exposures = rig.grab(exposure.layout.pattern(False, SIDES[0]), repeats)
    return detector_of(calibration, exposure.region).signal(exposures)
