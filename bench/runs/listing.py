"""A folder's `manifest.csv`, which lists each complete run in it once.

The manifest belongs to the user as much as to gaitbench. A cell is rewritten only when the run's
own label changes, so cells, columns and rows that were typed by hand stay.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import (
    COLUMNS,
    NAME_COLUMNS,
    ManifestSheet,
    require_one_spelling,
)
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.records import Header, Labels

MANIFEST_NAME = "manifest.csv"
LABEL_COLUMNS = (*NAME_COLUMNS, "role")
PATIENCE_S = 30
"""Batches that share a folder take turns. The longest turn is a first listing of all its runs."""


def is_run_name(name: str) -> bool:
    """Whether a file's name is that of a run."""
    return name.lower().endswith(".run") and not name.startswith("._")  # macOS leaves the latter.


def run_files(folder: Path) -> list[Path]:
    """The files directly in a folder that are named as runs, in the order of their names."""
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted((file for file in files if is_run_name(file.name)), key=lambda file: file.name)


def list_runs(folder: Path, changed: Mapping[str, Collection[str]] | None = None) -> Path | None:
    """Bring the folder's manifest up to date, and return it unless it has nothing to list.

    `changed` gives, by a run's file name, the columns that must be taken from the run again. Other
    runs are opened only if they are new, or newer than the manifest.
    """
    manifest, changed = folder / MANIFEST_NAME, changed or {}
    with sole_writer(manifest, PATIENCE_S):
        sheet = read_listing(folder)
        listed_at = manifest.stat().st_mtime if sheet.rows else 0
        rows, stale = _rows_by_run(sheet, folder), False
        present = {path.name: path for path in run_files(folder)}
        for name, path in present.items():
            with suppress(InputError, OSError):  # A damaged run keeps its row; `info` names it.
                newer = path.stat().st_mtime > listed_at
                if name in rows and not (newer or name in changed):
                    continue
                run, stale = open_run(path), True
                if not run.complete:
                    continue
                if name not in rows:
                    rows[name] = sheet.add_row(name)
                    columns: Collection[str] = _stated(run.header)
                elif name in changed:
                    columns = changed[name]
                else:
                    columns = _stated(run.header) if _changed_since(run, listed_at) else ()
                for column in sorted(columns, key=COLUMNS.index):
                    sheet.put(rows[name], column, _cell(run.header, column))
        sheet.remove_rows(row for name, row in rows.items() if name not in present)
        if not sheet.rows:
            manifest.unlink(missing_ok=True)
            return None
        if not sheet.save() and stale:
            with suppress(OSError):
                manifest.touch()
    return manifest


def read_listing(folder: Path) -> ManifestSheet:
    """Read a folder's manifest, which need not exist. A list of sources is refused."""
    sheet = ManifestSheet(folder / MANIFEST_NAME)
    if sheet.rows and not any(is_run_name(sheet.cell(row, "path")) for row in sheet.rows):
        raise InputError(
            f"{sheet.path} lists sources, and the list of runs would replace it. "
            "Choose another folder."
        )
    return sheet


def is_listing(folder: Path) -> bool:
    """Whether the folder has a readable manifest of runs."""
    with suppress(InputError, OSError):
        return bool(read_listing(folder).rows)
    return False


def require_listable(folder: Path, labels: Mapping[str, Labels]) -> None:
    """Refuse labels, given by a run's file name, that the folder already spells in another way."""
    sheet = read_listing(folder)
    own = {id(row) for name, row in _rows_by_run(sheet, folder).items() if name in labels}
    for column in ("subject", "view", "condition"):
        others = {sheet.cell(row, column) for row in sheet.rows if id(row) not in own}
        asked = [getattr(one, column) for one in labels.values()]
        require_one_spelling(f"{sheet.path} would have", column, asked, accepted=others)


@contextmanager
def keeping_listed(out: Path) -> Iterator[None]:
    """Carry what the block does to the run `out` into its folder's manifest, if there is one."""
    before = _header(out)
    yield
    if (after := _header(out)) is None or after == before or not is_listing(out.parent):
        return
    columns = _stated(after) | _stated(before or after)
    if before and (before.id, before.created_at) == (after.id, after.created_at):
        columns = {column for column in columns if _cell(before, column) != _cell(after, column)}
    try:
        list_runs(out.parent, {out.name: columns})
    except InputError as refusal:
        raise InputError(f"{out} is complete, but could not be listed: {refusal}") from refusal


def _header(path: Path) -> Header | None:
    with suppress(InputError, OSError):
        return open_run(path).header
    return None


def _rows_by_run(sheet: ManifestSheet, folder: Path) -> dict[str, list[str]]:
    """The rows of the folder's own runs. A second row of a run is merged into its first."""
    rows: dict[str, list[str]] = {}
    home, repeats = folder.resolve(), []
    for row in sheet.rows:
        parent, _, name = sheet.cell(row, "path").replace("\\", "/").rpartition("/")
        is_own = is_run_name(name) and (not parent or (folder / parent).resolve() == home)
        if is_own and rows.setdefault(name, row) is not row:
            sheet.fill_blanks(rows[name], row)
            repeats.append(row)
    sheet.remove_rows(repeats)
    return rows


def _cell(header: Header, column: str) -> str:
    if column == "fps":
        return str(header.fps or "")
    return str(getattr(header.labels, column))


def _stated(header: Header) -> set[str]:
    return {column for column in (*LABEL_COLUMNS, "fps") if _cell(header, column)}


def _changed_since(run: Run, timestamp: float) -> bool:
    """By the run's own clock, since copying a folder gives its files new times in any order."""
    latest = max([run.header.created_at, *(event.at for event in run.events())])
    return (latest + timedelta(seconds=1)).timestamp() > timestamp  # Runs keep whole seconds.
