"""The plot of a sweep: each order's error against the value of the key."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from gaitbench.bench.report.page import plot_style

LOG_SPAN = 8
"""Positive values that span this many times get a logarithmic axis."""
MOST_TICKS = 10


class Curve(NamedTuple):
    """Errors and their standard deviations, as fractions, at each value of the key."""

    name: str
    values: Sequence[float | str]
    errors: Sequence[float]
    sds: Sequence[float]


@plot_style()
def sweep_figure(
    panels: Mapping[str, Sequence[Curve]], label: str, title: str, legend: str | None = None
) -> Figure:
    """Draw each panel's curves with bars of one sd. `panels` are named by their titles."""
    figure = Figure(figsize=(3.6 + 2.8 * len(panels), 3.8))
    entries = dict[str, Artist]()
    for place, (name, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place)
        _draw(axes, curves)
        axes.set(xlabel=label, ylabel="error (%)")
        axes.set_title(name, loc="left")
        handles, names = axes.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    figure.suptitle(title, x=0.01, ha="left")
    figure.legend(list(entries.values()), list(entries), title=legend, loc="outside right center")
    return figure


def _draw(axes: Axes, curves: Sequence[Curve]) -> None:
    """A value at which nothing was measured is marked so."""
    values = curves[0].values
    numeric = not any(isinstance(value, str) for value in values)
    places = np.array(values if numeric else range(len(values)), float)
    rising = np.argsort(places)
    for colour, curve in enumerate(curves):
        if np.isfinite(curve.errors).any():
            x, (percent, sd) = places[rising], 100 * np.array([curve.errors, curve.sds])[:, rising]
            axes.plot(x, percent, "o-" if numeric else "o", color=f"C{colour}", label=curve.name)
            axes.vlines(x, percent - sd, percent + sd, color=f"C{colour}")
    failed = places[~np.isfinite([curve.errors for curve in curves]).any(axis=0)]
    if len(failed):
        top, across = np.full(len(failed), 0.97), axes.get_xaxis_transform()
        axes.plot(failed, top, "x", color="0.35", label="not measured", transform=across)

    plain = FuncFormatter(lambda number, _: f"{number:g}")
    if len(failed) < len(places):
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.set_ylim(low / 1.3, high * 1.3)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.yaxis.set(major_formatter=plain, minor_formatter=NullFormatter())
    if numeric and 0 < LOG_SPAN * places.min() <= places.max():
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=plain, minor_formatter=NullFormatter())
    if not numeric:
        axes.set_xticks(places, map(str, values))
        axes.margins(x=0.2)
    elif axes.get_xscale() == "log" and len(values) <= MOST_TICKS:
        axes.set_xticks(places)
    axes.grid(axis="y", color="0.9")
