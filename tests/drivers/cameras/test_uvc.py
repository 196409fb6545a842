"""The `uvc` driver, against a stand-in that runs freely and queues its pictures."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers.cameras import uvc
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.errors import DeviceError
from gaitbench.sim.clock import VirtualClock

pytest.importorskip("cv2_enumerate_cameras")

FRAME_S, QUEUE = 1 / 30, 4


class Video:
    """A picture holds, in hundredths of a second, when its exposure began."""

    def __init__(self, direct_show):
        self.clock, self.direct_show, self.tint = VirtualClock(0), direct_show, 0
        exposures = (-13, -1) if direct_show else (1, 5000)
        self.limits = {
            cv2.CAP_PROP_FRAME_WIDTH: (32, 64),
            cv2.CAP_PROP_FRAME_HEIGHT: (24, 48),
            cv2.CAP_PROP_EXPOSURE: exposures,
            cv2.CAP_PROP_GAMMA: (72, 500),
            cv2.CAP_PROP_AUTO_EXPOSURE: (1, 3),
            cv2.CAP_PROP_FPS: (30, 30),
        }
        self.values = {key: high for key, (_, high) in self.limits.items()}
        self.next_at_s, self.waiting = 0.0, []

    def open(self, index, backend):
        return True

    def release(self):
        pass

    def get(self, key):
        return self.values.get(key, -1)

    def set(self, key, value):
        if key in self.limits:
            self.values[key] = int(np.clip(value, *self.limits[key]))

    def grab(self):
        held = self.values[cv2.CAP_PROP_EXPOSURE]
        exposure_s = 2.0**held if self.direct_show else held / 1e4
        if not self.waiting:
            self.clock.sleep(max(self.next_at_s - self.clock.now_s(), 0) + 1e-9)
        while self.next_at_s <= self.clock.now_s():
            self.waiting = [*self.waiting, self.next_at_s - FRAME_S - exposure_s][:QUEUE]
            self.next_at_s += max(FRAME_S, exposure_s)
        self.began_s = self.waiting.pop(0)
        return True

    def retrieve(self):
        picture = np.full((48, 64, 3), int(100 * self.began_s) % 200, np.uint8)
        picture[..., 0] += self.tint
        return True, picture


@pytest.fixture(params=["linux", "win32"])
def video(request, mocker):
    stand_in = Video(direct_show=request.param == "win32")
    mocker.patch.object(uvc, "sys", SimpleNamespace(platform=request.param))
    mocker.patch("cv2.VideoCapture", return_value=stand_in)
    mocker.patch("gaitbench.drivers.opening.RealClock", return_value=stand_in.clock)
    camera = SimpleNamespace(name="OV9281", path="/dev/video7", index=7, backend=0)
    mocker.patch("cv2_enumerate_cameras.enumerate_cameras", return_value=[camera])
    return stand_in


def open_camera(video, port="ov9281"):
    return uvc.UvcCamera(uvc.UvcOptions(port=port, serial="A17"), video)


def test_contract(video):
    section = "camera={driver: uvc, pitch: 3 um, port: /dev/video7, serial: A17}"
    assert check_driver(load_profile("sim", [section]), "camera") == []


@pytest.mark.parametrize("exposure_s", [0.001, 0.03, 0.125])
@pytest.mark.parametrize("idle_s", [0.3, 0.71])
def test_an_exposure_begins_after_it_is_asked_for(video, exposure_s, idle_s):
    camera = open_camera(video)
    camera.set_exposure(exposure_s)
    video.clock.sleep(idle_s)
    assert idle_s <= camera.expose(timeout_s=5)[0, 0] / 100 < idle_s + 0.2


def test_gamma_is_set_or_else_refused(video):
    assert open_camera(video).info.details["gamma"] == "100"
    video.limits[cv2.CAP_PROP_GAMMA] = 220, 220
    with pytest.raises(DeviceError, match="gamma is 220"):
        open_camera(video)


def test_cameras_that_cannot_measure_are_refused(video):
    video.tint = 40
    with pytest.raises(DeviceError, match="colour"):
        open_camera(video).expose(timeout_s=5)
    video.limits[cv2.CAP_PROP_EXPOSURE] = 1, 1
    with pytest.raises(DeviceError, match="no exposure time to set"):
        open_camera(video)
    video.values[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"MJPG")
    with pytest.raises(DeviceError, match="JPEG"):
        open_camera(video)


def test_missing_camera_lists_those_present(video):
    with pytest.raises(DeviceError, match=r"not there\. Cameras: /dev/video7 \(OV9281\)"):
        open_camera(video, "/dev/video0")
