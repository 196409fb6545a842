"""From masks, footage, a run file or a manifest of them to moment histories."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy, remedies_of, with_remedies
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest
from gaitbench.analysis.gait.history import (
    History,
    Walk,
    are_several_people,
    crossings_of,
    history_of,
)
from gaitbench.analysis.gait.illustrated import Illustrated
from gaitbench.analysis.masks.cleaning import BodyPart, clean_source
from gaitbench.analysis.masks.sources import Source, require_rate
from gaitbench.analysis.moments.higher import MAX_ORDER, MAX_ZERNIKE
from gaitbench.analysis.moments.table import MomentsTable, digital_table
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walks
from gaitbench.bench.runs.reader import is_run, open_run
from gaitbench.bench.runs.verdict import BadRun

_WALKS_WORTH_WORKERS = 40  # Starting a worker takes as long as reading some twenty walks.


def read_history(
    path: Path | str, *, fps: float | None = None, region: BodyPart = "body"
) -> History:
    """Read the moment histories of the one walk in masks, a video or a run file.

    A run has its own region, whatever is asked. Raises InputError if there are several walks.
    """
    first, *others = read_crossings(path, fps=fps, region=region)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} walks: use read_crossings.")
    return first.history


def read_crossings(
    path: Path | str,
    *,
    fps: float | None = None,
    region: BodyPart = "body",
    only: int | None = None,
    progress: Progress | None = None,
    name: str | None = None,
    higher: bool = True,
) -> list[Illustrated]:
    """Read each walk in masks, a video or a run file, or `only` one of them, counted from 1.

    They are called `name`, or else by the path. Without `higher`, reading is quicker, and moments
    beyond order 3 are NaN. Raises BadRun for a run whose values are bad.
    """
    path, name = Path(path), name or str(path)
    require_rate(fps)
    orders = (MAX_ORDER, MAX_ZERNIKE) if higher else (3, None)
    if is_run(path):
        crossings = _from_run(path, name, fps, *orders)
    else:
        sources = open_walks(path, fps, progress)
        crossings = [one for each in sources for one in _from_source(each, name, region, *orders)]
    if len(crossings) > 1:
        crossings = [
            replace(one, history=replace(one.history, name=f"{name}, crossing {number}"))
            for number, one in enumerate(crossings, start=1)
        ]
    if only is not None and not 1 <= only <= len(crossings):
        raise InputError(f"{path} has no crossing {only}: it has {len(crossings)}.")
    return crossings if only is None else [crossings[only - 1]]


def read_walks(
    manifest: Path | str | Sequence[ManifestEntry],
    *,
    fps: float | None = None,
    region: BodyPart = "body",
    progress: Progress | None = None,
    higher: bool = True,
) -> list[Walk]:
    """Read the walks that a manifest lists, with their labels. A row may hold several.

    `fps` serves the rows that give none, and `higher` is as for `read_crossings`. The error names
    every row that cannot be used.
    """
    entries = read_manifest(manifest) if isinstance(manifest, Path | str) else manifest
    walks = []
    rows = read_rows(entries, fps, region, progress, higher=higher)
    for entry, crossings in zip(entries, rows, strict=True):
        if are_several_people(crossings):
            raise InputError(
                f"Several people walk in {entry.path}, so its walks are not all {entry.subject}'s.",
                Remedy("list each walk apart", command="silhouettes"),
            )
        for number, history in enumerate(crossings, start=1):
            take = f"{entry.walk}.{number}" if entry.walk and len(crossings) > 1 else entry.walk
            walks.append(
                Walk(history, entry.subject, entry.view, entry.condition, take, entry.role)
            )
    return walks


def read_rows(
    entries: Sequence[ManifestEntry],
    fps: float | None,
    part: BodyPart,
    progress: Progress | None,
    *,
    higher: bool,
) -> list[list[History]]:
    """Read each row's crossings."""
    jobs = Parallel(-1 if len(entries) >= _WALKS_WORTH_WORKERS else 1, return_as="generator")
    named = zip(entries, _short_names([entry.path for entry in entries]), strict=True)
    results = jobs(
        delayed(_row)(one.path, name, one.fps or fps, part, higher) for one, name in named
    )
    rows, faults = [], []
    for done, result in enumerate(results, start=1):
        if isinstance(result, list):
            rows.append(result)
        else:
            faults.append(result)
        if progress:
            progress("Reading walks", done, len(entries))
    if faults:
        kind = BadRun if all(isinstance(fault, BadRun) for fault in faults) else InputError
        remedies = dict.fromkeys(remedy for fault in faults for remedy in remedies_of(fault))
        raise with_remedies(kind("\n".join(dict.fromkeys(map(str, faults)))), *remedies)
    return rows


def _short_names(paths: Sequence[Path]) -> list[str]:
    """As little of each path's end as tells them apart, since reports get shared."""
    ends = {path: [path.parts[at:] for at in reversed(range(len(path.parts)))] for path in paths}
    counts = Counter(end for own in ends.values() for end in own)
    shortest = (next((end for end in ends[p] if counts[end] == 1), p.parts) for p in paths)
    return ["/".join(end).lstrip("/") for end in shortest]


def _row(
    path: Path, name: str, fps: float | None, part: BodyPart, higher: bool
) -> list[History] | Exception:
    try:
        crossings = read_crossings(path, fps=fps, region=part, name=name, higher=higher)
    except (InputError, BadRun) as fault:
        return fault
    return [one.history for one in crossings]


def _from_run(
    path: Path, name: str, fps: float | None, order: int, zernike: int | None
) -> list[Illustrated]:
    run = open_run(path)
    table, caveat = run.for_analysis(order=order, zernike=zernike)
    history = history_of(table, name, run.header.region)
    history = replace(history, fps=fps or history.fps, caveat=caveat)
    return _split(Illustrated(history, lambda at: run.frame(at).body), table)


def _from_source(
    source: Source, name: str, part: BodyPart, order: int, zernike: int | None
) -> list[Illustrated]:
    table = digital_table(source, part, order=order, zernike=zernike)
    whole = Illustrated(history_of(table, name, part), partial(_silhouette, source), source.notes)
    if source.crossing is None:
        return _split(whole, table)
    # Footage was split as its masks were made.
    numbers = tuple(table.numbers.astype(int).tolist())
    history = replace(whole.history, frame_numbers=numbers, person=source.person)
    return [replace(whole, history=history)]


def _split(whole: Illustrated, table: MomentsTable) -> list[Illustrated]:
    def illustrated(part: History) -> Illustrated:
        return Illustrated(part, lambda at: whole.silhouette(part.frame_number(at)), whole.notes)

    return list(
        map(illustrated, crossings_of(whole.history, table.frames[table.status == "empty"]))
    )


def _silhouette(source: Source, index: int) -> NDArray[np.bool_] | None:
    body = next(clean_source(source, indices=[index])).body
    return None if body is None else body.mask
