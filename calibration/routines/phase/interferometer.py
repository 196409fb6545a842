"""Measure the complex difference between the fields of two grey levels.

Stripes of greys g and h send a first order that is proportional to t(h) - t(g), where t is the
field that a grey level returns. Unmodulated light cancels in that difference. A square of those
stripes lies between two squares of fixed stripes, and the three orders overlap in fringes:

    reference A  --- L ---  test  ------ 2L ------  reference B

The fringes of lag L give the test's field against A's. Those of lag 3L, between the references,
give the laser's power and any shift of the picture, which are divided out.
"""

import math

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.calibration.routines.phase.orders import Orders, square_of_stripes
from gaitbench.drivers.rig import Rig

REACH = 0.36
"""The radius that is read around the order, over the stripes' fx. It keeps clear of the cross of
light along the panel's rows and columns."""
REFERENCE_LEVEL = 0.03
"""One reference's peak, as a part of the camera's range. Their fields add to the test's."""
FINEST_FRINGE = 0.39
"""In cycles per camera pixel."""
LONGEST_S = 0.25


class Interferometer:
    """Sets the rig's region and exposure, and then compares pairs of grey levels.

    The squares are as large as suits an exposure of so many `refreshes`, within limits.
    """

    def __init__(self, rig: Rig, calibration: Calibration, refreshes: float = 1.0) -> None:
        orders, sensor, shape = calibration.result(Orders), rig.camera.sensor, rig.slm.shape
        self._rig, self._camera = rig, calibration.result(CameraResponse)
        carrier, plane = orders.diagonal(sensor, REACH), orders.plane()
        period_px = round(1 / abs(carrier[0]))
        radius = REACH / period_px
        suited_px = (REFERENCE_LEVEL * rig.refresh_hz / refreshes / orders.light) ** 0.25
        side = period_px * int(np.clip(int(suited_px / period_px + 0.3), 2, 5))
        longest_lag = min((shape[1] - side) / 3, FINEST_FRINGE / 3 / plane.step)
        test_side = period_px * int(min(3 * side, longest_lag - 1 / radius, shape[0]) / period_px)
        if test_side < period_px:
            raise CalibrationRefused(
                "The panel is too small, or the camera's pixels too coarse, for the fringes that "
                "measure its phase. Use a longer Fourier lens.",
                ["focal-length", "panel-size"],
            )
        lag = max(test_side, side) + math.ceil(1 / radius)
        lag = min(lag, int(longest_lag))
        first = -3 * lag // 2
        references = [square_of_stripes(shape, side, carrier, (first + n * lag, 0)) for n in (0, 3)]
        self._ground = np.where(np.any(references, axis=0), orders.high_grey, orders.low_grey)
        self._ground = self._ground.astype(np.uint8)
        self._square = square_of_stripes(shape, test_side, np.zeros(2), (first + lag, 0))
        self._stripes = square_of_stripes(shape, test_side, carrier, (first + lag, 0))[self._square]

        rig.set_region(orders.region(sensor, carrier, radius))
        wanted_s = min(REFERENCE_LEVEL / (orders.light * side**4), LONGEST_S)
        wanted = wanted_s * rig.refresh_hz
        rig.set_exposure(max(int(wanted), 1) / rig.refresh_hz if wanted > 0.4 else wanted_s)

        region = rig.region
        in_region = plane.moved(-region.left, -region.top)
        offsets = in_region.frequencies((region.height, region.width)) - carrier[:, None, None]
        self._hot = self._camera.hot_mask(region)
        window = np.cos(np.pi / 2 * np.minimum(np.hypot(*offsets) / radius, 1)) ** 2 * ~self._hot
        # The last lag is one at which nothing is shown, so it reads the noise.
        cycles = lag * offsets[0] * np.array([1, 3, 4])[:, None, None]
        self._waves = (window * np.exp(2j * np.pi * cycles)).reshape(3, -1)
        self._first_pilot: complex | None = None

    def show(self, low: int, high: int) -> None:
        """Fill the test square with stripes of these greys."""
        greys = self._ground.copy()
        greys[self._square] = np.where(self._stripes, high, low)
        self._rig.show_grey(greys)

    def read(self) -> tuple[complex, float]:
        """Return t(high) - t(low), times a constant, and a sample of its noise.

        It is the conjugate if the sign of `Orders.matrix` is wrong. Saturation gives NaN.
        """
        image = photometry.settled_image(self._rig)
        if np.any(image[~self._hot] >= self._camera.saturation_counts):
            return complex(math.nan), math.nan
        signal: Floats = (image - self._camera.dark_counts).ravel()
        test, pilot, noise = self._waves @ signal
        self._first_pilot = self._first_pilot or pilot
        shift_rad = np.angle(pilot / self._first_pilot) / 3
        return complex(test * np.exp(-1j * shift_rad) / abs(pilot)), float(abs(noise / pilot))
