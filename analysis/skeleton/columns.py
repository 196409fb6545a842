"""What the columns of a skeleton table hold, and the numbers in its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.names import plain

EXPECTED = "header with x, y and z columns, and no row of joint coordinates"

# Columns of joints in a table without names: 25 or 20 joints, with or without each one's index.
_COLUMNS_PER_JOINT = {100: 4, 80: 4, 75: 3, 60: 3}
_UNIT = re.compile(r"[\s_]*(?:[(\[]\s*(\w+)\s*[)\]]|[\s_](m|cm|mm|s|ms))$")
_AXIS_LAST = re.compile(r"(.*?)[\W_]*(?:pos(?:ition)?)?[\W_]*([xyz])", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"([xyz])(?:[\W_]+(.+)|(\d+))", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:joint|j|point|p|kp)?(\d+)")
_TIME_NAMES = {"t", "time", "times", "timestamp", "seconds", "sec"}
_FRAME_NAMES = {"frame", "frames", "frameno", "framenumber", "frameindex", "frameid"}
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "null", "none", "-nan(ind)", "#num!", "#div/0!"}
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:([.,' \xa0\u202f])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+")


@dataclass(frozen=True)
class Layout:
    """`coordinates` maps each point's name to its x, y and z columns."""

    coordinates: dict[str, list[int]]
    width: int
    time_column: int | None = None
    seconds_per_tick: float = 1.0
    frame_column: int | None = None
    unit: str | None = None


def starts_table(cells: list[str]) -> bool:
    """Whether a row is the header that names the axes, or else a row of coordinates."""
    return is_numeric(cells) or _is_header(cells)


def is_numeric(cells: list[str]) -> bool:
    """Whether a row has the numbers of a leg at least, and is not just counting its columns."""
    filled = [cell for cell in cells if cell]
    counting = (list(map(str, range(first, first + len(filled)))) for first in (0, 1))
    numbers = sum(_number(cell) is not None for cell in filled)
    return numbers >= max(9, 0.9 * len(filled)) and filled not in counting


def is_note(cells: list[str]) -> bool:
    """Whether a row among the frames is a remark, a row of units or the header once more."""
    if any(cell[-1:].isdigit() and _number(cell) is not None for cell in cells):
        return False
    return any(_number(cell) is None for cell in cells)


