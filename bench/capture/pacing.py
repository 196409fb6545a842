"""Handing over only the newest of what arrives at its own speed."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TypeVar

from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.protocols import Clock

T = TypeVar("T")

LONGEST_SILENCE_S = 10.0
LONGEST_CATCH_UP_S = 1.0
GROUPS_BEHIND = 4
"""Enough to ride out a few retakes. More would let a bench that is too slow fall further behind."""
LONGEST_WAIT_S = 0.1
"""Of a frame for its group to fill. With a settled exposure, moments then appear within 350 ms."""
_POLL_S = 0.2  # An endless wait would hold back Ctrl-C on Windows.


def backlog(frames_per_group: int) -> int:
    """Return how many frames may wait for the bench, before the oldest is skipped.

    A method of one frame at a time could never catch up, so it gets only the newest.
    """
    return 1 if frames_per_group == 1 else GROUPS_BEHIND * frames_per_group


def played(
    numbered: Iterable[tuple[int, T]], fps: float, clock: Clock, most: int = 1
) -> Generator[list[tuple[int, T]], None, None]:
    """Whenever asked, yield the newest `most` items that are due, or wait for the next one.

    A simulated bench's clock decides what is due, so that it keeps up no better than a real one
    would. Even so, nothing comes sooner than it does by the wall's clock.
    """
    asked_s = began_s = clock.now_s()
    wall_began_s, due = time.monotonic(), deque[tuple[int, T]](maxlen=most)
    for number, item in numbered:
        due_s, now_s = number / fps, clock.now_s()
        if now_s - asked_s > 0.5 / fps:  # It was waited for, so it is new whatever its number.
            began_s = max(began_s, now_s - due_s)
        due.append((number, item))
        if now_s - began_s < due_s + 1 / fps:
            clock.sleep(max(0.0, began_s + due_s - now_s))
            time.sleep(max(0.0, wall_began_s + due_s - time.monotonic()))
            yield list(due)
            due.clear()
        asked_s = clock.now_s()
    if due:
        yield list(due)


def gathered(items: Iterable[T], most: int) -> Generator[list[T], None, None]:
    """Yield every item, in lists that close when full or when their first has waited too long."""
    batch: list[T] = []
    for item in items:
        if not batch:
            deadline_s = time.monotonic() + LONGEST_WAIT_S
        batch.append(item)
        if len(batch) == most or time.monotonic() > deadline_s:
            yield batch
            batch = []
    if batch:
        yield batch


def newest(
    arriving: Generator[T, None, None], clock: Clock, most: int = 1
) -> Generator[list[T], None, None]:
    """Run a generator on a thread of its own. Whenever asked, yield its newest `most` items."""
    latest: deque[T] = deque(maxlen=most)
    ending: list[Exception | None] = []
    news, unwanted = threading.Condition(), threading.Event()

    def follow() -> None:
        failure = None
        try:
            with closing(arriving):
                for item in arriving:
                    with news:
                        latest.append(item)
                        news.notify()
                    if unwanted.is_set():
                        break
        except Exception as error:  # noqa: BLE001 - It is raised on the capture's thread.
            failure = error
        with news:
            ending.append(failure)
            news.notify()

    thread = threading.Thread(target=follow, name="live feed", daemon=True)
    thread.start()
    try:
        while True:
            with news:
                deadline_s = time.monotonic() + LONGEST_SILENCE_S
                while not news.wait_for(lambda: latest or ending, _POLL_S):
                    if time.monotonic() > deadline_s:
                        raise DeviceError(f"No picture has come for {LONGEST_SILENCE_S:g} s.")
                if not latest:
                    break
                items = list(latest)
                latest.clear()
            given_s, wall_given_s = clock.now_s(), time.monotonic()
            yield items
            # A simulated bench must take as long over it as a real one would.
            ahead_s = clock.now_s() - given_s - (time.monotonic() - wall_given_s)
            time.sleep(min(max(ahead_s, 0), LONGEST_CATCH_UP_S))
    finally:
        unwanted.set()
        thread.join(LONGEST_CATCH_UP_S)
    if ending[0]:
        raise ending[0]
