"""Which runs a study has, under which labels, and going through them one at a time."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestSheet, is_manifest, read_manifest
from gaitbench.analysis.files.output import require_distinct
from gaitbench.analysis.masks.sources import printable
from gaitbench.analysis.progress import Progress
from gaitbench.bench.runs.integrity import verify_contents
from gaitbench.bench.runs.listing import LABEL_COLUMNS, MANIFEST_NAME, is_run_name
from gaitbench.bench.runs.reader import Run, is_run, open_run
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.replacement import is_side_file

ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class PassedOver:
    """A file of a study that could not be used. The `cause` names it."""

    path: Path
    cause: str


@dataclass(frozen=True, slots=True)
class Member:
    """One run of a study, and what the study's manifest says of it."""

    path: Path
    name: str
    """Its path from the study's folder, with forward slashes."""
    listed_as: dict[str, str] = field(default_factory=dict)
    """The labels in its row. A row may have been corrected by hand, so they overrule the run's."""
    extras: dict[str, str] = field(default_factory=dict)
    """Its cells in the columns that the user added to the manifest."""

    def labels(self, run: Run) -> Labels:
        return run.header.labels.model_copy(update=self.listed_as)


@dataclass(repr=False)
class Study:
    """The runs in a folder and its subfolders, or those that a manifest lists."""

    path: Path
    members: list[Member]
    passed_over: list[PassedOver]

    def __repr__(self) -> str:
        return f"<Study {self.path}: {len(self.members)} runs>"

    @property
    def extra_columns(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.extras))

    def require_distinct(self, out: Path) -> None:
        """Refuse an output that would replace one of the study's own files."""
        if out.name == MANIFEST_NAME:
            raise InputError(f"{out} is the name of a folder's list of runs. Choose another.")
        require_distinct(out, self.path, *(member.path for member in self.members))

    def each(
        self, read: Callable[[Member, Run], ResultT], progress: Progress | None = None
    ) -> Iterator[ResultT]:
        """Verify each run, and yield what `read` makes of it. Others go to `passed_over`."""
        for done, member in enumerate(self.members, 1):
            try:
                (run := open_run(member.path)).require_log()
                verify_contents(run)
                result = read(member, run)
            except (InputError, OSError) as damage:
                self.passed_over.append(PassedOver(member.path, _cause(member.path, damage)))
            else:
                yield result
            if progress:
                progress("Reading the runs", done, len(self.members))


def is_study(path: Path) -> bool:
    """Whether a path is meant as a study, rather than as one run."""
    return path.is_dir() or (is_manifest(path) and not is_run(path))


def open_study(path: Path | str) -> Study:
    """List a study's runs, without opening any. Raises `InputError` if it has none."""
    path = Path(path)
    if not path.is_dir():
        if not is_study(path):
            raise InputError(f"{path} is neither a folder of runs nor a manifest.")
        return Study(path, _listed(path, path.parent), [])
    members, passed_over = dict[Path, Member](), list[PassedOver]()
    listed: dict[Path, Member] = {}
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        if not (runs := [file for name in sorted(names) if _is_member(file := Path(folder, name))]):
            continue
        for run in runs:
            members.setdefault(run.resolve(), Member(run, _name(run, path)))
        if (manifest := Path(folder, MANIFEST_NAME)).exists():
            try:
                listed |= {member.path.resolve(): member for member in _listed(manifest, path)}
            except (InputError, OSError) as fault:
                passed_over.append(PassedOver(manifest, _cause(manifest, fault)))
    if not members:
        raise InputError(f"{path} holds no run files.")
    # A listed run that is gone stays a member, so that it is missed aloud.
    members |= {at: one for at, one in listed.items() if at in members or is_run_name(at.name)}
    return Study(path, list(members.values()), passed_over)


def passed_over_error(passed_over: list[PassedOver]) -> InputError | None:
    """The error with which a job on a study ends, if it could not use every file."""
    if not passed_over:
        return None
    count = "1 file was" if len(passed_over) == 1 else f"{len(passed_over)} files were"
    return InputError("\n".join([f"{count} passed over.", *(one.cause for one in passed_over)]))


def _is_member(file: Path) -> bool:
    try:
        is_hidden = file.name.startswith("._")
        return is_run_name(file.name) or (not (is_hidden or is_side_file(file)) and is_run(file))
    except OSError:  # It is not named as a run, and cannot be looked into.
        return False


def _listed(manifest: Path, folder: Path) -> list[Member]:
    entries = read_manifest(manifest, must_exist=False, needs_subjects=False)
    extras = ManifestSheet(manifest).extra_cells()
    return [
        Member(
            entry.path,
            _name(entry.path, folder),
            {column: text for column in LABEL_COLUMNS if (text := getattr(entry, column))},
            extras.get(entry.path, {}),
        )
        for entry in entries
    ]


def _name(path: Path, folder: Path) -> str:
    try:
        return printable(Path(os.path.relpath(path, folder)).as_posix())
    except ValueError:  # It is on another drive.
        return printable(path.as_posix())


def _cause(path: Path, error: Exception) -> str:
    if isinstance(error, InputError):
        return f"{error}{' It is listed in the manifest.' * (not path.exists())}"
    return f"{path} cannot be read: {getattr(error, 'strerror', None) or error}."
