"""A study: the runs of a folder, to review, relabel, report and export."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit, QPlainTextEdit

from gaitbench.bench.api.studies import RunOverview, StudyOverview
from gaitbench.bench.console import study_jobs
from gaitbench.bench.console.failures import advising
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Failure
from gaitbench.bench.console.queue_runner import QueueRunner
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    Caption,
    Card,
    Paragraph,
    TabView,
    TextTable,
    button,
    form,
    row,
    side_panel,
)
from gaitbench.bench.console.widgets.files import ask_folder, ask_output
from gaitbench.bench.console.wording import figure

LABELS = ("subject", "condition", "view", "walk")
HEADINGS = ("Run", *map(str.capitalize, LABELS), "Captured", "hu5 error", "Cadence", "Verdict")
COLOURS = {"good": theme.TEXT, "doubtful": theme.AMBER, "bad": theme.RED}


class StudyView(TabView):
    """Shows the folder that captures go to, until another is opened."""

    wrote = Signal(Path)
    review_asked = Signal(Path)

    def __init__(self, file_worker: FileWorker, queue: QueueRunner) -> None:
        super().__init__()
        self._file_worker, self._queue = file_worker, queue
        self._opened: Path | None = None
        self._stale = True
        self.study: StudyOverview | None = None
        self.table, self.name = TextTable(*HEADINGS), Caption("No folder is open")
        self.table.horizontalHeader().setStretchLastSection(False)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.open = button("Open folder…", self._choose_folder, "primary")
        self.refresh, self.review = button("Refresh", self._read), button("Review", self._review)
        self.fields = {name: QLineEdit() for name in LABELS}
        self.relabel = button("Correct labels", self._relabel)
        self.remark, self.findings = Paragraph(), QPlainTextEdit(readOnly=True)
        self.exports = {
            name: button(f"{name}…", partial(self._export, name, suffix))
            for name, suffix in (("Report", ".html"), ("CSV", ".csv"))
        }
        buttons = row(self.open, self.refresh, STRETCH, self.review)
        runs = Card("Runs", (self.table, 1), self.remark, buttons, beside=[(self.name, 1)])
        fields = form(*((name.capitalize(), field) for name, field in self.fields.items()))
        panel = side_panel(
            Card("The selected runs", fields, self.relabel),
            (Card("The whole study", (self.findings, 1), row(*self.exports.values())), 1),
            characters=37,
        )
        self.setLayout(row((runs, 1), panel))
        self.table.itemSelectionChanged.connect(self._show_chosen)
        self.table.doubleClicked.connect(self._review)
        queue.changed.connect(self._note_new_runs)
        self._show_chosen()

    def open_study(self, path: Path) -> None:
        self._opened = path.absolute()
        self._read()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale and self._folder.exists():
            self._read()

    @property
    def _folder(self) -> Path:
        return self._opened or self._queue.folder

    @property
    def _chosen(self) -> list[RunOverview]:
        rows = sorted(index.row() for index in self.table.selectionModel().selectedRows())
        return [self.study.runs[at] for at in rows] if self.study else []

    def _note_new_runs(self) -> None:
        self._stale |= self._folder == self._queue.folder

    def _choose_folder(self) -> None:
        if folder := ask_folder(self, "Open a folder of runs"):
            self.open_study(folder)

    def _read(self) -> None:
        self._stale = False
        self.name.say(f"Verifying {self._folder}…", "muted")
        self._file_worker.submit(partial(study_jobs.overview, self._folder), self._show, self._show)

    def _show(self, study: StudyOverview | Failure) -> None:
        self.table.setRowCount(0)
        if isinstance(study, Failure):
            self.study = None
            self.name.say(study.text, "doubtful")
            self.findings.clear()
        else:
            self.study = study
            self.table.setRowCount(len(study.runs))
            for number, run in enumerate(study.runs):
                self.table.fill_row(number, _cells(run), COLOURS[run.verdict.level])
            self.name.say(str(study.path), "muted")
            damage = [file.cause for file in study.passed_over] or ["Every file is intact."]
            self.findings.setPlainText("\n\n".join([f"{study.tally}.", *damage, *study.notes]))
        self._show_chosen()

    def _show_chosen(self) -> None:
        """Fill the fields with what the selected runs share."""
        chosen = self._chosen
        for name, field in self.fields.items():
            values = {getattr(run.labels, name) for run in chosen}
            field.setPlaceholderText("various" if len(values) > 1 else "")
            field.setText(values.pop() if len(values) == 1 else "")
            field.setEnabled(bool(chosen))
        verdict = chosen[0].verdict if len(chosen) == 1 else None
        self.remark.say(advising(verdict.text, verdict.remedies) if verdict else "")
        self.relabel.setEnabled(bool(chosen))
        self.review.setEnabled(len(chosen) == 1)
        for control in self.exports.values():
            control.setEnabled(self.study is not None)

    def _review(self) -> None:
        if chosen := self._chosen:
            self.review_asked.emit(chosen[0].path)

    def _relabel(self) -> None:
        if typed := {name: f.text() for name, f in self.fields.items() if f.isModified()}:
            assert self.study is not None
            paths = [run.path for run in self._chosen]
            self._file_worker.submit(
                partial(study_jobs.relabel, self.study.path, paths, typed), self._show
            )

    def _export(self, name: str, suffix: str) -> None:
        assert self.study is not None
        study = self.study.path
        if chosen := ask_output(self, name, study.with_name(f"{study.stem}-study{suffix}")):
            self._file_worker.submit(partial(study_jobs.export, study, *chosen), self.wrote.emit)


def _cells(run: RunOverview) -> tuple[str, ...]:
    return (
        run.run,
        *(getattr(run.labels, name)[:24] for name in LABELS),
        f"{run.taken_at.astimezone():%Y-%m-%d %H:%M}",
        figure(run.errors["hu5"], "{:.1%}"),
        figure(run.cadence_per_min, "{:.0f}"),
        run.verdict.level,
    )
