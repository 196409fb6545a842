"""A calibration routine's plots."""

from html import escape
from itertools import cycle

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt

from gaitbench.bench.api.calibration import Map, Sweep
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import tip
from gaitbench.bench.console.widgets.plots import PlotPanel


def plot_of(evidence: Sweep | Map) -> PlotPanel:
    plot = _sweep(evidence) if isinstance(evidence, Sweep) else _map(evidence)
    plot.setTitle(escape(evidence.title), color=theme.TEXT, size="9pt")
    plot.setToolTip(tip(evidence.caption))
    return plot


def _sweep(sweep: Sweep) -> PlotPanel:
    plot = PlotPanel(sweep.x_label, sweep.y_label)
    plot.setLogMode(y=sweep.log_y)
    if len(sweep.series) > 1:
        plot.addLegend(offset=(-4, 4), labelTextColor=theme.MUTED, brush=theme.CARD + "b0")
    for series, colour in zip(sweep.series, cycle(theme.SERIES)):
        points = {"pen": None, "symbol": "o", "symbolSize": 5, "symbolPen": None}
        style = {"pen": colour} if series.style == "line" else {**points, "symbolBrush": colour}
        x, y = series.x.astype(float), series.y.astype(float)
        plot.plot(x, y, name=escape(series.label), antialias=True, **style)
    for name, at in sweep.marks.items():
        line = pg.InfiniteLine(at, pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine))
        pg.InfLineLabel(line, name.replace("{", "{{").replace("}", "}}"), position=0.5)
        plot.addItem(line)
    return plot


def _map(image: Map) -> PlotPanel:
    plot = PlotPanel(image.axes_unit)
    values = image.values.astype(np.float32)
    rows, cols = values.shape
    left, right, bottom, top = image.extent or (0, cols, rows, 0)
    item = pg.ImageItem(values, levels=(0, 1))
    item.setRect(QRectF(left, top, right - left, bottom - top))
    plot.addItem(item)
    plot.setAspectLocked(True)
    plot.invertY(bottom > top)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    if image.signed:
        low, high = -max(-low, high), max(-low, high)
    plot.getPlotItem().addColorBar(
        item,
        colorMap="CET-D1" if image.signed else "viridis",
        values=(low, high if high > low else low + 1),
        label=escape(image.label),
        interactive=False,
        colorMapMenu=False,
        width=12,
    )
    return plot
