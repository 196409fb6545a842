"""Skeleton recordings from files, and from the lines of a table as they arrive."""

import mimetypes
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files import tables
from gaitbench.analysis.skeleton.readers.formats import (
    bvh,
    c3d,
    frame_rows,
    joint_rows,
    npy,
    ntu,
    openpose,
)
from gaitbench.analysis.skeleton.readers.formats.cells import is_note, is_numeric
from gaitbench.analysis.skeleton.readers.formats.points import Points
from gaitbench.analysis.skeleton.readers.interpretation import Interpretation, ReadingOptions
from gaitbench.analysis.skeleton.readers.names import read_joint_map
from gaitbench.analysis.skeleton.recording import MAX_FRAMES, Recording

_FORMATS: dict[str, Callable[[Path], Points]] = {
    ".c3d": c3d.read,
    ".bvh": bvh.read,
    ".npy": npy.read,
    ".skeleton": ntu.read,
    ".json": openpose.read,
}
SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".trc", ".skl", ".c3d", ".bvh", ".npy", ".skeleton"),
    *tables.WORKBOOK_SUFFIXES,
)
# A stream's columns and clock are judged anew on each of its first frames, and its body and pace
# are tested when it has this many.
_OPENING_FRAMES = 10
_TESTED_AT_FRAMES = (60, 300, 600)


def read_recording(
    path: Path | str,
    *,
    joint_map: Path | str | None = None,
    fps: float | None = None,
    unit: str | None = None,
    scale_m: float | None = None,
    leg_length_m: float | None = None,
) -> Recording:
    """Read a file. The options replace what it says, if anything.

    Its size is given by one of `unit` (m, cm, mm or in), `scale_m` (the metres in one of its
    units) and `leg_length_m` (the walker's thigh plus shank).
    """
    path = Path(path)
    names = read_joint_map(joint_map) if joint_map else {}
    options = ReadingOptions(names, fps, unit, scale_m, leg_length_m)
    if (mimetypes.guess_type(path.name)[0] or "").startswith("video/"):
        raise InputError(
            f"{path} is a video.", Remedy("find its joints", command="skeleton extract")
        )
    points = _FORMATS.get(path.suffix.lower(), _read_table)(path)
    if not 0 < len(points.xyz) <= MAX_FRAMES:
        raise InputError(f"{path} has {len(points.xyz):,} frames; 1 to {MAX_FRAMES:,} can be read.")
    interpretation = Interpretation(points, options, is_whole=True)
    recording = interpretation.recording(points)
    interpretation.require_plausible(recording)
    return recording


def read_lines(
    lines: Iterable[str],
    *,
    joint_map: Path | str | None = None,
    fps: float | None = None,
    unit: str | None = None,
    scale_m: float | None = None,
    leg_length_m: float | None = None,
) -> Iterator[Recording]:
    """Read a table as it arrives, and give each frame at once, as a recording of one frame.

    Times count from the first frame.
    """
    source = "The input"
    names = read_joint_map(joint_map) if joint_map else {}
    options = ReadingOptions(names, fps, unit, scale_m, leg_length_m)
    table = tables.open_table(source, ([line] for line in lines), frame_rows.starts_table)
    if table is None:
        raise InputError(f"{source} has no {frame_rows.EXPECTED}.")
    first = next(table.rows)
    header = [] if is_numeric(first.cells) else [first]
    rows = (row for row in chain([] if header else [first], table.rows) if not is_note(row.cells))
    opening: list[tables.TableRow] = []
    frames: list[Recording] = []
    for count, row in enumerate(rows):
        if count < _OPENING_FRAMES:
            opening.append(row)
            layout = frame_rows.find_layout(source, table.above, header + opening)
            points = layout.read(source, opening, table.separator)
            interpretation = Interpretation(points, options, is_whole=False)
            start_s = np.nan_to_num(interpretation.recording(points).times_s[0])
        frame = interpretation.recording(layout.read(source, [row], table.separator), count)
        frame = replace(frame, times_s=frame.times_s - start_s)
        if count < _TESTED_AT_FRAMES[-1]:
            frames.append(frame)
        if count + 1 in _TESTED_AT_FRAMES:
            interpretation.require_plausible(_joined(frames[_OPENING_FRAMES:]))
        yield frame


def _joined(frames: list[Recording]) -> Recording:
    return replace(
        frames[0],
        positions=np.concatenate([frame.positions for frame in frames]),
        times_s=np.concatenate([frame.times_s for frame in frames]),
    )


def _read_table(path: Path) -> Points:
    if table := tables.find_table(path, frame_rows.starts_table):
        return frame_rows.read(str(path), table)
    table = tables.read_table(path, joint_rows.starts_table, frame_rows.EXPECTED)
    return joint_rows.read(str(path), table)
