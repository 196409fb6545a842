"""A camera with GenICam's standard features, and one software trigger for each exposure."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.cameras import sfnc_features as features
from gaitbench.drivers.errors import ExposureDropped
from gaitbench.drivers.protocols import DeviceInfo, Region
from gaitbench.drivers.vendor import VendorDevice

POLL_S = 0.1
"""Waits are this short, so that Ctrl-C and an unplugged cable are soon noticed."""


class SfncCamera(VendorDevice):
    """A driver adds how to find the camera, and how to start, trigger, poll and stop its stream."""

    _idle_since_s: float | None = None
    """When the last picture came; None if the stream has to start afresh."""

    def set_region(self, region: Region) -> Region:
        def resize() -> Region:
            self._stop_stream()  # The size is locked meanwhile.
            self._idle_since_s = None
            self._region = features.set_region(self._features, self.sensor, region)
            return self._region

        return self._call(resize)

    def set_exposure(self, exposure_s: float) -> float:
        return self._call(lambda: features.set_exposure(self._features, exposure_s))

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        if self.info.details["TriggerSelector"] == "ReadOutStart":
            self._picture(timeout_s)  # That trigger ends an exposure, which began before the call.
        return self._picture(timeout_s)

    def _picture(self, timeout_s: float) -> NDArray[np.uint16]:
        counts = self._call(self._trigger_and_poll)
        deadline_s = time.monotonic() + timeout_s
        while counts is None:
            if time.monotonic() > deadline_s:
                raise ExposureDropped(f"{self.name} sent no picture within {timeout_s:.1f} s.")
            counts = self._call(self._poll)
        if counts.shape != (self._region.height, self._region.width):
            raise ExposureDropped(f"{self.name} sent a picture of the wrong size.")
        self._idle_since_s = time.monotonic()
        return counts

    def _configure(self, nodes: Any, options: features.SfncOptions, model: str, found: str) -> None:
        self._features = nodes
        settings = features.configure(nodes, options) | {"cameras found": found}
        self.info = DeviceInfo(model, options.serial, details=settings)
        self.sensor = features.read_sensor(nodes, options.bits)
        self._region = features.set_region(nodes, self.sensor, self.sensor.whole)

    def _damaged(self, reason: str) -> ExposureDropped:
        tuning = " Raise camera.packet_delay, or lower camera.packet_size."
        advice = tuning if features.is_gige(self._features) else ""
        return ExposureDropped(f"{self.name} sent a damaged picture ({reason}).{advice}")

    def _trigger_and_poll(self) -> NDArray[np.uint16] | None:
        idle_since_s, self._idle_since_s = self._idle_since_s, None
        if idle_since_s is None:  # An abandoned exposure must not arrive as this one.
            self._stop_stream()
            self._start_stream()
        self._trigger(0.0 if idle_since_s is None else time.monotonic() - idle_since_s)
        return self._poll()

    def _start_stream(self) -> None:
        raise NotImplementedError

    def _stop_stream(self) -> None:
        raise NotImplementedError

    def _trigger(self, idle_s: float) -> None:
        """Discard the pictures that nobody asked for, and then ask for one."""
        raise NotImplementedError

    def _poll(self) -> NDArray[np.uint16] | None:
        """Wait `POLL_S` for the picture."""
        raise NotImplementedError
