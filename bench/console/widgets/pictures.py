"""The two pictures of the bench: what the LCD shows, and what the camera sees."""

import cv2
import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainterPath

from gaitbench.bench.console.messages import Seen, Shown
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import STRETCH, Caption, Card, choice, legend, row
from gaitbench.bench.console.widgets.plots import Picture

SATURATED = 255
"""The index of the colour that only saturated pixels get."""
LOG_KNEE = 1 / 500
"""The log scale turns linear below this part of the range, where there is only noise."""
ZOOM_STEP_PX = 32


def colour_indices(seen: Seen, *, log: bool) -> NDArray[np.uint8]:
    """Spread the counts from the background to saturation over the colours."""
    top = int(np.ceil(seen.saturation_counts))
    floor = min(np.percentile(seen.counts[::8, ::8], 20), top / 2)
    levels = ((np.arange(top + 1) - floor) / (top - floor)).clip(0)
    if log:
        levels = np.log1p(levels / LOG_KNEE) / np.log1p(1 / LOG_KNEE)
    table = (levels * (SATURATED - 1)).astype(np.uint8)
    table[top] = SATURATED
    return table.take(seen.counts, mode="clip")


def _open_cross() -> QPainterPath:
    """It leaves the pixels at its middle in sight."""
    cross = QPainterPath()
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        cross.moveTo(0.2 * x, 0.2 * y)
        cross.lineTo(0.5 * x, 0.5 * y)
    return cross


class PatternCard(Card):
    """The LCD, with lit pixels bright whichever grey level lights them."""

    def __init__(self, *, zoomed: bool = False) -> None:
        self.view, self.caption = Picture(), Caption("No pattern yet")
        super().__init__("LCD", (self.view, 1), self.caption)
        self._zoomed, self._reach = zoomed, (0, 0)
        self._shown: Shown | None = None
        self._stale = False

    def take(self, shown: Shown | None) -> None:
        self._shown, self._stale = shown, True

    def zoom_anew(self) -> None:
        self._reach = (0, 0)

    def redraw(self) -> None:
        if not self._stale:
            return
        self._stale, shown = False, self._shown
        self.view.picture.setVisible(shown is not None)
        if shown is None:
            self.caption.say("No pattern")
            return
        lit = (np.arange(256) - shown.dark_level) / ((shown.lit_level - shown.dark_level) or 1)
        colours = (np.outer(lit.clip(0, 1), [200, 206, 214]) + 8).astype(np.uint8)
        grey = self._middle(shown) if self._zoomed else shown.grey
        self.view.put(grey, colours)
        part = "" if grey.shape == shown.grey.shape else "the middle of "
        self.caption.say(f"{part}{shown.grey.shape[1]} × {shown.grey.shape[0]} pixels")

    def _middle(self, shown: Shown) -> NDArray[np.uint8]:
        """Cut away the dark border. The cut only ever widens, so that the picture holds still."""
        rows, cols = shown.grey.shape
        left, top, width, height = cv2.boundingRect((shown.grey != shown.dark_level).view(np.uint8))
        if width:
            spans = (
                (rows // 2 - top, top + height - rows // 2),
                (cols // 2 - left, left + width - cols // 2),
            )
            down, across = ((max(span) // ZOOM_STEP_PX + 1) * ZOOM_STEP_PX for span in spans)
            self._reach = max(self._reach[0], down), max(self._reach[1], across)
        down, across = self._reach if self._reach[0] else (rows, cols)
        return shown.grey[
            max(rows // 2 - down, 0) : rows // 2 + down,
            max(cols // 2 - across, 0) : cols // 2 + across,
        ]


class FourierCard(Card):
    """An exposure, with its saturated pixels, the axis and the samples marked.

    The wheel zooms, dragging pans, and a double click shows it whole again.
    """

    def __init__(self) -> None:
        self.view, self.caption = Picture(), Caption("No exposure yet")
        self.scale = choice(("log", "linear"), action=lambda: self.take(self.seen))
        self._key = legend(("+ axis", theme.TEXT), ("● samples", theme.PINK), ("", theme.RED))
        super().__init__(
            "Fourier plane",
            (self.view, 1),
            row((self.caption, 1), *self._key[:2]),
            beside=(STRETCH, self._key[2], self.scale),
        )
        self.view.setMouseEnabled(True, True)
        self.view.scene().sigMouseClicked.connect(self._clicked)
        self._colours = pg.colormap.get("viridis").getLookupTable(nPts=256, alpha=False)
        self._colours[SATURATED] = 255, 30, 30
        self.axis = pg.ScatterPlotItem(symbol=_open_cross(), size=30, pen="white", brush=None)
        self.samples = pg.ScatterPlotItem(size=6, pen="black", brush=theme.PINK)
        for item in (self.samples, self.axis):
            self.view.addItem(item)
        self.seen: Seen | None = None
        self._marks = np.empty((0, 2))
        self._mark(self._marks)
        self._stale = False

    def take(self, seen: Seen | None) -> None:
        self.seen, self._stale = seen, True

    def redraw(self) -> bool:
        """Draw the newest exposure, and return whether there was a new one."""
        if not self._stale:
            return False
        self._stale, seen = False, self.seen
        self.view.picture.setVisible(seen is not None)
        marks = seen.marks if seen else np.empty((0, 2))
        if not np.array_equal(marks, self._marks):
            self._mark(marks)
        if seen is None:
            self.caption.say("No exposure")
            self._key[2].say("")
            return False
        indices = colour_indices(seen, log=self.scale.currentText() == "log")
        self.view.put(indices, self._colours)
        saturated = np.count_nonzero(indices == SATURATED)
        self._key[2].say(f"■ {saturated:,} saturated" if saturated else "")
        peak = seen.counts.max() / seen.saturation_counts
        self.caption.say(f"{seen.exposure_s * 1e3:.4g} ms, peak {peak:.0%}")
        return True

    def _mark(self, marks: NDArray[np.float64]) -> None:
        self._marks = marks
        self._key[0].setVisible(len(marks) > 0)
        self._key[1].setVisible(len(marks) > 1)
        self.samples.setData(*marks[1:].T)
        self.axis.setData(*marks[:1].T)

    def _clicked(self, click: MouseClickEvent) -> None:
        if click.double() and click.button() == Qt.MouseButton.LeftButton:
            self.view.show_whole()
