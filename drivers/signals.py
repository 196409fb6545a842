"""The signals that should end a program as Ctrl-C does, so that its devices and runs close."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

STOP_SIGNALS = [one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
"""Being killed, losing the terminal, and Ctrl-Break. Each system has only some of them."""


@contextmanager
def stopping_gently() -> Iterator[None]:
    """A signal that the program handles itself, or that nohup has silenced, stays as it is."""
    untouched = [one for one in STOP_SIGNALS if signal.getsignal(one) is signal.SIG_DFL]
    with _handled(untouched, signal.default_int_handler):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C and requests to stop, for a step that must not be left half done."""
    with _handled([signal.SIGINT, *STOP_SIGNALS], signal.SIG_IGN):
        yield


@contextmanager
def _handled(signals: Iterable[signal.Signals], handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        signals = ()
    before = {
        one: signal.signal(one, handler) for one in signals if signal.getsignal(one) is not None
    }
    try:
        yield
    finally:
        for one, previous in before.items():
            signal.signal(one, previous)
