"""Moments again, from a run's stored exposures and with no bench."""

from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_free
from gaitbench.analysis.moments.estimate import Estimator
from gaitbench.analysis.progress import Progress
from gaitbench.bench.methods.table import estimator_for
from gaitbench.bench.runs import storage
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.records import Event, estimate_row
from gaitbench.bench.runs.writer import naming_disk, replacing_run


def stored_estimator(run: Run, setup: int) -> Estimator:
    """Rebuild the estimator of one of a run's set-ups."""
    stored = run.setup(setup)
    return estimator_for(run.calibration(run.setups()[setup]), stored)


def reanalyse(
    run: Run, out: Path | str, *, force: bool = False, progress: Progress | None = None
) -> Run:
    """Write a copy of a run whose optical moments are estimated afresh, and return it.

    The estimates use the exposures, set-ups, calibrations and bounding boxes, never the patterns.
    """
    out = Path(out)
    if out.exists() and out.samefile(run.path):
        raise InputError(f"{out} is the run being read. Give the new run another name.")
    require_free(out, force=force)
    run.require_log()
    estimator = lru_cache(maxsize=1)(lambda setup: stored_estimator(run, setup))
    with sole_writer(out), replacing_run(out, force=force) as copy:
        with run.connection() as original, naming_disk(out):
            original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        with storage.naming_damage(run.path):
            results = [storage.frame_from(row) for row in copy.execute("SELECT * FROM frames")]
        for done, result in enumerate(results, 1):
            if result.setup is not None:
                with storage.naming_damage(run.path):
                    query = "SELECT counts FROM exposures WHERE frame = ?"
                    (cell,) = copy.execute(query, [result.optical.frame]).fetchone()
                    exposures = storage.counts_from(cell)
                row, estimate = estimate_row(estimator(result.setup), exposures, result.digital)
                fresh = replace(
                    result, optical=row, verified=result.verified and not estimate.doubt
                )
                copy.execute(storage.PUT_FRAME, storage.frame_cells(fresh))
            if progress:
                progress("Reanalysing", done, len(results))
        event = Event(
            message=f"Reanalysed from {run.path.name} by gaitbench {version('gaitbench')}."
        )
        copy.execute("INSERT INTO events VALUES (?)", [storage.record_cell(event)])
        copy.execute("UPDATE run SET closed = 1")
    return open_run(out)
