"""A manifest: a table that lists walks or recordings, and says whose each is."""

import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, zip_longest
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_distinct
from gaitbench.analysis.files.tables import (
    WORKBOOK_SUFFIXES,
    Table,
    TableRow,
    read_table,
    write_table,
)

MAX_ROWS = 100_000
MAX_FPS = 1000
_FAULTS_SHOWN = 10
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class ManifestEntry:
    """One row of a manifest: a file and its labels. A label that is not given is empty."""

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
    """Read a manifest's rows, with absolute paths. Columns of other names are ignored.

    Raises InputError naming each row that has no subject, a missing file, or another row's file.
    Only a run may be listed without a subject, since it may have been captured without one.
    """
    path, needed = Path(path), ("path", "subject") if needs_subjects else ("path",)
    if (inside := Path(path, "manifest.csv")).is_file():
        raise InputError(f"{path} is a folder. Give the manifest in it: {inside}")
    table, names = _read(path, needed)
    header, *rows = table.rows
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
    for column in ("subject", "view", "condition"):
        require_one_spelling(f"{path} has", column, (getattr(one, column) for one in entries))
    return entries


class ManifestSheet:
    """A manifest as the cells that it holds, to change some and keep the others as they were typed.

    The file need not exist. Each row is a list of cells, in the order of `columns`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._above: list[list[str]] = []
        self.headings, self.columns = list(COLUMNS[:2]), list(COLUMNS[:2])
        self.rows: list[list[str]] = []
        self._separator = ","
        if path.exists() and path.stat().st_size:
            table, self.columns = _read(path, ("path",))
            self._above = [row.cells for row in table.above]
            self.headings, *self.rows = (row.cells for row in table.rows)
            self._separator = table.separator if table.separator == ";" else ","
        self._changed = False

    def cell(self, row: Sequence[str], column: str) -> str:
        """A row's cell, or "" if it has none in that column."""
        place = self.columns.index(column) if column in self.columns else len(row)
        return row[place] if place < len(row) else ""

    def extra_cells(self) -> dict[Path, dict[str, str]]:
        """Each listed file's cells in the columns that the user added, by their headings."""
        added = [
            (place, heading)
            for place, (heading, column) in enumerate(zip(self.headings, self.columns, strict=True))
            if heading and column not in COLUMNS
        ]
        return {
            _path_in(self.path.absolute().parent, self.cell(row, "path")): {
                heading: row[place] if place < len(row) else "" for place, heading in added
            }
            for row in (self.rows if added else ())
        }

    def put(self, row: list[str], column: str, text: str) -> None:
        """Set a cell, adding its column if need be."""
        text = " ".join(_CONTROL.sub(" ", text).split()) if column != "path" else text
        if text == self.cell(row, column):
            return
        if column not in self.columns:
            unnamed = [""] * (max(map(len, self.rows)) - len(self.columns))
            self.headings += [*unnamed, column]
            self.columns += [*unnamed, column]
        place = self.columns.index(column)
        row += [""] * (place + 1 - len(row))
        row[place], self._changed = text, True

    def add_row(self, path: str) -> list[str]:
        """Append a row for a file, and return it."""
        self.rows.append(row := list[str]())
        self.put(row, "path", path)
        return row

    def fill_blanks(self, row: list[str], other: Sequence[str]) -> None:
        """Fill a row's empty cells from another row."""
        row[:] = [own or its for own, its in zip_longest(row, other, fillvalue="")]

    def remove_rows(self, rows: Iterable[list[str]]) -> None:
        """Drop these very rows, and not their equals."""
        if gone := {id(row) for row in rows}:
            self.rows, self._changed = [row for row in self.rows if id(row) not in gone], True

    def save(self) -> bool:
        """Write the file if anything has changed, and return whether it had."""
        if self._changed:
            width = len(self.headings)
            rows = ([*row, *[""] * (width - len(row))] for row in self.rows)
            first, *rest = chain(self._above, [self.headings], rows)
            write_table(self.path, first, rest, force=True, separator=self._separator)
        return self._changed


