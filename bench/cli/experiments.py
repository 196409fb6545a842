"""The commands for trying things on the bench: `measure` and `sweep`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Json, Order, Overrides, Report, Zernike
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
        typer.Option(
            help="Fill the modulator's window with what is lit, or with the whole picture."
        ),
    ] = "fit",
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="reference, tiles or direct.  [default: as for capture]"),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Exposures of each pattern.  [default: 8]")
    ] = None,
    order: Order = 3,
    zernike: Zernike = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Keep the exposures in this run file.")
    ] = None,
    report: Report = None,
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure still pictures with light, and print their optical moments beside digital ones.

    The pictures are taken as they are, with their grey levels and all their parts.

    Examples:
        gaitbench measure letter.png --report letter.html
        gaitbench measure a.png b.png --zernike 6 --out letters.run
    """
    profile = api.load_profile(bench, overrides or ())
    with api.open_rig(profile) as rig, progress_bar() as progress:
        measured = api.measure(
            pictures,
            rig,
            profile,
            placement=placement,
            method=method,
            repeats=repeats,
            order=order,
            zernike=zernike,
            out=out,
            force=force,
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
        *([f"The exposures are in {out}."] if out else []),
        *([SIMULATED] if measured.simulated else []),
        failure=api.BenchError(" ".join(failed)) if failed else None,
    )


@app.command(context_settings={"ignore_unknown_options": True})  # A value may be negative.
def sweep(
    key: Annotated[
        str, typer.Argument(metavar="KEY", help="A profile key, such as measurement.h.")
    ],
    values: Annotated[
        list[str],
        typer.Argument(
            metavar="VALUE... [--and KEY2 VALUE...]", help="With units, such as 15um or '15 um'."
        ),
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
    """Measure a walk at each value of a profile key, and plot the error against the value.

    With a second key after --and, every pair of their values is measured.

    Examples:
        gaitbench sweep h 8um 15um 30um 50um --source walk --out h.csv
        gaitbench sweep exposure 3ms 10ms 30ms --and repeats 1 4 --source walk --out light.csv
    """
    key2, values2 = None, list[str]()
    if "--and" in values:
        at = values.index("--and")
        if len(values) < at + 3:
            raise api.InputError("After --and, give a second key and its values.")
        values, (key2, *values2) = values[:at], values[at + 1 :]
    if unknown := [word for word in (key, *values, *values2) if word.startswith("--")]:
        raise api.InputError(f"sweep has no option {unknown[0]}.")
    profile = api.load_profile(bench, overrides or ())
    with progress_bar() as progress:
        swept = api.sweep(
            key,
            values,
            source,
            profile,
            key2=key2,
            values2=values2,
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

    keys = [swept.key, *filter(None, [swept.key2])]
    headings = *(harmless(key.rpartition(".")[2]) for key in keys), "area", "order 2", "order 3"
    table = Table(*(Column(name, justify="right", no_wrap=True) for name in headings), "", box=None)
    for point in swept.points:
        settings = f"{point.value} {swept.unit}", f"{point.value2} {swept.unit2}"
        table.add_row(
            *(harmless(setting.strip()) for setting in settings[: len(keys)]),
            _percent(point.area_error, point.area_error_sd),
            _percent(point.order2_error, point.order2_error_sd),
            _percent(point.order3_error, point.order3_error_sd),
            harmless(point.note),
        )
    return table


def _percent(error: float, sd: float) -> str:
    if math.isnan(error):
        return "-"
    return f"{error:.2%}" if math.isnan(sd) else f"{100 * error:.2f} ± {sd:.2%}"
