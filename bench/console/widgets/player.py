"""A slider through a recording's frames, which can also play them in their own time."""

import time

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QSlider, QWidget

from gaitbench.bench.console.widgets.basics import Caption, button, row


class Player(QWidget):
    moved = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.play = button("Play", self._toggle)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.caption = Caption()
        digit_px = self.fontMetrics().horizontalAdvance("0")
        self.play.setFixedWidth(10 * digit_px)
        self.caption.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.caption.setFixedWidth(30 * digit_px)
        self.setLayout(row(self.play, (self.slider, 1), self.caption))
        self.slider.valueChanged.connect(self.moved)
        self.slider.actionTriggered.connect(self.halt)
        self._times_s = np.zeros(1)
        self._zero_s: float | None = None
        self.setEnabled(False)

    @property
    def frame(self) -> int:
        return self.slider.value()

    def set_times(self, times_s: NDArray[np.float64]) -> None:
        self._times_s = times_s
        self.slider.setMaximum(max(len(times_s) - 1, 0))
        self.setEnabled(len(times_s) > 0)

    def advance(self) -> None:
        if self._zero_s is not None:
            now_s = time.monotonic() - self._zero_s
            self.slider.setValue(int(self._times_s.searchsorted(now_s, "right")) - 1)
            if self.frame == self.slider.maximum():
                self.halt()

    def halt(self) -> None:
        self._zero_s = None
        self.play.setText("Play")

    def _toggle(self) -> None:
        if self._zero_s is not None:
            self.halt()
            return
        if self.frame == self.slider.maximum():
            self.slider.setValue(0)
        self._zero_s = time.monotonic() - self._times_s[self.frame]
        self.play.setText("Pause")
