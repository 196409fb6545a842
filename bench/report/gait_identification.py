"""The pages for an evaluation of identification, and for a comparison of views."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gaitbench.analysis.gait.evaluation import GaitEvaluation
from gaitbench.analysis.gait.views import REDUNDANT_CORRELATION, ViewComparison
from gaitbench.bench.report.page import plot_style, write_page

NAMES_THAT_FIT = 40
WALKS_SHOWN = 4


def write_evaluation_report(evaluation: GaitEvaluation, out: Path, *, force: bool = False) -> None:
    """Write a page with the rates by view and condition, the confusion matrix and the misses."""
    figure = _evaluation_figure(evaluation)
    write_page("gait_evaluation.html", out, force=force, evaluation=evaluation, figure=figure)


def write_views_report(comparison: ViewComparison, out: Path, *, force: bool = False) -> None:
    """Write a page with each view's periodicity and correlation, and the first walks' histories."""
    values = {"figure": _histories_figure(comparison), "limit": REDUNDANT_CORRELATION}
    write_page("gait_views.html", out, force=force, comparison=comparison, **values)


@plot_style()
def _evaluation_figure(evaluation: GaitEvaluation) -> Figure:
    figure = Figure(figsize=(9.5, 4.8))
    matrix, curve = figure.subplots(1, 2, width_ratios=[1.3, 1])
    counts, names = evaluation.confusion(), evaluation.subjects
    matrix.imshow(counts, cmap="Blues", vmin=0)
    matrix.set(xlabel="ranked first", ylabel="true subject", title="Confusion, in probes")
    if len(names) <= NAMES_THAT_FIT:
        size = min(9, 180 / len(names))
        labels = [name if len(name) <= 16 else f"{name[:15]}…" for name in names]
        matrix.set_xticks(range(len(names)), labels, rotation=90, fontsize=size)
        matrix.set_yticks(range(len(names)), labels, fontsize=size)
        for true, named in np.argwhere(counts):
            colour = "white" if counts[true, named] > counts.max() / 2 else "black"
            matrix.text(
                named, true, counts[true, named], color=colour, size=size, ha="center", va="center"
            )
    for index, view in enumerate(evaluation.views):
        shares = evaluation.rank_curve(view)
        style = {"marker": "osD^v<>"[index % 7], "markersize": 4, "fillstyle": "none"}
        curve.plot(range(1, len(shares) + 1), shares, label=f"view {view}", **style)
    curve.set(xlabel="rank", ylabel="probes with their subject up to this rank", ylim=(0, 1.03))
    curve.set_title("Rank curve")
    curve.xaxis.set_major_locator(MaxNLocator(integer=True))
    curve.yaxis.set_major_formatter(PercentFormatter(1))
    if len(evaluation.views) > 1:
        curve.legend(loc="lower right")
    return figure


@plot_style()
def _histories_figure(comparison: ViewComparison) -> Figure:
    examples, views = comparison.examples[:WALKS_SHOWN], comparison.views
    figure = Figure(figsize=(9.5, 0.6 + 1.7 * len(examples)))
    grid = figure.subplots(len(examples), len(views), squeeze=False)
    for row, walks in zip(grid, examples, strict=True):
        for walk in walks:
            column = views.index(walk.view)
            row[column].plot(walk.history[comparison.moment], color=f"C{column}", linewidth=1)
        row[0].set_ylabel(" ".join(filter(None, (walk.subject, walk.condition, walk.take))))
    for top, bottom, view in zip(grid[0], grid[-1], views, strict=True):
        top.set_title(f"view {view}", pad=14)
        bottom.set_xlabel("frame")
    return figure
