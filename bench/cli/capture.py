"""The commands that measure walks on the bench: `demo` and `capture`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Fps, Json, NoClean, Overrides, Report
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
    """Try gaitbench with no data: measure a synthetic walk, and write its table and report.

    Example:
        gaitbench demo --out demo
    """
    from gaitbench.bench.cli.run_text import summary_text

    profile = api.load_profile(bench, overrides or ())
    with api.open_rig(profile) as rig, progress_bar() as progress:
        summary = api.demo(out, rig, profile, force=force, progress=progress)
    files = api.capturing.demo_files(out)
    closing = f"The moments are in {files['csv']}. Open {files['report']} to see them."
    failure = summary.verdict.refusal(summary.run)
    emit(as_json, vars(summary) | files, *summary_text(summary), closing, failure=failure)


@app.command()
def capture(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE|MANIFEST",
            help="A folder of masks, TIFF or .npy stack or video; or a manifest or folder of them.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="RUN|DIR", help="The run file; for several walks, a folder.")
    ],
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="reference, tiles or direct.  [default: reference; tiles at a rate, live, or "
            "on a phase modulator]",
        ),
    ] = None,
    region: Annotated[
        Literal["body", "lower"] | None,
        typer.Option(help="The whole body, or its lower half.  [default: body]"),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Exposures of each pattern.  [default: 1]")
    ] = None,
    rate: Annotated[
        str | None,
        typer.Option(
            metavar="FPS|max", help="Measure this many frames a second, several to a pattern."
        ),
    ] = None,
    no_clean: NoClean = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Measure what is missing or unverified.")
    ] = False,
    live: Annotated[
        bool,
        typer.Option(
            "--live", help="SOURCE is a webcam's number, or a video to play. Ctrl-C ends the run."
        ),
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
    """Measure a walk on the bench, or each walk of a manifest, video or folder.

    The bench is calibrated first if it needs to be. A run is only ever replaced with --force, and
    an interrupted capture is carried on with --resume.

    Examples:
        gaitbench capture masks/ann-1 --out ann-1.run --subject ann --fps 25
        gaitbench capture walks.csv --out runs --rate 30
    """
    from gaitbench.bench.cli.run_text import summary_text

    profile = api.load_profile(bench, overrides or ())
    choices = api.capturing.Choices(
        method, region, repeats, api.capturing.as_rate(rate), False if no_clean else None
    )
    labels = api.Labels(subject=subject, view=view, condition=condition, notes=notes)
    with progress_bar() as progress:
        request = api.capturing.CaptureRequest(
            source,
            out,
            choices,
            labels,
            live=live,
            fps=fps,
            resume=resume,
            force=force,
            progress=progress,
        )
        with api.open_rig(profile) as rig:
            done = request.carry_out(rig, profile)
    if isinstance(done, api.capturing.Batch):
        if report and done.manifest:
            api.write_study_report(out, report, force=force)
        _end_batch(done, as_json)
        return
    if report:
        api.write_run_report(api.open_run(out), report, force=force)
    emit(as_json, vars(done), *summary_text(done), failure=done.verdict.refusal(out))


def _end_batch(batch: "api.capturing.Batch", as_json: bool) -> None:
    from gaitbench.bench.cli.run_text import batch_text

    done = [walk.summary for walk in batch.walks if walk.summary]
    summed = ("frames", "exposures", "bench_seconds", "setup_seconds")
    totals = {name: sum(getattr(summary, name) for summary in done) for name in summed} | {
        "simulated": any(summary.simulated for summary in done),
        "complete": len(done) == len(batch.walks),
    }
    emit(as_json, totals | vars(batch), *batch_text(batch), failure=batch.error())
