"""Results go to standard output; progress and failures go to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import typer

from gaitbench.bench import api

if TYPE_CHECKING:
    from rich.console import RenderableType

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BENCH = ContextVar[str | None]("bench", default=None)


@contextmanager
def naming_bench(bench: str) -> Iterator[None]:
    """Meanwhile, each JSON object that is printed names this bench."""
    token = _BENCH.set(bench)
    try:
        yield
    finally:
        _BENCH.reset(token)


def emit(
    as_json: bool,
    result: Mapping[str, object],
    *for_people: "RenderableType",
    failure: BaseException | None = None,
) -> None:
    """Print the result as one JSON object, where NaN is null, or else as text and tables.

    A `failure` is told as well, and ends the command with its exit status.
    """
    from pydantic_core import to_json
    from rich.console import Console

    if as_json:
        bench = {"bench": named} if (named := _BENCH.get()) else {}
        whole = {**bench, **result, **(_described(failure) if failure else {})}
        print(json.dumps(json.loads(to_json(whole, inf_nan_mode="null"))))
    else:
        console = Console(markup=False, emoji=False, highlight=False)
        for part in for_people:
            is_text = isinstance(part, str)
            console.print(harmless(part) if isinstance(part, str) else part, soft_wrap=is_text)
    if failure:
        advice = api.files.advising(_cause(failure), api.remedies_of(failure))
        interrupted = isinstance(failure, KeyboardInterrupt)
        print(harmless(advice if interrupted else f"Error: {advice}"), file=sys.stderr)
        raise typer.Exit(exit_status(failure))


def exit_status(failure: BaseException) -> int:
    """1 if the bench or the disk failed, 2 for bad input, 130 if interrupted."""
    if isinstance(failure, KeyboardInterrupt):
        return 130
    if isinstance(failure, api.devices.MissingExtra):
        return 2
    return 1 if isinstance(failure, api.BenchError | api.files.DiskFull) else 2


def harmless(text: str) -> str:
    """Spell out the characters in users' text that a terminal would obey."""
    return _CONTROL_CHARACTERS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _cause(failure: BaseException) -> str:
    return "Interrupted." if isinstance(failure, KeyboardInterrupt) else str(failure)


def _described(failure: BaseException) -> dict[str, object]:
    return {"error": _cause(failure), "remedies": api.remedies_of(failure)}


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `progress(what, done, total)`: a bar on a terminal, else a line per new `what`."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", visible=False)

        def progress(what: str, done: int, total: int) -> None:
            label = escape(harmless(what))
            if label != bar.tasks[0].description:
                bar.reset(task, description=label, total=total or None, visible=True)
                if not console.is_terminal:
                    console.print(label, highlight=False, emoji=False, soft_wrap=True)
            bar.update(task, completed=done, total=total or None)

        yield progress
