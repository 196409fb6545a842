"""Results go to standard output; progress goes to standard error."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from pydantic_core import to_json
from rich.console import Console, RenderableType
from rich.progress import MofNCompleteColumn, Progress


def emit(as_json: bool, result: Mapping[str, object], *for_people: RenderableType) -> None:
    """Print the result as one JSON object, where NaN is null, or else as text and tables."""
    if as_json:
        print(json.dumps(json.loads(to_json(result, inf_nan_mode="null"))))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    for part in for_people:
        console.print(part, soft_wrap=isinstance(part, str))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `progress(what, done, total)`: a bar on a terminal, else a line per new `what`."""
    from rich.markup import escape

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", visible=False)

        def progress(what: str, done: int, total: int) -> None:
            label = escape(what)
            if label != bar.tasks[0].description:
                bar.reset(task, description=label, visible=True)
                if not console.is_terminal:
                    console.print(label, highlight=False, emoji=False, soft_wrap=True)
            bar.update(task, completed=done, total=total)

        yield progress
