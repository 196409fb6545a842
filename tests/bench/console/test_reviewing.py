"""Reviewing runs and playing skeletons, clicked through."""

import csv
import shutil

import h5py
import numpy as np
import pytest

from gaitbench.analysis.gait.history import Walk
from gaitbench.bench import api

pytestmark = pytest.mark.slow


def review_of(operator, path):
    view = operator.window.review
    operator.drop(path)
    operator.until(lambda: view.review and view.review.summary.run == path)
    return view


def test_scrubbing_and_exporting(operator, finished_run, run_copy, tmp_path):
    view = review_of(operator, run_copy)
    assert finished_run.header.labels.notes in view.facts.toPlainText()
    view.player.slider.setValue(3)
    operator.until(lambda: view.player.caption.text() == "frame 3, 0.12 s")
    frame = view.frame
    assert (frame.status.text(), frame.name.text(), frame.fourier.seen) == (
        "empty",
        "=walk.npy#3",
        None,
    )
    view.player.slider.setValue(30)
    operator.until(lambda: frame.fourier.seen)
    np.testing.assert_array_equal(frame.fourier.seen.counts, finished_run.exposures(30)[0])
    optical, digital = finished_run.tables()
    assert frame.values.item(0, 1).text().startswith(f"{optical['m00'][30]:.0f}"[:3])
    before, after, _ = (np.count_nonzero(one.picture.image) for one in frame.mask_card.pictures)
    assert (before, after) == (digital["m00"][30] + 4, digital["m00"][30])
    assert operator.cut_off() == []

    operator.choose(view.compare, finished_run.path)
    residuals = view.histories.plots[1]
    operator.until(lambda: residuals.other.path().elementCount())
    expected = (optical["nu20"] - digital["nu20"])[-1]
    for line in (residuals.optical, residuals.other):
        assert line.path().currentPosition().toTuple() == pytest.approx((49, expected))

    for kind, name in (("CSV", "a.csv"), ("HDF5", "a.h5"), ("Report", "a")):
        operator.choose(view.exports[kind], tmp_path / name)
    operator.wait_idle()
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as table:
        area = float(list(csv.DictReader(table))[30]["m00"])
    assert area == pytest.approx(finished_run.optical()["m00"][30])
    assert h5py.is_hdf5(tmp_path / "a.h5")
    page = (tmp_path / "a.html").read_bytes()
    assert b"Frames without values" in page

    operator.choose(view.exports["Report"], tmp_path / "a")  # No dialog asked about a.html.
    operator.wait_idle()
    assert "exists" in operator.message
    assert (tmp_path / "a.html").read_bytes() == page


def test_identifying_the_walker(operator, run_copy, tmp_path):
    walks = [Walk(api.read_history(run_copy), "<i>Zoë</i>")]
    for seed in (1, 2):
        np.save(tmp_path / "other.npy", api.synthetic_walk(seed, frames=50).masks)
        walks.append(Walk(api.read_history(tmp_path / "other.npy", fps=25), f"other {seed}"))
    api.save_gait_model(api.enroll(walks), tmp_path / "gait.model")
    view = review_of(operator, run_copy)
    operator.choose(view.identify, tmp_path / "gait.model")
    operator.wait_idle()
    assert view.identity.text().startswith("This is <i>Zoë</i>.")
    operator.choose(view.identify, tmp_path / "other.npy")
    operator.wait_idle()
    assert "other.npy" in view.identity.text()


def test_following_a_run_that_another_process_writes(calibrated, long_walk, tmp_path):
    window = calibrated.window
    walk = calibrated.start_capture(long_walk)
    calibrated.until(lambda: walk.done)
    calibrated.click(window.activity_bar.pause)
    view = review_of(calibrated, walk.run)
    assert view.verdict.text().startswith("Being written")
    assert not view.resume.isVisible()
    first = view.player.frame
    calibrated.click(window.activity_bar.pause)
    calibrated.until(lambda: walk.done > first + 10)
    calibrated.click(window.activity_bar.stop)
    calibrated.until(lambda: view.verdict.text().startswith("Incomplete"))
    assert view.player.frame == api.open_run(walk.run).stored_frames - 1 > first

    moved = shutil.move(walk.run, tmp_path / "moved.run")
    window.capture.table.remove([walk])
    calibrated.choose(review_of(calibrated, moved).resume, long_walk)
    calibrated.wait_idle()
    assert [(rest.path, rest.run) for rest in window.queue.walks] == [(long_walk, moved)]
    assert window.capture.start.text() == "Resume"


