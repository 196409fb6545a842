"""Following a bench over days: `use`, `check` and `log`."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from gaitbench.bench import api
from gaitbench.bench.report.control_charts import signals
from gaitbench.calibration.logbook import LogEntry
from gaitbench.calibration.routines.verification import Verification
from gaitbench.config.loading import load_profile


@pytest.fixture
def as_json(run):
    def printed(*words, status=0):
        ended, output, errors = run(*map(str, words), "--json")
        assert ended == status, errors
        return json.loads(output)

    return printed


def test_the_option_overrules_the_variable_and_that_the_stored_choice(
    run, as_json, tmp_path, monkeypatch
):
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path / "home"))
    run("init", "lab.yaml")
    assert as_json("use")["bench"] == "sim"
    assert "no other was chosen" in run("log")[1]
    as_json("use", "lab.yaml")
    as_json("use", "absent.yaml", status=2)
    monkeypatch.chdir(tmp_path / "home")
    assert as_json("log")["bench"] == str(tmp_path / "lab.yaml")
    monkeypatch.setenv("GAITBENCH_BENCH", "sim-rough")
    assert as_json("check", status=1)["bench"] == "sim-rough"
    assert as_json("log", "--bench", "sim")["bench"] == "sim"


@pytest.mark.slow
@pytest.mark.usefixtures("own_calibrations")
def test_a_failed_check_is_logged_and_the_next_capture_calibrates(as_json, tiny_walk, tmp_path):
    before = len(as_json("log")["entries"])
    bumped = "--set", "sim.fault=camera-bumped", "--set", "sim.noise_seed=1"
    failed = as_json("check", *bumped, "--report", "check.html", status=1)
    assert max(map(abs, failed["shift_px"])) > 6
    assert "the spot has moved" in (tmp_path / "check.html").read_text("utf-8").lower()

    captured = as_json("capture", tiny_walk, "--out", "zelda.run", "--subject", "Zelda")
    assert "failed its last check" in captured["events"][0]["message"]
    entries = as_json("log", "--out", "log.csv", "--report", "log.html")["entries"][before:]
    kinds = [(entry["kind"], entry["ok"]) for entry in entries]
    assert kinds == [("check", False), ("calibration", True), ("capture", True)]
    assert entries[2]["calibration"] == entries[1]["calibration"] != failed["calibration"]
    assert pd.read_csv("log.csv", parse_dates=["time"]).frames.iloc[-1] == 3
    (book,) = (tmp_path / "home").rglob(f"{folder_of_sim()}/logbook.jsonl")
    assert "zelda" not in book.read_text("utf-8").lower()
    assert "tiny" not in book.read_text("utf-8")


def folder_of_sim():
    with api.open_rig(profile := load_profile()) as rig:
        return api.Store(rig, profile.known_optics).folder.name


@pytest.mark.slow
@pytest.mark.usefixtures("own_calibrations")
def test_a_check_warns_before_it_fails_and_a_pass_restores_the_calibration(open_sim, mocker):
    profile, rig = load_profile(), open_sim()[0]
    store = api.Store(rig, profile.known_optics)
    assert not api.check(open_sim("sim.fault=laser-off")[0], profile).ok
    assert store.in_force() is None
    steady = api.check(rig, profile)
    assert (steady.ok, steady.heading_for_limit) == (True, False)
    assert (steady.spot.light, *steady.spot.shift_px) == pytest.approx((1, 0, 0), abs=0.1)
    assert store.in_force() == steady.calibration

    area = steady.errors["area"]
    values = steady.verification.values
    worse = values | {"errors": values["errors"] | {"area": 0.9 * area.limit}}
    measuring = "gaitbench.bench.workflows.check.measure_check_shapes"
    mocker.patch(measuring, return_value=Verification.model_validate(worse))
    drifting = api.check(rig, profile)
    assert (drifting.ok, drifting.heading_for_limit) == (True, True)
    assert drifting.errors["area"].earlier[-1] == pytest.approx(area.now)
    assert "heading for its limit" in signals(api.read_logbook(profile, rig))[0]


@pytest.mark.parametrize(("last", "outside"), [(990, False), (700, True)])
def test_a_contrast_that_falls_leaves_its_control_limits(last, outside):
    monday = datetime(2026, 1, 5, tzinfo=UTC)
    entries = [
        LogEntry(
            time=monday + timedelta(days=day),
            kind="calibration",
            ok=True,
            message="",
            simulated=True,
            figures={"contrast": contrast},
        )
        for day, contrast in enumerate([1000, 1040, 970, 1010, last])
    ]
    assert bool(signals(entries)) == outside
