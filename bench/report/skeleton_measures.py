"""The pages of one walk's measures, and of a study's."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from gaitbench.analysis.skeleton.kinematics.cycles import GaitCycles
from gaitbench.analysis.skeleton.kinematics.gait import EventSource, Gait, Selection
from gaitbench.analysis.skeleton.kinematics.measures import measures_of
from gaitbench.analysis.skeleton.kinematics.trials import Trial
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.bench.report import skeleton_measures_plots as plots
from gaitbench.bench.report.page import write_page
from gaitbench.bench.report.skeleton_account import Account
from gaitbench.bench.report.skeleton_measures_text import of_measures, of_trials
from gaitbench.bench.report.skeleton_pose_plot import pose_figure

_EVENTS = (
    "The events on the feet's paths. A strike (triangle down) belongs where the foot stops "
    "advancing, and a foot-off (triangle up) where the toe starts. Grey bars are strides that were "
    "left out. Dotted lines are the strikes that the laboratory stored, if it did."
)
_SIGNS = "Flexion and dorsiflexion are positive. A toe walker's ankle lies low, or falls early."


def write_measures_report(
    recording: Recording,
    out: Path | str,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    events: EventSource = "detected",
    force: bool = False,
) -> None:
    """Write a page of a walk's pose, events, joint angles and measures. See `measure_gait`."""
    gait = Gait.of(recording, Selection(start_s, end_s, events))
    pose = pose_figure(recording, GaitCycles.of_gait(gait) if gait.cycles else None)
    figures = [
        (pose, "The recorded pose. The left side is blue and the right orange."),
        (plots.events_figure(gait), _EVENTS),
        (plots.stride_angles_figure(gait), f"Each stride (thin) and each side's mean. {_SIGNS}"),
    ]
    heading = f"Gait of {Path(recording.name).name}"
    _write(heading, of_measures(measures_of(gait)), figures, out, force)


def write_trials_report(trials: Sequence[Trial], out: Path | str, *, force: bool = False) -> None:
    """Write a page of a study's means, joint angles and strides that were left out."""
    caption = f"Each recording's mean cycle (thin), and the mean of those. {_SIGNS}"
    figures = [(plots.trial_angles_figure(trials), caption)]
    _write("Gait measures of a study", of_trials(trials), figures, out, force)


def _write(
    heading: str,
    account: Account,
    figures: Sequence[tuple[Figure | None, str]],
    out: Path | str,
    force: bool,
) -> None:
    drawn = [(figure, caption) for figure, caption in figures if figure]
    values = {"heading": heading, "account": account, "figures": drawn, "tone": ""}
    write_page("skeleton.html", Path(out), force=force, **values)
