"""Still pictures beside their Fourier transforms and their moments."""

from collections.abc import Sequence
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from gaitbench.analysis.moments.still import StillMoments
from gaitbench.bench.report.page import plot_style

LONGEST_SIDE_PX = 1000
"""A larger picture is thinned for drawing."""
FAINTEST_SHOWN = 2e-3
"""As a part of the transform's peak. Below it, a camera shows mostly noise."""


@plot_style()
def still_figure(still: StillMoments) -> Figure:
    """The picture, the LCD's window as it shows it, and what the camera sees of that."""
    figure = Figure(figsize=(10, 3.6))
    picture, lcd, plane = figure.subplots(1, 3, width_ratios=(1, 0.7, 1.25))
    rows, cols = still.picture.shape
    thinning = -(-max(rows, cols) // LONGEST_SIDE_PX)
    extent = -0.5, cols - 0.5, rows - 0.5, -0.5
    picture.imshow(still.picture[::thinning, ::thinning], "gray", vmin=0, vmax=1, extent=extent)
    picture.set(title="Picture", xlabel="pixels")
    lcd.imshow(still.pattern, "gray", vmin=0, vmax=1, interpolation="nearest")
    lcd.set(title="The LCD's window", xlabel="LCD pixels", facecolor="black")
    lcd.use_sticky_edges = False
    lcd.margins(0.08)
    draw_transform(plane, still)
    return figure


def draw_transform(axes: Axes, still: StillMoments) -> None:
    """Draw the camera's counts on a log scale, with x right and y down as on the LCD."""
    dark = np.percentile(still.transform, 5)
    counts = np.maximum(still.transform - dark, 1e-3)
    rows, cols = np.indices([size + 1 for size in counts.shape]) - 0.5
    offsets = [cols - still.plane.axis[0], rows - still.plane.axis[1]]
    fx, fy = np.tensordot(still.plane.matrix, offsets, 1) * np.reshape(
        still.pattern.shape[::-1], (2, 1, 1)
    )
    scale = LogNorm(FAINTEST_SHOWN * (counts.max() + 1), counts.max() + 1, clip=True)
    mesh = axes.pcolormesh(fx, fy, counts, cmap="magma", norm=scale, rasterized=True)
    axes.invert_yaxis()
    axes.set_facecolor("black")
    axes.set_aspect(still.pattern.shape[1] / still.pattern.shape[0])
    axes.set(title="Fourier transform", xlabel="cycles across the window", ylabel="cycles down it")
    bar = axes.figure.colorbar(mesh, ax=axes, label="counts above dark", format=LogFormatter())
    bar.minorticks_off()


def stills_html(stills: Sequence[StillMoments]) -> str:
    """One table, with a pair of columns for each picture."""
    names = "".join(f"<th colspan=2>{escape(one.name)}: {one.status}</th>" for one in stills)
    lines = [f"<th></th>{names}", f"<th></th>{'<th>optical</th><th>digital</th>' * len(stills)}"]
    for cells in zip(*(one.rows() for one in stills), strict=True):
        name = cells[0][0]
        pairs = (f"<td>{optical} {sd}</td><td>{digital}</td>" for _, optical, sd, digital in cells)
        lines.append(f"<th>{name}</th>{''.join(pairs)}")
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
