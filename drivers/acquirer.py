"""Where a rig's exposures and read-backs come from: its devices, or a recording of them."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.protocols import Camera, Clock, DeviceInfo, Polarizer, Region, Sensor, Slm

SHOW_TIMEOUT_S = 5.0
"""Deadlines are far longer than a working device needs. They only bound the wait for a dead one."""
TURN_TIMEOUT_S = 120.0
"""A geared stage at 10° a second takes over half a minute to go round."""
READOUT_TIMEOUT_S = 3.0
"""Added to the exposure time."""
EXPOSURE_ATTEMPTS = 8
"""A link that loses one exposure in five loses this many in a row once in 400,000 times."""
BACKLASH_RUN_UP_DEG = 3.0
"""A motor arrives from this far below its target, which must be more than its backlash."""
ANGLE_TOLERANCE_DEG = 0.3
"""A stage that stops further off has stalled. A miss of this size leaks 3e-5 of the light."""

Motion = Literal["motor", "manual", "fixed"]


class TimedExposure(NamedTuple):
    """One camera image, `[row, col]`. Times are on the rig's clock."""

    counts: NDArray[np.uint16]
    began_s: float
    settled_s: float
    """How long after its pattern was sent it was asked for."""
    dropped: int = 0
    """How many exposures the camera lost before this one."""


class SlmFacts(Protocol):
    """What can be known of a modulator without using it."""

    @property
    def info(self) -> DeviceInfo: ...

    @property
    def shape(self) -> tuple[int, int]: ...


class PolarizerFacts(Protocol):
    """What can be known of a polarizer without turning it."""

    @property
    def info(self) -> DeviceInfo: ...

    @property
    def motion(self) -> Motion: ...


class CameraFacts(Protocol):
    """What can be known of a camera without using it."""

    @property
    def info(self) -> DeviceInfo: ...

    @property
    def sensor(self) -> Sensor: ...


class Acquirer(Protocol):
    """Carries out what a `Rig` asks for. The methods mean what the rig's of the same names do."""

    @property
    def slm(self) -> SlmFacts: ...

    @property
    def polarizer(self) -> PolarizerFacts | None: ...

    @property
    def camera(self) -> CameraFacts: ...

    @property
    def clock(self) -> Clock: ...

    def show(self, grey: NDArray[np.uint8]) -> None: ...

    def set_region(self, region: Region) -> Region:
        """Return the region that the camera reads, which its grid may make larger."""

    def set_exposure(self, exposure_s: float) -> float: ...

    def expose(self, settling_s: float) -> TimedExposure: ...

    def angle_deg(self) -> float: ...

    def rotate_to(self, angle_deg: float) -> float: ...

    def turn_back(self, angle_deg: float) -> float: ...

    def announce_frame(self, frame: int) -> None: ...


@runtime_checkable
class TurnsBack(Protocol):
    """A polarizer that nothing reads, and that may therefore have slipped unseen."""

    def turn_back(self, angle_deg: float) -> float:
        """Ask for an angle even if it is the last one asked for, and return the angle set."""


def angle_between_deg(first_deg: float, second_deg: float) -> float:
    """Return the smaller turn, from 0 to 180°, that takes one angle to the other."""
    return abs((first_deg - second_deg + 180) % 360 - 180)


def expose_with_retries(camera: Camera, timeout_s: float) -> tuple[NDArray[np.uint16], int]:
    """Return one good exposure, and how many were dropped before it."""
    for dropped_count in range(EXPOSURE_ATTEMPTS):
        try:
            return camera.expose(timeout_s=timeout_s), dropped_count
        except ExposureDropped as dropped:
            cause = dropped
    raise DeviceError(
        f"The camera lost {EXPOSURE_ATTEMPTS} exposures in a row: {cause} "
        "Check its cable, and that nothing else loads its link."
    )


class Devices:
    """Acquires from open devices, and gives every call a deadline."""

    def __init__(
        self,
        slm: Slm,
        camera: Camera,
        clock: Clock,
        polarizer: Polarizer | None = None,
        on_frame: Sequence[Callable[[int], None]] = (),
    ) -> None:
        self.slm, self.polarizer, self.camera, self.clock = slm, polarizer, camera, clock
        self._on_frame, self._shown_at_s = on_frame, clock.now_s()
        self._crop, self._exposure_s = camera.sensor.whole.slices, 0.0

    def show(self, grey: NDArray[np.uint8]) -> None:
        self.slm.show(grey, timeout_s=SHOW_TIMEOUT_S)
        self._shown_at_s = self.clock.now_s()

    def set_region(self, region: Region) -> Region:
        read = self.camera.set_region(region)
        self._crop = Region(
            region.left - read.left, region.top - read.top, region.width, region.height
        ).slices
        return read

    def set_exposure(self, exposure_s: float) -> float:
        self._exposure_s = self.camera.set_exposure(exposure_s)
        return self._exposure_s

    def expose(self, settling_s: float) -> TimedExposure:
        self.clock.sleep(max(0.0, self._shown_at_s + settling_s - self.clock.now_s()))
        began_s = self.clock.now_s()
        counts, dropped = expose_with_retries(self.camera, self._exposure_s + READOUT_TIMEOUT_S)
        return TimedExposure(counts[self._crop], began_s, began_s - self._shown_at_s, dropped)

    def angle_deg(self) -> float:
        return self.polarizer.angle_deg(timeout_s=TURN_TIMEOUT_S) if self.polarizer else math.nan

    def rotate_to(self, angle_deg: float) -> float:
        if (polarizer := self.polarizer) is None:
            raise DeviceError("This bench has no polarizer to turn.")
        if polarizer.motion == "motor" and not 0 <= angle_deg - self.angle_deg() < 180:
            polarizer.rotate_to(max(angle_deg - BACKLASH_RUN_UP_DEG, 0), timeout_s=TURN_TIMEOUT_S)
        reached_deg = polarizer.rotate_to(angle_deg, timeout_s=TURN_TIMEOUT_S)
        missed_deg = angle_between_deg(reached_deg, angle_deg)
        if polarizer.motion == "motor" and not missed_deg <= ANGLE_TOLERANCE_DEG:
            raise DeviceError(
                f"The polarizer's stage stopped at {reached_deg:.2f}° on its way to "
                f"{angle_deg:.2f}°. Check that it has power and turns freely."
            )
        return reached_deg

    def turn_back(self, angle_deg: float) -> float:
        if isinstance(self.polarizer, TurnsBack):
            return self.polarizer.turn_back(angle_deg)
        return self.rotate_to(angle_deg)

    def announce_frame(self, frame: int) -> None:
        for listener in self._on_frame:
            listener(frame)
