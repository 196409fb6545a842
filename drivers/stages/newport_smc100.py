"""A rotation stage on a Newport SMC100 controller."""

import re
from functools import partial

from pydantic import Field

from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.stages.newport import NUMBER, TEXT, position_within
from gaitbench.drivers.stages.serial_link import LineSettings
from gaitbench.drivers.stages.serial_stage import PacedStageOptions, SerialStage, StageReading

ROTATING_STAGES = re.compile(r"(M-)?(PR|SR|URS|URB|URM|RV|RVS|RGV)[0-9]")
NOT_REFERENCED, CONFIGURATION, HOMING = range(0x0A, 0x12), (0x14,), (0x1E, 0x1F)
MOVING, READY, DISABLED, JOGGING = (0x28,), range(0x32, 0x36), range(0x3C, 0x3F), (0x46, 0x47)
STATES = (*NOT_REFERENCED, *CONFIGURATION, *HOMING, *MOVING, *READY, *DISABLED, *JOGGING)
REPLY_VALUES = {
    "TS": "[0-9A-F]{4}(?:" + "|".join(f"{state:02X}" for state in STATES) + ")",
    "TE": "[@-X]",
    "ID": TEXT,
    "VE": TEXT,
    **dict.fromkeys(("TP", "VA", "SL", "SR"), NUMBER),
}
FAULT_BITS = (
    "the negative end of run",
    "the positive end of run",
    "its peak current limit",
    "its RMS current limit",
    "a short circuit",
    "a following error",
    "a homing timeout",
    "the wrong stage",
    "a low supply voltage",
    "too much output power",
)
ERRORS = {
    "A": "an unknown command",
    "C": "a value out of range",
    "F": "an unknown stage",
    "G": "a target beyond its limits",
    "H": "that it is not homed",
    "I": "that it is being configured",
    "J": "that it is disabled",
    "N": "a position beyond its soft limits",
}


class Smc100Options(PacedStageOptions):
    """The profile's keys for a `newport-smc100` stage."""

    address: int = Field(1, ge=1, le=31)
    stage: str | None = None
    """The stage's name, which vouches that it turns in degrees."""


def parse_value(address: int, command: str, received: bytes) -> str | None:
    """Return the value in the reply that repeats this address and command, or None."""
    pattern = f"(?:^|\n){address}{command} *({REPLY_VALUES[command]})\r\n"
    found = re.search(pattern, received.decode("latin-1"))
    return found[1] if found else None


class Smc100(SerialStage):
    """A rotation stage on a Newport SMC100."""

    def __init__(self, options: Smc100Options, context: Context) -> None:
        # Its XON/XOFF stays off. Requests are too short to need it, and one flipped bit turns an
        # "S" into XOFF, which would block every later command, the stop included.
        super().__init__("Newport SMC100", LineSettings(57_600), options, context)
        self._options = options
        self._state = 0

    def _identify(self) -> DeviceInfo:
        firmware, identifier = self._confirmed("VE"), self._confirmed("ID?")
        stage, named = identifier.partition("_PN")[0], self._options.stage
        if named is None and not ROTATING_STAGES.match(stage):
            raise DeviceError(
                f"{self.link.name} drives a {stage}, which is not known to be a rotation stage. "
                f"If it is one, and counts in degrees, set polarizer.stage to {stage}."
            )
        if named is not None and named.upper() != stage.upper():
            raise DeviceError(f"{self.link.name} drives a {stage}, but polarizer.stage is {named}.")
        self._limits_deg = float(self._confirmed("SL?")), float(self._confirmed("SR?"))
        details = {
            "address": str(self._options.address),
            "firmware": firmware,
            "stage": f"{stage}, as it reports",
            "scale": f"the controller's own, assumed to be in degrees for a {stage}",
            "limits": "{:g} to {:g} deg".format(*self._limits_deg),
            "speed": f"{self._options.speed_deg_s:g} deg/s",
        }
        return DeviceInfo("Newport SMC100", identifier, details=details)

    def _prepare(self) -> None:
        self._send("MM1")  # Refused, and harmless, unless it is disabled.

    def _after_homing(self) -> None:
        self._send(f"VA{self._options.speed_deg_s:.3f}")
        self._require_speed(float(self._confirmed("VA?")), self._options.speed_deg_s)

    def _read(self) -> StageReading:
        status, angle_deg, error = self._ask("TS"), float(self._ask("TP")), self._ask("TE")
        bits, self._state = int(status[:4], 16), int(status[4:], 16)
        faults = [fault for bit, fault in enumerate(FAULT_BITS) if bits >> bit & 1]
        if error != "@":
            faults.append(ERRORS.get(error, f"error {error}"))
        return StageReading(
            angle_deg,
            moving=self._state in (*HOMING, *MOVING, *JOGGING),
            homed=self._state not in (*NOT_REFERENCED, *CONFIGURATION, *HOMING),
            fault=" and ".join(faults) or None,
        )

    def _begin_homing(self) -> None:
        if self._state not in READY:  # Once homed, it refuses to home again.
            self._send("OR")

    def _begin_move(self, angle_deg: float) -> None:
        self._send(f"PA{position_within(self._limits_deg, angle_deg, self.link.name):.4f}")

    def _stop(self) -> None:
        self._send("ST")

    def _send(self, command: str) -> None:
        self.link.send(self._request(command))

    def _ask(self, query: str) -> str:
        parse = partial(parse_value, self._options.address, query)
        return self.link.ask(self._request(query), parse)

    def _confirmed(self, query: str) -> str:
        parse = partial(parse_value, self._options.address, query.rstrip("?"))
        return self.link.ask_until_confirmed(self._request(query), parse)

    def _request(self, command: str) -> bytes:
        return f"{self._options.address}{command}\r\n".encode()


driver = Driver(
    polarizer=Factory(Smc100Options, lambda options, context: Smc100(options, context).start())
)
