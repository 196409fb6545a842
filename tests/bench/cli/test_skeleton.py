import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.classifier import training
from gaitbench.analysis.skeleton.classifier.examples import read_examples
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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two people, who each walk three times normally and three times with a stiff right leg."""
    folder = tmp_path_factory.mktemp("gait é")
    lines = ["path,subject,label"]
    for person, take in np.ndindex(2, 3):
        for gait, label in (("normal", "Normal"), ("stiff_legged", LIMP)):
            times_s, poses = synthetic_skeleton(gait, person, take=take, seconds=2)
            name = f"{gait}{person}{take}.csv"
            np.savetxt(folder / name, np.c_[times_s, poses.reshape(-1, 60)], "%.4f", ",")
            lines.append(f"{name},{person},{label}")
    (folder / "walks.csv").write_text("\n".join(lines))
    run("train", folder / "walks.csv", "--out", folder / "model", "--max-windows", 100)
    return folder


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(training, "TREES", 10)


def test_distances(folder, tmp_path):
    out = tmp_path / "d.csv"
    assert (
        json.loads(run("distances", folder / "normal00.csv", "--out", out, "--json"))["frames"]
        == 60
    )
    table = list(csv.DictReader(out.read_text().splitlines()))
    pose = np.loadtxt(folder / "normal00.csv", delimiter=",")[7, 1:].reshape(20, 3)
    assert (len(table[7]), table[7]["frame"]) == (191, "7")
    ankles = np.linalg.norm(pose[14] - pose[18])
    assert float(table[7]["AnkleLeft-AnkleRight"]) == pytest.approx(ankles, abs=1e-6)
    run("distances", folder / "normal01.csv", "--out", out, status=2)


def test_classify_keeps_a_label_as_text(folder, tmp_path):
    page = tmp_path / "v.html"
    said = run("classify", folder / "model", folder / "stiff_legged00.csv", "--report", page)
    assert said.startswith(f"{LIMP}, mostly in the right leg.")
    html = page.read_text("utf-8")
    assert "&lt;b&gt;$limp$" in html
    assert html.count("data:image/png") == 3
    for told in ("Model model:", "12 recordings of 2 subjects in walks.csv", "runner-up is normal"):
        assert told in html
    assert all("not a diagnosis" in text for text in (said, html))


def test_several_files_each_get_an_answer(folder, tmp_path):
    table = np.loadtxt(folder / "normal00.csv", delimiter=",")
    np.savetxt(tmp_path / "back.csv", np.c_[table[:, 0], table[::-1, 1:]], delimiter=",")
    files = [folder / "normal00.csv", tmp_path / "back.csv", tmp_path / "absent.csv"]
    for count, status in ((2, 0), (3, 2)):
        found = json.loads(
            run("classify", folder / "model", *files[:count], "--json", status=status)
        )
        answers = [(r["label"], r["reason"]) for r in found["recordings"]]
        assert answers == [("normal", None), (None, "not-walking"), (None, "unreadable")][:count]
    said = run("classify", folder / "model", files[1], "--report", tmp_path / "v.html")
    assert said.startswith("No verdict (not-walking). The subject mostly steps backwards.")


def test_standard_input_is_answered_frame_by_frame(folder):
    command = [sys.executable, "-m", "gaitbench.bench.cli", "skeleton", "classify"]
    command += [folder / "model", "-", "--json-lines"]
    labels = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        for line in (folder / "normal10.csv").read_text().splitlines():
            print(line, file=child.stdin, flush=True)
            labels.append(json.loads(child.stdout.readline())["label"])
        last = json.loads(child.communicate(timeout=60)[0])
    assert labels == [None] * 32 + ["normal"] * 28
    assert last == json.loads(run("classify", folder / "model", folder / "normal10.csv", "--json"))


def test_evaluate(folder, tmp_path, few_trees):
    options = ("--folds", 2, "--max-windows", 40, "--json", "--report", tmp_path / "e.html")
    found = json.loads(run("evaluate", folder / "walks.csv", *options))
    assert (found["recording_accuracy"], found["confusion"]) == (1, [[6, 0, 0], [0, 6, 0]])
    assert found["window_accuracy"] > 0.9
    assert 0.5 < found["intervals"]["recording_accuracy"][0] < 0.9
    assert [row["accuracy"] for row in found["by_label"]] == [1, 1]
    assert [row["subject"] for row in found["subjects"]] == ["0", "1"]
    assert "thinned" in (tmp_path / "e.html").read_text("utf-8")


def test_a_model_of_one_distance(folder, tmp_path, few_trees):
    model, page = tmp_path / "model", tmp_path / "v.html"
    said = run("train", folder / "walks.csv", "--out", model, "--distance", "hip_right-ankle_right")
    assert "distance HipRight-AnkleRight" in said
    walk = folder / "stiff_legged10.csv"
    verdict = json.loads(run("classify", model, walk, "--json", "--report", page))
    assert verdict["label"] == LIMP
    assert [driver["distance"] for driver in verdict["drivers"]] == ["HipRight-AnkleRight"]


def test_windows(folder, tmp_path, few_trees):
    options = ("--window", 1, "--window", 42, "--json", "--report", tmp_path / "w.html")
    found = json.loads(run("windows", folder / "walks.csv", *options))["windows"]
    tested = [(row["protocol"], row["window"], row["recordings"]) for row in found]
    assert tested == [("split", 1, 4), ("split", 42, 4), ("subject", 1, 12), ("subject", 42, 12)]
    assert "unchecked" in (tmp_path / "w.html").read_text("utf-8")


def test_relevance_finds_the_stiff_leg(folder, tmp_path, few_trees):
    options = ("--joints", "legs", "--json", "--report", tmp_path / "r.html")
    ranking = json.loads(run("relevance", folder / "walks.csv", *options))["ranking"]
    accuracy = {row["name"]: row["accuracy"] for row in ranking}
    assert list(accuracy.values()) == sorted(accuracy.values(), reverse=True)
    assert accuracy["HipRight-AnkleRight"] > 0.9 > accuracy["HipLeft-KneeLeft"]
    assert {row["name"]: row["number"] for row in ranking}["AnkleLeft-AnkleRight"] == 179
    assert (tmp_path / "r.html").read_text("utf-8").count("data:image/png") == 2


def test_a_folder_is_a_walk_when_the_manifest_names_none(folder, tmp_path):
    names = ["a/1.csv", "a/2.csv", "b/1.csv"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes((folder / "normal00.csv").read_bytes())
    manifest = tmp_path / "m.csv"
    manifest.write_text("path,subject,label\n" + "".join(f"{name},1,normal\n" for name in names))
    first, second, third = (example.walk for example in read_examples(manifest))
    assert first == second != third
    manifest.write_text("path,subject\na/1.csv,1\n")
    with pytest.raises(InputError, match="no `label`"):
        read_examples(manifest)


@pytest.mark.parametrize(
    ("command", "name"),
    [("distances", "normal00.csv"), ("measures", "normal00.csv"), ("train", "walks.csv")],
)
def test_force_never_replaces_the_input(folder, command, name):
    before = (folder / name).read_bytes()
    said = run(command, folder / name, "--out", folder / name, "--force", "--json", status=2)
    assert "being read" in said
    assert (folder / name).read_bytes() == before


def test_a_model_never_replaces_a_recording_that_it_learns_from(folder):
    recording = folder / "normal00.csv"
    before = recording.read_bytes()
    run("train", folder / "walks.csv", "--out", recording, "--force", status=2)
    assert recording.read_bytes() == before


def test_a_report_on_a_file_with_no_unit_does_not_name_its_folder(folder, tmp_path):
    rows = np.loadtxt(folder / "normal00.csv", delimiter=",")
    rows[:, 1:] *= 17
    np.savetxt(tmp_path / "walk.csv", rows, "%.4f", ",")
    run("measures", tmp_path / "walk.csv", "--report", tmp_path / "walk.html")
    page = (tmp_path / "walk.html").read_text(encoding="utf-8")
    assert "Lengths and speed are missing" in page
    assert tmp_path.name not in page
