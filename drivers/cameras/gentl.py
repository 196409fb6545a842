"""The `genicam` driver: any maker's camera, through its GenTL producer and Harvester."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.cameras.pixel_formats import unpacked
from gaitbench.drivers.cameras.sfnc_camera import POLL_S, SfncCamera
from gaitbench.drivers.cameras.sfnc_features import SfncOptions
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.vendor import listed, needing_extra

# Harvester's own logger prints a traceback for each error, which this driver puts into words.
_LOG = logging.getLogger(__name__)
_LOG.addHandler(logging.NullHandler())


class GenTlOptions(SfncOptions):
    """The profile's keys for a `genicam` camera."""

    producer: str
    """The maker's `.cti` file. No other is loaded, since some search the network."""


class GenTlCamera(SfncCamera):
    """The camera with one serial number, among those that one producer finds."""

    def __init__(self, options: GenTlOptions, context: Context) -> None:
        with needing_extra("genicam"):
            from genicam import genapi, gentl
            from harvesters import core
        failures = genapi.GenericException, gentl.GenericException, OSError
        super().__init__(f"GenICam camera {options.serial}", failures)
        self._in_use = gentl.AccessDeniedException, gentl.ResourceInUseException
        self._not_told = gentl.GenericException
        self._harvester = core.Harvester(logger=_LOG)
        self._incomplete: list[object] = []
        self._start(lambda: self._open(options, core, genapi))

    def _open(self, options: GenTlOptions, core: Any, genapi: Any) -> None:
        producer = Path(options.producer).expanduser().absolute()
        try:
            self._harvester.add_file(str(producer), check_existence=True, check_validity=True)
        except OSError as error:
            raise DeviceError(
                f"{producer} is not a producer that loads. Install the software of the camera's "
                "maker, and set camera.producer to its .cti file, in GENICAM_GENTL64_PATH."
            ) from error
        self._harvester.update()
        present = {device.serial_number: device for device in self._harvester.device_info_list}
        models = {serial: f"{one.vendor} {one.model}" for serial, one in present.items()}
        if options.serial not in present:
            raise DeviceError(
                f"{self.name} is not there. {producer.name} finds: {listed(models)}. "
                "Check its cable, camera.serial and camera.producer."
            )
        self._stream = stream = self._harvester.create(present[options.serial])
        incomplete = self._incomplete

        class NoteIncomplete(core.Callback):
            def emit(self, context: object = None) -> None:
                incomplete.append(context)

        stream.add_callback(stream.Events.INCOMPLETE_BUFFER, NoteIncomplete())
        nodes = _Nodes(stream.remote_device.node_map, genapi)
        self._configure(nodes, options, models[options.serial], listed(models))

    def _release(self) -> None:
        self._harvester.reset()

    def _explain(self, error: Exception) -> DeviceError:
        if isinstance(error, self._in_use):
            return DeviceError(f"{self.name} is open in another program. Close its maker's viewer.")
        return super()._explain(error)

    def _start_stream(self) -> None:
        self._stream.start()

    def _stop_stream(self) -> None:
        self._stream.stop()

    def _trigger(self, idle_s: float) -> None:
        for _ in range(self._stream.data_streams[0].num_awaiting_delivery):
            if buffer := self._stream.try_fetch(timeout=POLL_S, is_raw=True):
                buffer.parent.queue_buffer(buffer)
        self._incomplete.clear()
        self._features.TriggerSoftware.Execute()

    def _poll(self) -> NDArray[np.uint16] | None:
        buffer = self._stream.try_fetch(timeout=POLL_S, is_raw=True)
        if buffer is None:
            if self._incomplete:
                raise self._damaged("it was incomplete")
            return None
        try:
            height = self._told(buffer, "height") or self._region.height
            width = self._told(buffer, "width") or self._region.width
            name, padding = self.info.details["PixelFormat"], self._told(buffer, "padding_x")
            return unpacked(buffer.raw_buffer, name, self.sensor.bits, (height, width), padding)
        except ValueError as error:
            raise self._damaged("it was too short") from error
        finally:
            buffer.parent.queue_buffer(buffer)

    def _told(self, buffer: Any, fact: str) -> int:
        """Return a fact about a buffer, or 0: GenTL lets a producer leave any of them out."""
        try:
            return getattr(buffer, fact)
        except self._not_told:
            return 0


class _Nodes:
    """A node map, as `sfnc_features` takes it."""

    def __init__(self, node_map: Any, genapi: Any) -> None:
        self._node_map, self._genapi = node_map, genapi

    def __getattr__(self, name: str) -> "_Node":
        return _Node(getattr(self._node_map, name, None), self._genapi)


class _Node:
    """One feature under pylon's spelling. One that is absent is neither readable nor writable."""

    def __init__(self, node: Any, genapi: Any) -> None:
        self._node = node
        self.IsReadable = lambda: node is not None and genapi.is_readable(node)
        self.IsWritable = lambda: node is not None and genapi.is_writable(node)
        self.GetSettableValues = lambda: getattr(node, "symbolics", ())
        self.Execute = lambda: node.execute()

    Value = property(
        lambda self: self._node.value, lambda self, value: setattr(self._node, "value", value)
    )
    Min = property(lambda self: self._node.min)
    Max = property(lambda self: self._node.max)
    Inc = property(lambda self: self._node.inc)


driver = Driver(camera=Factory(GenTlOptions, GenTlCamera))
