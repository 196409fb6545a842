"""Work on files and numbers that needs no bench. Each job runs in a `FileWorker` process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.bench.api import (
    COLUMNS,
    Calibration,
    export,
    find_cycle,
    identify,
    load_gait_model,
    open_run,
    read_history,
    summarise,
)
from gaitbench.bench.api.experiments import worded_moments
from gaitbench.bench.api.files import writing
from gaitbench.bench.api.gait import Cycle, History, Identification, NoCycle, crossings_in
from gaitbench.bench.api.runs import RunSummary, is_being_written
from gaitbench.bench.console.failures import explained
from gaitbench.bench.console.messages import Seen, Shown
from gaitbench.bench.console.traces import Traces


@dataclass(frozen=True)
class Review:
    """A run as it stood when it was read. `stamp` changes whenever the run does."""

    traces: Traces
    summary: RunSummary
    cycle: Cycle | str
    being_written: bool
    stamp: tuple[object, ...]


@dataclass(frozen=True)
class StoredFrame:
    """A frame with its first pattern and exposure. One without a body has no pictures."""

    frame: int
    status: str
    name: str = ""
    moments: Sequence[tuple[str, str, str, str]] = ()
    setup: int | None = None
    shown: Shown | None = None
    seen: Seen | None = None
    before: NDArray[np.bool_] | None = None
    after: NDArray[np.bool_] | None = None
    """The mask before and after cleaning, in one size."""
    left_out: float | None = None
    reconstruction: NDArray[np.float64] | None = None
    """What light makes of `after`, cut to its bounding box."""


def cycle_of(history: History) -> Cycle | str:
    """Return the gait cycle, or why there is none."""
    try:
        return find_cycle(history)
    except NoCycle as reason:
        return explained(reason)


def review(path: Path, known: tuple[object, ...] = ()) -> Review | None:
    """Read a run, unless its stamp is still the `known` one."""
    run, being_written = open_run(path), is_being_written(path)
    stamp = (run.header, run.stored_frames, run.effort.exposures, being_written)
    if stamp == known:
        return None
    summary, traces = summarise(run), Traces.of(run)
    is_bad = summary.complete and summary.verdict.level == "bad"
    crossings = len(crossings_in(run.optical(), path.name, run.header.region))
    if is_bad:
        cycle: Cycle | str = "No gait is sought in a bad run."
    elif crossings > 1:
        cycle = f"This run holds {crossings} crossings. Its report gives the gait cycle of each."
    else:
        cycle = cycle_of(traces.history())
    return Review(traces, summary, cycle, being_written, stamp)


def stored_frame(path: Path, frame: int) -> StoredFrame:
    run = open_run(path)
    try:
        captured = run.frame(frame)
    except IndexError:
        return StoredFrame(frame, "not stored")
    row, setup = captured.result.published, captured.result.setup
    if captured.exposures is None or setup is None:
        return StoredFrame(frame, row.status, row.source)
    then, calibration = run.read_backs(setup), _calibration(path, run.setups()[setup])
    seen = Seen.on(calibration, captured.exposures[0], then.region, then.exposure_s)
    arrays = row.values, row.sd, captured.result.digital.values
    return StoredFrame(
        frame,
        row.status,
        row.source,
        worded_moments(*(np.full(len(COLUMNS), np.nan) if a is None else a for a in arrays)),
        setup,
        _as_shown(captured.patterns[0]) if captured.patterns else None,
        replace(seen, spots=run.spot_labels(captured)),
        captured.mask,
        captured.body_in_place,
        row.left_out,
        captured.reconstruction,
    )


def _as_shown(pattern: NDArray) -> Shown:
    return Shown(pattern.view(np.uint8), 0, 1 if pattern.dtype == bool else 255)


@lru_cache(maxsize=4)
def _calibration(path: Path, identifier: str) -> Calibration:
    return open_run(path).calibration(identifier)


def samples_of(path: Path, setup: int) -> NDArray[np.float64]:
    """Return where a set-up's method samples an exposure. Rebuilding that is slow."""
    return open_run(path).samples(setup)


def export_run(path: Path, out: Path, force: bool) -> Path:
    """Write a run's report, table or HDF5 file, as the name of `out` asks."""
    if out.suffix.lower() == ".html":
        from gaitbench.bench.api import write_run_report

        write_run_report(open_run(path), out, force=force)
    else:
        export(open_run(path), out, force=force)
    return out


def save_counts(counts: NDArray[np.uint16], out: Path, force: bool) -> Path:
    """Write an exposure as a 16-bit PNG of the camera's own counts."""
    with writing(out, force=force) as scratch:
        scratch.write_bytes(cv2.imencode(".png", counts)[1].tobytes())
    return out


def report_calibration(calibration: Calibration, out: Path, force: bool) -> Path:
    from gaitbench.bench.api import write_calibration_report

    write_calibration_report(calibration, out, force=force)
    return out


def identify_walker(path: Path, model: Path) -> Identification:
    """Use the gallery of the run's own view, if the model has one of that name."""
    gait_model, view = load_gait_model(model), open_run(path).header.labels.view
    known = any(view and gallery.view == view for gallery in gait_model.galleries)
    return identify(gait_model, read_history(path), view if known else None)
