"""Skeleton recordings from tables (TRC among them), C3D and BVH files, and lines of text."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files import tables
from gaitbench.analysis.skeleton import columns
from gaitbench.analysis.skeleton.names import JointMap, locate_joints, plain, read_joint_map
from gaitbench.analysis.skeleton.recording import MAX_FRAMES, METRES_PER_UNIT, Recording

SUFFIXES = (".csv", ".tsv", ".txt", ".trc", ".c3d", ".bvh", *tables.WORKBOOK_SUFFIXES)
KINECT_FPS = 30.0
FPS_RANGE = (5.0, 2000.0)


def read_recording(
    path: Path | str,
    *,
    joint_map: Path | None = None,
    fps: float | None = None,
    unit: str | None = None,
) -> Recording:
    """Read a file. `fps` and `unit` (m, cm, mm or in) replace what the file says, if anything."""
    path = Path(path)
    _check_options(fps, unit)
    reader = {".c3d": _read_c3d, ".bvh": _read_bvh}.get(path.suffix.lower(), _read_table)
    recording = reader(path, read_joint_map(joint_map) if joint_map else {}, fps)
    if not 0 < len(recording.positions) <= MAX_FRAMES:
        raise InputError(
            f"{path} has {len(recording.positions):,} frames; 1 to {MAX_FRAMES:,} can be read."
        )
    steps_s = np.diff(recording.times_s)
    steps_s = steps_s[np.isfinite(steps_s)]
    if len(steps_s) > 2 and not 1 / FPS_RANGE[1] <= np.median(steps_s) <= 1 / FPS_RANGE[0]:
        raise InputError(
            f"{path}: its time advances by {np.median(steps_s):g} a frame; that is not seconds. "
            "Keep the frames in order and head the column `time (ms)`.",
            Remedy("give the frame rate", "fps"),
        )
    # A joint that is never seen is missing, which is no fault of any one frame.
    seen = (np.abs(recording.positions).max(axis=2) > 0).any(axis=0)
    seen |= np.array([joint == "SpineBase" for joint in recording.joints])
    joints = tuple(joint for joint, is_seen in zip(recording.joints, seen, strict=True) if is_seen)
    locate_joints(str(path), joints, {})
    stated = recording.unit if recording.unit in METRES_PER_UNIT else None
    return replace(
        recording, joints=joints, positions=recording.positions[:, seen], unit=unit or stated
    )


def read_lines(
    lines: Iterable[str],
    *,
    joint_map: Path | None = None,
    fps: float | None = None,
    unit: str | None = None,
) -> Iterator[Recording]:
    """Read a table as it arrives, and give each frame at once, as a recording of one frame."""
    source = "The input"
    _check_options(fps, unit)
    numbered = enumerate(lines, start=1)
    titles: list[tuple[int, str]] = []
    for number, line in islice(numbered, tables.MAX_TITLE_ROWS):
        fits = (s for s in tables.SEPARATORS if columns.starts_table(tables.split_line(line, s)))
        if separator := next(fits, None):
            break
        titles.append((number, line))
    else:
        raise InputError(f"{source} has no {columns.EXPECTED}.")

    def split(some: Iterable[tuple[int, str]]) -> Iterator[tables.TableRow]:
        rows = (tables.TableRow(n, tables.split_line(text, separator)) for n, text in some)
        return (row for row in rows if row.cells)

    rows = split(chain([(number, line)], numbered))
    first = next(rows)
    above, names = list(split(titles)), read_joint_map(joint_map) if joint_map else {}

    def table_of(*seen: tables.TableRow) -> _TableFrames:
        return _TableFrames(source, columns.find_layout(source, above, seen), names, fps)

    table, offset_s = table_of(first), 0.0
    frames: Iterator[tables.TableRow] = (row for row in rows if not columns.is_note(row.cells))
    if columns.is_numeric(first.cells):
        opening = table.read([first])
        yield replace(opening, unit=unit or opening.unit)
        # Without a header, only a second row tells frame numbers from seconds.
        second = list(islice(frames, 1))
        table, frames = table_of(first, *second), chain(second, frames)
        offset_s = np.nan_to_num(opening.times_s[0] - table.read([first]).times_s[0])
    for row in frames:
        frame = table.read([row])
        yield replace(frame, times_s=frame.times_s + offset_s, unit=unit or frame.unit)


class _TableFrames:
    """Turns a table's rows into frames, any number at a time."""

    def __init__(
        self, source: str, layout: columns.Layout, joint_map: JointMap, fps: float | None
    ) -> None:
        points = list(layout.coordinates)
        located = locate_joints(source, points, joint_map)
        used = sorted({i for indices in located.values() for i in indices})
        self._located = {joint: list(map(used.index, at)) for joint, at in located.items()}
        self._columns = [column for i in used for column in layout.coordinates[points[i]]]
        self._source, self._layout, self._frames = source, layout, 0
        if fps is None and layout.time_column is not None:
            self._clock, self._tick_s = [layout.time_column], layout.seconds_per_tick
            return
        if fps is None and any(plain(points[at[0]]) != plain(j) for j, at in located.items()):
            raise InputError(
                f"{source} has no `time` column.", Remedy("give the frame rate", "fps")
            )
        self._clock = [] if layout.frame_column is None else [layout.frame_column]
        self._tick_s = 1 / (fps or KINECT_FPS)

    def read(self, rows: Sequence[tables.TableRow]) -> Recording:
        wanted = self._columns + self._clock
        values = columns.read_numbers(self._source, rows, wanted, self._layout.width)
        coordinates = values[:, : len(self._columns)]
        if len(rows) > 1:
            columns.refuse_grouped_thousands(self._source, rows, coordinates)
        ticks = values[:, -1] if self._clock else self._frames + np.arange(len(rows))
        self._frames += len(rows)
        points = coordinates.reshape(len(rows), len(self._columns) // 3, 3)
        return _recording(
            self._source, self._located, points, ticks * self._tick_s, self._layout.unit
        )


def _check_options(fps: float | None, unit: str | None) -> None:
    if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError(f"The frame rate must be {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g}, not {fps}.")
    if unit is not None and unit not in METRES_PER_UNIT:
        raise InputError(f"The unit must be one of {', '.join(METRES_PER_UNIT)}, not {unit!r}.")


def _recording(
    source: str, located: dict[str, list[int]], points: NDArray, times_s: NDArray, unit: str | None
) -> Recording:
    with np.errstate(all="ignore"):
        joints = [points[:, at].mean(axis=1, dtype=np.float64) for at in located.values()]
    for joint, at in zip(joints, located.values(), strict=True):
        if len(at) > 1:  # Some systems write a lost marker as zeros, which must not be averaged.
            joint[(points[:, at] == 0).all(axis=2).any(axis=1)] = np.nan
    return Recording(source, tuple(located), np.stack(joints, axis=1), times_s, unit)


def _read_table(path: Path, joint_map: JointMap, fps: float | None) -> Recording:
    table = tables.read_table(path, columns.starts_table, columns.EXPECTED)
    layout = columns.find_layout(str(path), table.above, table.rows)
    rows = table.rows if columns.is_numeric(table.rows[0].cells) else table.rows[1:]
    frames = [row for row in rows if not columns.is_note(row.cells)]
    return _TableFrames(str(path), layout, joint_map, fps).read(frames)


def _read_c3d(path: Path, joint_map: JointMap, fps: float | None) -> Recording:
    import c3d

    tables.require_file(path, 4 * tables.MAX_BYTES)  # Force plates take most of the room.
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            reader = c3d.Reader(file)
            frames = islice(reader.read_frames(), MAX_FRAMES + 1)
            points = np.array([frame[1][:, :4] for frame in frames])
            names = [label.strip() for label in reader.point_labels][: points.shape[1]]
            if len(points) < min(reader.frame_count, MAX_FRAMES):
                raise EOFError(f"it ends after {len(points)} of {reader.frame_count} frames")
            unit = reader.get("POINT:UNITS")
            unit = unit.string_value.strip().lower() if unit else None
            times_s = np.arange(len(points)) * (1 / (fps or float(reader.point_rate)))
    except Exception as error:  # The library has no error type of its own.
        raise InputError(f"{path} is not a readable C3D file ({error}).") from error
    points[points[:, :, 3] < 0] = np.nan  # A negative residual marks a point that was not seen.
    located = locate_joints(str(path), names, joint_map)
    return _recording(str(path), located, points[:, :, :3], times_s, unit)


def _read_bvh(path: Path, joint_map: JointMap, fps: float | None) -> Recording:
    import pybvh

    tables.require_file(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            motion = pybvh.read_bvh_file(path)
            points = motion.node_positions()
    except Exception as error:  # The library has no error type of its own.
        raise InputError(f"{path} is not a readable BVH file ({error}).") from error
    located = locate_joints(str(path), [node.name for node in motion.nodes], joint_map)
    times_s = np.arange(len(points)) * (1 / fps if fps else motion.frame_time)
    return _recording(str(path), located, points, times_s, None)
