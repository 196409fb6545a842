"""The commands that describe a bench and choose one: `init` and `use`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.command import describe_default
from gaitbench.bench.cli.options import Force, Json
from gaitbench.bench.cli.terminal import emit

app = typer.Typer()


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE.yaml", help="The profile to write.")],
    bench: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The shipped profile to start from: sim, or hardware for a real bench.",
        ),
    ] = "sim",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a commented profile to edit, for a simulated or a real bench.

    Example:
        gaitbench init lab.yaml --bench hardware
    """
    text = api.devices.shipped_text(bench)
    with api.files.writing(file, force=force) as scratch:
        scratch.write_text(text, encoding="utf-8")
    lines = [
        f"Wrote {file} from the profile '{bench}'.",
        f'Edit it, then run: gaitbench doctor --bench "{file}"',
        f'To make it the bench of every command: gaitbench use "{file}"',
    ]
    if not bench.startswith("hardware"):
        lines.append("For a real bench, start from: gaitbench init FILE.yaml --bench hardware")
    emit(as_json, {"profile": str(file), "from": bench}, *lines)


@app.command()
def use(
    profile: Annotated[
        str | None,
        typer.Argument(
            metavar="PROFILE",
            help="A shipped profile's name, or a YAML file.",
            show_default=False,
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Choose the bench for commands that are given no --bench, or print which it is.

    The variable GAITBENCH_BENCH overrules this choice. With neither, the bench is `sim`.

    Examples:
        gaitbench use lab.yaml
        gaitbench use
    """
    stored = None if profile is None else api.use_bench(profile)
    chosen = api.default_bench()
    lines = [describe_default(chosen)]
    if stored and chosen.chosen_by != "use":
        lines.append(f"{stored} will be the bench wherever that variable is not set.")
    emit(as_json, vars(chosen), *lines)
