"""The pages for a skeleton verdict and for each evaluation."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.classifier.evaluation import SkeletonEvaluation
from gaitbench.analysis.skeleton.classifier.explanation import Driver
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.classifier.verdict import SkeletonVerdict
from gaitbench.analysis.skeleton.kinematics.cycles import GaitCycles
from gaitbench.analysis.skeleton.kinematics.measures import measure_gait
from gaitbench.analysis.skeleton.playback import playback
from gaitbench.analysis.skeleton.recording import IMAGE_UNIT, Recording
from gaitbench.bench.report import skeleton_plots as plots, skeleton_text as text
from gaitbench.bench.report.page import write_page
from gaitbench.bench.report.skeleton_account import Account
from gaitbench.bench.report.skeleton_measures_text import of_measures
from gaitbench.bench.report.skeleton_pose_plot import pose_figure
from gaitbench.bench.report.skeleton_walk_plots import cycle_figure

if TYPE_CHECKING:
    from gaitbench.analysis.skeleton.classifier.relevance import Relevance


def write_verdict_report(
    verdict: SkeletonVerdict,
    model: SkeletonModel,
    recording: Recording,
    out: Path | str,
    *,
    force: bool = False,
) -> None:
    """Write a page of the verdict, with the pose, measures and curves to check it against."""
    account = text.of_verdict(verdict, model)
    judged_by = model.legs if model.legs and verdict.joints == model.legs.joints else model
    figures = []
    if verdict.drivers:
        caption = (
            "The shaded scores are abnormal. A distance runs from its first joint to its second; a "
            "dashed line is the same distance on the other side of the body."
        )
        figures.append(
            (plots.verdict_figure(verdict, playback(recording, verdict.joints)), caption)
        )
    tone = {None: "", NORMAL: "good"}.get(verdict.label, "doubtful")
    # Another system's curves would leave the band for no fault of the walker's.
    comparable = judged_by if verdict.drivers else None
    _write_walk(recording, account, figures, comparable, verdict.drivers, out, force, tone)


def write_evaluation_report(
    evaluation: "SkeletonEvaluation", out: Path | str, *, force: bool = False
) -> None:
    """Write a page of a cross-validation, by subject, by speed and by label."""
    caption = "The test recordings, at the recorded pace. Each label has its 95% interval."
    figures = [(plots.evaluation_figure(evaluation), caption)]
    _write("Skeleton gait: evaluation", text.of_evaluation(evaluation), figures, out, force)


def write_windows_report(
    evaluations: Sequence["SkeletonEvaluation"], out: Path | str, *, force: bool = False
) -> None:
    """Write a page of accuracy against window size."""
    figures = [(plots.windows_figure(evaluations), "Accuracy against the size of the window.")]
    _write("Skeleton gait: window sizes", text.of_windows(evaluations), figures, out, force)


def write_relevance_report(relevance: "Relevance", out: Path | str, *, force: bool = False) -> None:
    """Write a page of every single distance's accuracy, and the best ones' mean curves."""
    figures = [
        (plots.ranking_figure(relevance), "Each distance alone. Guessing gives 50%."),
        (plots.curves_figure(relevance), "Mean over the recordings, with one standard deviation."),
    ]
    account = text.of_relevance(relevance, len(relevance.ranking))
    _write("Skeleton gait: single distances", account, figures, out, force)


def _write_walk(
    recording: Recording,
    verdict: Account | None,
    verdict_figures: list[tuple[Figure, str]],
    model: SkeletonModel | None,
    drivers: Sequence[Driver],
    out: Path | str,
    force: bool,
    tone: str,
) -> None:
    measures = measure_gait(recording)
    account = of_measures(measures)
    if verdict:
        notes = dict.fromkeys([*account.notes, *verdict.notes])
        account = Account(verdict.headline, [*verdict.listings, *account.listings], [*notes])
    cycles, figures = GaitCycles.of(recording), []
    walks = bool(measures.strides)
    if pose := pose_figure(recording, cycles if walks else None):
        figures.append((pose, "The recorded pose. The left side is blue and the right orange."))
    if walks and recording.unit != IMAGE_UNIT:  # A picture's axes have unequal scales.
        caption = (
            "Each stride (thin) and their mean, from one strike of that side's foot to the next."
        )
        if model and model.band:
            caption += (
                " Grey: the training set's normal strides, to one and two standard deviations."
            )
        figures.append((cycle_figure(cycles, model, drivers), caption))
    title = f"Gait of {Path(recording.name).name}"
    _write(title, account, [*figures, *verdict_figures], out, force, tone)


def _write(
    title: str,
    account: Account,
    figures: list[tuple[Figure, str]],
    out: Path | str,
    force: bool,
    tone: str = "",
) -> None:
    values = {"heading": title, "account": account, "figures": figures, "tone": tone}
    write_page("skeleton.html", Path(out), force=force, **values)
