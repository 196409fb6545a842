"""A polarizer in a mount that the operator turns by hand."""

import math
from typing import Literal

from pydantic import Field

from gaitbench.config.units import Degrees, Section
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo


class ManualOptions(Section):
    step_deg: Degrees = Field(0.5, alias="step", ge=0.001, le=10)
    """The finest angle that can be set on the mount's scale."""


class ManualPolarizer:
    """Asks only for angles that the scale can show, and only when the angle changes.

    Nothing reads the mount, so its angle is NaN until the operator has set one.
    """

    motion: Literal["manual"] = "manual"

    def __init__(self, options: ManualOptions, context: Context) -> None:
        self.info = DeviceInfo(
            "Hand-turned polarizer", "manual", details={"step": f"{options.step_deg:g} deg"}
        )
        self._step_deg = options.step_deg
        self._ask = context.ask
        self._angle_deg = math.nan

    def angle_deg(self, *, timeout_s: float) -> float:
        return self._angle_deg

    def rotate_to(self, angle_deg: float, *, timeout_s: float) -> float:
        """Wait for the operator, who has no deadline."""
        on_scale_deg = round(round(angle_deg / self._step_deg) * self._step_deg, 3) % 360
        if on_scale_deg != self._angle_deg:
            self._angle_deg = math.nan  # An interrupted turn leaves the mount anywhere.
            self._ask(f"Turn the polarizer to {on_scale_deg:g}°.")
            self._angle_deg = on_scale_deg
        return on_scale_deg

    def close(self) -> None:
        """There is nothing to release."""


driver = Driver(polarizer=Factory(ManualOptions, ManualPolarizer), connected=False)
