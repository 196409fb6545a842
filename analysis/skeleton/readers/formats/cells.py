"""The numbers in a table's cells, however they are spelt."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow

RowT = TypeVar("RowT")

_BATCH_ROWS = 5000  # Cells take ten times the memory of their numbers, so few are held at once.
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "null", "none", "-nan(ind)", "#num!", "#div/0!"}
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:([.,' \xa0\u202f])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+")
_TIME_OF_DAY = re.compile(r"(?:[\d./-]+[ T])?(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)(?:Z|[-+][\d:]+)?")


def in_batches(rows: Iterable[RowT]) -> Iterator[list[RowT]]:
    """Take a long table's rows a few thousand at a time."""
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch


def number(cell: str) -> float | None:
    """A cell's value with either decimal mark: NaN if it is empty, and None if it is text.

    A time such as `12:03:01.5` gives seconds.
    """
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        if time := _TIME_OF_DAY.fullmatch(cell):
            hours, minutes, seconds = (float(n.replace(",", ".")) for n in time.groups("0"))
            return 3600 * hours + 60 * minutes + seconds
        return np.nan if cell.lower() in _NO_VALUE else None


def is_numeric(cells: list[str]) -> bool:
    """Whether a row has the numbers of a leg at least, and is not just counting its columns."""
    filled = [cell for cell in cells if cell]
    if len(filled) < 9 or number(filled[0]) is None:
        return False
    counting = (list(map(str, range(first, first + len(filled)))) for first in (0, 1))
    numbers = sum(number(cell) is not None for cell in filled)
    return numbers >= 0.9 * len(filled) and filled not in counting


def is_note(cells: list[str]) -> bool:
    """Whether a row among the frames is a remark, a row of units or the header once more."""
    if any(cell[-1:].isdigit() and number(cell) is not None for cell in cells):
        return False
    return set(cells) <= {"", "-"} or any(number(cell) is None for cell in cells)


def read_numbers(source: str, rows: Sequence[TableRow], columns: Sequence[int]) -> NDArray:
    """`[row, column]` of numbers. An empty or absent cell is NaN."""
    width = max(columns, default=0) + 1
    values = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        padded = row.cells + [""] * (width - len(row.cells))
        cells = [padded[column] for column in columns]
        try:
            values[i] = cells  # NumPy reads plain numbers itself.
        except ValueError:
            numbers = [number(cell) for cell in cells]
            if None in numbers:
                bad = cells[numbers.index(None)]
                raise InputError(f"{source}, line {row.line}: {bad!r} is not a number.") from None
            values[i] = numbers
    return values


def read_coordinates(source: str, rows: Sequence[TableRow], columns: Sequence[int]) -> NDArray:
    """As `read_numbers`, but refuses whole millimetres saved as `617` and `1,055`.

    The second would be read as 1.055.
    """
    values = read_numbers(source, rows, columns)
    size = np.abs(np.nan_to_num(values))
    whole = size == np.trunc(size)
    if len(rows) < 2 or whole.all() or size.max() >= 1000 or size[~whole].max() >= 100:
        return values
    if (whole & (size >= 100)).mean() > 0.1:
        row, column = np.argwhere(~whole)[0]
        raise InputError(
            f"{source}, line {rows[row].line}: {values[row, column]:.3f} stands among whole "
            "numbers, so its mark may separate thousands. Save the table without thousands "
            "separators."
        )
    return values
