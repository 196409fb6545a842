"""Starting the console."""

import gc
import signal
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gaitbench.bench.console.window import ConsoleWindow


def open_window(bench: str = "sim", overrides: Sequence[str] = ()) -> ConsoleWindow:
    """Show the window, and start Qt first if need be."""
    if QApplication.instance() is None:
        QApplication(["gaitbench"])
    window = ConsoleWindow(bench, overrides)
    window.show()
    gc.freeze()  # Sweeping all that has been imported would stall the window now and then.
    return window


def run_console(bench: str = "sim", overrides: Sequence[str] = (), run: Path | None = None) -> None:
    """Show the window until it is closed. Ctrl-C closes it tidily, and is then raised."""
    window = open_window(bench, overrides)
    if run:
        window.open_run(run)
    interrupted = []

    def interrupt(number: int, _: object) -> None:
        interrupted.append(number)
        window.close()

    before = {n: signal.signal(n, interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
    QApplication.exec()
    for number, handler in before.items():
        signal.signal(number, handler)
    if interrupted:
        raise KeyboardInterrupt
