"""Moments again, from a run's stored exposures and with no bench."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.bands import band_moments
from gaitbench.analysis.moments.estimate import Estimator
from gaitbench.analysis.progress import Progress
from gaitbench.bench.methods.knobs import h_px
from gaitbench.bench.methods.protocol import Setup
from gaitbench.bench.methods.rows import estimate_row
from gaitbench.bench.methods.table import estimator_for
from gaitbench.bench.runs import storage
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.records import CapturedFrame, Event, FrameResult, Header
from gaitbench.bench.runs.writer import copying
from gaitbench.config.document import key_name
from gaitbench.config.measurement import Measurement
from gaitbench.config.origins import Origins


def stored_estimator(run: Run, setup: int, changed: Measurement | None = None) -> Estimator:
    """Rebuild the estimator of one of a run's set-ups, with the h of `changed` if that is given."""
    stored = _respaced(run, setup, changed) if changed else run.setup(setup)
    return estimator_for(run.calibration(run.setups()[setup]), stored)


def reanalyse(
    run: Run,
    out: Path | str,
    *,
    overrides: Sequence[str] = (),
    force: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Write a copy of a run whose optical moments are estimated afresh, and return it.

    The estimates use the exposures, set-ups, calibrations and bounding boxes, never the patterns.
    `overrides` may set `measurement.h`, which is the one key that takes effect after the camera.
    """
    changed = _changed_measurement(overrides)
    estimator = lru_cache(maxsize=1)(lambda setup: stored_estimator(run, setup, changed))
    message = f"Reanalysed from {run.path.name} by gaitbench {version('gaitbench')}"
    with copying(run, Path(out), force=force) as copy:
        if changed:
            _record_h(copy, run, changed)
            message += f", with {overrides[-1]}"
        with storage.naming_damage(run.path):
            results = [storage.frame_from(row) for row in copy.execute("SELECT * FROM frames")]
        for done, result in enumerate(results, 1):
            if result.setup is not None:
                fresh = _again(result, run.frame(result.optical.frame), estimator(result.setup))
                copy.execute(storage.PUT_FRAME, storage.frame_cells(fresh))
            if progress:
                progress("Reanalysing", done, len(results))
        event = Event(message=f"{message}.")
        copy.execute("INSERT INTO events VALUES (?)", [storage.record_cell(event)])
    return open_run(out)


def _changed_measurement(overrides: Sequence[str]) -> Measurement | None:
    changed = None
    for override in overrides:
        key, _, value = override.partition("=")
        if [key_name(part) for part in key.split(".")] != ["measurement", "h"]:
            raise InputError(
                f"Only measurement.h can change once the exposures are taken, not {key:.80}."
            )
        origins = Origins({(): f"{override:.80}"})
        changed = origins.validate(Measurement, {"h": value}, under=("measurement",))
    return changed


def _respaced(run: Run, setup: int, changed: Measurement) -> Setup:
    stored = run.setup(setup)
    if "h_px" not in stored.settings:
        raise InputError(
            f"{run.path} is by the {run.header.method} method, which takes no samples spaced h."
        )
    spacing_px = h_px(changed, run.calibration(run.setups()[setup]))
    return replace(stored, settings=stored.settings | {"h_px": spacing_px})


def _record_h(copy: sqlite3.Connection, run: Run, changed: Measurement) -> None:
    """The copy's set-ups and profile must say what its moments now rest on."""
    for setup in run.setups():
        settings = storage.sealed(json.dumps(_respaced(run, setup, changed).settings).encode())
        copy.execute("UPDATE setups SET settings = ? WHERE id = ?", [settings, setup])
    (cell,) = copy.execute("SELECT header FROM run").fetchone()
    header = Header.model_validate_json(storage.unsealed(cell))
    section = header.profile.get("measurement", {}) | changed.model_dump(exclude_unset=True)
    header = header.model_copy(update={"profile": header.profile | {"measurement": section}})
    copy.execute("UPDATE run SET header = ?", [storage.record_cell(header)])


def _again(result: FrameResult, stored: CapturedFrame, estimator: Estimator) -> FrameResult:
    """No check can be made now: a frame stays verified only if it was, and raises no doubt."""
    assert stored.exposures is not None
    row, estimate = estimate_row(estimator, stored.exposures, result.digital)
    digital = result.digital
    if stored.body is not None:  # An older run holds fewer band moments.
        digital = replace(digital, bands=band_moments(stored.body))
    verified = result.verified and not estimate.doubt
    return replace(result, optical=row, digital=digital, verified=verified)
