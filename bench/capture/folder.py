"""A folder of runs: which run is whose, and what a new one is called."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.bench.capture.headers import place_of
from gaitbench.bench.capture.queue import QueuedWalk
from gaitbench.bench.runs.listing import run_files
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Header

MAX_NAME_CHARACTERS = 60
"""Leaves room for the folder within the 260 characters that Windows allows a path."""


def free_run_path(folder: Path, walk: QueuedWalk) -> Path:
    """Name a new run after its labels and source, in a way that suits any system."""
    return folder / _free_name(walk, _names_in(folder))


def assign_runs(folder: Path, walks: Sequence[QueuedWalk]) -> None:
    """Give each walk the run that it has in the folder, or else a free name.

    A walk is known by its place, its frames and its name, and any two of the three identify its
    run. So a source may move, be filmed again or have its labels corrected, and neither the order
    of the walks nor a namesake decides.
    """
    headers: dict[Path, Header] = {}
    related: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(run_files(folder), key=lambda path: len(path.name)):
        with suppress(InputError, OSError):
            headers[path] = header = open_run(path).header
            related[header.place].append(path)
            related[header.fingerprint].append(path)

    def claim(is_own: Callable[[bool, bool, bool], bool]) -> None:
        for walk in (walk for walk in walks if walk.run is None):
            place = place_of(walk.path, walk.crossing)
            for path in (*related[place], *(related[walk.fingerprint] if walk.fingerprint else ())):
                if (header := headers.get(path)) and is_own(
                    header.place == place,
                    header.fingerprint == walk.fingerprint,
                    _is_namesake(walk, path, header),
                ):
                    walk.run = path
                    del headers[path]
                    break

    claim(lambda place, frames, name: place and frames and name)
    claim(lambda place, frames, name: place and frames)
    claim(lambda place, frames, name: place and name)
    claim(lambda place, frames, name: frames and name)
    taken = _names_in(folder)
    for walk in (walk for walk in walks if walk.run is None):
        walk.run = folder / _free_name(walk, taken)
        taken.add(walk.run.name.casefold())


def _names_in(folder: Path) -> set[str]:
    return {path.name.casefold() for path in folder.glob("*")}


def _free_name(walk: QueuedWalk, taken: set[str]) -> str:
    start, end = _name_parts(walk)
    names = (f"{start}-{copy}{end}" if copy > 1 else start + end for copy in count(1))
    return next(name for name in names if name.casefold() not in taken)


def _is_namesake(walk: QueuedWalk, path: Path, header: Header) -> bool:
    """By its labels, or by its file's name where the run says nothing against that."""
    labels, asked = header.captured_as or header.labels, walk.run_labels
    if labels.subject and asked.subject and labels.subject != asked.subject:
        return False
    if re.fullmatch(r"(-\d+)?".join(map(re.escape, _name_parts(walk))), path.name, re.IGNORECASE):
        return True
    same_source = walk.path is not None and header.source == walk.path.name
    return same_source and labels == asked.model_copy(update={"notes": labels.notes})


def _name_parts(walk: QueuedWalk) -> tuple[str, str]:
    """What stands before and after the number that tells namesakes apart."""
    labels = walk.labels
    take = (labels.view, labels.condition, labels.walk) if labels.walk else (walk.stem,)
    words = "_".join(dict.fromkeys(filter(None, (labels.subject, *take))))
    start = re.sub(r"[^\w-]+", "-", words).strip("-")[:MAX_NAME_CHARACTERS] or "walk"
    return start, f".{walk.number}.run" if walk.number else ".run"
