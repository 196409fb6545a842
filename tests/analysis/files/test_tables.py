import csv

import openpyxl
import pytest
from hypothesis import given, strategies as st

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files import tables
from gaitbench.analysis.files.tables import read_table, write_table


def read(path):
    return read_table(path, lambda cells: "path" in cells, "header with `path`")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'path,subject\n"a, b; c",Zoë Müller\n',
        'path;subject;;\r\n;;;\r\n"a, b; c";Zoë Müller;;\r\n',
        "Walks, May; room 2\r\rpath\tsubject\ra, b; c\t Zoë Müller \r",
        'sep=:\npath:subject\n"a, b; c":Zoë Müller',
        'path       subject\n"a, b; c"  "Zoë Müller"\n',
    ],
)
def test_every_usual_form_gives_the_same_cells(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    cells = [row.cells for row in read(tmp_path / "t.csv").rows]
    assert cells == [["path", "subject"], ["a, b; c", "Zoë Müller"]]


def test_rows_know_their_lines(tmp_path):
    (tmp_path / "t.csv").write_text("sep=;\nTitle\n\npath;subject\n\na;b\n")
    table = read(tmp_path / "t.csv")
    assert [row.line for row in table.above + table.rows] == [2, 4, 6]


def test_a_workbook_is_read_like_text(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Title"], [], ["path", "subject"], ["a", 7.0]):
        workbook.active.append(row)
    workbook.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").rows[1] == tables.TableRow(4, ["a", "7"])
    workbook.active["CW90000"] = "a stray cell"
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="8,000,000 cells"):
        read(tmp_path / "t.xlsx")


@given(st.text("=+-@'\",; aé1", min_size=1).map(str.strip).filter(bool))
def test_text_comes_back_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(path, ["path", "x", "y"], [[text, float("nan"), -1.5]], force=True)
    assert read(path).rows[1].cells == [text, "", "-1.5"]
    assert list(csv.reader(path.read_text("utf-8").splitlines()))[1][0][0] not in "=+-@"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "found no header"),
        ("t.csv", b"file,subject\na,b\n", "found no header"),
        ("t.csv", b"\x89PNG\0\0\0\r", "not text"),
        ("t.csv", b'path,subject\n"' + b"a" * 200_000, "line 2"),
        ("t.csv", b"1," * 600_000, "1,000,000 characters"),
        ("t.xlsx", b"PK\x03\x04", "not a readable workbook"),
    ],
    ids=["empty", "other header", "binary", "open quote", "endless line", "cut workbook"],
)
def test_refusals_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 100)
    (tmp_path / "t.csv").write_text("path,subject\n" * 51)
    with pytest.raises(InputError, match="100 cells"):
        read(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match="64 MB"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["Иван", "李", "Zoë", "Ñ"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_short_file_in_unicode_keeps_its_letters(tmp_path, name, encoding):
    (tmp_path / "t.csv").write_text(f"path,subject\na,{name}\n", encoding=encoding)
    assert read(tmp_path / "t.csv").rows[1].cells == ["a", name]
