"""Working through the queue of walks, one capture after another."""

import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtCore import QObject, Signal

from gaitbench.bench.api.capturing import Choices, QueuedWalk, QueuePass
from gaitbench.bench.api.runs import FrameResult, RunSummary
from gaitbench.bench.console import bench_jobs
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.messages import Failure, RunBegun

PACE_FRAMES = 300
"""The time left is judged from this many of the latest frames."""


class QueueRunner(QObject):
    """Gives each turn of a `QueuePass` to the bench's process, and follows its progress."""

    changed = Signal()
    """A walk's state; not each frame."""
    finished = Signal(list)
    """Nothing more is due. It carries the walks that were tried since the last start."""

    def __init__(self, bench: BenchWorker) -> None:
        super().__init__()
        self._bench = bench
        self.walks: list[QueuedWalk] = []
        self.current: QueuedWalk | None = None
        self.folder = Path("runs").absolute()
        self.choices = Choices()
        self._pass = QueuePass(self.walks)
        self._stored_s: deque[float] = deque(maxlen=PACE_FRAMES)
        bench.hear(RunBegun, self._note_run)
        bench.hear(FrameResult, self._note_frame)
        bench.changed.connect(self._note_steering)

    @property
    def seconds_left(self) -> float | None:
        """For the whole queue, once the pace is known."""
        stored_s = self._stored_s
        if (
            self.current is None
            or self.current.live
            or len(stored_s) < 2
            or stored_s[-1] - stored_s[0] < 0.2
        ):
            return None
        left = sum(walk.frames - walk.done for walk in (self.current, *self._pass.waiting()))
        return left * (stored_s[-1] - stored_s[0]) / (len(stored_s) - 1)

    def start(self) -> None:
        if not any(walk.due for walk in self.walks):
            return
        self._pass = QueuePass(self.walks)
        self._stored_s.clear()
        self._capture_next()

    def _capture_next(self) -> None:
        self.current = walk = self._pass.take_next()
        if walk is None:
            self.finished.emit(self._pass.tried)
        else:
            if walk.run is None:
                walk.choices = self.choices
            first = len(self._pass.tried) == 1
            paused = self._bench.paused
            job = partial(bench_jobs.capture_walk, walk=walk, folder=self.folder, first=first)
            self._bench.start("capturing", job, self._ended)
            if paused:  # Pause was pressed just as the last walk ended.
                self._bench.steer("pause")
        self.changed.emit()

    def _note_steering(self) -> None:
        if self._bench.stopping:
            self._pass.halted = True
        if self._bench.paused:
            self._stored_s.clear()

    def _note_run(self, begun: RunBegun) -> None:
        assert self.current is not None
        self.current.run = self.current.run or begun.path
        self.current.frames = begun.traces.header.frames or 0
        self.changed.emit()

    def _note_frame(self, result: FrameResult) -> None:
        assert self.current is not None
        self.current.done = result.optical.frame + 1
        if not self._bench.paused:
            self._stored_s.append(time.monotonic())

    def _ended(self, outcome: RunSummary | Failure) -> None:
        walk, self.current = self.current, None
        assert walk is not None
        if isinstance(outcome, RunSummary):
            walk.finish(outcome)
        elif outcome.cause == "stopped":
            self._pass.end_early(walk, "stopped")
        else:
            state: Final = "refused" if outcome.cause == "input" else "failed"
            self._pass.end_early(walk, state, outcome.text)
        if self._pass.halted:
            self.changed.emit()
        else:
            self._capture_next()
