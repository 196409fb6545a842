"""The histogram of an exposure, and its profiles through the peak or through two lines."""

import math

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QCheckBox, QWidget

from gaitbench.bench.console.messages import Seen
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import STRETCH, Card, legend, row
from gaitbench.bench.console.widgets.plots import PicturePlot, PlotPanel

BINS = 64
PROFILE_REACH_PX = 60


class ExposurePlots(QWidget):
    def __init__(self, picture: PicturePlot) -> None:
        super().__init__()
        self.histogram_plot = PlotPanel("counts", "pixels")
        self.histogram = self.histogram_plot.curve(theme.BLUE)
        self.histogram.setFillLevel(-0.3)
        self.histogram.setBrush(theme.BLUE + "50")
        self.histogram_plot.setYRange(-0.3, 6.3, padding=0)
        decades = [(0, "1"), (2, "100"), (4, "10⁴"), (6, "10⁶")]
        self.histogram_plot.getAxis("left").setTicks([decades])
        self.saturation = self.histogram_plot.upright_line(theme.MUTED)
        self.profile_plot = PlotPanel("pixels from the cross", "counts")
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
            picture.addItem(line, ignoreBounds=True)
        key = legend(("— row", theme.BLUE), ("— column", theme.AMBER))
        histogram = Card("Histogram", (self.histogram_plot, 1))
        profiles = Card("Profiles", (self.profile_plot, 1), beside=(STRETCH, *key, self.on_peak))
        self.setLayout(row((histogram, 2), (profiles, 3)))

    def set_range(self, max_counts: int) -> None:
        self.saturation.setValue(max_counts)
        self.histogram_plot.setXRange(0, max_counts, padding=0.03)
        self.profile_plot.setYRange(0, max_counts, padding=0.05)

    def draw(self, seen: Seen) -> None:
        self._draw_histogram(seen)
        self._draw_profiles(seen)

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
