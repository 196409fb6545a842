"""A walk's events on its feet's paths, and joint angles over the gait cycle."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import SIDES
from gaitbench.analysis.skeleton.kinematics.angles import JOINT_ANGLES
from gaitbench.analysis.skeleton.kinematics.gait import Gait
from gaitbench.analysis.skeleton.kinematics.measures import CURVE_PHASES, stride_angles
from gaitbench.analysis.skeleton.kinematics.passages import ANKLES, HEEL_POINTS, HIPS, TOES, Passage
from gaitbench.analysis.skeleton.kinematics.trials import Trial
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.skeleton_measures_text import ANGLE_TITLES
from gaitbench.bench.report.skeleton_plots import GREY, WIDTH_IN
from gaitbench.bench.report.skeleton_pose_plot import COLOURS

SHOWN_S = 20.0  # More steps than this holds cannot be told apart on a page.
MOST_THIN_CURVES = 60


@plot_style()
def events_figure(gait: Gait) -> Figure | None:
    """Draw how far each foot is ahead of the pelvis, with the events and the strides left out."""
    if not gait.events:
        return None
    start_s = max(gait.passages[0].times_s[0], gait.events[0].time_s - 1)
    end_s = min(gait.passages[-1].times_s[-1], gait.events[-1].time_s + 1)
    figure = Figure(figsize=(WIDTH_IN, 4.2))
    for foot, axes in enumerate(figure.subplots(2, sharex=True)):
        for passage in gait.passages:
            _draw_foot(axes, gait, passage, foot, start_s + SHOWN_S)
        for stride in gait.left_out:
            if stride.side == SIDES[foot] and stride.start_s < start_s + SHOWN_S:
                span_s = stride.start_s, stride.end_s
                axes.axvspan(*span_s, ymax=0.06, facecolor=GREY, edgecolor="white")
        for event in gait.stored_events:
            if event.foot == foot and event.is_strike and event.time_s < start_s + SHOWN_S:
                axes.axvline(event.time_s, color="black", linestyle=":", linewidth=1)
        axes.set_title(f"{SIDES[foot].title()} foot: heel or ankle (thick), and toe", loc="left")
        axes.set(xlim=(start_s, min(end_s, start_s + SHOWN_S)))
        axes.margins(y=0.15)
    is_cut = bool(end_s > start_s + SHOWN_S)
    shown = f" (the first {SHOWN_S:g} s of walking; choose a range to see others)" * is_cut
    figure.supxlabel(f"Seconds from the first frame{shown}", fontsize=9)
    figure.supylabel("Ahead of the pelvis (leg lengths)", fontsize=9)
    return figure


def stride_angles_figure(gait: Gait) -> Figure | None:
    """Draw the joint angles of each stride."""
    curves, feet = stride_angles(gait), np.array([cycle.foot for cycle in gait.cycles])
    return _angles_figure(
        {
            angle: [curves[feet == foot, :, i] for foot in (0, 1)]
            for i, angle in enumerate(JOINT_ANGLES)
        }
    )


def trial_angles_figure(trials: Sequence[Trial]) -> Figure | None:
    """Draw the mean joint angles of each recording."""
    means = [trial.measures.angles_deg for trial in trials if trial.measures]

    def curves(side: str, angle: str) -> NDArray[np.floating]:
        known = [curve for each in means if (curve := each[side][angle])]
        return np.reshape(known, (-1, len(CURVE_PHASES)))

    return _angles_figure({a: [curves(side, a) for side in SIDES] for a in JOINT_ANGLES})


def draw_sides(axes: Axes, sides: Sequence[NDArray[np.floating]]) -> None:
    """Draw the left and the right `curves[curve, phase]`, thinly, and each side's mean."""
    for side, curves in zip(SIDES, sides, strict=True):
        if len(whole := curves[np.isfinite(curves).all(axis=1)]):
            percent, colour = np.linspace(0, 100, whole.shape[1]), COLOURS[side]
            thin = whole[:: 1 + len(whole) // MOST_THIN_CURVES]
            axes.plot(percent, thin.T, color=colour, linewidth=0.5, alpha=0.4)
            axes.plot(percent, whole.mean(axis=0), color=colour, lw=2, label=side.title())


@plot_style()
def _angles_figure(curves: Mapping[str, Sequence[NDArray[np.floating]]]) -> Figure | None:
    known = [
        a for a, sides in curves.items() if any(np.isfinite(s).all(axis=1).any() for s in sides)
    ]
    if not known:
        return None
    if "thigh_angle" in known:  # It stands in for hip flexion, and adds nothing beside it.
        known = known[:-1] if "hip_flexion" in known else ["thigh_angle", *known[:-1]]
    figure = Figure(figsize=(WIDTH_IN, 3))
    for axes, angle in zip(figure.subplots(1, len(known), squeeze=False)[0], known, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        draw_sides(axes, curves[angle])
        axes.set_title(ANGLE_TITLES[angle], loc="left")
        axes.set(xlim=(0, 100))
    figure.axes[0].set_ylabel("Degrees")
    figure.supxlabel("Gait cycle (%), from one strike of that foot to the next", fontsize=9)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _draw_foot(axes: Axes, gait: Gait, passage: Passage, foot: int, end_s: float) -> None:
    if passage.times_s[0] > end_s:
        return
    rear = HEEL_POINTS[foot] if passage.seen[:, HEEL_POINTS[foot]].any() else ANKLES[foot]
    shown = slice(passage.sample_at(end_s) + 1)
    times_s, colour = passage.times_s[shown], COLOURS[SIDES[foot]]
    pelvis = passage.poses[:, HIPS].mean(axis=1)
    for point, is_strike, width, marker in (rear, True, 1.8, "v"), (TOES[foot], False, 0.8, "^"):
        ahead = passage.forward(passage.poses[:, point] - pelvis) / gait.leg_length
        ahead = np.where(passage.seen[:, point], ahead, np.nan)[shown]
        axes.plot(times_s, ahead, color=colour, linewidth=width)
        own = (e.time_s for e in gait.events if (e.foot, e.is_strike) == (foot, is_strike))
        events_s = [time_s for time_s in own if times_s[0] <= time_s <= times_s[-1]]
        axes.plot(events_s, np.interp(events_s, times_s, ahead), marker, color="black", ms=5)
