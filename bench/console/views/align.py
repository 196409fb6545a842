"""Aligning by hand: a test pattern, the live camera, and figures to turn the knobs by."""

import math
from functools import partial

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox

from gaitbench.bench.api import TEST_PATTERNS
from gaitbench.bench.api.calibration import Figures
from gaitbench.bench.console import bench_jobs
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.messages import Adjusted, Connected, Knobs, Seen
from gaitbench.bench.console.views.bench_view import BenchView
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    BigFigure,
    Caption,
    Card,
    Paragraph,
    button,
    choice,
    column,
    form,
    legend,
    number_box,
    row,
    side_panel,
)
from gaitbench.bench.console.widgets.plots import Plot
from gaitbench.bench.console.wording import figure

BINS = 64
PROFILE_REACH_PX = 60
LONGEST_EXPOSURE_S = 2.0
"""Stop waits for the exposure under way, so a slip of the finger must not start a long one."""


class AlignView(BenchView):
    def __init__(self, bench: BenchWorker) -> None:
        super().__init__(bench)
        self.start = button("Start the camera", self._start, "primary")
        self.pattern = choice(TEST_PATTERNS, action=self._turn)
        self.exposure = number_box(" ms", 3, 1e3 * LONGEST_EXPOSURE_S)
        self.exposure.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.auto = button("Auto", lambda: self._turn(auto_expose=True))
        self.angle = number_box("°", 2, 359.99)
        self.angle.setSingleStep(0.5)
        self.angle.setWrapping(True)
        self.measuring = QCheckBox("Measure contrast and focus")
        self.measuring.setChecked(True)
        self.note = Paragraph(look="doubtful")
        self.contrast, self.spot = BigFigure(), BigFigure()
        self.best_contrast, self.best_spot = Caption(), Caption()
        self._best = math.nan, math.nan
        self._build_plots()
        self._lay_out()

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
            self._draw_histogram(seen)
            self._draw_profiles(seen)

    def _build_plots(self) -> None:
        self.histogram_plot = Plot("counts", "pixels")
        self.histogram = self.histogram_plot.curve(theme.BLUE)
        self.histogram.setFillLevel(-0.3)
        self.histogram.setBrush(theme.BLUE + "50")
        self.histogram_plot.setYRange(-0.3, 6.3, padding=0)
        decades = [(0, "1"), (2, "100"), (4, "10⁴"), (6, "10⁶")]
        self.histogram_plot.getAxis("left").setTicks([decades])
        self.saturation = self.histogram_plot.upright_line(theme.RED)
        self.profile_plot = Plot("pixels from the cross", "counts")
        self.profile_plot.setXRange(-PROFILE_REACH_PX, PROFILE_REACH_PX, padding=0)
        self.across, self.down = map(self.profile_plot.curve, (theme.BLUE, theme.AMBER))
        self.on_peak = QCheckBox("Follow the peak")
        self.on_peak.setToolTip("Or drag the lines in the picture.")
        self.on_peak.setChecked(True)
        self.cross = [
            pg.InfiniteLine(angle=angle, movable=True, pen=colour + "70")
            for angle, colour in ((90, theme.AMBER), (0, theme.BLUE))
        ]
        for line in self.cross:
            line.sigDragged.connect(lambda: self.on_peak.setChecked(False))
            line.hide()
            self.fourier.view.addItem(line, ignoreBounds=True)

    def _lay_out(self) -> None:
        knobs = form(
            ("Pattern", self.pattern),
            ("Exposure", row((self.exposure, 1), self.auto)),
            ("Polarizer", self.angle),
        )
        controls = Card("Controls", self.start, knobs, self.measuring, self.note)
        key = legend(("— row", theme.BLUE), ("— column", theme.AMBER))
        plots = row(
            (Card("Histogram", (self.histogram_plot, 1)), 2),
            (Card("Profiles", (self.profile_plot, 1), beside=(STRETCH, *key, self.on_peak)), 3),
        )
        for caption in (self.best_contrast, self.best_spot):
            caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        figures = column(
            (Card("Contrast: turn the polarizer", (self.contrast, 1), self.best_contrast), 1),
            (Card("Focus: move the camera", (self.spot, 1), self.best_spot), 1),
        )
        main = column((row((self.fourier, 5), (figures, 4)), 2), (plots, 1))
        self.setLayout(row(side_panel(controls, (self.lcd, 1), characters=38), (main, 1)))

    def _start(self) -> None:
        self._best = math.nan, math.nan
        knobs = Knobs(self.pattern.currentText(), self.measuring.isChecked(), auto_expose=True)
        self._bench.start("aligning", partial(bench_jobs.align, knobs=knobs), self._ended)

    def _ended(self, _: object) -> None:
        self._clear_figures()
        self._read_back(Adjusted(math.nan, math.nan))

    def _turn(
        self,
        exposure_s: float | None = None,
        angle_deg: float | None = None,
        auto_expose: bool = False,
    ) -> None:
        if self._bench.activity == "aligning":
            pattern, measuring = self.pattern.currentText(), self.measuring.isChecked()
            self._bench.turn(Knobs(pattern, measuring, exposure_s, angle_deg, auto_expose))

    def _toggle_measuring(self) -> None:
        self._clear_figures()
        self._turn()

    def _enable(self) -> None:
        aligning, connected = self._bench.activity == "aligning", self._bench.connected
        self.start.setEnabled(self._bench.free and not aligning)
        self.exposure.setEnabled(aligning)
        self.auto.setEnabled(aligning)
        self.angle.setEnabled(aligning and connected is not None and connected.can_turn)

    def _set_limits(self, connected: Connected) -> None:
        longest_s = min(connected.sensor.max_exposure_s, LONGEST_EXPOSURE_S)
        self.exposure.setRange(1e3 * connected.sensor.min_exposure_s, 1e3 * longest_s)
        self.saturation.setValue(connected.sensor.max_counts)
        self.histogram_plot.setXRange(0, connected.sensor.max_counts, padding=0.03)
        self.profile_plot.setYRange(0, connected.sensor.max_counts, padding=0.05)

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
        self._best = (
            np.fmax(self._best[0], figures.contrast),
            np.fmin(self._best[1], figures.spot_px),
        )
        self.contrast.setText(_ratio(figures.contrast))
        self.spot.setText(figure(figures.spot_px, "{:.1f} px"))
        self.best_contrast.say(f"higher is better; best so far {_ratio(self._best[0])}")
        best, ideal = figure(self._best[1], "{:.1f}"), figures.ideal_spot_px
        self.best_spot.say(f"spot width; best so far {best}, ideal {ideal:.1f}")
        self.note.say(figures.note)

    def _draw_histogram(self, seen: Seen) -> None:
        top = seen.saturation_counts
        self.saturation.setValue(top)
        edges = np.linspace(0, top * BINS / (BINS - 1), BINS + 1)
        clipped = np.minimum(seen.counts, math.ceil(top) + 1)
        pixels = cv2.calcHist([clipped], [0], None, [BINS], [0, edges[-1]]).ravel()
        self.histogram.setData(edges, np.log10(pixels.clip(0.5)), stepMode="center")

    def _draw_profiles(self, seen: Seen) -> None:
        counts = seen.counts
        if self.on_peak.isChecked():
            # The median hides hot pixels, and the blur finds the middle of a saturated spot.
            peak = cv2.minMaxLoc(cv2.blur(cv2.medianBlur(counts, 3), (7, 7)))[3]
            for line, at in zip(self.cross, peak, strict=True):
                line.setValue(at)
        col, row_ = (
            int(np.clip(round(line.value()), 0, size - 1))
            for line, size in zip(self.cross, counts.shape[::-1], strict=True)
        )
        for curve, profile, middle in (
            (self.across, counts[row_], col),
            (self.down, counts[:, col], row_),
        ):
            offsets = np.arange(len(profile)) - middle
            near = abs(offsets) <= PROFILE_REACH_PX
            curve.setData(offsets[near], profile[near].astype(float))
        for line in self.cross:
            line.show()


def _ratio(contrast: float) -> str:
    return figure(contrast, "{:.1f}:1" if contrast < 10 else "{:.0f}:1")


def _set_quietly(box: QDoubleSpinBox, value: float) -> None:
    """Show a value, or that it is unknown, without asking the bench for it."""
    with QSignalBlocker(box):
        box.setSpecialValueText("" if math.isfinite(value) else "–")
        box.setValue(value if math.isfinite(value) else box.minimum())
