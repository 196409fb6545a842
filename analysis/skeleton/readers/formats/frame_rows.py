"""Tables with one frame to a row: TRC, the exports of motion-capture programs, and plain ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import OpenTable, TableRow
from gaitbench.analysis.skeleton.readers.formats import columns, motive, nexus, titles
from gaitbench.analysis.skeleton.readers.formats.cells import (
    in_batches,
    is_note,
    is_numeric,
    read_numbers,
)
from gaitbench.analysis.skeleton.readers.formats.layout import ClockColumns, TableLayout
from gaitbench.analysis.skeleton.readers.formats.points import Points, numbered

EXPECTED = "header with x, y and z columns, and no row of joint coordinates"

# Whole numbers that rise by less are frame numbers, some of them skipped; by more, times.
_LEAST_STAMP_STEP = 8
_MOST_POSITIONS = 100_000_000  # Lost points take memory, though they take no room in the file.


def starts_table(cells: list[str]) -> bool:
    """Whether a row is the header that names the axes, or else a row of coordinates."""
    return is_numeric(cells) or nexus.is_header(cells) or columns.is_header(cells)


def read(source: str, table: OpenTable) -> Points:
    """The points of a table that begins with a row that `starts_table` accepts."""
    first = next(table.rows)
    if nexus.is_header(first.cells):
        return nexus.read(source, [*table.above, first], table.rows)
    header, rows = header_and_frames(first, table.rows)
    batches = in_batches(rows)
    opening = next(batches, [])
    layout = find_layout(source, table.above, header + opening)
    one_person = layout.one_person(source, header[0].cells if header else [], opening)
    parts: list[Points] = []
    for batch in chain([opening], batches):
        one_person.require(batch)
        if (len(parts) + 1) * len(opening) * len(layout.points) > _MOST_POSITIONS:
            raise InputError(f"{source} has over {_MOST_POSITIONS:,} positions. Split it.")
        parts.append(layout.read(source, batch, table.separator))
    points = Points.joined(parts)
    titles.require_stated_frames(source, table.above, len(points.xyz))
    return replace(points, is_one_person=one_person.is_named)


def header_and_frames(
    first: TableRow, rest: Iterable[TableRow]
) -> tuple[list[TableRow], Iterator[TableRow]]:
    """The header, if the first row is one, and the rows that are frames."""
    header = [] if is_numeric(first.cells) else [first]
    return header, (row for row in chain([] if header else [first], rest) if not is_note(row.cells))


def find_layout(source: str, above: Sequence[TableRow], rows: Sequence[TableRow]) -> TableLayout:
    """The layout of a table, from the lines above it and as many of its rows as there are."""
    header = rows[0].cells
    keyed = {row.cells[0]: row.cells[1:] for row in above}
    rate_hz, unit = titles.stated_rate_hz(above), titles.stated_unit(above)
    if "MARKER_NAMES" in keyed:  # Qualisys
        unit = "mm"
    if is_numeric(header):
        return _unheaded(source, rows, keyed.get("MARKER_NAMES"), unit, rate_hz)
    if motive.is_export(above):
        points = motive.point_columns(source, above, header)
        return TableLayout(points, columns.clock_columns(header), len(header), unit, rate_hz)
    unit = columns.stated_unit(source, header) or unit
    named = [axis[0] for axis in map(columns.axis_of, header) if axis]
    if named and not any(name.strip("0123456789") for name in named) and above:
        names = above[-1]
        if len(list(filter(None, names.cells))) >= len(named) // 4:
            points, clock = titles.names_above(source, names, header)
            # Cortex puts markers that it could not name after the last column of a TRC file.
            is_trc = any(key.startswith("PathFileType") for key in keyed)
            width = max(len(header), *(at[2] + 1 for _, at in points), 0)
            return TableLayout(points, clock, None if is_trc else width, unit, rate_hz)
    points = columns.named_columns(source, header)
    rate_hz = rate_hz or titles.rate_in_column_hz(header, rows[:2][-1].cells)
    return TableLayout(points, columns.clock_columns(header), len(header), unit, rate_hz)


def _unheaded(
    source: str,
    rows: Sequence[TableRow],
    names: list[str] | None,
    unit: str | None,
    rate_hz: float | None,
) -> TableLayout:
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    sample = [row for row in rows[:50] if len(row.cells) == width] or rows[:1]
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in sample)
    if names:
        width, margin = max(len(row.cells) for row in rows), 0
        first, step, offset = width - 3 * len(names), 3, 0
        if not 0 <= first <= 2:
            raise InputError(f"{source} names {len(names)} markers, but has {width} columns.")
    else:
        first, step, offset = _joint_block(source, sample, margin, width)
    starts = range(first + offset, width, step)
    points = [
        (name, [x, x + 1, x + 2])
        for name, x in zip(names or numbered(len(starts)), starts, strict=True)
    ]
    return TableLayout(
        points, _leading_clock(source, sample, range(margin, first)), width, unit, rate_hz
    )


def _joint_block(
    source: str, sample: Sequence[TableRow], margin: int, width: int
) -> tuple[int, int, int]:
    """The first column of the joints, the columns to each, and the place of x among those."""
    for joints, step in (25, 4), (20, 4), (25, 3), (20, 3), (33, 3), (33, 4):
        first = width - joints * step
        if not 0 <= first - margin <= 2:
            continue
        values = read_numbers(source, sample, range(first, width))
        if step == 3:
            return first, 3, 0
        with np.errstate(invalid="ignore"):
            indices = values[:, ::4]
            if (np.diff(indices) == 1).all(axis=1).any():
                return first, 4, 1
            if joints == 33 or np.isin(values[:, 3::4], (0, 1, 2)).all():
                return first, 4, 0
            if (indices % 1 == 0).all():  # They are indices, but in another order.
                break
    raise InputError(
        f"{source} has {width - margin} columns and no header that names them. Without one, a row "
        "must be x, y, z of Kinect's 20 or 25 joints or MediaPipe's 33, in their order, after an "
        "optional frame number and time. The joint's index may come before each, or its tracking "
        "state after."
    )


def _leading_clock(source: str, sample: Sequence[TableRow], leading: range) -> ClockColumns:
    stamps = numbers = None
    for column in leading:
        ticks = read_numbers(source, sample, [column])[:, 0]
        with np.errstate(invalid="ignore"):
            steps, is_whole = np.diff(ticks), (ticks % 1 == 0).all()
        if is_whole and 0 < np.median(steps[steps > 0].tolist() or 0) < _LEAST_STAMP_STEP:
            numbers = column
        elif stamps is None or steps.any():  # A constant beside the times is a body's number.
            stamps = column
    return ClockColumns(stamps, None, numbers)
