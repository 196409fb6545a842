"""The manual's method, installed as a package would be."""

import json
import os
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs" / "writing-a-method.md"


@pytest.mark.slow
def test_the_manuals_method_captures_and_reanalyses(gaitbench, finished_run, short_walk, tmp_path):
    (code,) = re.findall(r"```py\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(code.splitlines()) < 60
    (tmp_path / "babinet.py").write_text(code)
    (about := tmp_path / "babinet-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: babinet\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[gaitbench.methods]\nbabinet = babinet:METHOD\n")
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}, "cwd": tmp_path}

    words = "--method", "babinet", "--set", "sim.noise_seed=1", "--out", "a.run", "--json"
    first = json.loads(gaitbench("capture", short_walk, *words, **installed).stdout)
    assert first["verdict"]["level"] == "good"
    assert first["agreement"]["area"]["error"] < 0.01
    again = gaitbench("reanalyse", "a.run", "--out", "b.run", "--json", **installed)
    assert json.loads(again.stdout)["agreement"] == first["agreement"]

    gaitbench("export", tmp_path / "a.run", "--out", tmp_path / "a.csv")
    lacking = gaitbench("reanalyse", tmp_path / "a.run", "--out", tmp_path / "c.run", status=2)
    assert "install the package" in lacking.stderr
