"""Optical results come from the exposures, and from nothing else that a run holds."""

import sqlite3
from contextlib import closing

import numpy as np

from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.reanalysis import reanalyse
from gaitbench.bench.workflows.histories import read_history


def test_erasing_the_patterns_changes_nothing(finished_run, run_copy, tmp_path):
    with closing(sqlite3.connect(run_copy)) as db, db:
        assert db.execute("DELETE FROM patterns").rowcount == 48
    again = reanalyse(open_run(run_copy), tmp_path / "again.run")

    before, after = finished_run.optical(), again.optical()
    np.testing.assert_array_equal(after.status, before.status)
    np.testing.assert_allclose(after.values, before.values, rtol=1e-9)
    np.testing.assert_allclose(after.sd, before.sd, rtol=1e-9)
    for path in (run_copy, again.path):
        np.testing.assert_allclose(read_history(path).bands, read_history(finished_run.path).bands)


def test_swapping_two_frames_exposures_swaps_their_moments(measure, tmp_path):
    masks = np.zeros((2, 120, 80), bool)  # An L and a T, in the same bounding box.
    masks[0, 10:110, 10:25] = masks[0, 95:110, 10:60] = True
    masks[1, 10:110, 25:45] = masks[1, 10:30, 10:60] = True
    run = open_run(measure(source_from_masks(masks, "letters", None), tmp_path / "a.run").run)
    with closing(sqlite3.connect(run.path)) as db, db:
        cells = db.execute("SELECT counts, 3 - id FROM exposures").fetchall()
        db.executemany("UPDATE exposures SET counts = ? WHERE id = ?", cells)

    optical, digital = reanalyse(run, tmp_path / "swapped.run").tables()
    np.testing.assert_allclose(optical.values, run.optical().values[::-1], rtol=1e-9)
    np.testing.assert_allclose(optical["m00"], digital["m00"][::-1], rtol=0.03)
    assert abs(digital["m00"][0] / digital["m00"][1] - 1) > 0.2
