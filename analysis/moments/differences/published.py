"""The `direct` method, as Toxqui-Quitl et al. publish it: central differences of the amplitude.

A camera sees no phase, so only the area and the second order can be had. The LCD's leak is not
removed, and on a real bench it swamps both.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.analysis.moments.digital import COLUMNS, RAW_ORDERS, table_values
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Layout
from gaitbench.analysis.moments.plane import Detector, FourierPlane, Image
from gaitbench.analysis.moments.reading import SATURATED, SWAMPED, Reading, Rejection

STEPS = np.array([(i, j) for j in (0, -1, 1) for i in (0, -1, 1)])
"""The nine samples, in units of h along x and y."""
MEASURED = [RAW_ORDERS.index(order) for order in ((0, 0), (2, 0), (1, 1), (0, 2))]
SECOND = ("20", "11", "02")
RESTS_ON = {
    "m00": ["m00"],
    **{f"{kind}{pq}": ["m00", f"nu{pq}"] for kind in ("mu", "nu") for pq in SECOND},
    **{name: ["m00", *(f"nu{pq}" for pq in SECOND)] for name in ("hu1", "hu2")},
}
"""The columns that can be had, each with those that must be sound for it to be."""
MOST_OF_SPREAD = 0.5
"""A bounding box alone misses by the known shapes' spread. Light must miss by less than this part
of it, since one person's frames vary less than the known shapes do."""
USUAL_H_CYCLES = 0.09
"""Across the window's height. Three-point differences are then good to about 1%."""


def usual_h_px(layout: Layout, plane: FourierPlane) -> float:
    """Return the default spacing of the samples, in whole camera pixels."""
    return max(1, round(USUAL_H_CYCLES / (layout.window[1] * plane.step)))


def about_centroid(moments: Floats) -> Floats:
    """Return window moments as this method can know them: with nothing of odd order."""
    area, first = moments[0], moments[1:3]
    central = np.zeros_like(moments)
    central[MEASURED] = area, *(moments[3:6] - first[[0, 0, 1]] * first[[0, 1, 1]] / area)
    return central


@dataclass(frozen=True)
class PublishedEstimator:
    """Reads the area and second order from nine samples around the optical axis."""

    layout: Layout
    plane: FourierPlane
    detector: Detector
    h_px: float
    full_window: Image
    """The picture of the whole window lit, which sets the scale of areas."""
    error: Floats
    """The mean square error of known shapes' window moments."""
    swamped: frozenset[str] = frozenset()
    """The columns in which known shapes came out no better than their bounding boxes."""

    def judged_on(self, exposures: NDArray[np.uint16], known: Floats) -> Self:
        """Return an estimator that knows its errors, from one exposure of each known shape."""
        measured = np.array([self.moments(exposure[None]) for exposure in exposures])
        errors, truths = measured - known, table_values(known)
        missed = np.sqrt(np.mean((table_values(measured) - truths) ** 2, axis=0))
        sound = missed < MOST_OF_SPREAD * truths.std(axis=0)
        swamped = frozenset(name for name, ok in zip(COLUMNS, sound, strict=True) if not ok)
        return replace(self, error=errors.T @ errors / len(errors), swamped=swamped)

    def samples(self) -> Floats:
        """Return the (col, row) of each sample in an exposure."""
        return self.plane.pixels(STEPS * self.h_px * self.plane.step)

    def moments(self, exposures: NDArray[np.uint16]) -> Floats:
        """Return window moments about the centroid."""
        (centre, left, right), above, below = self._amplitudes(self.detector.signal(exposures))
        along_x = left - 2 * centre + right
        along_y = above[0] - 2 * centre + below[0]
        mixed = (above[1] - above[2] - below[1] + below[2]) / 4
        x, y = np.pi * self.h_px * self.plane.step * np.array(self.layout.window)
        moments = np.zeros(len(RAW_ORDERS))
        moments[MEASURED] = centre, -along_x / x**2, -mixed / (x * y), -along_y / y**2
        return moments / max(self._amplitudes(self.full_window)[0, 0], 1)

    def read(self, exposures: NDArray[np.uint16]) -> Reading | Rejection:
        """Return a frame's moments, and which columns of the table they are good for."""
        if self.detector.clipped(exposures.max(axis=0)).any():
            return SATURATED
        moments = self.moments(exposures)
        if moments[0] * np.prod(self.layout.window) < 1:  # Less light than one LCD pixel passes.
            return SWAMPED
        swamped = frozenset(name for name, on in RESTS_ON.items() if self.swamped.intersection(on))
        unmeasured = frozenset(COLUMNS) - RESTS_ON.keys()
        return Reading.of_moments(moments, self.error, unmeasured=unmeasured, swamped=swamped)

    def _amplitudes(self, signal: Image) -> Floats:
        intensity = scipy.ndimage.map_coordinates(
            signal, self.samples().T[::-1], output=float, order=3
        )
        return np.sqrt(intensity.clip(0)).reshape(3, 3)
