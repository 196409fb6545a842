"""Whether a run file still holds exactly what was written to it."""

import zlib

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
        frames = db.execute(
            "SELECT frames.*, setups.id, counts, body, shown FROM frames "
            "LEFT JOIN setups ON setups.id = setup "
            "LEFT JOIN exposures USING (frame) LEFT JOIN patterns USING (frame) ORDER BY frame"
        )
        for place, (*row, setup, counts, body, shown) in enumerate(frames):
            result = storage.frame_from(row)
            if result.optical.frame != place:
                raise ValueError(f"frame {place} is missing")
            if result.setup is None:
                continue
            if None in (setup, counts, body, shown):
                raise ValueError(f"part of frame {place} is missing")
            try:
                storage.unsealed(counts)
                zlib.decompress(body)
                zlib.decompress(shown)
            except (ValueError, zlib.error) as error:
                raise ValueError(f"the pictures of frame {place} have changed") from error
        for _, _, _, *masks in db.execute("SELECT * FROM patterns"):
            for mask in filter(None, masks):
                storage.unsealed(mask)
    setups = run.setups()
    for setup in setups:
        run.setup(setup)
        run.read_backs(setup)
    for calibration in set(setups.values()):
        run.calibration(calibration)
    run.events()
