"""Skeleton recordings from files, and from the lines of a table as they arrive."""

import mimetypes
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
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
from gaitbench.analysis.skeleton.readers.formats.points import MAX_BYTES, Points
from gaitbench.analysis.skeleton.readers.interpretation import Interpretation, ReadingOptions
from gaitbench.analysis.skeleton.readers.names import read_joint_map
from gaitbench.analysis.skeleton.recording import Recording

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
    """Read a skeleton recording from a table, or a C3D, TRC, BVH, NTU or NumPy file.

    The options replace what the file says, if anything. `joint_map` is a table that names joints.
    The size is given by one of `unit` (m, cm, mm or in), `scale_m` (the metres in one of its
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
    if not len(points.xyz):
        raise InputError(f"{path} has 0 frames.")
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
    header, rows = frame_rows.header_and_frames(next(table.rows), table.rows)
    opening: list[tables.TableRow] = []
    frames: list[Recording] = []
    for count, row in enumerate(rows):
        if count < _OPENING_FRAMES:
            opening.append(row)
            layout = frame_rows.find_layout(source, table.above, header + opening)
            points = layout.read(source, opening, table.separator)
            interpretation = Interpretation(points, options, is_whole=False)
            start_s = np.nan_to_num(interpretation.recording(points).times_s[0])
            one_person = layout.one_person(source, header[0].cells if header else [], opening)
        if count >= _OPENING_FRAMES - 1:
            one_person.require(opening if count < _OPENING_FRAMES else [row])
        frame = interpretation.recording(layout.read(source, [row], table.separator), count)
        frame = replace(frame, times_s=frame.times_s - start_s, is_one_person=one_person.is_named)
        if count < _TESTED_AT_FRAMES[-1]:
            frames.append(frame)
        if count + 1 in _TESTED_AT_FRAMES:
            interpretation.require_plausible(Recording.joined(frames[_OPENING_FRAMES:]))
        yield frame


def _read_table(path: Path) -> Points:
    is_workbook = path.suffix.lower() in tables.WORKBOOK_SUFFIXES
    lines = [] if is_workbook else tables.read_text(path, MAX_BYTES).splitlines(keepends=True)
    for kind in frame_rows, joint_rows:
        if is_workbook and (sheet := tables.find_table(path, kind.starts_table)):
            return kind.read(str(path), tables.OpenTable(sheet.above, iter(sheet.rows), ""))
        if table := tables.open_table(str(path), [lines], kind.starts_table):
            return kind.read(str(path), table)
    raise InputError(
        f"{path}: found no {frame_rows.EXPECTED} in its first {tables.MAX_TITLE_ROWS} rows."
    )
