"""Thorlabs stages that speak the binary APT protocol: the K10CR, and a PRM1Z8 on a KDC101."""

import io
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import thorlabs_apt_protocol as apt
from pydantic import Field

from gaitbench.config.units import Seconds
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.stages.serial_link import LineSettings
from gaitbench.drivers.stages.serial_stage import PacedStageOptions, SerialStage, StageReading

UNIT = {"dest": 0x50, "source": 0x01}
CHANNEL = {**UNIT, "chan_ident": 1}
ENABLED, RAMPED_STOP = 1, 2
ACCELERATION_DEG_S2 = 10.0
# A KDC101 gives its stage's number in the spare bytes of its identity.
STAGE_NUMBER_OFFSET = 82
OTHER_STAGES = {
    2: "Z706",
    3: "Z712",
    4: "Z725",
    5: "CR1-Z7",
    7: "MTS25-Z8",
    8: "MTS50-Z8",
    9: "Z825",
    10: "Z812",
    11: "Z806",
}


@dataclass(frozen=True)
class Reply:
    """A message's number, and the length of its data. Newer units may add as much again."""

    number: int
    length: int


INFO, SPEEDS, HOMING = Reply(0x0006, 84), Reply(0x0415, 14), Reply(0x0442, 14)
STEPPER_STATUS, SERVO_STATUS = Reply(0x0481, 14), Reply(0x0491, 14)


@dataclass(frozen=True)
class Homing:
    """How a model finds its home."""

    direction: int
    limit_switch: int
    offset_counts: int


@dataclass(frozen=True)
class Model:
    """A stage's counts for one degree, for one degree a second, and for one a second squared."""

    stage: str
    position_scale: float
    speed_scale: float
    acceleration_scale: float
    ask_status: Callable[..., bytes]
    status: Reply
    homing: Homing | None
    """None keeps the controller's own."""


K10CR1 = Model(
    "K10CR1",
    409_600 / 3,
    7_329_109,
    1502,
    apt.mot_req_statusupdate,
    STEPPER_STATUS,
    Homing(direction=2, limit_switch=1, offset_counts=round(4 * 409_600 / 3)),
)
PRM1Z8 = Model(
    "PRM1Z8", 1919.6418578623391, 42_941.66, 14.66, apt.mot_req_dcstatusupdate, SERVO_STATUS, None
)
MODELS = {"K10CR1": K10CR1, "K10CR2": replace(K10CR1, stage="K10CR2"), "KDC101": PRM1Z8}


class AptOptions(PacedStageOptions):
    """The profile's keys for a `thorlabs-apt` stage."""

    turn_time_s: Seconds = Field(36.0, alias="turn_time", ge=14.4, le=100)
    """The time for a whole turn. The least asks for 25 deg/s."""
    stage: str | None = None
    """What a KDC101 drives, which decides the scale."""


@dataclass(frozen=True)
class AptIdentity:
    """What a controller says of itself and of its stage."""

    controller: str
    serial: int
    stage_number: int


def _find(reply: Reply, received: bytes) -> bytes | None:
    """Cut one whole message out of a stream that has no delimiters, and drop what is added."""
    short, long = (struct.pack("<HH", reply.number, n * reply.length) for n in (1, 2))
    rest = rb"([\x80\x81][\x00\x50].{%d})" % reply.length
    pattern = b"%b%b|%b%b.{%d}" % (re.escape(short), rest, re.escape(long), rest, reply.length)
    found = re.search(pattern, received, re.DOTALL)
    return short + (found[1] or found[2]) if found else None


def parse_message(reply: Reply, received: bytes) -> Any:
    """Return the message as a named tuple, or None."""
    message = _find(reply, received)
    return next(apt.Unpacker(io.BytesIO(message))) if message else None


def parse_identity(received: bytes) -> AptIdentity | None:
    """Return the hardware information among the bytes received, or None."""
    if not (message := _find(INFO, received)):
        return None
    info = parse_message(INFO, message)
    name = re.match(rb"[0-9A-Za-z]+", info.model_number)
    (stage_number,) = struct.unpack_from("<H", message, STAGE_NUMBER_OFFSET)
    return AptIdentity(name[0].decode(), info.serial_number, stage_number) if name else None


def parse_reading(model: Model, received: bytes) -> StageReading | None:
    """Return the status block among the bytes received, in degrees, or None."""
    if (status := parse_message(model.status, received)) is None:
        return None
    return StageReading(
        status.position / model.position_scale,
        moving=status.moving_forward or status.moving_reverse or status.homing,
        homed=status.homed,
        fault="a motion error" if status.motion_error else None,
    )


