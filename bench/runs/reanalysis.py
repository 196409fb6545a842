"""Moments again, from a run's stored exposures and with no bench."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.bands import BAND_MOMENTS, band_moments
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.reading import Cause, Reading, Rejection
from gaitbench.analysis.moments.readout import estimates_of
from gaitbench.analysis.moments.shapes import check_shape
from gaitbench.analysis.progress import Progress
from gaitbench.bench.methods.monitor import misreading
from gaitbench.bench.methods.overrides import h_px
from gaitbench.bench.methods.protocol import Scheme, Setup
from gaitbench.bench.methods.table import scheme_for
from gaitbench.bench.runs import storage
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.records import Event, FrameResult, Header
from gaitbench.bench.runs.writer import copying
from gaitbench.config.document import key_name
from gaitbench.config.measurement import Measurement
from gaitbench.config.origins import Origins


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
    message = f"Reanalysed from {run.path.name} by gaitbench {version('gaitbench')}"
    with copying(run, Path(out), force=force) as copy:
        if changed:
            _record_h(copy, run, changed)
            message += f", with {overrides[-1]}"

        @lru_cache(maxsize=1)
        def scheme(setup: int) -> Scheme:
            stored = _respaced(run, setup, changed) if changed else run.setup(setup)
            rebuilt = scheme_for(run.header.method, run.calibration(run.setups()[setup]), stored)
            cell = storage.covariance_cell(rebuilt.mode_covariance)
            copy.execute("UPDATE setups SET mode_covariance = ? WHERE id = ?", [cell, setup])
            return rebuilt

        with storage.naming_damage(run.path):
            results = [storage.frame_from(row) for row in copy.execute("SELECT * FROM frames")]
        groups = defaultdict[tuple[int, int], list[FrameResult]](list)
        for result in results:
            if result.setup is not None and result.group is not None:
                groups[result.setup, result.group].append(result)
        for done, ((setup, _), members) in enumerate(sorted(groups.items()), 1):
            for fresh in _again(run, members, scheme(setup)):
                copy.execute(storage.PUT_FRAME, storage.frame_cells(fresh))
            if progress:
                progress("Reanalysing", done, len(groups))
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


def _again(run: Run, members: list[FrameResult], scheme: Scheme) -> Iterator[FrameResult]:
    """Decode one group. A frame stays verified only if it was, and is not rejected now."""
    assert members[0].group is not None
    contents, exposures = run.group(members[0].group)
    outcomes = scheme.decode(exposures, contents.allocation)
    failed = _failed_check(outcomes[len(contents.frames) :], contents.checks)
    by_frame = dict(zip(contents.frames, outcomes, strict=False))
    lit = dict(zip(contents.frames, contents.lit, strict=False))
    estimates = estimates_of(
        [failed or by_frame[result.digital.frame] for result in members],
        [Box(*row.box, lit.get(row.frame)) for row in (one.digital for one in members) if row.box],
        scheme.regularisation_bias,
    )
    for result, estimate in zip(members, estimates, strict=True):
        digital, row = result.digital, estimate.row(result.digital)
        outdated = digital.bands is not None and len(digital.bands) < BAND_MOMENTS
        if outdated and (body := run.window(digital.frame)) is not None:
            digital = replace(digital, bands=band_moments(body > 0))
        verified = result.verified and row.status != "unverified"
        yield replace(
            result, optical=row, digital=digital, verified=verified, reading=estimate.reading
        )


def _failed_check(
    outcomes: Sequence[Reading | Rejection], checks: Sequence[int]
) -> Rejection | None:
    for outcome, number in zip(outcomes, checks, strict=True):
        if isinstance(outcome, Rejection):
            return replace(outcome, cause=Cause.INCONSISTENT)
        if rejection := misreading(outcome, check_shape(number)):
            return rejection
    return None
