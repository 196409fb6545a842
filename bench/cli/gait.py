"""`gaitbench gait`: the gait cycle, and identifying walkers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Force, Fps, Json, Report
from gaitbench.bench.cli.terminal import emit, progress_bar

app = typer.Typer(
    name="gait", help="Find the gait cycle, and identify walkers.", no_args_is_help=True
)

Walk = Annotated[Path, typer.Argument(metavar="WALK", help="Masks, a video or a run file.")]
Manifest = Annotated[Path, typer.Argument(metavar="MANIFEST", help="A table of walks.")]
MethodName = Annotated[
    Literal["bands", "hmh"],
    typer.Option(
        "--method", help="Energy images from smooth moments, or the paper's moment histories."
    ),
]
Moment = Annotated[
    str, typer.Option("--moment", help="The moment whose history is used, such as nu40 or z4_2.")
]
Moments = Annotated[
    list[str] | None,
    typer.Option(
        "--moment",
        metavar="NAMES",
        help="For hmh: a moment, several with commas between them, or a group: hu, zernike, "
        "central, or up to an order as in zernike8.  [default: hu5]",
    ),
]
BodyPartOption = Annotated[
    Literal["body", "lower"], typer.Option(help="What to measure in masks. A run has its own.")
]
Crossing = Annotated[int | None, typer.Option(help="Take only this walk of several, from 1.")]


@app.command()
def cycle(
    walk: Walk,
    fps: Fps = None,
    height_m: Annotated[
        float | None,
        typer.Option("--height", min=0.3, max=2.8, help="The walker's, in metres: gives m/s."),
    ] = None,
    region: BodyPartOption = "body",
    moment: Annotated[
        str | None, typer.Option(help="The history to plot; else hu1, or the lower body's hu5.")
    ] = None,
    crossing: Crossing = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find the phases, steps, period, cadence and speed of a walk.

    Example:
        gaitbench gait cycle hall.mp4 --height 1.74 --report gait.html
    """
    from gaitbench.bench.cli import gait_results

    if moment is not None:
        api.gait.require_moment(moment)
    crossings = _crossings(walk, fps, region, crossing, api.gait.are_higher([moment or "hu1"]))
    if moment is not None:
        crossings[0].history.measured(moment)
    cycles, refusals = gait_results.cycles_of(crossings)
    if report:
        api.gait.write_cycle_report(cycles, report, moment=moment, height_m=height_m, force=force)
    emit(as_json, *gait_results.of_cycles(cycles, refusals, height_m))


