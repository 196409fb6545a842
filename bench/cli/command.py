"""What every command does around its own work: guard its inputs, and report its failure."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from gaitbench.bench import api
from gaitbench.bench.cli.calibrate import emit_refusal
from gaitbench.bench.cli.terminal import emit

OUTPUTS = ("out", "report")
"""The parameters that name what a command writes. Any other that names a file is an input."""


class Command(TyperCommand):
    def invoke(self, ctx: Any) -> None:
        try:
            _guard_outputs(ctx.params, list(_inputs(ctx.params)))
            super().invoke(ctx)
        except (
            api.InputError,
            api.ProfileError,
            api.BenchError,
            OSError,
            KeyboardInterrupt,
        ) as failure:
            as_json = ctx.params.get("as_json", False)
            if isinstance(failure, api.CalibrationRefused):
                emit_refusal(as_json, failure)
            emit(as_json, {}, failure=failure)


def adopt_commands(group: typer.Typer) -> None:
    """Make each command in a group, however deep, a `Command`."""
    for command in group.registered_commands:
        command.cls = Command
    for inner in group.registered_groups:
        if inner.typer_instance:
            adopt_commands(inner.typer_instance)


def _guard_outputs(given: Mapping[str, Any], inputs: list[Path]) -> None:
    """Refuse before the long work, not after it."""
    outputs = [Path(given[name]) for name in OUTPUTS if given.get(name)]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise api.InputError(f"{outputs[0]} is named for two outputs. Give each its own name.")
    for path in outputs:
        if path.is_file():
            api.files.require_distinct(path, *inputs)
    if given.get("report"):
        api.files.require_free(Path(given["report"]), force=given["force"])


def _inputs(given: Mapping[str, Any]) -> Iterator[Path]:
    for name, value in given.items():
        for one in value if isinstance(value, list | tuple) else [value]:
            if name not in OUTPUTS and (isinstance(one, Path) or name == "bench"):
                yield Path(one)
