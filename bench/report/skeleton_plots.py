"""Plots of skeleton verdicts and evaluations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.classifier.evaluation import SkeletonEvaluation
from gaitbench.analysis.skeleton.classifier.explanation import Driver
from gaitbench.analysis.skeleton.classifier.features import DIRECTIONS
from gaitbench.analysis.skeleton.classifier.verdict import SkeletonVerdict
from gaitbench.analysis.skeleton.joints import JOINTS, bones_of, lengths, opposite
from gaitbench.analysis.skeleton.playback import Playback
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.skeleton_text import MOST_SUBJECTS, PAPER_ACCURACY, PROTOCOLS

if TYPE_CHECKING:
    from gaitbench.analysis.skeleton.classifier.relevance import Relevance

WIDTH_IN = 8.5
GREY = "#a9b1bb"
CURVES = 6

# A figure seen from behind, so that its right is the reader's.
_SPINE = {"SpineBase": (0, 1.0), "SpineMid": (0, 1.24), "Neck": (0, 1.5), "Head": (0, 1.68)}
_RIGHT = {
    "ShoulderRight": (0.2, 1.43),
    "ElbowRight": (0.34, 1.18),
    "WristRight": (0.42, 0.95),
    "HandRight": (0.47, 0.85),
    "HipRight": (0.11, 0.92),
    "KneeRight": (0.19, 0.52),
    "AnkleRight": (0.17, 0.12),
    "FootRight": (0.29, 0.02),
}
_DIAGRAM = _SPINE | _RIGHT | {opposite(name): (-x, y) for name, (x, y) in _RIGHT.items()}


@plot_style()
def verdict_figure(verdict: SkeletonVerdict, walk: Playback) -> Figure:
    """Draw the score over time, above the three distances that drove the verdict most."""
    shown = verdict.drivers[:3]
    figure = Figure(figsize=(WIDTH_IN, 2.2 + 1.2 * len(shown)))
    grid = figure.add_gridspec(1 + len(shown), 2, width_ratios=(3, 1))
    score = figure.add_subplot(grid[0, 0])
    frames = np.array([window.frame for window in verdict.windows])
    scores = np.array([window.abnormal_score for window in verdict.windows], dtype=float)
    score.plot(walk.times_s[frames], scores, ".", color="black", markersize=3)
    score.axhspan(0.5, 1.05, color="C1", alpha=0.08, linewidth=0)
    score.set(ylim=(-0.05, 1.05), xlim=(0, walk.times_s[-1]), yticks=(0, 0.5, 1))
    score.set_title("Abnormal score of the window that ends at each time", loc="left")
    score.set_visible(verdict.abnormal_score is not None)
    axes = score
    for i, driver in enumerate(shown):
        axes.tick_params(labelbottom=False)
        axes = figure.add_subplot(grid[1 + i, 0], sharex=score)
        _draw_driver(axes, driver, walk, f"C{i}")
    axes.set_xlabel("Time (s)")
    names = [driver.distance for driver in verdict.drivers]
    _draw_distances(figure.add_subplot(grid[:, 1]), names, names)
    return figure


@plot_style()
def evaluation_figure(evaluation: "SkeletonEvaluation") -> Figure:
    """Draw the accuracy by label and by subject, and each test recording's abnormal score."""
    by_label, subjects = evaluation.by_label, evaluation.by_subject
    has_scores, has_subjects = NORMAL in by_label, len(subjects) <= MOST_SUBJECTS
    rows = max(len(by_label), len(subjects) * has_subjects)
    figure = Figure(figsize=(WIDTH_IN, 1.6 + 0.25 * min(rows, 40)))
    panels = iter(figure.subplots(1, 1 + has_scores + has_subjects, squeeze=False)[0])
    named = next(panels)
    share, low, high = np.array(list(by_label.values())).T
    reach = np.maximum([share - low, high - share], 0)
    named.errorbar(share, range(len(share)), xerr=reach, fmt="o", capsize=3)
    named.set_yticks(range(len(share)), list(by_label))
    named.set(xlim=(-0.03, 1.03), ylim=(len(share) - 0.5, -0.5), xlabel="Named correctly")
    named.xaxis.set_major_formatter(PercentFormatter(1))
    if has_scores:
        scores, jitter = next(panels), np.random.default_rng(0)
        for row, label in enumerate(by_label):
            values = [o.abnormal_score for o in evaluation.outcomes[1] if o.truth == label]
            heights = row + jitter.uniform(-0.3, 0.3, len(values))
            scores.plot(values, heights, ".", color=f"C{int(label != NORMAL)}", alpha=0.5, ms=4)
        scores.axvline(0.5, color=GREY, linestyle="--")
        scores.sharey(named)
        scores.tick_params(labelleft=False)
        scores.set(xlim=(-0.02, 1.02), xlabel="Abnormal score of each recording")
    if has_subjects:
        people = next(panels)
        bars = people.barh(list(subjects), [each.recording_accuracy for each in subjects.values()])
        people.bar_label(bars, fmt="{:.1%}", label_type="center", color="white")
        people.set(xlim=(0, 1), xlabel="Balanced accuracy", ylabel="Subject")
        people.xaxis.set_major_formatter(PercentFormatter(1))
        people.invert_yaxis()
    return figure


