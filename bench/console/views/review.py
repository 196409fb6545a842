"""Reviewing a run, finished or still growing: its verdict, its frames, and what to make of it."""

import math
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit

from gaitbench.bench.api.gait import USUAL_FPS, Identification
from gaitbench.bench.api.runs import describe_statuses
from gaitbench.bench.api.studies import HEADLINE_NAMES
from gaitbench.bench.console import file_jobs
from gaitbench.bench.console.failures import advising
from gaitbench.bench.console.file_jobs import Review, StoredFrame
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Failure
from gaitbench.bench.console.views.review_frame import FramePanel
from gaitbench.bench.console.widgets.basics import (
    Caption,
    Card,
    Paragraph,
    TabView,
    button,
    column,
    row,
    side_panel,
)
from gaitbench.bench.console.widgets.files import ask_file, ask_output, file_kinds
from gaitbench.bench.console.widgets.histories import HistoriesCard
from gaitbench.bench.console.widgets.player import Player

LOOK_AGAIN_S = 0.5
EXPORTS = {"Report": ".html", "CSV": ".csv", "HDF5": ".h5"}
RANKS_SHOWN = 3


class ReviewView(TabView):
    wrote = Signal(Path)
    resume_asked = Signal(Path, object)

    def __init__(self, file_worker: FileWorker) -> None:
        super().__init__()
        self._file_worker = file_worker
        self.review: Review | None = None
        self._look_at_s = math.inf
        self._samples: dict[int | None, NDArray[np.float64]] = {}
        self._sampling = False
        self.open = button("Open run…", self._choose_run, "primary")
        self.resume = button("Resume…", self._resume)
        self.name = Caption("No run is open", "")
        self.verdict = Paragraph("Open a run, or drop one on the window.", "muted")
        self.facts = QPlainTextEdit(readOnly=True)
        self.exports = {
            name: button(f"{name}…", partial(self._export, name, suffix))
            for name, suffix in EXPORTS.items()
        }
        self.identify = button("Identify…", self._identify)
        self.identity = Paragraph()
        self.compare = button("Lay over…", self._compare)
        self.compare.setToolTip("Draw a second run's moments over these.")
        self.other_name = Caption()
        self.frame = FramePanel()
        self.histories, self.player = HistoriesCard(residuals=True), Player()
        self.player.moved.connect(self._go_to)

        panel = side_panel(
            (Card("Run", self.name, self.verdict, (self.facts, 1), row(self.open, self.resume)), 1),
            Card("Second run", self.other_name, beside=(None, self.compare)),
            Card("Export", row(*self.exports.values())),
            Card("Walker", self.identity, beside=(None, self.identify)),
            characters=37,
        )
        self.setLayout(row(panel, (column((self.frame, 8), (self.histories, 5), self.player), 1)))
        self._lay_over(None)
        self._enable()

    def open_run(self, path: Path) -> None:
        self._file_worker.forget("run")
        self._look_at_s = math.inf
        job = partial(file_jobs.review, path.absolute())
        self._file_worker.submit_quick("run", job, self._opened, self._not_opened)

    def redraw(self) -> None:
        self.player.advance()
        self.frame.redraw()
        self.histories.redraw()
        if self.review and time.monotonic() > self._look_at_s:
            self._look_at_s = math.inf
            self._file_worker.submit_quick(
                "run", partial(file_jobs.review, self._path, self.review.stamp), self._update
            )

    @property
    def _path(self) -> Path:
        assert self.review is not None
        return self.review.summary.run

    def _resume(self) -> None:
        assert self.review is not None
        self.resume_asked.emit(self._path, self.review.traces.header)

    def _choose_run(self) -> None:
        if path := ask_file(self, "Open a run", file_kinds("Runs", (".run",))):
            self.open_run(path)

    def _not_opened(self, failure: Failure) -> None:
        self._file_worker.failed.emit(failure)
        self._update(None)

    def _opened(self, review: Review | None) -> None:
        self._file_worker.forget("frame")
        self.review, self._samples = None, {}
        self.player.halt()
        self.player.slider.setValue(0)
        self.identity.say("")
        self.frame.lcd.zoom_anew()
        self._lay_over(None)
        self._update(review)

    def _update(self, review: Review | None) -> None:
        """Show a run as it stands now; None means as before."""
        if review:
            at_end = self.player.frame == self.player.slider.maximum()
            following = review.being_written if self.review is None else at_end
            self.review = review
            self._describe(review)
            self.histories.begin(review.traces)
            self.histories.mark_cycle(review.cycle)
            frames = review.traces.reached
            self.player.set_times(np.arange(frames) / (review.traces.header.fps or USUAL_FPS))
            if following:
                self.player.slider.setValue(frames - 1)
            self._go_to(self.player.frame)
            self._enable()
        if self.review and (self.review.being_written or not self.review.summary.complete):
            self._look_at_s = time.monotonic() + LOOK_AGAIN_S

    def _describe(self, review: Review) -> None:
        summary = review.summary
        self.name.say(summary.run.name)
        if review.being_written:
            progress = review.traces.header.of_all(summary.frames)
            self.verdict.say(f"Being written: {progress} so far.", "doubtful")
        else:
            self.verdict.say(
                advising(summary.verdict.text, summary.verdict.remedies), summary.verdict.level
            )
        scrolled = self.facts.verticalScrollBar().value()
        self.facts.setPlainText(_facts(review))
        self.facts.verticalScrollBar().setValue(scrolled)

    def _go_to(self, frame: int) -> None:
        if self.review:
            self.histories.point_at(frame)
            self._file_worker.submit_quick(
                "frame", partial(file_jobs.stored_frame, self._path, frame), self._show
            )

    def _show(self, stored: StoredFrame) -> None:
        assert self.review is not None
        if stored.seen and stored.setup in self._samples:
            stored = replace(stored, seen=replace(stored.seen, samples=self._samples[stored.setup]))
        elif stored.setup is not None and not self._sampling:
            self._sampling = True
            answer = partial(self._note_samples, self._samples, stored.setup)
            self._file_worker.submit(
                partial(file_jobs.samples_of, self._path, stored.setup), answer, answer
            )
        self.frame.show_frame(stored)
        fps = self.review.traces.header.fps
        when = f", {stored.frame / fps:.2f} s" if fps else ""
        self.player.caption.say(f"frame {stored.frame}{when}")

    def _note_samples(
        self, of_run: dict[int | None, NDArray], setup: int, samples: NDArray | Failure
    ) -> None:
        if isinstance(samples, Failure):
            self._file_worker.failed.emit(samples)
        of_run[setup] = np.empty((0, 2)) if isinstance(samples, Failure) else samples
        self._sampling = False
        self._go_to(self.player.frame)

    def _enable(self) -> None:
        review = self.review
        for control in (*self.exports.values(), self.identify, self.compare):
            control.setEnabled(review is not None)
        self.resume.setVisible(
            bool(review and not (review.summary.complete or review.being_written))
        )

    def _compare(self) -> None:
        if self.other_name.text():
            self._lay_over(None)
        elif path := ask_file(self, "Lay a run over this one", file_kinds("Runs", (".run",))):
            self._file_worker.submit_quick("other", partial(file_jobs.review, path), self._lay_over)

    def _lay_over(self, other: Review | None) -> None:
        self.histories.lay_over(other.traces if other else None)
        self.compare.setText("Remove" if other else "Lay over…")
        self.other_name.setVisible(other is not None)
        if other:
            level = other.summary.verdict.level
            self.other_name.say(f"{other.summary.run.name}: {level}", level)
        else:
            self.other_name.say("")

    def _export(self, name: str, suffix: str) -> None:
        if chosen := ask_output(self, name, self._path.with_suffix(suffix)):
            self._file_worker.submit(
                partial(file_jobs.export_run, self._path, *chosen), self.wrote.emit
            )

    def _identify(self) -> None:
        if model := ask_file(self, "Open a gait model"):
            self.identity.say("Identifying…", "muted")
            answer = partial(self._identified, self._path, model)
            self._file_worker.submit(
                partial(file_jobs.identify_walker, self._path, model), answer, answer
            )

    def _identified(self, run: Path, model: Path, found: Identification | Failure) -> None:
        if run != self._path:
            return
        if isinstance(found, Failure):
            self.identity.say(found.text, "bad")
            return
        ranks = list(zip(found.ranking, found.scores, strict=True))[:RANKS_SHOWN]
        scores = ", ".join(f"{name} {score:.2f}" for name, score in ranks)
        who = f"This is {found.subject}." if found.subject else f"Unknown to {model.name}."
        text = f"{who}\nScores: {scores}. A match needs {found.threshold:.2f}."
        self.identity.say(text, "good" if found.subject else "doubtful")


def _facts(review: Review) -> str:
    summary, header = review.summary, review.traces.header
    errors = [
        f"  {HEADLINE_NAMES[order]}: {agreed.describe()}"
        for order, agreed in summary.agreement.headlines.items()
    ]
    lines = [
        *(["Measured on a simulated bench"] if summary.simulated else []),
        "Optical against digital",
        *errors,
        "",
        *(f"{name.capitalize()}: {text}" for name, text in header.labels if text),
        f"Frames: {describe_statuses(summary.statuses)}",
        ", ".join(f"{name} {value}" for name, value in header.options.items()).capitalize(),
        f"Begun: {header.created_at.astimezone():%Y-%m-%d %H:%M}",
        f"Source: {header.source}",
        *(str(event) for event in summary.events),
    ]
    return "\n".join(lines)
