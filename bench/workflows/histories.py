"""From a WALK (masks, footage or a run file) or a manifest of them to moment histories."""

import math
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
from gaitbench.analysis.gait.history import History, Walk, are_several_people, history_of
from gaitbench.analysis.gait.illustrated import Illustrated
from gaitbench.analysis.masks.cleaning import BodyPart, clean_source
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.moments.table import digital_table
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walks
from gaitbench.bench.runs.reader import is_run, open_run
from gaitbench.bench.runs.verdict import BadRun

_WALKS_WORTH_WORKERS = 40  # Starting a worker takes as long as reading some twenty walks.


def read_history(
    path: Path | str, *, fps: float | None = None, region: BodyPart = "body"
) -> History:
    """The one walk in a source or a run file. A run has its own region, whatever is asked."""
    first, *others = read_crossings(path, fps=fps, region=region)
    if others:
        raise InputError(f"The walker crosses {path} {len(others) + 1} times: use read_crossings.")
    return first.history


def read_crossings(
    path: Path | str,
    *,
    fps: float | None = None,
    region: BodyPart = "body",
    only: int | None = None,
    progress: Progress | None = None,
    name: str | None = None,
) -> list[Illustrated]:
    """Each crossing in footage, or `only` one, from 1. Anything else holds a single walk.

    They are called `name`, or else by the path. Raises BadRun for a run whose values are bad.
    """
    path, name = Path(path), name or str(path)
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise InputError(f"The frame rate must be above zero, not {fps}.")
    if is_run(path):
        crossings = [_from_run(path, name, fps)]
    else:
        sources = open_walks(path, fps, progress)
        crossings = [
            _from_source(source, name + f", crossing {number}" * (len(sources) > 1), region)
            for number, source in enumerate(sources, start=1)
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
) -> list[Walk]:
    """The histories of a manifest's rows. `fps` serves the rows that give none.

    Each crossing in footage is a walk. The error names every row that cannot be used.
    """
    entries = read_manifest(manifest) if isinstance(manifest, Path | str) else manifest
    walks = []
    for entry, crossings in zip(entries, read_rows(entries, fps, region, progress), strict=True):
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
    entries: Sequence[ManifestEntry], fps: float | None, part: BodyPart, progress: Progress | None
) -> list[list[History]]:
    """Each row's crossings."""
    jobs = Parallel(-1 if len(entries) >= _WALKS_WORTH_WORKERS else 1, return_as="generator")
    named = zip(entries, _short_names([entry.path for entry in entries]), strict=True)
    results = jobs(delayed(_row)(one.path, name, one.fps or fps, part) for one, name in named)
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


def _row(path: Path, name: str, fps: float | None, part: BodyPart) -> list[History] | Exception:
    try:
        return [one.history for one in read_crossings(path, fps=fps, region=part, name=name)]
    except (InputError, BadRun) as fault:
        return fault


def _from_run(path: Path, name: str, fps: float | None) -> Illustrated:
    run = open_run(path)
    table, caveat = run.for_analysis()
    history = history_of(table, name, run.header.region)
    history = replace(history, fps=fps or history.fps, caveat=caveat)
    return Illustrated(history, lambda at: run.frame(at).body)


def _from_source(source: Source, name: str, part: BodyPart) -> Illustrated:
    table = digital_table(source, part)
    history = history_of(table, name, part)
    if source.crossing is not None:
        known = np.isfinite(table.numbers)
        numbers = np.interp(table.frames, table.frames[known], table.numbers[known])
        frames = tuple(map(round, numbers.tolist()))
        history = replace(history, video_frames=frames, person=source.person)
    return Illustrated(history, partial(_silhouette, source), source.notes)


def _silhouette(source: Source, index: int) -> NDArray[np.bool_] | None:
    body = next(clean_source(source, indices=[index])).body
    return None if body is None else body.mask
