"""Measure that the camera's pictures are fresh, and its counts proportional to light.

Every other routine takes both for granted, and would blame the optics, so this one comes first.
`gaitbench.drivers.cameras.trials` explains the two measurements. If the light is too poor for
them, the routine says so and passes: the next one finds out why.
"""

import math

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import full_wait_s
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Reading, Result
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.cameras.trials import measure_freshness, measure_linearity
from gaitbench.drivers.rig import Rig


class CameraLinearity(Result):
    """Counts grow as the exposure time to the power `exponent`. It is NaN if light was lacking."""

    routine = "linearity"

    exponent: float = math.nan
    exponent_sd: float = math.nan

    def summary(self) -> str:
        if math.isnan(self.exponent):
            return "not measurable: no part of the picture is well lit"
        return f"fresh pictures; twice the exposure gives {2**self.exponent:.2f}x the counts"

    def readings(self) -> list[Reading]:
        return [Reading(name="Response exponent", value=self.exponent, sd=self.exponent_sd)]


name = CameraLinearity.routine
needs = ()


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> CameraLinearity:
    """Refuse a camera that sends stale pictures, or whose counts are not linear."""
    return try_camera(rig)


def try_camera(rig: Rig) -> CameraLinearity:
    """Do the routine's work on any rig, calibrated or not, and leave it as it was."""
    freshness = measure_freshness(rig, full_wait_s(rig))
    if freshness.problem:
        raise CalibrationRefused(freshness.problem, ["stale-pictures"])
    if not freshness.follows:
        return CameraLinearity()
    linearity = measure_linearity(rig, freshness.spot, full_wait_s(rig))
    if linearity.problem:
        raise CalibrationRefused(linearity.problem, ["camera-gamma"])
    return CameraLinearity(exponent=linearity.exponent, exponent_sd=linearity.sd)
