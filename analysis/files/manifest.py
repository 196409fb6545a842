"""A manifest: a table that lists walks or recordings, and says whose each is."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_distinct
from gaitbench.analysis.files.tables import WORKBOOK_SUFFIXES, TableRow, read_table, write_table

MAX_ROWS = 100_000
MAX_FPS = 1000
_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class ManifestEntry:
    """One row. A column that is absent or empty is an empty string."""

    path: Path
    subject: str
    label: str = ""
    view: str = ""
    condition: str = ""
    walk: str = ""
    fps: float | None = None
    role: str = ""  # In lower case. The `gait` commands give it meaning.

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))


COLUMNS = tuple(field.name for field in fields(ManifestEntry))
NAME_COLUMNS = ("subject", "label", "view", "condition", "walk")


def is_manifest(path: Path) -> bool:
    """Whether the name is that of a table."""
    return path.suffix.lower() in (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES) and not path.is_dir()


def read_manifest(
    path: Path | str, *, must_exist: bool = True, needs_subjects: bool = True
) -> list[ManifestEntry]:
    """The rows, with absolute paths. Columns of other names are ignored.

    Raises InputError naming each row that has no subject, a missing file, or another row's file.
    """
    path, needed = Path(path), ("path", "subject") if needs_subjects else ("path",)
    if (inside := Path(path, "manifest.csv")).is_file():
        raise InputError(f"{path} is a folder. Give the manifest in it: {inside}")
    header, *rows = read_table(
        path,
        lambda cells: set(needed) <= set(map(str.lower, cells)),
        "header with the " + ("columns path and subject" if needs_subjects else "column path"),
    ).rows
    names = [cell.lower() for cell in header.cells]
    for name in COLUMNS:
        if names.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}. Keep one.")
    rows = [row for row in rows if row.cells != header.cells]  # Tables pasted end to end.
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"{path} lists {len(rows):,} files; it may list 1 to {MAX_ROWS:,}.")

    entries, faults = [], []
    first_line: dict[Path, int] = {}
    for row in rows:
        try:
            entry = _entry(row, names, needed, path.absolute().parent)
            if must_exist and not entry.path.exists():
                raise InputError(f"{entry.path} does not exist.")
            line = first_line.setdefault(entry.path.resolve(), row.line)
            if line != row.line:
                raise InputError(f"{entry.path} is already listed on line {line}.")
            entries.append(entry)
        except InputError as fault:
            faults.append(f"{path}, line {row.line}: {fault}")
    if len(faults) > _FAULTS_SHOWN:
        faults[_FAULTS_SHOWN:] = [f"And {len(faults) - _FAULTS_SHOWN} more rows."]
    if faults:
        raise InputError("\n".join(faults))
    _refuse_two_spellings(path, entries)
    return entries


def require_unlisted(out: Path, entries: Iterable[ManifestEntry]) -> None:
    """Refuse an output that is a listed file, or a picture in a listed folder."""
    listed = (one.path / out.name if one.path.is_dir() else one.path for one in entries)
    require_distinct(out, *listed)


def write_manifest(
    entries: Iterable[ManifestEntry], out: Path | str, *, force: bool = False
) -> None:
    """Write the columns that are in use, with paths relative to `out` so that both can move."""
    folder, entries = Path(out).parent.resolve(), list(entries)
    require_distinct(Path(out), *(entry.path for entry in entries))
    rows = [replace(entry, path=_relative(entry.path.resolve(), folder)) for entry in entries]
    columns = [*COLUMNS[:2], *(c for c in COLUMNS[2:] if any(getattr(row, c) for row in rows))]
    cells = ([row.path.as_posix(), *(getattr(row, c) for c in columns[1:])] for row in rows)
    write_table(Path(out), columns, cells, force=force)


def _relative(path: Path, folder: Path) -> Path:
    return Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path


def _entry(
    row: TableRow, names: Sequence[str], needed: Sequence[str], folder: Path
) -> ManifestEntry:
    if len(row.cells) > len(names):
        raise InputError(
            f"{len(row.cells)} cells under {len(names)} headings. Name every column, and put "
            "quotes around a cell that holds the separator."
        )
    cells = dict(zip(names, row.cells, strict=False))
    for name in needed:
        if not cells.get(name):
            raise InputError(f"the {name} is empty.")
    if "\0" in cells["path"]:
        raise InputError("the path is not text.")
    # Manifests written on Windows have backslashes, and Windows reads slashes as well.
    path = folder / cells["path"].replace("\\", "/")
    subject, label, view, condition, walk = (
        _name(cells.get(column, "")) for column in NAME_COLUMNS
    )
    fps, role = _fps(cells.get("fps", "")), _name(cells.get("role", "")).lower()
    return ManifestEntry(path, subject, label, view, condition, walk, fps, role)


def _name(cell: str) -> str:
    """One spelling for what looks the same, and for a whole number that gained a decimal point."""
    name = " ".join(unicodedata.normalize("NFKC", cell).split())
    if any(unicodedata.category(letter) == "Cc" for letter in name):
        raise InputError(f"{name!r} holds a control character. Type it again.")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", name)


def _fps(cell: str) -> float | None:
    if not cell:
        return None
    try:
        fps = float(cell.replace(",", "."))
    except ValueError:
        fps = math.nan
    if not 0 < fps <= MAX_FPS:
        raise InputError(f"the fps is {cell!r}; it must be a number above 0, up to {MAX_FPS}.")
    return fps


def _refuse_two_spellings(path: Path, entries: Sequence[ManifestEntry]) -> None:
    """One person under two names would end up on both sides of a split."""
    for column in ("subject", "view", "condition"):
        spelling: dict[str, str] = {}
        for name in (getattr(entry, column) for entry in entries):
            first = spelling.setdefault(name.casefold().lstrip("0").rstrip("."), name)
            if first != name:
                raise InputError(
                    f"{path} has both {first!r} and {name!r} as a {column}. Spell them alike if "
                    "they are one, or make them differ more."
                )
