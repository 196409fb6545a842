"""Tables with one joint to a line: `Head;x;y;z`, bare `x y z`, or `frame,joint,x,y,z`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from sys import intern

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import OpenTable
from gaitbench.analysis.skeleton.readers.formats.cells import (
    in_batches,
    is_note,
    number,
    read_coordinates,
    read_numbers,
)
from gaitbench.analysis.skeleton.readers.formats.columns import axis_of, clock_columns, stated_unit
from gaitbench.analysis.skeleton.readers.formats.layout import ClockColumns
from gaitbench.analysis.skeleton.readers.formats.one_person import OnePerson
from gaitbench.analysis.skeleton.readers.formats.points import Points, numbered

_NAME = re.compile(r"(joint|marker|landmark|keypoint|point|bone|node|body ?part|label|name)", re.I)
_MOST_JOINTS = 80  # More than any pose estimator gives for a body.
_OPENING_ROWS = 3 * _MOST_JOINTS


def starts_table(cells: list[str]) -> bool:
    """Whether a row is a header with one x, y and z, or holds one point."""
    if _axes(cells):
        return True
    numbers = cells[1:] if number(cells[0]) is None else cells
    return len(numbers) in (3, 4) and all(cell and number(cell) is not None for cell in numbers)


def read(source: str, table: OpenTable) -> Points:
    """The points of a table that begins with a row that `starts_table` accepts."""
    opening = list(islice(table.rows, _OPENING_ROWS))
    first, header, clock, unit = opening[0].cells, [], ClockColumns(), None
    if axes := _axes(first):
        header, clock, unit = opening.pop(0).cells, clock_columns(first), stated_unit(source, first)
        name_at = next((i for i, h in enumerate(first) if _NAME.match(h) and i not in axes), None)
    else:
        name_at = 0 if number(first[0]) is None else None
        axes = [0, 1, 2] if name_at is None else [1, 2, 3]
        # A first line with a faulty number must not pass for a title: that would shift its joint.
        recurring = {row.cells[0] for row in opening}
        opening = [row for row in table.above if row.cells[0] in recurring] + opening
    ticks_at = clock.stamps if clock.numbers is None else clock.numbers
    used = [*axes, name_at, clock.stamps, clock.numbers]
    one_person = OnePerson(source, header, opening, used, clock=None)
    rows = (r for r in chain(opening, table.rows) if not is_note(r.cells[axes[0] :] or r.cells))
    parts, labels = [np.empty((0, 6))], []
    for batch in in_batches(rows):
        one_person.require(batch)
        stamps, numbers = (
            np.zeros(len(batch)) if at is None else read_numbers(source, batch, [at])
            for at in (clock.stamps, clock.numbers)
        )
        lines = [row.line for row in batch]
        parts.append(np.c_[read_coordinates(source, batch, axes), stamps, numbers, lines])
        if name_at is not None:
            labels += [intern("".join(row.cells[name_at : name_at + 1]).title()) for row in batch]
    values = np.concatenate(parts)
    if name_at is None:
        joints = _period(source, values[:, :3])
        labels = numbered(joints) * (len(values) // joints)
    names = {name: i for i, name in enumerate(dict.fromkeys(labels))}
    points = np.array([names[label] for label in labels], dtype=int)
    if ticks_at is None:
        frames = _frames_in_turn(labels)
    else:  # Lines with the same frame number or time are one frame, wherever they stand.
        frames = np.unique(values[:, 3 if clock.numbers is None else 4], return_inverse=True)[1]
        _require_each_once(source, frames * len(names) + points, labels, values[:, 5])
    count = frames.max(initial=-1) + 1
    if count * len(names) > 10 * len(values):
        raise InputError(f"{source} has one point to a line, but their names do not recur.")
    xyz = np.full((count, len(names), 3), np.nan)
    xyz[frames, points] = values[:, :3]
    firsts = values[np.unique(frames, return_index=True)[1]]
    return Points(
        source,
        list(names),
        xyz,
        unit,
        stamps=None if clock.stamps is None else firsts[:, 3],
        stamp_s=clock.stamp_s,
        numbers=None if clock.numbers is None else firsts[:, 4],
        is_one_person=one_person.is_named,
    )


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


def _require_each_once(source: str, keys: NDArray, labels: Sequence[str], lines: NDArray) -> None:
    """`keys` number each line's pair of frame and point."""
    again = np.ones(len(keys), dtype=bool)
    again[np.unique(keys, return_index=True)[1]] = False
    for at in np.flatnonzero(again)[:1]:
        raise InputError(
            f"{source}, line {lines[at]:.0f}: {labels[at]!r} comes twice in one frame. Keep one "
            "person and one recording to a file."
        )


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
