"""Setting a camera's features, under both generations of GenICam's standard names (SFNC).

`camera` has each feature as an attribute, as a `pylon.InstantCamera` does. One that it lacks is
never writable or readable.
"""

import math
from typing import Any, Literal

from pydantic import Field

from gaitbench.config.units import Section
from gaitbench.drivers.cameras.linear_settings import COLOUR_REFUSAL, LINEAR
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.protocols import Region, Sensor

COLOUR_FEATURES = ("BalanceWhiteAuto", "BslLightSourcePreset")
"""Only a colour camera has these."""
TRIGGERS = ("FrameStart", "ExposureStart", "FrameBurstStart", "ReadOutStart")
"""What makers call the trigger for one picture, best first. IDS has the second or the last, and
Hikrobot has the third."""
OPTIONAL = {
    "black_level": ("BlackLevel", "BlackLevelRaw"),
    "packet_size": ("GevSCPSPacketSize",),
    "packet_delay": ("GevSCPD",),
}
"""The profile's keys that stand for one feature each, with its names."""


class SfncOptions(Section):
    """The profile's keys that `basler` and `genicam` cameras share."""

    serial: str
    bits: Literal[8, 10, 12, 14, 16] = 12
    black_level: float | None = None
    """In the camera's own unit. Unset, it is the factory's."""
    packet_size: int | None = Field(default=None, gt=0)
    """On GigE, in bytes."""
    packet_delay: int | None = Field(default=None, ge=0)
    """On GigE, in ticks of the camera's clock."""


def configure(camera: Any, options: SfncOptions) -> dict[str, str]:
    """Make the camera linear and software-triggered, and return its settings as read back."""
    if camera.UserSetLoad.IsWritable():  # Settings outlive the program that made them.
        camera.UserSetSelector.Value = "Default"
        camera.UserSetLoad.Execute()
    read_back = {
        "PixelFormat": _require(camera, "PixelFormat", _pixel_format(camera, options.bits))
    }
    for name, value in LINEAR.items():
        if _has(camera, name):  # Asked in turn, since GammaEnable hides Gamma.
            read_back[name] = _require(camera, name, value)
    read_back |= _trigger_by_software(camera)
    if gain := _name_of(camera, "Gain", "GainRaw"):
        read_back[gain] = _require(camera, gain, getattr(camera, gain).Min)
    for key, names in OPTIONAL.items():
        feature, chosen = _name_of(camera, *names), getattr(options, key)
        if chosen is not None:
            _set_option(camera, feature, key, chosen)
        if feature:
            read_back[feature] = str(getattr(camera, feature).Value)
    read_back["region steps"] = f"{camera.Width.Inc} x {camera.Height.Inc} pixels"
    return read_back


def _trigger_by_software(camera: Any) -> dict[str, str]:
    offered = camera.TriggerSelector.GetSettableValues() if _has(camera, "TriggerSelector") else ()
    selector = next((name for name in TRIGGERS if name in offered), None)
    if offered and not selector:
        raise DeviceError(
            f"The camera has no trigger for a single picture, only {', '.join(offered)}. "
            "This model does not suit."
        )
    wanted: dict[str, str | int] = {
        "AcquisitionMode": "Continuous",
        "TriggerSelector": selector or TRIGGERS[0],
        "TriggerMode": "On",
        "TriggerSource": "Software",
    }
    if selector == "FrameBurstStart" and _has(camera, "AcquisitionBurstFrameCount"):
        wanted["AcquisitionBurstFrameCount"] = 1
    return {name: _require(camera, name, value) for name, value in wanted.items()}


def is_gige(camera: Any) -> bool:
    """Return whether the camera is on a network cable, where packets can be tuned."""
    return _has(camera, "GevSCPD")


def read_sensor(camera: Any, bits: int) -> Sensor:
    """Return the sensor's size, on the camera's grid, and its range of exposure times."""
    camera.OffsetX.Value = camera.OffsetY.Value = 0
    width, height = (
        size.Max - (size.Max - size.Min) % size.Inc for size in (camera.Width, camera.Height)
    )
    exposure_us = _exposure_us(camera)
    return Sensor(width, height, bits, exposure_us.Min / 1e6, exposure_us.Max / 1e6)


