"""Reading a run file, also while another program writes it."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.moments.agreement import agreement
from gaitbench.analysis.moments.higher import HIGHER_COLUMNS, higher_columns, higher_of_pictures
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.optical_modes import OpticalModes
from gaitbench.analysis.moments.shapes import check_shape
from gaitbench.analysis.moments.table import MomentsTable
from gaitbench.bench.methods.protocol import PanelPattern, Scheme, Setup
from gaitbench.bench.methods.table import method_names, scheme_for
from gaitbench.bench.runs import storage
from gaitbench.bench.runs.records import (
    CapturedFrame,
    Effort,
    Event,
    FrameResult,
    GroupContents,
    ReadBacks,
    SpotLabel,
)
from gaitbench.bench.runs.storage import DamagedRun, unsealed
from gaitbench.bench.runs.summary import summarise
from gaitbench.bench.runs.verdict import judge_frames, judge_run
from gaitbench.bench.runs.write_ahead import connect_to_read, has_own_log, log_of
from gaitbench.calibration.record import Calibration

_SQLITE_HEADER_BYTES = 100
_PICTURES = "SELECT * FROM patterns WHERE frame = ?"
_SETTINGS = "SELECT settings FROM setups WHERE id = ?"


def is_run(path: Path) -> bool:
    """Whether a path is meant as a run file: by its name, or else by its first bytes."""
    return path.is_file() and (path.suffix.lower() == ".run" or _is_ours(_first_bytes(path)))


def open_run(path: Path | str) -> "Run":
    """Open a run file for reading. A foreign, newer or cut-short file raises `InputError`."""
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
        """How many frames the file holds, verified or not."""
        return self._one("SELECT count(*) FROM frames")[0]

    @property
    def complete(self) -> bool:
        """Whether every frame of the source is stored and verified."""
        return self._one("SELECT count(*) FROM frames WHERE verified")[0] == self.header.frames

    @property
    def effort(self) -> Effort:
        """Of all the run's sessions. Version 1 kept no times, so they are NaN."""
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
        """Return the optical and digital rows of every stored frame from `first_frame` on."""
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

    def tables(
        self, *, order: int = 3, zernike: int | None = None
    ) -> tuple[MomentsTable, MomentsTable]:
        """Return the optical table, with its verdict, and the digital one, of the frames so far.

        `order` adds central moments up to that order, and `zernike` Zernike magnitudes. They are
        NaN where the method does not resolve them, and in an older run until it is reanalysed.
        """
        higher = higher_columns(order, zernike)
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
        if higher:
            optical = optical.with_higher(higher, *self._modes(results).higher())
            digital = digital.with_higher(higher, self._digital_higher(results))
        return replace(optical, simulated=header.simulated, verdict=verdict.level), digital

    def for_analysis(
        self, *, order: int = 3, zernike: int | None = None
    ) -> tuple[MomentsTable, str]:
        """Return the optical table, and what must be said with any result of it ("" if nothing).

        Raises `BadRun` if the values are bad. Those of an unfinished run may well be good.
        """
        optical, digital = self.tables(order=order, zernike=zernike)
        evidence = self.header, optical.status_counts, agreement(optical, digital)
        of_run, of_frames = judge_run(*evidence), judge_frames(*evidence)
        if of_frames.level == "bad" and (refusal := of_run.refusal(self.path)):
            raise refusal
        concerns = dict.fromkeys(v.text for v in (of_run, of_frames) if v.level != "good")
        state = "doubtful" if of_run == of_frames else "unfinished"
        return optical, f"{self.path.name} is {state}. {' '.join(concerns)}" if concerns else ""

    def optical(self, *, order: int = 3, zernike: int | None = None) -> MomentsTable:
        """Return the moments that light measured. The keywords are those of `tables`."""
        higher, optical = higher_columns(order, zernike), self.tables()[0]
        return optical.with_higher(higher, *self.modes().higher()) if higher else optical

    def digital(self, *, order: int = 3, zernike: int | None = None) -> MomentsTable:
        """Return the moments computed from the masks. The keywords are those of `tables`."""
        return self.tables(order=order, zernike=zernike)[1]

    def modes(self) -> OpticalModes:
        """Return each verified frame's modes, which give its picture and any smooth moment."""
        self.require_log()
        return self._modes(self.results())

    def require_modes(self) -> None:
        """Refuse a run whose frames were measured before modes were stored."""
        bands = (result.published.bands for result in self.results() if result.reading is None)
        if any(row is not None and np.isfinite(row[0]) for row in bands):
            raise InputError(
                f"{self.path} is from an earlier version, which did not store what higher moments "
                "are made from. Its exposures still hold them.",
                Remedy("get them", command="reanalyse"),
            )

    def _modes(self, results: list[FrameResult]) -> OpticalModes:
        typical = {setup: self.mode_covariance(setup) for setup in self.setups()}
        return OpticalModes(
            [result.reading if result.verified else None for result in results],
            np.array([result.digital.box or (np.nan,) * 4 for result in results]).reshape(-1, 4),
            [None if result.setup is None else typical[result.setup] for result in results],
        )

    def _digital_higher(self, results: list[FrameResult]) -> NDArray[np.float64]:
        values = np.full((len(results), len(HIGHER_COLUMNS)), np.nan)
        with self.connection() as db:
            for row, result in zip(values, results, strict=True):
                if (window := self._pictures(db, result).window) is not None:
                    row[:] = higher_of_pictures([window])[0]
        return values

    def exposures(self, frame: int) -> NDArray[np.uint16]:
        """Return the raw counts that hold a frame, `[exposure, row, col]`."""
        group = self._result(frame).group
        if group is None:
            raise DamagedRun(f"Frame {frame} of {self.path} has no exposures.")
        return self.group(group)[1]

    def group(self, number: int) -> tuple[GroupContents, NDArray[np.uint16]]:
        """Return what a `FrameResult.group` shows, and its exposures."""
        row = self._one("SELECT * FROM exposures WHERE rowid = ?", number)
        _, counts, contents = storage.padded(row, 3)
        with storage.naming_damage(self.path):
            return storage.contents_from(contents, number), storage.counts_from(counts)

    def window(self, frame: int) -> Picture | None:
        """Return the mask or the grey picture that filled a frame's window, if it is stored."""
        result = self._result(frame)
        with self.connection() as db:
            return self._pictures(db, result).window

    def frame(self, frame: int) -> CapturedFrame:
        """Return all that is stored of one frame. Raises `IndexError` if it is not stored."""
        result = self._result(frame)
        if result.group is None or result.setup is None:
            return CapturedFrame(result)
        contents, exposures = self.group(result.group)
        with self.connection() as db:
            stored, found = self._pictures(db, result), db.execute(_PICTURES, [frame]).fetchone()
            _, _, shown, mask, _ = storage.padded(found or (), 5)
            masks = tuple(storage.bits_from(shown, self.header.panel_shape)) if shown else ()
            stored = replace(stored, mask=mask and storage.mask_from(mask))
        patterns = masks or self._encoded(result.setup, contents)
        return replace(stored, patterns=patterns, exposures=exposures, contents=contents)

    def scheme(self, setup: int) -> Scheme:
        """Rebuild what encoded and decoded a set-up's frames. That is slow, so the last is kept."""
        return _scheme(self.path, self.header.id, setup, self._one(_SETTINGS, setup)[0])

    def spot_labels(self, captured: CapturedFrame) -> tuple[SpotLabel, ...]:
        """Say which spot of a frame's exposures shows what, if they have several."""
        contents, setup = captured.contents, captured.result.setup
        if not (contents and setup and len(contents.labels) > 1 and self._has_method):
            return ()
        return contents.spot_labels(self.scheme(setup).spots())

    def samples(self, setup: int) -> NDArray[np.float64]:
        """Return where a set-up's method takes samples spaced h, as (col, row), if it does."""
        if "h_px" not in json.loads(unsealed(self._one(_SETTINGS, setup)[0])):
            return np.empty((0, 2))
        return self.scheme(setup).samples()

    @property
    def _has_method(self) -> bool:
        """A colleague may lack the package that provides it, and can still read the run."""
        return self.header.method in method_names()

    def _result(self, frame: int) -> FrameResult:
        with self.connection() as db:
            row = db.execute("SELECT * FROM frames WHERE frame = ?", [frame]).fetchone()
            if row is None:
                raise IndexError(f"{self.path} has no frame {frame}.")
            return storage.frame_from(row)

    def _pictures(self, db: sqlite3.Connection, result: FrameResult) -> CapturedFrame:
        found = db.execute(_PICTURES, [result.digital.frame]).fetchone()
        if found is None or result.digital.box is None:
            return CapturedFrame(result)
        _, body, _, _, weights = storage.padded(found, 5)
        _, _, width, height = result.digital.box
        body = storage.bits_from(body, (height, width))[0]
        return CapturedFrame(result, body, weights=weights and storage.array_from(weights))

    def _encoded(self, setup: int, contents: GroupContents) -> tuple[PanelPattern, ...]:
        """Grey patterns are not stored, since they follow from the windows."""
        bodies = [body for frame in contents.frames if (body := self.window(frame)) is not None]
        if len(bodies) < len(contents.frames) or not self._has_method:
            return ()
        windows = [*bodies, *map(check_shape, contents.checks)]
        return tuple(self.scheme(setup).encode(windows, contents.allocation))

    def setups(self) -> dict[int, str]:
        """Return the id of each set-up's calibration, by the set-up's number."""
        with self.connection() as db:
            return dict(db.execute("SELECT id, calibration FROM setups ORDER BY id"))

    def setup(self, number: int) -> Setup:
        """Return a set-up's baseline exposures and settings."""
        settings, counts = self._one("SELECT settings, exposures FROM setups WHERE id = ?", number)
        with storage.naming_damage(self.path):
            return Setup(json.loads(unsealed(settings)), storage.counts_from(counts))

    def mode_covariance(self, setup: int) -> NDArray[np.float64] | None:
        """Return the `Scheme.mode_covariance` of a set-up, if it is stored."""
        with self.connection() as db:
            if db.execute("PRAGMA user_version").fetchone()[0] < 3:
                return None
            query = "SELECT mode_covariance FROM setups WHERE id = ?"
            (cell,) = db.execute(query, [setup]).fetchone()
            return cell and storage.array_from(cell).astype(float)

    def read_backs(self, setup: int) -> ReadBacks:
        """Return what the devices reported when a set-up was taken."""
        (cell,) = self._one("SELECT read_backs FROM setups WHERE id = ?", setup)
        with storage.naming_damage(self.path):
            return ReadBacks.model_validate_json(unsealed(cell))

    def calibration(self, identifier: str) -> Calibration:
        """Return one of the calibrations that `setups` names."""
        (cell,) = self._one("SELECT record FROM calibrations WHERE id = ?", identifier)
        with storage.naming_damage(self.path):
            return Calibration.from_json(storage.unpacked(cell), f"The calibration in {self.path}")

    def events(self) -> list[Event]:
        """Return what happened to the run, oldest first."""
        with self.connection() as db:
            cells = db.execute("SELECT event FROM events ORDER BY rowid")
            return [Event.model_validate_json(unsealed(cell)) for (cell,) in cells]

    def _one(self, query: str, *parameters: object) -> tuple[Any, ...]:
        with self.connection() as db:
            if (row := db.execute(query, parameters).fetchone()) is None:
                raise ValueError("a record is missing")
            return row


@lru_cache(maxsize=1)
def _scheme(path: Path, identifier: str, setup: int, settings: bytes) -> Scheme:
    """The identifier and the settings tell this run from another that has had its name."""
    run = Run(path)
    return scheme_for(run.header.method, run.calibration(run.setups()[setup]), run.setup(setup))


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SQLITE_HEADER_BYTES)


def _is_ours(first: bytes) -> bool:
    is_sqlite = first.startswith(b"SQLite format 3\0")
    return is_sqlite and int.from_bytes(first[68:72]) == storage.APPLICATION_ID
