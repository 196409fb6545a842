"""Taking pictures with a camera that is not calibrated yet."""

import math

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

Image = NDArray[np.float64]

LINEAR_FRACTION = 0.7
"""The part of the camera's range that is trusted until its response is known. A lower one keeps
further from saturation, and costs signal."""
ROUNDING_VARIANCE = 1 / 12
"""What rounding to whole counts adds to a pixel's variance, in counts²."""
LONGEST_EXPOSURE_S = 1.0
"""A search for light gives up here. Longer would find fainter light, which no routine could use."""
TRIAL_GREYS = (0, 128, 255)
"""At any angle of the polarizer, one of these lets light through."""


def spot_radius_px(optics: KnownOptics, aperture_px: float) -> float:
    """Return the distance from a slit's diffraction peak to its first zero, in camera pixels.

    That is λf / (aperture · camera pitch), for a slit `aperture_px` modulator pixels wide.
    """
    return 1 / (optics.frequency_step * aperture_px)


def grating(
    shape: tuple[int, int], period_px: float, angle_deg: float, share: float = 0.5
) -> NDArray[np.bool_]:
    """Return stripes that light a share of the area, with their normal turned from x towards y."""
    angle = math.radians(angle_deg)
    x = (np.arange(shape[1]) - (shape[1] - 1) / 2) * math.cos(angle) / period_px
    y = (np.arange(shape[0]) - (shape[0] - 1) / 2) * math.sin(angle) / period_px
    return (x + y[:, None] + share / 2) % 1 < share


def contrast_text(contrast: float) -> str:
    """Write a contrast ratio for people, such as `200:1`."""
    return f"{contrast:,.0f}:1" if contrast < 1e5 else "over 100,000:1"


def show_uniform(rig: Rig, grey: int) -> None:
    """Fill the whole panel with one grey level."""
    rig.show_grey(np.full(rig.slm.shape, grey, np.uint8))


def full_wait_s(rig: Rig) -> float:
    """Return the settling time, which an operator's override may lengthen but not shorten."""
    return max(rig.settling_s, rig.settling_override_s or 0.0)


def settled_image(rig: Rig) -> Image:
    """Return one exposure as floats, `[row, col]`, taken after the full settling time."""
    return rig.expose(settling_s=full_wait_s(rig)).astype(float)


def near_clipping(image: Image, clip_counts: float) -> NDArray[np.bool_]:
    """Mark the pixels that may be saturated, and those into which their columns may have spilt."""
    return scipy.ndimage.maximum_filter(image, (3, 1)) > LINEAR_FRACTION * clip_counts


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


def without_lone_pixels(counts: NDArray[np.number], clip_counts: float) -> Image:
    """Return the image with each hot pixel replaced by its brightest neighbour.

    A spot that the camera can sample covers several pixels, so it never rises above its neighbours
    by more than four times their own light. A pixel that does is hot.
    """
    image = counts.astype(np.float32)
    around = cv2.dilate(image, np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8))
    lone = image - 5 * around > 0.01 * clip_counts - 4 * float(image.min())
    return np.where(lone, around, image).astype(float)
