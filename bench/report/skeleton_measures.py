"""The page of a walk's measures."""

from pathlib import Path

from gaitbench.analysis.skeleton.kinematics.cycles import GaitCycles
from gaitbench.analysis.skeleton.kinematics.measures import measure_gait
from gaitbench.analysis.skeleton.recording import IMAGE_UNIT, Recording
from gaitbench.bench.report.page import write_page
from gaitbench.bench.report.skeleton_measures_text import of_measures
from gaitbench.bench.report.skeleton_pose_plot import pose_figure
from gaitbench.bench.report.skeleton_walk_plots import cycle_figure


def write_measures_report(recording: Recording, out: Path | str, *, force: bool = False) -> None:
    """The pose, the measures and the joint angles, with no model."""
    measures, cycles, figures = measure_gait(recording), GaitCycles.of(recording), []
    if pose := pose_figure(recording, cycles if measures.strides else None):
        figures.append((pose, "The recorded pose. The left side is blue and the right orange."))
    if measures.strides and recording.unit != IMAGE_UNIT:
        caption = "Each stride (thin) and their mean, from one strike of that foot to the next."
        figures.append((cycle_figure(cycles, None, []), caption))
    heading = f"Gait of {Path(recording.name).name}"
    values = {"heading": heading, "account": of_measures(measures), "figures": figures, "tone": ""}
    write_page("skeleton.html", Path(out), force=force, **values)
