"""Measure the camera behind a phase panel, which has no grey level that stops the light."""

from functools import partial

import cv2
import numpy as np

from gaitbench.calibration import photometry
from gaitbench.calibration.photometry import ROUNDING_VARIANCE, Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.camera import (
    DARK_EXPOSURES,
    CameraResponse,
    Noise,
    dark_region_around,
    measure_camera,
    refuse_room_light,
)
from gaitbench.calibration.routines.phase.orders import Orders, square_of_stripes
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

SPOT_RADIUS_PX = 40
"""To the first zero of the spot on which the gain is measured. A smaller spot is brighter, and
needs an exposure so short that the panel's flicker shows."""

name = CameraResponse.routine
needs = ("settling",)


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> CameraResponse:
    """Measure as for an amplitude panel, but on the first order of a square of stripes."""
    axis, orders, sensor = earlier.result(Axis), earlier.result(Orders), rig.camera.sensor
    carrier = orders.diagonal(sensor, 0.4)
    radius = min(SPOT_RADIUS_PX * optics.frequency_step, abs(carrier[0]) / 4)
    region = orders.region(sensor, carrier, 1.5 * radius)

    def light_spot() -> None:
        side = min(round(1 / radius), min(rig.slm.shape))
        rig.show(square_of_stripes(rig.slm.shape, side, carrier))
        rig.set_exposure(0.6 / (orders.light * side**4))
        rank = round((radius / optics.frequency_step) ** 2 / 2)
        photometry.auto_expose(rig, axis.clip_counts, rank=rank)

    stored = dark_region_around(axis, sensor, optics)
    return measure_camera(
        rig, axis.clip_counts, region, stored, light_spot, partial(_dark_frame, rig)
    )


def _dark_frame(rig: Rig, black: float, saturation: float, noise: Noise) -> tuple[Image, Image]:
    """Return the whole sensor less the laser's glow, and the variance of each pixel.

    The glow is what neighbouring pixels share. Its speckles may be many times brighter than
    their mean, so no hot pixel can be told near the axis.
    """
    rig.set_region(rig.camera.sensor.whole)
    rig.set_exposure(1 / rig.refresh_hz)
    rig.blank()
    mean = np.mean([photometry.settled_image(rig) for _ in range(DARK_EXPOSURES)], axis=0)
    smooth = cv2.blur(cv2.medianBlur(mean.astype(np.float32), 3), (5, 5))
    level = np.percentile(smooth[::4, ::4], 25)
    refuse_room_light((level - black) / (saturation - black))
    glow = (smooth - level).clip(0)
    variance = (noise.read_variance + (mean - black).clip(0) / noise.gain) / DARK_EXPOSURES
    nearby = cv2.dilate(glow, np.ones((5, 5), np.uint8))
    return mean - glow, variance + (2 * nearby) ** 2 + ROUNDING_VARIANCE
