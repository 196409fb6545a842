"""Where a table with one frame to a row keeps its points and its clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow
from gaitbench.analysis.skeleton.readers.formats.cells import read_coordinates, read_numbers
from gaitbench.analysis.skeleton.readers.formats.one_person import OnePerson
from gaitbench.analysis.skeleton.readers.formats.points import Points

# A point's name, and its x, y and z columns. Names may repeat.
NamedColumns = list[tuple[str, list[int]]]


@dataclass(frozen=True)
class ClockColumns:
    """The columns of times and of frame numbers. `stamp_s` is the times' unit, if it is stated."""

    stamps: int | None = None
    stamp_s: float | None = None
    numbers: int | None = None


@dataclass(frozen=True)
class TableLayout:
    """A row may have no more than `width` cells, if that is given."""

    points: NamedColumns
    clock: ClockColumns
    width: int | None
    unit: str | None = None
    rate_hz: float | None = None

    def one_person(self, source: str, header: list[str], opening: Sequence[TableRow]) -> OnePerson:
        """A check on the other columns of the table that begins with these rows."""
        clock = self.clock.numbers if self.clock.stamps is None else self.clock.stamps
        used = {self.clock.stamps, self.clock.numbers, *(c for _, at in self.points for c in at)}
        return OnePerson(source, header, opening, used, clock)

    def read(self, source: str, rows: Sequence[TableRow], separator: str) -> Points:
        """The points in some rows."""
        for row in rows:
            if self.width and len(row.cells) > self.width:
                raise InputError(
                    f"{source}, line {row.line}: {len(row.cells)} cells in a table of "
                    f"{self.width} columns."
                )
        columns = [column for _, at in self.points for column in at]
        xyz = read_coordinates(source, rows, columns).reshape(len(rows), len(self.points), 3)
        if separator == " ":  # Spaces do not show which cells of a short row are the empty ones.
            last = max(columns, default=0)
            xyz[[len(row.cells) <= last for row in rows]] = np.nan
        stamps, numbers = (
            None if column is None else read_numbers(source, rows, [column])[:, 0]
            for column in (self.clock.stamps, self.clock.numbers)
        )
        names = [name for name, _ in self.points]
        return Points(
            source, names, xyz, self.unit, self.rate_hz, stamps, self.clock.stamp_s, numbers
        )
