"""Capturing, with stops and faults, clicked through."""

import numpy as np
import pytest

from gaitbench.bench.api import read_manifest
from gaitbench.bench.api.capturing import Choices
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels

pytestmark = pytest.mark.slow


def points(line):
    path = line.path()
    return np.transpose([(e.x, e.y) for e in map(path.elementAt, range(path.elementCount()))])


def test_capture_pause_stop_resume(calibrated, long_walk):
    window, bar = calibrated.window, calibrated.window.activity_bar
    view = calibrated.go(window.capture)
    calibrated.choose(view.add_files, long_walk)
    calibrated.wait_idle()
    labels = Labels(subject="<b>Ada</b>", view="side", condition="coat", notes="=1+1 & more")
    for name, field in (*view.fields.items(), ("notes", view.notes)):
        calibrated.type(field, getattr(labels, name))
    calibrated.enter(view.fps, "25")
    calibrated.click(view.start)
    (walk,) = window.queue.walks
    assert window.tabs.currentWidget() is window.live

    calibrated.until(lambda: walk.done)
    calibrated.click(bar.pause)
    calibrated.until(lambda: bar.doing.text() == "Paused")
    calibrated.qtbot.wait(500)
    stored = open_run(walk.run).stored_frames
    calibrated.qtbot.wait(300)
    assert open_run(walk.run).stored_frames == stored < 200
    calibrated.click(bar.pause)
    calibrated.until(lambda: walk.done > stored)
    calibrated.click(bar.stop)
    calibrated.wait_idle()
    assert (walk.state, calibrated.message) == ("stopped", "")
    assert not open_run(walk.run).complete

    assert calibrated.go(view).start.text() == "Resume"
    calibrated.click(view.start)
    calibrated.until(lambda: bar.left.text().endswith(" s left"))
    calibrated.wait_idle()
    run = open_run(walk.run)
    assert run.complete
    assert (walk.state, run.header.labels, run.header.fps) == ("good", labels, 25)
    assert {path.name for path in walk.run.parent.iterdir()} == {walk.run.name, "manifest.csv"}

    histories = window.live.histories
    calibrated.until(lambda: "120 a minute" in histories.gait.text())
    histories.redraw()
    plot = histories.plots[1]
    np.testing.assert_array_equal(points(plot.optical)[1], run.optical()["nu20"])
    np.testing.assert_array_equal(points(plot.digital)[1], run.digital()["nu20"])
    assert np.median(np.diff(points(plot.strikes)[0][::2])) in (12, 12.5, 13)
    assert window.live.fourier.full.property("look") != "bad"
    assert calibrated.cut_off() == []


def test_a_live_walk_shows_its_curve_and_ends_when_stopped(calibrated, long_walk):
    window, view = calibrated.window, calibrated.go(calibrated.window.capture)
    calibrated.enter(view.fps, "25")  # Far more than this bench keeps up with.
    calibrated.choose(view.add_live, long_walk)
    calibrated.wait_idle()
    calibrated.click(view.start)
    (walk,) = window.queue.walks
    calibrated.until(lambda: walk.done > 20)  # Until then the last walk's curve may be in sight.
    calibrated.until(lambda: window.live.histories.plots[0].digital.path().length() > 20)
    calibrated.click(window.activity_bar.stop)
    calibrated.wait_idle()
    assert (open_run(walk.run).complete, walk.due, walk.frames) == (True, False, walk.done)


def test_what_is_typed_goes_to_every_walk_added_and_a_folder_of_walks_is_queued(
    operator, tiny_walk, short_walk
):
    view = operator.go(operator.window.capture)
    operator.type(view.fields["subject"], "Ann")
    operator.enter(view.fps, "30")
    for path in (tiny_walk, short_walk.parent):
        operator.drop(path)
        operator.wait_idle()
    queued = [(walk.frames, walk.labels.subject, walk.fps) for walk in operator.window.queue.walks]
    assert queued == [(3, "Ann", 30), (3, "Ann", 30), (20, "Ann", 30)]
    assert operator.cut_off() == []


def test_the_profile_s_repeats_hold_and_a_rate_reaches_the_bench(calibrated, tiny_walk):
    calibrated.open_bench(
        calibrated.write_profile(replace=("optics:", "measurement: {repeats: 2}\noptics:"))
    )
    walk = calibrated.start_capture(tiny_walk)
    calibrated.wait_idle()
    assert open_run(walk.run).header.repeats == 2

    view = calibrated.go(calibrated.window.capture)
    calibrated.enter(view.rate, "30")
    assert calibrated.window.queue.choices == Choices(method=None, region="body", rate=30)
    view.method.setCurrentText("direct")
    calibrated.start_capture(tiny_walk)
    calibrated.wait_idle()
    assert "cannot keep a rate" in calibrated.message
    assert "set Method to tiles" in calibrated.message


def test_a_recalibration_says_why_as_it_starts(calibrated, short_walk):
    calibrated.open_bench(calibrated.write_profile("  fault: camera-bumped\n  fault_at_frame: 2\n"))
    calibrated.start_capture(short_walk)
    calibrated.until(lambda: calibrated.message)
    calibrated.click(calibrated.window.activity_bar.stop)
    cause, _, rest = calibrated.message.rpartition(" Calibrating again.")
    assert (len(cause) > 20, rest) == (True, "")
    calibrated.wait_idle()


def test_a_queue_goes_on_past_a_bad_source_and_replaces_no_run(calibrated, short_walk, tmp_path):
    manifest = tmp_path / "walks.csv"
    manifest.write_text(
        f"path,subject,walk,label\ngone.npy,Bo\n{short_walk},Cy,walk,limp\n", encoding="utf-8"
    )
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "Cy_walk.run").write_text("an older file")
    calibrated.start_capture(manifest)
    calibrated.wait_idle()
    walks = calibrated.window.queue.walks
    assert [walk.state for walk in walks] == ["refused", "good"]
    assert "gone.npy" in calibrated.message
    assert open_run(walks[1].run).header.labels.subject == "Cy"
    (listed,) = read_manifest(tmp_path / "runs" / "manifest.csv")
    assert (listed.path, listed.walk, listed.label) == (walks[1].run, "walk", "limp")
    assert (tmp_path / "runs" / "Cy_walk.run").read_text() == "an older file"


def test_an_unplugged_camera_is_a_message_with_a_way_on(calibrated, short_walk):
    calibrated.open_bench(
        calibrated.write_profile("  fault: camera-unplugged\n  fault_at_frame: 12\n")
    )
    walk = calibrated.start_capture(short_walk)
    calibrated.wait_idle()
    assert "unplugged" in calibrated.message
    assert "--resume" not in calibrated.message
    assert walk.state == "failed"
    assert 0 < len(open_run(walk.run).frames_to_measure()) <= 12

    calibrated.write_profile()
    calibrated.next_step("Reconnect")
    calibrated.wait_idle()
    calibrated.next_step("Resume")
    calibrated.wait_idle()
    assert open_run(walk.run).complete


def test_the_window_outlives_a_crashed_bench(calibrated, long_walk):
    walk = calibrated.start_capture(long_walk)
    calibrated.until(lambda: walk.done > 10)
    calibrated.window.bench.process.kill()
    calibrated.wait_idle()
    assert "ended unexpectedly" in calibrated.message
    assert open_run(walk.run).stored_frames >= walk.done
    calibrated.next_step("Reconnect")
    calibrated.wait_idle()
    assert "Resume" in calibrated.window.banner.next_steps
