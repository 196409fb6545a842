"""The firmware of an emulated Newport ESP300, with a stage on axis 1 and none on the others."""

import re

from gaitbench.sim.emulators.firmware import Firmware
from gaitbench.sim.emulators.motor import Motor

MAX_SPEED_DEG_S = 80.0
QUEUE_LENGTH = 10
ERRORS = {
    0: "NO ERROR DETECTED",
    6: "COMMAND DOES NOT EXIST",
    9: "AXIS NUMBER OUT OF RANGE",
    37: "AXIS NUMBER MISSING",
    38: "COMMAND PARAMETER MISSING",
    103: "FOLLOWING ERROR THRESHOLD EXCEEDED",
    106: "POSITIVE SOFTWARE LIMIT DETECTED",
    107: "NEGATIVE SOFTWARE LIMIT DETECTED",
    110: "MAXIMUM VELOCITY EXCEEDED",
    113: "MOTOR NOT ENABLED",
    120: "HOMING ABORTED",
    130: "COMMAND NOT ALLOWED DURING HOMING",
    208: "MOTOR / STAGE NOT CONNECTED",
    308: "MOTOR / STAGE NOT CONNECTED",
}
REQUEST = re.compile(r"(\d?)([A-Z]{2})(\?|[-+]?\d+\.?\d*|)")


class Esp300(Firmware):
    """Answers with bare values, and queues its errors in silence."""

    baud = 19200
    unasked = b"1\r\n"

    def __init__(
        self, motor: Motor, *, unit: int = 7, limits_deg: tuple[float, float] = (-360, 360)
    ) -> None:
        self.unit, self.limits_deg = unit, limits_deg
        self.profile_keys = {"driver": "newport-esp"}
        super().__init__(motor)

    def restore_defaults(self) -> None:
        self.errors = [208, 308]
        self.powered = False
        self.speed_deg_s = MAX_SPEED_DEG_S / 2

    def answer(self, request: bytes) -> list[bytes]:
        parts = REQUEST.fullmatch(request.decode("latin-1").upper().replace(" ", ""))
        outcome = self._handle(*parts.groups()) if parts else 6
        if isinstance(outcome, str):
            return [f"{outcome}\r\n".encode()]
        self._queue(outcome)
        return []

    def on_move_ended(self) -> list[bytes]:
        if self.motor.jammed:
            self.powered = False
            self._queue(103)
        return []

    def _queue(self, error: int) -> None:
        if error:
            self.errors = [*self.errors, error][-QUEUE_LENGTH:]

    def _handle(self, axis: str, command: str, value: str) -> str | int:
        """Return the reply's text, or else an error's number, which is 0 for none."""
        if command == "VE":
            return "ESP300 Version 3.08 09/09/02"
        if command in ("TE", "TB"):
            code = self.errors.pop(0) if self.errors else 0
            servo_ticks = round(self.time_s / 400e-6)
            return f"{code}" if command == "TE" else f"{code}, {servo_ticks}, {ERRORS[code]}"
        if axis != "1":
            return {"": 37, "2": 208, "3": 308}.get(axis, 9)
        if value != "?" and command != "TP":
            return self._obey(command, value)
        return {
            "TP": f"{self.motor.counter_deg:.4f}",
            "MD": f"{not self.motor.moving:d}",
            "MO": f"{self.powered:d}",
            "ID": "URS75BCC, SNB000001",
            "SN": f"{self.unit}",
            "VA": f"{self.speed_deg_s:g}",
            "SL": f"{self.limits_deg[0]:g}",
            "SR": f"{self.limits_deg[1]:g}",
        }.get(command, 6)

    def _obey(self, command: str, value: str) -> int:
        match command:
            case "PA" | "PR" | "VA" if not value:
                return 38
            case "PA" | "PR" | "OR" if not self.powered:
                return 113
            case "PA" | "PR" | "OR" if self.motor.homing:
                return 130
            case "OR":
                self.motor.home(MAX_SPEED_DEG_S / 4)
            case "PA" | "PR":
                target_deg = float(value) + (self.motor.counter_deg if command == "PR" else 0)
                if not self.limits_deg[0] <= target_deg <= self.limits_deg[1]:
                    return 106 if target_deg > self.limits_deg[1] else 107
                self.motor.move_to(target_deg, self.speed_deg_s)
            case "VA":
                if float(value) > MAX_SPEED_DEG_S:
                    return 110
                self.speed_deg_s = float(value)
            case "MO":
                self.powered = True
            case "MF" | "ST":
                aborted = self.motor.homing
                self.motor.stop()
                self.powered &= command == "ST"
                return 120 if aborted else 0
            case "WS":
                pass  # A real one holds later commands back until the axis stops.
            case _:
                return 6
        return 0
