import json
import os
import sqlite3
import stat
from contextlib import closing
from html import escape

import numpy as np
import pytest
from typer.testing import CliRunner

from gaitbench.bench import api
from gaitbench.bench.cli.main import app
from gaitbench.sim.walker import synthetic_walk

NAMES = ("[red]ann", "<b>bo $x^$" if os.name == "posix" else "&b bo $x^$", "cy")
pytestmark = pytest.mark.slow


def printed(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def refused(*arguments, status=2):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stderr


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
    assert os.name == "nt" or not model.stat().st_mode & stat.S_IROTH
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
    assert "12 of 12 probes" in (tmp_path / "page.html").read_text(encoding="utf-8")
    text = printed("gait", "evaluate", manifest, "--method", "hmh")
    assert "leaks: steps of one walk on both sides" in text
    assert "[red]ann" in text


def test_views_and_invariance_write_pages_in_which_names_stay_text(manifest, tmp_path):
    assert "Periodicity" in printed("gait", "views", manifest, "--report", tmp_path / "views.html")
    assert "With 30" in (tmp_path / "views.html").read_text(encoding="utf-8")
    walk, page = tmp_path / f"{NAMES[1]}.npy", tmp_path / "invariance.html"
    np.save(walk, synthetic_walk(frames=5).masks)
    assert (
        printed("gait", "invariance", walk, "--report", page, "--json")["errors"]["shifted"] < 1e-6
    )
    assert escape(NAMES[1]) in page.read_text(encoding="utf-8")


def test_a_run_says_that_it_is_simulated(finished_run, tmp_path):
    result = printed("gait", "cycle", finished_run.path, "--report", tmp_path / "c.html", "--json")
    assert result["simulated"] is True


def test_roles_are_evaluated_enrolled_and_answered_row_by_row(manifest, tmp_path):
    np.save(tmp_path / "short.npy", synthetic_walk(frames=5).masks)
    folders = [manifest.parent / name for name in NAMES]
    rows = [f"{folder / '0_0.npy'};{folder.name};;Gallery" for folder in folders[:2]]
    rows += [f"{folder / '0_1.npy'};{folder.name};back;Probe" for folder in folders]
    listed = tmp_path / "roles.csv"
    listed.write_text("\n".join(["path;subject;condition;Role", *rows, "short.npy;cy;back;probe"]))
    page, model = tmp_path / "page.html", tmp_path / "people.model"
    result = printed("gait", "evaluate", listed, "--report", page, "--json")
    assert (result["rank1_by_condition"], result["too_short"]) == ({"back": 1}, 1)
    assert result["answers_to_strangers"] == {"back": {"right": 0, "wrong": 0, "unknown": 1}}
    assert "short.npy is too short" in page.read_text(encoding="utf-8")
    assert str(tmp_path.parent) not in page.read_text(encoding="utf-8")

    assert printed("gait", "enroll", listed, "--out", model, "--json")["walks"] == 2
    listed.write_text("\n".join(["path", *(row.split(";")[0] for row in rows[2:]), "short.npy"]))
    walks = printed("gait", "identify", model, listed, "--json")["walks"]
    assert [walk["subject"] for walk in walks] == [*NAMES[:2], None, None]
    assert "too short" in walks[-1]["reason"]
    assert "[red]ann" in printed("gait", "identify", model, listed)


def test_a_bad_run_is_refused_alone_or_in_a_manifest(run_copy, tmp_path):
    with closing(sqlite3.connect(run_copy)) as db, db:  # Each frame gets another's exposures.
        cells = db.execute("SELECT counts, id + 7 FROM exposures").fetchall()
        db.executemany("UPDATE exposures SET counts = ? WHERE id = ?", cells)
    refused("reanalyse", run_copy, "--out", tmp_path / "bad.run", status=1)
    assert "is a bad run" in refused("gait", "cycle", tmp_path / "bad.run", status=1)
    (tmp_path / "walks.csv").write_text("path,subject\nbad.run,ann\n")
    assert "is a bad run" in refused("gait", "evaluate", tmp_path / "walks.csv", status=1)


def test_an_unfinished_run_says_so(measure, tmp_path):
    class Interrupt(api.Listener):
        def frame_stored(self, captured):
            if captured.result.optical.frame == 42:
                raise KeyboardInterrupt

    run, page = tmp_path / "walk.run", tmp_path / "cycle.html"
    with pytest.raises(KeyboardInterrupt):
        measure(
            api.source_from_masks(synthetic_walk().masks, "walk", 25), run, listener=Interrupt()
        )
    assert "unfinished" in printed("gait", "cycle", run, "--report", page, "--json")["notes"][0]
    assert "unfinished" in page.read_text(encoding="utf-8")
    assert str(tmp_path) not in page.read_text(encoding="utf-8")


def test_an_existing_output_is_kept(manifest, tmp_path):
    older = tmp_path / "people.model"
    older.write_bytes(b"an older model")
    assert "--force" in refused("gait", "enroll", manifest, "--out", older)
    assert older.read_bytes() == b"an older model"


def test_force_never_replaces_an_input(manifest):
    walk = manifest.parent / "cy/0_0.npy"
    for out in (manifest, walk):
        assert "being read" in refused("gait", "enroll", manifest, "--out", out, "--force")
    assert ".html" in refused("gait", "cycle", walk, "--report", walk, "--force")
    assert len(np.load(walk)) == 45


def test_a_name_that_the_output_cannot_encode_is_escaped(gaitbench, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    np.save(tmp_path / "Łucja.npy", synthetic_walk(frames=2).masks)
    options = "--pattern", "{subject}.npy", "--out", tmp_path / "walks.csv"
    assert r"\u0141ucja" in gaitbench("manifest", tmp_path, *options).stdout


def test_a_manifest_neither_lists_itself_nor_replaces_what_it_lists(tmp_path):
    (tmp_path / "ann.csv").write_text("1,2,3")
    command = "manifest", tmp_path, "--pattern", "{subject}.csv", "--force", "--out"
    assert "being read" in refused(*command, tmp_path / "ann.csv")
    for _ in range(2):
        assert printed(*command, tmp_path / "all.csv", "--json")["subjects"] == ["ann"]
