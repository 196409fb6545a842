"""Runs the window's work on files and numbers in other processes, and brings the results back."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from gaitbench.bench.console.failures import failure_of
from gaitbench.bench.console.file_process import prepare
from gaitbench.bench.console.messages import Failure

T = TypeVar("T")


@dataclass
class _Task:
    job: Callable[[], Any]
    then: Callable[[Any], None]
    otherwise: Callable[[Failure], None]
    topic: str | None
    future: "Future[Any] | None" = None


class FileWorker(QObject):
    """Two lanes of one process each, so that a long job never holds up a look at a frame.

    Threads would not do: drawing a report holds Python's lock for long enough to stall a window.
    """

    failed = Signal(Failure)

    def __init__(self) -> None:
        super().__init__()
        self._lanes: dict[bool, ProcessPoolExecutor] = {}
        self._tasks: list[_Task] = []
        self._lane(slow=False).submit(int)  # Starts its process ahead of need.

    @property
    def working(self) -> bool:
        """Whether a slow job, such as an export, is unfinished."""
        return any(task.topic is None for task in self._tasks)

    def submit(
        self,
        job: Callable[[], T],
        then: Callable[[T], None],
        otherwise: Callable[[Failure], None] | None = None,
    ) -> None:
        """Do a job that may be slow, after those asked for earlier."""
        task = _Task(job, then, otherwise or self.failed.emit, None)
        self._tasks.append(task)
        self._start(task)

    def submit_quick(
        self,
        topic: str,
        job: Callable[[], T],
        then: Callable[[T], None],
        otherwise: Callable[[Failure], None] | None = None,
    ) -> None:
        """Do a quick job. It replaces any of the same topic that has not begun."""
        self._tasks = [task for task in self._tasks if task.topic != topic or task.future]
        self._tasks.append(_Task(job, then, otherwise or self.failed.emit, topic))
        self._start_quick()

    def forget(self, *topics: str) -> None:
        """Drop these topics' jobs, whose results are no longer wanted."""
        self._tasks = [task for task in self._tasks if task.topic not in topics]

    def deliver(self) -> None:
        """Hand over the results that are ready. Call it often, on the window's thread."""
        while task := next((t for t in self._tasks if t.future and t.future.done()), None):
            self._tasks = [other for other in self._tasks if other is not task]
            assert task.future is not None
            if (error := task.future.exception()) is None:
                task.then(task.future.result())
            else:
                task.otherwise(failure_of(error))
        self._start_quick()

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.shutdown(wait=False, cancel_futures=True)

    def _start_quick(self) -> None:
        quick = [task for task in self._tasks if task.topic is not None]
        if quick and not any(task.future for task in quick):
            self._start(quick[0])

    def _start(self, task: _Task) -> None:
        slow = task.topic is None
        try:
            task.future = self._lane(slow).submit(task.job)
        except BrokenExecutor:  # Its process died, as one may on a damaged video.
            del self._lanes[slow]
            task.future = self._lane(slow).submit(task.job)

    def _lane(self, slow: bool) -> ProcessPoolExecutor:
        if slow not in self._lanes:
            context = multiprocessing.get_context("spawn")
            self._lanes[slow] = ProcessPoolExecutor(1, context, initializer=prepare)
        return self._lanes[slow]
