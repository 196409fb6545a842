"""An LCD on a video output: a full-screen window, kept by a child process.

Qt needs a main thread of its own, to keep painting while this program computes. The child lists
the screens, reads the name of one and then changes to the picture, and answers each with a line
of JSON. A change is a line `left top width height` and that rectangle's grey levels, since
sending whole pictures would slow a capture by several percent. The child ends when its input
does, so it never outlives this program.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from importlib.util import find_spec
from itertools import count
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError, field_validator

from gaitbench.config.units import Section
from gaitbench.drivers.errors import DeviceError, DeviceReplyError, MissingExtra
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.watchdog import Watchdog

START_TIMEOUT_S = 60.0
"""Qt's first start on a cold disk can take tens of seconds."""
EXIT_TIMEOUT_S = 3.0
"""A window that has not closed by then is killed."""
MAX_REPLY_BYTES = 65536
SCALING_VARIABLES = ("QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS")


class ScreenOptions(Section):
    """The profile's keys for a `screen` modulator."""

    screen: str
    """The name that `gaitbench doctor` lists. Numbers are no use: programs count differently."""
    resolution: str | None = None
    """The panel's own, such as `1024x768`. Any other video mode is then refused."""
    allow_primary: bool = False
    display: str | None = None
    """An X display other than the desktop's, such as `:1`."""
    keep_awake: bool = True

    @field_validator("resolution")
    @classmethod
    def _width_by_height(cls, written: str | None) -> str | None:
        if written is None:
            return None
        if not (match := re.fullmatch(r"(\d+) *[xX×*] *(\d+)", written)):
            raise ValueError("should be width x height, such as 1024x768")
        return f"{match[1]}x{match[2]}"


class Screen(BaseModel):
    """A monitor as Qt sees it, in physical pixels."""

    name: str
    width: int
    height: int
    primary: bool
    mirrored: bool
    model: str
    serial: str
    refresh_hz: float

    def __str__(self) -> str:
        return f"{self.name} ({self.width}x{self.height}{', primary' * self.primary})"


class _Reply(BaseModel, extra="forbid"):
    number: int
    """Counts from 0, which ties a reply to its request."""
    screens: list[Screen] = []
    awake: bool = False
    problem: str | None = None


