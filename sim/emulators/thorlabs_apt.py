"""The firmware of emulated Thorlabs APT controllers: the K10CR1, and the KDC101 with a PRM1Z8."""

import struct
from enum import IntEnum

from gaitbench.sim.emulators.firmware import Firmware
from gaitbench.sim.emulators.motor import Motor

HOST, CONTROLLER, CHANNEL, HAS_DATA = 0x01, 0x50, 1, 0x80
UNACKNOWLEDGED_LIMIT = 50
UPDATE_PERIOD_S = 0.1


class Id(IntEnum):
    """Message numbers. The reply to a question has the question's number plus one."""

    ASK_INFO = 0x0005
    START_UPDATES = 0x0011
    STOP_UPDATES = 0x0012
    ENABLE = 0x0210
    ASK_POSITION = 0x0411
    SET_SPEED = 0x0413
    SET_JOG = 0x0416
    ASK_STATUS_BITS = 0x0429
    SET_BACKLASH = 0x043A
    SET_HOMING = 0x0440
    HOME = 0x0443
    HOMED = 0x0444
    MOVE_BY = 0x0448
    MOVE_TO = 0x0453
    COMPLETED = 0x0464
    STOP = 0x0465
    STOPPED = 0x0466
    ASK_STEPPER_STATUS = 0x0480
    ASK_SERVO_STATUS = 0x0490
    KEEP_ALIVE = 0x0492


def _message(number: int, data: bytes) -> bytes:
    return struct.pack("<HHBB", number, len(data), HOST | HAS_DATA, CONTROLLER) + data


