"""Runs and batches in words and tables, for the terminal."""

import math
from collections.abc import Iterator

from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Column, Table

from gaitbench.bench.api.capturing import Batch
from gaitbench.bench.api.files import advising
from gaitbench.bench.api.runs import RunInfo, RunSummary, describe_statuses
from gaitbench.bench.api.studies import HEADLINE_NAMES
from gaitbench.bench.cli.terminal import harmless

SIMULATED = "Measured on a simulated bench."


def summary_text(summary: RunSummary) -> Iterator[RenderableType]:
    yield (
        f"{summary.run}: {summary.frames} frames ({describe_statuses(summary.statuses)}), "
        f"{summary.exposures} exposures, {summary.method} method."
    )
    if summary.bench_seconds > 0:
        measuring_s = summary.bench_seconds - summary.setup_seconds
        baselines = f"{summary.setup_seconds:.1f} s for baseline exposures"
        yield f"Bench time: {measuring_s:.1f} s, and {baselines}."
    if summary.simulated:
        yield SIMULATED
    yield from map(str, summary.events)
    if summary.agreement.frames:
        figures = (Column(title, justify="right") for title in ("Error", "Within 2 sd"))
        table = Table("Optical against digital", *figures, box=SIMPLE_HEAD)
        for order, result in summary.agreement.headlines.items():
            table.add_row(HEADLINE_NAMES[order], result.describe(), _percent(result.within_two_sd))
        yield table
    if math.isfinite(correlation := summary.agreement.hu5_rank_correlation):
        yield f"Rank correlation of the hu5 history: {correlation:.3f}"
    yield advising(summary.verdict.text, summary.verdict.remedies)


def batch_text(batch: Batch) -> Iterator[RenderableType]:
    done = [walk.summary for walk in batch.walks if walk.summary]
    if done:
        figures = (Column(title, justify="right") for title in ("Frames", *HEADLINE_NAMES.values()))
        errors = Table(Column("Run", overflow="fold"), *figures, box=SIMPLE_HEAD)
        for summary in done:
            orders = summary.agreement.headlines.values()
            errors.add_row(
                harmless(summary.run.name), str(summary.frames), *(o.describe() for o in orders)
            )
        yield errors
    for summary in (summary for summary in done if summary.calibration_exposures):
        yield from (f"{summary.run.name}: {event}" for event in summary.events)
    listed = f", listed in {batch.manifest}" if batch.manifest else ""
    yield f"Captured {len(done)} of {len(batch.walks)} walks{listed}."
    if any(summary.simulated for summary in done):
        yield SIMULATED
    troubled = [walk for walk in batch.walks if walk.problem]
    if not troubled:
        yield "Nothing needs attention."
        return
    columns = (Column(title, overflow="fold") for title in ("Needs attention", "Why"))
    attention = Table(*columns, box=SIMPLE_HEAD)
    for walk in troubled:
        why = advising(walk.problem or "", walk.remedies)
        attention.add_row(harmless(walk.run.name if walk.run else walk.source), harmless(why))
    yield attention


def info_text(info: RunInfo) -> Iterator[RenderableType]:
    header = info.header
    rate = f" at {header.fps:g} frames/s" if header.fps else ""
    facts = {
        "Source": f"{header.source}{rate}{', live' * header.live}",
        **{name.capitalize(): text for name, text in header.labels},
        "Captured": f"{header.created_at:%Y-%m-%d %H:%M} UTC, "
        f"gaitbench {header.versions.get('gaitbench')}",
        "Options": " ".join(f"--{name} {value}" for name, value in header.options.items()),
        **{
            ("Modulator" if role == "slm" else role.capitalize()): ", ".join(
                [device.model, device.serial, *(f"{k} {v}" for k, v in device.details.items())]
            )
            for role, device in header.devices.items()
        },
        "Calibration": ", ".join(info.calibrations),
        "Stored": "" if info.frames is None else header.of_all(info.frames),
        "Complete": "yes" if info.complete else "no",
        "Intact": "yes" if info.intact else "no",
    }
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 2))
    for name, text in facts.items():
        if text:
            grid.add_row(name, harmless(text))
    yield grid
    yield ""
    if info.summary:
        yield from summary_text(info.summary)
    yield from info.notes


def _percent(fraction: float) -> str:
    return f"{fraction:.0%}" if math.isfinite(fraction) else "-"
