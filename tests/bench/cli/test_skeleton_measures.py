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
LIMP = "<b>$limp$ [red]"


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
