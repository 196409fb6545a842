"""The `gaitbench` command: gathers the commands, and starts the one that is asked for."""

import io
import json
import signal
import sys
from typing import Annotated

import typer

from gaitbench.bench.cli import (
    calibrate,
    capture,
    console,
    devices,
    gait,
    profile,
    runs,
    skeleton,
    walks,
)
from gaitbench.bench.cli.command import adopt_commands

# Being killed, losing the terminal and Ctrl-Break. Each system has only some of them.
STOP_SIGNALS = ("SIGTERM", "SIGHUP", "SIGBREAK")

app = typer.Typer(
    help="Measure the moments of walking silhouettes with light, and analyse gait.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (capture, runs, profile, calibrate, devices, console, walks, gait, skeleton):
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
    for stop in signal.Signals:
        # Unwind, so that devices and runs close. What nohup has silenced stays silent.
        if stop.name in STOP_SIGNALS and signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe lacks most letters.
    try:
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as misuse:
        if "--json" in sys.argv:
            print(json.dumps({"error": misuse.format_message(), "remedies": []}))
        misuse.show()  # type: ignore[attr-defined]
        sys.exit(2)
