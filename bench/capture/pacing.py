"""Handing over only the newest of what arrives at its own speed."""

import threading
import time
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TypeVar

from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.protocols import Clock

T = TypeVar("T")

LONGEST_SILENCE_S = 10.0
LONGEST_CATCH_UP_S = 1.0
_POLL_S = 0.2  # An endless wait would hold back Ctrl-C on Windows.


def played(
    numbered: Iterable[tuple[int, T]], fps: float, clock: Clock
) -> Generator[tuple[int, T], None, None]:
    """Yield each item when it is due, and pass over one whose successor is due already.

    A simulated bench's clock decides what is passed over, so that it keeps up no better than a
    real one would. Even so, nothing comes sooner than it does by the wall's clock.
    """
    asked_s = began_s = clock.now_s()
    wall_began_s, overtaken = time.monotonic(), None
    for number, item in numbered:
        due_s, now_s = number / fps, clock.now_s()
        if now_s - asked_s > 0.5 / fps:  # It was waited for, so it is new whatever its number.
            began_s = max(began_s, now_s - due_s)
        overtaken = (number, item) if now_s - began_s >= due_s + 1 / fps else None
        if overtaken is None:
            clock.sleep(max(0.0, began_s + due_s - now_s))
            time.sleep(max(0.0, wall_began_s + due_s - time.monotonic()))
            yield number, item
        asked_s = clock.now_s()
    if overtaken:
        yield overtaken


def newest(arriving: Generator[T, None, None], clock: Clock) -> Generator[T, None, None]:
    """Run a generator on a thread of its own, and yield its latest item whenever asked."""
    latest: list[T] = []
    ending: list[Exception | None] = []
    news, unwanted = threading.Condition(), threading.Event()

    def follow() -> None:
        failure = None
        try:
            with closing(arriving):
                for item in arriving:
                    with news:
                        latest[:] = [item]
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
                item = latest.pop()
            given_s, wall_given_s = clock.now_s(), time.monotonic()
            yield item
            # A simulated bench must take as long over it as a real one would.
            ahead_s = clock.now_s() - given_s - (time.monotonic() - wall_given_s)
            time.sleep(min(max(ahead_s, 0), LONGEST_CATCH_UP_S))
    finally:
        unwanted.set()
        thread.join(LONGEST_CATCH_UP_S)
    if ending[0]:
        raise ending[0]
