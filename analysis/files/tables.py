"""Tables as people and spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import writing

MAX_BYTES = 64_000_000
MAX_CELLS = 8_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_TITLE_ROWS = 50
SEPARATORS = "\t;,| "
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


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


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, of at most `MAX_BYTES`."""
    require_file(path)
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8.")
    return text


def require_file(path: Path, max_bytes: int = MAX_BYTES) -> None:
    """Refuse what is not a file, or is too large to read."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:.0f} MB.")


def read_table(path: Path, starts: Callable[[list[str]], bool], expected: str) -> Table:
    """Read a text table, or a workbook's first sheet, from the first row that `starts` accepts.

    The separator is the one that makes such a row appear, so commas in titles, notes and
    numbers mislead nothing. If there is no such row, the error says that `expected` is missing.
    Rows may differ in length: empty cells at their ends are dropped.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheet = _sheet_rows(path)
        table = _from_start(path, sheet, starts, "")
    else:
        text = read_text(path)
        if max(map(len, io.StringIO(text, newline=None)), default=0) > MAX_LINE_LENGTH:
            raise InputError(f"{path} has a line of more than {MAX_LINE_LENGTH:,} characters.")
        declared = re.match(r'"?sep=(.)"?[^\r\n]*', text, re.IGNORECASE)
        text = text[declared.end() :] if declared else text
        tables = (
            _from_start(path, _text_rows(path, text, separator), starts, separator)
            for separator in (declared[1] if declared else SEPARATORS)
        )
        table = next(filter(None, tables), None)
    if table is None:
        raise InputError(f"{path}: found no {expected} in its first {MAX_TITLE_ROWS} rows.")
    return table


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line of text, as `read_table` would give them."""
    return next((row.cells for row in _text_rows("The input", line, separator)), [])


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    force: bool = False,
    private: bool = False,
) -> None:
    """Write CSV in UTF-8. None and NaN are empty cells, and text never becomes a formula."""
    with (
        writing(path, force=force, private=private) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_written, header))
        writer.writerows(map(_written, row) for row in rows)


def _written(value: object) -> object:
    if isinstance(value, str | Path):
        return f"'{value}" if _FORMULA.match(str(value)) else value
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


def _text_rows(name: Path | str, text: str, separator: str) -> Iterator[TableRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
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


def _from_start(
    path: Path, rows: Iterator[TableRow], starts: Callable[[list[str]], bool], separator: str
) -> Table | None:
    above: list[TableRow] = []
    for first in islice(rows, MAX_TITLE_ROWS):
        if starts(first.cells):
            break
        above.append(first)
    else:
        return None
    body, cells = [first], len(first.cells)
    for row in rows:
        body.append(row)
        cells += len(row.cells)
        _require_size(path, cells)
    return Table(above, body, separator)


def _require_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")