class ThorlabsApt(SerialStage):
    """A Thorlabs rotation mount that speaks the APT protocol."""

    def __init__(self, options: AptOptions, context: Context) -> None:
        super().__init__(
            "Thorlabs APT controller", LineSettings(115_200, rts_cts=True), options, context
        )
        self._options = options

    def _identify(self) -> DeviceInfo:
        self.link.purge()
        self.link.send(apt.hw_no_flash_programming(**UNIT))
        identity = self.link.ask_until_confirmed(apt.hw_req_info(**UNIT), parse_identity)
        self._model = model = self._model_of(identity)
        source = "as the profile says" if model is PRM1Z8 else "as it reports"
        details = {
            "stage": f"{model.stage}, {source}",
            "scale": f"{model.position_scale:.2f} counts a degree, assumed for a {model.stage}",
            "speed": f"{self._options.speed_deg_s:g} deg/s",
        }
        return DeviceInfo(f"Thorlabs {identity.controller}", str(identity.serial), details=details)

    def _model_of(self, identity: AptIdentity) -> Model:
        """Never guess: through a wrong scale, a wrong angle reads back as the right one."""
        named = self._options.stage
        model = MODELS.get(identity.controller)
        if model is None:
            problem = f"whose scale is unknown. This driver knows the {', '.join(MODELS)}."
        elif model is PRM1Z8 and identity.stage_number in OTHER_STAGES:
            problem = f"and reports a {OTHER_STAGES[identity.stage_number]} stage, not a PRM1Z8."
        elif named is None and model is PRM1Z8:
            problem = "whose scale depends on its stage. If that is a PRM1Z8, set polarizer.stage."
        elif named is not None and re.sub("/M|[- ]", "", named.upper()) != model.stage:
            problem = f"whose scale is known only for a {model.stage}; polarizer.stage is {named}."
        else:
            return model
        raise DeviceError(f"{self.link.name} is a {identity.controller}, {problem}")

    def _prepare(self) -> None:
        self.link.send(apt.hw_stop_updatemsgs(**UNIT))
        self.link.send(apt.mod_set_chanenablestate(**CHANNEL, enable_state=ENABLED))
        speed = round(self._options.speed_deg_s * self._model.speed_scale)
        acceleration = round(ACCELERATION_DEG_S2 * self._model.acceleration_scale)
        self.link.send(
            apt.mot_set_velparams(
                **CHANNEL, min_velocity=0, acceleration=acceleration, max_velocity=speed
            )
        )
        held = self._ask_homing()
        homing = self._model.homing or Homing(
            held.home_dir, held.limit_switch, held.offset_distance
        )
        self.link.send(
            apt.mot_set_homeparams(
                **CHANNEL,
                home_dir=homing.direction,
                limit_switch=homing.limit_switch,
                home_velocity=speed,
                offset_distance=homing.offset_counts,
            )
        )
        speeds = self.link.ask_until_confirmed(
            apt.mot_req_velparams(**CHANNEL), partial(parse_message, SPEEDS)
        )
        for held_speed in speeds.max_velocity, self._ask_homing().home_velocity:
            self._require_speed(held_speed / self._model.speed_scale, self._options.speed_deg_s)

    def _ask_homing(self) -> Any:
        return self.link.ask_until_confirmed(
            apt.mot_req_homeparams(**CHANNEL), partial(parse_message, HOMING)
        )

    def _read(self) -> StageReading:
        # The unit falls silent after 50 status messages with no keep-alive. It sends them only
        # when asked or at a move's end, so one keep-alive with each question needs no timer.
        request = apt.mot_ack_dcstatusupdate(**UNIT) + self._model.ask_status(**CHANNEL)
        return self.link.ask(request, partial(parse_reading, self._model))

    def _begin_homing(self) -> None:
        self.link.send(apt.mot_move_home(**CHANNEL))

    def _begin_move(self, angle_deg: float) -> None:
        counts = round(angle_deg * self._model.position_scale)
        self.link.send(apt.mot_move_absolute(**CHANNEL, position=counts))

    def _stop(self) -> None:
        self.link.send(apt.mot_move_stop(**CHANNEL, stop_mode=RAMPED_STOP))


driver = Driver(
    polarizer=Factory(AptOptions, lambda options, context: ThorlabsApt(options, context).start())
)
