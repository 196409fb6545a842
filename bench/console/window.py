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
from gaitbench.bench.api.capturing import QueuedWalk, load_queue, save_queue
from gaitbench.bench.api.runs import Header
from gaitbench.bench.api.studies import is_study
from gaitbench.bench.console.bars import ActivityBar, BenchBar
from gaitbench.bench.console.bench_worker import BenchActivity, BenchWorker
from gaitbench.bench.console.failures import advising
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.help import HELP
from gaitbench.bench.console.messages import Calibrating, Ended, Failure, Request, Verified
from gaitbench.bench.console.queue_runner import QueueRunner
from gaitbench.bench.console.views.align import AlignView
from gaitbench.bench.console.views.calibrate import CalibrateView
from gaitbench.bench.console.views.capture import CaptureView
from gaitbench.bench.console.views.live import LiveView
from gaitbench.bench.console.views.logbook import LogbookView
from gaitbench.bench.console.views.review import ReviewView
from gaitbench.bench.console.views.skeletons import SkeletonsView
from gaitbench.bench.console.views.study import StudyView
from gaitbench.bench.console.widgets.banner import Banner
from gaitbench.bench.console.widgets.basics import TabView, button, column, row
from gaitbench.bench.console.widgets.theme import STYLE_SHEET, apply_theme

TICK_MS = 27
TICKS_PER_BAR_REDRAW = 4


def _show(page: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(page))


