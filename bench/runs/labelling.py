"""Correcting the labels of stored runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import tidy_name
from gaitbench.bench.runs.listing import LABEL_COLUMNS, is_listing, list_runs, require_listable
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.records import Event, Labels
from gaitbench.bench.runs.writer import appending


@dataclass(frozen=True)
class Relabelled:
    """A run's labels before and after `label`."""

    run: Path
    before: Labels
    labels: Labels

    def __str__(self) -> str:
        return f"{self.run}: {_describe(self.before, self.labels) or 'no change'}."


def label(runs: Path | str | Iterable[Path | str], **labels: str) -> list[Relabelled]:
    """Correct labels of one run or several, as in `label("a.run", subject="ann", view="")`.

    An empty string clears a label, and those not named stay. Each run changes in one transaction,
    which also records the old and the new values among its events. Its folder's manifest follows.
    If any run is unreadable or being written, `InputError` is raised and none changes.
    """
    if not labels or labels.keys() - Labels.model_fields.keys():
        raise InputError(f"Give at least one label, of: {', '.join(Labels.model_fields)}.")
    labels = {name: text if name == "notes" else tidy_name(text) for name, text in labels.items()}
    paths = [Path(runs)] if isinstance(runs, Path | str) else [Path(run) for run in runs]
    planned = {path.resolve(): _planned(path, labels) for path in paths}.values()
    folders: dict[Path, dict[str, Labels]] = defaultdict(dict)
    for change in planned:
        folders[change.run.resolve().parent][change.run.resolve().name] = Labels(**labels)
    listed = {folder: names for folder, names in folders.items() if is_listing(folder)}
    for folder, names in listed.items():
        require_listable(folder, names)
    columns, done = [name for name in labels if name in LABEL_COLUMNS], set()
    with ExitStack() as afterwards:  # Even after Ctrl-C, the manifest lists what was changed.
        for folder, names in listed.items():
            afterwards.callback(
                lambda folder=folder, names=names: list_runs(  # type: ignore[misc]
                    folder, {name: columns for name in names if folder / name in done}
                )
            )
        for change in planned:
            with sole_writer(change.run):
                run = open_run(change.run)
                given = run.header.captured_as or run.header.labels
                _store(run, _updated(run.header.labels, labels), given)
            done.add(change.run.resolve())
    return list(planned)


def restate_labels(run: Run, stated: Mapping[str, str]) -> None:
    """Give a run the labels that its batch now states for it. Hold `sole_writer`.

    Only what differs from the batch's last statement is taken. Otherwise, resuming with an old
    manifest would undo a correction made with `label`.
    """
    given = run.header.captured_as or run.header.labels
    news = {name: text for name, text in stated.items() if getattr(given, name) != text}
    _store(run, _updated(run.header.labels, news), _updated(given, news))


def _planned(path: Path, labels: Mapping[str, str]) -> Relabelled:
    open_run(path)  # A missing file is named before any lock is made for it.
    with sole_writer(path):
        (run := open_run(path)).require_log()
    try:
        path.open("r+b").close()
    except OSError as error:
        raise InputError(f"{path} cannot be changed: {error.strerror}.") from error
    return Relabelled(path, run.header.labels, _updated(run.header.labels, labels))


def _updated(labels: Labels, changes: Mapping[str, str]) -> Labels:
    return Labels(**labels.model_dump() | dict(changes))


def _store(run: Run, labels: Labels, given: Labels) -> None:
    old = run.header
    new = old.model_copy(
        update={"labels": labels, "captured_as": None if given == labels else given}
    )
    if new != old:
        told = _describe(old.labels, labels)
        with appending(run.path, old) as writer:
            writer.amend(new, Event(message=f"Relabelled: {told}.") if told else None)


def _describe(before: Labels, after: Labels) -> str:
    changes = ((name, old, getattr(after, name)) for name, old in before)
    return ", ".join(f"{name} from {old!r} to {new!r}" for name, old, new in changes if old != new)