class _WindowProcess:
    """The child process, from which nothing is awaited without a deadline."""

    def __init__(self, display: str | None, *arguments: str) -> None:
        if find_spec("PySide6") is None:
            raise MissingExtra("The screen SLM needs Qt: install gaitbench[gui].")
        environment = {k: v for k, v in os.environ.items() if k not in SCALING_VARIABLES}
        environment["QT_ENABLE_HIGHDPI_SCALING"] = "0"
        if display is not None:
            environment |= {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gaitbench.drivers.modulators.screen_window", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        self._numbers = count()
        self._watchdog = Watchdog(
            "The SLM's window has stopped answering. Check the video cable, then start again."
        )

    def exchange(self, request: bytes, timeout_s: float) -> _Reply:
        if self._log.closed:
            raise DeviceError("The SLM's window is closed.")
        reply = self._watchdog.run(lambda: self._exchange(request), timeout_s)
        if reply.problem:
            raise DeviceError(reply.problem)
        return reply

    def _exchange(self, request: bytes) -> _Reply:
        number = next(self._numbers)
        with suppress(OSError):  # A child that has ended shows as an empty reply.
            self._input.write(request)
            self._input.flush()
        line = self._output.readline(MAX_REPLY_BYTES)
        if not line:
            self._log.seek(0)
            said = " ".join(self._log.read(400).decode(errors="replace").splitlines()[:2])
            raise DeviceError(
                "The SLM's window has gone, or could not open. Check that a desktop is running "
                "and that Qt's system libraries are installed." + f" Qt said: {said}" * bool(said)
            )
        try:
            reply = _Reply.model_validate_json(line)
        except ValidationError:
            raise DeviceReplyError(f"The SLM's window sent {line[:60]!r}. Start again.") from None
        if reply.number != number:
            raise DeviceReplyError("The SLM's window answered out of turn. Start again.")
        return reply

    def close(self) -> None:
        if self._log.closed:
            return
        with suppress(DeviceError, OSError, subprocess.TimeoutExpired):
            self._watchdog.run(self._input.close, EXIT_TIMEOUT_S)
            self._process.wait(EXIT_TIMEOUT_S)
        self._process.kill()
        self._process.wait()
        self._watchdog.stop()
        for stream in (self._input, self._output, self._log):
            with suppress(OSError):
                stream.close()


def list_screens(display: str | None = None) -> list[Screen]:
    """Return the screens present, without drawing on any."""
    with closing(_WindowProcess(display)) as window:
        return window.exchange(b"", START_TIMEOUT_S).screens


class ScreenSlm:
    """Shows each grey level on exactly one pixel of the named screen."""

    def __init__(self, options: ScreenOptions, context: Context) -> None:
        self._window = _WindowProcess(options.display, *["--keep-awake"] * options.keep_awake)
        try:
            present = self._window.exchange(b"", START_TIMEOUT_S)
            screen = _choose(options, present.screens)
            self._window.exchange(f"{screen.name}\n".encode(), START_TIMEOUT_S)
        except BaseException:
            self.close()
            raise
        self.shape = (screen.height, screen.width)
        self.refresh_hz = screen.refresh_hz
        self._shown: NDArray[np.uint8] | None = None
        self.info = DeviceInfo(
            screen.model or "Screen",
            f"{screen.serial or screen.name} {screen.width}x{screen.height}",
            details={
                "screen": str(screen),
                "refresh": f"{screen.refresh_hz:.0f} Hz",
                "screensaver": "held off" if present.awake else "not held off",
            },
        )

    def show(self, grey: NDArray[np.uint8], *, timeout_s: float) -> None:
        if grey.shape != self.shape or grey.dtype != np.uint8:
            raise ValueError(f"The SLM takes uint8 {self.shape}, not {grey.dtype} {grey.shape}.")
        shown, self._shown = self._shown, None  # Unknown, if this call is cut short.
        if shown is None:
            shown = ~grey
        changed = grey != shown
        rows = _span(changed)
        cols = _span(changed[rows].T)
        shown[rows, cols] = patch = grey[rows, cols]
        header = f"{cols.start} {rows.start} {patch.shape[1]} {patch.shape[0]}\n"
        self._window.exchange(header.encode() + patch.tobytes(), timeout_s)
        self._shown = shown

    def close(self) -> None:
        self._window.close()


def _span(changed: NDArray[np.bool_]) -> slice:
    """Return the rows from the first changed one to the last, or one row if none changed."""
    indices = np.flatnonzero(changed.any(axis=1))
    return slice(indices[0], indices[-1] + 1) if indices.size else slice(0, 1)


def _choose(options: ScreenOptions, screens: list[Screen]) -> Screen:
    """Return the named screen, and never another in its place."""
    present = f"The screens are: {', '.join(map(str, screens)) or 'none'}."
    wanted = set(options.screen.lower().split("|"))
    named = [screen for screen in screens if wanted & set(screen.name.lower().split("|"))]
    if len(named) != 1:
        raise DeviceError(
            f"The SLM's screen '{options.screen}' is {'ambiguous' if named else 'not there'}. "
            f"{present} Check the video cable, and set slm.screen to a name that only it has."
        )
    screen = named[0]
    if screen.mirrored:
        raise DeviceError(
            f"The SLM's screen {screen} mirrors another. Extend the desktop onto it instead."
        )
    if screen.primary and not options.allow_primary:
        raise DeviceError(
            f"slm.screen names the primary screen, which is usually the operator's. {present} "
            "If it is the LCD, set slm.allow_primary to true."
        )
    if options.resolution not in (None, f"{screen.width}x{screen.height}"):
        raise DeviceError(
            f"The SLM's screen {screen} is not at the panel's {options.resolution}, so patterns "
            "would be rescaled. Change its resolution in the display settings."
        )
    return screen


driver = Driver(slm=Factory(ScreenOptions, ScreenSlm))
