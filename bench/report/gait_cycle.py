"""The plot of a gait cycle, and the pages for the phases and the invariance of a history."""

import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray

from gaitbench.analysis.gait.cycle import Cycle
from gaitbench.analysis.gait.history import History
from gaitbench.analysis.gait.illustrated import Illustrated
from gaitbench.analysis.gait.invariance import Variant
from gaitbench.bench.report.page import plot_style, write_page

Silhouettes = Callable[[int], NDArray[np.bool_] | None]

SILHOUETTES_SHOWN = 12
STEPS_SHOWN = 20


@plot_style()
def cycle_figure(
    history: History,
    cycle: Cycle,
    silhouettes: Silhouettes | None = None,
    moment: str | None = None,
) -> Figure:
    """A moment's history and the signal that the cycle was read from, with the phases marked.

    The moment is hu5 for the lower body. The whole body's hu5 shows little, so there it is hu1.
    """
    moment = moment or ("hu5" if history.region == "lower" else "hu1")
    first = min(cycle.heel_strikes, default=0)
    shown = slice(
        max(0, round(first - 2 * cycle.step_frames)), round(first + STEPS_SHOWN * cycle.step_frames)
    )
    frames = np.array([history.frame_number(index) for index in range(len(history))])
    phases = {
        "heel strike": (cycle.heel_strikes, "C1", "v"),
        "double support": (cycle.double_supports, "C2", "s"),
        "mid-stance": (cycle.mid_stances, "C3", "o"),
    }
    curves = {moment: history[moment], cycle.signal_name: cycle.signal}
    curves = {label: curve for label, curve in curves.items() if np.isfinite(curve).any()}
    events = sorted((at, name) for name, (ats, *_) in phases.items() for at in ats)
    pictures = [
        (mask, f"{textwrap.fill(name, 8)}\n{frames[at]}", name)
        for at, name in events[:SILHOUETTES_SHOWN]
        if silhouettes and (mask := silhouettes(at)) is not None
    ]

    figure = Figure(figsize=(9, 2.1 * len(curves) + 0.4 + 1.8 * bool(pictures)))
    plots: Figure | SubFigure = figure
    if pictures:
        strip, plots = _above_and_below(figure, 1.8)
        width = max(mask.shape[1] for mask, *_ in pictures)
        cells = strip.subplots(1, len(pictures), squeeze=False)[0]
        for cell, (mask, title, name) in zip(cells, pictures, strict=True):
            _show(cell, mask, width)
            cell.set_title(title, color=phases[name][1], fontsize=8)
    rows = plots.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for axes, (label, curve) in zip(rows, curves.items(), strict=True):
        axes.plot(frames[shown], curve[shown], marker=".", markersize=3, linewidth=1)
        for name, (indices, colour, marker) in phases.items():
            if at := [index for index in indices if index < shown.stop]:
                axes.plot(frames[at], curve[at], marker, color=colour, label=name)
        axes.set_ylabel(label)
    if events:
        rows[0].legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    part = "" if len(frames[shown]) == len(frames) else f" (the first {STEPS_SHOWN} steps)"
    rows[-1].set_xlabel(f"frame{part}")
    return figure


def write_cycle_report(
    cycles: Sequence[tuple[Illustrated, Cycle]],
    out: Path,
    *,
    moment: str | None = None,
    height_m: float | None = None,
    force: bool = False,
) -> None:
    """Write a page with each walk's histories, phases and silhouettes."""
    walks = [
        (
            _bare_name(one.history),
            one.history,
            cycle,
            cycle_figure(one.history, cycle, one.silhouette, moment),
        )
        for one, cycle in cycles
    ]
    write_page("gait_cycle.html", out, force=force, walks=walks, height_m=height_m)


def write_invariance_report(
    variants: Sequence[Variant], out: Path, *, history: History, moment: str, force: bool = False
) -> None:
    """Write a page with the changed silhouettes above their histories."""
    with plot_style():
        figure = Figure(figsize=(9, 5))
        strip, plot = _above_and_below(figure, 1.6)
        axes, frames = plot.subplots(), list(map(history.frame_number, range(len(history))))
        for index, (cell, one) in enumerate(
            zip(strip.subplots(1, len(variants)), variants, strict=True)
        ):
            cell.imshow(one.example, cmap="gray_r")
            cell.set(xticks=[], yticks=[])
            cell.spines[:].set(visible=True, color="0.8")
            cell.set_title(one.name, color=f"C{index}")
            axes.plot(frames, one.history, linewidth=1 if index else 4, alpha=1 if index else 0.4)
        axes.set(xlabel="frame", ylabel=moment)
    values = {"variants": variants, "figure": figure, "name": _bare_name(history), "moment": moment}
    write_page("gait_invariance.html", out, force=force, caveat=history.caveat, **values)


def _bare_name(history: History) -> str:
    """A page gets shared, and folders are named after people."""
    return Path(history.name).name


def _above_and_below(figure: Figure, above_in: float) -> tuple[SubFigure, SubFigure]:
    grid = figure.add_gridspec(2, height_ratios=[above_in, figure.get_figheight() - above_in])
    return figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])


def _show(axes: Axes, mask: NDArray[np.bool_], width: int) -> None:
    spare = width - mask.shape[1]
    axes.imshow(np.pad(mask, ((0, 0), (spare // 2, spare - spare // 2))), cmap="gray_r")
    axes.set_axis_off()