class AptController(Firmware):
    """Starts disabled, and falls silent when its status messages go unacknowledged."""

    baud = 115200
    unasked = _message(Id.COMPLETED, struct.pack("<HiiI", CHANNEL, 1234, 0, 0x80000400))
    model: str
    serial: int
    stage_id = 0
    counts_per_turn: float
    speed_unit_deg_s: float
    default_speed_deg_s: float
    status_request: Id

    def restore_defaults(self) -> None:
        speed = round(self.default_speed_deg_s / self.speed_unit_deg_s)
        self.settings: dict[int, bytes] = {
            Id.SET_SPEED: struct.pack("<Hiii", CHANNEL, 0, 100, speed),
            Id.SET_HOMING: struct.pack("<HHHii", CHANNEL, 2, 1, speed, 0),
            Id.SET_JOG: struct.pack("<HHiiiiH", CHANNEL, 2, 1000, 0, 100, speed, 2),
            Id.SET_BACKLASH: struct.pack("<Hi", CHANNEL, 0),
        }
        self.enabled = self.frozen = False
        self.next_update_s: float | None = None
        self.unacknowledged = self.last_move = 0

    def advance(self, seconds: float) -> list[bytes]:
        said = super().advance(seconds)
        if self.next_update_s is not None and self.time_s >= self.next_update_s:
            self.next_update_s = self.time_s + UPDATE_PERIOD_S
            said += self._status(self.status_request + 1)
        return said

    def take_request(self) -> bytes | None:
        if len(self.pending) < 6:
            return None
        data_length, destination = struct.unpack_from("<2xHB", self.pending)
        length = 6 + (data_length if destination & HAS_DATA else 0)
        if len(self.pending) < length:
            return None
        request, self.pending = self.pending[:length], self.pending[length:]
        return request

    def answer(self, request: bytes) -> list[bytes]:
        number, _, parameter, destination = struct.unpack_from("<HBBB", request)
        data = request[6:]
        self.frozen |= destination & ~HAS_DATA != CONTROLLER
        if self.frozen:
            return []
        if number in self.settings and len(data) == len(self.settings[number]):
            self.settings[number] = data
        elif number - 1 in self.settings:
            return [_message(number + 1, self.settings[number - 1])]
        match number:
            case Id.ASK_INFO:
                info = self.serial, self.model.encode(), 16, 0x020103, self.stage_id, 1, 0, 1
                return [_message(number + 1, struct.pack("<i8sHI58xHHHH", *info))]
            case Id.ASK_POSITION:
                return [_message(number + 1, struct.pack("<Hi", CHANNEL, self._counts))]
            case Id.ASK_STATUS_BITS:
                return [_message(number + 1, struct.pack("<HI", CHANNEL, self._bits))]
            case self.status_request:
                return self._status(number + 1)
            case Id.KEEP_ALIVE:
                self.unacknowledged = 0
            case Id.START_UPDATES | Id.STOP_UPDATES:
                self.next_update_s = self.time_s if number == Id.START_UPDATES else None
            case Id.ENABLE:
                self.enabled = parameter == 1
            case Id.HOME if self.enabled:
                self.motor.home(self._speed_deg_s(Id.SET_HOMING, offset=6))
            case Id.MOVE_TO | Id.MOVE_BY if self.enabled and len(data) == 6:
                (counts,) = struct.unpack("<2xi", data)
                counts += self._counts if number == Id.MOVE_BY else 0
                speed_deg_s = self._speed_deg_s(Id.SET_SPEED, offset=10)
                self.motor.move_to(counts * 360 / self.counts_per_turn, speed_deg_s)
            case Id.STOP:
                self.motor.stop()
                return self._status(Id.STOPPED)
        if number in (Id.HOME, Id.MOVE_TO, Id.MOVE_BY):
            self.last_move = number
        return []

    def on_move_ended(self) -> list[bytes]:
        if self.motor.jammed:
            return self._status(Id.STOPPED)
        if self.last_move == Id.HOME:
            return self._rationed(struct.pack("<HBBBB", Id.HOMED, CHANNEL, 0, HOST, CONTROLLER))
        return self._status(Id.COMPLETED)

    @property
    def _counts(self) -> int:
        return round(self.motor.counter_deg / 360 * self.counts_per_turn)

    @property
    def _bits(self) -> int:
        motor = self.motor
        return (
            (0x20 if motor.velocity_deg_s < 0 else 0x10) * motor.moving
            | 0x200 * motor.homing
            | 0x400 * motor.homed
            | 0x4000 * motor.jammed
            | 0x80000000 * self.enabled
        )

    def _speed_deg_s(self, setting: Id, offset: int) -> float:
        return struct.unpack_from("<i", self.settings[setting], offset)[0] * self.speed_unit_deg_s

    def _status(self, number: int) -> list[bytes]:
        block = struct.pack("<HiiI", CHANNEL, self._counts, 0, self._bits)
        return self._rationed(_message(number, block))

    def _rationed(self, message: bytes) -> list[bytes]:
        self.unacknowledged += 1
        return [message] if self.unacknowledged <= UNACKNOWLEDGED_LIMIT else []


class K10cr1(AptController):
    """A stepper: 409,600 microsteps a motor turn, geared 120 to 1. Its default speed is zero."""

    model, serial = "K10CR1", 55000001
    counts_per_turn = 409_600 * 120
    speed_unit_deg_s = 360 / counts_per_turn / 53.68
    default_speed_deg_s = 0.0
    status_request = Id.ASK_STEPPER_STATUS

    def __init__(self, motor: Motor) -> None:
        self.profile_keys = {"driver": "thorlabs-apt"}
        super().__init__(motor)


class Kdc101(AptController):
    """A servo. Its speeds are in 1/65,536 of a count per cycle of 2048 / 6 MHz."""

    model, serial = "KDC101", 27000001
    counts_per_turn = 691_071.07
    speed_unit_deg_s = 360 / counts_per_turn / (65_536 * 2048 / 6e6)
    default_speed_deg_s = 10.0
    status_request = Id.ASK_SERVO_STATUS

    def __init__(self, motor: Motor, *, stage_id: int = 6) -> None:
        self.stage_id = stage_id
        self.profile_keys = {"driver": "thorlabs-apt", "stage": "PRM1Z8"}
        super().__init__(motor)