def set_exposure(camera: Any, exposure_s: float) -> float:
    """Set the nearest allowed exposure time, and return it as read back."""
    exposure_us = _exposure_us(camera)
    exposure_us.Value = min(max(exposure_s * 1e6, exposure_us.Min), exposure_us.Max)
    return exposure_us.Value / 1e6


def set_region(camera: Any, sensor: Sensor, region: Region) -> Region:
    """Set the smallest allowed region that holds `region`, and return it as read back."""
    left, width = _set_span(camera.OffsetX, camera.Width, sensor.width, region.left, region.width)
    top, height = _set_span(camera.OffsetY, camera.Height, sensor.height, region.top, region.height)
    return Region(left, top, width, height)


def _set_span(offset: Any, size: Any, limit: int, start: int, length: int) -> tuple[int, int]:
    """Widen a span of one axis onto the camera's grids for offset and size."""
    offset.Value = 0  # The largest size depends on the offset, and the reverse.
    for first in range(start - start % offset.Inc, -1, -offset.Inc):
        steps = max(math.ceil((start + length - first - size.Min) / size.Inc), 0)
        allowed = size.Min + steps * size.Inc
        if first + allowed <= limit:
            size.Value = allowed
            offset.Value = first
            return offset.Value, size.Value
    raise DeviceError(
        f"The camera cannot read {length} pixels from pixel {start}. It allows "
        f"{size.Min} to {limit} in steps of {size.Inc}, from a multiple of {offset.Inc}."
    )


def _name_of(camera: Any, *names: str) -> str | None:
    return next((name for name in names if _has(camera, name)), None)


def _exposure_us(camera: Any) -> Any:
    if name := _name_of(camera, "ExposureTime", "ExposureTimeAbs"):
        return getattr(camera, name)
    raise DeviceError("The camera has no exposure time to set. This model does not suit.")


def _has(camera: Any, name: str) -> bool:
    return getattr(camera, name).IsReadable()


def _pixel_format(camera: Any, bits: int) -> Any:
    """A colour camera offers monochrome formats too, which it interpolates."""
    has_mosaic = _has(camera, "PixelColorFilter") and camera.PixelColorFilter.Value != "None"
    by_default = camera.PixelFormat.Value
    if has_mosaic or by_default.startswith("Bayer") or _name_of(camera, *COLOUR_FEATURES):
        raise DeviceError(f"The camera {COLOUR_REFUSAL}")
    offered = camera.PixelFormat.GetSettableValues()
    for packing in ("", "p", "Packed"):
        if (name := f"Mono{bits}{packing}") in offered:
            return name
    raise DeviceError(
        f"The camera has no {bits}-bit monochrome format, only {', '.join(offered)}. "
        "Change camera.bits."
    )


def _require(camera: Any, name: str, value: Any) -> str:
    feature = getattr(camera, name)
    if feature.IsWritable():
        feature.Value = value
    found = feature.Value if feature.IsReadable() else "missing"
    is_close = isinstance(found, float) and math.isclose(found, value, abs_tol=1e-3)
    if found != value and not is_close:
        raise DeviceError(
            f"The camera's {name} is {found} and will not become {value}. "
            "Switch the camera off and on; if that fails, this model does not suit."
        )
    return str(found)


def _set_option(camera: Any, name: str | None, key: str, value: float) -> None:
    if name is None:
        raise DeviceError(f"The camera has nothing that camera.{key} could set. Remove that key.")
    feature = getattr(camera, name)
    if not feature.Min <= value <= feature.Max:
        raise DeviceError(
            f"The camera allows camera.{key} from {feature.Min:g} to {feature.Max:g}."
        )
    if isinstance(feature.Value, int):
        feature.Value = int(value - (value - feature.Min) % feature.Inc)
    else:
        feature.Value = float(value)
