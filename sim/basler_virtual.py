"""The `basler-virtual` driver: the real Basler driver, on pylon's emulator, seeing simulated light.

The emulator plays back image files, and neither exposure time nor noise affects them. So each
exposure is rendered into its file just before the real driver triggers it.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.config.profile import Profile
from gaitbench.config.sim import SensorFormat
from gaitbench.drivers.cameras.basler import BaslerCamera, BaslerOptions
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import Region
from gaitbench.sim.bench import SimulatedBench
from gaitbench.sim.clock import VirtualClock
from gaitbench.sim.hand import SimulatedHand

EMULATED_SERIAL = "0815-0000"


class VirtualCameraOptions(SensorFormat):
    address: str
    """The socket of a running `gaitbench emulate`."""
    bits: Literal[8, 12] = 12


class VirtualCamera:
    def __init__(self, options: VirtualCameraOptions, context: Context) -> None:
        if sys.platform != "linux":
            raise DeviceError("The virtual bench needs Linux. Elsewhere, use --bench sim.")
        from gaitbench.sim.emulators.serving import read_state

        self._read_state = lambda after_s, stuck: read_state(
            options.address, after_s=after_s, stage_stuck=stuck
        )
        panel_shape = self._read_state(-1.0, False).pictures.shape[1:]
        # The simulator's clock is set to when things happened, not to when they were rendered.
        self._clock = VirtualClock(time.monotonic())
        self._bench = SimulatedBench(_simulated(context.profile, options, panel_shape), self._clock)
        self._shown_at_s = -1.0
        self._catch_up()
        context.on_frame.append(self._bench.reach_frame)
        # A person's own time passes on the real clock, and an unattended hand takes none.
        self.hand = SimulatedHand.offer(context, self._bench, VirtualClock())

        os.environ.setdefault("PYLON_CAMEMU", "1")
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gaitbench-"))
            emulated = BaslerOptions(serial=EMULATED_SERIAL, bits=options.bits)
            self._camera = BaslerCamera(emulated, "BaslerCamEmu")
            stack.callback(self._camera.close)
            self._play_back(Path(folder))
            self.sensor = self._bench.truth.sensor
            self.info = replace(self._camera.info, serial=self._bench.truth.serial, simulated=True)
            self.set_region(self.sensor.whole)
            self.set_exposure(self.sensor.min_exposure_s)
            self._resources = stack.pop_all()

    def set_region(self, region: Region) -> Region:
        self._region = self._camera.set_region(region)
        return self._region

    def set_exposure(self, exposure_s: float) -> float:
        allowed_s = min(max(exposure_s, self.sensor.min_exposure_s), self.sensor.max_exposure_s)
        self._exposure_s = self._camera.set_exposure(allowed_s)
        return self._exposure_s

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        self._catch_up()
        self._clock.sleep(self._bench.trigger_delay_s())
        self._write(self._bench.expose(self._region, self._exposure_s))
        self._pass_on_faults()
        time.sleep(max(0.0, self._clock.now_s() + self._exposure_s - time.monotonic()))
        return self._camera.expose(timeout_s=timeout_s)

    def close(self) -> None:
        with suppress(DeviceError):  # The next program must find the stage free.
            self._read_state(time.monotonic(), False)
        self._resources.close()

    def _catch_up(self) -> None:
        """Bring the simulator to this moment, with what the screen and the stage have done."""
        now_s = time.monotonic()
        state = self._read_state(self._shown_at_s, self._bench.fault == "stage-stuck")
        for self._shown_at_s, picture in zip(state.shown_at_s, state.pictures, strict=True):
            self._clock.sleep(self._shown_at_s - self._clock.now_s())
            self._bench.show(picture)
        if not np.isnan(state.angle_deg) and state.angle_deg != self._bench.stage_deg:
            self._bench.turn_stage(state.angle_deg)
        self._clock.sleep(now_s - self._clock.now_s())

    def _play_back(self, folder: Path) -> None:
        """Point the emulator at one file under two names, since it reads a lone file only once."""
        self._file = folder / "0.tiff"
        cv2.imwrite(str(self._file), np.zeros((16, 16), np.uint16))
        (folder / "1.tiff").hardlink_to(self._file)
        emulator = self._camera.pylon_camera
        emulator.ImageFileMode.Value = "On"
        emulator.ImageFilename.Value = str(folder)
        emulator.ExposureTimeAbs.SetToMinimum()  # A delay that ignores the exposure time.

    def _write(self, counts: NDArray[np.uint16]) -> None:
        """The emulator crops the file at the region's offsets, and keeps each pixel's top bits."""
        margins = (self._region.top, 0), (self._region.left, 0)
        picture = np.pad(counts << (16 - self.sensor.bits), margins)
        _, encoded = cv2.imencode(".tiff", picture, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        with self._file.open("r+b") as file:  # Truncating it would make the disk catch up.
            file.write(encoded.data)

    def _pass_on_faults(self) -> None:
        """Break the emulator itself, so that it is the real driver that copes."""
        emulator = self._camera.pylon_camera
        if emulator.IsCameraDeviceRemoved():
            return
        if self._bench.fault == "camera-unplugged":
            emulator.FirePnPCallback.Execute()
        elif self._bench.drops_exposure():
            emulator.ForceFailedBufferCount.Value = 1
            emulator.ForceFailedBuffer.Execute()


def _simulated(profile: Profile, camera: SensorFormat, panel_shape: tuple[int, ...]) -> Profile:
    """Return the profile with the LCD and the camera as the simulator knows them."""
    values = profile.model_dump(mode="json")
    height, width = panel_shape
    values["slm"] = {"driver": "sim", "kind": profile.slm.kind, "pitch": values["slm"]["pitch"]}
    values["slm"] |= {"width": width, "height": height}
    values["camera"] = {"driver": "sim", "pitch": values["camera"]["pitch"]}
    values["camera"] |= camera.model_dump(exclude={"address"})
    return Profile.model_validate(values)


driver = Driver(camera=Factory(VirtualCameraOptions, VirtualCamera))
