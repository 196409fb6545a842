"""Thorlabs Elliptec rotation mounts, such as the ELL14."""

import re
from dataclasses import dataclass
from functools import partial

from pydantic import field_validator

from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.stages.serial_link import LineSettings
from gaitbench.drivers.stages.serial_stage import SerialStage, StageOptions, StageReading

ROTATING_TYPES = (8, 14, 16, 18, 21)
RECOVERY_S = 0.1
"""The pause before each move. pylablib uses the same."""
LONGEST_MOVE_S = 3.0
"""If the move's own reply has not come by then, the stage is polled instead."""
BUSY = 9
FAULTS = {
    1: "a communication timeout",
    2: "a mechanical timeout",
    3: "a bad command",
    4: "a value out of range",
    5: "that it is isolated",
    6: "that it is out of isolation",
    7: "an initialisation error",
    8: "a thermal error",
    10: "a sensor error",
    11: "a motor error",
    12: "a position out of range",
    13: "an overcurrent",
}


class ElliptecOptions(StageOptions):
    """The profile's keys for an `elliptec` stage."""

    address: str = "0"

    @field_validator("address")
    @classmethod
    def _one_hex_digit(cls, address: str) -> str:
        if not re.fullmatch("[0-9A-Fa-f]", address):
            raise ValueError("should be one of 0 to 9 and A to F")
        return address.upper()


@dataclass(frozen=True)
class ElliptecIdentity:
    """What a module says of itself."""

    module_type: int
    serial: str
    firmware: str
    pulses_per_turn: int


def _find(address: str, pattern: str, received: bytes) -> re.Match[str] | None:
    return re.search(f"(?:^|\n){address}{pattern}\r\n", received.decode("latin-1"))


def parse_identity(address: str, received: bytes) -> ElliptecIdentity | None:
    """Return the `IN` reply among the bytes received, or None if it has not come yet."""
    pattern = r"IN([0-9A-F]{2})([0-9A-Z]{8})[0-9]{4}([0-9A-F]{2})[0-9A-F]{6}([0-9A-F]{8})"
    found = _find(address, pattern, received)
    return (
        ElliptecIdentity(int(found[1], 16), found[2], found[3], int(found[4], 16))
        if found
        else None
    )


def parse_status(address: str, received: bytes) -> int | None:
    """Return the code of a `GS` reply, or None."""
    found = _find(address, "GS([0-9A-F]{2})", received)
    return int(found[1], 16) if found else None


def parse_pulses(address: str, received: bytes) -> int | None:
    """Return the signed position of a `PO` reply, or None."""
    found = _find(address, "PO([0-9A-F]{8})", received)
    return int.from_bytes(bytes.fromhex(found[1]), signed=True) if found else None


def parse_move_end(address: str, received: bytes) -> int | None:
    """Return the status with which a move ended, passing over any "busy" before it."""
    found = _find(address, "(?:PO[0-9A-F]{8}|GS(?!09)([0-9A-F]{2}))", received)
    return int(found[1] or "0", 16) if found else None


class Elliptec(SerialStage):
    """A Thorlabs Elliptec rotation mount."""

    keeps_home = False

    def __init__(self, options: ElliptecOptions, context: Context) -> None:
        super().__init__("Elliptec mount", LineSettings(9600), options, context)
        self._address = options.address
        self._move_status = 0

    def _identify(self) -> DeviceInfo:
        identity = self.link.ask_until_confirmed(
            self._request("in"), partial(parse_identity, self._address)
        )
        model = f"ELL{identity.module_type}"
        if identity.module_type not in ROTATING_TYPES or not identity.pulses_per_turn:
            raise DeviceError(
                f"{self.link.name} is an {model}, not a rotation mount with a known scale. "
                "Check polarizer.port and polarizer.address."
            )
        self._pulses_per_turn = identity.pulses_per_turn
        details = {
            "address": self._address,
            "firmware": identity.firmware,
            "stage": f"{model}, as it reports",
            "scale": f"{identity.pulses_per_turn} pulses a turn, as it reports",
        }
        return DeviceInfo(f"Thorlabs {model}", identity.serial, details=details)

    def _prepare(self) -> None:
        """Nothing to do: the first reading clears an old error."""

    def _read(self) -> StageReading:
        status = self.link.ask(self._request("gs"), partial(parse_status, self._address))
        if status == BUSY:
            return StageReading(0.0, moving=True)  # It gives no position while it moves.
        pulses = self.link.ask(self._request("gp"), partial(parse_pulses, self._address))
        code, self._move_status = self._move_status or status, 0
        fault = FAULTS.get(code, f"error {code:02X}") if code else None
        return StageReading(pulses * 360 / self._pulses_per_turn, moving=False, fault=fault)

    def _begin_homing(self) -> None:
        self._move("ho0")

    def _begin_move(self, angle_deg: float) -> None:
        pulses = round(angle_deg / 360 * self._pulses_per_turn) % self._pulses_per_turn
        self._move(f"ma{pulses:08X}")

    def _stop(self) -> None:
        """No command interrupts a move. The mount ends one by itself, even when blocked."""

    def _move(self, command: str) -> None:
        """Leave the mount alone until it answers, which it does when the move has ended."""
        self.link.pause(RECOVERY_S)  # A move that closely follows another can go to 0 instead.
        parse = partial(parse_move_end, self._address)
        self._move_status = self.link.try_asking(self._request(command), parse, LONGEST_MOVE_S) or 0

    def _request(self, command: str) -> bytes:
        return f"{self._address}{command}\r\n".encode()


driver = Driver(
    polarizer=Factory(ElliptecOptions, lambda options, context: Elliptec(options, context).start())
)
