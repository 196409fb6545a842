"""An 8-bit monochrome USB (UVC) camera, through OpenCV. It has no trigger, and runs freely."""

import math
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.config.units import Section
from gaitbench.drivers.cameras.linear_settings import COLOUR_REFUSAL
from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo, Region, Sensor
from gaitbench.drivers.vendor import VendorDevice, listed, needing_extra

EXPOSURE_RANGE_S = 2.0**-14, 0.5
"""The times that are tried. DirectShow gives up on a picture after one second."""
LARGEST_SIDE_PX = 10_000
"""Asked for more than it has, a camera gives its whole sensor."""
SLOWEST_FPS = 5.0
"""Assumed if the camera states no rate, as under DirectShow. Too high a rate lets in old pictures.
"""
MOST_CHROMA = 24
"""A monochrome camera's channels differ by less than this many counts."""
FORMATS = {
    cv2.CAP_V4L2: ("GREY", "YUYV", "UYVY", "Y16 "),
    cv2.CAP_DSHOW: ("Y800", "GREY", "Y8  ", "YUY2", "UYVY"),
}
"""The uncompressed formats, best first. Left to itself, OpenCV prefers JPEG to some of them."""
COMPRESSED = ("MJPG", "JPEG", "H264")
LUMA_BYTE = {"YUYV": 0, "UYVY": 1}
"""Which of a pixel's two bytes is its brightness."""
ABSENT = -1
LINEAR = {
    "gamma": (cv2.CAP_PROP_GAMMA, 100),
    "backlight compensation": (cv2.CAP_PROP_BACKLIGHT, 0),
}
LOWEST = {"gain": cv2.CAP_PROP_GAIN, "sharpness": cv2.CAP_PROP_SHARPNESS}
V4L2_MANUAL_EXPOSURE = 1


class UvcOptions(Section):
    """The profile's keys for a `uvc` camera."""

    port: str
    """The camera's name or path, as `doctor` lists it."""
    serial: str
    """Calibrations are filed under it. Few of these cameras tell their own."""
    black_level: int | None = None
    """The offset that UVC calls brightness, in the camera's own unit. Unset, it is left alone."""


