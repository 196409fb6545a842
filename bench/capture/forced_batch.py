"""The runs that an unfinished forced batch has yet to replace.

They look finished, so without this note a resumed batch would take them for done. Each entry names
one particular run and the frames that are to replace it, and is void for any other.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import writing
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.queue import QueuedWalk
from gaitbench.bench.runs.listing import PATIENCE_S
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels

FILE_NAME = "to-replace.json"
_OVER = ("refused", "good", "doubtful", "bad")


class DueReplacement(BaseModel):
    """What a forced batch was asked to put in the place of one run."""

    replaces: str
    fingerprint: str
    choices: Choices
    labels: Labels
    fps: float | None


class _Note(BaseModel):
    format: Literal["gaitbench-replacements"]
    version: Literal[1]
    runs: dict[str, DueReplacement]


def due_replacements(folder: Path) -> dict[str, DueReplacement]:
    """The replacements that are still due in a folder, by the file name of the old run."""
    return {
        name: due for name, due in _read(folder).items() if _identity(folder / name) == due.replaces
    }


@contextmanager
def noting_replacements(folder: Path, walks: Sequence[QueuedWalk]) -> Iterator[None]:
    """Note the walks that are to replace a run, for as long as their turn has not come.

    A walk that is refused leaves the note as it found it.
    """
    earlier = _read(folder)
    asked = {
        walk.run.name: DueReplacement(
            replaces=_identity(walk.run),
            fingerprint=walk.fingerprint,
            choices=walk.choices,
            labels=walk.labels,
            fps=walk.fps,
        )
        for walk in walks
        if walk.force and walk.state == "waiting" and walk.run and walk.run.exists()
    }
    _update(folder, dict(asked))
    try:
        yield
    finally:
        _update(
            folder,
            {
                walk.run.name: earlier.get(walk.run.name) if walk.state == "refused" else None
                for walk in walks
                if walk.run and walk.state in _OVER
                if walk.run.name in asked or walk.run.name in earlier
            },
        )


def _identity(path: Path) -> str:
    with suppress(InputError, OSError):
        header = open_run(path).header
        return f"{header.id} {header.created_at.isoformat()}"
    return ""


def _read(folder: Path) -> dict[str, DueReplacement]:
    path = folder / FILE_NAME
    try:
        return _Note.model_validate_json(path.read_bytes()).runs if path.exists() else {}
    except ValidationError as error:
        raise InputError(
            f"{path} is damaged, or from a newer gaitbench. Delete it, which keeps the old runs."
        ) from error


def _update(folder: Path, entries: dict[str, DueReplacement | None]) -> None:
    if not entries:
        return
    with sole_writer(path := folder / FILE_NAME, PATIENCE_S):
        runs = {name: due for name, due in (_read(folder) | entries).items() if due}
        if not runs:
            path.unlink(missing_ok=True)
            return
        note = _Note(format="gaitbench-replacements", version=1, runs=runs)
        with writing(path, force=True, private=True) as scratch:
            scratch.write_text(note.model_dump_json(indent=1), encoding="utf-8")
