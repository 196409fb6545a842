"""A Basler camera on USB or GigE, through pypylon, with one software trigger per exposure."""

import time
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from gaitbench.config.units import Section
from gaitbench.drivers import basler_features as features
from gaitbench.drivers.errors import DeviceError, ExposureDropped, MissingExtra
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import DeviceInfo, Region
from gaitbench.drivers.watchdog import Watchdog

T = TypeVar("T")

TRANSPORT_LAYERS = {"usb": "BaslerUsb", "gige": "BaslerGigE"}
OPEN_TIMEOUT_S = 30.0
CALL_TIMEOUT_S = 5.0
TRIGGER_READY_TIMEOUT_MS = 2000
SURELY_READY_AFTER_S = 0.04
POLL_MS = 100
BUFFERS = 3
IN_USE_SIGNS = ("exclusively opened", "controlled by another application", "0xe1018006")


class BaslerOptions(Section):
    serial: str
    interface: Annotated[Literal["usb", "gige"], BeforeValidator(lambda v: str(v).lower())] = "usb"
    bits: Literal[8, 12] = 12
    black_level: float | None = None
    """In the camera's own unit. Unset, it is the factory's."""


class BaslerCamera:
    """The camera with one serial number on one of pylon's transport layers.

    No other layer is asked, since the GigE one broadcasts on the network. Every call into pylon
    has a deadline, since calls may hang once the cable is out.
    """

    def __init__(self, options: BaslerOptions, transport_layer: str) -> None:
        try:
            from pypylon import genicam, pylon
        except ImportError:
            raise MissingExtra(
                "The Basler camera needs pypylon: install gaitbench[basler]."
            ) from None
        self._pylon, self._genicam = pylon, genicam
        self._name = f"Basler camera {options.serial}"
        self._watchdog = Watchdog(
            f"{self._name} has stopped answering. Check its cable, then start again."
        )
        self.pylon_camera: Any = pylon.InstantCamera()
        self._closed = False
        self._idle_since_s: float | None = None
        """When the last picture came; None if grabbing has to start afresh."""
        try:
            self._call(lambda: self._open(options, transport_layer), OPEN_TIMEOUT_S)
        except BaseException:
            self.close()
            raise

    def set_region(self, region: Region) -> Region:
        def resize() -> Region:
            self.pylon_camera.StopGrabbing()  # The size is locked while grabbing.
            self._idle_since_s = None
            self._region = features.set_region(self.pylon_camera, self.sensor, region)
            return self._region

        return self._call(resize)

    def set_exposure(self, exposure_s: float) -> float:
        return self._call(lambda: features.set_exposure(self.pylon_camera, exposure_s))

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        counts = self._call(self._trigger_and_poll)
        deadline_s = time.monotonic() + timeout_s
        while counts is None:
            if time.monotonic() > deadline_s:
                raise ExposureDropped(f"{self._name} sent no picture within {timeout_s:.1f} s.")
            counts = self._call(self._poll)
        return counts

    def close(self) -> None:
        if self._closed:
            return
        try:
            if not self._watchdog.hung:
                self._call(self.pylon_camera.DestroyDevice)
        finally:
            self._closed = True
            self._watchdog.stop()

    def _call(self, call: Callable[[], T], timeout_s: float | None = None) -> T:
        """Run a call with a deadline, and put pylon's exceptions into words."""
        if self._closed:
            raise DeviceError(f"{self._name} is closed.")

        def explained() -> T:
            try:
                return call()
            except self._genicam.GenericException as error:
                self._require_connected()
                raise self._explain(error) from error

        return self._watchdog.run(explained, timeout_s or CALL_TIMEOUT_S)

    def _explain(self, error: Exception) -> DeviceError:
        if any(sign in str(error).lower() for sign in IN_USE_SIGNS):
            return DeviceError(
                f"{self._name} is open in another program. Close pylon Viewer, or whatever "
                "else uses the camera, and try again."
            )
        reason = str(error).partition(" : ")[0].rstrip(".")  # The rest names C++ sources.
        return DeviceError(f"{self._name} failed: {reason}. Check its cable and power.")

    def _require_connected(self) -> None:
        if self.pylon_camera.IsCameraDeviceRemoved():
            raise DeviceError(f"{self._name} was unplugged. Check its cable, then start again.")

    def _open(self, options: BaslerOptions, transport_layer: str) -> None:
        layer = self._pylon.TlFactory.GetInstance().CreateTl(transport_layer)
        listed = layer.EnumerateDevices() if layer else ()
        present = {device.GetSerialNumber(): device for device in listed}
        if options.serial not in present:
            found = ", ".join(f"{serial} ({d.GetModelName()})" for serial, d in present.items())
            raise DeviceError(
                f"{self._name} is not on {options.interface}. Cameras there: {found or 'none'}. "
                "Check its cable, camera.serial and camera.interface."
            )
        camera = self.pylon_camera
        camera.Attach(layer.CreateDevice(present[options.serial]))
        camera.Open()
        camera.MaxNumBuffer.Value = BUFFERS
        settings = features.configure(camera, options.bits, options.black_level)
        model = present[options.serial].GetModelName()
        self.info = DeviceInfo(f"Basler {model}", options.serial, details=settings)
        self.sensor = features.read_sensor(camera, options.bits)
        self._region = features.set_region(camera, self.sensor, self.sensor.whole)

    def _trigger_and_poll(self) -> NDArray[np.uint16] | None:
        camera, pylon = self.pylon_camera, self._pylon
        self._require_connected()
        idle_since_s, self._idle_since_s = self._idle_since_s, None
        if idle_since_s is None:  # An abandoned exposure must not arrive as this one.
            camera.StopGrabbing()
            camera.StartGrabbing(pylon.GrabStrategy_OneByOne)
        # Asking costs a millisecond, which a camera that has long been idle can be spared.
        if idle_since_s is None or time.monotonic() - idle_since_s < SURELY_READY_AFTER_S:
            self._await_readiness()
        for _ in range(camera.NumReadyBuffers.Value):  # Pictures that nobody asked for.
            camera.RetrieveResult(0, pylon.TimeoutHandling_Return).Release()
        camera.ExecuteSoftwareTrigger()
        return self._poll()

    def _await_readiness(self) -> None:
        camera = self.pylon_camera
        if camera.CanWaitForFrameTriggerReady() and not camera.WaitForFrameTriggerReady(
            TRIGGER_READY_TIMEOUT_MS, self._pylon.TimeoutHandling_Return
        ):
            raise ExposureDropped(f"{self._name} did not get ready for a trigger.")

    def _poll(self) -> NDArray[np.uint16] | None:
        """Wait briefly for the picture, so that Ctrl-C and an unplugged cable are soon noticed."""
        result = self.pylon_camera.RetrieveResult(POLL_MS, self._pylon.TimeoutHandling_Return)
        try:
            self._require_connected()
            if not result.IsValid():
                return None
            if not result.GrabSucceeded():
                reason = result.GetErrorDescription().rstrip(".") or "no reason given"
                raise ExposureDropped(f"{self._name} sent a damaged picture ({reason}).")
            counts = np.asarray(result.GetArray(), np.uint16)
        finally:
            result.Release()
        if counts.shape != (self._region.height, self._region.width):
            raise ExposureDropped(f"{self._name} sent a picture of the wrong size.")
        self._idle_since_s = time.monotonic()
        return counts


def open_camera(options: BaslerOptions, context: Context) -> BaslerCamera:
    return BaslerCamera(options, TRANSPORT_LAYERS[options.interface])


driver = Driver(camera=Factory(BaslerOptions, open_camera))