class ConsoleWindow(QWidget):
    """Opens the bench as it is made. Closing it first stops the bench and finishes any export."""

    def __init__(self, profile_name: str = "sim", overrides: Sequence[str] = ()) -> None:
        apply_theme()
        super().__init__()
        self.setStyleSheet(STYLE_SHEET)
        self.setWindowTitle("gaitbench")
        self.setAcceptDrops(True)
        self.bench, self.file_worker = bench, file_worker = (
            BenchWorker(profile_name, overrides),
            FileWorker(),
        )
        self.queue = QueueRunner(bench)
        self.align, self.calibrate = (
            AlignView(bench, file_worker),
            CalibrateView(bench, file_worker),
        )
        self.capture, self.live = (
            CaptureView(bench, file_worker, self.queue),
            LiveView(bench, file_worker),
        )
        self.review, self.skeletons = ReviewView(file_worker), SkeletonsView(file_worker)
        self.study, self.logbook = (
            StudyView(file_worker, self.queue),
            LogbookView(bench, file_worker),
        )
        self.help = button("Help", self._show_help)
        self.help.setShortcut("F1")
        self.help_box = QMessageBox(self)
        self.help_box.setTextFormat(Qt.TextFormat.PlainText)
        self.bench_bar, self.activity_bar = (
            BenchBar(bench),
            ActivityBar(bench, file_worker, self.queue),
        )
        self.banner, self.request = Banner(), self._request_box()
        self._closing = False
        self._activity: BenchActivity | None = None
        self._ticks = count()
        self._cause = ""
        self._lay_out()
        self._wire()
        bench.open_profile()
        self._restore_queue()
        self._timer = QTimer(self, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def open_run(self, path: Path) -> None:
        """Review a run, or list the runs of a study."""
        if is_study(path):
            self.study.open_study(path)
            self._go(self.study)
        else:
            self.review.open_run(path)
            self._go(self.review)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # A move would delete the source.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        on_study = self.tabs.currentWidget() is self.study
        if len(paths) == 1 and (paths[0].suffix.lower() == ".run" or on_study):
            self.open_run(paths[0])
        elif self.tabs.currentWidget() is self.align and len(paths) == 1 and paths[0].is_file():
            self.align.load_picture(paths[0])
        elif self.tabs.currentWidget() is self.skeletons:
            self.skeletons.open_recording(paths[0])
        else:
            self.capture.add(paths)
            self._go(self.capture)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closing:
            self._closing = True
            self.bench.close()
            self.tabs.setEnabled(False)
            self.banner.notice("Closing once the bench has stopped and all files are written…")
        if self.bench.alive or self.file_worker.working:
            event.ignore()
            return
        self._timer.stop()
        self.file_worker.close()
        if self.queue.walks or self._had_queue:
            with suppress(InputError, OSError):  # A full disk must not keep the window open.
                save_queue(self.queue.walks)

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        for name, view in (
            ("Align", self.align),
            ("Calibrate", self.calibrate),
            ("Capture", self.capture),
            ("Live", self.live),
            ("Review", self.review),
            ("Study", self.study),
            ("Logbook", self.logbook),
            ("Skeletons", self.skeletons),
        ):
            self.tabs.addTab(view, name)
        self.tabs.setCornerWidget(self.bench_bar)
        layout = column((self.tabs, 1), self.banner, row((self.activity_bar, 1), self.help))
        layout.setContentsMargins(10, 6, 10, 8)
        self.setLayout(layout)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 900)) * 0.95)

    def _wire(self) -> None:
        self.bench.failed.connect(self._bench_failed)
        self.bench.changed.connect(self._clear_old_message)
        self.bench.hear(Request, self._ask)
        self.bench.hear(Calibrating, self._say_why)
        self.bench.hear(Verified, self._clear_cause)
        self.bench.hear(Ended, lambda _: self.request.hide())
        self.file_worker.failed.connect(lambda failure: self.banner.alarm(failure.text, {}))
        self.queue.finished.connect(self._queue_finished)
        self.capture.started.connect(lambda: self.tabs.setCurrentWidget(self.live))
        self.capture.review_asked.connect(self.open_run)
        self.review.resume_asked.connect(self._resume)
        self.calibrate.noticed.connect(self.banner.notice)
        self.study.review_asked.connect(self.open_run)
        for view in (self.calibrate, self.align, self.review, self.study, self.logbook):
            view.wrote.connect(self._wrote)

    def _show_help(self) -> None:
        tab = self.tabs.tabText(self.tabs.currentIndex())
        self.help_box.setWindowTitle(f"Help on {tab}")
        self.help_box.setText(HELP[tab])
        self.help_box.open()

    def _tick(self) -> None:
        self.bench.deliver()
        self.file_worker.deliver()
        view = self.tabs.currentWidget()
        assert isinstance(view, TabView)
        view.redraw()
        if next(self._ticks) % TICKS_PER_BAR_REDRAW == 0:
            self.bench_bar.redraw()
            self.activity_bar.redraw()
        if self._closing:
            self.close()

    def _restore_queue(self) -> None:
        try:
            self.capture.restore(load_queue())
        except (InputError, OSError) as error:
            self.banner.alarm(str(error), {})
        self._had_queue = bool(self.queue.walks)
        if self._had_queue:
            show = partial(self.tabs.setCurrentWidget, self.capture)
            self.banner.notice("Walks from last time are still in the queue.", {"Show": show})

    def _resume(self, run: Path, header: Header) -> None:
        self._go(self.capture)
        self.capture.add_rest(run, header)

    def _clear_old_message(self) -> None:
        """New work on the bench makes the last message history."""
        before, self._activity = self._activity, self.bench.activity
        if self._activity not in (before, None) and not self._closing:
            self.banner.hide()

    def _say_why(self, calibrating: Calibrating) -> None:
        self._cause = calibrating.cause
        self.banner.notice(self._cause)

    def _clear_cause(self, _: Verified) -> None:
        if self.banner.message.text() == self._cause:
            self.banner.hide()

    def _bench_failed(self, failure: Failure) -> None:
        next_steps: dict[str, Callable[[], object]] = {}
        if self.bench.connected is None:
            next_steps = {
                "Reconnect": self._reconnect,
                "Open a profile…": self.bench_bar.choose_profile,
            }
        elif failure.cause in ("device", "bug"):
            next_steps = {"Reconnect": self._reconnect}
        elif failure.cause == "bench":
            next_steps = {"Align": partial(self._go, self.align), "Calibrate": self._calibrate}
            if failure.report:
                next_steps["Report"] = partial(_show, failure.report)
            if self.queue.current:
                next_steps["Resume"] = self.capture.start_queue
        self.banner.alarm(failure.text, next_steps)

    def _reconnect(self) -> None:
        self.bench.open_profile(then=self._reconnected)

    def _reconnected(self, outcome: object) -> None:
        if not isinstance(outcome, Failure):
            resumable = any(walk.state == "failed" for walk in self.queue.walks)
            next_steps = {"Resume": self.capture.start_queue} if resumable else {}
            self.banner.notice("The bench is connected.", next_steps)

    def _calibrate(self) -> None:
        self._go(self.calibrate)
        self.calibrate.calibrate()

    def _go(self, view: TabView) -> None:
        self.tabs.setCurrentWidget(view)

    def _queue_finished(self, walks: list[QueuedWalk]) -> None:
        states = Counter(walk.state for walk in walks)
        next_steps: dict[str, Callable[[], object]] = {}
        if runs := [walk.run for walk in walks if walk.run]:
            next_steps["Review"] = partial(self.open_run, runs[-1])
        troubled = [walk for walk in walks if walk.state != "good"]
        told = (troubled or walks)[0]
        text = f"{told.name}: {advising(told.remark, told.remedies)}"
        if len(walks) > 1:
            tally = ", ".join(f"{number} {state}" for state, number in states.items())
            text = f"The queue is done: {tally}. {text if troubled else ''}"
        grave = {"bad", "refused"} & states.keys()
        (self.banner.alarm if grave else self.banner.notice)(text, next_steps)

    def _wrote(self, path: Path) -> None:
        show = partial(_show, path)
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
            lambda: self.bench.steer("done" if box.clickedButton() is done else "stop")
        )
        return box

    def _ask(self, request: Request) -> None:
        self.request.setText(request.text)
        self.request.open()
