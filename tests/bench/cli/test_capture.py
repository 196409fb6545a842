import csv
import json
import os
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

from gaitbench.bench import api

pytestmark = pytest.mark.slow


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.usefixtures("finished_run")
def test_the_demo_writes_a_run_a_table_and_a_report(gaitbench, tmp_path):
    done = gaitbench("demo", "--out", tmp_path / "mi demó")
    assert "simulated bench" in done.stdout
    assert "agree with the digital" in done.stdout
    assert {path.suffix for path in (tmp_path / "mi demó").iterdir()} == {".run", ".csv", ".html"}


@pytest.mark.usefixtures("own_calibrations")
def test_a_stopped_capture_is_exported_with_a_warning_and_resumed(gaitbench, short_walk, tmp_path):
    run, table = tmp_path / "walk.run", tmp_path / "walk.csv"
    fault = "--set", "sim.fault=camera-unplugged", "--set", "sim.fault_at_frame=11"
    assert "--resume" in gaitbench("capture", short_walk, "--out", run, *fault, status=1).stderr
    assert "Incomplete: 8 of 20" in gaitbench("export", run, "--out", table).stderr
    assert [row["m00"] for row in rows_of(table) if row["status"] != "ok"] == [""] * 3

    result = json.loads(gaitbench("capture", short_walk, "--out", run, "--resume", "--json").stdout)
    assert (result["frames"], result["complete"], result["simulated"]) == (20, True, True)
    assert result["exposures"] > 40
    assert 0 < result["setup_seconds"] < result["bench_seconds"]


def test_a_bad_run_exits_with_1_and_says_so_in_every_row(gaitbench, run_copy, tmp_path):
    with closing(sqlite3.connect(run_copy)) as db, db:  # Each frame gets another's exposures.
        cells = db.execute("SELECT counts, id + 7 FROM exposures").fetchall()
        db.executemany("UPDATE exposures SET counts = ? WHERE id = ?", cells)
    done = gaitbench("reanalyse", run_copy, "--out", tmp_path / "bad.run", "--json", status=1)
    assert json.loads(done.stdout)["verdict"]["level"] == "bad"
    run = api.open_run(tmp_path / "bad.run")
    api.write_csv(run.optical(), tmp_path / "bad.csv")
    assert {(row["verdict"], row["simulated"]) for row in rows_of(tmp_path / "bad.csv")} == {
        ("bad", "1")
    }
    with pytest.raises(api.BenchError, match=r"bad\.run is a bad run"):
        run.for_analysis()


@pytest.mark.usefixtures("own_calibrations")
def test_a_batch_ends_with_what_needs_attention(gaitbench, short_walk, tmp_path):
    (tmp_path / "walks.csv").write_text(f"path,subject\ngone,ann\n{short_walk},[bold]bo\n")
    environment = os.environ | {"WAKEPY_FAKE_SUCCESS": "1", "COLUMNS": "250"}
    done = gaitbench(
        "capture", "walks.csv", "--out", "runs", status=2, cwd=tmp_path, env=environment
    )
    assert "Captured 1 of 2 walks" in done.stdout
    assert "gone does not exist" in done.stdout.partition("Needs attention")[2]
    assert [row["subject"] for row in rows_of(tmp_path / "runs/manifest.csv")] == ["[bold]bo"]


def test_moments_are_opencvs(gaitbench, short_walk, tmp_path):
    gaitbench("moments", short_walk, "--out", tmp_path / "walk.csv")
    row = rows_of(tmp_path / "walk.csv")[4]
    expected = cv2.moments(np.load(short_walk)[4].astype(np.uint8), binaryImage=True)
    assert (row["time_s"], row["status"]) == ("", "ok")
    assert "m00_sd" not in row
    for name in ("m00", "mu21", "nu03"):
        assert float(row[name]) == pytest.approx(expected[name])


def test_info_tells_an_intact_run_from_a_damaged_one(gaitbench, run_copy):
    shown = gaitbench("info", run_copy).stdout
    assert "Zoë" in shown
    assert "47 ok" in shown
    contents = bytearray(run_copy.read_bytes())
    contents[len(contents) // 2 + 100] ^= 1
    run_copy.write_bytes(contents)
    result = json.loads(gaitbench("info", run_copy, "--json", status=2).stdout)
    assert (result["frames"], result["intact"], result["complete"]) == (50, False, False)


def test_info_tells_a_script_that_a_cut_short_run_is_not_intact(gaitbench, run_copy):
    os.truncate(run_copy, run_copy.stat().st_size // 2)
    result = json.loads(gaitbench("info", run_copy, "--json", status=2).stdout)
    assert (result["frames"], result["intact"], result["complete"]) == (None, False, False)
