"""The pages of a calibration and of a refusal. They draw any routine's result, a lab's too."""

import math
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from gaitbench.bench.report.page import write_page
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.refusal import RefusedCalibration, Tape, read_refusal
from gaitbench.calibration.result import Map, Reading, Sweep

NOTABLE_SDS = 4
"""A change of this many standard deviations is marked. With some 30 readings, three would often be
chance."""
PICTURES_SHOWN = 16


@dataclass(frozen=True)
class _Row:
    name: str
    now: str
    before: str = ""
    change: str = ""
    notable: bool = False


def write_calibration_report(
    calibration: Calibration,
    out: str | Path,
    *,
    previous: Calibration | None = None,
    force: bool = False,
) -> None:
    """Write a calibration's readings and plots as a web page, with changes since `previous`."""
    write_page(
        "calibration.html",
        Path(out),
        force=force,
        refusal=None,
        calibration=calibration,
        previous=previous,
        sections=[(entry, _rows(entry, previous)) for entry in calibration.entries],
        figure_of=entry_figure,
    )


def write_refusal_report(
    refused: RefusedCalibration, out: str | Path, *, force: bool = False
) -> None:
    """Write why a calibration was refused, its fits so far, and the last routine's pictures."""
    account = refused.account
    write_page(
        "calibration.html",
        Path(out),
        force=force,
        refusal=account,
        pictures=_pictures_figure(refused.tape),
        calibration=account.so_far,
        previous=account.previous,
        sections=[(entry, _rows(entry, account.previous)) for entry in account.so_far.entries],
        figure_of=entry_figure,
    )


def report_refusal(failure: BaseException, out: Path | str | None = None) -> dict[str, object]:
    """If a refused calibration is behind a failure, write its page, by default beside its file.

    Returns its `causes`, and the paths of its `evidence` and its `report`; or else nothing.
    """
    if isinstance(failure, CalibrationRefused) and failure.evidence:
        out = out or failure.evidence.with_suffix(".html")
        write_refusal_report(read_refusal(failure.evidence), out, force=True)
        return {"causes": failure.causes, "evidence": failure.evidence, "report": out}
    return report_refusal(failure.__cause__, out) if failure.__cause__ else {}


def _pictures_figure(tape: Tape) -> Figure:
    """Draw exposures spread evenly over the last routine, each with its pattern in a corner."""
    last = [at for at, shot in enumerate(tape.shots) if shot.routine == tape.routine]
    chosen = np.unique(np.linspace(last[0], last[-1], PICTURES_SHOWN).round().astype(int))
    rows = math.ceil(len(chosen) / 4)
    figure = Figure(figsize=(9.2, 2.3 * rows), layout="constrained")
    for place, at in enumerate(chosen, start=1):
        shot, picture = tape.shots[at], tape.pictures[at]
        region, axes = shot.region, figure.add_subplot(rows, 4, place)
        edges = region.left, region.left + region.width, region.top + region.height, region.top
        axes.imshow(np.sqrt((picture - np.percentile(picture, 1)).clip(0)), extent=edges)
        title = f"no. {at + 1}: {shot.exposure_s * 1e3:.3g} ms, peak {picture.max()}"
        axes.set_title(title, fontsize=8)
        axes.tick_params(labelsize=7)
        corner = axes.inset_axes((0.01, 0.76, 0.3, 0.23), xticks=[], yticks=[])
        corner.imshow(tape.patterns[at], cmap="gray", vmin=0, vmax=255)
    return figure


def _rows(entry: RoutineRecord, previous: Calibration | None) -> list[_Row]:
    last = previous.entry(entry.routine) if previous else None
    before = {reading.name: reading for reading in last.readings} if last else {}
    return [_row(reading, before.get(reading.name)) for reading in entry.readings]


def _row(now: Reading, before: Reading | None) -> _Row:
    name = f"{now.name} ({now.unit})" if now.unit else now.name
    if before is None or not math.isfinite(change := now.value - before.value):
        return _Row(name, _written(now))
    if now.period:
        change = math.remainder(change, now.period)
    # A reading with no standard deviation has an unknown one, so its change cannot be judged.
    sd = math.hypot(now.sd, before.sd) if now.sd and before.sd else math.inf
    notable = NOTABLE_SDS * sd < abs(change)
    return _Row(name, _written(now), _written(before), f"{change:+z.{_decimals(now)}f}", notable)


def _decimals(reading: Reading) -> int:
    """Return enough for two digits of the standard deviation, or else three of the value."""
    if reading.sd and math.isfinite(reading.sd):
        return int(np.clip(1 - math.floor(math.log10(abs(reading.sd))), 0, 6))
    if reading.value.is_integer():
        return 0
    return int(np.clip(2 - math.floor(math.log10(abs(reading.value))), 2, 6))


def _written(reading: Reading) -> str:
    if not math.isfinite(reading.value):
        return "not measurable"
    decimals = _decimals(reading)
    spread = f" ± {reading.sd:.{decimals}f}" if reading.sd else ""
    return f"{reading.value:z.{decimals}f}{spread}"


def entry_figure(entry: RoutineRecord) -> Figure:
    """Draw an entry's plots, two to a row. It must have at least one."""
    columns = min(len(entry.plots), 2)
    rows = math.ceil(len(entry.plots) / columns)
    # Placing the axes by hand takes less than half the time of a layout that measures the text.
    figure = Figure(figsize=(4.6 * columns, 3.1 * rows), constrained_layout=False)
    for index, plot in enumerate(entry.plots):
        row, column = divmod(index, columns)
        left, bottom = (column + 0.17) / columns, (rows - row - 0.85) / rows
        width = (0.8 if isinstance(plot, Sweep) else 0.62) / columns
        axes = figure.add_axes((left, bottom, width, 0.75 / rows))
        axes.set_title(plot.title, y=1)
        axes.locator_params(nbins=5)
        if isinstance(plot, Sweep):
            _draw_sweep(plot, axes)
        else:
            _draw_map(plot, axes)
    return figure


def _draw_sweep(sweep: Sweep, axes: Axes) -> None:
    for series in sweep.series:
        style = "-" if series.style == "line" else "o"
        axes.plot(series.x, series.y, style, label=series.label, markersize=3.5, linewidth=1.1)
    for (label, x), style in zip(sweep.marks.items(), cycle([":", "--", "-."])):
        axes.axvline(x, color="#555555", linestyle=style, linewidth=0.9, label=label)
    if sweep.log_y:
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        axes.yaxis.set_minor_locator(LogLocator(subs=(2, 5)))
        axes.yaxis.set_minor_formatter("{x:g}")
        if high > 30 * low:  # The powers of ten are enough to read it by.
            axes.minorticks_off()
    axes.set(xlabel=sweep.x_label, ylabel=sweep.y_label)
    axes.xaxis.set_label_coords(0.5, -0.11)
    axes.yaxis.set_label_coords(-0.155, 0.5)
    axes.legend(frameon=True)  # Unframed, its markers pass for measured points.


def _draw_map(image: Map, axes: Axes) -> None:
    shown = axes.imshow(
        image.values.astype(float),
        extent=image.extent,
        cmap="RdBu_r" if image.signed else "viridis",
        norm=CenteredNorm() if image.signed else None,
    )
    axes.set_xlabel(image.axes_unit)
    axes.locator_params("x", nbins=3)  # A tall map is narrow.
    scale = axes.inset_axes((1.04, 0, 0.05, 1))
    axes.figure.colorbar(shown, cax=scale, label=image.label, ticks=MaxNLocator(5))
