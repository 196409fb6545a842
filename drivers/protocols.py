"""What the rig needs of each device. Real and simulated drivers satisfy the same Protocols.

Images are indexed `[row, col]`. A call returns when its effect is in place, or raises a
`DeviceError` by its deadline.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

USUAL_REFRESH_HZ = 60.0
"""The rate of most video links, assumed of a modulator whose driver states none."""


@dataclass(frozen=True)
class DeviceInfo:
    """A device's identity. `details` records what the driver read back or assumed."""

    model: str
    serial: str
    simulated: bool = False
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Region:
    """A rectangle of sensor pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Index an image `[row, col]` of the whole sensor with this."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


@dataclass(frozen=True)
class Sensor:
    """What a camera can do."""

    width: int
    height: int
    bits: int
    min_exposure_s: float
    max_exposure_s: float

    @property
    def whole(self) -> Region:
        """The region that covers every pixel."""
        return Region(0, 0, self.width, self.height)

    @property
    def max_counts(self) -> int:
        """The largest value that the converter can give."""
        return 2**self.bits - 1


def region_around(sensor: Sensor, col: float, row: float, side: float) -> Region:
    """Return a square centred on a point, moved and cut as far as it must be to fit the sensor."""
    width, height = min(math.ceil(side), sensor.width), min(math.ceil(side), sensor.height)
    left = min(max(round(col - (width - 1) / 2), 0), sensor.width - width)
    top = min(max(round(row - (height - 1) / 2), 0), sensor.height - height)
    return Region(left, top, width, height)


class Clock(Protocol):
    """Real time, or the simulator's."""

    def now_s(self) -> float:
        """Return seconds since an arbitrary start; never goes back."""

    def sleep(self, seconds: float) -> None:
        """Return once that much time has passed on this clock."""


class Device(Protocol):
    """What every device has."""

    @property
    def info(self) -> DeviceInfo: ...

    def close(self) -> None:
        """Release the device. Safe to call twice, and after a failure."""


class Slm(Device, Protocol):
    """A spatial light modulator with 256 grey levels."""

    @property
    def shape(self) -> tuple[int, int]:
        """The panel's rows and columns."""

    @property
    def refresh_hz(self) -> float:
        """How many times a second the panel is redrawn. It flickers at that rate.

        A driver that cannot know may leave this out; the rig then assumes `USUAL_REFRESH_HZ`.
        """

    def show(self, grey: NDArray[np.uint8], *, timeout_s: float) -> None:
        """Send one grey level per panel pixel. The rig waits for the crystal to settle."""


class Polarizer(Device, Protocol):
    """The analyser behind the modulator, and whatever turns it."""

    @property
    def motion(self) -> Literal["motor", "manual", "fixed"]:
        """What turns it: turns by hand are costly, and a fixed polarizer makes none."""

    def angle_deg(self, *, timeout_s: float) -> float:
        """Return the present angle."""

    def rotate_to(self, angle_deg: float, *, timeout_s: float) -> float:
        """Turn to an angle in [0, 360), and return the angle read back once at rest."""


class Camera(Device, Protocol):
    """A monochrome camera whose counts are proportional to light."""

    @property
    def sensor(self) -> Sensor: ...

    def set_region(self, region: Region) -> Region:
        """Read the smallest allowed region that contains `region`, and return it."""

    def set_exposure(self, exposure_s: float) -> float:
        """Set the nearest allowed exposure time, and return it."""

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        """Return the region's counts from an exposure that began after this call.

        Raises `ExposureDropped` if this one was lost but another may succeed.
        """
