"""A free-running UVC camera behind OpenCV's two back ends, which behave as their sources do.

`V4l2` follows `cap_v4l.cpp`, and `DirectShow` follows `cap_dshow.cpp`, in OpenCV 4's `videoio`.
"""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gaitbench.sim.clock import VirtualClock

FRAME_S, SHAPE = 1 / 30, (48, 64)
WIDTH, HEIGHT, FOURCC = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FOURCC


def code_of(name):
    return cv2.VideoWriter.fourcc(*name)


class Camera:
    """`scene` gives the picture of an exposure that began at some time."""

    def __init__(self, formats):
        self.clock, self.formats, self.format, self.chroma = VirtualClock(0), formats, None, 128
        self.scene = lambda began_s: np.full(SHAPE, int(100 * began_s) % 200 + 20, np.uint8)
        self.limits = {
            cv2.CAP_PROP_EXPOSURE: self.exposure_limits,
            cv2.CAP_PROP_GAMMA: (72, 500),
            cv2.CAP_PROP_AUTO_EXPOSURE: (1, 3),
            cv2.CAP_PROP_BRIGHTNESS: (-64, 64),
        }
        self.values = {key: high for key, (_, high) in self.limits.items()}
        self.size, self.asked, self.waiting = (24, 32), {}, []
        self.converts, self.began_s, self.arrives_s = True, 0.0, 0.0

    def release(self):
        pass

    def get(self, key):
        return ({WIDTH: self.size[1], HEIGHT: self.size[0]} | self.values).get(key, -1)

    def set(self, key, value):
        self.receive()
        if key in self.limits:
            self.values[key] = int(np.clip(value, *self.limits[key]))
        return key in self.limits

    def negotiate(self, value):
        asked = [name for name in self.formats if code_of(name) == value]
        self.format = next(name for name in (*asked, *self.TRY_ORDER) if name in self.formats)
        self.values[FOURCC] = code_of(self.format)

    def receive(self):
        """Pictures arrive a frame after their exposure ends. Those that find no room are lost."""
        while self.arrives_s <= self.clock.now_s():
            self.waiting = [*self.waiting, self.began_s][: self.room]
            self.began_s += max(FRAME_S, self.arrives_s - FRAME_S - self.began_s)
            self.arrives_s = self.began_s + self.exposure_s() + FRAME_S

    def take(self):
        self.receive()
        if not self.waiting:
            self.clock.sleep(self.arrives_s - self.clock.now_s() + 1e-9)
            self.receive()
        return self.scene(self.waiting.pop(0))

    def as_yuyv(self, luma):
        return np.dstack([luma, np.full_like(luma, self.chroma)])


class V4l2(Camera):
    """`grab` takes the oldest of a queue. An unknown format gives way to OpenCV's own choice."""

    exposure_limits, room = (1, 5000), 4
    TRY_ORDER = ("BGR3", "YUYV", "UYVY", "MJPG", "Y16 ", "GREY")

    def exposure_s(self):
        return self.values[cv2.CAP_PROP_EXPOSURE] / 1e4

    def open(self, index, backend):
        self.values[cv2.CAP_PROP_FPS] = 30
        return self.set(FOURCC, 0)

    def set(self, key, value):
        if key == FOURCC:
            self.negotiate(value)
        elif key in (WIDTH, HEIGHT):
            self.asked[key] = value
            self.size = SHAPE if len(self.asked) == 2 else self.size
        elif key == cv2.CAP_PROP_CONVERT_RGB:
            self.converts = bool(value)
        else:  # The buffer size is a wish, which a kernel's driver may round up.
            return super().set(key, value)
        return True

    def grab(self):
        self.luma = self.take()
        return True

    def retrieve(self):
        if self.format != "YUYV":
            return True, cv2.cvtColor(self.luma, cv2.COLOR_GRAY2BGR) if self.converts else self.luma
        raw = self.as_yuyv(self.luma)
        return True, cv2.cvtColor(raw, cv2.COLOR_YUV2BGR_YUYV) if self.converts else raw


class DirectShow(Camera):
    """`grab` does nothing. One slot keeps the first picture that arrives after a `retrieve`."""

    exposure_limits, room = (-13, -1), 1
    TRY_ORDER = ("YUY2", "Y800", "MJPG")

    def exposure_s(self):
        return 2.0 ** self.values[cv2.CAP_PROP_EXPOSURE]

    def open(self, index, backend):
        self.values |= {cv2.CAP_PROP_FPS: 0, FOURCC: 0xE436EB7D}  # RGB24, whatever is in use.
        self.format = self.formats[0]
        return True

    def set(self, key, value):
        if key == FOURCC:
            self.negotiate(value)
        elif key in (WIDTH, HEIGHT):
            self.asked[key] = value
            if len(self.asked) == 2:  # The nearest size comes in the first format listed.
                self.size, self.asked = SHAPE, {}
                self.open(0, 0)
        else:
            return super().set(key, value)
        return True

    def grab(self):
        return True

    def retrieve(self):
        luma = self.take()
        if self.format == "Y800":
            return True, luma
        return True, cv2.cvtColor(self.as_yuyv(luma), cv2.COLOR_YUV2BGR_YUYV)


@pytest.fixture
def plug_in(mocker):
    """Put a camera that offers some formats behind the back end of `linux` or `win32`."""

    def plug(platform, *formats):
        video = {"linux": V4l2, "win32": DirectShow}[platform](formats)
        mocker.patch("gaitbench.drivers.cameras.uvc.sys", SimpleNamespace(platform=platform))
        mocker.patch("cv2.VideoCapture", return_value=video)
        mocker.patch("gaitbench.drivers.opening.RealClock", return_value=video.clock)
        camera = SimpleNamespace(name="OV9281", path="/dev/video7", index=7, backend=0)
        mocker.patch("cv2_enumerate_cameras.enumerate_cameras", return_value=[camera])
        return video

    return plug
