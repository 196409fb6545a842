"""An 8-bit monochrome USB (UVC) camera, through OpenCV. It has no trigger, and runs freely."""

import math
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.config.units import Section
from gaitbench.drivers.cameras.linearity import COLOUR_REFUSAL
from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo, Region, Sensor
from gaitbench.drivers.vendor import VendorDevice, listed, needing_extra

EXPOSURE_RANGE_S = 2.0**-14, 0.5
LARGEST_SIDE_PX = 10_000
"""Asked for more than it has, a camera gives its whole sensor."""
SLOWEST_FPS = 5.0
MOST_CHROMA = 24
"""A monochrome camera's channels differ by less than this many counts."""
ABSENT = -1
LINEAR = {
    "gamma": (cv2.CAP_PROP_GAMMA, 100),
    "backlight compensation": (cv2.CAP_PROP_BACKLIGHT, 0),
}
LOWEST = {"gain": cv2.CAP_PROP_GAIN, "sharpness": cv2.CAP_PROP_SHARPNESS}
V4L2_MANUAL_EXPOSURE = 1


class UvcOptions(Section):
    port: str
    """The camera's name or path, as `doctor` lists it."""
    serial: str
    """Calibrations are filed under it. Few of these cameras tell their own."""


class UvcCamera(VendorDevice):
    def __init__(self, options: UvcOptions, context: Context) -> None:
        with needing_extra("uvc"):
            from cv2_enumerate_cameras import enumerate_cameras
        super().__init__(f"UVC camera {options.port}", (cv2.error, OSError))
        self._clock, self._video = context.clock, cv2.VideoCapture()
        self._direct_show = sys.platform == "win32"
        backend = cv2.CAP_DSHOW if self._direct_show else cv2.CAP_V4L2
        self._start(lambda: self._open(options, enumerate_cameras(backend)))

    def set_region(self, region: Region) -> Region:
        return self.sensor.whole

    def set_exposure(self, exposure_s: float) -> float:
        allowed_s = min(max(exposure_s, self.sensor.min_exposure_s), self.sensor.max_exposure_s)
        return self._call(lambda: self._set_exposure(allowed_s))

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        picture = self._call(self._fresh_picture, timeout_s)
        if picture.shape[:2] != (self.sensor.height, self.sensor.width):
            raise ExposureDropped(f"{self.name} sent a picture of the wrong size.")
        if picture.ndim == 2:
            return picture.astype(np.uint16)
        if cv2.absdiff(picture[..., 0], picture[..., 2]).max() > MOST_CHROMA:
            raise DeviceError(f"{self.name} {COLOUR_REFUSAL}")
        return picture[..., 1].astype(np.uint16)

    def _fresh_picture(self) -> NDArray[Any]:
        """Discard all that waits, and all that was being exposed, read out or sent meanwhile."""
        arrived = self._video.grab()
        fresh_at_s = self._clock.now_s() + self._exposure_s + 2 / self._fps
        while arrived and self._clock.now_s() < fresh_at_s:
            arrived = self._video.grab()
        arrived, picture = self._video.retrieve() if arrived else (False, np.empty(0))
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
        details = self._make_linear() | {"cameras found": found}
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
        video, sides = self._video, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        for side in sides:
            video.set(side, LARGEST_SIDE_PX)
        video.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        if video.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG"):
            raise DeviceError(
                f"{self.name} sends only JPEG, which spoils fringes. It does not suit."
            )
        self._fps = max(video.get(cv2.CAP_PROP_FPS), SLOWEST_FPS)
        return round(video.get(sides[0])), round(video.get(sides[1]))

    def _make_linear(self) -> dict[str, str]:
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
        return self._exposure_s

    def _release(self) -> None:
        self._video.release()


driver = Driver(camera=Factory(UvcOptions, UvcCamera))
