"""The pages for a skeleton verdict and for each evaluation."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from gaitbench.analysis.skeleton.evaluation import SkeletonEvaluation
from gaitbench.analysis.skeleton.model import NORMAL
from gaitbench.analysis.skeleton.playback import playback
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.analysis.skeleton.verdict import SkeletonVerdict
from gaitbench.bench.report import skeleton_plots as plots, skeleton_text as text
from gaitbench.bench.report.page import write_page

if TYPE_CHECKING:
    from gaitbench.analysis.skeleton.relevance import Relevance


def write_verdict_report(
    verdict: SkeletonVerdict, recording: Recording, out: Path | str, *, force: bool = False
) -> None:
    """The verdict, its score over time, and the distances and side that drove it."""
    caption = (
        "The shaded scores are abnormal. A distance runs from its first joint to its second; a "
        "dashed line is the same distance on the other side of the body."
    )
    figures = [(plots.verdict_figure(verdict, playback(recording)), caption)]
    tone = "good" if verdict.label == NORMAL else "doubtful"
    title = f"Gait of {Path(recording.name).name}"
    _write(title, text.of_verdict(verdict), figures, out, force, tone)


def write_evaluation_report(
    evaluation: "SkeletonEvaluation", out: Path | str, *, force: bool = False
) -> None:
    """A cross-validation, by subject, by speed and by label."""
    figures = [(plots.evaluation_figure(evaluation), "Test recordings, at the recorded pace.")]
    _write("Skeleton gait: evaluation", text.of_evaluation(evaluation), figures, out, force)


def write_windows_report(
    evaluations: Sequence["SkeletonEvaluation"], out: Path | str, *, force: bool = False
) -> None:
    """Accuracy against window size."""
    figures = [(plots.windows_figure(evaluations), "Accuracy against the size of the window.")]
    _write("Skeleton gait: window sizes", text.of_windows(evaluations), figures, out, force)


def write_relevance_report(relevance: "Relevance", out: Path | str, *, force: bool = False) -> None:
    """Every single distance's accuracy, the best on a skeleton, and their mean curves."""
    figures = [
        (plots.ranking_figure(relevance), "Each distance alone. Guessing gives 50%."),
        (plots.curves_figure(relevance), "Mean over the recordings, with one standard deviation."),
    ]
    account = text.of_relevance(relevance, len(relevance.ranking))
    _write("Skeleton gait: single distances", account, figures, out, force)


def _write(
    title: str,
    account: text.Account,
    figures: list[tuple[Figure, str]],
    out: Path | str,
    force: bool,
    tone: str = "",
) -> None:
    values = {"heading": title, "account": account, "figures": figures, "tone": tone}
    write_page("skeleton.html", Path(out), force=force, **values)
