"""Control charts of a bench's logbook: each figure against time, with its limits.

A figure that the bench itself limits is drawn with the limits of the calibration then in force.
The others get Shewhart's limits for individual values: the mean of the first few, give or take
three standard deviations, estimated from the differences between successive values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gaitbench.bench.report.page import plot_style, png_of
from gaitbench.calibration.indicators import ERROR_INDICATORS, INDICATORS, warning_limit
from gaitbench.calibration.logbook import LogEntry

BASELINE_POINTS = 8
"""The first calibrations set Shewhart's limits. Later ones must not, or a drift would widen its
own limits."""
MOVING_RANGES_TO_LIMIT = 2.66
"""Three standard deviations: the mean range of two normal values is 1.128 of them."""
LEAST_TOLERANCE = 0.15
"""As a share of the mean. A few values can agree by chance, and so give limits too close.
Between calibrations of `sim-lab`, contrast and settling time differ by up to 4%."""


@dataclass(frozen=True)
class Chart:
    """One figure at each calibration and check that measured it. A missing limit is NaN."""

    name: str
    entries: list[LogEntry]
    values: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    warning: NDArray[np.float64]

    @property
    def outside(self) -> NDArray[np.bool_]:
        return (self.values < self.low) | (self.values > self.high)


def charts_of(entries: Sequence[LogEntry]) -> list[Chart]:
    """Return a chart for each indicator that the entries measure."""
    calibrated = {e.calibration: e.figures for e in entries if e.kind == "calibration"}
    charts = []
    for name in INDICATORS:
        # A capture's errors are those of a walk, which cannot be compared with the check shapes'.
        if not (points := [e for e in entries if e.kind != "capture" and name in e.figures]):
            continue
        values = np.array([entry.figures[name] for entry in points])
        low, high = np.array([entry.limits.get(name, (None, None)) for entry in points], float).T
        if np.isnan(high).all():
            low[:], high[:] = _shewhart_limits(values)
        warning = np.full(len(points), np.nan)
        if name in ERROR_INDICATORS.values():
            starts = (calibrated.get(entry.calibration, {}).get(name, np.nan) for entry in points)
            warning[:] = list(map(warning_limit, starts, high))
        charts.append(Chart(name, points, values, low, high, warning))
    return charts


def signals(entries: Sequence[LogEntry]) -> list[str]:
    """Say what the last entries show to be wrong with the bench, or to be going wrong."""
    last = next((entry for entry in reversed(entries) if entry.kind != "capture"), None)
    found = [f"The last {last.kind} says: {last.message}"] if last and not last.ok else []
    for chart in charts_of(entries):
        latest = f"{INDICATORS[chart.name]}: the last value, {chart.values[-1]:.3g},"
        if chart.outside[-1]:
            found.append(f"{latest} is outside its limits.")
        elif chart.values[-1] > chart.warning[-1]:
            found.append(f"{latest} is heading for its limit of {chart.high[-1]:.3g}.")
    return found


@plot_style()
def control_charts(entries: Sequence[LogEntry]) -> Figure | None:
    """Draw the charts, three to a row; None if the entries measure nothing."""
    if not (charts := charts_of(entries)):
        return None
    rows = -(-len(charts) // 3)
    figure = Figure(figsize=(10, 0.6 + 2.2 * rows))
    failures = [entry.time for entry in entries if entry.kind != "capture" and not entry.ok]
    legend: dict[str, Artist] = {}
    for place, chart in enumerate(charts, 1):
        axes = figure.add_subplot(rows, 3, place, title=INDICATORS[chart.name])
        date_axis(axes, entries[0].time, entries[-1].time)
        _draw(chart, axes)
        for time in failures:
            axes.axvline(date2num(time), color="C1", alpha=0.25, label="failed or refused")
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    figure.legend(legend.values(), list(legend), loc="outside upper center", ncols=len(legend))
    return figure


def charts_png(entries: Sequence[LogEntry]) -> bytes:
    """Return the charts as the contents of a PNG file, or no bytes if there are none."""
    return png_of(figure) if (figure := control_charts(entries)) else b""


def date_axis(axes: Axes, first: datetime, last: datetime) -> None:
    """Make the horizontal axis span two times, with few and short labels."""
    margin = max((last - first) / 20, timedelta(seconds=30))
    axes.set_xlim(date2num(first - margin), date2num(last + margin))
    locator = AutoDateLocator(minticks=2, maxticks=6)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _draw(chart: Chart, axes: Axes) -> None:
    when = date2num([entry.time for entry in chart.entries])
    kinds = np.array([entry.kind for entry in chart.entries])
    axes.plot(when, chart.values, color="#999999", linewidth=0.8)
    for label, chosen, style, size, face in (
        ("calibration", kinds == "calibration", "ks", 4, None),
        ("check", kinds == "check", "C0o", 4, None),
        ("outside the limits", chart.outside, "C1o", 9, "none"),
    ):
        if chosen.any():
            axes.plot(when[chosen], chart.values[chosen], style, label=label, ms=size, mfc=face)
    edges = [*when, axes.get_xlim()[1]]
    for label, limit, color in (
        ("limit", chart.low, "C1"),
        ("limit", chart.high, "C1"),
        ("warning", chart.warning, "C4"),
    ):
        if np.isfinite(limit).any():
            axes.stairs(limit, edges, baseline=None, color=color, linestyle="--", label=label)
    if chart.name in ERROR_INDICATORS.values():
        axes.set_ylim(bottom=0)
    axes.ticklabel_format(axis="y", useOffset=False)


def _shewhart_limits(values: NDArray[np.float64]) -> tuple[float, float]:
    baseline = values[: np.clip(len(values) - 1, 1, BASELINE_POINTS)]  # The newest is on trial.
    mean, ranges = float(baseline.mean()), np.abs(np.diff(baseline))
    spread = MOVING_RANGES_TO_LIMIT * float(ranges.mean()) if len(ranges) else 0
    tolerance = max(spread, LEAST_TOLERANCE * abs(mean))
    return mean - tolerance, mean + tolerance
