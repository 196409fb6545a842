"""A walk's curves over the gait cycle, on a model's normal band."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.classifier.explanation import Driver
from gaitbench.analysis.skeleton.classifier.features import DIRECTIONS
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.joints import (
    Pair,
    mirrored_pair,
    pair_name,
    side_of,
)
from gaitbench.analysis.skeleton.kinematics.cycles import ANGLES, PHASES, GaitCycles
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.skeleton_measures_plots import draw_sides
from gaitbench.bench.report.skeleton_plots import GREY, WIDTH_IN

DISTANCES = 4


@plot_style()
def cycle_figure(
    cycles: GaitCycles, model: SkeletonModel | None, drivers: Sequence[Driver]
) -> Figure:
    """Draw the thigh, the knee and the leading distances, on the model's normal band."""
    band, pairs = (model.band, model.extractor.pairs) if model else (None, [])
    panels = [
        (name, "Degrees", cycles.angles_deg[..., i], band.angles_deg[..., i] if band else None)
        for i, name in enumerate(ANGLES)
    ]
    leading = dict.fromkeys((_left_pair(d.distance, pairs), d.direction) for d in drivers)
    for pair, direction in list(leading)[:DISTANCES]:
        at = (..., pairs.index(pair), DIRECTIONS.index(direction))
        names = (_relative_name(joint) for joint in pair)
        title = f"{' to '.join(names)}, {direction}"
        panels.append(
            (
                title,
                "Leg lengths",
                cycles.distances(pairs)[at],
                band.distances[at] if band else None,
            )
        )
    rows = (len(panels) + 1) // 2
    figure = Figure(figsize=(WIDTH_IN, 0.6 + 2.1 * rows))
    for i, (title, unit, curves, normal) in enumerate(panels):
        axes = figure.add_subplot(rows, 2, i + 1)
        _draw_cycles(axes, curves, cycles.of_right_foot, normal)
        axes.set_title(title, loc="left")
        axes.set(xlim=(0, 100), ylabel=unit)
    figure.supxlabel("Gait cycle (%)", fontsize=9)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def _left_pair(distance: str, pairs: list[Pair]) -> Pair:
    """The model's pair for a distance, on the striking side where the model has both."""
    pair = next(pair for pair in pairs if pair_name(pair) == distance)
    return (
        mirrored_pair(pair)
        if side_of(distance) == "right" and mirrored_pair(pair) in pairs
        else pair
    )


def _relative_name(joint: str) -> str:
    return f"other {joint[:-5]}" if joint.endswith("Right") else joint.removesuffix("Left")


def _draw_cycles(
    axes: Axes,
    curves: NDArray[np.floating],
    of_right_foot: NDArray[np.bool],
    normal: NDArray[np.float32] | None,
) -> None:
    if normal is not None:
        mean, sd = normal
        for reach, label in ((1, "Normal"), (2, None)):
            edges = (mean - reach * sd, mean + reach * sd)
            axes.fill_between(100 * PHASES, *edges, color=GREY, alpha=0.3, lw=0, label=label)
    draw_sides(axes, [curves[~of_right_foot], curves[of_right_foot]])
