"""A run's report: the verdict, the evidence for it, and what is needed to repeat the run."""

import math
import shlex
from itertools import groupby
from pathlib import Path

import numpy as np
import yaml

from gaitbench.analysis.errors import remedies_of
from gaitbench.analysis.files.output import require_distinct, require_free, require_suffix
from gaitbench.analysis.gait.cycle import NoCycle, find_cycle
from gaitbench.analysis.gait.history import History, crossings_in
from gaitbench.analysis.moments.agreement import HEADLINE_NAMES, agreement_by_moment
from gaitbench.analysis.moments.table import STATUS_MEANINGS, MomentsTable, describe_statuses
from gaitbench.bench.report.gait_cycle import cycle_figure
from gaitbench.bench.report.page import write_page
from gaitbench.bench.report.remedies import advising
from gaitbench.bench.report.run_plots import agreement_figure, fourier_figure, histories_figure
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.records import Header
from gaitbench.bench.runs.summary import RunSummary, summarise
from gaitbench.bench.runs.verdict import BadRun

CROSSINGS_DRAWN = 8
"""A long live run may hold hundreds of crossings, and each plot takes a moment to draw."""


def write_run_report(run: Run, out: Path | str, *, force: bool = False) -> RunSummary:
    """Write a run's report as one self-contained web page, and return the run's summary."""
    out = Path(out)
    require_suffix(out, ".html", ".htm")
    require_distinct(out, run.path)
    require_free(out, force=force)
    summary, header = summarise(run), run.header
    optical, digital = run.tables()
    agreed, setups = summary.agreement, run.setups()
    example = _widest_frame(optical, digital)
    write_page(
        "run.html",
        out,
        force=force,
        name=run.path.name,
        header=header,
        summary=summary,
        verdict=advising(summary.verdict.text, summary.verdict.remedies),
        statuses=describe_statuses(summary.statuses),
        order_names=HEADLINE_NAMES,
        by_moment=agreement_by_moment(optical, digital),
        finite=math.isfinite,
        agreement_plot=agreement_figure(optical, digital, agreed) if agreed.frames else None,
        histories_plot=histories_figure(optical, digital) if agreed.frames else None,
        example=example,
        **_fourier(run, example),
        crossings=_gait(run),
        flagged=_flagged(optical),
        meanings=STATUS_MEANINGS,
        command=_command(header),
        profile=yaml.safe_dump(header.profile, sort_keys=False, allow_unicode=True),
        setups=[(number, setups[number], run.read_backs(number)) for number in setups],
        calibrations=[run.calibration(name) for name in dict.fromkeys(setups.values())],
    )
    return summary


def _widest_frame(optical: MomentsTable, digital: MomentsTable) -> int | None:
    """The frame in mid-stride, which is the most recognisable.

    Where no frame has values, its exposure is what shows why.
    """
    shape = (optical if np.isfinite(optical["nu20"]).any() else digital)["nu20"]
    return int(optical.frames[np.nanargmax(shape)]) if np.isfinite(shape).any() else None


def _fourier(run: Run, frame: int | None) -> dict[str, object]:
    captured = None if frame is None else run.frame(frame)
    if captured is None or captured.body is None or captured.result.setup is None:
        return {"fourier_plot": None}
    samples, spots = run.samples(captured.result.setup), run.spot_labels(captured)
    return {
        "fourier_plot": fourier_figure(captured, samples, spots),
        "samples": len(samples),
        "spots": len(spots),
        "reconstructed": captured.reconstruction is not None,
    }


def _gait(run: Run) -> list[dict[str, object]]:
    """The gait cycle of each crossing, or why it has none."""
    try:
        crossings = crossings_in(run.for_analysis()[0], run.path.name, run.header.region)
    except BadRun:
        return [{"cycle": None, "reason": "None is sought in a bad run."}]
    sections = []
    for number, history in enumerate(crossings):
        span = (history.frame_number(0), history.frame_number(len(history) - 1))
        sections.append(_cycle(history, drawn=number < CROSSINGS_DRAWN) | {"span": span})
    return sections


def _cycle(history: History, *, drawn: bool) -> dict[str, object]:
    try:
        cycle = find_cycle(history)
    except NoCycle as reason:
        return {"cycle": None, "reason": advising(str(reason), remedies_of(reason))}
    strikes = list(map(history.frame_number, cycle.heel_strikes))
    return {"cycle": cycle, "strikes": strikes, "plot": drawn and cycle_figure(history, cycle)}


def _flagged(optical: MomentsTable) -> dict[str, list[str]]:
    """The frames of each status but `ok`, as spans such as "3 to 7"."""
    spans: dict[str, list[str]] = {}
    rows = zip(optical.status.tolist(), optical.frames.tolist(), strict=True)
    for status, neighbours in groupby(rows, key=lambda row: row[0]):
        first, *rest = (frame for _, frame in neighbours)
        if status != "ok":
            spans.setdefault(status, []).append(f"{first} to {rest[-1]}" if rest else str(first))
    return spans


def _command(header: Header) -> str:
    words = ["gaitbench", "capture", "SOURCE", "--out", "again.run", "--bench", "bench.yaml"]
    for name, value in header.options.items():
        words += [f"--{name}", str(value)]
    words += ["--live"] * header.live + ["--no-clean"] * (not header.cleaned)
    return shlex.join(words + (["--fps", f"{header.fps:g}"] if header.fps else []))
