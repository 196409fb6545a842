"""Reading a run file, also while another program writes it."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.moments.agreement import agreement
from gaitbench.analysis.moments.table import MomentsTable
from gaitbench.bench.methods.protocol import Setup
from gaitbench.bench.runs import storage
from gaitbench.bench.runs.records import CapturedFrame, Effort, Event, FrameResult, ReadBacks
from gaitbench.bench.runs.storage import DamagedRun, unsealed
from gaitbench.bench.runs.summary import summarise
from gaitbench.bench.runs.verdict import judge_frames, judge_run
from gaitbench.bench.runs.write_ahead import connect_to_read, has_own_log, log_of
from gaitbench.calibration.record import Calibration

_SQLITE_HEADER_BYTES = 100


def is_run(path: Path) -> bool:
    """Whether a path is meant as a run file: by its name, or else by its first bytes."""
    return path.is_file() and (path.suffix.lower() == ".run" or _is_ours(_first_bytes(path)))


def open_run(path: Path | str) -> "Run":
    """Open a run to read. A foreign, newer or cut-short file raises `InputError`."""
    return Run(Path(path))


class Run:
    """A run file. Each call reads its present state, and nothing stays open in between."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(
                f"{path} {'is not a run file' if path.exists() else 'does not exist'}."
            )
        first = _first_bytes(path)
        if not _is_ours(first):
            raise InputError(f"{path} is not a gaitbench run file.")
        if (version := int.from_bytes(first[60:64])) > storage.FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this gaitbench reads up to "
                f"{storage.FORMAT_VERSION}. Upgrade gaitbench."
            )
        self.path = path
        with self.connection() as db:
            listed = db.execute("SELECT type, name FROM sqlite_master WHERE type != 'index'")
            if set(listed) != {("table", name) for name in storage.TABLES}:
                raise ValueError("its tables are not those of a run")
            (header,) = db.execute("SELECT header FROM run").fetchone()
            self.header = storage.header_from(header)

    def __repr__(self) -> str:
        header = self.header
        return f"<Run {self.path.name}: {header.source}, {header.method} method>"

    def _repr_html_(self) -> str:
        return summarise(self)._repr_html_()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Yield a read-only connection. What fails to decode meanwhile raises `DamagedRun`."""
        with storage.naming_damage(self.path), closing(connect_to_read(self.path)) as db:
            yield db

    @property
    def stored_frames(self) -> int:
        return self._one("SELECT count(*) FROM frames")[0]

    @property
    def complete(self) -> bool:
        """Whether every frame of the source is stored and verified."""
        return self._one("SELECT count(*) FROM frames WHERE verified")[0] == self.header.frames

    @property
    def effort(self) -> Effort:
        """Of all the run's sittings. Version 1 kept no times, so they are NaN."""
        _, exposures, _, *seconds = self._one("SELECT * FROM run")
        return Effort(exposures, *(math.nan if s is None else s for s in seconds or (None, None)))

    @property
    def closed(self) -> bool:
        """Whether the run is all in this one file, as it is unless being written or killed."""
        return bool(self._one("SELECT closed FROM run")[0])

    def require_log(self) -> None:
        """Refuse a run that is not closed and has been parted from its `-wal` file."""
        # A writer may open or close the run between one look and the next.
        if not (has_own_log(self.path) or self.closed or has_own_log(self.path)):
            raise DamagedRun(
                f"{self.path} was not closed, and its {log_of(self.path).name} is not beside "
                "it, so frames may be missing. Copy that file too.",
                Remedy("measure them again", "resume", True, command="capture"),
            )

    def results(self, first_frame: int = 0) -> list[FrameResult]:
        with self.connection() as db:
            rows = db.execute("SELECT * FROM frames WHERE frame >= ? ORDER BY frame", [first_frame])
            return [storage.frame_from(row) for row in rows]

    def frames_to_measure(self) -> list[int]:
        """The frames that are not stored, or not verified."""
        with self.connection() as db:
            done = {frame for (frame,) in db.execute("SELECT frame FROM frames WHERE verified")}
        return [
            frame for frame in range(self.header.frames or self.stored_frames) if frame not in done
        ]

    def tables(self) -> tuple[MomentsTable, MomentsTable]:
        """Return the optical table, with its verdict, and the digital one, of the frames so far."""
        self.require_log()
        results, header = self.results(), self.header
        optical, digital = (
            MomentsTable.of(rows, header.fps, optical=sd, moving_camera=header.moving_camera)
            for rows, sd in (
                ([result.published for result in results], True),
                ([result.digital for result in results], False),
            )
        )
        verdict = judge_run(header, optical.status_counts, agreement(optical, digital))
        return replace(optical, simulated=header.simulated, verdict=verdict.level), digital

    def for_analysis(self) -> tuple[MomentsTable, str]:
        """Return the optical table, and what must be said with any result of it ("" if nothing).

        Raises `BadRun` if the values are bad. Those of an unfinished run may well be good.
        """
        optical, digital = self.tables()
        evidence = self.header, optical.status_counts, agreement(optical, digital)
        of_run, of_frames = judge_run(*evidence), judge_frames(*evidence)
        if of_frames.level == "bad" and (refusal := of_run.refusal(self.path)):
            raise refusal
        doubts = dict.fromkeys(v.text for v in (of_run, of_frames) if v.level != "good")
        state = "doubtful" if of_run == of_frames else "unfinished"
        return optical, f"{self.path.name} is {state}. {' '.join(doubts)}" if doubts else ""

    def optical(self) -> MomentsTable:
        return self.tables()[0]

    def digital(self) -> MomentsTable:
        return self.tables()[1]

    def exposures(self, frame: int) -> NDArray[np.uint16]:
        """Return a frame's raw counts, `[exposure, row, col]`."""
        with self.connection() as db:
            found = db.execute("SELECT counts FROM exposures WHERE frame = ?", [frame]).fetchone()
            if found is None:
                raise ValueError(f"frame {frame} has no exposures")
            return storage.counts_from(found[0])

    def frame(self, frame: int) -> CapturedFrame:
        """Return all that is stored of one frame. Raises `IndexError` if it is not stored."""
        with self.connection() as db:
            row = db.execute("SELECT * FROM frames WHERE frame = ?", [frame]).fetchone()
            if row is None:
                raise IndexError(f"{self.path} has no frame {frame}.")
            result = storage.frame_from(row)
            if result.digital.box is None:
                return CapturedFrame(result)
            cells = db.execute("SELECT * FROM patterns WHERE frame = ?", [frame])
            if (found := cells.fetchone()) is None:
                return CapturedFrame(result, exposures=self.exposures(frame))
            _, _, width, height = result.digital.box
            _, bits, shown, *added = found
            body = storage.bits_from(bits, (height, width))[0]
            mask = storage.mask_from(added[0]) if any(added) else None
            patterns = tuple(storage.bits_from(shown, self.header.panel_shape))
        return CapturedFrame(result, body, patterns, self.exposures(frame), mask)

    def setups(self) -> dict[int, str]:
        """Return the id of each set-up's calibration, by the set-up's number."""
        with self.connection() as db:
            return dict(db.execute("SELECT id, calibration FROM setups ORDER BY id"))

    def setup(self, number: int) -> Setup:
        settings, counts = self._one("SELECT settings, exposures FROM setups WHERE id = ?", number)
        with storage.naming_damage(self.path):
            return Setup(json.loads(unsealed(settings)), storage.counts_from(counts))

    def read_backs(self, setup: int) -> ReadBacks:
        (cell,) = self._one("SELECT read_backs FROM setups WHERE id = ?", setup)
        with storage.naming_damage(self.path):
            return ReadBacks.model_validate_json(unsealed(cell))

    def calibration(self, identifier: str) -> Calibration:
        (cell,) = self._one("SELECT record FROM calibrations WHERE id = ?", identifier)
        with storage.naming_damage(self.path):
            return Calibration.from_json(unsealed(cell), f"The calibration in {self.path}")

    def events(self) -> list[Event]:
        with self.connection() as db:
            cells = db.execute("SELECT event FROM events ORDER BY rowid")
            return [Event.model_validate_json(unsealed(cell)) for (cell,) in cells]

    def _one(self, query: str, *parameters: object) -> tuple[Any, ...]:
        with self.connection() as db:
            if (row := db.execute(query, parameters).fetchone()) is None:
                raise ValueError("a record is missing")
            return row


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SQLITE_HEADER_BYTES)


def _is_ours(first: bytes) -> bool:
    is_sqlite = first.startswith(b"SQLite format 3\0")
    return is_sqlite and int.from_bytes(first[68:72]) == storage.APPLICATION_ID