def test_a_file_that_is_no_run_is_a_message(operator, tmp_path):
    (tmp_path / "a.run").write_text("nothing of the kind")
    operator.drop(tmp_path / "a.run")
    operator.until(lambda: "not a gaitbench run" in operator.message)


def test_a_skeleton_plays_beside_its_distances_and_verdict(operator, tmp_path):
    recording = api.synthetic_recording("steppage", seed=1, take=1)
    positions = recording.positions.copy()
    positions[20] = np.nan
    header = ",".join(["time", *(f"{joint}_{a}" for joint in recording.joints for a in "xyz")])
    table = np.c_[recording.times_s, positions.reshape(len(positions), -1)]
    np.savetxt(tmp_path / "walk.csv", table, delimiter=",", header=header, comments="")
    api.save_skeleton_model(api.train_skeleton_model(api.synthetic_examples()), tmp_path / "model")

    view = operator.go(operator.window.skeletons)
    operator.drop(tmp_path / "walk.csv")
    operator.wait_idle()
    ankles = positions[:, [recording.joints.index(f"Ankle{side}") for side in ("Left", "Right")]]
    apart_m = np.linalg.norm(ankles[:, 0] - ankles[:, 1], axis=1)
    np.testing.assert_allclose(view.curves[0].yData, apart_m, rtol=1e-5)
    operator.choose(view.open_model, tmp_path / "model")
    operator.wait_idle()
    assert view.label.text() == "steppage"

    view.player.slider.setValue(20)
    assert view.player.caption.text().endswith("corrupt")
    assert len(view.figures[0].joints.data) == 0
    operator.click(view.player.play)
    operator.until(lambda: view.player.frame > 22)
    view.player.halt()
    assert len(view.figures[0].joints.data) == len(recording.joints)


def test_a_study_is_listed_relabelled_and_reviewed(operator, run_copy, tmp_path):
    (tmp_path / "foreign.run").write_text("not a run")
    view = operator.go(operator.window.study)
    operator.drop(tmp_path)
    operator.until(lambda: view.study and view.study.path == tmp_path)
    assert "foreign.run is not a gaitbench run" in view.findings.toPlainText()
    view.table.selectRow(0)
    assert operator.cut_off() == []
    operator.type(view.fields["condition"], "coat")
    operator.click(view.relabel)
    operator.until(lambda: view.table.item(0, 2).text() == "coat")
    labels = api.open_run(run_copy).header.labels
    assert (labels.subject, labels.condition) == ("Zoë", "coat")
    view.table.selectRow(0)
    operator.click(view.review)
    review = operator.window.review
    operator.until(lambda: review.review and review.review.summary.run == run_copy)


def test_the_logbook_shows_the_calibration_and_every_tab_has_help(calibrated, tmp_path):
    window = calibrated.window
    view = calibrated.go(window.logbook)
    calibrated.until(lambda: view.logbook and view.logbook.entries)
    assert "calibration" in {view.table.item(row, 1).text() for row in range(view.table.rowCount())}
    assert view.charts.image.width() > 1000
    assert calibrated.cut_off() == []
    calibrated.choose(view.exports["CSV"], tmp_path / "log.csv")
    calibrated.wait_idle()
    assert "settling_ms" in (tmp_path / "log.csv").read_text("utf-8")
    told = set()
    for tab in range(window.tabs.count()):
        window.tabs.setCurrentIndex(tab)
        calibrated.click(window.help)
        told.add(window.help_box.text())
        window.help_box.accept()
    assert len(told) == window.tabs.count()
