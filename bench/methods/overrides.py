"""What a user may set against the calibration or a method: the exposure, the polarizer and h."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.plane import Detector
from gaitbench.calibration.baselines import drift_px
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.landmark import expose_landmark
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.exposure import PATIENCE_S
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.rig import Rig

Drift = tuple[float, float]
"""How far the picture has moved since the calibration, as (cols, rows)."""

BRIGHTEST_LEVEL = 0.8
"""The peak of the brightest pattern, as a part of the camera's range."""
MOST_SHORTENINGS = 8
NARROWEST_H_PX = 0.1


@contextmanager
def keeping_exposure(rig: Rig, profile: Profile) -> Iterator[Profile]:
    """Yield a profile that measures at the exposure which a script set on the rig, if it set one.

    That exposure is on the rig again afterwards.
    """
    chosen, exposure_s = rig.exposure_chosen, rig.exposure_s
    if chosen:
        measurement = profile.measurement.model_copy(update={"exposure_s": exposure_s})
        profile = profile.model_copy(update={"measurement": measurement})
    try:
        yield profile
    finally:
        if chosen:
            with suppress(DeviceError):  # The first failure is the one to report.
                rig.set_exposure(exposure_s)
        rig.exposure_chosen = chosen


def find_drift(rig: Rig, calibration: Calibration) -> Drift:
    """Look at the landmark, on a rig with the calibration's settings, or raise `BenchChanged`."""
    return drift_px(calibration, expose_landmark(rig, calibration))


def has_overrides(measurement: Measurement) -> bool:
    """Return whether the user chose the exposure time or an offset of the polarizer."""
    return measurement.exposure_s is not None or bool(measurement.polarizer_offset_deg)


def set_overrides(rig: Rig, measurement: Measurement) -> None:
    """Give the rig whichever of those the user chose."""
    if measurement.exposure_s is not None:
        rig.set_exposure(measurement.exposure_s)
    if measurement.polarizer_offset_deg:
        rig.rotate_to(rig.angle_deg() + measurement.polarizer_offset_deg)


def apply_overrides(rig: Rig, calibration: Calibration, measurement: Measurement) -> Drift | None:
    """Set the overrides and return the drift, or None if there are none.

    The landmark no longer looks as calibrated after them, so the drift is found first.
    """
    drift = find_drift(rig, calibration) if has_overrides(measurement) else None
    set_overrides(rig, measurement)
    return drift


def expose_for(
    rig: Rig, brightest: list[Pattern], detector: Detector, measurement: Measurement
) -> None:
    """Set the longest exposure that these patterns do not saturate, unless the user chose one."""
    if measurement.exposure_s is not None:
        return
    for _ in range(MOST_SHORTENINGS):
        counts = np.max([rig.grab(pattern)[0] for pattern in brightest], axis=0)
        if counts[~detector.hot].max() < 0.95 * detector.saturation:
            levels = (counts - detector.dark) / (detector.saturation - detector.dark)
            wanted_s = rig.exposure_s * BRIGHTEST_LEVEL / max(levels[~detector.hot].max(), 1e-3)
            wanted_s = min(wanted_s, PATIENCE_S)
            rig.set_exposure(math.floor(wanted_s * rig.refresh_hz) / rig.refresh_hz or wanted_s)
            return
        rig.set_exposure(rig.exposure_s / 4)
    raise BenchChanged("The picture saturates even the shortest exposure.")


def h_px(measurement: Measurement, calibration: Calibration) -> float | None:
    """Return the spacing that the user chose, in camera pixels."""
    return measurement.h_m and measurement.h_m / calibration.optics.camera_pitch_m


def require_h_within(chosen_px: float, widest_px: float, calibration: Calibration) -> None:
    """Refuse a spacing that the samples cannot have, and say in micrometres what they can."""
    um_per_px = 1e6 * calibration.optics.camera_pitch_m
    if not NARROWEST_H_PX <= chosen_px <= widest_px:
        raise InputError(
            f"measurement.h is {chosen_px * um_per_px:g} um. On this bench it can be from "
            f"{NARROWEST_H_PX * um_per_px:g} to {math.floor(widest_px * um_per_px)} um."
        )