def find_layout(source: str, above: Sequence[TableRow], rows: Sequence[TableRow]) -> Layout:
    """The layout of a table whose `rows` begin with one that `starts_table` accepts."""
    if not _is_header(rows[0].cells):
        return _kinect_layout(source, rows)
    header = rows[0].cells
    points = [axis[0] for axis in map(_axis, header) if axis]
    names = above[-1].cells if above else []
    if not any(point.strip("0123456789") for point in points):
        header = _with_names(header, names, len(points) // 3)
    return _named_layout(source, header, _stated_unit(above))


def read_numbers(source: str, rows: Sequence[TableRow], columns: list[int], width: int) -> NDArray:
    """`[row, column]` of numbers with either decimal mark. An empty cell is NaN."""
    pick = itemgetter(*columns)
    values = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        if len(row.cells) > width:
            raise InputError(
                f"{source}, line {row.line}: {len(row.cells)} cells in a table of {width} columns."
            )
        cells = pick(row.cells + [""] * (width - len(row.cells)))
        try:
            values[i] = list(map(float, cells))
        except ValueError:
            numbers = [_number(cell) for cell in cells]
            if None in numbers:
                bad = cells[numbers.index(None)]
                raise InputError(f"{source}, line {row.line}: {bad!r} is not a number.") from None
            values[i] = numbers
    return values


def refuse_grouped_thousands(source: str, rows: Sequence[TableRow], coordinates: NDArray) -> None:
    """Refuse whole millimetres saved as `617` and `1,055`: the second would be read as 1.055."""
    size = np.abs(np.nan_to_num(coordinates))
    whole = size == np.round(size)
    if (whole & (size >= 100)).mean() > 0.1 and not whole.all() and size.max() < 1000:
        row, column = np.argwhere(~whole)[0]
        if size[~whole].max() < 100:
            raise InputError(
                f"{source}, line {rows[row].line}: {coordinates[row, column]:.3f} stands among "
                "whole numbers, so its mark may separate thousands. Save the table without "
                "thousands separators."
            )


def _number(cell: str) -> float | None:
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan if cell.lower() in _NO_VALUE else None


def _without_unit(cell: str) -> tuple[str, str | None]:
    match = _UNIT.search(cell[:200])
    return (cell[: match.start()], (match[1] or match[2]).lower()) if match else (cell[:200], None)


def _axis(cell: str) -> tuple[str, str] | None:
    """The point and the axis that a heading such as `KneeLeft_x` or `X12` names."""
    name = _without_unit(cell)[0]
    if match := _AXIS_FIRST.fullmatch(name):
        return match[2] or match[3], match[1].lower()
    match = _AXIS_LAST.fullmatch(name)
    return (match[1], match[2].lower()) if match else None


def _is_header(cells: list[str]) -> bool:
    if sum(cell[-1:].isalpha() or cell[-1:] in ")]" or cell[:1].isalpha() for cell in cells) < 9:
        return False
    axes = Counter(axis[1] for axis in map(_axis, cells) if axis)
    return min(axes["x"], axes["y"], axes["z"]) >= 3


def _with_names(axes: list[str], names: list[str], points: int) -> list[str]:
    """Join a row of names and the row of X, Y, Z below it, as in a TRC file."""
    names = list(dict.fromkeys(filter(None, names)))
    if len(names) < points:
        return axes
    leading = axes[: next(i for i, cell in enumerate(axes) if _axis(cell))]
    if not any(leading):
        leading = names[:-points] or leading
    letters = [axis[1] for axis in map(_axis, axes) if axis]
    return leading + [f"{names[i // 3 - points]}_{letters[i]}" for i in range(3 * points)]


def _stated_unit(above: Sequence[TableRow]) -> str | None:
    """The value under the heading `Units`, as in a TRC file."""
    for headings, values in pairwise(above):
        if unit := dict(zip(headings.cells, values.cells, strict=False)).get("Units"):
            return unit.lower()
    return None


def _named_layout(source: str, header: list[str], unit: str | None) -> Layout:
    axes: dict[str, dict[str, int]] = {}
    units = set()
    time_column, frame_column, seconds_per_tick = None, None, 1.0
    for column, cell in enumerate(header):
        name, cell_unit = _without_unit(cell)
        if plain(name) in _FRAME_NAMES:  # First, since "index" ends as an x column does.
            frame_column = column
        elif axis := _axis(cell):
            if axes.setdefault(axis[0], {}).setdefault(axis[1], column) != column:
                raise InputError(f"{source} has two columns named {cell!r}.")
            units.add(cell_unit)
        elif plain(name) in _TIME_NAMES:
            time_column, seconds_per_tick = column, 0.001 if cell_unit == "ms" else 1.0
    coordinates = {name: [at[a] for a in "xyz"] for name, at in axes.items() if len(at) == 3}
    numbered = {
        int(m[1]): at for n, at in coordinates.items() if (m := _NUMBERED.fullmatch(plain(n)))
    }
    if len(numbered) in (20, 25):
        coordinates = dict(zip(JOINTS, map(numbered.__getitem__, sorted(numbered)), strict=False))
    stated = sorted(filter(None, units & {"m", "cm", "mm", "in"}))
    if len(stated) > 1:
        raise InputError(
            f"{source} mixes the units {' and '.join(stated)}. Use one for all joints."
        )
    unit = stated[0] if stated else unit
    return Layout(coordinates, len(header), time_column, seconds_per_tick, frame_column, unit)


def _kinect_layout(source: str, rows: Sequence[TableRow]) -> Layout:
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    sample = [row for row in rows[:50] if len(row.cells) == width] or rows[:1]
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in sample)
    block = next((n for n in _COLUMNS_PER_JOINT if 0 <= width - margin - n <= 2), None)
    if block is None:
        raise InputError(
            f"{source} has {width - margin} columns and no header that names them. Without one, a "
            "row must be x, y, z (or index, x, y, z) of the 20 or 25 Kinect joints, after an "
            "optional frame number and time."
        )
    first, step = width - block, _COLUMNS_PER_JOINT[block]
    if step == 4:
        indices = read_numbers(source, sample, list(range(first, width, 4)), width)
        if not (np.diff(indices) == 1).all(axis=1).any():
            raise InputError(
                f"{source}, line {sample[0].line}: in a table of {width - margin} columns, every "
                "fourth must be the joint's index, in Kinect's order. Add a header to name them."
            )
    time_column = frame_column = None
    for column in range(margin, first):
        ticks = np.array([_number(row.cells[column]) for row in sample], dtype=float)
        if len(ticks) > 1 and np.median(np.diff(ticks)) == 1:
            frame_column = column
        else:
            time_column = column
    x_columns = range(first + step - 3, width, step)
    coordinates = {name: [x, x + 1, x + 2] for name, x in zip(JOINTS, x_columns, strict=False)}
    return Layout(coordinates, width, time_column, 1.0, frame_column)
