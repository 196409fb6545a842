"""Working through the queue of walks, one capture after another."""

import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from gaitbench.bench.api.capturing import DEFAULT_METHOD
from gaitbench.bench.api.runs import FrameResult, RunSummary
from gaitbench.bench.api.walks import BodyPart
from gaitbench.bench.console import bench_jobs
from gaitbench.bench.console.failures import advising
from gaitbench.bench.console.link import Link
from gaitbench.bench.console.messages import Failure, RunBegun
from gaitbench.bench.console.walk_queue import QueuedWalk

PACE_FRAMES = 300
"""The time left is judged from this many of the latest frames."""


class Capturing(QObject):
    """A bad source is passed over. A stop or a failed bench halts the queue, ready to resume."""

    changed = Signal()
    """A walk's state; not each frame."""
    finished = Signal(list)
    """Nothing more is due. It carries the walks that were tried since the last start."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self.walks: list[QueuedWalk] = []
        self.current: QueuedWalk | None = None
        self.folder = Path("runs").absolute()
        self.method: str = DEFAULT_METHOD
        self.region: BodyPart = "body"
        self.repeats = 1
        self._tried: dict[int, QueuedWalk] = {}
        self._stored_s: deque[float] = deque(maxlen=PACE_FRAMES)
        self._going_on = False
        link.hear(RunBegun, self._note_run)
        link.hear(FrameResult, self._note_frame)
        link.changed.connect(self._note_steering)

    @property
    def seconds_left(self) -> float | None:
        """For the whole queue, once the pace is known."""
        stored_s = self._stored_s
        if self.current is None or len(stored_s) < 2 or stored_s[-1] - stored_s[0] < 0.2:
            return None
        left = sum(walk.frames - walk.done for walk in (self.current, *self._untried()))
        return left * (stored_s[-1] - stored_s[0]) / (len(stored_s) - 1)

    def start(self) -> None:
        if not any(walk.due for walk in self.walks):
            return
        self._tried.clear()
        self._stored_s.clear()
        self._going_on = True
        self._capture_next()

    def _untried(self) -> Iterator[QueuedWalk]:
        return (walk for walk in self.walks if walk.due and id(walk) not in self._tried)

    def _capture_next(self) -> None:
        self.current = walk = next(self._untried(), None)
        if walk is None:
            self.finished.emit(list(self._tried.values()))
        else:
            if walk.run is None:
                walk.method, walk.region, walk.repeats = self.method, self.region, self.repeats
            walk.state, walk.remark = "measuring", ""
            self._tried[id(walk)] = walk
            paused = self._link.paused
            out = walk.run or walk.free_run_path(self.folder)
            job = partial(bench_jobs.capture_walk, walk=walk, out=out)
            self._link.start("capturing", job, self._ended)
            if paused:  # Pause was pressed just as the last walk ended.
                self._link.steer("pause")
        self.changed.emit()

    def _note_steering(self) -> None:
        if self._link.stopping:
            self._going_on = False
        if self._link.paused:
            self._stored_s.clear()

    def _note_run(self, begun: RunBegun) -> None:
        assert self.current is not None
        self.current.run, self.current.frames = begun.path, begun.traces.header.frames
        self.changed.emit()

    def _note_frame(self, result: FrameResult) -> None:
        assert self.current is not None
        self.current.done = result.optical.frame + 1
        if not self._link.paused:
            self._stored_s.append(time.monotonic())

    def _ended(self, outcome: RunSummary | Failure) -> None:
        walk, self.current = self.current, None
        assert walk is not None
        if isinstance(outcome, RunSummary):
            walk.state, walk.remark = (
                outcome.verdict.level,
                advising(outcome.verdict.text, outcome.verdict.remedies),
            )
            walk.done = outcome.frames
        elif outcome.cause == "stopped":
            walk.state = "stopped"
        else:
            walk.state = "refused" if outcome.cause == "input" else "failed"
            walk.remark = outcome.text
        if self._going_on and walk.state not in ("stopped", "failed"):
            self._capture_next()
        else:
            self.changed.emit()
