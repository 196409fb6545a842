"""A study as one tidy table: a row for each frame of each run."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_free, require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.moments.higher import higher_columns
from gaitbench.analysis.moments.table import MomentsTable, rows_of
from gaitbench.analysis.progress import Progress
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.studies.study import Member, PassedOver, Study, open_study, passed_over_error

Columns = dict[str, NDArray]


@dataclass(frozen=True)
class StudyExport:
    """What `export_study` wrote, and which files it could not use."""

    out: Path
    runs: int
    frames: int
    verdicts: dict[str, int]
    """How many runs have each verdict."""
    simulated: bool
    """Whether any run was measured on a simulated bench."""
    passed_over: list[PassedOver]

    def error(self) -> InputError | None:
        """The error that names the files which were passed over, if there are any."""
        return passed_over_error(self.passed_over)


def export_study(
    study: Path | str,
    out: Path | str,
    *,
    order: int = 3,
    zernike: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> StudyExport:
    """Write one CSV table of all the frames in a folder of runs, or in a manifest of runs.

    Each row has its run's name, labels, time, calibration and verdict. A damaged or foreign file
    is left out, and named in the result's `passed_over`. One run at a time is held in memory.
    """
    opened, out = open_study(study), Path(out)
    require_suffix(out, ".csv")
    opened.require_distinct(out)
    require_free(out, force=force)
    tables, verdicts = _tables(opened, order, zernike, progress), dict[str, int]()
    first, frames, simulated = next(tables), 0, False

    def rows() -> Iterator[tuple[object, ...]]:
        nonlocal frames, simulated
        for columns in chain([first], tables):
            verdict = columns["verdict"].item(0) if len(columns["run"]) else "bad"
            verdicts[verdict] = verdicts.get(verdict, 0) + 1
            frames += len(columns["run"])
            simulated |= bool(columns["simulated"].any())
            yield from rows_of(columns)

    write_table(out, list(first), rows(), force=force, private=True)
    return StudyExport(out, sum(verdicts.values()), frames, verdicts, simulated, opened.passed_over)


def study_table(
    study: Path | str,
    *,
    order: int = 3,
    zernike: int | None = None,
    progress: Progress | None = None,
) -> Columns:
    """Return the table of `export_study` as arrays by column name, ready for `pandas.DataFrame`.

    A damaged or foreign file is left out, with a warning that names it.
    """
    opened = open_study(study)
    tables = list(_tables(opened, order, zernike, progress))
    if error := passed_over_error(opened.passed_over):
        warnings.warn(str(error), stacklevel=2)
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _tables(
    study: Study, order: int, zernike: int | None, progress: Progress | None
) -> Iterator[Columns]:
    """Each readable run's rows. Raises `InputError` if no run is readable."""
    extras, higher = study.extra_columns, higher_columns(order, zernike)

    def columns(member: Member, run: Run) -> Columns:
        if higher:
            run.require_modes()
        return _columns(member, run, run.optical(order=order, zernike=zernike), extras)

    tables = study.each(columns, progress)
    if (first := next(tables, None)) is None:
        raise InputError(f"{study.path} has no usable run. {passed_over_error(study.passed_over)}")
    yield first
    yield from tables


def _columns(member: Member, run: Run, table: MomentsTable, extras: list[str]) -> Columns:
    header, labels = run.header, member.labels(run)

    def repeated(**cells: str) -> Columns:
        return {name: np.full(len(table), cell, object) for name, cell in cells.items()}

    columns = {
        **repeated(run=member.name, subject=labels.subject, condition=labels.condition),
        **repeated(view=labels.view, walk=labels.walk),
        **repeated(taken_at=f"{header.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"),
        "calibration": _calibrations(run, len(table)),
        **table.columns(),
        **repeated(
            label=labels.label, role=labels.role, method=header.method, region=header.region
        ),
    }
    taken = {name.casefold() for name in columns}
    for name in extras:
        heading = f"manifest_{name}" if name.casefold() in taken else name
        columns[heading] = np.full(len(table), member.extras.get(name, ""), object)
    return columns


def _calibrations(run: Run, frames: int) -> NDArray:
    """Each frame's calibration. A frame with no body gets the one that was then in force."""
    results, by_setup = run.results()[:frames], run.setups()
    ids, current = np.empty(frames, object), next(iter(by_setup.values()), "")
    for row, result in enumerate(results):
        ids[row] = current = current if result.setup is None else by_setup[result.setup]
    return ids
