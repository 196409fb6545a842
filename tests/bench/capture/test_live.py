"""Measuring frames as they arrive. Webcams and the pose model are stand-ins."""

import shutil
import time
from itertools import count, cycle

import cv2
import numpy as np
import pytest

from gaitbench.analysis.masks.sources import Frame
from gaitbench.bench import api
from gaitbench.bench.capture.pacing import newest, played
from gaitbench.sim.clock import VirtualClock

pytestmark = pytest.mark.slow

MASKS = api.synthetic_walk(frames=30).masks


def assert_each_value_is_its_own_frames(run):
    table = run.optical()
    ok = table.frames[table.status == "ok"]
    np.testing.assert_allclose(table["m00"][ok], MASKS[ok % len(MASKS)].sum((1, 2)), rtol=0.02)
    assert np.isnan(table.values[table.status != "ok"]).all()
    assert api.inspect_run(run).complete
    return table


def test_a_slow_taker_gets_the_newest_and_a_quick_one_waits():
    clock, taken = VirtualClock(), []
    for ((number, _),) in played(enumerate(range(12)), 100, clock):
        taken.append((number, round(1e3 * clock.now_s())))
        clock.sleep(0.035 if number > 1 else 0)
    assert taken == [(0, 0), (1, 10), (2, 20), (5, 55), (9, 90), (11, 125)]


def test_a_source_that_is_slower_than_it_says_loses_nothing():
    clock = VirtualClock()
    slow = ((number, clock.sleep(0.003)) for number in range(20))
    assert [number for ((number, _),) in played(slow, 1000, clock)] == list(range(20))


def test_a_feed_holds_one_item_and_passes_on_its_failure():
    def feed():
        yield from range(1000)
        raise api.DeviceError("Unplugged.")

    taken = []
    with pytest.raises(api.DeviceError, match="Unplugged"):
        for (item,) in newest(feed(), VirtualClock()):
            taken.append(item)
            time.sleep(0.05)
    assert taken[-1] == 999
    assert len(taken) < 100


def test_a_plain_iterator_is_measured_whole_even_if_it_refills_one_array(measure, tmp_path):
    def refilled(buffer):
        for mask in MASKS[:10]:
            buffer[:] = mask
            yield buffer

    summary = measure(refilled(np.empty_like(MASKS[0])), tmp_path / "a.run")
    assert (summary.statuses, summary.verdict.level) == ({"ok": 10}, "good")
    assert_each_value_is_its_own_frames(api.open_run(summary.run))


def test_a_video_plays_at_its_own_speed_and_what_is_skipped_is_recorded(
    gaitbench, finished_run, tmp_path
):
    video = cv2.VideoWriter(
        str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 25, MASKS.shape[:0:-1], False
    )
    for mask in MASKS:
        video.write(mask * np.uint8(255))
    video.release()
    done = gaitbench(
        "capture",
        "--live",
        tmp_path / "a.avi",
        "--method",
        "reference",
        "--out",
        tmp_path / "a.run",
    )
    assert "could not keep up" in done.stdout
    table = assert_each_value_is_its_own_frames(api.open_run(tmp_path / "a.run"))
    assert (len(table), table.fps, set(table.status)) == (30, 25, {"ok", "skipped"})


def test_stopping_ends_an_endless_stream_and_a_killed_one_can_be_closed(measure, tmp_path):
    control, out, killed = api.Control(), tmp_path / "a.run", tmp_path / "killed.run"

    class Operator(api.Listener):
        def frame_stored(self, captured):
            if captured.result.optical.frame == 10:
                for suffix in ("", "-wal"):
                    shutil.copy(f"{out}{suffix}", f"{killed}{suffix}")
                control.stop()

    summary = measure(cycle(MASKS), out, control=control, listener=Operator())
    assert summary.statuses == {"ok": 8, "skipped": 3}
    assert_each_value_is_its_own_frames(api.open_run(out))
    assert "unfinished" in api.open_run(killed).for_analysis()[1]
    assert measure(cycle(MASKS), killed, resume=True).statuses == summary.statuses


def test_a_frame_is_told_before_the_next_is_asked_for_and_checked_when_the_walker_leaves(
    measure, tmp_path
):
    heard = []

    class Display(api.Listener):
        def frame_stored(self, captured):
            heard.append(captured.result.optical.frame)

        def frames_verified(self, frames):
            heard.append(frames)

    def passing():
        for mask in (*MASKS[:2], *np.zeros_like(MASKS[:2])):
            heard.append("asked")
            yield mask

    measure(passing(), tmp_path / "a.run", listener=Display())
    assert heard == ["asked", 0, "asked", 1, "asked", 2, [0, 1], "asked", 3]


@pytest.fixture
def webcam(mocker):
    """It gives 30 pictures a second, and is then unplugged. They are their own masks."""
    camera, numbers = mocker.patch("cv2.VideoCapture").return_value, count()
    began_s = []

    def read():
        began_s.append(time.monotonic())
        time.sleep(max(0, began_s[0] + (number := next(numbers)) / 30 - time.monotonic()))
        return number < 20, MASKS[0]

    def live_frames(networks, pictures, name):
        return (Frame(0, name, picture) for _, picture in pictures)

    camera.read, camera.get.return_value = read, 30
    mocker.patch("gaitbench.bench.capture.live.find_weights")
    mocker.patch("gaitbench.analysis.video.networks.PoseNetworks")
    mocker.patch("gaitbench.analysis.video.live.live_frames", live_frames)
    return camera


def test_a_webcam_that_is_unplugged_leaves_a_closed_run(measure, webcam, tmp_path):
    with pytest.raises(api.DeviceError, match="camera 3 has stopped"):
        measure(api.open_live("3"), tmp_path / "a.run", method="reference")
    run = api.open_run(tmp_path / "a.run")
    assert (run.complete, run.header.source, run.header.fps) == (True, "camera 3", 30)
    assert run.optical().status_counts["skipped"] > 5
    assert webcam.release.called


def test_what_cannot_be_played_is_refused(short_walk, measure, tmp_path):
    with pytest.raises(api.InputError, match="no frame rate"):
        api.open_live(short_walk)
    with pytest.raises(api.InputError, match="pose model"):
        api.open_live(0)
    with pytest.raises(api.InputError, match="not a mask"):
        measure(iter(["a.png"]), tmp_path / "a.run")
