"""Planning a batch: each walk's run and options, settled before the bench is touched."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.bench.capture.folder import assign_runs
from gaitbench.bench.capture.forced_batch import DueReplacement, due_replacements
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.queue import QueuedWalk
from gaitbench.bench.runs.listing import require_listable
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Header, Labels
from gaitbench.bench.runs.replacement import is_being_replaced, newest_run

_SHARED_LABELS = ("subject", "view", "condition", "notes")
"""Those that a command gives to all its walks."""


def plan_batch(
    walks: list[QueuedWalk], out: Path, choices: Choices, *, resume: bool, force: bool
) -> None:
    """Give each walk its run and its options, or refuse the batch. Nothing is written."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Several walks need a folder to hold their runs.")
    assign_runs(out, walks)
    runs = [walk.run for walk in walks if walk.run]
    begun = [run for run in runs if run.exists()]
    names = {run.name for run in begun}
    due = {name: one for name, one in due_replacements(out).items() if name in names}
    if resume and force and not (due or any(map(is_being_replaced, begun))):
        raise InputError("A batch is either resumed or replaced by force. Choose one.")
    if begun and not (resume or force):
        raise InputError(
            f"{out} already holds runs of these walks, such as {begun[0].name}. "
            "Choose another folder.",
            Remedy("carry them on", "resume", True),
            Remedy("replace them", "force", True),
        )
    for walk in walks:
        walk.choices, walk.force = choices, force and not resume
    if resume:
        _carry_on(walks, choices, due)
    require_listable(out, {walk.run.name: walk.run_labels for walk in walks if walk.run})


def _carry_on(walks: list[QueuedWalk], asked: Choices, due: dict[str, DueReplacement]) -> None:
    """Give the walks that are left the options with which the batch began."""
    headers = []
    for walk in walks:
        assert walk.run is not None
        newest = newest_run(walk.run)
        if one := due.get(walk.run.name):
            _replace_as_noted(walk, one, begun=newest != walk.run)
        elif newest:
            with suppress(InputError, OSError):  # The walk's own turn will tell of that.
                headers.append(open_run(newest).header)
    if due:
        choices = _kept(asked, next(iter(due.values())).choices)
    elif headers:
        choices = _kept(asked, _choices_of(max(headers, key=lambda header: header.created_at)))
    else:
        choices = asked
    labels, fps = _shared(walks, headers)
    for walk in walks:
        walk.choices = choices
        walk.fill_in(labels, fps)


def _replace_as_noted(walk: QueuedWalk, due: DueReplacement, *, begun: bool) -> None:
    kept = due.labels.model_dump(include=set(_SHARED_LABELS) - walk.stated)
    walk.fill_in(Labels(**kept), due.fps)
    if walk.state == "waiting" and walk.fingerprint != due.fingerprint:
        cause = f"{walk.run} is unchanged: its source's frames differ from when the batch began."
        walk.enter("refused", cause, [Remedy("replace it with these frames", "force", True)])
    walk.force = not begun


def _choices_of(header: Header) -> Choices:
    return Choices(**{field.name: getattr(header, field.name) for field in fields(Choices)})


def _kept(asked: Choices, begun: Choices) -> Choices:
    stated = {name: value for name, value in vars(asked).items() if value is not None}
    for name, value in stated.items():
        if (was := getattr(begun, name)) != value:
            raise InputError(
                f"This batch began with `{name}` {'unset' if was is None else was}, not {value}. "
                "A resumed batch keeps its options, so leave that out, or choose another folder."
            )
    return replace(begun, **stated)


def _shared(walks: Sequence[QueuedWalk], headers: Sequence[Header]) -> tuple[Labels, float | None]:
    """What all the batch's runs have and no walk states, which the command must have given."""
    labels = {}
    for name in _SHARED_LABELS:
        given = {getattr(header.captured_as or header.labels, name) for header in headers}
        if len(given) == 1 and not any(name in w.stated or getattr(w.labels, name) for w in walks):
            labels[name] = given.pop()
    rates = {header.fps for header in headers}
    is_shared = len(rates) == 1 and not any(walk.fps for walk in walks)
    return Labels(**labels), rates.pop() if is_shared else None
