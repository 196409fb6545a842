"""Setting a Basler camera's features, under both generations of their names (SFNC 1 and 2).

`camera` is an open `pylon.InstantCamera`. A feature that it lacks is never writable or readable.
"""

import math
from typing import Any

from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.protocols import Region, Sensor

PIXEL_FORMATS = {8: ("Mono8",), 12: ("Mono12", "Mono12p", "Mono12Packed")}

LINEAR = {
    "ExposureAuto": "Off",
    "GainAuto": "Off",
    "ExposureMode": "Timed",
    "GammaEnable": False,
    "Gamma": 1.0,
    "DigitalShift": 0,
    "LUTEnable": False,
    "BslColorSpace": "Off",
    "BslBrightness": 0.0,
    "BslContrast": 0.0,
    "PgiMode": "Off",
    "DefectPixelCorrectionMode": "Off",
    "BinningHorizontal": 1,
    "BinningVertical": 1,
    "ReverseX": False,
    "ReverseY": False,
    "CenterX": False,
    "CenterY": False,
    "TestPattern": "Off",
    "TestImageSelector": "Off",
    "AcquisitionFrameRateEnable": False,
}
"""Each is set where the camera has it, so that counts stay proportional to light."""

SOFTWARE_TRIGGER = {
    "AcquisitionMode": "Continuous",
    "TriggerSelector": "FrameStart",
    "TriggerMode": "On",
    "TriggerSource": "Software",
}


def configure(camera: Any, bits: int, black_level: float | None) -> dict[str, str]:
    """Make the camera linear and software-triggered, and return its settings as read back."""
    if camera.UserSetLoad.IsWritable():  # Settings outlive the program that made them.
        camera.UserSetSelector.Value = "Default"
        camera.UserSetLoad.Execute()
    wanted = {"PixelFormat": _pixel_format(camera, bits)}
    available = {name: value for name, value in LINEAR.items() if _has(camera, name)}
    read_back = {
        name: _require(camera, name, value)
        for name, value in (wanted | available | SOFTWARE_TRIGGER).items()
        if _has(camera, name) or name not in LINEAR  # GammaEnable hides Gamma.
    }
    gain, black = ("Gain", "BlackLevel") if _is_sfnc2(camera) else ("GainRaw", "BlackLevelRaw")
    read_back[gain] = _require(camera, gain, getattr(camera, gain).Min)
    if black_level is not None:
        _set_black_level(getattr(camera, black), black_level)
    if _has(camera, black):
        read_back[black] = str(getattr(camera, black).Value)
    read_back["region steps"] = f"{camera.Width.Inc} x {camera.Height.Inc} pixels"
    return read_back


def read_sensor(camera: Any, bits: int) -> Sensor:
    camera.OffsetX.Value = camera.OffsetY.Value = 0
    width, height = (
        size.Max - (size.Max - size.Min) % size.Inc for size in (camera.Width, camera.Height)
    )
    exposure_us = _exposure_us(camera)
    return Sensor(width, height, bits, exposure_us.Min / 1e6, exposure_us.Max / 1e6)


def set_exposure(camera: Any, exposure_s: float) -> float:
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
        f"The Basler camera cannot read {length} pixels from pixel {start}. It allows "
        f"{size.Min} to {limit} in steps of {size.Inc}, from a multiple of {offset.Inc}."
    )


def _is_sfnc2(camera: Any) -> bool:
    return camera.GetSfncVersion().getMajor() >= 2


def _exposure_us(camera: Any) -> Any:
    return camera.ExposureTime if _is_sfnc2(camera) else camera.ExposureTimeAbs


def _has(camera: Any, name: str) -> bool:
    return getattr(camera, name).IsReadable()


def _pixel_format(camera: Any, bits: int) -> Any:
    if _has(camera, "PixelColorFilter") and camera.PixelColorFilter.Value != "None":
        raise DeviceError(
            "The Basler camera is a colour model, whose filter mosaic hides the fringes. "
            "Use a monochrome one."
        )
    offered = camera.PixelFormat.GetSettableValues()
    for name in PIXEL_FORMATS[bits]:
        if name in offered:
            return name
    raise DeviceError(
        f"The Basler camera has no {bits}-bit monochrome format, only {', '.join(offered)}. "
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
            f"The Basler camera's {name} is {found} and will not become {value}. "
            "Switch the camera off and on; if that fails, this model does not suit."
        )
    return str(found)


def _set_black_level(feature: Any, level: float) -> None:
    if not feature.Min <= level <= feature.Max:
        raise DeviceError(
            f"The Basler camera allows camera.black_level from {feature.Min:g} to {feature.Max:g}."
        )
    feature.Value = type(feature.Value)(level)
