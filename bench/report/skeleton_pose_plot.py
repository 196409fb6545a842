"""Stick figures of one walk."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.joints import (
    JOINTS,
    bones_of,
    side_of,
)
from gaitbench.analysis.skeleton.kinematics.cycles import PHASES, GaitCycles
from gaitbench.analysis.skeleton.playback import playback
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.skeleton_plots import WIDTH_IN

COLOURS = {"left": "C0", "right": "C1", "both": "#55606e"}
POSES = 8
SPACING_LEGS = 1.25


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


def _draw_pose(axes: Axes, points: NDArray[np.floating], joints: Sequence[str]) -> None:
    for bone in bones_of(joints):
        sides = {side_of(joints[end]) for end in bone} - {"both"}
        axes.plot(*points[list(bone)].T, color=COLOURS[sides.pop() if len(sides) == 1 else "both"])
    if "Head" in joints:
        axes.plot(*points[joints.index("Head")], "o", color=COLOURS["both"], markersize=8)
