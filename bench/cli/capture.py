"""The commands that measure walks on the bench: `demo` and `capture`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gaitbench.bench.cli.options import Bench, Force, Fps, Json, Overrides, Report

if TYPE_CHECKING:
    from gaitbench.bench.capture.batch import Batch

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("demo"),
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure a built-in synthetic walk: a run file, its CSV and its report."""
    from gaitbench.bench.capture.demo import demo, demo_files
    from gaitbench.bench.cli.run_text import summary_text
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.config.loading import load_profile
    from gaitbench.drivers.opening import open_rig

    profile = load_profile(bench, overrides or ())
    with open_rig(profile) as rig, progress_bar() as progress:
        summary = demo(out, rig, profile, force=force, progress=progress)
    files = demo_files(out)
    closing = f"The moments are in {files['csv']}. Open {files['report']} to see them."
    emit(as_json, vars(summary) | files, *summary_text(summary), closing)


@app.command()
def capture(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE|MANIFEST",
            help="A folder of masks, a multi-page TIFF, a .npy stack, a video, or a manifest.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="RUN|DIR", help="The run file; for several walks, a folder.")
    ],
    method: Annotated[
        Literal["reference", "direct"] | None,
        typer.Option(help="`direct` is the published recipe.  [default: reference]"),
    ] = None,
    region: Annotated[
        Literal["body", "lower"] | None,
        typer.Option(help="The whole body, or its lower half.  [default: body]"),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Exposures of each pattern.  [default: 1]")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Measure what is missing or unverified.")
    ] = False,
    fps: Fps = None,
    subject: Annotated[str, typer.Option(help="Who walks; kept in the run.")] = "",
    view: Annotated[str, typer.Option(help="The camera's view; kept in the run.")] = "",
    condition: Annotated[str, typer.Option(help="Such as `coat`; kept in the run.")] = "",
    notes: Annotated[str, typer.Option(help="Anything else to keep in the run.")] = "",
    report: Report = None,
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure a walk on the bench, or each walk of a manifest or video."""
    from dataclasses import replace

    from gaitbench.analysis.errors import InputError
    from gaitbench.bench.capture.batch import capture_batch
    from gaitbench.bench.capture.headers import Choices
    from gaitbench.bench.capture.walk import capture, require_usable_output
    from gaitbench.bench.cli.run_text import summary_text
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.bench.runs.output import require_free
    from gaitbench.bench.runs.reader import open_run
    from gaitbench.bench.runs.records import Labels
    from gaitbench.bench.walks.manifest import Entry, is_manifest, read_manifest
    from gaitbench.bench.walks.opening import open_walks
    from gaitbench.config.loading import load_profile
    from gaitbench.drivers.opening import open_rig

    profile = load_profile(bench, overrides or ())
    options = {**vars(Choices(method, region, repeats)), "resume": resume, "force": force}
    if report:
        require_free(report, force=force)
    with progress_bar() as progress:
        walks = [] if is_manifest(source) else open_walks(source, fps, progress)
    if len(walks) == 1:
        require_usable_output(out, walks[0], resume=resume, force=force)
        labels = Labels(subject=subject, view=view, condition=condition, notes=notes)
        with _offering_resume(), open_rig(profile) as rig, progress_bar() as progress:
            summary = capture(
                walks[0], out, rig, profile, labels=labels, progress=progress, **options
            )
        if report:
            from gaitbench.bench.report.run import write_run_report

            write_run_report(open_run(out), report, force=force)
        emit(as_json, vars(summary), *summary_text(summary))
        return

    if report:
        raise InputError("--report is for one walk. Use `gaitbench report` on each run.")
    if out.suffix.lower() == ".run":
        raise InputError(f"{source} holds several walks, and each gets a run. Give --out a folder.")
    if walks:
        entries = [Entry(source, subject or source.stem)]
        options["open_entry"] = lambda *_: walks  # Finding the crossings again would be slow.
    elif subject:
        raise InputError("A manifest names its own subjects. Leave out --subject.")
    else:
        entries = read_manifest(source, must_exist=False)
    entries = [replace(e, view=e.view or view, condition=e.condition or condition) for e in entries]
    with _offering_resume(), open_rig(profile) as rig, progress_bar() as progress:
        batch = capture_batch(
            entries, out, rig, profile, fps=fps, notes=notes, progress=progress, **options
        )
    _end_batch(batch, as_json)


def _end_batch(batch: "Batch", as_json: bool) -> None:
    from gaitbench.analysis.errors import InputError
    from gaitbench.bench.cli.run_text import batch_text
    from gaitbench.bench.cli.terminal import emit
    from gaitbench.drivers.errors import BenchError

    done = [walk.summary for walk in batch.walks if walk.summary]
    totals = {
        "frames": sum(summary.frames for summary in done),
        "exposures": sum(summary.exposures for summary in done),
        "simulated": any(summary.simulated for summary in done),
        "complete": len(done) == len(batch.walks),
    }
    emit(as_json, totals | vars(batch), *batch_text(batch))
    if batch.failure:
        raise BenchError(batch.failure)
    if refused := [walk.problem or "" for walk in batch.walks if not walk.summary]:
        raise InputError(
            f"{len(refused)} of {len(batch.walks)} walks could not be captured; after mending "
            f"them, add --resume. The first: {refused[0]}"
        )


@contextmanager
def _offering_resume() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Interrupted. The same command with --resume carries on.", file=sys.stderr)
        raise
