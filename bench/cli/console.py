"""The command `console`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Overrides

app = typer.Typer()

SCREEN_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


@app.command()
def console(
    run: Annotated[
        Path | None,
        typer.Argument(
            metavar="RUN|STUDY", help="A run, or a folder of runs, to review.", show_default=False
        ),
    ] = None,
    bench: Bench = "sim",
    overrides: Overrides = None,
) -> None:
    """Open the operator's window: align, calibrate, capture, review and export.

    Example:
        gaitbench console --bench lab.yaml
    """
    if not (find_spec("PySide6") and find_spec("pyqtgraph")):
        raise api.InputError("The console needs Qt: install gaitbench[gui].")
    # Without a screen, Qt would abort the whole process.
    if sys.platform == "linux" and not any(map(os.environ.get, SCREEN_VARIABLES)):
        raise api.InputError("The console needs a screen, and DISPLAY is not set.")

    api.load_profile(bench, overrides or ())
    if run and not api.studies.is_study(run):
        api.open_run(run)
    try:
        from gaitbench.bench.console.launch import run_console
    except ImportError as error:
        raise api.InputError(f"Qt is installed, but cannot be loaded: {error}") from error
    run_console(bench, overrides or (), run)
