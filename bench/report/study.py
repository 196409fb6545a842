"""A study's report: every run by subject and condition, what to capture again, and the bench."""

import math
from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from natsort import natsort_keygen

from gaitbench.analysis.files.output import require_free, require_suffix
from gaitbench.analysis.moments.agreement import HEADLINE_NAMES
from gaitbench.analysis.progress import Progress
from gaitbench.bench.report.control_charts import control_charts, date_axis
from gaitbench.bench.report.page import plot_style, write_page
from gaitbench.bench.report.remedies import advising
from gaitbench.bench.studies.overview import RunOverview, StudyOverview, inspect_study
from gaitbench.calibration.logbook import LogEntry, entries_about

MOST_SUBJECTS_NAMED = 40
"""More names than this would overlap along the cadence plot's axis."""
AFTER_THE_LAST_RUN = timedelta(days=1)
"""The next morning's check still says something about the last runs."""

_NATURAL = natsort_keygen()
_COLOURS = {"good": "C0", "doubtful": "C4", "bad": "C1"}


def write_study_report(
    study: Path | str, out: Path | str, *, force: bool = False, progress: Progress | None = None
) -> StudyOverview:
    """Write one web page on all the runs in a folder or a manifest, and return its findings.

    The bench's state comes from the calibrations inside the runs, and from the bench's logbook
    if that is on this computer.
    """
    require_suffix(Path(out), ".html", ".htm")
    require_free(Path(out), force=force)
    overview = inspect_study(study, progress=progress)
    runs = sorted(overview.runs, key=lambda run: _NATURAL((*_group(run), run.run)))
    write_page(
        "study.html",
        out,
        force=force,
        name=overview.path.resolve().name,
        study=overview,
        groups=[(key, list(members)) for key, members in groupby(runs, _group)],
        troubled=[run for run in runs if run.verdict.level != "good"],
        advising=advising,
        error_names=HEADLINE_NAMES,
        finite=math.isfinite,
        errors_plot=_errors_figure(runs) if runs else None,
        cadence_plot=_cadence_figure(runs),
        benches=list(_benches(overview)),
    )
    return overview


def _group(run: RunOverview) -> tuple[str, str]:
    return run.labels.subject, run.labels.condition


def _benches(overview: StudyOverview) -> Iterator[tuple[str, list[LogEntry], Figure | None]]:
    """Each bench's entries from its first calibration that was used until after the last run."""
    for serials, carried in overview.calibrations.items():
        first = min(entry.time for entry in carried)
        last = max(run.taken_at for run in overview.runs) + AFTER_THE_LAST_RUN
        logged = entries_about({entry.id for entry in carried})
        known = {entry.id for entry in logged}
        entries = [entry for entry in carried if entry.id not in known]
        entries += [e for e in logged if e.kind != "capture" and first <= e.time <= last]
        entries.sort(key=lambda entry: entry.time)
        yield serials, entries, control_charts(entries)


@plot_style()
def _errors_figure(runs: list[RunOverview]) -> Figure:
    figure = Figure(figsize=(10, 2.7))
    times = [run.taken_at for run in runs]
    for axes, (name, title) in zip(figure.subplots(1, 4), HEADLINE_NAMES.items(), strict=True):
        for level, colour in _COLOURS.items():
            if chosen := [run for run in runs if run.verdict.level == level]:
                errors = [100 * run.errors[name] for run in chosen]
                when = np.array([run.taken_at for run in chosen])
                axes.plot(when, errors, "o", color=colour, markersize=4, alpha=0.7, label=level)
        axes.set(title=f"{title} error (%)", ylim=(0, 1.1 * axes.get_ylim()[1]))
        date_axis(axes, min(times), max(times))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@plot_style()
def _cadence_figure(runs: list[RunOverview]) -> Figure | None:
    if not (timed := [run for run in runs if math.isfinite(run.cadence_per_min)]):
        return None
    subjects = {name: at for at, name in enumerate(dict.fromkeys(r.labels.subject for r in timed))}
    conditions = sorted({run.labels.condition for run in timed}, key=_NATURAL)
    figure = Figure(figsize=(10, 3))
    axes = figure.add_subplot(ylabel="steps a minute", xlim=(-0.5, len(subjects) - 0.5))
    marks = []
    for number, condition in enumerate(conditions):
        chosen = [run for run in timed if run.labels.condition == condition]
        aside = 0.5 * ((number + 0.5) / len(conditions) - 0.5)
        places = [subjects[run.labels.subject] + aside for run in chosen]
        marks += axes.plot(places, [run.cadence_per_min for run in chosen], "o", alpha=0.7)
    named = list(subjects) if len(subjects) <= MOST_SUBJECTS_NAMED else []
    names = [_short(name or "no subject") for name in named]
    axes.set_xticks(range(len(named)), names, rotation=60 * (len(named) > 8))
    if any(conditions):
        names = [_short(name or "no condition") for name in conditions]
        figure.legend(marks, names, loc="outside upper center", ncols=6)
    return figure


def _short(label: str) -> str:
    return label if len(label) <= 20 else f"{label[:19]}…"
