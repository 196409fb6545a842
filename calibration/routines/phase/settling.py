"""Measure how long a phase panel's last pattern lingers, from the order of a square of stripes."""

from gaitbench.calibration import photometry
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.phase.orders import Orders, square_of_stripes
from gaitbench.calibration.routines.settling import Order, Settling, follow_decay
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

PERIODS = 12
"""Across the square. Its order is then bright enough for exposures much shorter than the decay."""

name = Settling.routine
needs = ("orders",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Settling:
    """Follow the stripes' decay to each of their two greys, and return the longer wait."""
    orders, sensor = earlier.result(Orders), rig.camera.sensor
    clip_counts = earlier.result(Axis).clip_counts
    carrier = orders.diagonal(sensor, 2 / PERIODS)
    side = min(round(PERIODS / abs(carrier[0])), min(rig.slm.shape))
    rig.set_region(orders.region(sensor, carrier, 2 / side))
    stripes = square_of_stripes(rig.slm.shape, side, carrier)

    def measure() -> Settling:
        rig.show(stripes)
        rig.set_exposure(0.4 / (orders.light * side**4))
        image = photometry.auto_expose(rig, clip_counts)
        return follow_decay(rig, Order(rig, stripes, image, clip_counts), earlier.version)

    found = measure()
    if found.settling_s > photometry.full_wait_s(rig):  # What seemed settled was not.
        rig.settling_s = 1.2 * found.settling_s
        found = measure()
    # The square lies in the middle row, and the last row is written up to half a refresh later.
    return found.model_copy(update={"settling_s": found.settling_s + 0.5 / rig.refresh_hz})
