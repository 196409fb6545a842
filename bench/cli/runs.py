"""The commands that need no bench: `moments`, `export`, `reanalyse`, `info` and `report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitbench.bench import api
from gaitbench.bench.cli import studies
from gaitbench.bench.cli.options import Force, Fps, Json, NoClean, Order, Overrides, Zernike
from gaitbench.bench.cli.terminal import emit, progress_bar

app = typer.Typer()

RunFile = Annotated[Path, typer.Argument(metavar="RUN", help="A run file.")]
RunOrStudy = Annotated[
    Path,
    typer.Argument(
        metavar="RUN|STUDY", help="A run file, a folder of runs, or a manifest of runs."
    ),
]


@app.command()
def export(
    path: RunOrStudy,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .h5 file.")],
    order: Order = 3,
    zernike: Zernike = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the moments of a run or of a whole study as a CSV table, or one run as HDF5.

    A study's table has a row for each frame, with its run's labels, time, calibration and verdict.
    An HDF5 file also holds the run's exposures and settings.

    Examples:
        gaitbench export walk.run --out walk.csv
        gaitbench export walk.run --order 8 --zernike 10 --out higher.csv
        gaitbench export runs --out study.csv
    """
    if api.studies.is_study(path):
        studies.export_study(path, out, order, zernike, force=force, as_json=as_json)
        return
    run = api.open_run(path)
    summary = api.summarise(run)
    with progress_bar() as progress:
        api.export(run, out, order=order, zernike=zernike, force=force, progress=progress)
    if (verdict := summary.verdict).level != "good":
        advice = api.files.advising(verdict.text, verdict.remedies)
        print(f"Warning: every row says {verdict.level}. {advice}", file=sys.stderr)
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
    order: Order = 3,
    zernike: Zernike = None,
    no_clean: NoClean = False,
    fps: Fps = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compute a walk's moments digitally from its masks, with no bench.

    Example:
        gaitbench moments masks/ann-1 --out ann-1.csv --fps 25
    """
    api.files.require_suffix(out, ".csv")
    api.files.require_free(out, force=force)
    with progress_bar() as progress:
        walk = api.walks.open_walk(source, fps, progress)
        table = api.digital_table(
            walk, region, progress, order=order, zernike=zernike, clean=not no_clean
        )
    api.write_csv(table, out, force=force)
    result = {"out": out, "frames": len(table), "statuses": table.status_counts}
    closing = f"{out}: {len(table)} frames ({api.runs.describe_statuses(table.status_counts)})."
    emit(as_json, result | {"notes": walk.notes}, *walk.notes, closing)


@app.command()
def reanalyse(
    path: RunFile,
    out: Annotated[Path, typer.Option(metavar="RUN2", help="The run file to write.")],
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Estimate a run's moments again from its stored exposures, into a new run.

    Example:
        gaitbench reanalyse walk.run --out again.run
    """
    from gaitbench.bench.cli.run_text import summary_text

    with progress_bar() as progress:
        run = api.open_run(path)
        again = api.reanalyse(run, out, overrides=overrides or (), force=force, progress=progress)
    summary = api.summarise(again)
    emit(as_json, vars(summary), *summary_text(summary), failure=summary.verdict.refusal(out))


@app.command()
def info(path: RunOrStudy, as_json: Json = False) -> None:
    """Say what a run or a study holds, and verify that every part of it is intact.

    The exit status is 2 if a file is damaged, foreign or missing.

    Examples:
        gaitbench info walk.run
        gaitbench info runs
    """
    from gaitbench.bench.cli.run_text import info_text

    if api.studies.is_study(path):
        studies.inspect_study(path, as_json=as_json)
        return
    try:
        found = api.inspect_run(api.open_run(path))
    except api.runs.DamagedRun as damage:
        unreadable = {"frames": None, "complete": False, "intact": False, "damage": str(damage)}
        emit(as_json, unreadable, failure=damage)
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
        "notes": found.notes,
    }
    failure = api.runs.DamagedRun(found.damage) if found.damage else None
    emit(as_json, result, *info_text(found), failure=failure)


@app.command()
def report(
    path: RunOrStudy,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a report on a run or on a whole study, as one self-contained web page.

    Examples:
        gaitbench report walk.run --out walk.html
        gaitbench report runs --out study.html
    """
    if api.studies.is_study(path):
        studies.report_study(path, out, force=force, as_json=as_json)
        return
    summary = api.write_run_report(api.open_run(path), out, force=force)
    emit(as_json, vars(summary) | {"out": out}, summary.verdict.text, f"Wrote {out}.")
