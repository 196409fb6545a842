"""Tables as people and spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import io
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import writing

MAX_BYTES = 64_000_000
MAX_CELLS = 8_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_TITLE_ROWS = 100
SEPARATORS = "\t;,| "
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

RowTest = Callable[[list[str]], bool]

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)', re.IGNORECASE)
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?([eE][+-]?\d+)?")

# The library complains aloud of a file that is not text. Our own error tells of that.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class TableRow:
    """A row that is not empty: its line in the file, from 1, and its cells without padding."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """`rows` begin with the row that was looked for; `above` holds titles and the like."""

    above: list[TableRow]
    rows: list[TableRow]
    separator: str


@dataclass(frozen=True)
class OpenTable:
    """A `Table` whose rows are read as they are asked for."""

    above: list[TableRow]
    rows: Iterator[TableRow]
    separator: str


def read_text(path: Path | str, max_bytes: int = MAX_BYTES) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, of at most `max_bytes`."""
    from bs4 import UnicodeDammit

    path = Path(path)
    require_file(path, max_bytes)
    content = path.read_bytes() or b"\n"
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8.")
    return text


def require_file(path: Path, max_bytes: int = MAX_BYTES) -> None:
    """Refuse what is not a file, or is too large to read."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:,.0f} MB.")


def read_table(path: Path | str, starts: RowTest, expected: str) -> Table:
    """As `find_table`. If there is no such row, the error says that `expected` is missing."""
    if table := find_table(path, starts):
        return table
    raise InputError(f"{path}: found no {expected} in its first {MAX_TITLE_ROWS} rows.")


def find_table(path: Path | str, starts: RowTest) -> Table | None:
    """Read a text table, or a workbook's first sheet, from the first row that `starts` accepts.

    The separator is the one that makes such a row appear, so commas in titles, notes and
    numbers mislead nothing. Rows may differ in length: empty cells at their ends are dropped.
    """
    path = Path(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        table = _from_start(_sheet_rows(path), starts, "")
    else:
        table = open_table(str(path), [io.StringIO(read_text(path), None).readlines()], starts)
    if table is None:
        return None
    rows, cells = [], 0
    for row in table.rows:
        rows.append(row)
        cells += len(row.cells)
        _require_size(path, cells)
    return Table(table.above, rows, table.separator)


def open_table(name: str, batches: Iterable[Sequence[str]], starts: RowTest) -> OpenTable | None:
    """Find a table in lines that arrive in batches, taking no batch before it is needed."""
    arriving = (_of_bounded_length(name, batch) for batch in batches)
    head: list[str] = []
    separators = SEPARATORS
    for batch in arriving:
        head += batch
        if head and (declared := _DECLARED_SEPARATOR.match(head[0])):
            separators, head[0] = declared[1], ""
        for separator in separators:
            if _from_start(_text_rows(name, head, separator), starts, separator):
                lines = chain(head, chain.from_iterable(arriving))
                return _from_start(_text_rows(name, lines, separator), starts, separator)
        if len(head) > 2 * MAX_TITLE_ROWS:
            break
    return None


def write_table(
    path: Path | str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    force: bool = False,
    private: bool = False,
    separator: str = ",",
) -> None:
    """Write CSV in UTF-8. None and NaN are empty cells, and text never becomes a formula."""
    with (
        writing(Path(path), force=force, private=private) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(_written, header))
        writer.writerows(map(_written, row) for row in rows)


def _written(value: object) -> object:
    if isinstance(value, str | Path):
        is_formula = _FORMULA.match(str(value)) and not _SIGNED_NUMBER.fullmatch(str(value))
        return f"'{value}" if is_formula else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _rows(numbered: Iterable[tuple[int, Sequence[str]]]) -> Iterator[TableRow]:
    for line, raw in numbered:
        cells = list(map(str.strip, raw))
        if "'" in "".join(cells):
            cells = [cell.removeprefix("'") if _FORMULA.match(cell) else cell for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield TableRow(line, cells)


def _of_bounded_length(name: str, lines: Sequence[str]) -> Sequence[str]:
    if max(map(len, lines), default=0) > MAX_LINE_LENGTH:
        raise InputError(f"{name} has a line of more than {MAX_LINE_LENGTH:,} characters.")
    return lines


def _text_rows(name: str, lines: Iterable[str], separator: str) -> Iterator[TableRow]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from _rows((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: not a table ({error}).") from None


def _sheet_rows(path: Path) -> Iterator[TableRow]:
    from python_calamine import CalamineError, CalamineWorkbook

    require_file(path, MAX_BYTES // 4)  # Workbooks are compressed.
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
            _require_size(path, (sheet.total_height + 1) * (sheet.total_width + 1))
            values = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}).") from None
    # A spreadsheet keeps the subject "7" as the number 7.0.
    cells = (
        [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in row]
        for row in values
    )
    return _rows(enumerate(cells, start=1))


def _from_start(rows: Iterator[TableRow], starts: RowTest, separator: str) -> OpenTable | None:
    above: list[TableRow] = []
    for row in islice(rows, MAX_TITLE_ROWS):
        if starts(row.cells):
            return OpenTable(above, chain([row], rows), separator)
        above.append(row)
    return None


def _require_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")
