"""The window as a whole."""

import pytest

from gaitbench.bench.api.capturing import load_queue
from gaitbench.bench.runs.integrity import find_damage
from gaitbench.bench.runs.reader import open_run

pytestmark = pytest.mark.slow


def test_every_view_fits_a_small_screen(operator):
    window = operator.window
    window.banner.alarm("A long message. " * 200, {"Reconnect": int})
    for tab in range(window.tabs.count()):
        window.tabs.setCurrentIndex(tab)
        operator.qtbot.wait(30)
        assert (window.width(), window.height()) == (1366, 768)
    window.banner.hide()
    for view in (window.align, window.calibrate, window.live, window.review.frame):
        operator.go(window.review if view is window.review.frame else view)
        assert operator.cut_off() == []
        assert min(view.fourier.view.size().toTuple()) >= 300


def test_closing_mid_capture_loses_neither_frames_nor_the_queue(calibrated, long_walk, short_walk):
    walk = calibrated.start_capture(long_walk, short_walk)
    calibrated.type(calibrated.go(calibrated.window.capture).fields["subject"], "Di")
    calibrated.until(lambda: walk.done > 10)
    seen = walk.done
    calibrated.close()
    run = open_run(walk.run)
    assert run.closed
    assert find_damage(run) is None
    assert seen <= run.stored_frames < 200

    first, second = load_queue()
    assert (first.state, first.run) == ("stopped", walk.run)
    assert (second.state, second.labels.subject) == ("waiting", "Di")
