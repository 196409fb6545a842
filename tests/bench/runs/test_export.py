import csv
import json
import os
import stat

import h5py
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.bench.runs.export import export
from gaitbench.bench.runs.reanalysis import reanalyse
from gaitbench.bench.runs.storage import RunNotWritten

ORDERS = ["20", "11", "02", "30", "21", "12", "03"]
MOMENTS = ["m00", "cx", "cy", *(kind + order for kind in ("mu", "nu") for order in ORDERS)]
MOMENTS += [f"hu{n}" for n in range(1, 8)]
ABOUT = ["simulated", "verdict", "left_out", "source_frame"]

pytestmark = pytest.mark.slow


def test_csv_has_the_fixed_columns_and_loses_no_digit(finished_run, tmp_path):
    export(finished_run, tmp_path / "walk.csv")
    with (tmp_path / "walk.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    errors = [f"{name}_sd" for name in MOMENTS]
    assert list(rows[0]) == ["frame", "source", "time_s", "status", *MOMENTS, *errors, *ABOUT]
    assert {row["verdict"] for row in rows} == {"doubtful"}
    assert [rows[10][key] for key in ("frame", "time_s", "simulated")] == ["10", "0.4", "1"]
    assert rows[10]["source"] == "'=walk.npy#10"
    assert float(rows[10]["hu5"]) == finished_run.optical()["hu5"][10]
    assert {rows[3][name] for name in MOMENTS + errors} == {""}


def test_hdf5_holds_moments_exposures_and_settings(finished_run, tmp_path):
    export(finished_run, tmp_path / "walk.h5")
    with h5py.File(tmp_path / "walk.h5") as file:
        np.testing.assert_array_equal(file["moments/nu21_sd"], finished_run.optical()["nu21_sd"])
        np.testing.assert_array_equal(file["exposures/000010"], finished_run.exposures(10))
        assert file["moments/status"].asstr()[3] == "empty"
        assert len(file["exposures"]) == 48
        setup = file[f"setups/{file['exposures/000010'].attrs['setup']}"]
        assert json.loads(file["calibrations"][setup.attrs["calibration"]][()])["simulated"]
        assert json.loads(file["settings"][()])["labels"]["subject"] == "Zoë"
        assert file.attrs["complete"]


@pytest.mark.parametrize("name", ["shared.csv", "shared.h5"])
@pytest.mark.posix
def test_what_is_shared_names_no_folder_and_is_private(finished_run, home, tmp_path, name):
    export(finished_run, tmp_path / name)
    for path in (tmp_path / name, finished_run.path):
        assert os.fsencode(home.parent) not in path.read_bytes()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "name, write, size",
    [
        ("old.csv", export, 10_000),
        ("old.h5", export, 10_000),
        ("old.h5", export, 1_000_000),
        ("old.run", reanalyse, 1_000_000),
    ],
)
def test_a_full_disk_leaves_the_older_file(finished_run, tmp_path, full_disk, name, write, size):
    (tmp_path / name).write_text("older")
    with full_disk(size), pytest.raises((OSError, RunNotWritten)):
        write(finished_run, tmp_path / name, force=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "older")]


@pytest.mark.parametrize("name, cause", [("old.csv", "force=True"), ("new.xlsx", ".csv or .h5")])
def test_a_taken_or_unknown_output_is_refused(finished_run, tmp_path, name, cause):
    (tmp_path / "old.csv").touch()
    with pytest.raises(InputError, match=cause):
        export(finished_run, tmp_path / name)


def test_higher_moments_come_from_the_stored_modes(gaitbench, finished_run, tmp_path):
    out = tmp_path / "walk.csv"
    gaitbench("export", finished_run.path, "--order", 8, "--zernike", 10, "--out", out)
    table = np.genfromtxt(out, delimiter=",", names=True, comments=None, encoding="utf-8")
    digital = finished_run.digital(order=8, zernike=10)
    ok, orders = digital.status == "ok", [[f"nu{n - q}{q}" for q in range(n + 1)] for n in (4, 8)]
    for names, limit in ((orders[0], 0.03), (orders[1], 0.03), (["z4_2"], 0.02), (["z10_0"], 0.02)):
        known = np.array([digital[name][ok] for name in names])
        off = np.array([table[name][ok] for name in names]) - known
        assert np.linalg.norm(off) / np.linalg.norm(known) < limit
        assert 0.3 < np.sqrt(np.mean((off / [table[f"{name}_sd"][ok] for name in names]) ** 2)) < 2
    assert np.isnan(table["z4_2"][3])


def test_hdf5_names_its_band_columns(finished_run, tmp_path):
    export(finished_run, tmp_path / "walk.h5")
    with h5py.File(tmp_path / "walk.h5") as file:
        bands = dict(
            zip(file["digital/bands"].attrs["columns"], file["digital/bands"][10], strict=True)
        )
        assert len(file["exposures/000010"].attrs["times_s"]) == 2
    fill = finished_run.frame(10).body.mean()
    assert len(bands) == 99
    assert bands["cos0_0"] == pytest.approx(fill)
    assert sum(bands[f"band{band}_u0"] for band in range(9)) == pytest.approx(fill)
