"""From a WALK (masks, footage or a run file) or a manifest of them to moment histories."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest
from gaitbench.analysis.gait.history import History, Walk, history_of
from gaitbench.analysis.gait.illustrated import Illustrated
from gaitbench.analysis.masks.cleaning import BodyPart, clean
from gaitbench.analysis.masks.pictures import VIDEO_SUFFIXES
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.moments.table import digital_table
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walks
from gaitbench.bench.runs.reader import is_run, open_run

_WALKS_WORTH_WORKERS = 40  # Starting a worker takes as long as reading some twenty walks.


def read_history(
    path: Path | str, *, fps: float | None = None, region: BodyPart = "body"
) -> History:
    """The one walk in a source or a run file. A run has its own region, whatever is asked."""
    first, *others = read_crossings(Path(path), fps=fps, region=region)
    if others:
        raise InputError(f"The walker crosses {path} {len(others) + 1} times: use read_crossings.")
    return first.history


def read_crossings(
    path: Path,
    *,
    fps: float | None = None,
    region: BodyPart = "body",
    only: int | None = None,
    progress: Progress | None = None,
) -> list[Illustrated]:
    """Each crossing in footage, or `only` one, from 1. Anything else holds a single walk."""
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise InputError(f"The frame rate must be above zero, not {fps}.")
    if is_run(path):
        crossings = [_from_run(path, fps)]
    else:
        sources = open_walks(path, fps, progress)
        crossings = [
            _from_source(source, path, f", crossing {number}" * (len(sources) > 1), region)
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

    Each crossing in footage is a walk. Raises InputError naming every row that cannot be read.
    """
    entries = read_manifest(Path(manifest)) if isinstance(manifest, Path | str) else manifest
    jobs = Parallel(-1 if len(entries) >= _WALKS_WORTH_WORKERS else 1, return_as="generator")
    walks, faults = [], []
    results = jobs(delayed(_walks_or_fault)(entry, fps, region) for entry in entries)
    for done, result in enumerate(results, start=1):
        if isinstance(result, str):
            faults.append(result)
        else:
            walks += result
        if progress:
            progress("Reading walks", done, len(entries))
    if faults:
        raise InputError("\n".join(dict.fromkeys(faults)))
    return walks


def _walks_or_fault(entry: ManifestEntry, fps: float | None, region: BodyPart) -> list[Walk] | str:
    try:
        crossings = read_crossings(entry.path, fps=entry.fps or fps, region=region)
    except InputError as fault:
        return str(fault)
    takes = [entry.walk]
    if len(crossings) > 1:
        takes = [f"{entry.walk}.{n}" if entry.walk else "" for n in range(1, len(crossings) + 1)]
    return [
        Walk(crossing.history, entry.subject, entry.view, entry.condition, take)
        for crossing, take in zip(crossings, takes, strict=True)
    ]


def _from_run(path: Path, fps: float | None) -> Illustrated:
    run = open_run(path)
    history = history_of(run.optical(), str(path), run.header.region)
    if run.header.simulated:
        history = replace(history, origin="simulated optical")
    return Illustrated(replace(history, fps=fps or history.fps), lambda at: run.frame(at).body)


def _from_source(source: Source, path: Path, suffix: str, region: BodyPart) -> Illustrated:
    table = digital_table(source, region)
    history = history_of(table, f"{path}{suffix}", region)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        numbers = tuple(int(name.rpartition("#")[2]) for name in table.sources)
        history = replace(history, video_frames=numbers)
    return Illustrated(history, partial(_silhouette, source))


def _silhouette(source: Source, index: int) -> NDArray[np.bool_] | None:
    (frame,) = source.frames([index])
    body = None if frame.mask is None else clean(frame.mask)
    return None if body is None else body.mask
