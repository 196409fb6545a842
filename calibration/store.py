"""Where a bench's calibrations are kept. None is ever replaced.

The newest is in force, unless it has failed its last check.
"""

import hashlib
import json
import tempfile
from dataclasses import astuple
from pathlib import Path

from filelock import FileLock

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import writing
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.refusal import RefusedCalibration
from gaitbench.config.home import home
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import USUAL_REFRESH_HZ
from gaitbench.drivers.rig import Rig

MAX_RECORD_BYTES = 200_000_000
KEPT_REFUSALS = 5
"""Each holds tens of megabytes of pictures."""


def read_calibration(path: str | Path) -> Calibration:
    path = Path(path)
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise InputError(f"{path} is over {MAX_RECORD_BYTES // 10**6} MB: it is no calibration.")
    return Calibration.from_json(path.read_bytes(), str(path))


def records_in(folder: Path) -> list[Path]:
    """Return the files of the calibrations that are stored in a folder, oldest first."""
    return sorted(folder.glob("[0-9]" * 6 + ".json"))


class Store:
    """The stored calibrations of the bench with these serial numbers, formats and optics."""

    def __init__(self, rig: Rig, optics: KnownOptics) -> None:
        serials = [info.serial for info in rig.devices.values()]
        sensor = rig.camera.sensor
        formats = [*rig.slm.shape, sensor.width, sensor.height, sensor.bits]
        # Rounded, so that 500 mm and 0.5 m name one bench.
        parts: list[object] = [serials, formats, [f"{value:.9g}" for value in astuple(optics)]]
        # An exposure time suits one refresh rate, and the routines one kind of modulator. The
        # usual mode is left out, so that records filed without it are still found.
        if (mode := (rig.kind, round(rig.refresh_hz))) != ("amplitude", USUAL_REFRESH_HZ):
            parts.append(mode)
        identity = json.dumps(parts)
        self.folder = home() / "calibrations" / hashlib.sha256(identity.encode()).hexdigest()[:16]

    def history(self) -> list[Path]:
        """Return the records' files, oldest first."""
        return records_in(self.folder)

    def newest(self) -> Calibration | None:
        """Return the last calibration that was stored, even if it has failed a check since."""
        history = self.history()
        return read_calibration(history[-1]) if history else None

    def in_force(self) -> Calibration | None:
        """Return the newest calibration; None if there is none, or it failed its last check."""
        newest = self.newest()
        return newest if newest and self.failure_of(newest) is None else None

    def failure_of(self, calibration: Calibration) -> str | None:
        """Return why a calibration failed its last check; None if it did not."""
        note = self._failure_note(calibration)
        return note.read_text("utf-8", errors="replace") if note.exists() else None

    def note_failure(self, calibration: Calibration, cause: str | None) -> None:
        """Remember why a calibration has failed a check. With None, forget that it did."""
        if cause is None:
            self._failure_note(calibration).unlink(missing_ok=True)
            return
        with writing(self._failure_note(calibration), force=True) as scratch:
            scratch.write_text(cause, encoding="utf-8")

    def _failure_note(self, calibration: Calibration) -> Path:
        # The id comes from a file, so it may not go into a path as it is.
        return self.folder / f"failed-{''.join(filter(str.isalnum, calibration.id))[:40]}.txt"

    def require_writable(self) -> None:
        """Refuse a folder that no record could be saved in. Call it before the long work."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for folder in (self.folder, self.folder.parent):  # The second holds the lock.
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(
                f"No calibration can be stored in {self.folder}: {error.strerror}. "
                "Set GAITBENCH_HOME to a folder that can be written."
            ) from error

    def save(self, calibration: Calibration) -> Path:
        """Put a calibration in force. Until it is whole and on the disk, the last one holds."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock")):  # Programs may share a simulated bench.
            history = self.history()
            path = self.folder / f"{int(history[-1].stem) + 1 if history else 1:06}.json"
            with writing(path, force=False) as scratch:
                scratch.write_text(calibration.to_json(), encoding="utf-8")
        return path

    def save_refusal(self, refused: RefusedCalibration) -> Path:
        """Keep a refused calibration's file, and drop those and the pages of long ago."""
        so_far = refused.account.so_far
        path = self.folder / f"refused-{so_far.created_at:%Y%m%d-%H%M%S}-{so_far.id[:4]}.zip"
        earlier = sorted(self.folder.glob("refused-*.zip"), reverse=True)
        refused.save(path)
        for old in earlier[KEPT_REFUSALS - 1 :]:
            old.unlink(missing_ok=True)
            old.with_suffix(".html").unlink(missing_ok=True)
        return path
