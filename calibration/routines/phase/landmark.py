"""A picture by which to tell later whether a phase panel's light has moved or dimmed."""

from typing import Self

import numpy as np

from gaitbench.analysis.moments.plane import Image
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Frozen
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.calibration.routines.phase.flicker import Flicker
from gaitbench.calibration.routines.phase.orders import Orders, square_of_stripes
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig

PLACES = (-2, 1), (2, 1), (0, -2)
"""Of the squares, in their own sides from the middle. Their fringes run three ways."""
LEVEL = 0.3
"""The peak, as a part of the camera's range. The light may double before it saturates."""
REPEATS = 4


class Landmark(Frozen):
    """The first order of three small squares of stripes."""

    side: int
    carrier: Array
    region: Region
    exposure_s: float
    picture: Array
    """In counts above the dark frame."""
    level: float
    """Its peak, as a part of the camera's range."""

    @classmethod
    def take(cls, rig: Rig, calibration: Calibration) -> Self:
        """Choose the squares and the exposure time, and expose them."""
        orders, sensor = calibration.result(Orders), rig.camera.sensor
        carrier, beat_s = orders.diagonal(sensor, 0.3), calibration.result(Flicker).exposure_s
        period_px = round(1 / abs(carrier[0]))
        # The rig's levels are half a wave apart, and give up to 2.5 times the light of `orders`.
        light = 2 * orders.light * len(PLACES) ** 2
        suited_px = (LEVEL / (light * beat_s)) ** 0.25
        side = int(min(np.clip(suited_px, 2 * period_px, 5 * period_px), min(rig.slm.shape) / 5))
        beats = min(LEVEL / (light * side**4) / beat_s, 16)
        unexposed = cls(
            side=side,
            carrier=carrier,
            region=orders.region(sensor, carrier, 0.3 / period_px),
            exposure_s=beat_s * (max(int(beats), 1) if beats > 0.5 else beats),
            picture=np.empty(0),
            level=0,
        )
        picture = unexposed.expose(rig, calibration, REPEATS)
        level = float(picture.max() / calibration.result(CameraResponse).saturation_counts)
        return cls(**{**dict(unexposed), "picture": picture, "level": level})

    def expose(self, rig: Rig, calibration: Calibration, repeats: int) -> Image:
        """Return the picture as it is now, and leave the rig as it was."""
        squares = [
            square_of_stripes(rig.slm.shape, self.side, self.carrier, self.side * np.array(place))
            for place in PLACES
        ]
        detector = detector_of(calibration, self.region)
        with rig.restoring_state():
            rig.set_region(self.region)
            rig.set_exposure(self.exposure_s)
            signal = detector.signal(rig.grab(np.any(squares, axis=0), repeats))
        return np.where(detector.hot, np.float32(0), signal)
