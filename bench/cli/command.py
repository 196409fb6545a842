"""What every command does besides its work: choose a bench, guard inputs, report a failure."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.calibrate import emit_refusal
from gaitbench.bench.cli.help import GroupedByJob, WithExamples
from gaitbench.bench.cli.options import BENCH_METAVAR
from gaitbench.bench.cli.terminal import emit, harmless, naming_bench

OUTPUTS = ("out", "curves", "report")
"""The parameters that name what a command writes. Any other that names a file is an input."""


_CHOSEN_BY = {
    "GAITBENCH_BENCH": ", from GAITBENCH_BENCH",
    "use": ", chosen with `gaitbench use`",
    "default": ", the simulator, since no other was chosen with --bench or `gaitbench use`",
}


_DRAW_PLOTS = ("report", "demo", "sweep")
"""The commands that draw plots, besides those with the option `--report`."""


class Command(WithExamples):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.name in _DRAW_PLOTS or any(option.name == "report" for option in self.params):
            self.params += _plot_options()

    def invoke(self, ctx: Any) -> None:
        with ExitStack() as stack:
            try:
                takes_bench = any(option.metavar == BENCH_METAVAR for option in self.params)
                if takes_bench and not ctx.params.get("replay"):
                    stack.enter_context(naming_bench(_choose_bench(ctx)))
                folder, kind = ctx.params.pop("plots", None), ctx.params.pop("plot_format", None)
                if kind and not folder:
                    raise api.InputError("--plot-format needs --plots, to name the folder.")
                if folder and not ctx.params.get("report", True):
                    raise api.InputError("--plots saves the plots of a report. Give --report too.")
                if folder:
                    kind, force = (kind or "svg").lower(), ctx.params.get("force", False)
                    stack.enter_context(api.saving_plots(folder, kind, force=force))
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


def _plot_options() -> list[Any]:
    """Typer builds options only from a function's signature."""

    def options(
        plots: Annotated[
            Path | None,
            typer.Option(metavar="DIR", help="Also save each plot here, with its data as CSV."),
        ] = None,
        plot_format: Annotated[
            str | None, typer.Option(metavar="svg|pdf", help="Of those plots.  [default: svg]")
        ] = None,
    ) -> None: ...

    holder = typer.Typer(add_completion=False)
    holder.command()(options)
    return list(typer.main.get_command(holder).params)


def describe_default(chosen: "api.devices.DefaultBench") -> str:
    """Name the default bench, and what chose it."""
    return f"Bench: {chosen.bench}{_CHOSEN_BY[chosen.chosen_by]}."


def _choose_bench(ctx: Any) -> str:
    """Settle the bench, and name it before the work, while a mistake can still be interrupted."""
    told = f"Bench: {ctx.params['bench']}."
    if ctx.get_parameter_source("bench").name == "DEFAULT":
        chosen = api.default_bench()
        ctx.params["bench"], told = chosen.bench, describe_default(chosen)
    if not ctx.params.get("as_json"):
        print(harmless(told), flush=True)
    return str(ctx.params["bench"])


def adopt_commands(group: typer.Typer) -> None:
    """Make each command in a group, however deep, a `Command`."""
    for command in group.registered_commands:
        command.cls = Command
    for inner in group.registered_groups:
        if inner.typer_instance:
            inner.typer_instance.info.cls = GroupedByJob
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
