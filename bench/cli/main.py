"""The `gaitbench` command: gathers the commands, and turns errors into exit statuses."""

import io
import signal
import sys

import typer

from gaitbench.analysis.errors import InputError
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
from gaitbench.config.errors import ProfileError
from gaitbench.drivers.errors import BenchError

app = typer.Typer(
    help="Measure the moments of walking silhouettes with light, and analyse gait.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (capture, runs, profile, calibrate, devices, console, walks, gait, skeleton):
    app.add_typer(commands.app)


def main() -> None:
    """Exit with 0 when done, 1 if the bench failed, 2 for bad input, 130 if interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, so that devices close.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe lacks most letters.
    try:
        app()
    except (InputError, ProfileError, BenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, BenchError) else 2)
