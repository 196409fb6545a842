"""Moment histories: optical with its error band over digital, and the gait's phases."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from gaitbench.bench.api import COLUMNS
from gaitbench.bench.api.gait import Cycle
from gaitbench.bench.console.traces import Traces
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    Card,
    Paragraph,
    Text,
    choice,
    legend,
    row,
)
from gaitbench.bench.console.widgets.plots import VALUE_AXIS_PX, Band, PlotPanel

MOMENTS = ("m00", "nu20", "nu21")
PAGE_FRAMES = 240
"""A longer walk is shown a page at a time, so that drawing it costs no more."""


def page_of(frame: int, frames: int) -> range:
    """Return the frames to show around one. Pages overlap by half."""
    half = PAGE_FRAMES // 2
    first = max(0, min((frame // half - 1) * half, frames - PAGE_FRAMES))
    return range(first, min(first + PAGE_FRAMES, frames))


def describe_cycle(cycle: Cycle | str) -> str:
    if isinstance(cycle, str):
        return cycle[:1].upper() + cycle[1:]
    if cycle.step_period_s is None:
        return f"A step every {cycle.step_frames:.1f} frames"
    speed = f", {cycle.speed_heights_s:.2f} body heights a second" if cycle.speed_heights_s else ""
    return f"A step every {cycle.step_period_s:.2f} s, {cycle.cadence_per_min:.0f} a minute{speed}"


class HistoryPlot(PlotPanel):
    """The moment that a box chooses, or its residuals: optical less digital."""

    def __init__(self, moment: QComboBox, *, residuals: bool = False) -> None:
        super().__init__()
        self.moment, self._residuals = moment, residuals
        self.getAxis("left").setWidth(VALUE_AXIS_PX)
        self.setAntialiasing(True)
        self.disableAutoRange()
        self.strikes = self.line(theme.GREEN)
        self.stances = self.line(theme.VIOLET, Qt.PenStyle.DotLine)
        self.band = Band(theme.BLUE)
        self.addItem(self.band, ignoreBounds=True)
        self.digital, self.optical = self.line(theme.TEXT), self.line(theme.BLUE)
        self.unverified, self.other = self.line(theme.AMBER), self.line(theme.PINK)
        self.mark = self.upright_line(theme.TEXT)
        self.mark.hide()
        self._limits: tuple[float, float] | None = None

    def rescale(self) -> None:
        self._limits = None

    def draw(
        self, traces: Traces, other: Traces | None, page: range, strikes: NDArray, stances: NDArray
    ) -> None:
        frames = np.arange(page.start, min(page.stop, traces.reached))
        frames = frames[~traces.skipped[frames]]  # Lines run across those.
        at, verified = (frames, self.moment.currentIndex()), traces.verified[frames]
        optical, margin, digital = traces.optical[at], 2 * traces.sd[at], traces.digital[at]
        middle = optical
        if self._residuals:
            optical, middle, digital = optical - digital, 0 * optical, 0 * digital
        laid_over = self._lay_over(traces, other, page)
        shown = [middle - margin, middle + margin, optical, digital, laid_over]
        low, high = self._fit(np.concatenate(shown))
        self.band.between(frames, middle - margin, middle + margin)
        self.digital.through(frames, digital)
        self.optical.through(frames, np.where(verified, optical, np.nan))
        joins_unverified = ~verified | np.append(~verified[1:], False)[: len(verified)]
        self.unverified.through(frames, np.where(joins_unverified, optical, np.nan))
        for curve, events in ((self.strikes, strikes), (self.stances, stances)):
            curve.through(events.repeat(2), np.tile([low, high], len(events)), connect="pairs")

    def _lay_over(self, traces: Traces, other: Traces | None, page: range) -> NDArray[np.float64]:
        """Draw another run's verified values, matched by time if both have a frame rate."""
        frames: NDArray = np.empty(0)
        values: NDArray = np.empty(0)
        if other:
            column, rates = self.moment.currentIndex(), (traces.header.fps, other.header.fps)
            values = other.optical[:, column] - (other.digital[:, column] if self._residuals else 0)
            frames = np.arange(len(values)) * (rates[0] / rates[1] if rates[0] and rates[1] else 1)
            on_page = (page.start <= frames) & (frames < page.stop) & ~other.skipped
            frames, values = frames[on_page], np.where(other.verified, values, np.nan)[on_page]
        self.other.through(frames, values)
        return values

    def _fit(self, values: NDArray[np.float64]) -> tuple[float, float]:
        """Move the axis only when it must, which is calmer to watch and quicker to draw."""
        values = values[np.isfinite(values)]
        if values.size == 0:
            return self._limits or (0, 1)
        low, high = float(values.min()), float(values.max())
        if self._limits is None or low < self._limits[0] or high > self._limits[1]:
            room = 0.15 * (high - low) or 0.01 * abs(high) or 1
            self._limits = low - room, high + room
            self.setYRange(*self._limits, padding=0)
        return self._limits


