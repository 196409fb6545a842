"""Whether a run file still holds exactly what was written to it."""

import zlib
from collections.abc import Sequence

from gaitbench.bench.runs import storage
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.storage import DamagedRun


def find_damage(run: Run) -> str | None:
    """Read the whole file, and describe the first thing wrong with it; None if it is intact."""
    try:
        run.require_log()
        verify_contents(run)
    except DamagedRun as damage:
        return str(damage)
    return None


def verify_contents(run: Run) -> None:
    """Raise `DamagedRun` unless the structure is sound and every checksum matches."""
    with run.connection() as db:
        (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise ValueError(verdict.splitlines()[-1])
        setups = {setup for (setup,) in db.execute("SELECT id FROM setups")}
        records = (
            "SELECT DISTINCT record FROM setups LEFT JOIN calibrations c ON calibration = c.id"
        )
        for (record,) in db.execute(records):
            if record is None:
                raise ValueError("a calibration is missing")
            storage.unsealed(record)  # Parsing it too would double the time for a short run.
        held = set[tuple[int | None, int]]()
        for row in db.execute("SELECT * FROM exposures"):
            group, counts, contents = storage.padded(row, 3)
            frames = storage.contents_from(contents, group).frames
            _require_unchanged(frames[0], sealed=[counts])
            held |= {(group, frame) for frame in frames}
        pictured = set[int]()
        for frame, body, shown, *sealed in db.execute("SELECT * FROM patterns"):
            _require_unchanged(frame, sealed, compressed=[body, shown])
            pictured.add(frame)
        for place, row in enumerate(db.execute("SELECT * FROM frames ORDER BY frame")):
            result = storage.frame_from(row)
            if result.optical.frame != place:
                raise ValueError(f"frame {place} is missing")
            whole = result.setup in setups and (result.group, place) in held and place in pictured
            if result.setup is not None and not whole:
                raise ValueError(f"part of frame {place} is missing")
    for setup in setups:
        run.mode_covariance(setup)
        run.setup(setup)
        run.read_backs(setup)
    run.events()


def _require_unchanged(
    frame: int, sealed: Sequence[bytes | None], compressed: Sequence[bytes | None] = ()
) -> None:
    try:
        for cell in filter(None, sealed):
            storage.unsealed(cell)
        for cell in filter(None, compressed):
            zlib.decompress(cell)
    except (ValueError, zlib.error) as error:
        raise ValueError(f"the pictures of frame {frame} have changed") from error
