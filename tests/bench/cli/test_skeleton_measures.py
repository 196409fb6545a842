import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gaitbench.bench.cli.command import adopt_commands
from gaitbench.bench.cli.skeleton import app
from gaitbench.sim.skeleton_walker import synthetic_skeleton

pytestmark = pytest.mark.slow
adopt_commands(app)


def run(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def test_measures(tmp_path):
    times_s, poses = synthetic_skeleton(seconds=6)
    np.savetxt(tmp_path / "walk.csv", np.c_[times_s, poses.reshape(-1, 60)], "%.4f", ",")
    outputs = ("--out", tmp_path / "m.csv", "--report", tmp_path / "m.html")
    found = json.loads(run("measures", tmp_path / "walk.csv", *outputs, "--json"))
    travelled = poses[-1, 0, 1] - poses[0, 0, 1]
    assert found["speed_m_s"] == pytest.approx(travelled / times_s[-1], rel=0.03)
    assert found["cadence_per_min"] * found["step_length_m"] / 60 == pytest.approx(
        found["speed_m_s"], rel=0.03
    )
    assert set(found["heel_strikes_s"]) == set(found["toe_offs_s"]) == {"left", "right"}
    rows = list(csv.DictReader((tmp_path / "m.csv").read_text().splitlines()))
    assert [row["row"] for row in rows].count("stride") == len(found["strides"]) > 4
    mean = next(row for row in rows if (row["row"], row["side"]) == ("mean", "both"))
    assert float(mean["speed_m_s"]) == pytest.approx(found["speed_m_s"], abs=1e-4)
    assert "Double support" in (tmp_path / "m.html").read_text("utf-8")


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_a_study_gives_one_table_though_a_file_is_unreadable(tmp_path):
    for name, gait in ("a", "normal"), ("b", "stiff_legged"):
        times_s, poses = synthetic_skeleton(gait, seconds=8)
        np.savetxt(tmp_path / f"{name}.csv", np.c_[times_s, poses.reshape(-1, 60)], "%.4f", ",")
    (tmp_path / "c.csv").write_text("no joints")
    manifest = tmp_path / "study.csv"
    manifest.write_text("Path;Subject;Trial;End (s)\na.csv;=Ann;1;4,5\nb.csv;<Bo>;2\nc.csv;Cy;1\n")
    outputs = ["--out", tmp_path / "m.csv", "--curves", tmp_path / "k.csv"]
    outputs += ["--report", tmp_path / "m.html", "--json"]
    ann, bo, cy = json.loads(run("measures", manifest, *outputs, status=2))["recordings"]
    assert max(ann["heel_strikes_s"]["left"]) < 4.5 < max(bo["heel_strikes_s"]["left"])
    assert "c.csv" in cy["error"]
    rows = table(tmp_path / "m.csv")
    labels = [(row["subject"], row["trial"], row["side"]) for row in rows[1:3]]
    assert labels == [("'=Ann", "1", "right"), ("<Bo>", "2", "left")]
    assert int(rows[2]["speed_m_s_n"]) == [s["side"] for s in bo["strides"]].count("left") > 4
    assert (rows[2]["hip_flexion_max_deg"], rows[2]["hip_flexion_max_deg_n"]) == ("", "0")
    knees_deg = [float(row["knee_flexion_max_deg"]) for row in rows[2:4]]
    np.testing.assert_allclose(knees_deg, np.degrees([1.0, 0.08]), atol=4)
    assert rows[4]["strides"] == "0"
    curve = [float(row["knee_flexion_deg"]) for row in table(tmp_path / "k.csv")[:101]]
    assert curve == ann["angles_deg"]["left"]["knee_flexion"]
    assert "&lt;Bo&gt;" in (tmp_path / "m.html").read_text("utf-8")

    files = tmp_path / "a.csv", tmp_path / "b.csv"
    assert "2 of 2 recordings gave strides" in run("measures", *files)
    before = files[0].read_bytes()
    for option in "--out", "--curves":
        run("measures", manifest, option, files[0], "--force", status=2)
    assert files[0].read_bytes() == before
