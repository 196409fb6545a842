"""The firmware of an emulated Thorlabs Elliptec ELL14."""

import math
import re
import struct

from gaitbench.sim.emulators.firmware import Firmware
from gaitbench.sim.emulators.motor import Motor

SPEED_DEG_S = 430.0
SHORTFALL_PULSES = 10
RECOVERY_S = 0.05
DATA_LENGTHS = {b"ma": 8, b"mr": 8, b"ho": 1, b"ca": 1}
FINE, MECHANICAL_TIMEOUT, BAD_COMMAND, OUT_OF_RANGE, BUSY = 0, 2, 3, 4, 9


class Ell14(Firmware):
    """Answers a move only when it ends, stops a little short, and cannot be interrupted."""

    baud = 9600
    unasked = b"0BO00001234\r\n"

    def __init__(
        self, motor: Motor, *, address: str = "0", module_type: int = 14, pulses: int = 0x23000
    ) -> None:
        self.address, self.module_type, self.pulses = address, module_type, pulses
        self.profile_keys = {"driver": "elliptec", "address": address}
        super().__init__(motor)

    def restore_defaults(self) -> None:
        self.status = FINE
        self.stopped_at_s = -math.inf

    def take_request(self) -> bytes | None:
        """Requests end by their length; a carriage return discards half of one."""
        while True:
            self.pending = self.pending.lstrip(b"\r\n")
            length = 3 + DATA_LENGTHS.get(self.pending[1:3], 0)
            request = self.pending[:length]
            if b"\r" in request:
                self.pending = self.pending.partition(b"\r")[2]
            elif len(request) < length:
                return None
            else:
                self.pending = self.pending[length:]
                return request

    def answer(self, request: bytes) -> list[bytes]:
        address, command, data = request[:1], request[1:3], request[3:]
        if address != self.address.encode():
            return []
        if self.motor.moving:
            return self._status(BUSY)
        if not re.fullmatch(rb"[0-9A-F]*", data):
            return self._status(BAD_COMMAND)
        match command:
            case b"in":
                return self._say(f"IN{self.module_type:02X}11400001202015010168{self.pulses:08X}")
            case b"gs":
                status, self.status = self.status, FINE
                return self._status(status)
            case b"gp":
                return self._position()
            case b"ca":
                self.address = data.decode()
                return self._status(FINE)
            case b"ho":
                self.motor.home(SPEED_DEG_S)
                return []
            case b"ma" | b"mr":
                (pulses,) = struct.unpack(">i", bytes.fromhex(data.decode()))
                return self._move(pulses + (self._counter if command == b"mr" else 0))
        return self._status(BAD_COMMAND)

    def on_move_ended(self) -> list[bytes]:
        self.stopped_at_s = self.time_s
        if self.motor.jammed:
            self.status = MECHANICAL_TIMEOUT
            return self._status(self.status)
        return self._position()

    @property
    def _counter(self) -> int:
        return round(self.motor.counter_deg / 360 * self.pulses)

    def _move(self, target: int) -> list[bytes]:
        if abs(target) > self.pulses:
            return self._status(OUT_OF_RANGE)
        if self.time_s - self.stopped_at_s < RECOVERY_S:
            target = 0  # Real units are reported to do this when hurried.
        if target > self._counter + SHORTFALL_PULSES:
            target -= SHORTFALL_PULSES
        self.motor.move_to(target * 360 / self.pulses, SPEED_DEG_S)
        return []

    def _position(self) -> list[bytes]:
        return self._say(f"PO{self._counter & 0xFFFFFFFF:08X}")

    def _status(self, code: int) -> list[bytes]:
        return self._say(f"GS{code:02X}")

    def _say(self, text: str) -> list[bytes]:
        return [f"{self.address}{text}\r\n".encode()]
