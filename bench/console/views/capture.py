"""Capturing: the queue of walks, what is known of each, and how to measure them."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import cast, get_args

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QSpinBox

from gaitbench.bench.api import Labels
from gaitbench.bench.api.capturing import (
    MAX_REPEATS,
    SYNTHETIC,
    Choices,
    QueuedWalk,
    WalkReader,
    list_synthetic,
    method_names,
)
from gaitbench.bench.api.runs import Header
from gaitbench.bench.api.walks import BodyPart
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.failures import advising
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Failure
from gaitbench.bench.console.queue_runner import QueueRunner
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    Caption,
    Card,
    Paragraph,
    TabView,
    button,
    choice,
    form,
    number_box,
    row,
    side_panel,
)
from gaitbench.bench.console.widgets.files import ask_file, ask_files, ask_folder
from gaitbench.bench.console.widgets.queue_table import QueueTable

MAX_FPS = 10_000
AUTOMATIC = "as suits the bench"


class CaptureView(TabView):
    started = Signal()
    review_asked = Signal(Path)

    def __init__(self, bench: BenchWorker, file_worker: FileWorker, queue: QueueRunner) -> None:
        super().__init__()
        self._bench, self._file_worker, self._queue = bench, file_worker, queue
        self._reading = self._just_added = 0
        self._typed, self._typed_fps = Labels(), 0.0
        self._shown_done = 0
        self.table = QueueTable(queue.walks)
        self.add_files = button("Add files…", lambda: self.add(ask_files(self, "Add walks")))
        self.add_folder = button("Add folder…", self._add_folder)
        self.add_synthetic = button("Add synthetic walk", lambda: self._read(list_synthetic))
        self.add_live = button("Live video…", self._add_live_video)
        self.add_camera, self.camera = button("Live camera", self._add_camera), QSpinBox()
        self.camera.setToolTip("The webcam's number.")
        self.remove = button("Remove", self._remove)
        self.review = button("Review", self._review)
        self.start = button("Start", self.start_queue, "primary")
        self.totals, self.remark = Caption(), Paragraph()
        adding = (
            self.add_files,
            self.add_folder,
            self.add_synthetic,
            self.add_live,
            self.add_camera,
            self.camera,
        )
        card = Card(
            "Queue",
            (self.table, 1),
            self.remark,
            row(*adding, STRETCH, self.remove, self.review),
            beside=[(self.totals, 1)],
        )
        self.about = self._about_card()
        self.setLayout(row((card, 1), side_panel((self.about, 1), self._measuring_card())))

        self.table.selectionModel().selectionChanged.connect(self._show_chosen)
        self.table.doubleClicked.connect(self._review)
        bench.changed.connect(self._enable)
        queue.changed.connect(self._enable)

    def add(self, paths: Iterable[Path]) -> None:
        """Queue the walks that these files and folders hold, once they have been read."""
        for path in paths:
            if path.suffix.lower() == ".run":
                self.review_asked.emit(path)  # Review offers to resume it.
            else:
                self._read(partial(WalkReader().list_path, path))

    def add_rest(self, run: Path, header: Header) -> None:
        """Queue what an unfinished run lacks. Only the operator knows where its source is."""
        if any(walk.run == run and walk.due for walk in self._queue.walks):
            return
        source_name = header.source
        if source_name == SYNTHETIC or header.live:
            self._read(partial(WalkReader().list_rest, run, None))
        elif file := ask_file(self, f"Find {source_name}, or any of its frames"):
            source = file if file.suffix == Path(source_name).suffix else file.parent
            self._read(partial(WalkReader().list_rest, run, source))

    def restore(self, walks: list[QueuedWalk]) -> None:
        self.table.append(walks)
        self._enable()

    def start_queue(self) -> None:
        queue = self._queue
        queue.folder = Path(self.folder.text().strip()).expanduser().absolute()
        self.fps.interpretText()
        self.repeats.interpretText()
        self.rate.interpretText()
        self._note_choices()
        queue.start()
        self.started.emit()

    def redraw(self) -> None:
        if (walk := self._queue.current) and walk.done != self._shown_done:
            self._shown_done = walk.done
            self.table.refresh()

    def _about_card(self) -> Card:
        self.fields = {name: QLineEdit() for name in ("subject", "view", "condition")}
        self.notes = QPlainTextEdit()
        self.notes.setTabChangesFocus(True)
        self.fps = number_box(" frames/s", 2, MAX_FPS, unset="unknown")
        self.fps.setToolTip("The rate at which the walk was filmed.")
        for name, field in self.fields.items():
            field.textChanged.connect(partial(self._label, name))
        self.notes.textChanged.connect(lambda: self._label("notes", self.notes.toPlainText()))
        self.fps.valueChanged.connect(self._set_fps)
        named = ((name.capitalize(), field) for name, field in self.fields.items())
        return Card(
            "Walks added next", form(*named, ("Frame rate", self.fps), ("Notes", self.notes))
        )

    def _measuring_card(self) -> Card:
        self.method = choice([AUTOMATIC, *method_names()], action=self._note_choices)
        self.region = choice(get_args(BodyPart), action=self._note_choices)
        self.repeats = QSpinBox(maximum=MAX_REPEATS)
        self.repeats.setSpecialValueText("as in the profile")
        self.repeats.setToolTip("Exposures of each pattern.")
        self.repeats.valueChanged.connect(self._note_choices)
        self.rate = number_box(" frames/s", 1, MAX_FPS, unset="one frame at a time")
        self.rate.setToolTip("Put enough frames in each pattern to measure this many a second.")
        self.fastest = QCheckBox("max")
        self.fastest.setToolTip("Put as many frames in each pattern as fit.")
        self.fastest.toggled.connect(self.rate.setDisabled)
        self.fastest.toggled.connect(self._note_choices)
        self.rate.valueChanged.connect(self._note_choices)
        self.folder = QLineEdit(str(self._queue.folder))
        self.browse = button("…", self._choose_folder)
        fields = form(
            ("Method", self.method),
            ("Region", self.region),
            ("Repeats", self.repeats),
            ("Rate", row((self.rate, 1), self.fastest)),
            ("Save runs in", row((self.folder, 1), self.browse)),
        )
        return Card("Measuring", fields, self.start)

    def _note_choices(self) -> None:
        part = cast(BodyPart, self.region.currentText())
        self._queue.choices = Choices(
            self.method.currentText() if self.method.currentIndex() else None,
            part,
            self.repeats.value() or None,
            "max" if self.fastest.isChecked() else self.rate.value() or None,
        )

    def _add_folder(self) -> None:
        if folder := ask_folder(self, "Add a folder of masks, or of walks"):
            self.add([folder])

    def _add_live_video(self) -> None:
        if video := ask_file(self, "Play a video at its own speed"):
            self._read(partial(list, [QueuedWalk(path=video, live=True)]))

    def _add_camera(self) -> None:
        self._read(partial(list, [QueuedWalk(path=Path(str(self.camera.value())), live=True)]))

    def _choose_folder(self) -> None:
        if folder := ask_folder(self, "Save runs in"):
            self.folder.setText(str(folder))

    def _read(self, job: Callable[[], list[QueuedWalk]]) -> None:
        """What was last typed goes to the new walks, where their manifest is silent."""
        if not self._reading:
            self._just_added = 0
        typed, fps = self._typed, self._typed_fps or None
        self._reading += 1
        self._file_worker.submit(job, partial(self._append, typed, fps), self._unreadable)
        self._enable()

    def _append(self, typed: Labels, fps: float | None, walks: list[QueuedWalk]) -> None:
        self._reading -= 1
        for walk in walks:
            if walk.run is None:
                walk.fill_in(typed, fps)
        self.table.append(walks)
        self._just_added += len(walks)
        self.table.choose_last(self._just_added)
        self._enable()

    def _unreadable(self, failure: Failure) -> None:
        self._reading -= 1
        self._file_worker.failed.emit(failure)
        self._enable()

    def _editable(self) -> list[QueuedWalk]:
        return [walk for walk in self.table.chosen if walk.due]

    def _label(self, name: str, text: str) -> None:
        self._typed = self._typed.model_copy(update={name: text})
        for walk in self._editable():
            walk.labels = walk.labels.model_copy(update={name: text})
        self.table.refresh()

    def _set_fps(self, fps: float) -> None:
        self._typed_fps = fps
        for walk in self._editable():
            walk.fps = fps or None

    def _show_chosen(self) -> None:
        """Fill the fields with what the selected walks share, or else the next will get."""
        chosen = self.table.chosen
        fields: dict[str, QLineEdit | QPlainTextEdit] = {**self.fields, "notes": self.notes}
        for name, field in fields.items():
            values = {getattr(walk.labels, name) for walk in chosen} or {getattr(self._typed, name)}
            field.setPlaceholderText("various" if len(values) > 1 else "")
            text = values.pop() if len(values) == 1 else ""
            write = field.setText if isinstance(field, QLineEdit) else field.setPlainText
            with QSignalBlocker(field):
                write(text)
        rates = {walk.fps or 0 for walk in chosen} or {self._typed_fps}
        self.fps.setSpecialValueText("various" if len(rates) > 1 else "unknown")
        with QSignalBlocker(self.fps):
            self.fps.setValue(rates.pop() if len(rates) == 1 else 0)
        self._enable()

    def _remove(self) -> None:
        self.table.remove([walk for walk in self.table.chosen if walk.state != "measuring"])
        self._enable()

    def _review(self) -> None:
        if (chosen := self.table.chosen) and chosen[0].run:
            self.review_asked.emit(chosen[0].run)

    def _enable(self) -> None:
        chosen, due = self.table.chosen, [walk for walk in self._queue.walks if walk.due]
        self.start.setText("Resume" if any(walk.run for walk in due) else "Start")
        self.start.setEnabled(self._bench.free and bool(due))
        for widget in (self.folder, self.browse):
            widget.setEnabled(self._queue.current is None)
        self.remove.setEnabled(any(walk.state != "measuring" for walk in chosen))
        self.review.setEnabled(len(chosen) == 1 and chosen[0].run is not None)
        self.about.setEnabled(not chosen or bool(self._editable()))
        titles = {0: "Walks added next", 1: "The selected walk"}
        self.about.title.say(titles.get(len(chosen), f"The {len(chosen)} selected walks"))
        self.remark.say(advising(chosen[0].remark, chosen[0].remedies) if len(chosen) == 1 else "")
        frames = sum(walk.frames - walk.done for walk in due if not walk.live)
        totals = f"{len(due)} to capture" * bool(due) + f", with {frames:,} frames" * bool(frames)
        self.totals.say("Reading…" if self._reading else totals)
        self.table.refresh()
