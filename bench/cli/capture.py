"""The commands that measure walks on the bench: `demo` and `capture`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Fps, Json, Overrides, Report
from gaitbench.bench.cli.terminal import emit, progress_bar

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
    from gaitbench.bench.cli.run_text import summary_text

    profile = api.load_profile(bench, overrides or ())
    with api.open_rig(profile) as rig, progress_bar() as progress:
        summary = api.demo(out, rig, profile, force=force, progress=progress)
    files = api.capturing.demo_files(out)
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
        str | None,
        typer.Option(
            metavar="NAME", help="`direct` is the published recipe.  [default: reference]"
        ),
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

    from gaitbench.bench.cli.run_text import summary_text

    profile = api.load_profile(bench, overrides or ())
    options = {
        **vars(api.capturing.Choices(method, region, repeats)),
        "resume": resume,
        "force": force,
    }
    with progress_bar() as progress:
        walks = [] if api.walks.is_manifest(source) else api.open_walks(source, fps, progress)
    if len(walks) == 1:
        api.capturing.require_usable_output(out, walks[0], resume=resume, force=force)
        labels = api.Labels(subject=subject, view=view, condition=condition, notes=notes)
        with _offering_resume(), api.open_rig(profile) as rig, progress_bar() as progress:
            summary = api.capture(
                walks[0], out, rig, profile, labels=labels, progress=progress, **options
            )
        if report:
            api.write_run_report(api.open_run(out), report, force=force)
        emit(as_json, vars(summary), *summary_text(summary))
        return

    if report:
        raise api.InputError("--report is for one walk. Use `gaitbench report` on each run.")
    if out.suffix.lower() == ".run":
        raise api.InputError(
            f"{source} holds several walks, and each gets a run. Give --out a folder."
        )
    if walks:
        entries = [api.ManifestEntry(source, subject or source.stem)]
        options["open_entry"] = lambda *_: walks  # Finding the crossings again would be slow.
    elif subject:
        raise api.InputError("A manifest names its own subjects. Leave out --subject.")
    else:
        entries = api.read_manifest(source, must_exist=False)
    entries = [replace(e, view=e.view or view, condition=e.condition or condition) for e in entries]
    with _offering_resume(), api.open_rig(profile) as rig, progress_bar() as progress:
        batch = api.capture_batch(
            entries, out, rig, profile, fps=fps, notes=notes, progress=progress, **options
        )
    _end_batch(batch, as_json)


def _end_batch(batch: "api.capturing.Batch", as_json: bool) -> None:
    from gaitbench.bench.cli.run_text import batch_text

    done = [walk.summary for walk in batch.walks if walk.summary]
    totals = {
        "frames": sum(summary.frames for summary in done),
        "exposures": sum(summary.exposures for summary in done),
        "simulated": any(summary.simulated for summary in done),
        "complete": len(done) == len(batch.walks),
    }
    failure: Exception | None = None
    if batch.failure:
        failure = api.BenchError(batch.failure)
    elif refused := [walk.problem or "" for walk in batch.walks if not walk.summary]:
        failure = api.InputError(
            f"{len(refused)} of {len(batch.walks)} walks could not be captured; after mending "
            f"them, add --resume. The first: {refused[0]}"
        )
    emit(as_json, totals | vars(batch), *batch_text(batch), failure=failure)


@contextmanager
def _offering_resume() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interruption:
        api.with_remedies(interruption, api.Remedy("carry on", "resume", True))
        raise
