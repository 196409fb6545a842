"""One tile: a window for a picture, and two reference apertures, all with soft edges.

Lengths are modulator pixels, x right and y down. Tiles interlock: windows stand in rows, and the
gap between two rows holds the reference apertures of both.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Picture

WINDOW_UNITS = 10, 16
BLUR_UNITS = 4
"""The full width of the raised cosine that blurs a picture. Its transform is zero at 2/4 cycles per
unit, which is where the next spot lies. A blur of 3 units doubled the crosstalk between tiles."""
REFERENCE_UNITS = 7, 8
"""A reference aperture is one raised cosine of this size, whose spot has almost no side lobes."""
CORNERS_UNITS = (0, 0), (28, 20), (21, -8)
"""The top left of the blurred window and of each reference aperture. The references lie far enough
out that their fringes with the picture are finer than any that it makes alone. They are staggered,
so that their fringes with each other do not run along the camera's rows, whose noise would pass
for them."""
PITCH_UNITS = 14, 28
"""From one tile to the next, across and down."""


@dataclass(frozen=True)
class Tile:
    """The shape that all of a pattern's tiles share, scaled by `unit` pixels.

    Its three apertures come in the order window, first reference, second reference.
    """

    unit: int

    @property
    def window(self) -> NDArray[np.intp]:
        """The width and height onto which a picture is stretched, before it is blurred."""
        return self.unit * np.array(WINDOW_UNITS)

    @property
    def extents(self) -> NDArray[np.intp]:
        """Each aperture's width and height, with its soft edges."""
        blurred = np.add(WINDOW_UNITS, BLUR_UNITS)
        return self.unit * np.array([blurred, REFERENCE_UNITS, REFERENCE_UNITS])

    @property
    def corners(self) -> NDArray[np.intp]:
        """Each aperture's left and top, from the window's."""
        return self.unit * np.array(CORNERS_UNITS)

    @property
    def centres(self) -> Floats:
        """Each aperture's centre (x, y), from the window's."""
        centres = self.corners + self.extents / 2
        return centres - centres[0]

    @property
    def lags(self) -> Floats:
        """The separations (x, y) whose fringes are read: two holograms, then the references'."""
        _, first, second = self.centres
        return np.array([first, second, first - second])

    @property
    def reference_area(self) -> float:
        """The sum of a reference aperture's field: its spot's peak is the square of this."""
        return float(self.extents[1].prod() / 4)

    def softened(self, picture: Picture) -> NDArray[np.float32]:
        """Stretch a picture over the window and blur it, which is one fixed linear filter."""
        (width, height), blur = self.window.tolist(), BLUR_UNITS * self.unit
        down = _soft_pixels(picture.shape[0], height, blur)
        across = _soft_pixels(picture.shape[1], width, blur)
        return down @ picture.astype(np.float32) @ across.T

    def lit(self, aperture: int) -> Floats:
        """Return the field of a reference aperture, or of a window that is lit all over."""
        if aperture == 0:
            return self.softened(np.ones((1, 1))).astype(float)
        across, down = (np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 for n in self.extents[1])
        return np.outer(down, across)

    def envelope(self, frequencies: Floats, aperture: int) -> Floats:
        """Return the transform of `lit` at frequencies `[2, ...]`, over its value at zero."""
        if aperture:
            return _raised_cosine_transform((frequencies.T * self.extents[1]).T)
        return np.sinc(frequencies.T * self.window).T.prod(axis=0) * self.transfer(frequencies)

    def transfer(self, frequencies: Floats) -> Floats:
        """Return what the blur leaves of each frequency `[2, ...]`, in cycles per pixel."""
        return _raised_cosine_transform(BLUR_UNITS * self.unit * frequencies)


def _raised_cosine_transform(cycles: Floats) -> Floats:
    """`cycles` is `[2, ...]`: those that fit across the full width, and down the full height."""
    return np.prod(np.sinc(cycles) + (np.sinc(cycles - 1) + np.sinc(cycles + 1)) / 2, axis=0)


@lru_cache(maxsize=512)
def _soft_pixels(source: int, length: int, blur: int) -> NDArray[np.float32]:
    """Return what each of a picture's pixels (columns) gives each of an aperture's (rows).

    Each is a box, convolved with a raised cosine: the difference of that cosine's integral at the
    box's two edges.
    """
    places = np.arange(length + blur)[:, None] + 0.5 - np.linspace(0, length, source + 1)
    through = np.clip(places / blur, 0, 1)
    integral = through - np.sin(2 * np.pi * through) / (2 * np.pi)
    return (-np.diff(integral, axis=1)).astype(np.float32)
