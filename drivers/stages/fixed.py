"""A polarizer that stays as it is."""

from typing import Literal

from pydantic import Field

from gaitbench.config.units import Degrees, Section
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo


class FixedOptions(Section):
    """The profile's keys for a `fixed` polarizer."""

    angle_deg: Degrees = Field(0.0, alias="angle")
    """What the mount's scale reads. It is only recorded."""


class FixedPolarizer:
    """Never turns: asked to, it returns the angle at which it stands."""

    motion: Literal["fixed"] = "fixed"
    info = DeviceInfo("Fixed polarizer", "fixed")

    def __init__(self, options: FixedOptions, context: Context) -> None:
        self._angle_deg = options.angle_deg % 360

    def angle_deg(self, *, timeout_s: float) -> float:
        return self._angle_deg

    def rotate_to(self, angle_deg: float, *, timeout_s: float) -> float:
        return self._angle_deg

    def close(self) -> None:
        """There is nothing to release."""


driver = Driver(polarizer=Factory(FixedOptions, FixedPolarizer), connected=False)
