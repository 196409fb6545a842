"""The commands that need no bench: `moments`, `export`, `reanalyse`, `info` and `report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitbench.bench.cli.options import Force, Fps, Json

app = typer.Typer()

RunFile = Annotated[Path, typer.Argument(metavar="RUN", help="A run file.")]


@app.command()
def export(
    path: RunFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .h5 file.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's moments to CSV, or with its exposures and settings to HDF5."""
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.bench.runs.export import export
    from gaitbench.bench.runs.reader import open_run
    from gaitbench.bench.runs.summary import summarise

    run = open_run(path)
    summary = summarise(run)
    with progress_bar() as progress:
        export(run, out, force=force, progress=progress)
    if not summary.complete:
        print(f"Warning: {summary.verdict.text}", file=sys.stderr)
    bench = ", measured on a simulated bench" if summary.simulated else ""
    emit(as_json, vars(summary) | {"out": out}, f"{out}: {summary.frames} frames{bench}.")


@app.command()
def moments(
    source: Annotated[
        Path,
        typer.Argument(help="A folder of masks, a multi-page TIFF, a .npy stack or a video."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    region: Annotated[
        Literal["body", "lower"], typer.Option(help="The whole body, or its lower half.")
    ] = "body",
    fps: Fps = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compute a walk's moments table digitally."""
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.bench.runs.export import require_suffix, write_csv
    from gaitbench.bench.runs.output import require_free
    from gaitbench.bench.runs.table import describe_statuses, digital_table
    from gaitbench.bench.walks.opening import open_walk

    require_suffix(out, ".csv")
    require_free(out, force=force)
    with progress_bar() as progress:
        table = digital_table(open_walk(source, fps, progress), region, progress)
    write_csv(table, out, force=force)
    result = {"out": out, "frames": len(table), "statuses": table.status_counts}
    emit(as_json, result, f"{out}: {len(table)} frames ({describe_statuses(table.status_counts)}).")


@app.command()
def reanalyse(
    path: RunFile,
    out: Annotated[Path, typer.Option(metavar="RUN2", help="The run file to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Estimate a run's moments again from its stored exposures."""
    from gaitbench.bench.cli.run_text import summary_text
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.bench.runs.reader import open_run
    from gaitbench.bench.runs.reanalysis import reanalyse
    from gaitbench.bench.runs.summary import summarise

    with progress_bar() as progress:
        summary = summarise(reanalyse(open_run(path), out, force=force, progress=progress))
    emit(as_json, vars(summary), *summary_text(summary))


@app.command()
def info(path: RunFile, as_json: Json = False) -> None:
    """Say what a run holds, and whether it is intact."""
    from gaitbench.bench.cli.run_text import info_text
    from gaitbench.bench.cli.terminal import emit
    from gaitbench.bench.runs.info import inspect_run
    from gaitbench.bench.runs.reader import open_run
    from gaitbench.bench.runs.storage import DamagedRun

    try:
        found = inspect_run(open_run(path))
    except DamagedRun as damage:
        emit(as_json, {"frames": None, "complete": False, "intact": False, "damage": str(damage)})
        raise
    result = {
        **found.header.model_dump(mode="json"),
        **(vars(found.summary) if found.summary else {}),
        "frames": found.frames,
        "source_frames": found.header.frames,
        "simulated": found.header.simulated,
        "complete": found.complete,
        "intact": found.intact,
        "damage": found.damage,
        "being_written": found.being_written,
        "calibrations": found.calibrations,
    }
    emit(as_json, result, *info_text(found))
    if found.damage:
        raise DamagedRun(found.damage)


@app.command()
def report(
    path: RunFile,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's report, as one self-contained page."""
    from gaitbench.bench.cli.terminal import emit
    from gaitbench.bench.report.run import write_run_report
    from gaitbench.bench.runs.reader import open_run

    summary = write_run_report(open_run(path), out, force=force)
    emit(as_json, vars(summary) | {"out": out}, summary.verdict.text, f"Wrote {out}.")
