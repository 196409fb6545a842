"""What every motorized stage shares: homing, moves that are seen to end, and stopping."""

import math
import statistics
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field

from gaitbench.config.units import Seconds, Section
from gaitbench.drivers.acquirer import ANGLE_TOLERANCE_DEG, angle_between_deg
from gaitbench.drivers.errors import DeviceError, DeviceTimeout
from gaitbench.drivers.plugin import Context
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.stages.serial_link import LineSettings, SerialLink

MOVE_ATTEMPTS = 3
"""A healthy Elliptec reports a mechanical timeout now and then, so one failure proves nothing."""
START_DELAY_S = 0.1
"""A controller may say that it is at rest for a moment after it is told to move."""
READING_INTERVAL_S = 0.02
"""About what one reading takes at 9600 baud. A longer one delays the end of every move."""
STALL_S = 5.0
"""A stage that shows no progress for this long is stuck, however slowly it was set to turn."""
AGREEING_READINGS = 3
"""With no checksum, one garbled digit gives a valid angle. It does not give the same one thrice."""
STILL_DEG = 0.05
"""Readings this close agree. It must exceed a stage's jitter, and stay under `ANGLE_TOLERANCE_DEG`.
"""
SPEED_TOLERANCE = 0.05
"""Controllers round a speed to their own units."""
REMEDY = "Check that it has power and turns freely."


class StageOptions(Section):
    """The profile's keys that every serial stage has."""

    port: str = Field(min_length=1)
    reply_timeout_s: Seconds = Field(1.0, alias="reply_timeout", gt=0, le=60)
    home_timeout_s: Seconds = Field(120.0, alias="home_timeout", gt=0, le=3600)


class PacedStageOptions(StageOptions):
    """For a stage whose speed is set on opening, since the one it holds may be unusable."""

    turn_time_s: Seconds = Field(36.0, alias="turn_time", ge=1, le=100)
    """The time for a whole turn."""

    @property
    def speed_deg_s(self) -> float:
        return 360 / self.turn_time_s


@dataclass(frozen=True)
class StageReading:
    """What a controller says of its stage. The angle means nothing unless it is `homed`."""

    angle_deg: float
    moving: bool
    homed: bool = True
    fault: str | None = None


