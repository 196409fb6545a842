"""pyqtgraph's plot, set up alike everywhere."""

from html import escape

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsPathItem, QSizePolicy, QStyleOptionGraphicsItem, QWidget

from gaitbench.bench.console.widgets import theme

VALUE_AXIS_PX = 66


class Curve(QGraphicsPathItem):
    """A thin line that breaks at NaN. Qt draws it alone, far quicker than pyqtgraph's curves."""

    def __init__(self, colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        super().__init__()
        self.setPen(QPen(QColor(colour), 0, style))

    def through(self, x: NDArray, y: NDArray, connect: str = "finite") -> None:
        self.setPath(pg.arrayToQPath(x, y, connect) if np.isfinite(y).any() else QPainterPath())


class Band(QGraphicsPathItem):
    """The area between two lines, behind all else. It breaks at NaN."""

    def __init__(self, colour: str) -> None:
        super().__init__()
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(QColor(colour).darker(220))
        self.setZValue(-1)

    def between(self, x: NDArray, low: NDArray, high: NDArray) -> None:
        path = QPainterPath()
        for part in np.ma.clump_unmasked(np.ma.masked_invalid(low)) if len(low) else ():
            around = np.r_[x[part], x[part][::-1]], np.r_[low[part], high[part][::-1]]
            path.addPath(pg.arrayToQPath(*around))
        self.setPath(path)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        # Smooth edges would take longer than all else in the window together.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        super().paint(painter, option, widget)


class PlotPanel(pg.PlotWidget):
    """Stays where the program puts it. Its size comes from the layout alone."""

    def __init__(self, x_label: str = "", y_label: str = "") -> None:
        super().__init__(enableMenu=False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(80, 50)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        for side, label in (("bottom", x_label), ("left", y_label)):
            axis = self.getAxis(side)
            axis.setPen(theme.FADED)
            axis.setTextPen(theme.MUTED)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=1, hideOverlappingLabels=True)
            if label:
                self.label(side, label)

    def label(self, side: str, text: str) -> None:
        self.getAxis(side).setLabel(escape(text), color=theme.MUTED)

    def curve(self, colour: str, **pen: object) -> pg.PlotCurveItem:
        curve = pg.PlotCurveItem(pen=pg.mkPen(colour, **pen), connect="finite")
        self.addItem(curve)
        return curve

    def line(self, colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> Curve:
        line = Curve(colour, style)
        self.addItem(line, ignoreBounds=True)
        return line

    def upright_line(self, colour: str) -> pg.InfiniteLine:
        line = pg.InfiniteLine(pen=colour)
        self.addItem(line, ignoreBounds=True)
        return line


class PicturePlot(PlotPanel):
    """An image with square pixels whose centres are at whole numbers, and row 0 on top."""

    def __init__(self) -> None:
        super().__init__()
        self.hideAxis("left")
        self.hideAxis("bottom")
        self.setAspectLocked(True)
        self.invertY(True)
        self.picture = pg.ImageItem()
        self.addItem(self.picture)
        self._shape: tuple[int, ...] = ()

    def put(self, indices: NDArray[np.uint8], colours: NDArray[np.uint8]) -> None:
        """Show an image of indices into 256 colours. One of a new size is shown whole."""
        self.picture.setImage(indices, autoLevels=False, levels=None, lut=colours)
        if indices.shape != self._shape:
            self._shape = indices.shape
            self.picture.setPos(-0.5, -0.5)
            self.show_whole()

    def show_whole(self) -> None:
        if self._shape:
            rows, cols = self._shape
            self.setRange(xRange=(-0.5, cols - 0.5), yRange=(-0.5, rows - 0.5), padding=0)

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if self.__dict__.get("_shape"):  # pyqtgraph resizes before `__init__` is through.
            self.show_whole()
