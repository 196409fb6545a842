import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gaitbench.bench import api
from gaitbench.bench.runs.listing import list_runs
from gaitbench.bench.runs.lock import sole_writer

pytestmark = pytest.mark.slow


@pytest.fixture
def study(finished_run, tmp_path):
    """A listed folder of two copies of the finished run, of Ann in a coat and of `=Bo`."""
    (folder := tmp_path / "week").mkdir()
    for name, labels in (("a", {"subject": "Ann", "condition": "coat"}), ("b", {"subject": "=Bo"})):
        api.label(shutil.copy(finished_run.path, folder / f"{name}.run"), **labels)
    list_runs(folder)
    return folder


def test_pandas_reads_the_table_as_it_is_and_python_gives_the_same(study, finished_run, tmp_path):
    lines = (study / "manifest.csv").read_text("utf-8").splitlines()
    typed = [f"{line},{cell}" for line, cell in zip(lines, ("Age", "31", ""), strict=True)]
    (study / "manifest.csv").write_text("\n".join(typed).replace("coat", "bag"), "utf-8")
    assert api.export_study(study, tmp_path / "all.csv").error() is None
    read = pd.read_csv(tmp_path / "all.csv", parse_dates=["taken_at"])
    named = ["run", "subject", "condition", "view", "walk", "taken_at", "calibration", "frame"]
    assert list(read.columns[:8]) == named
    first = read[read.run == "a.run"]
    assert (len(read), *first.iloc[0][["subject", "condition", "Age"]]) == (100, "Ann", "bag", 31)
    assert set(read.taken_at) == {finished_run.header.created_at}
    assert set(read.calibration) == set(finished_run.setups().values())
    np.testing.assert_allclose(first.hu5_sd, finished_run.optical()["hu5_sd"], rtol=1e-12)

    table = pd.DataFrame(api.study_table(study / "manifest.csv"))
    assert list(table.columns) == list(read.columns)
    assert (table.subject.iloc[-1], read.subject.iloc[-1]) == ("=Bo", "'=Bo")
    np.testing.assert_allclose(table.m00, read.m00)


@pytest.mark.parametrize("words", ["info", "export --out all.csv", "report --out all.html"])
def test_what_is_damaged_foreign_or_gone_is_named_and_passed_over(run, study, words):
    whole = bytearray((study / "b.run").read_bytes())
    (study / "cut.run").write_bytes(whole[: len(whole) // 2])
    whole[len(whole) // 2 + 100] ^= 1
    (study / "flipped.run").write_bytes(whole)
    (study / "foreign.run").write_text("#!/bin/sh")
    (study / "notes.txt").write_text("Not meant as a run.")
    (study / "friday").mkdir()
    (study / "b.run").rename(study / "friday" / "moved.run")
    status, printed, errors = run(*words.split(), "week", "--json")
    result = json.loads(printed)
    names = {Path(file["path"]).name for file in result["passed_over"]}
    assert (status, names) == (2, {"b.run", "cut.run", "flipped.run", "foreign.run"})
    assert all(name in errors for name in names)
    assert result["verdicts"] == {"doubtful": 2}
    assert "out" not in result or Path(result["out"]).stat().st_size > 10_000


def test_the_report_says_what_to_capture_again_and_keeps_labels_as_text(study, tmp_path):
    api.label(study / "b.run", subject="<script>x</script> $x^$")
    found = api.write_study_report(study, tmp_path / "study.html")
    page = (tmp_path / "study.html").read_text("utf-8")
    assert "<script>" not in page
    assert page.count("Frames without values: 1 unreadable") == 2
    assert "One walk is under several subjects" in page
    assert found.runs[0].calibrations[0] in page
    walk = api.synthetic_walk(frames=2)  # The run takes it for 25 frames a second.
    assert found.runs[0].cadence_per_min == pytest.approx(
        60 / walk.step_period_s * 25 / walk.fps, 0.03
    )


def test_no_output_takes_the_place_of_the_manifest(study):
    with pytest.raises(api.InputError, match="list of runs"):
        api.export_study(study, study / "manifest.csv", force=True)


def test_a_label_is_corrected_in_the_run_and_the_manifest_and_recorded(run, study):
    before = api.open_run(study / "a.run").optical().values
    assert run("label", "week/a.run", "--subject", "Anne", "--condition", "")[0] == 0
    corrected = api.inspect_run(api.open_run(study / "a.run"))
    assert (corrected.intact, corrected.header.labels.subject) == (True, "Anne")
    assert "subject from 'Ann' to 'Anne'" in corrected.summary.events[-1].message
    np.testing.assert_array_equal(api.open_run(study / "a.run").optical().values, before)
    rows = [(row.subject, row.condition) for row in api.read_manifest(study / "manifest.csv")]
    assert rows == [("Anne", ""), ("=Bo", "")]


def test_labelling_changes_no_run_unless_it_can_change_all(study):
    before = {path: path.read_bytes() for path in study.iterdir()}
    with sole_writer(study / "b.run"), pytest.raises(api.InputError):
        api.label([study / "a.run", study / "b.run"], view="side")
    with pytest.raises(api.InputError, match="both 'Ann' and 'ann'"):
        api.label(study / "b.run", subject="ann")
    assert {path: path.read_bytes() for path in study.iterdir()} == before


def test_each_moment_has_its_own_error(finished_run):
    optical, digital = finished_run.tables()
    both = np.isfinite(optical["m00"])
    for name, result in api.agreement_by_moment(optical, digital).items():
        off = np.linalg.norm((optical[name] - digital[name])[both])
        assert result.error == pytest.approx(off / np.linalg.norm(digital[name][both]))
    agreed = api.summarise(finished_run).agreement
    assert agreed.hu5 == api.agreement_by_moment(optical, digital)["hu5"]
