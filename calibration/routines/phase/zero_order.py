"""What the light on the axis says about the kind of panel, and about its polarization."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.routines.axis import Axis
from gaitbench.drivers.rig import Rig

UNIFORM_GREYS = (0, 64, 128, 192, 255)
MOST_CONTRAST = 3.0
"""Between uniform greys on a phase panel. Its unmodulated light interferes with the rest, and 5%
of that gives 2.5. An amplitude panel gives 50 or more near its working angle."""
MOST_UNMODULATED = 0.4
"""The share of the light that stripes of half a wave may leave on the axis. A good panel leaves up
to 0.15, and light polarized 45° from the director leaves over 0.5."""
STRIPE_PERIOD_PX = 11.3
"""Coarser stripes would throw their orders into the spot's region, and finer ones are blurred."""


def uniform_contrast(rig: Rig, axis: Axis) -> float:
    """Return the light of the brightest uniform panel, over that of the dimmest."""
    light = _light(rig, axis, (np.full(rig.slm.shape, grey, np.uint8) for grey in UNIFORM_GREYS))
    return float(light.max() / light.min())


def unmodulated_share(rig: Rig, axis: Axis, low: int, high: int) -> float:
    """Return the light that stripes of two greys leave on the axis, over a uniform panel's."""
    stripes = photometry.grating(rig.slm.shape, STRIPE_PERIOD_PX, 45)
    pairs = (low, low), (high, high), (low, high)
    light = _light(rig, axis, (np.where(stripes, one, other).astype("u1") for one, other in pairs))
    return float(light[2] / light[:2].mean())


def _light(rig: Rig, axis: Axis, patterns: Iterable[NDArray[np.uint8]]) -> NDArray[np.float64]:
    """Return each pattern's light around the spot.

    Only pixels count that a uniform pattern lights well, and that no pattern saturates.
    """
    images: list[photometry.Image] = []
    uniform = []
    with rig.restoring_state():
        rig.set_region(axis.region)
        rig.set_exposure(rig.camera.sensor.min_exposure_s)
        for pattern in patterns:
            rig.show_grey(pattern)
            uniform.append(not np.ptp(pattern))
            images.append(
                photometry.settled_image(rig)
                if images
                else photometry.auto_expose(rig, axis.clip_counts)
            )
    stack = np.array(images) - np.percentile(images, 5)
    brightest = stack[uniform].max(axis=0)
    usable = ~photometry.near_clipping(np.max(images, axis=0), axis.clip_counts)
    usable &= brightest >= 0.2 * brightest.max(where=usable, initial=0)
    return np.asarray(np.maximum(stack[:, usable].sum(axis=1), 1))
