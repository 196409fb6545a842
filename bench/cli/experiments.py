"""The commands for trying things on the bench: `measure` and `sweep`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Json, Overrides, Report
from gaitbench.bench.cli.terminal import emit, harmless, progress_bar

if TYPE_CHECKING:
    from rich.table import Table

app = typer.Typer()

SIMULATED = "The bench is simulated."


@app.command()
def measure(
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE...", help="Image files.")],
    placement: Annotated[
        Literal["fit", "fixed"],
        typer.Option(help="Fill the LCD's window with what is lit, or with the whole picture."),
    ] = "fit",
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="Or `direct`.  [default: reference]")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Exposures of each pattern.  [default: 8]")
    ] = None,
    report: Report = None,
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure still pictures as they are: optical moments beside digital ones."""
    profile = api.load_profile(bench, overrides or ())
    with api.open_rig(profile) as rig, progress_bar() as progress:
        measured = api.measure(
            pictures,
            rig,
            profile,
            placement=placement,
            method=method,
            repeats=repeats,
            progress=progress,
        )
    if report:
        measured.write_report(report, force=force)
    meanings = api.experiments.STATUS_MEANINGS
    fields = ("name", "status", "optical", "sd", "digital")
    result = vars(measured) | {
        "pictures": [{name: getattr(still, name) for name in fields} for still in measured],
    }
    failed = [
        f"{still.name}: {meanings[still.status]}"
        for still in measured
        if still.status not in ("ok", "empty")
    ]
    emit(
        as_json,
        result,
        *measured.events,
        *(
            part
            for still in measured
            for part in (f"{still.name}: {still.status}", _moments(still))
        ),
        *([SIMULATED] if measured.simulated else []),
        failure=api.BenchError(" ".join(failed)) if failed else None,
    )


@app.command(context_settings={"ignore_unknown_options": True})  # A value may be negative.
def sweep(
    key: Annotated[
        str, typer.Argument(metavar="KEY", help="A profile key, such as measurement.h.")
    ],
    values: Annotated[
        list[str], typer.Argument(metavar="VALUE...", help="With units, such as 15um or '15 um'.")
    ],
    source: Annotated[Path, typer.Option(metavar="WALK", help="The walk to measure each time.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE.csv", help="The table. Its plot goes to FILE.png.")
    ],
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="[default: reference, or the one that reads KEY]"),
    ] = None,
    region: Annotated[
        Literal["body", "lower"], typer.Option(help="The whole body, or its lower half.")
    ] = "body",
    recalibrate: Annotated[
        bool, typer.Option(help="Calibrate, without storing it, each value that changes the bench.")
    ] = True,
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure a walk at each value of a profile key, and plot the error against the value."""
    if unknown := [word for word in (key, *values) if word.startswith("--")]:
        raise api.InputError(f"sweep has no option {unknown[0]}.")
    profile = api.load_profile(bench, overrides or ())
    with progress_bar() as progress:
        swept = api.sweep(
            key,
            values,
            source,
            profile,
            method=method,
            region=region,
            recalibrate=recalibrate,
            out=out,
            force=force,
            progress=progress,
        )
    plot = out.with_suffix(".png")
    nothing = not any(point.frames for point in swept.points)
    emit(
        as_json,
        vars(swept) | {"table": out, "plot": plot},
        _errors(swept),
        f"By the {swept.method} method. Wrote {out} and {plot}.",
        *([SIMULATED] if swept.simulated else []),
        failure=api.BenchError(f"Nothing was measured. {swept.points[0].note}")
        if nothing
        else None,
    )


def _moments(still: "api.experiments.StillMoments") -> "Table":
    from rich.table import Column, Table

    numbers = Column("optical", justify="right"), "sd", Column("digital", justify="right")
    table = Table("", *numbers, box=None)
    for row in still.rows():
        table.add_row(*row)
    return table


def _errors(swept: "api.experiments.ErrorSweep") -> "Table":
    from rich.table import Column, Table

    headings = harmless(swept.key), "area", "order 2", "order 3"
    table = Table(*(Column(name, justify="right", no_wrap=True) for name in headings), "", box=None)
    for point in swept.points:
        errors = point.area_error, point.order2_error, point.order3_error
        table.add_row(
            harmless(f"{point.value} {swept.unit}".strip()),
            *("-" if math.isnan(error) else f"{error:.2%}" for error in errors),
            harmless(point.note),
        )
    return table
