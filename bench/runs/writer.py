"""Writing a run file so that a kill, a power cut or a full disk loses no committed frame."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from gaitbench.analysis.files.output import require_distinct, require_free, writing
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.bench.methods.protocol import Setup
from gaitbench.bench.runs import storage
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.records import (
    CapturedFrame,
    Effort,
    Event,
    GroupContents,
    Header,
    ReadBacks,
)
from gaitbench.bench.runs.replacement import writing_run
from gaitbench.bench.runs.storage import RunNotWritten, sealed
from gaitbench.bench.runs.write_ahead import has_foreign_log, remove_side_files
from gaitbench.calibration.record import Calibration

PAGE_BYTES = 16384
READERS_PATIENCE_S = 3.0


@contextmanager
def replacing_run(path: Path, *, force: bool) -> Iterator[sqlite3.Connection]:
    """Yield an empty database that takes the name `path` once whole. Hold `sole_writer`."""
    with (
        writing(path, force=force, private=True) as scratch,
        naming_disk(path),
        closing(sqlite3.connect(scratch)) as db,
        db,
    ):
        yield db
    remove_side_files(path)


@contextmanager
def copying(run: Run, out: Path, *, force: bool) -> Iterator[sqlite3.Connection]:
    """Yield a copy of a run to change, in today's format. It takes the name `out` once whole."""
    require_distinct(out, run.path)
    require_free(out, force=force)
    run.require_log()
    with (
        writing_run(out, resume=False, force=force) as path,
        replacing_run(path, force=False) as copy,
    ):
        with run.connection() as original, naming_disk(out):
            original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        _upgrade(copy, run.header.model_copy(update={"id": uuid4().hex}))
        copy.execute("UPDATE run SET closed = 1")
        yield copy


def create_run(path: Path, header: Header, *, force: bool) -> None:
    """Write a run that has no frames yet."""
    with replacing_run(path, force=force) as db:
        db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        db.execute("BEGIN")
        db.execute(f"PRAGMA application_id = {storage.APPLICATION_ID}")
        for name, columns in storage.TABLES.items():
            db.execute(f"CREATE TABLE {name} ({columns})")
        _upgrade_tables(db, 1)
        db.execute("INSERT INTO run VALUES (?, 0, 1, 0, 0)", [storage.record_cell(header)])


@contextmanager
def appending(path: Path, header: Header) -> Iterator["RunWriter"]:
    """Yield a writer to an existing run, which is one file again afterwards. Hold `sole_writer`."""
    if has_foreign_log(path):
        remove_side_files(path)
    with (
        naming_disk(path),
        closing(sqlite3.connect(path, timeout=30, check_same_thread=False)) as db,
    ):
        _enter_wal_mode(db)
        db.execute("PRAGMA synchronous = FULL")
        # The main file must itself say that it is open, or a copy without the log would pass for
        # the whole run.
        with db:
            db.execute("UPDATE run SET closed = 1")  # So that the log is never left empty.
            db.execute("UPDATE run SET closed = 0")
        db.execute("PRAGMA wal_checkpoint(FULL)")
        try:
            with db:
                _upgrade(db, header)
            yield RunWriter(path, db)
        except BaseException:
            with suppress(sqlite3.Error):  # On a full disk the log stays, and keeps the frames.
                _close(db)
            raise
        _close(db)


def close_live_run(path: Path, *, moving_camera: bool | None = None) -> None:
    """Give a live run its length. What no check has verified cannot be measured again.

    `moving_camera` replaces what was assumed of the source when the run began.
    """
    run = open_run(path)
    moves = run.header.moving_camera if moving_camera is None else moving_camera
    header = run.header.model_copy(update={"frames": run.stored_frames, "moving_camera": moves})
    unchecked = [CapturedFrame.skipped(frame) for frame in run.frames_to_measure()]
    with appending(path, header) as writer:
        writer.commit(unchecked, (), Effort())
        if unchecked:
            writer.log(Event(message=f"Counted as skipped: {len(unchecked)} unchecked frames."))


