"""The commands that follow a bench over time: `check` and `log`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Json, Overrides, Report
from gaitbench.bench.cli.terminal import emit, harmless

if TYPE_CHECKING:
    from rich.console import RenderableType

app = typer.Typer()

EARLIER_SHOWN = 4


@app.command()
def check(
    bench: Bench = "sim",
    overrides: Overrides = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Test whether the calibration still holds, by measuring shapes whose moments are known.

    The errors are given beside those at the calibration, with a warning if they are heading for
    their limit. If the check fails, the exit status is 1, and the next capture calibrates again.

    Example:
        gaitbench check --report check.html
    """
    profile = api.load_profile(bench, overrides or ())
    simulated, failure, logbook = None, None, []
    try:
        with api.open_rig(profile) as rig:
            simulated = rig.simulated
            checked = api.check(rig, profile)
            logbook = api.read_logbook(profile, rig) if report else []
        if not checked.ok:
            failure = api.with_remedies(api.BenchError(checked.message), *checked.remedies)
    except api.BenchError as error:
        checked, failure = api.calibration.Check(False, str(error)), error
    if report:
        api.calibration.write_check_report(checked, report, logbook=logbook, force=force)
    spot, shapes = checked.spot, checked.verification
    result = {
        "ok": checked.ok,
        "message": checked.message,
        "simulated": simulated,
        "calibration": checked.calibration and checked.calibration.id,
        "verification": shapes and {"summary": shapes.summary, "readings": shapes.readings},
        "errors": checked.errors,
        "heading_for_limit": checked.heading_for_limit,
        "light": spot and spot.light,
        "shift_px": spot and spot.shift_px,
    }
    emit(as_json, result, *_check_text(checked, bool(simulated)), failure=failure)


def _check_text(checked: "api.calibration.Check", simulated: bool) -> Iterator["RenderableType"]:
    from rich.box import SIMPLE_HEAD
    from rich.table import Column, Table

    if checked.errors:
        titles = ("Calibration", "Earlier checks", "Now", "Limit")
        table = Table("Error", *(Column(t, justify="right") for t in titles), box=SIMPLE_HEAD)
        for order, trend in checked.errors.items():
            earlier = " ".join(f"{error:.2%}" for error in trend.earlier[-EARLIER_SHOWN:])
            then, now, limit = (f"{e:.2%}" for e in (trend.calibrated, trend.now, trend.limit))
            table.add_row(api.runs.ORDER_NAMES[order], then, earlier or "none", now, limit)
        yield table
    if checked.spot:
        yield str(checked.spot)
    bench = f"The {'simulated ' * simulated}bench"
    if checked.ok:
        yield api.files.advising(f"{bench} passes: {checked.message}", checked.remedies)
    else:
        yield f"{bench} fails the check."


@app.command()
def log(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write the entries as a table.")
    ] = None,
    report: Report = None,
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Print the bench's logbook: every calibration, refusal, check and capture, oldest first.

    With --report, control charts show whether the bench has drifted.

    Example:
        gaitbench log --report logbook.html
    """
    entries = api.read_logbook(api.load_profile(bench, overrides or ()))
    if out:
        api.export_logbook(entries, out, force=force)
    if report:
        api.write_logbook_report(entries, report, force=force)
    lines = [
        f"{entry.time:%Y-%m-%d %H:%M} UTC  {entry.kind:<11}  {'ok' if entry.ok else 'NOT OK':<6}  "
        + harmless(" ".join(entry.message.split()))
        for entry in entries
    ]
    emit(
        as_json,
        {"entries": entries, "out": out, "report": report},
        "\n".join(lines) or "The logbook is empty: this bench has not been calibrated or used yet.",
        *(f"Wrote {path}." for path in (out, report) if path),
    )
