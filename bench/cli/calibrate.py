"""The command `calibrate`."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Json, Overrides, Report
from gaitbench.bench.cli.terminal import emit, harmless, progress_bar

if TYPE_CHECKING:
    from rich.table import Table

app = typer.Typer()

Routines = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ROUTINE]...",
        help="Run only these, and the routines that build on them.",
        show_default=False,
    ),
]
Replay = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Run the routines on the pictures that a refused calibration left, with no bench.",
    ),
]


@app.command()
def calibrate(
    routines: Routines = None,
    bench: Bench = "sim",
    overrides: Overrides = None,
    replay: Replay = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure the bench with its own camera, and store the result for later captures.

    If the bench cannot be calibrated, the refusal names the cause and what to change, and the
    calibration in force stays as it was. A page of plots is written beside the stored record, or to
    --report. Its table names the routines, which can be run again one by one.

    Examples:
        gaitbench calibrate --bench lab.yaml --report calibration.html
        gaitbench calibrate focus --bench lab.yaml
    """
    if replay:
        if routines or overrides:
            raise api.InputError("A replay takes its routines and its settings from its file.")
        _replay(replay, report, as_json)
        return
    profile = api.load_profile(bench, overrides or ())
    names = [name.lower() for name in routines or ()]
    try:
        with api.open_rig(profile) as rig, progress_bar() as progress:
            outcome = api.calibrate(rig, profile, names, progress=progress)
    except api.CalibrationRefused as refusal:
        emit_refusal(as_json, refusal, report)
        return
    calibration, record = outcome.calibration, outcome.record
    assert record is not None
    page = report or record.with_suffix(".html")
    api.write_calibration_report(
        calibration, page, previous=outcome.previous, force=force or not report
    )

    emit(
        as_json,
        {
            "calibration": calibration.id,
            "simulated": calibration.simulated,
            "exposures": outcome.exposures,
            "bench_seconds": outcome.bench_seconds,
            "ran": outcome.ran,
            "results": {entry.routine: _headlines(entry) for entry in calibration.entries},
            "record": record,
            "report": page,
        },
        _summaries(calibration, outcome.ran),
        f"The {'simulated ' if calibration.simulated else ''}bench is ready: calibration "
        f"{calibration.id} took {outcome.exposures} exposures and {outcome.bench_seconds:.0f} s "
        "of bench time.",
        f"Plots: {page}",
    )


@app.command()
def export_panel(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a phase panel's calibrated phase curve and wavefront, for use in other software.

    The folder gets phase.csv (the phase of each grey level), wavefront.npy (in waves, at each
    pixel) and correction.png (the grey levels that make the light flat).

    Example:
        gaitbench export-panel --bench lcos.yaml --out panel
    """
    profile = api.load_profile(bench, overrides or ())
    with api.open_rig(profile) as rig:
        calibration = api.calibration.in_force(rig, profile)
        if calibration is None:
            uncalibrated = api.BenchError(api.calibration.why_uncalibrated(rig, profile))
            raise api.with_remedies(uncalibrated, api.Remedy("make one", command="calibrate"))
    paths = api.export_panel(calibration, out, force=force)
    result = {"calibration": calibration.id, "simulated": calibration.simulated, "files": paths}
    emit(as_json, result, *(f"Wrote {path}." for path in paths))


def emit_refusal(as_json: bool, refusal: BaseException, report: Path | None = None) -> None:
    """Fail with a refused calibration, and say where its page and its file are."""
    left = api.calibration.report_refusal(refusal, report)
    told = (
        [f"Pictures and fits: {left['report']}", f"For a bug report: {left['evidence']}"]
        if left
        else []
    )
    emit(as_json, left, *told, failure=refusal)


def _replay(path: Path, report: Path | None, as_json: bool) -> None:
    with progress_bar() as progress:
        refused = api.calibration.replay_refusal(path, progress=progress)
    account = refused.account
    if report:
        api.calibration.write_refusal_report(refused, report, force=True)
    results = {entry.routine: _headlines(entry) for entry in account.so_far.entries}
    emit(
        as_json,
        {"causes": account.causes, "results": results, "report": report},
        _summaries(account.so_far, results),
        failure=api.CalibrationRefused(account.message),
    )


def _summaries(calibration: "api.Calibration", ran: Collection[str]) -> "Table":
    from rich.table import Table

    table = Table(box=None, show_header=False, pad_edge=False)
    for entry in calibration.entries:
        kept = "" if entry.routine in ran else " (kept from before)"
        table.add_row(harmless(entry.routine), harmless(entry.summary + kept))
    return table


def _headlines(entry: "api.calibration.RoutineRecord") -> dict[str, object]:
    return {"summary": entry.summary, "readings": entry.readings}
