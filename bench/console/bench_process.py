"""The process that owns the rig. It does one job at a time, and never imports Qt."""

import signal
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

from gaitbench.bench.api import Control
from gaitbench.bench.console.failures import failure_of
from gaitbench.bench.console.mailbox import Mailbox
from gaitbench.bench.console.messages import Ended, Knobs
from gaitbench.bench.console.open_bench import OpenBench

Job = Callable[[OpenBench], object]

POST_EVERY_S = 1 / 50


def serve(orders: Connection, news: Connection) -> None:
    """Do jobs until `orders` closes, as it also does if the window's process is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the window's to act on.
    outbox, over = Mailbox(), threading.Event()
    jobs: SimpleQueue[tuple[Job, Control] | None] = SimpleQueue()
    bench = OpenBench(outbox.put)
    threading.Thread(target=_listen, args=(orders, jobs, bench), daemon=True).start()
    poster = threading.Thread(target=_post, args=(outbox, news, over), daemon=True)
    poster.start()
    with suppress(KeyboardInterrupt), closing(bench):  # An open rig turns SIGTERM into that.
        for job, bench.control in iter(jobs.get, None):
            try:
                outcome = job(bench)
            except Exception as error:  # noqa: BLE001 - The window shows it, and the bench lives on.
                outcome = failure_of(error)
            outbox.put(Ended(outcome))
    over.set()
    poster.join()


def _listen(
    orders: Connection, jobs: "SimpleQueue[tuple[Job, Control] | None]", bench: OpenBench
) -> None:
    control = Control()
    with suppress(EOFError, OSError):
        while True:
            match order := orders.recv():
                case "pause":
                    control.pause()
                case "resume":
                    control.resume()
                case "stop":
                    control.stop()
                case "done":
                    bench.answered.set()
                case Knobs():
                    bench.knobs.put(order)
                case _:
                    control, bench.knobs = Control(), SimpleQueue()
                    jobs.put((order, control))
    control.stop()
    jobs.put(None)


def _post(outbox: Mailbox, news: Connection, over: threading.Event) -> None:
    """Send the news in bundles, so that a slow window never holds up the bench."""
    with suppress(OSError), news:
        last = False
        while not last:
            last = over.wait(POST_EVERY_S)
            if bundle := outbox.take_all():
                news.send(bundle)
