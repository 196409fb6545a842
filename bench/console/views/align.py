"""Aligning by hand, and trying any picture: the live camera, and figures to turn the knobs by."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox, QStackedWidget, QWidget

from gaitbench.bench.api import TEST_PATTERNS
from gaitbench.bench.api.calibration import Figures
from gaitbench.bench.api.capturing import StillPlacement
from gaitbench.bench.api.experiments import STATUS_MEANINGS, StillMoments, read_still
from gaitbench.bench.console import align_jobs, file_jobs
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Adjusted, Connected, Failure, Knobs, Subject
from gaitbench.bench.console.views.align_gauges import GaugeCard, MountsCard
from gaitbench.bench.console.views.align_plots import ExposurePlots
from gaitbench.bench.console.views.bench_view import BenchView
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    BigFigure,
    Card,
    Paragraph,
    button,
    choice,
    column,
    form,
    number_box,
    row,
    side_panel,
    tip,
)
from gaitbench.bench.console.widgets.files import ask_file, ask_output
from gaitbench.bench.console.widgets.values_table import ValuesTable
from gaitbench.bench.console.wording import figure

GREY = "grey level"
WHY_STRETCHED = (
    "A picture is stretched onto the modulator's window, which is taller than it is wide, so a "
    "disc shows as an ellipse. The moments are those of the picture as it was."
)
LONGEST_EXPOSURE_S = 2.0
"""Stop waits for the exposure under way, so a slip of the finger must not start a long one."""


class AlignView(BenchView):
    wrote = Signal(Path)

    def __init__(self, bench: BenchWorker, file_worker: FileWorker) -> None:
        super().__init__(bench)
        self._file_worker = file_worker
        self._pictures: dict[int, NDArray[np.float32]] = {}
        self.start = button("Start the camera", self._start, "primary")
        self.pattern = choice((*TEST_PATTERNS, GREY), action=self._choose)
        self.pattern.setMinimumContentsLength(8)
        self.pattern.setSizeAdjustPolicy(
            self.pattern.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.load = button("Load…", self._load)
        self.grey = QSpinBox(maximum=255, value=128)
        self.grey.setKeyboardTracking(False)
        self.slit_width, self.period = (
            QSpinBox(suffix=" px", minimum=least, maximum=2000) for least in (1, 2)
        )
        for box in (self.slit_width, self.period):
            box.setKeyboardTracking(False)
        self.mounts = MountsCard()
        self.placement = choice(get_args(StillPlacement), action=self._turn)
        self.placement.setToolTip(
            tip(f"fit takes what is lit, and fixed takes the whole picture. {WHY_STRETCHED}")
        )
        self.exposure = number_box(" ms", 3, 1e3 * LONGEST_EXPOSURE_S)
        self.exposure.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.auto = button("Auto", lambda: self._turn(auto_expose=True))
        self.angle = number_box("°", 2, 359.99)
        self.angle.setSingleStep(0.5)
        self.angle.setWrapping(True)
        self.measuring = QCheckBox("Follow contrast and focus")
        self.measuring.setChecked(True)
        self.measure = button("Measure", self._measure)
        self.save = button("Save image…", self._save)
        self.note = Paragraph(look="doubtful")
        self.save_moments = button("Save moments…", self._save_moments)
        self.contrast_card = GaugeCard("Contrast: turn the polarizer", np.fmax)
        self.focus_card = GaugeCard("Focus: move the camera", np.fmin)
        self.contrast, self.spot = self.contrast_card.figure, self.focus_card.figure
        self.transmission = BigFigure()
        self.values, self.outcome = ValuesTable(), Paragraph()
        self.plots = ExposurePlots(self.fourier.view)
        self._still: StillMoments | None = None
        self._lay_out()
        self._offer_sizes()

        for box in (self.grey, self.slit_width, self.period):
            box.valueChanged.connect(lambda _: self._turn())
        self.mounts.turned.connect(lambda: self._turn(mounts=self.mounts.mounts))
        self.exposure.valueChanged.connect(lambda ms: self._turn(exposure_s=ms / 1e3))
        self.angle.valueChanged.connect(lambda deg: self._turn(angle_deg=deg))
        self.measuring.toggled.connect(self._toggle_measuring)
        bench.changed.connect(self._enable)
        bench.hear(Connected, self._set_limits)
        bench.hear(Adjusted, self._read_back)
        bench.hear(Figures, self._show_figures)

    def redraw(self) -> None:
        self.lcd.redraw()
        if self.fourier.redraw() and (seen := self.fourier.seen):
            self.plots.draw(seen)
            self.save.setEnabled(True)

    def load_picture(self, path: Path) -> None:
        self._file_worker.submit(partial(read_still, path), partial(self._loaded, path))

    @property
    def _subject(self) -> Subject:
        picture = self._pictures.get(self.pattern.currentIndex())
        if picture is not None:
            return picture
        pattern = TEST_PATTERNS.get(self.pattern.currentText())
        if pattern is None:
            return self.grey.value()
        return replace(
            pattern,
            width_px=pattern.width_px and self.slit_width.value(),
            period_px=pattern.period_px and self.period.value(),
        )

    def _lay_out(self) -> None:
        self._form = knobs = form(
            ("Show", row((self.pattern, 1), self.load)),
            ("Grey level", self.grey),
            ("Width", self.slit_width),
            ("Period", self.period),
            ("Placement", self.placement),
            ("Exposure", row((self.exposure, 1), self.auto)),
            ("Polarizer", self.angle),
        )
        results = row(self.measure, self.save)
        controls = Card("Controls", self.start, knobs, self.measuring, results, self.note)
        self.save.setEnabled(False)
        self._figures = QWidget()
        self._figures.setLayout(column((self.contrast_card, 1), (self.focus_card, 1), self.mounts))
        self._moments = Card(
            "Moments",
            self.outcome,
            (self.values, 1),
            Paragraph(WHY_STRETCHED, "muted"),
            beside=(STRETCH, self.save_moments),
        )
        self._light = Card("Share of a lit panel's light", (self.transmission, 1))
        self._results = QStackedWidget()
        for page in (self._figures, self._moments, self._light):
            self._results.addWidget(page)
        top = row((self.fourier, 1), side_panel(self._results))
        main = column((top, 5), (self.plots, 2))
        self.setLayout(row(side_panel(controls, (self.lcd, 1), characters=42), (main, 1)))

    def _start(self) -> None:
        self.contrast_card.restart()
        self.focus_card.restart()
        self._results.setCurrentWidget(self._figures)
        # A picture's transform shows best at the calibrated exposure, which clips its centre.
        is_picture = self.pattern.currentIndex() in self._pictures
        job = partial(align_jobs.align, knobs=self._knobs(auto_expose=not is_picture))
        self._bench.start("aligning", job, self._ended)

    def _ended(self, _: object) -> None:
        self._clear_figures()
        self._read_back(Adjusted(math.nan, math.nan))

    def _knobs(self, **turned: Any) -> Knobs:
        placement = cast(StillPlacement, self.placement.currentText())
        return Knobs(self._subject, placement, self.measuring.isChecked(), **turned)

    def _turn(self, **turned: Any) -> None:
        if self._bench.activity == "aligning":
            self._bench.turn(self._knobs(**turned))

    def _choose(self) -> None:
        self._offer_sizes()
        self._enable()
        self._turn()

    def _offer_sizes(self) -> None:
        """Show the boxes that the chosen pattern has, at its usual sizes."""
        is_picture = self.pattern.currentIndex() in self._pictures
        pattern = None if is_picture else TEST_PATTERNS.get(self.pattern.currentText())
        sizes = (pattern.width_px, pattern.period_px) if pattern else (0, 0)
        for box, size in zip((self.slit_width, self.period), sizes, strict=True):
            self._form.setRowVisible(box, bool(size))
            with QSignalBlocker(box):
                box.setValue(size)
        self._form.setRowVisible(self.grey, not (pattern or is_picture))

    def _load(self) -> None:
        if path := ask_file(self, "Show a picture"):
            self.load_picture(path)

    def _loaded(self, path: Path, picture: NDArray[np.float32]) -> None:
        self._pictures[self.pattern.count()] = picture
        self.pattern.addItem(path.name)
        self.pattern.setCurrentIndex(self.pattern.count() - 1)
        if self._bench.free:
            self._start()

    def _measure(self) -> None:
        job = partial(align_jobs.measure_shown, knobs=self._knobs())
        self._bench.start("measuring", job, partial(self._measured, self.pattern.currentText()))

    def _measured(self, name: str, result: StillMoments | float | Failure) -> None:
        if isinstance(result, float):
            self.transmission.setText(figure(100 * result, "{:.3g}%"))
            self._results.setCurrentWidget(self._light)
        elif isinstance(result, StillMoments):
            meaning = STATUS_MEANINGS.get(result.status, "")
            self.outcome.say(f"{name}: {result.status}. {meaning}", "bad" if meaning else "good")
            self.values.show_moments(result.rows())
            self._still = result
            self._results.setCurrentWidget(self._moments)

    def _save(self) -> None:
        seen = self.fourier.seen
        if seen and (chosen := ask_output(self, "Camera image", Path("camera.png"))):
            job = partial(file_jobs.save_counts, seen.counts, *chosen)
            self._file_worker.submit(job, self.wrote.emit)

    def _save_moments(self) -> None:
        if self._still and (chosen := ask_output(self, "Moments", Path("moments.csv"))):
            out, force = chosen
            job = partial(self._still.write_csv, out, force=force)
            self._file_worker.submit(job, lambda _: self.wrote.emit(out))

    def _toggle_measuring(self) -> None:
        self._clear_figures()
        self._turn()

    def _enable(self) -> None:
        aligning, connected = self._bench.activity == "aligning", self._bench.connected
        self.start.setEnabled(self._bench.free and not aligning)
        self.measure.setEnabled(self._bench.free)
        self.mounts.setEnabled(aligning)
        self.placement.setEnabled(not isinstance(self._subject, int))
        self.exposure.setEnabled(aligning)
        self.auto.setEnabled(aligning)
        self.angle.setEnabled(aligning and connected is not None and connected.can_turn)

    def _set_limits(self, connected: Connected) -> None:
        longest_s = min(connected.sensor.max_exposure_s, LONGEST_EXPOSURE_S)
        self.exposure.setRange(1e3 * connected.sensor.min_exposure_s, 1e3 * longest_s)
        self.plots.set_range(connected.sensor.max_counts)
        knob = "polarizer" if "polarizer" in connected.devices else "laser's polarization"
        self.contrast_card.title.say(f"Contrast: turn the {knob}")
        self.mounts.reset()
        self.mounts.setVisible(connected.has_mounts)

    def _read_back(self, adjusted: Adjusted) -> None:
        _set_quietly(self.exposure, 1e3 * adjusted.exposure_s)
        _set_quietly(self.angle, adjusted.angle_deg)

    def _clear_figures(self) -> None:
        """A figure that is no longer measured must not look live."""
        self.contrast.setText("–")
        self.spot.setText("–")
        self.note.say("")

    def _show_figures(self, figures: Figures) -> None:
        if not self.measuring.isChecked():
            return
        contrast, focus = self.contrast_card, self.focus_card
        contrast.add(figures.contrast, _ratio(figures.contrast))
        contrast.remark.say(f"Higher is better. Best so far: {_ratio(contrast.best)}.")
        focus.add(figures.spot_px, figure(figures.spot_px, "{:.1f} px"))
        focus.remark.say(
            "The diameter that holds half the light. "
            f"Best so far: {figure(focus.best, '{:.1f}')}. Ideal: {figures.ideal_spot_px:.1f}."
        )
        self.note.say(figures.note)


def _ratio(contrast: float) -> str:
    return figure(contrast, "{:.1f}:1" if contrast < 10 else "{:.0f}:1")


def _set_quietly(box: QDoubleSpinBox, value: float) -> None:
    """Show a value, or that it is unknown, without asking the bench for it."""
    with QSignalBlocker(box):
        box.setSpecialValueText("" if math.isfinite(value) else "–")
        box.setValue(value if math.isfinite(value) else box.minimum())
