"""A serial port on which every wait has a deadline and every failure names the device."""

import errno
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import serial

from gaitbench.drivers.errors import DeviceError, DeviceReplyError, DeviceTimeout
from gaitbench.drivers.protocols import Clock

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    PORT_ERRORS = (OSError, termios.error)  # pyserial lets the second through when a port dies.

ReplyT = TypeVar("ReplyT")
Parser = Callable[[bytes], ReplyT | None]
"""Finds its reply in all the bytes received since the request, or returns None. Never raises."""

ATTEMPTS = 3
"""Tries of one request. More would ride out a worse line, and take longer to report a dead one."""
CONFIRMATION_ATTEMPTS = 6
"""Tries to get the same answer twice."""
POLL_S = 0.005
"""A read waits this long, so that deadlines and Ctrl-C are soon noticed."""
MAX_RECEIVED_BYTES = 4096
"""No reply is nearly this long. It bounds what a babbling device can cost."""
PURGE_DWELL_S = 0.05
"""The pause before and after a port's buffers are emptied, as Thorlabs' controllers need."""


@dataclass(frozen=True)
class LineSettings:
    """A line of 8 data bits, no parity and one stop bit."""

    baud: int
    rts_cts: bool = False


class SerialLink:
    """Requests and replies on one port, which no other program may use meanwhile."""

    def __init__(
        self, device: str, port: str, line: LineSettings, clock: Clock, reply_timeout_s: float
    ) -> None:
        self.name = f"The polarizer's {device} on {port}"
        self.clock = clock
        self._line, self._reply_timeout_s = line, reply_timeout_s
        self._deadline_s, self._overdue = math.inf, ""
        self._received = b""
        try:
            self._port = serial.Serial(
                port,
                line.baud,
                rtscts=line.rts_cts,
                timeout=0,
                write_timeout=reply_timeout_s,
                exclusive=True,
            )
        except (*PORT_ERRORS, ValueError) as error:
            raise DeviceError(f"{self.name} cannot be opened: {_why_not_opened(error)}") from error

    @contextmanager
    def deadline(self, timeout_s: float, overdue: str) -> Iterator[None]:
        """Make waits inside raise DeviceTimeout, saying `overdue`, once the time is up."""
        self._deadline_s, self._overdue = self.clock.now_s() + timeout_s, overdue
        try:
            yield
        finally:
            self._deadline_s = math.inf

    def pause(self, seconds: float) -> None:
        left_s = self._deadline_s - self.clock.now_s()
        if left_s <= 0:
            raise DeviceTimeout(f"{self.name} {self._overdue}")
        self.clock.sleep(min(seconds, left_s))

    def send(self, request: bytes) -> None:
        with self._port_errors():
            self._port.write(request)

    def try_asking(self, request: bytes, parse: Parser[ReplyT], wait_s: float) -> ReplyT | None:
        """Send a request once, and return its reply, or None if no valid one came in time."""
        self._read()  # Whatever came before the request cannot be its reply.
        self._received = b""
        self.send(request)
        give_up_s = self.clock.now_s() + wait_s
        while self.clock.now_s() < give_up_s:
            self.pause(POLL_S)
            if len(self._received) < MAX_RECEIVED_BYTES and (piece := self._read()):
                self._received += piece
                if (reply := parse(self._received)) is not None:
                    return reply
        return None

    def ask(self, request: bytes, parse: Parser[ReplyT]) -> ReplyT:
        """Return the reply to a request that is safe to repeat."""
        heard = b""
        for _ in range(ATTEMPTS):
            if (reply := self.try_asking(request, parse, self._reply_timeout_s)) is not None:
                return reply
            heard = self._received or heard
        remedy = (
            "Check its power and cable, and that the profile names the right driver, port and "
            f"address or axis. The line is set to {self._line.baud} baud."
        )
        if heard:
            raise DeviceReplyError(
                f"{self.name} gave no valid reply in {ATTEMPTS} tries; it sent {heard[:60]!r}. "
                + remedy
            )
        raise DeviceTimeout(
            f"{self.name} did not answer in {ATTEMPTS} tries of {self._reply_timeout_s:g} s. "
            + remedy
        )

    def ask_until_confirmed(self, request: bytes, parse: Parser[ReplyT]) -> ReplyT:
        """Return a reply given twice running: with no checksum, a garbled one can look valid."""
        previous = None
        for _ in range(CONFIRMATION_ATTEMPTS):
            reply = self.ask(request, parse)
            if reply == previous:
                return reply
            previous = reply
        raise DeviceReplyError(
            f"{self.name} gives a different reply each time it is asked. Check its cable."
        )

    def purge(self) -> None:
        """Empty a USB adapter's buffers while RTS is raised."""
        self._set_rts(True)
        self.pause(PURGE_DWELL_S)
        self._read()
        self.pause(PURGE_DWELL_S)
        self._set_rts(False)

    def close(self) -> None:
        if not self._port.is_open:
            return
        # Closing would wait long for bytes that flow control holds back.
        with suppress(*PORT_ERRORS):
            if self._port.out_waiting:
                self.clock.sleep(PURGE_DWELL_S)
                self._port.reset_output_buffer()
        with suppress(*PORT_ERRORS):
            self._port.close()

    def _set_rts(self, raised: bool) -> None:
        with suppress(*PORT_ERRORS):  # A pseudo-terminal has no such line.
            self._port.rts = raised

    def _read(self) -> bytes:
        with self._port_errors():
            return self._port.read(MAX_RECEIVED_BYTES)

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except serial.PortNotOpenError as error:
            raise DeviceError(f"{self.name} has been closed.") from error
        except serial.SerialTimeoutException as error:
            raise DeviceTimeout(
                f"{self.name} accepts no data. Check its power, and that its cable carries the "
                "handshake lines."
            ) from error
        except PORT_ERRORS as error:
            raise DeviceError(
                f"{self.name} was unplugged or switched off. Reconnect it and start again."
            ) from error


def _why_not_opened(error: Exception) -> str:
    """On Windows pyserial gives no error number, only the name of the cause in its message."""
    number = getattr(error, "errno", None)
    if number == errno.ENOENT or "FileNotFoundError" in str(error):
        return (
            "there is no such port. Plug the stage in, or correct polarizer.port; "
            "`gaitbench doctor` lists the ports."
        )
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return "another program is using the port. Close it; it may be the maker's own software."
    if number == errno.EACCES:
        return "you may not use the port. On Linux, join its group, which is usually `dialout`."
    return (
        f"{os.strerror(number) if number else error}. Check that polarizer.port is a serial port."
    )
