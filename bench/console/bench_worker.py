"""The window's end of the line to the bench's process."""

import multiprocessing
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeVar

from PySide6.QtCore import QObject, Signal

from gaitbench.bench.console.bench_process import Job, serve
from gaitbench.bench.console.mailbox import Mailbox
from gaitbench.bench.console.messages import Connected, Ended, Failure, Knobs, Steer
from gaitbench.bench.console.open_bench import OpenBench

T = TypeVar("T")
BenchActivity = Literal[
    "connecting", "aligning", "calibrating", "checking", "measuring", "capturing"
]

LOST = Failure(
    "device", "The bench's process ended unexpectedly. A run keeps every frame that was stored."
)


class _Gone:
    """The bench's process has ended."""


class BenchWorker(QObject):
    """Starts and steers jobs, and passes on the bench's news. No call waits for the bench."""

    changed = Signal()
    """The activity, or whether it is paused or connected."""
    failed = Signal(Failure)

    def __init__(self, profile_name: str, overrides: Sequence[str]) -> None:
        super().__init__()
        self.profile_name, self._overrides = profile_name, tuple(overrides)
        self.connected: Connected | None = None
        self.paused = self.stopping = False
        self.alive = False
        self._inbox = Mailbox()
        self._jobs: deque[tuple[BenchActivity, Callable[[Any], None] | None]] = deque()
        self._hearers: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        self.hear(Connected, self._note_connection)
        self.hear(Ended, lambda ended: self._end(ended.outcome))
        self.hear(_Gone, self._note_gone)

    @property
    def activity(self) -> BenchActivity | None:
        return self._jobs[-1][0] if self._jobs else None

    @property
    def free(self) -> bool:
        """Whether a job may start. Aligning gives way to any other."""
        return self.connected is not None and self.activity in (None, "aligning")

    def hear(self, kind: type[T], hearer: Callable[[T], None]) -> None:
        self._hearers[kind].append(hearer)

    def open_profile(
        self, name: str | None = None, then: Callable[[Any], None] | None = None
    ) -> None:
        """Open this bench again, or another, to which the overrides were not meant to apply."""
        if name not in (None, self.profile_name):
            self.profile_name, self._overrides = str(name), ()
        if not self.alive:
            self._spawn()
        self.connected = None
        self.start(
            "connecting",
            partial(OpenBench.connect, name=self.profile_name, overrides=self._overrides),
            then,
        )

    def start(
        self, activity: BenchActivity, job: Job, then: Callable[[Any], None] | None = None
    ) -> None:
        """Run a job after stopping the last. `then` gets what it returns, or its `Failure`."""
        self._send("stop")
        self._send(job)
        self._jobs.append((activity, then))
        self.paused = self.stopping = False
        self.changed.emit()

    def steer(self, order: Steer) -> None:
        if self.activity is None:
            return
        self._send(order)
        if order != "done":
            self.paused = order == "pause"
            self.stopping |= order == "stop"
            self.changed.emit()

    def turn(self, knobs: Knobs) -> None:
        self._send(knobs)

    def close(self) -> None:
        """Have the bench stop, close its run and devices, and end. `alive` tells when it has."""
        self.steer("stop")
        self.connected = None
        if self.alive:
            self._orders.close()
        self.changed.emit()

    def deliver(self) -> None:
        """Pass on the news that has come. Call it often, on the window's thread."""
        for message in self._inbox.take_all():
            for hearer in self._hearers[type(message)]:
                hearer(message)

    def _spawn(self) -> None:
        context = multiprocessing.get_context("spawn")
        their_orders, self._orders = context.Pipe(duplex=False)
        news, their_news = context.Pipe(duplex=False)
        self.process = context.Process(target=serve, args=(their_orders, their_news), daemon=True)
        with their_orders, their_news:
            self.process.start()
        threading.Thread(target=self._receive, args=(news,), daemon=True).start()
        self.alive = True

    def _receive(self, news: Connection) -> None:
        with suppress(EOFError, OSError), news:
            while True:
                for message in news.recv():
                    self._inbox.put(message)
        self._inbox.put(_Gone())

    def _send(self, order: object) -> None:
        with suppress(OSError):  # The process is gone, and `_receive` is about to say so.
            self._orders.send(order)

    def _note_connection(self, connected: Connected) -> None:
        if not self._orders.closed:
            self.connected = connected

    def _end(self, outcome: object) -> None:
        _, then = self._jobs.popleft()
        if isinstance(outcome, Failure) and outcome.cause != "stopped":
            self.failed.emit(outcome)
        if then:
            then(outcome)
        if not self._jobs:
            self.paused = self.stopping = False
        self.changed.emit()

    def _note_gone(self, _: _Gone) -> None:
        was_idle = not self._jobs and not self._orders.closed
        self.alive, self.connected = False, None
        self._orders.close()
        while self._jobs:
            self._end(LOST)
        if was_idle:
            self.failed.emit(LOST)
        self.changed.emit()
