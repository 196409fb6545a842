"""The `sim` driver: an SLM, a polarizer and a camera on one simulated bench."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.config.sim import PanelFormat, SensorFormat
from gaitbench.config.units import Section
from gaitbench.drivers.errors import DeviceError, DeviceTimeout, ExposureDropped
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo, Region, Sensor
from gaitbench.sim.bench import SimulatedBench
from gaitbench.sim.clock import VirtualClock
from gaitbench.sim.hand import SimulatedHand

MOVE_OVERHEAD_S = 0.2
READOUT_OVERHEAD_S = 1e-3
READOUT_S_PER_ROW = 20e-6


class _SimulatedDevice:
    model: str

    def __init__(self, options: Section, context: Context) -> None:
        self.bench = SimulatedBench.shared(context)
        self.info = DeviceInfo(self.model, self.bench.truth.serial, simulated=True)
        self._clock = context.clock

    def close(self) -> None:
        """There is nothing to release."""


class SimulatedSlm(_SimulatedDevice):
    model = "simulated LCD"

    def __init__(self, options: Section, context: Context) -> None:
        if context.profile.sim.lcos:
            self.model = "simulated phase panel"
        super().__init__(options, context)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bench.truth.panel_shape

    @property
    def refresh_hz(self) -> float:
        return self.bench.truth.refresh_hz

    def show(self, grey: NDArray[np.uint8], *, timeout_s: float) -> None:
        self.bench.show(grey)


class SimulatedPolarizer(_SimulatedDevice):
    model = "simulated polarizer"
    motion: Literal["motor"] = "motor"

    def angle_deg(self, *, timeout_s: float) -> float:
        return self.bench.stage_deg

    def rotate_to(self, angle_deg: float, *, timeout_s: float) -> float:
        travel_deg = abs(angle_deg - self.bench.stage_deg)
        speed_deg_per_s = self.bench.truth.settings.polarizer.speed_deg_per_s
        needed_s = MOVE_OVERHEAD_S + travel_deg / speed_deg_per_s
        if needed_s > timeout_s or (travel_deg and self.bench.fault == "stage-stuck"):
            self._clock.sleep(timeout_s)
            raise DeviceTimeout(
                f"The simulated polarizer's stage had not reached {angle_deg:.2f}° after "
                f"{timeout_s:g} s. Check that it has power and turns freely."
            )
        self._clock.sleep(needed_s)
        self.bench.turn_stage(angle_deg)
        return self.bench.stage_deg


class SimulatedCamera(_SimulatedDevice):
    model = "simulated camera"

    def __init__(self, options: Section, context: Context) -> None:
        super().__init__(options, context)
        self._region, self._exposure_s = self.sensor.whole, self.sensor.min_exposure_s
        self.hand = SimulatedHand.offer(context, self.bench, context.clock)

    @property
    def sensor(self) -> Sensor:
        return self.bench.truth.sensor

    def set_region(self, region: Region) -> Region:
        self._require_cable()
        width, height = self.sensor.width, self.sensor.height
        if not (
            0 <= region.left < region.left + region.width <= width
            and 0 <= region.top < region.top + region.height <= height
        ):
            raise DeviceError(
                f"The simulated camera cannot read {region.width} x {region.height} pixels at "
                f"({region.left}, {region.top}): its sensor has {width} x {height}."
            )
        self._region = region
        return region

    def set_exposure(self, exposure_s: float) -> float:
        self._require_cable()
        allowed_s = min(max(exposure_s, self.sensor.min_exposure_s), self.sensor.max_exposure_s)
        self._exposure_s = round(float(allowed_s), 6)
        return self._exposure_s

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        self._require_cable()
        needed_s = self._exposure_s + READOUT_OVERHEAD_S + READOUT_S_PER_ROW * self._region.height
        if needed_s > timeout_s:
            self._clock.sleep(timeout_s)
            raise DeviceTimeout(
                f"The simulated camera needs {needed_s:.3g} s for an exposure, "
                f"and was given {timeout_s:.3g} s."
            )
        self._clock.sleep(self.bench.trigger_delay_s())
        counts = self.bench.expose(self._region, self._exposure_s)
        self._clock.sleep(needed_s)
        if self.bench.drops_exposure():
            raise ExposureDropped("The simulated camera delivered an incomplete image.")
        return counts

    def _require_cable(self) -> None:
        if self.bench.fault == "camera-unplugged":
            raise DeviceError("The simulated camera was unplugged. Check its cable and power.")


driver = Driver(
    slm=Factory(PanelFormat, SimulatedSlm),
    polarizer=Factory(Section, SimulatedPolarizer),
    camera=Factory(SensorFormat, SimulatedCamera),
    clock=lambda profile: VirtualClock(profile.sim.elapsed_s),
)
