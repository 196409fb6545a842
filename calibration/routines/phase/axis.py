"""Find the spot that a uniform phase panel throws on the sensor: its zero order."""

from gaitbench.calibration.photometry import TRIAL_GREYS
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.axis import Axis, find_axis
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

name = Axis.routine
needs = ("linearity",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Axis:
    """Find the spot. The panel's curvature widens it, and it may saturate any exposure."""
    return find_axis(rig, optics, TRIAL_GREYS)
