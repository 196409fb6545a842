import csv
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.analysis.moments.table import (
    MomentsTable,
    digital_rows,
    digital_table,
    stream_rows,
    write_csv,
)
from gaitbench.sim.walker import synthetic_walk

MASKS = synthetic_walk(frames=12, height_px=60).masks.copy()
MASKS[3] = False
SOURCE = source_from_masks(MASKS, "<walk>", 25, frame_numbers=range(100, 112))
TABLE = digital_table(SOURCE)
OPTICAL = replace(TABLE, sd=TABLE.values / 100, simulated=True, verdict="doubtful")


@pytest.mark.parametrize("rows", [digital_rows, stream_rows])
def test_rows_one_by_one_are_the_table_s_and_opencv_s(rows):
    table = MomentsTable.of([row for row, _ in rows(SOURCE)], 25, optical=False)
    pd.testing.assert_frame_equal(pd.DataFrame(dict(table)), pd.DataFrame(dict(TABLE)))
    assert table["mu21"][7] == pytest.approx(cv2.moments(MASKS[7].view(np.uint8))["mu21"])


@pytest.mark.parametrize("table", [TABLE, OPTICAL])
def test_a_data_frame_of_a_table_is_its_csv(tmp_path, table):
    write_csv(table, tmp_path / "table.csv")
    stored = pd.read_csv(tmp_path / "table.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(dict(table)), stored, check_dtype=False)
    assert stored["status"][2:4].tolist() == ["ok", "empty"]


def test_every_row_of_an_optical_table_says_what_its_run_was(tmp_path):
    write_csv(OPTICAL, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {(row["simulated"], row["verdict"]) for row in rows} == {("1", "doubtful")}
    assert rows[0]["source_frame"] == "100"


def test_a_table_shows_itself_briefly():
    assert repr(TABLE) == "<MomentsTable, digital, of 12 frames: 11 ok, 1 empty>"
    page = OPTICAL._repr_html_()
    assert "simulated optical" in page
    assert "<td>empty</td><td></td>" in page
    assert len(page) < 3000