def tidy_name(text: str) -> str:
    """One spelling for what looks the same, and for a whole number that gained a decimal point."""
    name = " ".join(unicodedata.normalize("NFKC", text).split())
    if _CONTROL.search(name):
        raise InputError(f"{name!r} holds a control character. Type it again.")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", name)


def require_one_spelling(
    subject: str, column: str, names: Iterable[str], accepted: Collection[str] = ()
) -> None:
    """Refuse names such as "Ann" and "ann", or "01" and "1". The error begins with `subject`.

    One person under two names would end up on both sides of a split. The `accepted` names are in
    use already, and are not compared with each other.
    """

    def essence(name: str) -> str:
        return name.casefold().lstrip("0").rstrip(".")

    spelling = {essence(name): name for name in accepted if name}
    for name in (name for name in names if name and name not in accepted):
        if (first := spelling.setdefault(essence(name), name)) != name:
            raise InputError(
                f"{subject} both {first!r} and {name!r} as a {column}. Spell them alike if "
                "they are one, or make them differ more."
            )


def _read(path: Path, needed: Sequence[str]) -> tuple[Table, list[str]]:
    """The table, and the column that each of its headings stands for."""
    table = read_table(
        path,
        lambda cells: set(needed) <= set(_columns(cells)),
        "header with the " + ("columns path and subject" if len(needed) > 1 else "column path"),
    )
    headings = table.rows[0].cells
    names = _columns(headings)
    for name in COLUMNS:
        if names.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}. Keep one.")
    for heading, name in zip(headings, names, strict=True):
        missing = (column for column in COLUMNS if column not in names)
        if meant := next((column for column in missing if _is_slip(name, column)), None):
            raise InputError(
                f"{path} has a column {heading!r}, which would be ignored. If it is the {meant}, "
                f"call it {meant}; if not, give it a name that is less alike."
            )
    return table, names


def _columns(headings: Sequence[str]) -> list[str]:
    """Letter case, punctuation, a plural or a remark in brackets do not change a heading."""
    exact = [heading.lower() for heading in headings]
    words = (re.sub(r"\(.*\)|\[.*\]|[\W_]", "", unicodedata.normalize("NFKC", h)) for h in exact)
    meant = (word if word in COLUMNS else word.removesuffix("s") for word in words)
    return [
        column if column in COLUMNS and column not in exact else heading
        for heading, column in zip(exact, meant, strict=True)
    ]


def _is_slip(heading: str, column: str) -> bool:
    """Whether a heading is a column's name with a letter dropped, doubled, swapped or accented."""
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    cuts = range(len(column))
    return plain == column or plain in {
        *(column[:i] + column[i + 1 :] for i in cuts if i and len(column) > 3),
        *(column[: i + 1] + column[i:] for i in cuts),
        *(column[:i] + column[i : i + 2][::-1] + column[i + 2 :] for i in cuts),
    }


def require_unlisted(out: Path, entries: Iterable[ManifestEntry]) -> None:
    """Refuse an output that is a listed file, or a picture in a listed folder."""
    listed = (one.path / out.name if one.path.is_dir() else one.path for one in entries)
    require_distinct(out, *listed)


def write_manifest(
    entries: Iterable[ManifestEntry], out: Path | str, *, force: bool = False
) -> None:
    """Write a manifest as CSV, with paths relative to `out` so that both can move together."""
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
        if not cells.get(name) and not (name == "subject" and _is_run(cells["path"])):
            raise InputError(f"the {name} is empty.")
    if "\0" in cells["path"]:
        raise InputError("the path is not text.")
    path = _path_in(folder, cells["path"])
    subject, label, view, condition, walk = (
        tidy_name(cells.get(column, "")) for column in NAME_COLUMNS
    )
    fps, role = _fps(cells.get("fps", "")), tidy_name(cells.get("role", "")).lower()
    return ManifestEntry(path, subject, label, view, condition, walk, fps, role)


def _path_in(folder: Path, cell: str) -> Path:
    # Manifests written on Windows have backslashes, and Windows reads slashes as well.
    return folder / cell.replace("\\", "/")


def _is_run(cell: str) -> bool:
    return cell.lower().endswith(".run")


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