class UvcCamera(VendorDevice):
    """Uses OpenCV's DirectShow back end on Windows, and its V4L2 one elsewhere."""

    def __init__(self, options: UvcOptions, context: Context) -> None:
        with needing_extra("uvc"):
            from cv2_enumerate_cameras import enumerate_cameras
        super().__init__(f"UVC camera {options.port}", (cv2.error, OSError))
        self._clock, self._video = context.clock, cv2.VideoCapture()
        self._direct_show = sys.platform == "win32"
        self._backend = cv2.CAP_DSHOW if self._direct_show else cv2.CAP_V4L2
        self._in_flight_s = 0.0
        """The longest exposure time that a picture now on its way may have."""
        self._start(lambda: self._open(options, enumerate_cameras(self._backend)))

    def set_region(self, region: Region) -> Region:
        return self.sensor.whole

    def set_exposure(self, exposure_s: float) -> float:
        allowed_s = min(max(exposure_s, self.sensor.min_exposure_s), self.sensor.max_exposure_s)
        return self._call(lambda: self._set_exposure(allowed_s))

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        picture = self._call(self._fresh_picture, timeout_s + self._in_flight_s)
        shape = self.sensor.height, self.sensor.width
        if picture.shape == shape:
            return picture.astype(np.uint16)
        if picture.shape == (*shape, 3):
            counts, chroma = picture[..., 1], cv2.absdiff(picture[..., 0], picture[..., 2])
        elif self._format in LUMA_BYTE and picture.size == 2 * math.prod(shape):
            pairs, luma = picture.reshape(*shape, 2), LUMA_BYTE[self._format]
            counts, chroma = pairs[..., luma], 2 * abs(pairs[..., 1 - luma].astype(np.int16) - 128)
        else:
            raise ExposureDropped(f"{self.name} sent a picture of the wrong size.")
        if chroma.max() > MOST_CHROMA:
            raise DeviceError(f"{self.name} {COLOUR_REFUSAL}")
        return counts.astype(np.uint16)

    def _fresh_picture(self) -> NDArray[Any]:
        """Discard all that waits, and all that was being exposed, read out or sent meanwhile.

        Each picture must be retrieved: DirectShow's `grab` discards nothing, and the first picture
        to arrive after a `retrieve` is kept until the next. So the picture that counts is the one
        after a retrieval that was late enough.
        """
        self._next_picture()
        flushed_at_s = self._clock.now_s() + self._in_flight_s + 1 / self._fps
        while self._clock.now_s() < flushed_at_s:
            self._next_picture()
        self._in_flight_s = self._exposure_s
        return self._next_picture()

    def _next_picture(self) -> NDArray[Any]:
        arrived, picture = self._video.retrieve() if self._video.grab() else (False, np.empty(0))
        if not arrived:
            raise ExposureDropped(f"{self.name} sent no picture.")
        return picture

    def _open(self, options: UvcOptions, present: list[Any]) -> None:
        found = listed({camera.path: camera.name for camera in present})
        names = options.port.casefold(), str(Path(options.port).resolve()).casefold()
        named = [one for one in present if {one.name.casefold(), one.path.casefold()} & {*names}]
        if len(named) != 1:
            raise DeviceError(
                f"{self.name} is {'ambiguous' if named else 'not there'}. Cameras: {found}. "
                "Check its cable, and set camera.port to a name or path that only it has."
            )
        if not self._video.open(named[0].index, named[0].backend):
            raise DeviceError(f"{self.name} does not open. Close the program that uses it.")
        width, height = self._choose_format()
        details = self._make_linear(options) | {"format": self._format, "cameras found": found}
        self.info = DeviceInfo(named[0].name, options.serial, details=details)
        # Its limits cannot be asked for, and a time beyond them may be ignored.
        steps = round(math.log2(EXPOSURE_RANGE_S[1] / EXPOSURE_RANGE_S[0])) + 1
        held_s = [
            self._set_exposure(asked) for asked in np.geomspace(*EXPOSURE_RANGE_S, steps)[::-1]
        ]
        if min(held_s) == max(held_s):
            raise DeviceError(f"{self.name} has no exposure time to set. It does not suit.")
        self.sensor = Sensor(width, height, 8, min(held_s), max(held_s))

    def _choose_format(self) -> tuple[int, int]:
        """Choose the whole sensor in an uncompressed format, and return its width and height.

        The size goes first, since DirectShow forgets the format when asked for a size that does
        not exist, and then misreports it. Both back ends fall back on another format in silence.
        """
        video, sides = self._video, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        for side in sides:
            video.set(side, LARGEST_SIDE_PX)
        for wanted in FORMATS[self._backend]:
            video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*wanted))
            code = int(video.get(cv2.CAP_PROP_FOURCC)) % 2**32
            self._format = code.to_bytes(4, "little").decode("ascii", "replace")
            if self._format == wanted:
                break
        if self._format in COMPRESSED:
            raise DeviceError(
                f"{self.name} sends its whole sensor only as JPEG or video ({self._format}), "
                "which spoils fringes. It does not suit."
            )
        if self._format in LUMA_BYTE and not self._direct_show:
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # That would clip under 16 and over 235.
        video.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        self._fps = max(video.get(cv2.CAP_PROP_FPS), SLOWEST_FPS)
        return round(video.get(sides[0])), round(video.get(sides[1]))

    def _make_linear(self, options: UvcOptions) -> dict[str, str]:
        wanted = dict(LINEAR)
        if not self._direct_show:  # There, setting an exposure time makes it manual.
            wanted["exposure mode"] = cv2.CAP_PROP_AUTO_EXPOSURE, V4L2_MANUAL_EXPOSURE
        read_back = {}
        for name, (key, value) in wanted.items():
            self._video.set(key, value)
            read_back[name] = self._video.get(key)
            if read_back[name] not in (value, ABSENT):
                raise DeviceError(
                    f"{self.name}'s {name} is {read_back[name]:g} and will not become {value}, so "
                    "its counts would not be proportional to light. It does not suit."
                )
        if options.black_level is not None:
            self._video.set(cv2.CAP_PROP_BRIGHTNESS, options.black_level)
            if self._video.get(cv2.CAP_PROP_BRIGHTNESS) != options.black_level:
                raise DeviceError(
                    f"{self.name} does not take a camera.black_level of {options.black_level}."
                )
        read_back["black level"] = self._video.get(cv2.CAP_PROP_BRIGHTNESS)
        for name, key in LOWEST.items():
            self._video.set(key, 0)
            read_back[name] = self._video.get(key)
        return {name: f"{value:g}" for name, value in read_back.items() if value != ABSENT}

    def _set_exposure(self, asked_s: float) -> float:
        """DirectShow counts in powers of two of a second, and V4L2 in 100 µs."""
        ticks = round(math.log2(asked_s)) if self._direct_show else max(round(asked_s * 1e4), 1)
        self._video.set(cv2.CAP_PROP_EXPOSURE, ticks)
        held = self._video.get(cv2.CAP_PROP_EXPOSURE)
        self._exposure_s = 2.0**held if self._direct_show else held / 1e4
        self._in_flight_s = max(self._in_flight_s, self._exposure_s)
        return self._exposure_s

    def _release(self) -> None:
        self._video.release()


driver = Driver(camera=Factory(UvcOptions, UvcCamera))