class HistoriesCard(Card):
    """Three moments or, with `residuals`, one moment above its residuals."""

    def __init__(self, *, residuals: bool = False) -> None:
        names = MOMENTS[1:2] if residuals else MOMENTS
        self.plots = [HistoryPlot(choice(COLUMNS, name, self._rescale)) for name in names]
        headings: list[QWidget] = [plot.moment for plot in self.plots]
        if residuals:
            self.plots.append(HistoryPlot(self.plots[0].moment, residuals=True))
            headings.append(Text("residuals", "muted"))
        for heading in headings:
            heading.setFixedWidth(headings[0].sizeHint().width())
        self.gait = Paragraph(look="muted")
        *key, self._other_key = legend(
            ("— optical ± 2 sd", theme.BLUE),
            ("— not verified", theme.AMBER),
            ("— digital", theme.TEXT),
            ("| heel strike", theme.GREEN),
            ("┊ mid-stance", theme.VIOLET),
            ("", theme.PINK),
        )
        rows = [(row(head, (plot, 1)), 4) for head, plot in zip(headings, self.plots, strict=True)]
        rows[-1] = rows[-1][0], 5  # It has the frame numbers too.
        super().__init__("Moments", *rows, self.gait, beside=(STRETCH, *key, self._other_key))
        for plot in self.plots[:-1]:
            plot.getAxis("bottom").setStyle(showValues=False)
        if not residuals:  # There, the slider below says what the numbers are.
            self.plots[-1].label("bottom", "frame")
        self._other: Traces | None = None
        self.traces: Traces | None = None
        self.page = range(0)
        self._strikes = self._stances = np.empty(0)
        self._stale = False

    def begin(self, traces: Traces) -> None:
        self.traces, self.page = traces, range(0)
        self.mark_cycle("")
        self.follow(max(traces.reached - 1, 0))

    def follow(self, frame: int) -> None:
        """Bring a frame into sight, and draw the traces anew."""
        assert self.traces is not None
        self._stale = True
        if frame not in self.page:
            self.page = page_of(frame, self.traces.header.frames or frame + PAGE_FRAMES)
            self._rescale()
            for plot in self.plots:
                plot.setXRange(self.page.start, max(self.page.stop - 1, 1), padding=0.01)

    def lay_over(self, other: Traces | None) -> None:
        self._other = other
        self._other_key.say("— second run" if other else "")
        self._rescale()

    def point_at(self, frame: int) -> None:
        if frame not in self.page:
            self.follow(frame)
        for plot in self.plots:
            plot.mark.setValue(frame)
            plot.mark.show()

    def mark_cycle(self, cycle: Cycle | str, first_frame: int = 0) -> None:
        """Mark the phases of a history that began at `first_frame`, or say why there are none."""
        self.gait.say(describe_cycle(cycle), "muted" if isinstance(cycle, str) else "")
        events = ((), ()) if isinstance(cycle, str) else (cycle.heel_strikes, cycle.mid_stances)
        self._strikes, self._stances = (np.array(at, float) + first_frame for at in events)
        self._stale = True

    def redraw(self) -> None:
        if self._stale and self.traces:
            self._stale, page = False, self.page
            events = [
                e[(page.start <= e) & (e < page.stop)] for e in (self._strikes, self._stances)
            ]
            for plot in self.plots:
                plot.draw(self.traces, self._other, page, *events)

    def _rescale(self) -> None:
        self._stale = True
        for plot in self.plots:
            plot.rescale()
