"""The open bench's logbook: its control charts and its entries."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from gaitbench.bench.console import study_jobs
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Ended
from gaitbench.bench.console.study_jobs import Logbook
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import Card, Paragraph, TabView, TextTable, button, row
from gaitbench.bench.console.widgets.files import ask_output

ENTRIES_SHOWN = 300
"""Rows that wrap are slow to lay out. The report has them all."""


class FittedPicture(QWidget):
    """A picture as large as its room allows."""

    image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        place = QRect(0, 0, size.width(), size.height())
        place.moveCenter(self.rect().center())
        smooth = Qt.TransformationMode.SmoothTransformation
        if not self.image.isNull():
            with QPainter(self) as painter:
                painter.drawImage(place, self.image.scaled(size, mode=smooth))


class LogbookView(TabView):
    wrote = Signal(Path)

    def __init__(self, bench: BenchWorker, file_worker: FileWorker) -> None:
        super().__init__()
        self._bench, self._file_worker = bench, file_worker
        self.logbook: Logbook | None = None
        self.charts, self.signals = FittedPicture(), Paragraph()
        self.table = TextTable("Time", "Entry", "What happened")
        self.table.wrap_rows()
        self.exports = {
            name: button(f"{name}…", partial(self._export, name, suffix))
            for name, suffix in (("Report", ".html"), ("CSV", ".csv"))
        }
        charts = Card("Control charts", self.signals, (self.charts, 1))
        entries = Card("Entries, newest first", (self.table, 1), row(*self.exports.values()))
        self.setLayout(row((charts, 3), (entries, 2)))
        bench.hear(Ended, lambda _: self._read())

    def showEvent(self, event: QShowEvent) -> None:
        self._read()

    def _read(self) -> None:
        if self.isVisible() and (connected := self._bench.connected):
            job = partial(study_jobs.logbook, connected.calibrations)
            self._file_worker.submit_quick("logbook", job, self._show)

    def _show(self, logbook: Logbook) -> None:
        self.logbook = logbook
        self.charts.image = QImage.fromData(logbook.charts_png)
        self.charts.update()
        if logbook.signals:
            self.signals.say("\n".join(logbook.signals), "doubtful")
        elif logbook.charts_png:
            self.signals.say("Every figure was within its limits when last measured.", "good")
        else:
            self.signals.say("This bench has not been calibrated yet.", "muted")
        newest = logbook.entries[::-1][:ENTRIES_SHOWN]
        self.table.setRowCount(len(newest))
        for number, entry in enumerate(newest):
            cells = f"{entry.time.astimezone():%Y-%m-%d %H:%M}", entry.kind, entry.message
            self.table.fill_row(number, cells, theme.TEXT if entry.ok else theme.RED)

    def _export(self, name: str, suffix: str) -> None:
        if self.logbook and (chosen := ask_output(self, name, Path(f"logbook{suffix}"))):
            job = partial(study_jobs.export_logbook, self.logbook.entries, *chosen)
            self._file_worker.submit(job, self.wrote.emit)
