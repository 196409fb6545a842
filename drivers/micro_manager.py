"""A camera or an SLM from a Micro-Manager configuration, through pymmcore-plus."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gaitbench.config.units import Section
from gaitbench.drivers.cameras.linear_settings import COLOUR_REFUSAL, LINEAR
from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.plugin import Context, Driver, Factory
from gaitbench.drivers.protocols import USUAL_REFRESH_HZ, DeviceInfo, Region, Sensor
from gaitbench.drivers.rig import encloses
from gaitbench.drivers.vendor import VendorDevice, listed, needing_extra

EXPOSURE_RANGE_MS = 0.01, 10_000.0
"""For an adapter that states no limits."""
OFF = ("off", "false", "no", "0", "disabled")
ALSO_LINEAR: dict[str, str | float] = {
    "Binning": 1,
    "AutoExposure": "Off",
    "AutoGain": "Off",
    "GammaEnabled": False,
}
LARGEST_EXPONENT = 10
"""A gamma that can go higher is on a maker's own scale, such as 1 to 100."""
RECORDED = ("gain", "offset", "blacklevel", "pixeltype", "pixelformat")
SERIALS = ("serialnumber", "cameraid")


class MicroManagerOptions(Section):
    """The profile's keys that name a device in a configuration."""

    configuration: str
    """The `.cfg` file that Micro-Manager's wizard saved."""
    device: str | None = None
    """The device's label in it. Unset, it is the configuration's default."""


class MicroManagerSlmOptions(MicroManagerOptions):
    """The profile's keys for a `micro-manager` modulator."""

    refresh_hz: float = Field(default=USUAL_REFRESH_HZ, gt=0)
    """The panel's refresh rate, which Micro-Manager does not report."""


class MicroManagerCameraOptions(MicroManagerOptions):
    """The profile's keys for a `micro-manager` camera."""

    bits: int | None = Field(default=None, ge=8, le=16)
    """For an adapter that tells only the size of its pixels' words."""


@dataclass
class _Loaded:
    """A configuration, which a camera and an SLM may share: its devices open only once."""

    core: Any
    users: int = 0


class _Device(VendorDevice):
    kind: str

    def __init__(self, options: MicroManagerOptions, context: Context) -> None:
        with needing_extra("micro-manager"):
            from pymmcore_plus.experimental.unicore import UniMMCore
        # An adapter that is written in Python may raise anything.
        super().__init__(f"The Micro-Manager {self.kind}", (Exception,))
        path = Path(options.configuration).expanduser().resolve()
        key = f"micro-manager {path}"
        if key not in context.shared:
            context.shared[key] = _Loaded(UniMMCore())
        self._loaded: _Loaded = context.shared[key]
        self._core = self._loaded.core
        self._loaded.users += 1
        self._start(lambda: self._open(path, options.device))

    def _open(self, path: Path, label: str | None) -> None:
        from pymmcore_plus import DeviceType

        core = self._core
        if self._loaded.users == 1:
            self._load(path)
        models = {
            one: core.getDeviceName(one)
            for one in core.getLoadedDevicesOfType(DeviceType[self.kind])
        }
        default = getattr(core, f"get{self.kind}Device")() or next(iter(models), "")
        self._label = label or default
        if self._label not in models:
            raise DeviceError(
                f"{path.name} has no {self.kind} {self._label}. It has: {listed(models)}. "
                "Set `device` to one of these."
            )
        self._properties = {_plain(name): name for name in core.getDevicePropertyNames(self._label)}
        serials = (self._read(name) for name in SERIALS if name in self._properties)
        serial = next(filter(None, serials), f"{path.stem} {self._label}")
        details = self._prepare() | {"devices found": listed(models)}
        self.info = DeviceInfo(models[self._label] or self._label, serial, details=details)

    def _load(self, path: Path) -> None:
        try:
            self._core.loadSystemConfiguration(path)
        except (OSError, RuntimeError, ValueError) as error:
            reason = " ".join(str(error).split()).rstrip(".")
            if not path.is_file():
                advice = "Set `configuration` to the file that Micro-Manager's wizard saved."
            elif re.search("device ?adapter", reason, re.IGNORECASE):
                advice = (
                    "Install Micro-Manager's device adapters with `mmcore install`, or set "
                    "MICROMANAGER_PATH to an installation whose device interface version suits "
                    "pymmcore. The adapter may also need its maker's own driver."
                )
            else:
                advice = "Check that it loads in Micro-Manager itself, and then close that."
            raise DeviceError(f"{path.name} does not load: {reason}. {advice}") from error

    def _prepare(self) -> dict[str, str]:
        """Make the device ready, and return its settings as read back."""
        raise NotImplementedError

    def _read(self, plain_name: str) -> str:
        return str(self._core.getProperty(self._label, self._properties[plain_name]))

    def _release(self) -> None:
        self._loaded.users -= 1
        if not self._loaded.users:
            self._core.unloadAllDevices()


