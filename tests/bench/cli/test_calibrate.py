import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.bench.workflows.check import check
from gaitbench.calibration.calibrating import calibrate, ensure_calibrated
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routine import BUILT_IN
from gaitbench.config.loading import load_profile

pytestmark = pytest.mark.slow

ROUTINES = [name for name in BUILT_IN["amplitude"] if name != "tiles"]  # That one is on demand.
PINNED = "sim.noise_seed=0"


@pytest.fixture(scope="module")
def first(gaitbench, tmp_path_factory):
    """A home in which the command has calibrated `sim` once, and what it printed."""
    folder = tmp_path_factory.mktemp("calibrated")
    environment = os.environ | {"GAITBENCH_HOME": str(folder)}
    done = gaitbench("calibrate", "--json", "--set", PINNED, env=environment)
    return folder, json.loads(done.stdout)


@pytest.fixture
def printed(first, tmp_path, monkeypatch):
    """Work in a copy of that home."""
    monkeypatch.setenv("GAITBENCH_HOME", str(shutil.copytree(first[0], tmp_path / "home")))
    return first[1]


def test_calibrate_runs_every_routine_in_five_minutes_and_writes_a_page(printed):
    assert printed["ran"] == ROUTINES
    assert printed["simulated"] is True
    assert printed["exposures"] > len(ROUTINES)
    assert 0 < printed["bench_seconds"] < 300
    assert Path(printed["report"]).read_text("utf-8").count("<img") == len(ROUTINES) - 1


def test_check_passes_until_the_camera_is_bumped(gaitbench, printed, tmp_path):
    good = json.loads(gaitbench("check", "--json", "--set", PINNED).stdout)
    assert (good["ok"], good["calibration"]) == (True, printed["calibration"])

    page = tmp_path / "check.html"
    bump = "sim.fault=camera-bumped"
    bad = gaitbench("check", "--json", "--set", bump, "--report", page, status=1)
    assert json.loads(bad.stdout)["ok"] is False
    assert "gaitbench calibrate" in bad.stderr
    assert "The check failed" in page.read_text("utf-8")


def test_a_taken_report_name_is_refused_before_any_work(gaitbench, printed, tmp_path):
    (page := tmp_path / "page.html").write_text("mine")
    assert "Calibrating" not in gaitbench("calibrate", "--report", page, status=2).stderr
    assert page.read_text() == "mine"


def test_a_kill_leaves_the_last_calibration_in_force(printed, open_sim):
    command = [sys.executable, "-m", "gaitbench.bench.cli", "calibrate"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("lcd" in line for line in process.stderr)
        process.kill()
    assert ensure_calibrated(open_sim()[0], load_profile()).id == printed["calibration"]


def test_a_refusal_leaves_the_last_calibration_in_force(printed, open_sim):
    with pytest.raises(CalibrationRefused, match=f"laser is on.*{printed['calibration']} stays"):
        calibrate(open_sim("sim.fault=laser-off")[0], load_profile())
    rig, _ = open_sim()
    assert ensure_calibrated(rig, load_profile()).id == printed["calibration"]
    assert rig.exposure_count == 0


def test_one_routine_alone_makes_a_new_whole_calibration(printed, open_sim):
    rig, _ = open_sim()
    outcome = calibrate(rig, load_profile(), ["verification"])
    assert (outcome.ran, outcome.previous.id) == (("verification",), printed["calibration"])
    assert [entry.routine for entry in outcome.calibration.entries] == ROUTINES
    assert ensure_calibrated(rig, load_profile()).id == outcome.calibration.id


def test_nothing_but_the_angle_carries_over_once_the_spot_has_moved(printed, open_sim, mocker):
    mocker.patch.dict(BUILT_IN, amplitude=ROUTINES[:4])
    rig, _ = open_sim("sim.fault=camera-bumped")
    outcome = calibrate(rig, load_profile(), ["lcd"])
    assert [entry.routine for entry in outcome.calibration.entries] == ROUTINES[:4]
    assert (outcome.ran, outcome.exposures) == (("axis", "lcd"), rig.exposure_count)


def test_only_a_full_calibration_gets_past_a_damaged_record(printed, open_sim, tmp_path, mocker):
    (record,) = (tmp_path / "home").rglob("*.json")
    record.write_bytes(record.read_bytes()[:1000])
    rig, _ = open_sim()
    with pytest.raises(InputError, match=f"{record.name} is damaged"):
        calibrate(rig, load_profile(), ["beam"])
    mocker.patch.dict(BUILT_IN, amplitude=["polarizer"])
    renewed = calibrate(rig, load_profile()).calibration
    assert ensure_calibrated(rig, load_profile()).id == renewed.id


def test_an_uncalibrated_bench_fails_its_check(printed, open_sim):
    checked = check(open_sim("sim.seed=77")[0], load_profile())
    assert not checked.ok
    assert "no calibration" in checked.message
