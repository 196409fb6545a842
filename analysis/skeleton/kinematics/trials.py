"""The measures of a whole study: several recordings, or those that a manifest lists."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files import tables
from gaitbench.analysis.files.manifest import ManifestSheet, is_manifest, read_manifest, tidy_name
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.kinematics.gait import EventSource, Gait, Selection
from gaitbench.analysis.skeleton.kinematics.measures import GaitMeasures, measures_of
from gaitbench.analysis.skeleton.readers.files import read_recording
from gaitbench.analysis.skeleton.readers.formats.cells import number
from gaitbench.analysis.skeleton.readers.names import plain

_LARGEST_MANIFEST_BYTES = 16_000_000  # A larger table is a recording, and is not read twice.


@dataclass(frozen=True)
class Trial:
    """One recording of a study, with its `measures`, or else the `error` that it gave.

    `trial` is the manifest's `trial` or `walk`, or else the file's name. The other labels are
    empty unless a manifest gives them.
    """

    file: Path
    trial: str
    subject: str = ""
    condition: str = ""
    label: str = ""
    measures: GaitMeasures | None = None
    error: Exception | None = None


def measure_trials(
    files: Path | str | Sequence[Path | str],
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    events: EventSource = "detected",
    progress: Progress | None = None,
    **reading: Any,
) -> list[Trial]:
    """Measure the gait in several recordings, or in all that a manifest lists.

    A recording that cannot be read does not stop the others. The options are those of
    `measure_gait` and `read_recording`. A manifest's columns `start_s`, `end_s` and `fps` replace
    them for one recording.
    """
    selection = Selection(start_s, end_s, events)
    paths = [Path(files)] if isinstance(files, Path | str) else list(map(Path, files))
    listed = [each for path in paths for each in _listed(path, selection)]
    trials = []
    for trial, own, fps in listed:
        options: dict[str, Any] = reading | ({"fps": fps} if fps else {})
        try:
            recording = read_recording(trial.file, **options)
            trials.append(replace(trial, measures=measures_of(Gait.of(recording, own))))
        except (InputError, OSError) as error:
            trials.append(replace(trial, error=error.with_traceback(None)))
        if progress:
            progress("Measuring the recordings", len(trials), len(listed))
    return trials


def lists_recordings(path: Path) -> bool:
    """Whether a file is a manifest, and not itself a recording: a heading is `path`."""
    if not (is_manifest(path) and path.is_file() and path.stat().st_size < _LARGEST_MANIFEST_BYTES):
        return False
    try:
        return tables.find_table(path, _heads_manifest) is not None
    except InputError:
        return False


def _heads_manifest(cells: list[str]) -> bool:
    """A recording's title may be `Path` too, but then a path stands beside it."""
    is_path = (plain(cell) in ("path", "paths") for cell in cells)
    return any(is_path) and not any("/" in cell or "\\" in cell for cell in cells)


def _listed(path: Path, selection: Selection) -> Iterator[tuple[Trial, Selection, float | None]]:
    """Each recording that a file stands for, with its own part and frame rate."""
    if not lists_recordings(path):
        yield Trial(path, path.stem), selection, None
        return
    entries = read_manifest(path, must_exist=False, needs_subjects=False)
    added = ManifestSheet(path).extra_cells()
    for entry in entries:
        cells = {plain(name): cell for name, cell in added.get(entry.path, {}).items() if cell}
        try:
            ends = {end: cells[plain(end)] for end in ("start_s", "end_s") if plain(end) in cells}
            own = replace(selection, **{end: _seconds(cell) for end, cell in ends.items()})
        except InputError as error:
            raise InputError(f"{path}, for {entry.path.name}: {error}") from None
        name = tidy_name(cells.get("trial", "")) or entry.walk or entry.path.stem
        yield Trial(entry.path, name, entry.subject, entry.condition, entry.label), own, entry.fps


def _seconds(cell: str) -> Any:
    if (seconds := number(cell)) is None:
        raise InputError(f"{cell!r} is not a number of seconds.")
    return None if math.isnan(seconds) else seconds
