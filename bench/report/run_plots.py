"""The figures of a run's report."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from gaitbench.analysis.moments.agreement import Agreement
from gaitbench.analysis.moments.digital import ORDER_NAMES, ORDERS
from gaitbench.analysis.moments.table import MomentsTable
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.runs.records import CapturedFrame, SpotLabel

HISTORIES = {
    "m00": "m00, area (px)",
    "cx": "cx, centroid (px)",
    "cy": "cy, centroid (px)",
    **{name: name for name in (*ORDERS["order2"], *ORDERS["order3"], "hu1")},
    "hu5": "hu5, the gait signature",
}


@plot_style()
def histories_figure(optical: MomentsTable, digital: MomentsTable) -> Figure:
    """Each moment against time: optical with its error band, over digital."""
    shown = [name for name in HISTORIES if np.isfinite(optical[name]).any()] or ["m00"]
    columns = min(3, len(shown)) if len(shown) != 4 else 2
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(10, 0.7 + 1.9 * rows))
    taken = optical.status != "skipped"
    when = (optical.time_s if optical.fps else optical.frames)[taken]
    for place, name in enumerate(shown):
        axes = figure.add_subplot(rows, columns, place + 1)
        values, band = optical[name][taken], 2 * optical[f"{name}_sd"][taken]
        axes.plot(when, digital[name][taken], color="black", linewidth=0.9, label="digital")
        axes.plot(when, values, ".", color="C0", markersize=3.5, label="optical")
        axes.fill_between(
            when, values - band, values + band, color="C0", alpha=0.3, lw=0, label="± 2 sd"
        )
        axes.set_ylabel(HISTORIES[name])
        axes.ticklabel_format(axis="y", scilimits=(-3, 6), useOffset=False)
        if place >= len(shown) - columns:
            axes.set_xlabel("time (s)" if optical.fps else "frame")
    figure.align_ylabels()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@plot_style()
def agreement_figure(optical: MomentsTable, digital: MomentsTable, agreed: Agreement) -> Figure:
    """Bland and Altman's plot of each order that was measured."""
    orders = {order: result for order, result in agreed.orders.items() if np.isfinite(result.error)}
    figure = Figure(figsize=(10, 3.1))
    for place, (order, result) in enumerate(orders.items(), 1):
        axes = figure.add_subplot(1, len(orders), place)
        for name in ORDERS[order]:
            percent = 100 * (optical[name] - digital[name]) / result.size
            axes.plot(digital[name], percent, ".", markersize=4, alpha=0.7, label=name)
        axes.axhline(100 * result.bias, color="black", linewidth=0.9)
        for limit in result.limits:
            axes.axhline(100 * limit, color="black", linewidth=0.9, linestyle="--")
        axes.set_xlabel(f"{ORDER_NAMES[order]}: digital value")
        axes.locator_params(axis="x", nbins=5)
        axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, handletextpad=0, columnspacing=0.4
        )
        if place == 1:
            axes.set_ylabel("optical less digital (%)")
    return figure


@plot_style()
def fourier_figure(
    captured: CapturedFrame, samples: NDArray[np.float64], spots: Sequence[SpotLabel] = ()
) -> Figure:
    """A silhouette and what light makes of it, its first pattern, and that pattern's exposure.

    Any samples spaced h are marked, and each of several spots is named.
    """
    assert captured.window is not None and captured.exposures is not None
    pictures = {"Silhouette": captured.window, "From the light": captured.reconstruction}
    shown = {title: picture for title, picture in pictures.items() if picture is not None}
    figure = Figure(figsize=(10, 3.4), layout="compressed")  # Keeps a square picture's labels in.
    widths = (*[0.45] * len(shown), 1.1, 1.4 if spots else 1.1)
    *small, lcd, plane = figure.subplots(1, len(widths), width_ratios=widths)
    for axes, (title, picture) in zip(small, shown.items(), strict=True):
        axes.imshow(np.pad(picture, 4), "gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set(title=title, xticks=[], yticks=[])
    lcd.set(title="On the modulator", xticks=[], yticks=[])
    if captured.patterns and spots:  # The stripes themselves are too fine to draw at this size.
        greys = captured.patterns[0].astype(np.float32)
        depth = cv2.morphologyEx(greys, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
        lcd.imshow(np.sqrt(depth), cmap="gray")
        lcd.set_title("Stripe depth on the modulator")
    elif captured.patterns:
        lcd.imshow(captured.patterns[0], cmap="gray")

    counts = np.maximum(captured.exposures[0], 1)
    scale = LogNorm(np.percentile(counts, 5), counts.max() + 1)
    picture = plane.imshow(counts, cmap="magma", norm=scale, interpolation="nearest")
    plane.plot(*samples.T, "o", color="#00b8d4", markersize=2, scalex=False, scaley=False)
    for col, row, label in spots:
        colour = "#00e5ff" if label == str(captured.result.optical.frame) else "white"
        box = {"facecolor": "black", "alpha": 0.6, "pad": 0.5, "linewidth": 0}
        plane.text(col, row, label, color=colour, size=6, ha="center", va="center", bbox=box)
    plane.set(title="Fourier plane", xlabel="camera pixels")
    bar = figure.colorbar(picture, ax=plane, label="counts", shrink=0.8, format=LogFormatter())
    bar.minorticks_off()
    return figure
