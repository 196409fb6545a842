"""The firmware of an emulated Newport SMC100."""

import re

from gaitbench.sim.emulators.firmware import Firmware
from gaitbench.sim.emulators.motor import Motor

MAX_SPEED_DEG_S = 20.0
FOLLOWING_ERROR, HOMING_TIMEOUT = 0x20, 0x40
RESET, HOMING_FAILED, HOMING, MOVING = 0x0A, 0x0B, 0x1E, 0x28
READY_HOMED, READY_MOVED, READY_ENABLED, DISABLED, DISABLED_MOVING = 0x32, 0x33, 0x34, 0x3C, 0x3D
REFUSALS = {
    **dict.fromkeys((RESET, HOMING_FAILED), "H"),
    **dict.fromkeys((DISABLED, DISABLED_MOVING), "J"),
    **dict.fromkeys((READY_HOMED, READY_MOVED, READY_ENABLED), "K"),
    HOMING: "L",
    MOVING: "M",
}
"""The error for a command that a state does not allow."""
ALLOWED = {"OR": "H", "PA": "K", "PR": "K", "VA": "JK", "MM": "JK"}
"""The states, by their refusals, in which a command is allowed."""
REQUEST = re.compile(r"(\d*)([A-Z]{2})(\?|[-+]?\d+\.?\d*|)")


class Smc100(Firmware):
    """Refuses in silence, and keeps the last error for `TE`."""

    baud = 57600
    unasked = b"2TP123.4\r\n"

    def __init__(
        self,
        motor: Motor,
        *,
        stage: str = "PR50CC",
        limits_deg: tuple[float, float] = (-360, 360),
    ) -> None:
        self.stage, self.limits_deg = stage, limits_deg
        self.profile_keys = {"driver": "newport-smc100"}
        super().__init__(motor)

    def restore_defaults(self) -> None:
        self.state, self.fault_bits, self.error = RESET, 0, "@"
        self.speed_deg_s = MAX_SPEED_DEG_S

    def answer(self, request: bytes) -> list[bytes]:
        parts = REQUEST.fullmatch(request.decode("latin-1").upper().replace(" ", ""))
        if not parts:
            self.error = "A"
            return []
        address, command, value = parts.groups()
        if address.lstrip("0") != "1" and (address, command) != ("", "ST"):
            return []
        if value == "?" or command in ("TP", "TS", "TE", "VE"):
            if (reply := self._query(command)) is not None:
                return [f"1{command}{reply}\r\n".encode()]
            self.error = "A"
        else:
            self.error = self._obey(command, value) or self.error
        return []

    def on_move_ended(self) -> list[bytes]:
        homing = self.state == HOMING
        if self.motor.jammed:
            self.state = HOMING_FAILED if homing else DISABLED_MOVING
            self.fault_bits = HOMING_TIMEOUT if homing else FOLLOWING_ERROR
        else:
            self.state = READY_HOMED if homing else READY_MOVED
        return []

    def _query(self, command: str) -> str | None:
        if command == "TE":
            error, self.error = self.error, "@"
            return error
        if command == "TS":
            bits, self.fault_bits = self.fault_bits, 0
            return f"{bits:04X}{self.state:02X}"
        return {
            "TP": f"{round(self.motor.counter_deg, 4):.10g}",
            "VE": " SMC_CC - Controller-driver version  3. 1. 2",
            "ID": f"{self.stage}_PN:B0000001_UD:01/01/2020",
            "VA": f"{self.speed_deg_s:g}",
            "SL": f"{self.limits_deg[0]:g}",
            "SR": f"{self.limits_deg[1]:g}",
        }.get(command)

    def _obey(self, command: str, value: str) -> str | None:
        """Carry out a command, or return the letter of its error."""
        if command in ALLOWED and REFUSALS[self.state] not in ALLOWED[command]:
            return REFUSALS[self.state]
        match command:
            case "PA" | "PR" | "VA" | "MM" if not value:
                return "C"
            case "OR":
                self.motor.home(MAX_SPEED_DEG_S / 2)
                self.state = HOMING
            case "PA" | "PR":
                target_deg = float(value) + (self.motor.counter_deg if command == "PR" else 0)
                if not self.limits_deg[0] <= target_deg <= self.limits_deg[1]:
                    return "G"
                self.motor.move_to(target_deg, self.speed_deg_s)
                self.state = MOVING
            case "VA":
                if not 0 < float(value) <= MAX_SPEED_DEG_S:
                    return "C"
                self.speed_deg_s = float(value)
            case "MM":
                self.state = READY_ENABLED if float(value) else DISABLED
            case "ST":
                self.motor.stop()
                self.state = {HOMING: HOMING_FAILED, MOVING: READY_MOVED}.get(
                    self.state, self.state
                )
            case "RS":
                self.power_up()
            case _:
                return "A"
        return None
