"""A run's write-ahead log: which run it belongs to, and reading with or without it.

SQLite applies any file called `NAME-wal` to `NAME`, whichever database wrote it. So the main file
is asked first. One that says it is closed holds everything, and an open one names its run.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from gaitbench.bench.runs import storage

SIDE_FILES = ("-wal", "-shm", "-journal")
_NO_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
_WAL_MODE_AT, _WAL_MODE = 18, b"\x02"


class _Identity(NamedTuple):
    run: tuple[object, ...]
    closed: bool


def log_of(path: Path) -> Path:
    """The file that holds the newest frames until the run is closed."""
    return storage.beside(path, "-wal")


def has_own_log(path: Path) -> bool:
    """Whether a log of this very run lies beside it."""
    return _log_has_content(path) and not has_foreign_log(path)


def has_foreign_log(path: Path) -> bool:
    """Whether the log is left from another capture, as when a run was copied over a killed one."""
    if not _log_has_content(path):
        return False
    try:
        alone = _identity(_without_log(path))
    except storage.DECODING_ERRORS:
        return False  # The log is half merged, and only both files together make sense.
    try:
        return alone.closed or _identity(_with_log(path)).run != alone.run
    except storage.DECODING_ERRORS:
        return True


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Open a run so that neither it nor its log can change."""
    if log_of(path).exists():
        return _without_log(path) if has_foreign_log(path) else _with_log(path)
    with path.open("rb") as file:
        file.seek(_WAL_MODE_AT)
        parted = file.read(1) == _WAL_MODE
    # Opened as usual, a file that lost its log would be given an empty one.
    return _without_log(path) if parted else _connect(path, "mode=ro")


def remove_side_files(path: Path) -> None:
    """Delete SQLite's files beside a run."""
    for suffix in SIDE_FILES:
        storage.beside(path, suffix).unlink(missing_ok=True)


def sqlite_address(uri: str) -> str:
    """SQLite takes no host in a file's URI, so that of a Windows share becomes part of the path."""
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _log_has_content(path: Path) -> bool:
    try:
        return log_of(path).stat().st_size > 0
    except FileNotFoundError:
        return False


def _identity(db: sqlite3.Connection) -> _Identity:
    with closing(db):
        cell, closed = db.execute("SELECT header, closed FROM run").fetchone()
    header = storage.header_from(cell)
    return _Identity((header.id, header.fingerprint, header.created_at), bool(closed))


def _without_log(path: Path) -> sqlite3.Connection:
    return _connect(path, "immutable=1")


def _with_log(path: Path) -> sqlite3.Connection:
    db = _connect(path, "mode=ro")
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        db.close()
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise
        # On a read-only disk, the log's index has to stay in memory.
        db = _connect(path, f"mode=ro&vfs={_NO_LOCKS}")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _connect(path: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{sqlite_address(path.resolve().as_uri())}?{options}", uri=True)
