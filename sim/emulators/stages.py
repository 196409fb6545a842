"""Serves an emulated rotation stage on a pseudo-terminal, with the faults of a real line."""

import math
import os
import random
import select
import termios
import threading
import time
import tty
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from gaitbench.sim.emulators.elliptec import Ell14
from gaitbench.sim.emulators.firmware import Firmware
from gaitbench.sim.emulators.motor import Motor
from gaitbench.sim.emulators.newport_esp import Esp300
from gaitbench.sim.emulators.newport_smc100 import Smc100
from gaitbench.sim.emulators.thorlabs_apt import K10cr1, Kdc101

STAGES: dict[str, Callable[..., Firmware]] = {
    "elliptec": Ell14,
    "k10cr1": K10cr1,
    "kdc101": Kdc101,
    "smc100": Smc100,
    "esp": Esp300,
}
Misbehaviour = Literal["garbled", "partial", "late", "unasked", "missing"]

LATE_S = 1.5
BITS_PER_BYTE = 10
BUSY_POLL_S, IDLE_POLL_S = 0.002, 0.05


class EmulatedStage:
    """A stage on a pty. It acts only in `step`, which `serve` calls from a thread.

    `speedup` hastens the mechanics and the line, but not a late reply.
    """

    def __init__(
        self,
        firmware: Firmware,
        *,
        speedup: float = 1.0,
        now_s: Callable[[], float] = time.monotonic,
        seed: int = 0,
    ) -> None:
        self.firmware = firmware
        self._speedup, self._now_s, self._stepped_s = speedup, now_s, now_s()
        self._random = random.Random(seed)
        self._misbehaviour: Misbehaviour | None = None
        self._misbehaviours_left = 0.0
        self._outbox: deque[tuple[float, bytes]] = deque()
        self._lock = threading.RLock()
        self._unplugged = threading.Event()
        self._thread: threading.Thread | None = None
        # Holding the host's end open keeps the pty alive between clients.
        self._device_fd, self._host_fd = os.openpty()
        tty.setraw(self._host_fd)
        os.set_blocking(self._device_fd, False)
        self.port = os.ttyname(self._host_fd)

    @property
    def profile_section(self) -> dict[str, str]:
        """The `polarizer` section of a profile that drives this stage."""
        return {**self.firmware.profile_keys, "port": self.port}

    @property
    def angle_deg(self) -> float:
        """The mount's true angle, whatever the controller believes."""
        with self._caught_up() as motor:
            return motor.angle_deg % 360

    @property
    def moving(self) -> bool:
        with self._caught_up() as motor:
            return motor.moving

    @property
    def stuck(self) -> bool:
        """While set, the controller says that it moves and the mount stands still."""
        return self.firmware.motor.stuck

    @stuck.setter
    def stuck(self, stuck: bool) -> None:
        with self._caught_up() as motor:
            motor.stuck = stuck

    def jam(self, times: int = 1) -> None:
        """End the next moves at once, with the controller's own motion error."""
        with self._caught_up() as motor:
            motor.jams_left = times

    def misbehave(self, how: Misbehaviour, times: int | None = 1) -> None:
        """Spoil the next replies, or every reply if `times` is None."""
        with self._lock:
            self._misbehaviour = how
            self._misbehaviours_left = math.inf if times is None else times

    def power_cycle(self) -> None:
        with self._caught_up():
            self.firmware.power_up()

    def step(self) -> None:
        """Catch up with the clock, obey what has arrived, and send what is due."""
        with self._lock:
            if self._unplugged.is_set():
                return
            now_s = self._now_s()
            replies = self.firmware.advance((now_s - self._stepped_s) * self._speedup)
            self._stepped_s = now_s
            with suppress(BlockingIOError):
                # One read may miss bytes that are still on their way through the kernel.
                while received := os.read(self._device_fd, 4096):
                    if self._host_has_right_baud():
                        replies += self.firmware.receive(received)
            for reply in replies:
                self._post(reply, now_s)
            while self._outbox and self._outbox[0][0] <= now_s:
                with suppress(BlockingIOError):  # Nobody reads, so the bytes are lost.
                    os.write(self._device_fd, self._outbox.popleft()[1])

    def serve(self) -> None:
        """Keep stepping in a thread until unplugged."""
        self._thread = threading.Thread(target=self._serve, name=self.port, daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        """Pull the cable: the port vanishes. Safe to call twice."""
        with self._lock:
            if self._unplugged.is_set():
                return
            self._unplugged.set()
        if self._thread:
            self._thread.join()
        os.close(self._device_fd)
        os.close(self._host_fd)

    @contextmanager
    def _caught_up(self) -> Iterator[Motor]:
        with self._lock:
            self.step()
            yield self.firmware.motor

    def _serve(self) -> None:
        while not self._unplugged.is_set():
            busy = self._outbox or self.firmware.motor.moving
            select.select([self._device_fd], [], [], BUSY_POLL_S if busy else IDLE_POLL_S)
            self.step()

    def _host_has_right_baud(self) -> bool:
        output_speed = termios.tcgetattr(self._host_fd)[5]
        return output_speed == getattr(termios, f"B{self.firmware.baud}")

    def _post(self, reply: bytes, now_s: float) -> None:
        """Queue a reply behind the others, as a serial line keeps their order."""
        if self._misbehaviours_left:
            self._misbehaviours_left -= 1
            reply = self._spoil(reply)
            now_s += LATE_S if self._misbehaviour == "late" else 0
        start_s = max(now_s, self._outbox[-1][0]) if self._outbox else now_s
        duration_s = len(reply) * BITS_PER_BYTE / self.firmware.baud / self._speedup
        self._outbox.append((start_s + duration_s, reply))

    def _spoil(self, reply: bytes) -> bytes:
        match self._misbehaviour:
            case "garbled":  # One bit only, so that the reply often still looks valid.
                garbled = bytearray(reply)
                garbled[self._random.randrange(len(reply))] ^= 1 << self._random.randrange(8)
                return bytes(garbled)
            case "partial":
                return reply[: self._random.randrange(1, len(reply))]
            case "unasked":
                return self.firmware.unasked + reply
            case "missing":
                return b""
        return reply


@contextmanager
def emulate_stage(
    name: str, *, speedup: float = 1.0, angle_deg: float = 0.0
) -> Iterator[EmulatedStage]:
    """Serve one of `STAGES`, just switched on with its mount at `angle_deg`."""
    stage = EmulatedStage(STAGES[name](Motor(angle_deg)), speedup=speedup)
    stage.serve()
    try:
        yield stage
    finally:
        stage.unplug()
