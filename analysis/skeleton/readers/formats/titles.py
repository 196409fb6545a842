"""What the lines above a table say: its frame rate, its length, its unit and its points' names."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow
from gaitbench.analysis.skeleton.readers.formats.cells import number
from gaitbench.analysis.skeleton.readers.formats.columns import axis_of, clock_columns
from gaitbench.analysis.skeleton.readers.formats.layout import ClockColumns, NamedColumns
from gaitbench.analysis.skeleton.readers.formats.points import length_unit
from gaitbench.analysis.skeleton.readers.names import plain

_RATE = re.compile(r"fs|fps|frequency|(data|frame|exportframe|sample|sampling)rate(hz)?")
_UNIT = re.compile(r"(length|pos|position)?units?")
_FRAMES = re.compile(r"numframes|noofframes|totalexportedframes")
_SETTING = re.compile(r"([a-z][a-z _]{0,30}?)\s*[=:]\s*([\w.,]+)", re.IGNORECASE)


def stated_rate_hz(above: Sequence[TableRow]) -> float | None:
    """The rate in `DataRate`, `FREQUENCY`, `fs=100` and the like."""
    rates = (number(value.lower().removesuffix("hz")) for value in _values(above, _RATE))
    return next((rate for rate in rates if rate and rate > 0), None)


def rate_in_column_hz(header: Sequence[str], first: Sequence[str]) -> float | None:
    """The rate in the first row of a column such as `fps`."""
    cells = (
        cell for name, cell in zip(header, first, strict=False) if _RATE.fullmatch(plain(name))
    )
    return next((rate for rate in map(number, cells) if rate and rate > 0), None)


def stated_unit(above: Sequence[TableRow]) -> str | None:
    """The unit in `Units`, `Length Units`, `posUnit=m` and the like."""
    return next(filter(None, map(length_unit, _values(above, _UNIT))), None)


def require_stated_frames(source: str, above: Sequence[TableRow], frames: int) -> None:
    """Refuse a table that holds fewer frames than its `NumFrames` or the like says."""
    stated = next(filter(None, map(number, _values(above, _FRAMES))), 0)
    if frames < stated - 1:  # Some programs count from 0, and are one out.
        raise InputError(
            f"{source} is cut short: it ends after {frames} of the {stated:.0f} frames that its "
            "header counts. Copy it again, or if you shortened it yourself, correct that count."
        )


def names_above(source: str, names: TableRow, axes: list[str]) -> tuple[NamedColumns, ClockColumns]:
    """Join a row of names and the row of X, Y, Z below it, as in a TRC file."""
    letters = "".join(axis[1] if axis else " " for axis in map(axis_of, axes))
    starts = [match.start() for match in re.finditer("xyz", letters)]
    leading = next((i for i, name in enumerate(names.cells) if name and not _is_clock(name)), 0)
    # Spaces as separators swallow empty cells, and with them the place of each name.
    shift = max(0, leading - starts[0]) if starts else 0
    cells = names.cells[leading:]
    if all(cells) and len(cells) == len(starts):
        found = cells
    else:
        found = [" ".join(dict.fromkeys(names.cells[x : x + 3])).strip() for x in starts]
        if sum(map(bool, cells)) not in (sum(map(bool, found)), 3 * len(found)) or shift:
            raise InputError(
                f"{source}, line {names.line}: the names do not stand over the "
                f"{len(starts)} groups of X, Y and Z below them."
            )
    headings = axes if any(map(_is_clock, axes[:3])) else names.cells[:leading]
    points = [
        (name, [x + shift + i for i in range(3)])
        for name, x in zip(found, starts, strict=True)
        if name
    ]
    return points, clock_columns(headings)


def _is_clock(heading: str) -> bool:
    return clock_columns([heading]) != ClockColumns()


def _values(above: Sequence[TableRow], key: re.Pattern[str]) -> Iterator[str]:
    """Whatever stands beside the key, or after `=` or `:`, or below it."""
    rows = [list(filter(None, row.cells)) for row in above]
    pairs = [pair for cells in rows for pair in pairwise(cells)]
    pairs += [pair for cells in rows for cell in cells for pair in _SETTING.findall(cell[:500])]
    pairs += [pair for keys, values in pairwise(rows) for pair in zip(keys, values, strict=False)]
    return (value for name, value in pairs if key.fullmatch(re.sub(r"[\W_]", "", name).lower()))
