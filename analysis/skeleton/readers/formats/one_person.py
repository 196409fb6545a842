"""Refusing a table that holds several people, whose strides would be blended."""

import re
from collections.abc import Collection, Iterable, Sequence

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow
from gaitbench.analysis.skeleton.readers.formats.cells import number
from gaitbench.analysis.skeleton.readers.names import plain

_PERSON = re.compile(
    r"id|name|pid|sid|(subj(ect)?|person|participant|patient|body|skeleton|user|actor|walker|player"
    r"|track(ing)?|volunteer|individual|human|athlete|proband|sujet|sujeto)"
    r"(id|no|nr|num|number|index|idx|name|code)?"
)
# One person's clock may well start again where one of these changes.
_REPETITION = re.compile(r".*(trial|walk|take|pass|lap|rep|minute|min$|time|state|conf|visib).*")
_STEADY_ROWS = 10  # A column that has stood still for this long is a label, and no measurement.


class OnePerson:
    """Checks the columns that hold neither points nor the clock, as the rows go by.

    A column tells people apart if its heading says so. Under any other heading, or none, it does
    if it stands still at first and then changes just where the clock starts again. `is_named`
    says that the table has a column of the first kind.
    """

    def __init__(
        self,
        source: str,
        header: Sequence[str],
        opening: Sequence[TableRow],
        used: Collection[int | None],
        clock: int | None,
    ) -> None:
        self._source, self._clock, self._rows = source, clock, 0
        self._previous = opening[0] if opening else TableRow(0, [])
        self._watched: dict[int, str] = {}
        for column in range(len(header) or len(self._previous.cells)):
            heading = header[column] if header else f"column {column + 1}"
            cells = [_cell(row, column) for row in opening[:_STEADY_ROWS]]
            counts_rows = len(set(cells)) == len(cells) > 1
            if column not in used and not counts_rows and not _REPETITION.fullmatch(plain(heading)):
                self._watched[column] = heading
        self.is_named = any(_PERSON.fullmatch(plain(each)) for each in self._watched.values())
        self._first = {column: _cell(self._previous, column) for column in self._watched}

    def require(self, rows: Iterable[TableRow]) -> None:
        """Take the next rows. Raises `InputError` at the first that is somebody else's."""
        for row in rows if self._watched else ():
            for column, first in list(self._first.items()):
                cell = _cell(row, column)
                if not first:
                    self._first[column] = cell
                elif cell != first and cell and _meaning(cell) != _meaning(first):
                    self._changed(column, row)
            self._previous, self._rows = row, self._rows + 1

    def _changed(self, column: int, row: TableRow) -> None:
        heading, first = self._watched[column], self._first.pop(column)
        before, now = (number(_cell(each, self._clock)) or 0.0 for each in (self._previous, row))
        restarts = self._rows >= _STEADY_ROWS and now < before
        if restarts or _PERSON.fullmatch(plain(heading)):
            raise InputError(
                f"{self._source} holds more than one person: at line {row.line}, {heading!r} "
                f"changes from {first!r} to {_cell(row, column)!r}. Keep one person to a file."
            )


def _meaning(cell: str) -> float | str:
    return number(cell) or plain(cell)


def _cell(row: TableRow, column: int | None) -> str:
    return row.cells[column] if column is not None and column < len(row.cells) else ""
