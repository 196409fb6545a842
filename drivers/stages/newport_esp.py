"""A rotation stage on one axis of a Newport ESP300 or ESP301.

Its replies are bare values, so a late one could pass for another question's. Questions therefore
go in batches that end in an unmistakable reply, and a batch counts only if it arrives whole.
"""

import re
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.stages.newport import NUMBER, TEXT, position_within
from gaitbench.drivers.stages.serial_link import LineSettings
from gaitbench.drivers.stages.serial_stage import PacedStageOptions, SerialStage, StageReading

DEGREES = 7
UNITS = {0: "encoder counts", 1: "motor steps", 2: "millimetres", 8: "gradians", 9: "radians"}
ERROR_QUEUE_LENGTH = 10
VERSION = f"(ESP{TEXT})"


class EspOptions(PacedStageOptions):
    """The profile's keys for a `newport-esp` stage."""

    axis: int = Field(1, ge=1, le=3)
    baud: int = Field(19_200, ge=300, le=921_600)


@dataclass(frozen=True)
class EspIdentity:
    """What the controller says of itself and of one axis."""

    stage: str
    unit: int
    limits_deg: tuple[float, float]
    firmware: str


def _lines(received: bytes, *patterns: str) -> re.Match[str] | None:
    whole = "".join(f" *{pattern} *\r\n" for pattern in patterns)
    return re.fullmatch(whole, received.decode("latin-1"))


def parse_identity(received: bytes) -> EspIdentity | None:
    """Return the stage, unit, limits and version, or None until all five lines have come."""
    found = _lines(received, f"({TEXT})", "([0-9]{1,2})", f"({NUMBER})", f"({NUMBER})", VERSION)
    if not found:
        return None
    return EspIdentity(found[1], int(found[2]), (float(found[3]), float(found[4])), found[5])


def parse_speed(received: bytes) -> float | None:
    """Return the axis's speed, or None until it has come."""
    found = _lines(received, f"({NUMBER})", VERSION)
    return float(found[1]) if found else None


def parse_reading(axis: int, received: bytes) -> StageReading | None:
    """Return the axis's state and any error of its own, or None until all four lines have come."""
    error = f"([0-9]{{1,3}}), *[0-9]+, *({TEXT})"
    if not (found := _lines(received, "([01])", "([01])", f"({NUMBER})", error)):
        return None
    powered, done, position, code, text = found.groups()
    is_ours = int(code) > 0 and int(code) // 100 in (0, axis)
    # It cannot say whether it is homed, but a restart or a fault turns the motor off.
    return StageReading(
        float(position),
        moving=done == "0",
        homed=powered == "1",
        fault=f"error {code}, {text.lower()}" if is_ours else None,
    )


class Esp(SerialStage):
    """One axis of a Newport ESP300 or ESP301."""

    keeps_home = False

    def __init__(self, options: EspOptions, context: Context) -> None:
        super().__init__(
            f"Newport ESP axis {options.axis}",
            LineSettings(options.baud, rts_cts=True),
            options,
            context,
        )
        self._axis, self._speed_deg_s = options.axis, options.speed_deg_s

    def _identify(self) -> DeviceInfo:
        identity = self.link.ask_until_confirmed(
            self._request("ID?", "SN?", "SL?", "SR?") + b"VE?\r", parse_identity
        )
        if identity.unit != DEGREES:
            raise DeviceError(
                f"{self.link.name} ({identity.stage}) counts in "
                f"{UNITS.get(identity.unit, f'unit {identity.unit}')}, not in degrees. "
                "Check polarizer.axis, and the unit set in the controller."
            )
        self._limits_deg = identity.limits_deg
        details = {
            "axis": str(self._axis),
            "firmware": identity.firmware,
            "stage": f"{identity.stage}, as it reports",
            "scale": "the controller's own, in degrees, as it reports",
            "limits": "{:g} to {:g} deg".format(*identity.limits_deg),
            "speed": f"{self._speed_deg_s:g} deg/s",
        }
        model = f"Newport {identity.firmware.split()[0]}"
        return DeviceInfo(model, identity.stage, details=details)

    def _prepare(self) -> None:
        self.link.send(self._request("MO", f"VA{self._speed_deg_s:.3f}"))
        held_deg_s = self.link.ask_until_confirmed(self._request("VA?") + b"VE?\r", parse_speed)
        self._require_speed(held_deg_s, self._speed_deg_s)
        for _ in range(ERROR_QUEUE_LENGTH):
            self._read()

    def _read(self) -> StageReading:
        request = self._request("MO?", "MD?", "TP") + b"TB?\r"
        return self.link.ask(request, partial(parse_reading, self._axis))

    def _begin_homing(self) -> None:
        self.link.send(self._request("OR1"))

    def _begin_move(self, angle_deg: float) -> None:
        position_deg = position_within(self._limits_deg, angle_deg, self.link.name)
        self.link.send(self._request(f"PA{position_deg:.4f}"))

    def _stop(self) -> None:
        self.link.send(self._request("ST"))

    def _request(self, *commands: str) -> bytes:
        return "".join(f"{self._axis}{command}\r" for command in commands).encode()


driver = Driver(
    polarizer=Factory(EspOptions, lambda options, context: Esp(options, context).start())
)
