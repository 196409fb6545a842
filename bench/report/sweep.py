"""The plot of a sweep: each order's error against the value of the key."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.bench.report.page import plot_style

LOG_SPAN = 8
"""Positive values that span this many times get a logarithmic axis."""
MOST_TICKS = 10


@plot_style()
def sweep_figure(
    values: Sequence[float | str], errors: Mapping[str, Sequence[float]], label: str, title: str
) -> Figure:
    """`errors` are fractions, by order. A value at which nothing was measured is marked so."""
    figure = Figure(figsize=(6.4, 3.8))
    axes = figure.subplots()
    numeric = not any(isinstance(value, str) for value in values)
    places = np.array(values if numeric else range(len(values)), float)
    rising = np.argsort(places)
    for colour, (order, fractions) in enumerate(errors.items()):
        if np.isfinite(fractions).any():
            percent = 100 * np.array(fractions)[rising]
            style = "o-" if numeric else "o"
            axes.plot(places[rising], percent, style, color=f"C{colour}", label=ORDER_NAMES[order])
    failed = places[~np.isfinite(list(errors.values())).any(axis=0)]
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
    axes.set(xlabel=label, ylabel="error (%)")
    axes.set_title(title, loc="left")
    figure.legend(loc="outside right upper")
    return figure


@plot_style()
def png_of(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()
