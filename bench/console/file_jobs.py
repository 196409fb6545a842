"""Work on files and numbers that needs no bench. Each job runs in a `FileWorker` process."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.bench.api import (
    Calibration,
    export,
    find_cycle,
    identify,
    load_gait_model,
    open_run,
    read_history,
    summarise,
)
from gaitbench.bench.api.calibration import CameraResponse
from gaitbench.bench.api.gait import Cycle, History, Identification, NoCycle
from gaitbench.bench.api.runs import RunSummary, is_being_written, stored_estimator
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
    """A frame's first pattern and exposure; a frame without a body has neither."""

    frame: int
    status: str
    setup: int | None = None
    shown: Shown | None = None
    seen: Seen | None = None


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
    return Review(traces, summary, cycle_of(traces.history()), being_written, stamp)


def stored_frame(path: Path, frame: int) -> StoredFrame:
    run = open_run(path)
    try:
        captured = run.frame(frame)
    except IndexError:
        return StoredFrame(frame, "not stored")
    result = captured.result
    if captured.exposures is None or result.setup is None:
        return StoredFrame(frame, result.published.status)
    then = run.read_backs(result.setup)
    saturation_counts = _saturation_counts(path, run.setups()[result.setup])
    shown = Shown(captured.patterns[0].view(np.uint8), 0, 1) if captured.patterns else None
    no_marks = np.empty((0, 2))
    seen = Seen(captured.exposures[0], then.region, then.exposure_s, saturation_counts, no_marks)
    return StoredFrame(frame, result.published.status, result.setup, shown, seen)


@lru_cache(maxsize=16)
def _saturation_counts(path: Path, calibration: str) -> float:
    return open_run(path).calibration(calibration).result(CameraResponse).saturation_counts


def samples_of(path: Path, setup: int) -> NDArray[np.float64]:
    """Return where a set-up's estimator samples an exposure. Rebuilding that is slow."""
    return stored_estimator(open_run(path), setup).samples()


def export_run(path: Path, out: Path, force: bool) -> Path:
    """Write a run's report, table or HDF5 file, as the name of `out` asks."""
    if out.suffix.lower() == ".html":
        from gaitbench.bench.api import write_run_report

        write_run_report(open_run(path), out, force=force)
    else:
        export(open_run(path), out, force=force)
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