@app.command()
def enroll(
    manifest: Manifest,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    method: MethodName = "bands",
    moments: Moments = None,
    fps: Fps = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn the people in a manifest, and write a model that can identify them.

    The model is biometric data: keep it as you would their fingerprints.

    Example:
        gaitbench gait enroll walks.csv --out people.model
    """
    from gaitbench.bench.cli import gait_results

    chosen, entries = _method(method, moments), _entries(manifest, out)
    api.files.require_free(out, force=force)
    api.gait.require_roles(entries)
    entries = [entry for entry in entries if entry.role != api.gait.PROBE]
    with progress_bar() as progress:
        walks = api.read_walks(
            entries, fps=fps, region=chosen.region, progress=progress, higher=chosen.needs_higher
        )
        learnt = api.enroll(walks, chosen, progress)
    api.save_gait_model(learnt, out, force=force)
    emit(as_json, *gait_results.of_enrolment(learnt, walks, out))


@app.command()
def identify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `gait enroll`.")],
    walks: Annotated[
        list[Path],
        typer.Argument(
            metavar="WALK...", help="Masks, videos or runs of one walker; or a manifest."
        ),
    ],
    fps: Fps = None,
    view: Annotated[str | None, typer.Option(help="The enrolled view to compare with.")] = None,
    crossing: Crossing = None,
    as_json: Json = False,
) -> None:
    """Rank the enrolled subjects for a walk, or say that the walker is unknown.

    Example:
        gaitbench gait identify people.model new.run
    """
    from gaitbench.bench.cli import gait_results

    loaded = api.load_gait_model(model)
    if len(walks) == 1 and api.gait.is_manifest(walks[0]):
        if crossing is not None:
            raise api.InputError("A crossing is chosen from one source, not from a manifest.")
        with progress_bar() as progress:
            rows = api.gait.identify_rows(loaded, walks[0], fps=fps, view=view, progress=progress)
        emit(as_json, *gait_results.of_rows(rows))
        return
    reading = fps, loaded.method.region, crossing, loaded.method.needs_higher
    histories = [one.history for path in walks for one in _crossings(path, *reading)]
    emit(as_json, *gait_results.of_identification(api.identify(loaded, histories, view), histories))


@app.command()
def evaluate(
    manifest: Manifest,
    method: MethodName = "bands",
    moments: Moments = None,
    fps: Fps = None,
    across_views: Annotated[
        bool, typer.Option("--across-views", help="Enrol each view, and probe with the others.")
    ] = False,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure how often people are identified from walks that were not enrolled.

    Examples:
        gaitbench gait evaluate walks.csv --report evaluation.html
        gaitbench gait evaluate walks.csv --method hmh --moment zernike
    """
    from gaitbench.bench.cli import gait_results

    chosen, entries = _method(method, moments), _entries(manifest, report)
    api.gait.require_roles(entries)
    with progress_bar() as progress:
        walks = api.read_walks(
            entries, fps=fps, region=chosen.region, progress=progress, higher=chosen.needs_higher
        )
        evaluation = api.evaluate_gait(walks, chosen, progress, across_views=across_views)
    if report:
        api.gait.write_evaluation_report(evaluation, report, force=force)
    emit(as_json, *gait_results.of_evaluation(evaluation))


@app.command()
def views(
    manifest: Manifest,
    moment: Moment = "hu5",
    region: BodyPartOption = "lower",
    fps: Fps = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare a moment's history across cameras, and say which cameras are redundant.

    Example:
        gaitbench gait views walks.csv --moment z4_2 --report views.html
    """
    from gaitbench.bench.cli import gait_results

    api.gait.require_moment(moment)
    with progress_bar() as progress:
        walks = api.read_walks(
            _entries(manifest, report),
            fps=fps,
            region=region,
            progress=progress,
            higher=api.gait.are_higher([moment]),
        )
    comparison = api.compare_views(walks, moment)
    if report:
        api.gait.write_views_report(comparison, report, force=force)
    emit(as_json, *gait_results.of_views(comparison))


@app.command()
def invariance(
    walk: Walk,
    moment: Moment = "hu5",
    crossing: Annotated[int, typer.Option(help="Which of several walks, from 1.")] = 1,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Shift, scale and rotate a walk's lower body, and compare the digital histories.

    Example:
        gaitbench gait invariance walk/ --report invariance.html
    """
    from gaitbench.bench.cli import gait_results

    api.gait.require_moment(moment)
    (one,) = _crossings(walk, None, "lower", crossing, higher=False)
    variants = api.gait.invariance(one.lower_bodies(), moment)
    if report:
        api.gait.write_invariance_report(
            variants, report, history=one.history, moment=moment, force=force
        )
    emit(as_json, *gait_results.of_invariance(variants, moment, one.history))


def _method(name: Literal["bands", "hmh"], moments: list[str] | None) -> "api.gait.GaitMethod":
    return api.gait.GaitMethod(name, ",".join(moments or ["hu5"]))


def _entries(manifest: Path, out: Path | None) -> "list[api.ManifestEntry]":
    entries = api.read_manifest(manifest)
    if out:
        api.files.require_unlisted(out, entries)
    return entries


def _crossings(
    path: Path, fps: float | None, region: Literal["body", "lower"], only: int | None, higher: bool
) -> "list[api.gait.Illustrated]":
    with progress_bar() as progress:
        return api.read_crossings(
            path, fps=fps, region=region, only=only, progress=progress, higher=higher
        )