class RunWriter:
    """Each call is one transaction, which survives a kill once the call returns.

    It also survives a power cut, unless it holds only frames that wait to be verified. Those would
    be measured again anyway, and they reach the disk with the transaction that verifies them.
    """

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self._path, self._db = path, db

    def add_setup(
        self,
        calibration: Calibration,
        setup: Setup,
        read_backs: ReadBacks,
        mode_covariance: Floats | None = None,
    ) -> int:
        """Store a set-up and its calibration, and return the number by which frames name it."""
        with self._transaction() as db:
            if not db.execute(
                "SELECT 1 FROM calibrations WHERE id = ?", [calibration.id]
            ).fetchone():
                record = storage.packed(calibration.to_json().encode())
                db.execute("INSERT INTO calibrations VALUES (?, ?)", [calibration.id, record])
            cells = [
                calibration.id,
                sealed(json.dumps(setup.settings).encode()),
                storage.record_cell(read_backs),
                storage.counts_cell(setup.exposures),
                storage.covariance_cell(mode_covariance),
            ]
            added = db.execute("INSERT INTO setups VALUES (NULL, ?, ?, ?, ?, ?)", cells)
        assert added.lastrowid is not None
        return added.lastrowid

    def commit(
        self, captured: Sequence[CapturedFrame], verified: Sequence[int], effort: Effort
    ) -> None:
        """Store frames in place of any earlier takes, mark others verified, and add the effort."""
        waiting = bool(captured) and all(f.contents and not f.result.verified for f in captured)
        with self._transaction(durable=bool(verified) or not waiting) as db:
            groups: dict[GroupContents, int | None] = {}
            for frame in captured:
                result = frame.result
                self._drop_earlier_take(result.optical.frame)
                if frame.contents:
                    if frame.contents not in groups:
                        groups[frame.contents] = self._put_exposures(frame)
                    result = replace(result, group=groups[frame.contents])
                    self._put_pictures(frame)
                db.execute(storage.PUT_FRAME, storage.frame_cells(result))
            db.executemany("UPDATE frames SET verified = 1 WHERE frame = ?", zip(verified))
            db.execute(
                "UPDATE run SET exposures = exposures + ?, bench_seconds = bench_seconds + ?, "
                "setup_seconds = setup_seconds + ?",
                effort,
            )

    def log(self, event: Event) -> None:
        """Store an event."""
        with self._transaction() as db:
            db.execute("INSERT INTO events VALUES (?)", [storage.record_cell(event)])

    def amend(self, header: Header, event: Event | None) -> None:
        """Change the header, and record why."""
        with self._transaction() as db:
            db.execute("UPDATE run SET header = ?", [storage.record_cell(header)])
            if event:
                db.execute("INSERT INTO events VALUES (?)", [storage.record_cell(event)])

    def _put_exposures(self, captured: CapturedFrame) -> int | None:
        assert captured.exposures is not None and captured.contents is not None
        cells = storage.counts_cell(captured.exposures), storage.record_cell(captured.contents)
        return self._db.execute("INSERT INTO exposures VALUES (NULL, ?, ?)", cells).lastrowid

    def _put_pictures(self, captured: CapturedFrame) -> None:
        """Grey patterns are large, and follow from the bodies, so only masks are stored."""
        assert captured.body is not None
        body = storage.bits_cell([captured.body])
        weights = None if captured.weights is None else storage.array_cell(captured.weights)
        masks = [pattern.view(bool) for pattern in captured.patterns if pattern.dtype == bool]
        shown = storage.bits_cell(masks) if len(masks) == len(captured.patterns) else None
        mask = None if captured.mask is None else storage.mask_cell(captured.mask)
        cells = captured.result.optical.frame, body, shown, mask, weights
        self._db.execute("INSERT OR REPLACE INTO patterns VALUES (?, ?, ?, ?, ?)", cells)

    def _drop_earlier_take(self, frame: int) -> None:
        """Its exposures go too, once no other frame rests on them."""
        group = "coalesce(exposures, frame)"
        earlier = f"SELECT {group} FROM frames WHERE frame = ? AND setup IS NOT NULL"
        for (number,) in self._db.execute(earlier, [frame]).fetchall():
            self._db.execute("DELETE FROM frames WHERE frame = ?", [frame])
            self._db.execute(
                "DELETE FROM exposures WHERE id = ?1 AND NOT EXISTS "
                f"(SELECT 1 FROM frames WHERE setup IS NOT NULL AND {group} = ?1)",
                [number],
            )

    @contextmanager
    def _transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        with naming_disk(self._path), self._db:
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            yield self._db


def _upgrade(db: sqlite3.Connection, header: Header) -> None:
    """Begin a transaction that gives a run this header, and today's format."""
    db.execute("PRAGMA secure_delete = ON")  # The header of version 1 holds a path.
    db.execute("UPDATE run SET header = ?", [storage.record_cell(header)])
    _upgrade_tables(db, db.execute("PRAGMA user_version").fetchone()[0])


def _upgrade_tables(db: sqlite3.Connection, version: int) -> None:
    for later in range(version + 1, storage.FORMAT_VERSION + 1):
        for statement in storage.UPGRADES[later]:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {later}")


def _enter_wal_mode(db: sqlite3.Connection) -> None:
    """Change modes with no journal on the disk: after a kill, one would bar every reader.

    A change of mode alters only the file's first 100 bytes, so it cannot be left half done.
    """
    if db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
        db.execute("PRAGMA journal_mode = MEMORY")
    if db.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
        raise sqlite3.OperationalError("its disk does not support a write-ahead log")


def _close(db: sqlite3.Connection) -> None:
    """Move the log into the main file, and only then let that file say that it is whole."""
    db.rollback()
    if db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0]:
        return  # A reader holds frames back in the log, so the run must go on saying it is open.
    with db:
        db.execute("UPDATE run SET closed = 1")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    # Leaving WAL mode needs the file to itself. If a reader stays, an empty log stays too.
    deadline_s = time.monotonic() + READERS_PATIENCE_S
    while time.monotonic() < deadline_s:
        try:
            db.execute("PRAGMA journal_mode = MEMORY")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.005)


@contextmanager
def naming_disk(path: Path) -> Iterator[None]:
    """Turn SQLite's failure to write into a `RunNotWritten` that names the file."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RunNotWritten(
            f"{path} could not be written: {error}. Check that the disk has room and is writable."
        ) from error