@plot_style()
def windows_figure(evaluations: Sequence["SkeletonEvaluation"]) -> Figure:
    """Draw accuracy per window against the window's size."""
    figure = Figure(figsize=(WIDTH_IN, 3.6))
    axes = figure.subplots()
    for i, protocol in enumerate(dict.fromkeys(e.protocol for e in evaluations)):
        ours = [
            (e.settings.window, e.scores.window_accuracy)
            for e in evaluations
            if e.protocol == protocol
        ]
        name = PROTOCOLS[protocol].capitalize()
        axes.plot(*np.array(ours).T, "o-", color=f"C{i}", label=name)
        paper = np.array(list(PAPER_ACCURACY[protocol].items())).T
        axes.plot(*paper, "x:", color=f"C{i}", label="The same in the paper, on other recordings")
    axes.set(xlabel="Window (frames at 30 a second)", ylabel="Balanced accuracy per window")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@plot_style()
def ranking_figure(relevance: "Relevance") -> Figure:
    """Draw each distance's accuracy by its number, and the best ones on a skeleton."""
    figure = Figure(figsize=(WIDTH_IN, 4.4))
    bars, body = figure.subplots(1, 2, width_ratios=(2.6, 1))
    ranking, best = relevance.ranking, relevance.ranking[:CURVES]
    colours = [f"C{i}" if i < CURVES else GREY for i in range(len(ranking))]
    above_chance = [distance.accuracy - 0.5 for distance in ranking]
    bars.bar([distance.number for distance in ranking], above_chance, 0.9, 0.5, color=colours)
    bars.set(xlabel="Distance No.", ylabel="Balanced accuracy per window", xlim=(0, 191))
    bars.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _draw_distances(body, [d.name for d in best], [f"{d.number} {d.name}" for d in best])
    return figure


@plot_style()
def curves_figure(relevance: "Relevance") -> Figure:
    """Draw the best distances' mean curves for normal and abnormal gait."""
    figure = Figure(figsize=(WIDTH_IN, 4.4))
    panels = figure.subplots(2, CURVES // 2, sharex=True)
    for axes, distance in zip(panels.flat, relevance.ranking, strict=False):
        for name, (mean, sd) in (("Normal", distance.normal_m), ("Abnormal", distance.abnormal_m)):
            axes.plot(mean, label=name)
            axes.fill_between(range(len(mean)), mean - sd, mean + sd, alpha=0.15)
        axes.set_title(f"No. {distance.number}, {distance.name}", fontsize=9)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Frames since the right ankle led most", fontsize=9)
    figure.supylabel("Distance (m)", fontsize=9)
    return figure


def _draw_driver(axes: Axes, driver: Driver, walk: Playback, colour: str) -> None:
    """Plot a distance over time, with its counterpart on the other side for comparison."""

    def course(pair: list[str]) -> np.ndarray:
        start, end = (walk.poses[:, walk.joints.index(joint)] for joint in pair)
        return np.c_[end - start, lengths(end - start)][:, DIRECTIONS.index(driver.direction)]

    ends = driver.distance.split("-")
    others = [opposite(joint) for joint in ends]
    if set(others) != set(ends) and set(others) <= set(walk.joints):
        mirror = -1 if driver.direction == "sideways" else 1
        axes.plot(walk.times_s, mirror * course(others), "--", color=GREY)
    axes.plot(walk.times_s, course(ends), color=colour)
    axes.set_title(f"{driver.distance}, {driver.direction}", loc="left")
    axes.set_ylabel("Leg lengths")


def _draw_distances(axes: Axes, names: Sequence[str], labels: Sequence[str]) -> None:
    points = np.array([_DIAGRAM[joint] for joint in JOINTS])
    for bone in bones_of(JOINTS):
        axes.plot(*points[list(bone)].T, "o-", color="#d5dae1", linewidth=5, markersize=7)
    axes.plot(*_DIAGRAM["Head"], "o", color="#d5dae1", markersize=22)
    for i, (name, label) in enumerate(zip(names, labels, strict=True)):
        ends = np.array([_DIAGRAM[joint] for joint in name.split("-")])
        axes.plot(*ends.T, "o-", color=f"C{i}", markersize=4, label=label)
    for x, side in ((-0.4, "Left"), (0.4, "Right")):
        axes.text(x, 1.62, side, horizontalalignment="center", color="#55606e")
    axes.set(aspect="equal", xlim=(-0.55, 0.55), ylim=(-0.05, 1.8))
    axes.set_axis_off()
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=8)
