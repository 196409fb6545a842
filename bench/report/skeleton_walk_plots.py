"""Plots of one walk: its pose, and its curves over the gait cycle."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.cycles import ANGLES, PHASES, GaitCycles
from gaitbench.analysis.skeleton.explanation import Evidence
from gaitbench.analysis.skeleton.features import DIRECTIONS
from gaitbench.analysis.skeleton.joints import (
    JOINTS,
    Pair,
    bones_of,
    mirrored_pair,
    pair_name,
    side_of,
)
from gaitbench.analysis.skeleton.model import SkeletonModel
from gaitbench.analysis.skeleton.playback import playback
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.skeleton_plots import GREY, WIDTH_IN

COLOURS = {"left": "C0", "right": "C1", "both": "#55606e"}
POSES = 8
SPACING_LEGS = 1.25
DISTANCES = 4


@plot_style()
def pose_figure(recording: Recording, cycles: GaitCycles | None) -> Figure | None:
    """Stick figures through the middle stride, or else through the recording, if it has any."""
    if cycles:
        middle = len(cycles.poses) // 2
        phases = np.linspace(0, len(PHASES) - 1, POSES, endpoint=False).astype(int)
        columns = [JOINTS.index(joint) for joint in recording.joints]
        poses = cycles.as_recorded(middle)[phases][:, columns]
        ticks = [f"{phase:.0%}" for phase in PHASES[phases]]
        what = f"One stride of the {'right' if cycles.of_right_foot[middle] else 'left'} foot"
        views = ("the right", "behind")
    else:
        try:
            played = playback(recording)
        except InputError:
            return None
        sound = np.flatnonzero(np.array(played.status) == "ok")
        frames = sound[np.linspace(0, len(sound) - 1, POSES).astype(int)]
        poses, ticks = played.poses[frames], [f"{t:.1f} s" for t in played.times_s[frames]]
        what, views = "The whole recording", ("one side", "a right angle to that")
    hips = [recording.joints.index(joint) for joint in ("HipLeft", "HipRight")]
    poses = poses - poses[:, hips].mean(axis=1, keepdims=True) * [1, 1, 0]
    figure = Figure(figsize=(WIDTH_IN, 4.3 if "Neck" in recording.joints else 2.8))
    places = SPACING_LEGS * np.arange(POSES)
    for axes, across, view in zip(figure.subplots(2), (1, 0), views, strict=True):
        for place, pose in zip(places, poses, strict=True):
            _draw_pose(axes, pose[:, [across, 2]] + [place, 0], recording.joints)
        axes.set(aspect="equal", yticks=[], xlim=(-0.7, places[-1] + 0.7))
        axes.set_xticks(places, ticks)
        axes.spines.left.set_visible(False)
        axes.set_title(f"{what}, from {view}", loc="left")
    return figure


@plot_style()
def cycle_figure(
    cycles: GaitCycles, model: SkeletonModel | None, drivers: Sequence[Evidence]
) -> Figure:
    """Hip and knee angles and the leading distances, on the model's normal band if it has one."""
    band, pairs = (model.band, model.describer.pairs) if model else (None, [])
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


def _draw_pose(axes: Axes, points: NDArray[np.floating], joints: Sequence[str]) -> None:
    for bone in bones_of(joints):
        sides = {side_of(joints[end]) for end in bone} - {"both"}
        axes.plot(*points[list(bone)].T, color=COLOURS[sides.pop() if len(sides) == 1 else "both"])
    if "Head" in joints:
        axes.plot(*points[joints.index("Head")], "o", color=COLOURS["both"], markersize=8)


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
    for side, own in (("left", curves[~of_right_foot]), ("right", curves[of_right_foot])):
        if len(own := own[np.isfinite(own).all(axis=1)]):
            axes.plot(100 * PHASES, own[:30].T, color=COLOURS[side], linewidth=0.5, alpha=0.4)
            axes.plot(100 * PHASES, own.mean(axis=0), color=COLOURS[side], lw=2, label=side.title())
