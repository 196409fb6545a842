"""What `export`, `info` and `report` do with a study, and the command `label`."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Json
from gaitbench.bench.cli.terminal import emit, harmless, progress_bar

if TYPE_CHECKING:
    from rich.console import RenderableType

app = typer.Typer()


@app.command()
def label(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="The runs to correct.")],
    subject: Annotated[str | None, typer.Option(help="Who walks.")] = None,
    condition: Annotated[str | None, typer.Option(help="How they walk, such as `coat`.")] = None,
    view: Annotated[str | None, typer.Option(help="The camera's view.")] = None,
    walk: Annotated[str | None, typer.Option(help="Which of the subject's walks it is.")] = None,
    label: Annotated[str | None, typer.Option(help="The kind of gait.")] = None,
    role: Annotated[str | None, typer.Option(help="Its role in identification.")] = None,
    notes: Annotated[str | None, typer.Option(help="Anything else to keep in the run.")] = None,
    as_json: Json = False,
) -> None:
    """Correct the labels of stored runs, and of their rows in the folder's manifest.

    Each run records the change among its events. An empty value clears a label.

    Example:
        gaitbench label runs/anne_w1.run runs/anne_w2.run --subject ann --condition ""
    """
    given = {"subject": subject, "condition": condition, "view": view, "walk": walk}
    given |= {"label": label, "role": role, "notes": notes}
    changes = api.label(runs, **{name: text for name, text in given.items() if text is not None})
    emit(as_json, {"runs": changes}, *map(str, changes))


def export_study(
    study: Path, out: Path, order: int, zernike: int | None, *, force: bool, as_json: bool
) -> None:
    """Write a study's table, and say what went into it."""
    with progress_bar() as progress:
        done = api.export_study(
            study, out, order=order, zernike=zernike, force=force, progress=progress
        )
    for level in sorted(done.verdicts.keys() - {"good"}):
        told = f"{done.verdicts[level]} of the runs are {level}, and their rows say so"
        print(f"Warning: {told}. `gaitbench info` says why.", file=sys.stderr)
    bench = ", measured on a simulated bench" if done.simulated else ""
    closing = f"{out}: {done.frames} frames of {done.runs} runs{bench}."
    emit(as_json, vars(done), closing, failure=done.error())


def inspect_study(study: Path, *, as_json: bool) -> None:
    """Verify a study's runs, and list them."""
    with progress_bar() as progress:
        found = api.inspect_study(study, progress=progress)
    told = () if as_json else (*_runs_table(found), *_findings(found))
    emit(as_json, _as_data(found), *told, failure=found.error())


def report_study(study: Path, out: Path, *, force: bool, as_json: bool) -> None:
    """Write a study's page, and say what needs attention."""
    with progress_bar() as progress:
        found = api.write_study_report(study, out, force=force, progress=progress)
    told = *_findings(found), f"Wrote {out}."
    emit(as_json, _as_data(found) | {"out": out}, *told, failure=found.error())


def _as_data(found: "api.studies.StudyOverview") -> dict[str, object]:
    return {
        "runs": found.runs,
        "verdicts": found.verdicts,
        "intact": not found.passed_over,
        "complete": not found.passed_over and all(run.complete for run in found.runs),
        "simulated": any(run.simulated for run in found.runs),
        "passed_over": found.passed_over,
        "notes": found.notes,
    }


def _runs_table(found: "api.studies.StudyOverview") -> Iterator["RenderableType"]:
    from rich.box import SIMPLE_HEAD
    from rich.table import Column, Table

    names = (Column(title, overflow="fold") for title in ("Run", "Subject", "Condition"))
    figures = (Column(title, justify="right") for title in ("Frames", "Order 2", "hu5"))
    table = Table(*names, *figures, "Verdict", box=SIMPLE_HEAD)
    for run in found.runs:
        errors = (run.errors["order2"], run.errors["hu5"])
        table.add_row(
            *map(harmless, (run.run, run.labels.subject, run.labels.condition)),
            str(run.frames),
            *(f"{error:.2%}" if math.isfinite(error) else "-" for error in errors),
            run.verdict.level,
        )
    if found.runs:
        yield table


def _findings(found: "api.studies.StudyOverview") -> Iterator[str]:
    for run in found.runs:
        if (verdict := run.verdict).level != "good":
            yield api.files.advising(
                f"{run.run} is {verdict.level}. {verdict.text}", verdict.remedies
            )
    yield from found.notes
    yield f"{found.tally}.{' Every file is intact.' * (not found.passed_over)}"
    if simulated := sum(run.simulated for run in found.runs):
        yield f"Measured on a simulated bench: {simulated} of {len(found.runs)}."
