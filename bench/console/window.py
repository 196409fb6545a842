"""The window: its tabs, its messages and their ways on, and closing without loss."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer, QUrl
from PySide6.QtGui import QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMessageBox, QTabWidget, QWidget

from gaitbench.bench.api import InputError
from gaitbench.bench.console.bars import ActivityBar, BenchBar
from gaitbench.bench.console.capturing import Capturing
from gaitbench.bench.console.desk import Desk
from gaitbench.bench.console.link import Activity, Link
from gaitbench.bench.console.messages import Ended, Failure, Request
from gaitbench.bench.console.views.align import AlignView
from gaitbench.bench.console.views.calibrate import CalibrateView
from gaitbench.bench.console.views.capture import CaptureView
from gaitbench.bench.console.views.live import LiveView
from gaitbench.bench.console.views.review import ReviewView
from gaitbench.bench.console.views.skeletons import SkeletonsView
from gaitbench.bench.console.walk_queue import QueuedWalk, load_queue, queue_file, save_queue
from gaitbench.bench.console.widgets.banner import Banner
from gaitbench.bench.console.widgets.basics import View, column
from gaitbench.bench.console.widgets.theme import STYLE_SHEET, apply_theme

TICK_MS = 27
TICKS_PER_BAR_REDRAW = 4


class Window(QWidget):
    """Opens the bench as it is made. Closing it first stops the bench and finishes any export."""

    def __init__(self, bench: str = "sim", overrides: Sequence[str] = ()) -> None:
        apply_theme()
        super().__init__()
        self.setStyleSheet(STYLE_SHEET)
        self.setWindowTitle("gaitbench")
        self.setAcceptDrops(True)
        self.link, self.desk = link, desk = Link(bench, overrides), Desk()
        self.capturing = Capturing(link)
        self.align, self.calibrate = AlignView(link), CalibrateView(link, desk)
        self.capture, self.live = CaptureView(link, desk, self.capturing), LiveView(link, desk)
        self.review, self.skeletons = ReviewView(desk), SkeletonsView(desk)
        self.bench_bar, self.activity_bar = BenchBar(link), ActivityBar(link, desk, self.capturing)
        self.banner, self.request = Banner(), self._request_box()
        self._closing = False
        self._activity: Activity | None = None
        self._ticks = count()
        self._lay_out()
        self._wire()
        link.open_bench()
        self._restore_queue()
        self._timer = QTimer(self, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def open_run(self, path: Path) -> None:
        self.review.open_run(path)
        self.tabs.setCurrentWidget(self.review)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # A move would delete the source.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if len(paths) == 1 and paths[0].suffix.lower() == ".run":
            self.open_run(paths[0])
        elif self.tabs.currentWidget() is self.skeletons:
            self.skeletons.open_recording(paths[0])
        else:
            self._queue(*paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closing:
            self._closing = True
            self.link.close()
            self.tabs.setEnabled(False)
            self.banner.notice("Closing once the bench has stopped and all files are written…")
        if self.link.alive or self.desk.working:
            event.ignore()
            return
        self._timer.stop()
        self.desk.close()
        if self.capturing.walks or self._had_queue:
            with suppress(OSError):  # A full disk must not keep the window open.
                save_queue(self.capturing.walks, queue_file())

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        for name, view in (
            ("Align", self.align),
            ("Calibrate", self.calibrate),
            ("Capture", self.capture),
            ("Live", self.live),
            ("Review", self.review),
            ("Skeletons", self.skeletons),
        ):
            self.tabs.addTab(view, name)
        self.tabs.setCornerWidget(self.bench_bar)
        layout = column((self.tabs, 1), self.banner, self.activity_bar)
        layout.setContentsMargins(10, 6, 10, 8)
        self.setLayout(layout)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 900)) * 0.95)

    def _wire(self) -> None:
        self.link.failed.connect(self._bench_failed)
        self.link.changed.connect(self._clear_old_message)
        self.link.hear(Request, self._ask)
        self.link.hear(Ended, lambda _: self.request.hide())
        self.desk.failed.connect(lambda failure: self.banner.alarm(failure.text, {}))
        self.capturing.finished.connect(self._queue_finished)
        self.capture.started.connect(lambda: self.tabs.setCurrentWidget(self.live))
        self.capture.review_asked.connect(self.open_run)
        self.review.resume_asked.connect(self._queue)
        self.calibrate.noticed.connect(self.banner.notice)
        self.calibrate.wrote.connect(self._wrote)
        self.review.wrote.connect(self._wrote)

    def _tick(self) -> None:
        self.link.deliver()
        self.desk.deliver()
        view = self.tabs.currentWidget()
        assert isinstance(view, View)
        view.redraw()
        if next(self._ticks) % TICKS_PER_BAR_REDRAW == 0:
            self.bench_bar.redraw()
            self.activity_bar.redraw()
        if self._closing:
            self.close()

    def _restore_queue(self) -> None:
        try:
            self.capture.restore(load_queue(queue_file()))
        except (InputError, OSError) as error:
            self.banner.alarm(str(error), {})
        self._had_queue = bool(self.capturing.walks)
        if self._had_queue:
            show = partial(self.tabs.setCurrentWidget, self.capture)
            self.banner.notice("Walks from last time are still in the queue.", {"Show": show})

    def _queue(self, *paths: Path) -> None:
        self.capture.add(paths)
        self.tabs.setCurrentWidget(self.capture)

    def _clear_old_message(self) -> None:
        """New work on the bench makes the last message history."""
        before, self._activity = self._activity, self.link.activity
        if self._activity not in (before, None) and not self._closing:
            self.banner.hide()

    def _bench_failed(self, failure: Failure) -> None:
        ways_on: dict[str, Callable[[], object]] = {}
        if self.link.connected is None:
            ways_on = {
                "Reconnect": self._reconnect,
                "Open a profile…": self.bench_bar.choose_profile,
            }
        elif failure.cause in ("device", "bug"):
            ways_on = {"Reconnect": self._reconnect}
        elif failure.cause == "bench":
            ways_on = {"Align": partial(self._go, self.align), "Calibrate": self._calibrate}
            if self.capturing.current:
                ways_on["Resume"] = self.capture.start_queue
        self.banner.alarm(failure.text, ways_on)

    def _reconnect(self) -> None:
        self.link.open_bench(then=self._reconnected)

    def _reconnected(self, outcome: object) -> None:
        if not isinstance(outcome, Failure):
            resumable = any(walk.state == "failed" for walk in self.capturing.walks)
            ways_on = {"Resume": self.capture.start_queue} if resumable else {}
            self.banner.notice("The bench is connected.", ways_on)

    def _calibrate(self) -> None:
        self._go(self.calibrate)
        self.calibrate.calibrate()

    def _go(self, view: View) -> None:
        self.tabs.setCurrentWidget(view)

    def _queue_finished(self, walks: list[QueuedWalk]) -> None:
        states = Counter(walk.state for walk in walks)
        ways_on: dict[str, Callable[[], object]] = {}
        if runs := [walk.run for walk in walks if walk.run]:
            ways_on["Review"] = partial(self.open_run, runs[-1])
        troubled = [walk for walk in walks if walk.state != "good"]
        told = (troubled or walks)[0]
        text = f"{told.name}: {told.remark}"
        if len(walks) > 1:
            tally = ", ".join(f"{number} {state}" for state, number in states.items())
            text = f"The queue is done: {tally}. {text if troubled else ''}"
        (self.banner.alarm if troubled else self.banner.notice)(text, ways_on)

    def _wrote(self, path: Path) -> None:
        show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(path))
        self.banner.notice(f"Wrote {path}", {"Open": show} if path.suffix == ".html" else {})

    def _request_box(self) -> QMessageBox:
        box = QMessageBox(self)
        box.setWindowTitle("The bench needs a hand")
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setStyleSheet("QLabel { font-size: 24pt; padding: 12px }")
        done = box.addButton("Done", QMessageBox.ButtonRole.AcceptRole)
        stop = box.addButton("Stop", QMessageBox.ButtonRole.RejectRole)
        box.setDefaultButton(done)
        box.setEscapeButton(stop)
        box.finished.connect(
            lambda: self.link.steer("done" if box.clickedButton() is done else "stop")
        )
        return box

    def _ask(self, request: Request) -> None:
        self.request.setText(request.text)
        self.request.open()
