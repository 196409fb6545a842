"""Measuring light with a camera that is not calibrated yet."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region, Sensor
from gaitbench.drivers.rig import Rig

Image = NDArray[np.float64]

LINEAR_FRACTION = 0.7
"""The part of the camera's range that is trusted until its response is known."""
ROUNDING_VARIANCE = 1 / 12
LONGEST_EXPOSURE_S = 1.0
LONGEST_READING_S = 0.25
LONGEST_WAIT_S = 2.0
TRIAL_GREYS = (0, 128, 255)
"""At any angle of the polarizer, one of these lets light through."""


def region_around(sensor: Sensor, col: float, row: float, side: float) -> Region:
    """Return a square centred on a point, moved and cut as far as it must be to fit the sensor."""
    width, height = min(math.ceil(side), sensor.width), min(math.ceil(side), sensor.height)
    left = min(max(round(col - (width - 1) / 2), 0), sensor.width - width)
    top = min(max(round(row - (height - 1) / 2), 0), sensor.height - height)
    return Region(left, top, width, height)


def spot_radius_px(optics: KnownOptics, aperture_px: float) -> float:
    """Return the camera pixels from the peak to the first zero, for a slit of LCD pixels."""
    return 1 / (optics.frequency_step * aperture_px)


def grating(shape: tuple[int, int], period_px: float, angle_deg: float) -> NDArray[np.bool_]:
    """Return equal lit and dark stripes, whose normal is turned from x (right) towards y (down)."""
    angle = math.radians(angle_deg)
    x = (np.arange(shape[1]) - (shape[1] - 1) / 2) * math.cos(angle) / period_px
    y = (np.arange(shape[0]) - (shape[0] - 1) / 2) * math.sin(angle) / period_px
    return (x + y[:, None] + 0.25) % 1 < 0.5


def contrast_text(contrast: float) -> str:
    return f"{contrast:,.0f}:1" if contrast < 1e5 else "over 100,000:1"


def show_uniform(rig: Rig, grey: int) -> None:
    rig.show_grey(np.full(rig.slm.shape, grey, np.uint8))


def full_wait_s(rig: Rig) -> float:
    """Return the settling time, which an operator's override may lengthen but not shorten."""
    return max(rig.settling_s, rig.settling_override_s or 0.0)


def settled_image(rig: Rig) -> Image:
    return rig.expose(settling_s=full_wait_s(rig)).astype(float)


def near_clipping(image: Image, clip_counts: float) -> NDArray[np.bool_]:
    """Mark the pixels that may be saturated, and those into which their columns may have spilt."""
    return ndimage.maximum_filter(image, (3, 1)) > LINEAR_FRACTION * clip_counts


def auto_expose(
    rig: Rig,
    clip_counts: float,
    among: NDArray[np.bool_] | None = None,
    *,
    rank: int = 2,
    longest_s: float = LONGEST_EXPOSURE_S,
) -> Image:
    """Bring the `rank`-th brightest pixel to about 40% of the range, and return that image.

    The default passes over one hot pixel. At the limits of the exposure time, it stops short.
    """
    for _ in range(8):
        image = settled_image(rig)
        pixels = image.ravel() if among is None else image[among]
        peak = np.partition(pixels, -rank)[-rank] / clip_counts
        floor = min(pixels.min() / clip_counts, 0.1)
        if 0.25 <= peak <= 0.55:
            return image
        factor = 0.1 if peak > 0.9 else (0.4 - floor) / max(peak - floor, 0.01)
        before_s = rig.exposure_s
        if rig.set_exposure(min(before_s * factor, longest_s)) == before_s:
            return image
    return settled_image(rig)


def fit_scale(
    image: Image, template: Image, usable: NDArray[np.bool_], blur_px: float
) -> tuple[float, float]:
    """Fit `image = scale * template + offset`, and return the scale and its standard deviation.

    The weights are the template blurred, so that a spot that shakes keeps its brightness.
    """
    weights = ndimage.gaussian_filter((template - template.min()) * usable, blur_px)[usable]
    if weights.size < 3 or np.ptp(weights) == 0:
        return math.nan, math.nan
    weights -= weights.mean()
    weights /= weights @ template[usable]
    scale = weights @ image[usable]
    variance = max(np.var(image[usable] - scale * template[usable]), ROUNDING_VARIANCE)
    return float(scale), math.sqrt(variance * (weights @ weights))


class Photometer:
    """The brightness of a uniform panel, over a far wider range than one exposure holds.

    A uniform panel always gives the same picture, in or out of focus, and only its scale varies.
    So the flanks serve where the peak saturates, and black level and stray light drop out.
    """

    def __init__(self, rig: Rig, region: Region, clip_counts: float) -> None:
        self._rig, self._clip_counts = rig, clip_counts
        self._showing: int | None = None
        rig.set_region(region)
        trials = []
        for grey in TRIAL_GREYS:
            self._show(grey)
            image = auto_expose(rig, clip_counts, longest_s=LONGEST_READING_S)
            light = (image - np.median(image) - 0.03 * clip_counts).clip(0).sum()
            trials.append((light / rig.exposure_s, image, rig.exposure_s))
        _, self._template, self._template_s = max(trials, key=lambda trial: trial[0])
        self._usable = ~near_clipping(self._template, clip_counts)

    def read(self, grey: int) -> tuple[float, float]:
        """Return the brightness at a grey level, in a unit of its own, and its noise."""
        self._show(grey)
        longest_s = min(2000 * self._template_s, LONGEST_READING_S)
        return self._brightness(
            auto_expose(self._rig, self._clip_counts, self._usable, longest_s=longest_s)
        )

    def rough_wait_s(self) -> float:
        """Return a wait after which the LCD has surely settled. It is lavish, but cheap to find."""
        rig = self._rig
        rig.set_exposure(self._template_s)
        wait_s = full_wait_s(rig)
        for old, new in ((0, 255), (255, 0)):
            self._show(old)
            rig.clock.sleep(wait_s)
            self._show(new)
            seen = [self._read_after(wait_s / 2), self._read_after(wait_s)]
            while wait_s < LONGEST_WAIT_S:
                seen.append(self._read_after(2 * wait_s))
                # An exponential that has a tenth to go at half time has 1% to go at the end.
                if np.ptp(seen[-3:]) < 0.1 * max(seen[-1], 1.0):
                    break
                wait_s *= 2
        return wait_s

    def _show(self, grey: int) -> None:
        if grey != self._showing:
            show_uniform(self._rig, grey)
            self._showing = grey

    def _read_after(self, wait_s: float) -> float:
        return self._brightness(self._rig.expose(settling_s=wait_s).astype(float))[0]

    def _brightness(self, image: Image) -> tuple[float, float]:
        usable = self._usable & ~near_clipping(image, self._clip_counts)
        scale, sd = fit_scale(image, self._template, usable, len(image) / 14)
        shorter = self._template_s / self._rig.exposure_s
        return scale * shorter, sd * shorter
