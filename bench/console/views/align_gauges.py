"""Align's two figures with their recent history, and the knobs of a simulated bench."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox

from gaitbench.bench.api.calibration import Mounts
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import BigFigure, Card, Paragraph, form, row
from gaitbench.bench.console.widgets.plots import PlotPanel

TRACE_READINGS = 60
"""Half a minute: long enough to turn a knob through its best place and back."""


class GaugeCard(Card):
    """A figure to turn a knob by, with a trace that shows whether the last turn helped."""

    def __init__(self, title: str, best_of: Callable[[float, float], float]) -> None:
        self.figure, self.remark, self._plot = BigFigure(), Paragraph(look="muted"), PlotPanel()
        super().__init__(title, (row((self.figure, 1), (self._plot, 1)), 1), self.remark)
        self._plot.hideAxis("bottom")
        self.trace = self._plot.curve(theme.BLUE, width=2)
        self._best_of, self._readings = best_of, deque[float](maxlen=TRACE_READINGS)
        self.best = math.nan

    def restart(self) -> None:
        self._readings.clear()
        self.best = math.nan
        self.trace.clear()

    def add(self, reading: float, text: str) -> None:
        self._readings.append(reading)
        self.best = float(self._best_of(self.best, reading))
        self.figure.setText(text)
        if not math.isnan(self.best):
            self.trace.setData(np.array(self._readings))
            self._plot.setXRange(0, max(len(self._readings), TRACE_READINGS / 4), padding=0)
            self._plot.setYRange(0, 1.1 * np.nanmax([self.best, *self._readings]), padding=0)


class MountsCard(Card):
    """What a hand would turn on a real bench. Each counts from where the profile put it."""

    turned = Signal()

    def __init__(self) -> None:
        self.focus = self._box(" mm", 30, 0.5, "Along the beam. Positive is away from the lens.")
        self.across = self._box(" mm", 5, 0.05, "Sideways. The picture moves the other way.")
        self.down = self._box(" mm", 5, 0.05, "Downwards. The picture moves the other way.")
        self.filter = self._box(" OD", 4, 0.1, "Optical density to add. Negative removes some.")
        first = form(("Focus", self.focus), ("Filter", self.filter))
        second = form(("Across", self.across), ("Down", self.down))
        super().__init__("The simulated bench's knobs", row(first, second))
        self._boxes = self.focus, self.across, self.down, self.filter
        for box in self._boxes:
            box.valueChanged.connect(lambda _: self.turned.emit())

    @property
    def mounts(self) -> Mounts:
        focus_mm, across_mm, down_mm, density = (box.value() for box in self._boxes)
        return Mounts(1e-3 * focus_mm, 1e-3 * across_mm, 1e-3 * down_mm, density)

    def reset(self) -> None:
        for box in self._boxes:
            with QSignalBlocker(box):
                box.setValue(0)

    @staticmethod
    def _box(unit: str, reach: float, step: float, tip: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(suffix=unit, decimals=2 if step < 0.1 else 1, singleStep=step)
        box.setRange(-reach, reach)
        box.setKeyboardTracking(False)
        box.setToolTip(tip)
        return box
