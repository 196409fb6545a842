"""A bench's logbook: every calibration, refusal, check and capture, with its figures.

It is a file of JSON lines beside the bench's calibrations, and is only ever appended to. A line
that a kill has cut short is therefore all that can be lost. It holds nothing about any walker.
"""

import hashlib
import logging
import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from gaitbench.analysis.errors import InputError
from gaitbench.calibration.indicators import Limits, indicators_of, limits_of
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.store import Store, read_calibration, records_in
from gaitbench.config.home import home
from gaitbench.config.profile import Profile
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.rig import Rig

FILE_NAME = "logbook.jsonl"
FORMAT_VERSION = 1


class LogEntry(BaseModel):
    """One line of a bench's logbook."""

    model_config = ConfigDict(frozen=True)

    version: int = FORMAT_VERSION
    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    """A later line with the same id replaces this one, as a capture's end does its beginning."""
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    kind: Literal["calibration", "check", "capture", "refusal"]
    ok: bool
    message: str
    calibration: str | None = None
    """The id of the calibration that was made, checked or used."""
    record: str | None = None
    """The file in which a calibration is stored; None if it served one command only."""
    simulated: bool
    figures: dict[str, float] = {}
    limits: dict[str, Limits] = {}
    """For some of the `figures`, the least and the most that the bench accepts."""

    @classmethod
    def of_calibration(
        cls, calibration: Calibration, record: Path | None, remark: str = ""
    ) -> "LogEntry":
        """The entry for a calibration that succeeded."""
        last = calibration.entry("verification")
        return cls(
            id=calibration.id,
            time=max([calibration.created_at, *(entry.taken_at for entry in calibration.entries)]),
            kind="calibration",
            ok=True,
            message=(f"Calibrated, with {last.summary}." if last else "Calibrated.") + remark,
            calibration=calibration.id,
            record=record.name if record else None,
            simulated=calibration.simulated,
            figures=indicators_of(calibration),
            limits=limits_of(calibration),
        )


def enter(entry: LogEntry, rig: Rig, profile: Profile) -> None:
    """Add an entry to the logbook of a rig's bench. A logbook that fails stops no measurement."""
    folder = Store(rig, profile.known_optics).folder
    try:
        _append(folder, entry)
        (signpost := _signpost(profile)).parent.mkdir(exist_ok=True)
        signpost.write_text(folder.name, encoding="utf-8")
    except OSError as error:
        logging.getLogger(__name__).warning("The logbook could not be written: %s", error)


def read_logbook(profile: Profile, rig: Rig | None = None) -> list[LogEntry]:
    """Return the entries of a bench's logbook, oldest first.

    The devices may be switched off or in use. They are opened, to read their serial numbers, only
    if no `rig` is given and nothing has ever been entered under this profile.
    """
    if rig:
        return read_entries(Store(rig, profile.known_optics).folder)
    with suppress(OSError, ValueError):
        name = _signpost(profile).read_text(encoding="utf-8")
        if name.isalnum() and (folder := home() / "calibrations" / name).is_dir():
            return read_entries(folder)
    with open_rig(profile) as opened:
        return read_logbook(profile, opened)


def entries_about(calibrations: Collection[str]) -> list[LogEntry]:
    """Return the logbook on this computer that mentions any of these ids; [] if there is none."""
    for path in sorted(home().glob(f"calibrations/*/{FILE_NAME}")):
        with suppress(OSError):
            text = path.read_bytes()
            if any(f'"{calibration}"'.encode() in text for calibration in calibrations):
                return read_entries(path.parent)
    return []


def read_entries(folder: Path) -> list[LogEntry]:
    """Read the logbook in a folder of calibrations, and enter those that it does not list yet."""
    entries: dict[str, LogEntry] = {}
    path = folder / FILE_NAME
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            entry = LogEntry.model_validate_json(line)
            entries.pop(entry.id, None)
            entries[entry.id] = entry
    listed = {entry.record for entry in entries.values()}
    for record in (record for record in records_in(folder) if record.name not in listed):
        with suppress(InputError, OSError):  # `calibrate` names a damaged record, and replaces it.
            entry = LogEntry.of_calibration(read_calibration(record), record)
            entries[entry.id] = entry
            _append(folder, entry)
    # A calibration may be entered late, but precedes whatever shares the second in which it ended.
    return sorted(entries.values(), key=lambda entry: (entry.time, entry.kind != "calibration"))


def _append(folder: Path, entry: LogEntry) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")), (folder / FILE_NAME).open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        was_cut_short = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * was_cut_short + entry.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def _signpost(profile: Profile) -> Path:
    """The file that names the folder of calibrations to which a profile last led."""
    devices = profile.model_dump_json(exclude={"measurement"})
    return home() / "benches" / hashlib.sha256(devices.encode()).hexdigest()[:16]
