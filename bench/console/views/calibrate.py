"""Calibrating: the routines with their results and plots, and the bench's pictures meanwhile."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal

from gaitbench.bench.api import Calibration
from gaitbench.bench.api.calibration import Map, Outcome, RoutineRecord, Sweep
from gaitbench.bench.console import bench_jobs, file_jobs
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Connected, Failure, InForce, RoutineBegun
from gaitbench.bench.console.views.bench_view import BenchView
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    Card,
    Paragraph,
    TextTable,
    button,
    column,
    row,
)
from gaitbench.bench.console.widgets.evidence import plot_of
from gaitbench.bench.console.widgets.files import ask_output
from gaitbench.bench.console.wording import duration, with_uncertainty


class CalibrateView(BenchView):
    noticed = Signal(str)
    wrote = Signal(Path)

    def __init__(self, bench: BenchWorker, file_worker: FileWorker) -> None:
        super().__init__(bench)
        self._file_worker = file_worker
        self._calibration: Calibration | None = None
        self._names: list[str] = []
        self._fresh: dict[str, RoutineRecord] = {}
        self._running: str | None = None
        self._drawn: RoutineRecord | None = None
        self._plotting: Iterator[None] = iter(())

        self.run_all = button("Calibrate all", self.calibrate, "primary")
        self.run_chosen = button("Run selected", lambda: self.calibrate(self._chosen()))
        self.run_chosen.setToolTip("The routines that build on it run too.")
        self.check = button("Check", self._check)
        self.check.setToolTip("Measure the check shapes against the calibration in force.")
        self.report = button("Save report…", self._save_report)
        self.routines = TextTable("Routine", "State", "Result")
        self.routines.setSelectionMode(TextTable.SelectionMode.SingleSelection)
        self.routines.wrap_rows()
        self.summary, self.readings = Paragraph(), TextTable("Reading", "Value")
        self.plots = row()
        self.captions = Paragraph(look="muted")
        self.result = Card("Result", self.summary, (self.plots, 1), self.captions)
        buttons = row(self.run_all, self.run_chosen, self.check, STRETCH, self.report)
        left = column(
            (Card("Routines", (self.routines, 1), buttons), 3), (Card("Readings", self.readings), 1)
        )
        right = column((row((self.lcd, 1), (self.fourier, 2)), 5), (self.result, 4))
        self.setLayout(row((left, 4), (right, 5)))

        bench.changed.connect(self._enable)
        self.routines.itemSelectionChanged.connect(self._enable)
        bench.hear(Connected, self._list_routines)
        bench.hear(InForce, self._note_calibration)
        bench.hear(RoutineBegun, self._note_routine)
        bench.hear(RoutineRecord, self._note_result)

    def calibrate(self, names: Sequence[str] = ()) -> None:
        self._fresh.clear()
        self._fill()
        self._bench.start("calibrating", partial(bench_jobs.calibrate, names=names), self._ended)

    def redraw(self) -> None:
        super().redraw()
        entry = self._entry(chosen[0]) if (chosen := self._chosen()) else None
        if entry is not self._drawn:
            self._show_entry(entry)
        else:
            next(self._plotting, None)

    def _chosen(self) -> list[str]:
        return [self._names[at.row()] for at in self.routines.selectionModel().selectedRows()]

    def _entry(self, name: str) -> RoutineRecord | None:
        return self._fresh.get(name) or (
            self._calibration.entry(name) if self._calibration else None
        )

    def _enable(self) -> None:
        free, calibrated = self._bench.free, self._calibration is not None
        self.run_all.setEnabled(free)
        self.run_chosen.setEnabled(free and bool(self._chosen()))
        self.check.setEnabled(free and calibrated)
        self.report.setEnabled(calibrated)

    def _list_routines(self, connected: Connected) -> None:
        self.routines.clearSelection()
        self._names = list(connected.routines)
        self.routines.setRowCount(len(self._names))
        self._show_entry(None)

    def _note_calibration(self, in_force: InForce) -> None:
        self._calibration = in_force.calibration
        self._fresh.clear()
        self._fill()
        if self._calibration and not self._chosen():
            plotted = (
                k for k, name in enumerate(self._names) if (e := self._entry(name)) and e.plots
            )
            self.routines.selectRow(next(plotted, 0))

    def _note_routine(self, begun: RoutineBegun) -> None:
        self._running = begun.name
        self._fill()

    def _note_result(self, entry: RoutineRecord) -> None:
        self._fresh[entry.routine] = entry
        self._fill()
        if entry.plots:
            self.routines.selectRow(self._names.index(entry.routine))

    def _ended(self, outcome: Outcome | Failure) -> None:
        last, self._running = self._running, None
        self._fresh.clear()
        self._fill()
        if isinstance(outcome, Outcome):
            took = f"{outcome.exposures} exposures and {duration(outcome.bench_seconds)}"
            self.noticed.emit(f"The bench is calibrated. It took {took} of bench time.")
        elif last and outcome.cause != "stopped":
            self.routines.fill_row(
                self._names.index(last), (last, "failed", outcome.text), theme.RED
            )

    def _fill(self) -> None:
        for number, name in enumerate(self._names):
            entry = self._entry(name)
            if name in self._fresh:
                state, colour = "done", theme.GREEN
            elif name == self._running:
                state, colour = "running", theme.BLUE
            else:
                state, colour = ("in force", theme.TEXT) if entry else ("not run", theme.MUTED)
            self.routines.fill_row(number, (name, state, entry.summary if entry else ""), colour)

    def _show_entry(self, entry: RoutineRecord | None) -> None:
        self._drawn, self._plotting = entry, self._plot(entry.plots if entry else ())
        while (item := self.plots.takeAt(0)) and (plot := item.widget()):
            plot.hide()
            plot.deleteLater()
        self.result.title.say(f"Result: {entry.routine}" if entry else "Result")
        if entry:
            self.summary.say(entry.summary, "")
        else:
            self.summary.say("Each routine's plots appear here as it finishes.", "muted")
        # The first plot's caption is in sight. Each plot also has its own as a tool tip.
        self.captions.say(entry.plots[0].caption if entry and entry.plots else "")
        self.readings.fill([(r.name, with_uncertainty(r)) for r in entry.readings] if entry else [])

    def _plot(self, evidence: Sequence[Sweep | Map]) -> Iterator[None]:
        """Make and show plots a step at a redraw, since all at once would stall the window."""
        plots = []
        for part in evidence:
            plots.append(plot_of(part))
            yield
        for plot in plots:
            self.plots.addWidget(plot, 1)
            yield

    def _check(self) -> None:
        self._bench.start("checking", bench_jobs.check, self._checked)

    def _checked(self, outcome: str | Failure) -> None:
        if isinstance(outcome, str):
            self.noticed.emit(f"The bench passes: {outcome}.")

    def _save_report(self) -> None:
        calibration = self._calibration
        assert calibration is not None
        if chosen := ask_output(self, "Report", Path(f"calibration-{calibration.id}.html")):
            job = partial(file_jobs.report_calibration, calibration, *chosen)
            self._file_worker.submit(job, self.wrote.emit)
