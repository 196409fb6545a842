"""A Basler camera on USB or GigE, through pypylon."""

import time
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from gaitbench.drivers.cameras.sfnc_camera import POLL_S, SfncCamera
from gaitbench.drivers.cameras.sfnc_features import SfncOptions
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.vendor import listed, needing_extra

TRANSPORT_LAYERS = {"usb": "BaslerUsb", "gige": "BaslerGigE"}
TRIGGER_READY_TIMEOUT_MS = 2000
"""A camera that has not said by then that it is ready never will, and is not asked again."""
SURELY_READY_AFTER_S = 0.04
"""Longer than a readout. A shorter time would risk a lost trigger, and a longer one costs 1 ms."""
BUFFERS = 3
"""One picture is in flight at a time. The others take strays, which are discarded."""
IN_USE_SIGNS = ("exclusively opened", "controlled by another application", "0xe1018006")


class BaslerOptions(SfncOptions):
    """The profile's keys for a `basler` camera."""

    interface: Annotated[Literal["usb", "gige"], BeforeValidator(lambda v: str(v).lower())] = "usb"


class BaslerCamera(SfncCamera):
    """The camera with one serial number on one of pylon's transport layers.

    No other layer is asked, since the GigE one broadcasts on the network.
    """

    def __init__(self, options: BaslerOptions, transport_layer: str) -> None:
        with needing_extra("basler"):
            from pypylon import genicam, pylon
        super().__init__(f"Basler camera {options.serial}", (genicam.GenericException,))
        self._pylon = pylon
        self.pylon_camera: Any = pylon.InstantCamera()
        self._tells_readiness = True
        self._start(lambda: self._open(options, transport_layer))

    def _open(self, options: BaslerOptions, transport_layer: str) -> None:
        layer = self._pylon.TlFactory.GetInstance().CreateTl(transport_layer)
        present = {
            one.GetSerialNumber(): one for one in (layer.EnumerateDevices() if layer else ())
        }
        models = {serial: device.GetModelName() for serial, device in present.items()}
        if options.serial not in present:
            raise DeviceError(
                f"{self.name} is not on {options.interface}. Cameras there: {listed(models)}. "
                "Check its cable, camera.serial and camera.interface."
            )
        camera = self.pylon_camera
        camera.Attach(layer.CreateDevice(present[options.serial]))
        camera.Open()
        camera.MaxNumBuffer.Value = BUFFERS
        self._configure(camera, options, f"Basler {models[options.serial]}", listed(models))

    def _release(self) -> None:
        self.pylon_camera.DestroyDevice()

    def _explain(self, error: Exception) -> DeviceError:
        self._require_connected()
        if any(sign in str(error).lower() for sign in IN_USE_SIGNS):
            return DeviceError(
                f"{self.name} is open in another program. Close pylon Viewer, or whatever "
                "else uses the camera, and try again."
            )
        return super()._explain(error)

    def _require_connected(self) -> None:
        if self.pylon_camera.IsCameraDeviceRemoved():
            raise DeviceError(f"{self.name} was unplugged. Check its cable, then start again.")

    def _start_stream(self) -> None:
        self.pylon_camera.StartGrabbing(self._pylon.GrabStrategy_OneByOne)

    def _stop_stream(self) -> None:
        self.pylon_camera.StopGrabbing()

    def _trigger(self, idle_s: float) -> None:
        camera = self.pylon_camera
        self._require_connected()
        # Asking costs a millisecond, which a camera that has long been idle can be spared.
        if idle_s < SURELY_READY_AFTER_S:
            self._await_readiness(SURELY_READY_AFTER_S - idle_s)
        for _ in range(camera.NumReadyBuffers.Value):
            camera.RetrieveResult(0, self._pylon.TimeoutHandling_Return).Release()
        camera.ExecuteSoftwareTrigger()

    def _await_readiness(self, surely_in_s: float) -> None:
        """Some cameras offer to say when they are ready, and never do."""
        camera = self.pylon_camera
        if not self._tells_readiness:
            time.sleep(surely_in_s)
        elif camera.CanWaitForFrameTriggerReady():
            self._tells_readiness = camera.WaitForFrameTriggerReady(
                TRIGGER_READY_TIMEOUT_MS, self._pylon.TimeoutHandling_Return
            )

    def _poll(self) -> NDArray[np.uint16] | None:
        wait_ms = round(1000 * POLL_S)
        result = self.pylon_camera.RetrieveResult(wait_ms, self._pylon.TimeoutHandling_Return)
        try:
            self._require_connected()
            if not result.IsValid():
                return None
            if not result.GrabSucceeded():
                raise self._damaged(result.GetErrorDescription().rstrip(".") or "no reason given")
            return np.asarray(result.GetArray(), np.uint16)
        finally:
            result.Release()


def open_camera(options: BaslerOptions, context: Context) -> BaslerCamera:
    """Open the camera on the transport layer of `options.interface`."""
    return BaslerCamera(options, TRANSPORT_LAYERS[options.interface])


driver = Driver(camera=Factory(BaslerOptions, open_camera))
