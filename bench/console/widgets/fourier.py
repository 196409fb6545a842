"""The camera's picture of the Fourier plane, with its scale, its colour bar and its marks."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike, NDArray
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from gaitbench.bench.console.messages import Seen
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import STRETCH, Caption, Card, Text, choice, legend, row
from gaitbench.bench.console.widgets.plots import PicturePlot

SATURATED = 255
"""The index of the colour that only saturated pixels get."""
LOG_KNEE = 1 / 500
"""The log scale turns linear below this part of the range, where there is only noise."""
LONGEST_SCALE_BAR_PX = 130


def background_of(seen: Seen) -> float:
    return min(float(np.percentile(seen.counts[::8, ::8], 20)), seen.saturation_counts / 2)


def colour_indices(seen: Seen, *, log: bool) -> NDArray[np.uint8]:
    """Spread the counts from the background to saturation over the colours."""
    top, floor = math.ceil(seen.saturation_counts), background_of(seen)
    levels = _on_scale((np.arange(top + 1) - floor) / (top - floor), log=log)
    table = (levels * (SATURATED - 1)).astype(np.uint8)
    table[top] = SATURATED
    return table.take(seen.counts, mode="clip")


def _on_scale(shares: ArrayLike, *, log: bool) -> NDArray[np.float64]:
    levels = np.maximum(shares, 0)
    return np.log1p(levels / LOG_KNEE) / np.log1p(1 / LOG_KNEE) if log else levels


def _round_below(most: float) -> float:
    """The largest of 1, 2, 5, 10, 20, ... that is at most this."""
    decade = 10 ** math.floor(math.log10(most))
    return next(step * decade for step in (5, 2, 1) if step * decade <= most * 1.001)


def _open_cross() -> QPainterPath:
    """It leaves the pixels at its middle in sight."""
    cross = QPainterPath()
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        cross.moveTo(0.2 * x, 0.2 * y)
        cross.lineTo(0.5 * x, 0.5 * y)
    return cross


class ColourBar(QWidget):
    """Labelled in counts above the background."""

    def __init__(self, colours: NDArray[np.uint8]) -> None:
        super().__init__()
        downwards = colours[SATURATED - 1 :: -1].tobytes()
        self._gradient = QImage(downwards, 1, SATURATED, 3, QImage.Format.Format_RGB888).copy()
        self.ticks: dict[int, float] = {}
        """Each count's height on the bar, from 0 to 1."""
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("00000") + 14)

    def span(self, counts: float, *, log: bool) -> None:
        if log:
            marked = [0, *(10**n for n in range(1, 5) if counts / 500 < 10**n < counts)]
        else:
            marked = list(range(0, int(counts), max(1, int(_round_below(counts / 3)))))
        heights = _on_scale(np.divide(marked, counts), log=log).round(2).tolist()
        if (ticks := dict(zip(marked, heights, strict=True))) != self.ticks:
            self.ticks = ticks
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.ticks:
            return
        line = self.fontMetrics().height()
        bar = QRect(0, 3 * line // 2, 10, self.height() - 2 * line)
        with QPainter(self) as painter:
            painter.drawImage(bar, self._gradient)
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(0, line - 3, "counts")
            for counts, height in self.ticks.items():
                y = round(bar.bottom() - height * bar.height())
                painter.drawLine(bar.right(), y, bar.right() + 3, y)
                painter.drawText(bar.right() + 5, y + line // 3, str(counts))


class ScaledPicture(PicturePlot):
    """A picture with a bar that gives its scale, however far it is zoomed."""

    cycles_per_mm = 0.0
    """What one of its pixels spans."""

    def scale_bar(self) -> tuple[float, float]:
        """Return a round spatial frequency, and its length on the screen."""
        per_screen_px = self.cycles_per_mm * self.getViewBox().viewPixelSize()[0]
        frequency = _round_below(LONGEST_SCALE_BAR_PX * per_screen_px)
        return frequency, frequency / per_screen_px

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if not (self.cycles_per_mm and self.picture.isVisible()):
            return
        frequency, length = self.scale_bar()
        text, metrics = f"{frequency:g} cycle{'s' * (frequency != 1)}/mm", self.fontMetrics()
        shown = self.picture.sceneBoundingRect() & self.getViewBox().sceneBoundingRect()
        box = QRectF(0, 0, max(length, metrics.horizontalAdvance(text)) + 12, metrics.height() + 12)
        box.moveBottomLeft(shown.bottomLeft())
        painter.fillRect(box, QColor(0, 0, 0, 150))
        painter.fillRect(QRectF(box.left() + 6, box.bottom() - 7, length, 3), QColor("white"))
        painter.setPen(QColor("white"))
        painter.drawText(box.adjusted(6, 2, 0, 0), Qt.AlignmentFlag.AlignTop, text)


class FourierCard(Card):
    """An exposure. The wheel zooms, dragging pans, and a double click shows it whole again.

    Saturated pixels are white, since a sound exposure may have some, and red if they `spoil` it.
    """

    def __init__(self) -> None:
        self._colours = pg.colormap.get("viridis").getLookupTable(nPts=256, alpha=False)
        self.view, self.colour_bar = ScaledPicture(), ColourBar(self._colours)
        self.caption, self.full = Caption("No exposure yet"), Text()
        self.scale = choice(("log", "linear"), action=lambda: self.take(self.seen, self._spoilt))
        self._key = legend(("+ axis", theme.TEXT), ("● samples", theme.PINK))
        super().__init__(
            "Fourier plane",
            (row((self.view, 1), self.colour_bar), 1),
            row((self.caption, 1), self.full),
            beside=(STRETCH, *self._key, self.scale),
        )
        self.view.setMouseEnabled(True, True)
        self.view.scene().sigMouseClicked.connect(self._clicked)
        self.axis = pg.ScatterPlotItem(symbol=_open_cross(), size=36, pen="white", brush=None)
        self.samples = pg.ScatterPlotItem(size=5, pen="black", brush=theme.PINK)
        for item in (self.samples, self.axis):
            self.view.addItem(item, ignoreBounds=True)
        self.spot_labels: list[pg.TextItem] = []
        self.seen: Seen | None = None
        self._stale = self._spoilt = False
        self._mark([], [])

    def take(self, seen: Seen | None, spoilt: bool = False) -> None:
        self.seen, self._spoilt, self._stale = seen, spoilt, True

    def redraw(self) -> bool:
        """Draw the newest exposure, and return whether there was a new one."""
        if not self._stale:
            return False
        self._stale, seen = False, self.seen
        self.view.picture.setVisible(seen is not None)
        marks = ([seen.axis] if seen.axis else [], seen.samples.tolist()) if seen else ([], [])
        if marks != self._marks:
            self._mark(*marks)
        self._label_spots(seen.spots if seen else ())
        if seen is None:
            self.caption.say("No exposure")
            self.full.say("")
            return False
        log = self.scale.currentText() == "log"
        indices = colour_indices(seen, log=log)
        self._colours[SATURATED] = theme.rgb(theme.RED if self._spoilt else "white")
        self.view.cycles_per_mm = seen.cycles_per_mm
        self.view.put(indices, self._colours)
        self.colour_bar.span(seen.saturation_counts - background_of(seen), log=log)
        full = np.count_nonzero(indices == SATURATED)
        word, look = ("saturated", "bad") if self._spoilt else ("px at full scale", "")
        self.full.say(f"■ {full:,} {word}" if full else "", look)
        peak = min(seen.counts.max() / seen.saturation_counts, 1)
        self.caption.say(f"{seen.exposure_s * 1e3:.4g} ms, peak {peak:.0%}")
        return True

    def _label_spots(self, spots: Sequence[tuple[float, float, str]]) -> None:
        while len(self.spot_labels) < len(spots):
            self.spot_labels.append(pg.TextItem(color="white", anchor=(0.5, 0.5), fill="#0009"))
            self.view.addItem(self.spot_labels[-1], ignoreBounds=True)
        for slot, label in enumerate(self.spot_labels):
            label.setVisible(slot < len(spots))
        for label, (across, down, text) in zip(self.spot_labels, spots, strict=False):
            label.setText(text)
            label.setPos(across, down)

    def _mark(self, *marks: list) -> None:
        self._marks = marks
        for points, item, key in zip(marks, (self.axis, self.samples), self._key, strict=True):
            key.setVisible(bool(points))
            item.setData(*np.reshape(points, (-1, 2)).T)

    def _clicked(self, click: MouseClickEvent) -> None:
        if click.double() and click.button() == Qt.MouseButton.LeftButton:
            self.view.show_whole()
