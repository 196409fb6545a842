"""Tables with one joint to a line: `Head;x;y;z`, bare `x y z`, or `frame,joint,x,y,z`."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import Table, TableRow
from gaitbench.analysis.skeleton.readers.formats.cells import (
    is_note,
    number,
    read_coordinates,
    read_numbers,
)
from gaitbench.analysis.skeleton.readers.formats.columns import axis_of, clock_columns, stated_unit
from gaitbench.analysis.skeleton.readers.formats.layout import ClockColumns
from gaitbench.analysis.skeleton.readers.formats.points import Points, numbered

_NAME = re.compile(r"(joint|marker|landmark|keypoint|point|bone|node|body ?part|label|name)", re.I)
_MOST_JOINTS = 80


def starts_table(cells: list[str]) -> bool:
    """Whether a row is a header with one x, y and z, or holds one point."""
    if _axes(cells):
        return True
    numbers = cells[1:] if number(cells[0]) is None else cells
    return len(numbers) in (3, 4) and all(cell and number(cell) is not None for cell in numbers)


def read(source: str, table: Table) -> Points:
    """The points of a table that begins with a row that `starts_table` accepts."""
    first, clock, unit = table.rows[0].cells, ClockColumns(), None
    if axes := _axes(first):
        rows, clock, unit = table.rows[1:], clock_columns(first), stated_unit(source, first)
        name_at = next((i for i, h in enumerate(first) if _NAME.match(h) and i not in axes), None)
    else:
        rows, name_at = table.rows, 0 if number(first[0]) is None else None
        axes = [0, 1, 2] if name_at is None else [1, 2, 3]
        # A first line with a faulty number must not pass for a title: that would shift its joint.
        recurring = {row.cells[0] for row in rows}
        rows = [row for row in table.above if row.cells[0] in recurring] + rows
    rows = [row for row in rows if not is_note(row.cells[axes[0] :] or row.cells)]
    values = read_coordinates(source, rows, axes)
    stamps, numbers = (
        None if at is None else read_numbers(source, rows, [at])[:, 0]
        for at in (clock.stamps, clock.numbers)
    )
    if name_at is None:
        joints = _period(source, values)
        labels = numbered(joints) * (len(rows) // joints)
    else:
        labels = ["".join(row.cells[name_at : name_at + 1]).title() for row in rows]
    names = {name: i for i, name in enumerate(dict.fromkeys(labels))}
    ticks = stamps if numbers is None else numbers
    frames = _frames_in_turn(labels) if ticks is None else _frames_at(source, rows, labels, ticks)
    count = frames.max(initial=-1) + 1
    if count * len(names) > 10 * len(rows):
        raise InputError(f"{source} has one point to a line, but their names do not recur.")
    xyz = np.full((count, len(names), 3), np.nan)
    xyz[frames, [names[label] for label in labels]] = values
    firsts = np.unique(frames, return_index=True)[1]
    stamps, numbers = (None if column is None else column[firsts] for column in (stamps, numbers))
    return Points(source, list(names), xyz, unit, None, stamps, clock.stamp_s, numbers)


def _axes(cells: list[str]) -> list[int] | None:
    """The columns headed x, y and z, with or without a common word such as `pos`."""
    axes = {axis: i for i, axis in enumerate(map(axis_of, cells[:20])) if axis}
    for name, count in Counter(name for name, _ in axes).items():
        if count == 3:
            return [axes[name, letter] for letter in "xyz"]
    return None


def _frames_in_turn(labels: Sequence[str]) -> NDArray[np.int_]:
    """A frame ends where a name comes again."""
    frames, frame = [], 0
    seen: set[str] = set()
    for label in labels:
        if label in seen or (seen and label == labels[0]):
            frame, seen = frame + 1, set()
        seen.add(label)
        frames.append(frame)
    return np.array(frames, dtype=int)


def _frames_at(
    source: str, rows: Sequence[TableRow], labels: Sequence[str], ticks: NDArray
) -> NDArray[np.int_]:
    """Lines with the same frame number or time are one frame, wherever they stand."""
    frames = np.unique(ticks, return_inverse=True)[1]
    seen = set()
    for row, key in zip(rows, zip(frames.tolist(), labels, strict=True), strict=True):
        if key in seen:
            raise InputError(
                f"{source}, line {row.line}: {key[1]!r} comes twice in one frame. Keep one person "
                "and one recording to a file."
            )
        seen.add(key)
    return frames


def _period(source: str, xyz: NDArray) -> int:
    """The joints in a frame: the lag at which lines differ least from earlier ones."""
    xyz = np.clip(np.nan_to_num(xyz), -1e12, 1e12)
    lags = range(1, min(_MOST_JOINTS, len(xyz) // 2) + 1)
    change = [np.median(np.abs(xyz[lag:5000] - xyz[:5000][:-lag]).sum(axis=1)) for lag in lags]
    joints = int(np.argmin(change)) + 1 if change else 0
    if joints < 6 or len(xyz) % joints:
        raise InputError(
            f"{source} has {len(xyz)} points with no names, one to a line, which do not repeat as "
            "whole frames of a skeleton."
        )
    return joints
