"""The `uvc` driver, against stand-ins for OpenCV's V4L2 and DirectShow back ends."""

import cv2
import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers.cameras import uvc
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.errors import DeviceError

pytest.importorskip("cv2_enumerate_cameras")

SHAPE = 48, 64


@pytest.fixture(
    params=[("linux", "MJPG", "GREY"), ("win32", "MJPG", "Y800")], ids=["v4l2", "dshow"]
)
def video(request, plug_in):
    return plug_in(*request.param)


def open_camera(video, port="ov9281", **keys):
    return uvc.UvcCamera(uvc.UvcOptions(port=port, serial="A17", **keys), video)


def test_contract(video):
    section = "camera={driver: uvc, pitch: 3 um, port: /dev/video7, serial: A17}"
    assert check_driver(load_profile("sim", [section]), "camera") == []


@pytest.mark.parametrize("idle_s", [0, 0.3, 0.71])
def test_an_exposure_begins_soon_after_it_is_asked_for(video, idle_s):
    camera, began = open_camera(video), []
    video.scene = lambda began_s: began.append(began_s) or np.zeros(SHAPE, np.uint8)
    for exposure_s in (0.5, 0.001, 0.001, 0.03, 0.125, 0.125, 0.001):
        longest_s = max(video.exposure_s(), camera.set_exposure(exposure_s))
        video.clock.sleep(idle_s)
        asked_s = video.clock.now_s()
        camera.expose(timeout_s=5)
        assert asked_s <= began[-1] < asked_s + 0.3 + 3 * max(longest_s, 0.2)


@pytest.mark.parametrize(
    ("platform", "formats"),
    [
        ("linux", ("MJPG", "GREY")),
        ("linux", ("MJPG", "YUYV")),
        ("linux", ("YUYV", "GREY")),
        ("win32", ("MJPG", "YUY2", "Y800")),
    ],
)
def test_every_level_arrives_in_the_best_format(plug_in, platform, formats):
    video, levels = plug_in(platform, *formats), np.resize(np.arange(256, dtype=np.uint8), SHAPE)
    video.scene = lambda began_s: levels
    camera = open_camera(video)
    assert np.array_equal(camera.expose(timeout_s=5), levels)
    assert video.format == camera.info.details["format"] == formats[-1]


def test_directshow_is_kept_from_the_jpeg_that_it_lists_first(plug_in):
    open_camera(video := plug_in("win32", "MJPG", "YUY2"))
    assert video.format == "YUY2"


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_camera_with_only_jpeg_is_refused(plug_in, platform):
    with pytest.raises(DeviceError, match="JPEG"):
        open_camera(plug_in(platform, "MJPG"))


@pytest.mark.parametrize(("platform", "name"), [("linux", "YUYV"), ("win32", "YUY2")])
def test_a_colour_camera_is_refused(plug_in, platform, name):
    video = plug_in(platform, name)
    video.chroma = 200
    with pytest.raises(DeviceError, match="colour"):
        open_camera(video).expose(timeout_s=5)


def test_settings_hold_or_else_are_refused(video):
    details = open_camera(video, black_level=16).info.details
    assert (details["gamma"], details["black level"]) == ("100", "16")
    with pytest.raises(DeviceError, match=r"camera\.black_level of 99"):
        open_camera(video, black_level=99)
    video.limits[cv2.CAP_PROP_EXPOSURE] = 1, 1
    with pytest.raises(DeviceError, match="no exposure time to set"):
        open_camera(video)
    video.limits[cv2.CAP_PROP_GAMMA] = 220, 220
    with pytest.raises(DeviceError, match="gamma is 220"):
        open_camera(video)


def test_missing_camera_lists_those_present(video):
    with pytest.raises(DeviceError, match=r"not there\. Cameras: /dev/video7 \(OV9281\)"):
        open_camera(video, "/dev/video0")
