import json
import stat

import numpy as np
import pytest
from typer.testing import CliRunner

from gaitbench.analysis.errors import InputError
from gaitbench.bench.cli.main import app
from gaitbench.sim.walker import synthetic_walk

NAMES = ("[red]ann", "<b>bo $x^$", "cy")


def printed(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    for seed, name in enumerate(NAMES):
        (folder / name).mkdir()
        for view, take in np.ndindex(2, 2):
            walk = synthetic_walk(seed, take=take, frames=45, view_deg=30 * view, height_px=100)
            np.save(folder / name / f"{30 * view}_{take}.npy", walk.masks)
    options = "--pattern", "{subject}/{view}_{walk}.npy", "--out", folder / "walks.csv"
    assert printed("manifest", folder, *options, "--fps", 25, "--json")["rows"] == 12
    return folder / "walks.csv"


def test_cycle_prints_the_truth_and_draws_it(manifest, tmp_path):
    walk, page = synthetic_walk(2, frames=45), tmp_path / "cycle.html"
    command = "gait", "cycle", manifest.parent / "cy/0_0.npy", "--fps", 25, "--height", 1.8
    result = printed(*command, "--report", page, "--json")
    assert result["step_period_s"] == pytest.approx(walk.step_period_s, rel=0.03)
    assert result["heel_strikes"] == pytest.approx(walk.heel_strikes, abs=2)
    assert result["speed_m_s"] == pytest.approx(1.8 * walk.speed_heights_s, rel=0.05)
    assert f"{result['cadence_per_min']:.0f} steps a minute" in page.read_text(encoding="utf-8")
    assert f"{result['speed_m_s']:.2f} m/s" in printed(*command)


def test_enroll_then_identify_a_subject_and_a_stranger(manifest, tmp_path):
    model, walk = tmp_path / "people.model", tmp_path / "walk.npy"
    assert "biometric" in printed("gait", "enroll", manifest, "--out", model)
    assert not model.stat().st_mode & stat.S_IROTH
    np.save(walk, synthetic_walk(0, take=5, direction="left", height_px=100).masks)
    result = printed("gait", "identify", model, walk, "--json")
    assert result["subject"] == result["ranking"][0] == "[red]ann"
    assert printed("gait", "identify", model, walk).startswith("[red]ann\n")
    np.save(walk, synthetic_walk(9).masks)
    assert printed("gait", "identify", model, walk, "--json")["subject"] is None


def test_evaluate_prints_the_table_and_writes_a_page(manifest, tmp_path):
    result = printed("gait", "evaluate", manifest, "--report", tmp_path / "page.html", "--json")
    assert result["rank1"] == 1
    assert [(row["view"], row["probes"]) for row in result["table"]] == [("0", 6), ("30", 6)]
    assert "12 of 12 walks" in (tmp_path / "page.html").read_text(encoding="utf-8")
    text = printed("gait", "evaluate", manifest, "--method", "hmh")
    assert "leaks: steps of one walk on both sides" in text
    assert "[red]ann" in text


def test_views_and_invariance_write_pages_in_which_names_stay_text(manifest, tmp_path):
    assert "Periodicity" in printed("gait", "views", manifest, "--report", tmp_path / "views.html")
    assert "With 30" in (tmp_path / "views.html").read_text(encoding="utf-8")
    walk, page = manifest.parent / NAMES[1] / "0_0.npy", tmp_path / "invariance.html"
    assert (
        printed("gait", "invariance", walk, "--report", page, "--json")["errors"]["shifted"] < 1e-6
    )
    assert "&lt;b&gt;bo" in page.read_text(encoding="utf-8")


def test_a_run_says_that_it_is_simulated(finished_run, tmp_path):
    result = printed("gait", "cycle", finished_run.path, "--report", tmp_path / "c.html", "--json")
    assert result["simulated"] is True


def test_an_existing_output_is_kept(gaitbench, manifest, tmp_path):
    older = tmp_path / "people.model"
    older.write_bytes(b"an older model")
    assert "--force" in gaitbench("gait", "enroll", manifest, "--out", older, status=2).stderr
    assert older.read_bytes() == b"an older model"


def test_force_never_replaces_the_input(manifest):
    with pytest.raises(InputError, match="being read"):
        printed("gait", "enroll", manifest, "--out", manifest, "--force")
    walk = str(manifest.parent / "cy/0_0.npy")
    done = CliRunner().invoke(app, ["gait", "cycle", walk, "--report", walk, "--force"])
    assert done.exit_code == 2
    assert ".html" in done.stderr
    assert len(np.load(walk)) == 45


def test_a_name_that_the_output_cannot_encode_is_escaped(gaitbench, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    np.save(tmp_path / "Łucja.npy", synthetic_walk(frames=2).masks)
    options = "--pattern", "{subject}.npy", "--out", tmp_path / "walks.csv"
    assert r"\u0141ucja" in gaitbench("manifest", tmp_path, *options).stdout
