"""The `gaitbench` command: gathers the commands, and starts the one that is asked for."""

import atexit
import gc
import io
import json
import os
import sys
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli import (
    calibrate,
    capture,
    check,
    console,
    devices,
    experiments,
    gait,
    profile,
    runs,
    skeleton,
    studies,
    walks,
)
from gaitbench.bench.cli.command import adopt_commands
from gaitbench.bench.cli.help import GroupedByJob

app = typer.Typer(
    cls=GroupedByJob,
    help="Measure the moments of walking silhouettes with light, and analyse gait.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (
    capture,
    experiments,
    runs,
    studies,
    profile,
    calibrate,
    check,
    devices,
    console,
    walks,
    gait,
    skeleton,
):
    app.add_typer(commands.app)
adopt_commands(app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gaitbench {version('gaitbench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version, and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exit with 0 when done, 1 if the bench failed, 2 for bad input, 130 if interrupted."""
    gc.set_threshold(50_000)  # At the usual 700, importing sets off many collections.
    # The matrices are small, and NumPy, SciPy and OpenCV would each start threads that only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Or Python would search every module for garbage on its way out.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe lacks most letters.
    try:
        with api.devices.stopping_gently():
            sys.exit(app(standalone_mode=False))
    except typer.TyperException as misuse:
        _tell_scripts(misuse.format_message())
        misuse.show()  # type: ignore[attr-defined]
        sys.exit(2)
    except Exception as bug:
        _tell_scripts(f"Something unforeseen went wrong: {type(bug).__name__}: {bug}")
        raise


def _tell_scripts(cause: str) -> None:
    if "--json" in sys.argv:
        print(json.dumps({"error": cause, "remedies": []}))