class SerialStage(ABC):
    """A polarizer in a motorized mount. A subclass supplies one controller's commands.

    None of the protocols has a checksum, so an angle counts only when several readings agree.
    """

    info: DeviceInfo
    keeps_home = True
    """Whether the controller can say that it was homed earlier. If not, opening homes it."""

    def __init__(
        self, device: str, line: LineSettings, options: StageOptions, context: Context
    ) -> None:
        self.link = SerialLink(device, options.port, line, context.clock, options.reply_timeout_s)
        self._port, self._home_timeout_s = options.port, options.home_timeout_s
        self._may_be_moving = False

    @property
    def motion(self) -> Literal["motor"]:
        return "motor"

    def start(self) -> Self:
        """Identify the stage and home it if need be. A failure releases the port."""
        try:
            info = self._identify()
            self.info = replace(info, details={"port": self._port, **info.details})
            self._home()
            self._after_homing()
        except BaseException:
            self.close()
            raise
        return self

    def angle_deg(self, *, timeout_s: float) -> float:
        overdue = f"gave no steady angle within {timeout_s:g} s. Check its power and cable."
        with self.link.deadline(timeout_s, overdue):
            return self._trusted_angle_deg(self._wait_for_rest())

    def rotate_to(self, angle_deg: float, *, timeout_s: float) -> float:
        if not 0 <= angle_deg <= 360:
            raise ValueError(f"An angle must lie between 0° and 360°, and {angle_deg} does not.")
        overdue = f"did not reach {angle_deg:.2f}° within {timeout_s:g} s. {REMEDY}"
        with self.link.deadline(timeout_s, overdue), self._in_motion():
            return self._travel(lambda: self._begin_move(angle_deg), angle_deg)

    def close(self) -> None:
        try:
            self._halt()
        finally:
            self._may_be_moving = False
            self.link.close()

    @abstractmethod
    def _identify(self) -> DeviceInfo:
        """Return what the stage is, or refuse it. Changes nothing on the controller."""

    @abstractmethod
    def _prepare(self) -> None:
        """Make the controller ready to move, and clear errors left by earlier use."""

    @abstractmethod
    def _read(self) -> StageReading: ...

    @abstractmethod
    def _begin_homing(self) -> None: ...

    @abstractmethod
    def _begin_move(self, angle_deg: float) -> None: ...

    @abstractmethod
    def _stop(self) -> None:
        """Send the stop command without waiting."""

    def _after_homing(self) -> None:  # noqa: B027
        """Apply the settings that only a homed controller accepts."""

    def _require_speed(self, held_deg_s: float, wanted_deg_s: float) -> None:
        if not math.isclose(held_deg_s, wanted_deg_s, rel_tol=SPEED_TOLERANCE):
            raise DeviceError(
                f"{self.link.name} was set to {wanted_deg_s:g} deg/s, but holds {held_deg_s:.3g}. "
                "Try a longer polarizer.turn_time."
            )

    def _home(self) -> None:
        overdue = (
            f"did not find its home within {self._home_timeout_s:g} s (polarizer.home_timeout). "
            + REMEDY
        )
        with self.link.deadline(self._home_timeout_s, overdue), self._in_motion():
            self._stop()  # A program that crashed may have left it turning.
            self._prepare()
            if not (self._wait_for_rest().homed and self.keeps_home):
                self._travel(self._begin_homing, 0.0, homing=True)

    def _travel(self, begin: Callable[[], None], target_deg: float, homing: bool = False) -> float:
        """Repeat a move until it ends on target with no fault, and return the angle there."""
        fault = None
        for _ in range(MOVE_ATTEMPTS):
            begin()
            self.link.pause(START_DELAY_S)  # Until then it may still say that it is at rest.
            # A counter need not run during homing, so only the deadline can end that wait.
            rest = self._wait_for_rest(watch_for_stall=not homing)
            fault = fault or rest.fault
            if rest.homed or not homing:
                angle_deg = self._trusted_angle_deg(rest)
                missed_deg = angle_between_deg(angle_deg, target_deg)
                if not rest.fault and missed_deg <= ANGLE_TOLERANCE_DEG:
                    return angle_deg
        goal = "find its home" if homing else f"reach {target_deg:.2f}°"
        seen = f"it reports {fault}" if fault else f"it stopped at {rest.angle_deg:.2f}°"
        raise DeviceError(
            f"{self.link.name} failed to {goal} in {MOVE_ATTEMPTS} tries: {seen}. {REMEDY}"
        )

    def _wait_for_rest(self, watch_for_stall: bool = True) -> StageReading:
        """Return a confirmed reading at rest, with the first fault reported on the way."""
        recent: deque[StageReading] = deque(maxlen=AGREEING_READINGS)
        fault = None
        progress_deg, progress_s = 0.0, self.link.clock.now_s()
        while True:
            reading = self._read()
            recent.append(reading)
            fault = fault or reading.fault
            if len(recent) == AGREEING_READINGS and all(
                not other.moving
                and other.homed == reading.homed
                and abs(other.angle_deg - reading.angle_deg) <= STILL_DEG
                for other in recent
            ):
                angle_deg = statistics.median(other.angle_deg for other in recent)
                return replace(reading, angle_deg=angle_deg, fault=fault)
            now_s = self.link.clock.now_s()
            if not reading.moving or abs(reading.angle_deg - progress_deg) > STILL_DEG:
                progress_deg, progress_s = reading.angle_deg, now_s
            elif watch_for_stall and now_s - progress_s > STALL_S:
                raise DeviceTimeout(
                    f"{self.link.name} says that it is moving, but has shown no progress for "
                    f"{STALL_S:g} s. {REMEDY}"
                )
            self.link.pause(READING_INTERVAL_S)

    def _trusted_angle_deg(self, rest: StageReading) -> float:
        if not rest.homed:
            cause = f"reports {rest.fault}" if rest.fault else "may have lost power"
            raise DeviceError(
                f"{self.link.name} {cause}, and its angle can no longer be trusted. "
                f"{REMEDY} Starting again homes it."
            )
        return round(rest.angle_deg, 6) % 360

    @contextmanager
    def _in_motion(self) -> Iterator[None]:
        """Stop the stage on any failure inside, Ctrl-C included. `close` stops it once more."""
        self._may_be_moving = True
        try:
            yield
            self._may_be_moving = False
        finally:
            self._halt()

    def _halt(self) -> None:
        if self._may_be_moving:
            with suppress(DeviceError):  # The failure that led here is the one to report.
                self._stop()
