"""`init`: a commented profile to edit."""

from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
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
    """Write a commented profile to edit, for a simulated or a real bench."""

    text = api.devices.shipped_text(bench)
    with api.files.writing(file, force=force) as scratch:
        scratch.write_text(text, encoding="utf-8")
    lines = [
        f"Wrote {file} from the profile '{bench}'.",
        f'Edit it, then run: gaitbench doctor --bench "{file}"',
    ]
    if bench != "hardware":
        lines.append("For a real bench, start from: gaitbench init FILE.yaml --bench hardware")
    emit(as_json, {"profile": str(file), "from": bench}, *lines)
