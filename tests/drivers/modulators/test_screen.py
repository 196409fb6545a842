"""The screen SLM on a two-monitor X server, whose frame buffer says what is really shown."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.errors import DeviceError, DeviceReplyError, DeviceTimeout
from gaitbench.drivers.modulators.screen import ScreenOptions, ScreenSlm
from gaitbench.sim.emulators.screen import PROGRAMS, virtual_desktop

pytest.importorskip("PySide6")
pytestmark = pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="needs Xvfb, xrandr")

SHAPE = (151, 203)
NOISE = np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)


@pytest.fixture
def desktop():
    with virtual_desktop(SHAPE, dpi=144) as desktop:
        yield desktop


def open_slm(desktop, screen="SLM", **options):
    options = ScreenOptions(screen=screen, display=desktop.display, keep_awake=False, **options)
    return closing(ScreenSlm(options, None))


def assert_exact(desktop):
    random = np.random.default_rng(1)
    grey = random.integers(0, 256, desktop.read_slm().shape, np.uint8)
    with open_slm(desktop) as slm:
        for _ in range(20):
            slm.show(grey, timeout_s=5)
            assert (desktop.slm_pixels == grey[..., None]).all()
            top, left, height, width = random.integers(0, 150, 4)
            grey[top : top + height, left : left + width] += 37
        assert not desktop.main_pixels.any()


def test_contract(desktop, monkeypatch):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")  # Leave the real screensaver alone.
    keys = f"{{driver: screen, screen: SLM, display: '{desktop.display}', pitch: 32 um}}"
    profile = load_profile("hardware", [f"slm={keys}"])
    assert check_driver(profile, "slm") == []


@pytest.mark.parametrize(
    ("variable", "value"),
    [("QT_SCALE_FACTOR", "1.25"), ("QT_SCREEN_SCALE_FACTORS", "2;1.5")],
)
def test_every_pixel_is_in_place_when_show_returns_under_any_scaling(
    desktop, monkeypatch, variable, value
):
    monkeypatch.setenv(variable, value)
    assert_exact(desktop)


@pytest.mark.parametrize("ratio", ["1.5", "2"])
def test_scaling_that_cannot_be_switched_off_is_exact_too(monkeypatch, ratio):
    monkeypatch.setattr("gaitbench.drivers.modulators.screen.SCALING_VARIABLES", ())
    monkeypatch.setenv("QT_SCALE_FACTOR", ratio)
    with virtual_desktop((150, 198)) as desktop:
        assert_exact(desktop)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"screen": "2"}, r"not there.*MAIN \(640x151, primary\), SLM \(203x151\)"),
        ({"screen": "MAIN"}, "primary screen"),
        ({"resolution": "1024 × 768"}, "not at the panel's 1024x768"),
    ],
)
def test_wrong_screen_is_refused(desktop, options, message):
    with pytest.raises(DeviceError, match=message):
        open_slm(desktop, **options)


def test_mirrored_screen_is_refused(desktop):
    desktop.set_monitor("COPY", 0, 600, 151)
    with pytest.raises(DeviceError, match="mirrors another"):
        open_slm(desktop, "COPY")


@pytest.mark.parametrize("comes_back_smaller", [False, True])
def test_lost_screen_is_an_error_and_the_pattern_stays_off_the_operators(
    desktop, comes_back_smaller
):
    with open_slm(desktop) as slm:
        slm.show(NOISE, timeout_s=5)
        desktop.unplug("SLM")
        if comes_back_smaller:
            desktop.set_monitor("SLM", 640, 100, 100)
        with pytest.raises(DeviceError, match="SLM was unplugged or changed"):
            slm.show(NOISE, timeout_s=5)
        assert not desktop.main_pixels.any()


@pytest.mark.parametrize(
    ("mishap", "error", "message"),
    [("SIGKILL", DeviceError, "has gone"), ("SIGSTOP", DeviceTimeout, "stopped answering")],
)
def test_dead_or_frozen_window_is_an_error_and_still_closes(
    desktop, mocker, mishap, error, message
):
    start = mocker.spy(subprocess, "Popen")
    with open_slm(desktop) as slm:
        os.kill(start.spy_return.pid, getattr(signal, mishap))
        with pytest.raises(error, match=f"SLM's window .*{message}"):
            slm.show(NOISE, timeout_s=0.5)
    assert start.spy_return.poll() is not None


@pytest.mark.parametrize("reply", ['{"number": 0, "scr', "\\xff\\x00", '{"number": 7}'])
def test_garbled_partial_or_unasked_reply_is_an_error(mocker, reply):
    start = subprocess.Popen
    impostor = [sys.executable, "-c", f"import os; os.write(1, b'{reply}')"]
    mocker.patch("subprocess.Popen", lambda command, **options: start(impostor, **options))
    with pytest.raises(DeviceReplyError, match="SLM's window"):
        ScreenSlm(ScreenOptions(screen="SLM"), None)


def test_screens_that_windows_duplicates_are_refused(desktop):
    desktop.set_monitor("DELL|LC2012", 800, 600, 151)
    with pytest.raises(DeviceError, match="mirrors another"):
        open_slm(desktop, "LC2012")