class MicroManagerCamera(_Device):
    """Each exposure is one snap, which Micro-Manager defines to begin when it is asked for."""

    kind = "Camera"

    def __init__(self, options: MicroManagerCameraOptions, context: Context) -> None:
        self._bits = options.bits
        super().__init__(options, context)

    def set_region(self, region: Region) -> Region:
        def resize() -> Region:
            core = self._core
            core.clearROI()
            with suppress(RuntimeError, ValueError):  # The whole sensor holds any region.
                core.setROI(region.left, region.top, region.width, region.height)
            if not encloses(Region(*core.getROI()), region):  # Adapters round as they please.
                core.clearROI()
            return Region(*core.getROI())

        self._region = self._call(resize)
        return self._region

    def set_exposure(self, exposure_s: float) -> float:
        allowed_s = min(max(exposure_s, self.sensor.min_exposure_s), self.sensor.max_exposure_s)
        return self._call(lambda: self._exposure_s(1000 * allowed_s))

    def expose(self, *, timeout_s: float) -> NDArray[np.uint16]:
        counts = self._call(self._snap, timeout_s)
        if counts.shape != (self._region.height, self._region.width):
            raise ExposureDropped(f"{self.name} sent a picture of the wrong size.")
        if counts.max() > self.sensor.max_counts:
            raise DeviceError(
                f"{self.name} gives more than {self.sensor.bits} bits. Set camera.bits."
            )
        return counts

    def _snap(self) -> NDArray[np.uint16]:
        try:
            self._core.snapImage()
            return np.array(self._core.getImage(), np.uint16)
        except RuntimeError as error:  # Adapters do not say whether another try may work.
            raise ExposureDropped(f"{self.name} sent no picture ({error}).") from error

    def _prepare(self) -> dict[str, str]:
        core, label = self._core, self._label
        core.setCameraDevice(label)
        if core.isSequenceRunning():
            core.stopSequenceAcquisition()
        if core.getNumberOfComponents() > 1:
            raise DeviceError(f"{self.name} {label} {COLOUR_REFUSAL}")
        wanted = {_plain(name): value for name, value in (LINEAR | ALSO_LINEAR).items()}
        for name, value in wanted.items():
            # A read-only property is often a placeholder, such as a binning of `N/A`.
            if name in self._properties and not core.isPropertyReadOnly(
                label, self._properties[name]
            ):
                if name == "gamma":
                    self._neutralise_gamma()
                else:
                    self._require(name, value)
        bits = self._bits or core.getImageBitDepth()
        if not 8 <= bits <= 16:
            raise DeviceError(f"{self.name} {label} has {bits} bits. Choose 8 to 16 for it.")
        core.clearROI()
        self._region = whole = Region(*core.getROI())
        limits_ms = EXPOSURE_RANGE_MS
        if "exposure" in self._properties and core.hasPropertyLimits(label, "Exposure"):
            low_ms = max(core.getPropertyLowerLimit(label, "Exposure"), EXPOSURE_RANGE_MS[0])
            limits_ms = low_ms, core.getPropertyUpperLimit(label, "Exposure")
        longest_s, shortest_s = map(self._exposure_s, reversed(limits_ms))
        self.sensor = Sensor(whole.width, whole.height, bits, shortest_s, longest_s)
        known = (name for name in (*wanted, *RECORDED) if name in self._properties)
        return {self._properties[name]: self._read(name) for name in known}

    def _exposure_s(self, asked_ms: float) -> float:
        self._core.setExposure(asked_ms)
        return self._core.getExposure() / 1000

    def _neutralise_gamma(self) -> None:
        """Set a gamma that is an exponent to 1. `doctor` and calibration measure any other.

        Some adapters use a scale of their own. On ZWO's, 50 is neutral and 1 is an extreme.
        """
        core, name = self._core, self._properties["gamma"]
        with suppress(RuntimeError, ValueError):  # It may be locked while gamma is switched off.
            limit = core.getPropertyUpperLimit(self._label, name)
            if max(limit, float(self._read("gamma"))) <= LARGEST_EXPONENT:
                core.setProperty(self._label, name, 1.0)

    def _require(self, plain_name: str, value: str | float) -> None:
        """Adapters spell one value in many ways, such as `Off`, `false` and `0`."""
        name = self._properties[plain_name]
        if not _means(self._read(plain_name), value):
            allowed = self._core.getAllowedPropertyValues(self._label, name)
            spelling = next((one for one in allowed if _means(str(one), value)), value)
            with suppress(RuntimeError, ValueError):
                self._core.setProperty(self._label, name, spelling)
        if not _means(found := self._read(plain_name), value):
            raise DeviceError(
                f"{self.name}'s {name} is {found} and will not become {value}, so its counts would "
                "not be proportional to light. Change it in the configuration."
            )


class MicroManagerSlm(_Device):
    """A modulator that takes 8-bit pictures, in grey or in colour."""

    kind = "SLM"

    def __init__(self, options: MicroManagerSlmOptions, context: Context) -> None:
        self.refresh_hz = options.refresh_hz
        super().__init__(options, context)

    def show(self, grey: NDArray[np.uint8], *, timeout_s: float) -> None:
        if grey.shape != self.shape or grey.dtype != np.uint8:
            raise ValueError(f"The SLM takes uint8 {self.shape}, not {grey.dtype} {grey.shape}.")
        pixels = np.dstack([grey] * 3) if self._in_colour else np.array(grey, order="C")

        def display() -> None:
            self._core.setSLMImage(self._label, pixels)
            self._core.displaySLMImage(self._label)
            self._core.waitForDevice(self._label)

        self._call(display, timeout_s)

    def _prepare(self) -> dict[str, str]:
        core, label = self._core, self._label
        self.shape = core.getSLMHeight(label), core.getSLMWidth(label)
        self._in_colour = core.getSLMNumberOfComponents(label) > 1
        if not self._in_colour and core.getSLMBytesPerPixel(label) != 1:
            raise DeviceError(f"{self.name} {label} does not take 8 bits a pixel.")
        return {}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _means(found: str, wanted: str | float) -> bool:
    if wanted is False or wanted == "Off":
        return found.lower() in OFF
    if isinstance(wanted, str):
        return found.lower() == wanted.lower()
    number = re.match(r"-?\d+(\.\d*)?", found)  # A binning may be written `1x1`.
    return number is not None and abs(float(number[0]) - wanted) < 1e-3


driver = Driver(
    slm=Factory(MicroManagerSlmOptions, MicroManagerSlm),
    camera=Factory(MicroManagerCameraOptions, MicroManagerCamera),
)
