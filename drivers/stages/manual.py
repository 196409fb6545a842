"""A polarizer in a mount that the operator turns by hand."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Protocol

from pydantic import Field

from gaitbench.config.units import Degrees, Section
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo

HAND_KEY = "hand"


class Hand(Protocol):
    """Turns a simulated mount. A simulated bench leaves one in `Context.shared[HAND_KEY]`."""

    unattended: bool
    """Whether the operator need not be asked first."""

    def turn_to(self, angle_deg: float) -> None: ...


class ManualOptions(Section):
    """The profile's keys for a `manual` polarizer."""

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
        self._context = context
        self._angle_deg = math.nan
        self._turns_made = self._most_turns = 0

    @contextmanager
    def counting_turns(self, most: int) -> Iterator[None]:
        """Meanwhile, each request says which turn it is, of `most` at most."""
        self._turns_made, self._most_turns = 0, most
        try:
            yield
        finally:
            self._most_turns = 0

    def angle_deg(self, *, timeout_s: float) -> float:
        return self._angle_deg

    def rotate_to(self, angle_deg: float, *, timeout_s: float) -> float:
        """Wait for the operator, who has no deadline."""
        on_scale_deg = self._on_scale_deg(angle_deg)
        if on_scale_deg != self._angle_deg:
            self._turn(on_scale_deg, f"Turn the polarizer to {on_scale_deg:g}°.")
        return on_scale_deg

    def turn_back(self, angle_deg: float) -> float:
        """Ask for an angle even if it was the last one set, since the mount may have slipped."""
        on_scale_deg = self._on_scale_deg(angle_deg)
        request = f"Turn the polarizer to {on_scale_deg:g}°."
        if on_scale_deg == self._angle_deg:
            request = f"The polarizer may have slipped. {request[:-1]} again."
        self._turn(on_scale_deg, request)
        return on_scale_deg

    def close(self) -> None:
        """There is nothing to release."""

    def _on_scale_deg(self, angle_deg: float) -> float:
        return round(round(angle_deg / self._step_deg) * self._step_deg, 3) % 360

    def _turn(self, angle_deg: float, request: str) -> None:
        self._angle_deg = math.nan  # An interrupted turn leaves the mount anywhere.
        self._turns_made += 1
        if self._most_turns:
            request += f" This is turn {self._turns_made} of {self._most_turns} at most."
        hand: Hand | None = self._context.shared.get(HAND_KEY)
        if not (hand and hand.unattended):
            self._context.ask(request)
        if hand:
            hand.turn_to(angle_deg)
        self._angle_deg = angle_deg


driver = Driver(polarizer=Factory(ManualOptions, ManualPolarizer), connected=False)
