"""Following and steering a capture from outside."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from gaitbench.bench.methods.protocol import Scheme
from gaitbench.bench.runs.records import CapturedFrame, Event, Header, SpotLabel
from gaitbench.calibration.record import Calibration

Purpose = Literal["frame", "check shape", "set-up", "calibration"]


class Stopped(Exception):
    """`Control.stop` ended the capture. Its run is closed, and can be resumed."""


class Control:
    """Lets a script pause or stop a capture before its next exposure.

    Safe to use from any thread.
    """

    def __init__(self) -> None:
        self._running, self._stopped = threading.Event(), threading.Event()
        self._running.set()

    @property
    def paused(self) -> bool:
        """Whether the capture has been asked to wait."""
        return not (self._running.is_set() or self._stopped.is_set())

    def pause(self) -> None:
        """Make the capture wait before its next frame."""
        self._running.clear()

    def resume(self) -> None:
        """Let a paused capture go on. It takes fresh baseline exposures first."""
        self._running.set()

    def stop(self) -> None:
        """End the capture before its next exposure."""
        self._stopped.set()
        self._running.set()

    def raise_if_stopped(self) -> None:
        """Raise `Stopped` once `stop` has been called."""
        if self._stopped.is_set():
            raise Stopped("Stopped by the operator.")

    def wait_while_paused(self) -> None:
        """Return on `resume`, or raise `Stopped` on `stop`."""
        while self.paused:
            self._running.wait(0.2)  # An endless wait would hold back Ctrl-C on Windows.
        self.raise_if_stopped()


class Listener:
    """Hears of a capture's progress, through whichever methods you override.

    Calls come on the capturing thread, so keep them short.
    """

    def run_started(self, path: Path, header: Header) -> None:
        """The run file exists, and can be opened."""

    def setup_taken(self, calibration: Calibration, scheme: Scheme) -> None:
        """The frames that follow are measured with these."""

    def showing(self, purpose: Purpose) -> None:
        """What the exposures that follow are of."""

    def exposing(self, spots: Sequence[SpotLabel]) -> None:
        """Which spot shows which frame in the exposures that follow, if a group has several."""

    def calibrating(self, cause: str) -> None:
        """A calibration that nobody asked for is starting."""

    def frame_stored(self, captured: CapturedFrame) -> None:
        """A frame is on the disk. One that is measured again is announced again."""

    def frames_verified(self, frames: list[int]) -> None:
        """A check shape has come out right with these frames, or after them."""

    def event(self, event: Event) -> None:
        """How the source was read, or why the bench is being recovered, or that it stopped."""
