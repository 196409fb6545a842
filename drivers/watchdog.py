"""Deadlines for calls that have none of their own, such as those into a vendor's library."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from gaitbench.drivers.errors import DeviceTimeout

T = TypeVar("T")


class Watchdog:
    """Runs one device's calls in order on a thread, and stops waiting for one that hangs.

    Ctrl-C interrupts the wait and never the call, so the device is not left in mid-sentence.
    The thread is a daemon: an executor's would keep the program from ending.
    """

    def __init__(self, hung_message: str) -> None:
        self._hung_message = hung_message
        self._overdue: Future[Any] | None = None
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        Thread(target=self._serve, daemon=True).start()

    @property
    def hung(self) -> bool:
        return self._overdue is not None and not self._overdue.done()

    def run(self, call: Callable[[], T], timeout_s: float) -> T:
        """Return the call's result. Raises `DeviceTimeout`, at once if an earlier call hangs."""
        if not self.hung:
            outcome: Future[T] = Future()
            self._calls.put((call, outcome))
            if wait([outcome], timeout_s).done:
                return outcome.result()
            self._overdue = outcome
        raise DeviceTimeout(self._hung_message)

    def stop(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        for call, outcome in iter(self._calls.get, None):
            try:
                outcome.set_result(call())
            except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
                outcome.set_exception(error)
