"""The start of a `FileWorker`'s process, which never imports Qt."""

import multiprocessing
import os
import signal
import threading
from importlib import import_module


def prepare() -> None:
    """Import the jobs ahead of need, leave Ctrl-C to the window, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    import_module("gaitbench.bench.console.file_jobs")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
