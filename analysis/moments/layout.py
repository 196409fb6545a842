"""Where things go on the LCD: a window for the body, and two reference apertures beside it.

Lengths are LCD pixels. x (right) and y (down) are measured from the window's centre.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

Pattern = NDArray[np.bool_]
Picture = NDArray[np.bool_] | NDArray[np.floating]
"""Lit or dark, or grey levels from 0 to 1."""
Point = tuple[int, int]

SIDES = (1, -1)
"""The apertures are to the right of the window in a frame's first pattern, and then to the left."""
SMALLEST_UNIT = 5
"""Below this, the window has too few pixels to hold a body's moments."""
REACH_CYCLES = 0.28
"""The highest spatial frequency that is read, in cycles per unit."""
WANTED_REACH_PX = 96
LONGEST_LAG_UNITS = 27
"""The largest distance along an axis between two lit pixels whose fringes are read."""
FRINGE_CYCLES = 0.3
"""The finest fringe that is sampled with confidence, in cycles per sample."""
CELL_CENTRES_UNITS = (-42, -2), (-46, 2), (-46, -2), (-42, 2)
"""Of the code in `code.py`: in the window's rows, and with finer fringes than the body's."""


@dataclass(frozen=True)
class Layout:
    """One arrangement, scaled by `unit`.

    The apertures lie far enough out that their fringes with the body are finer than anything the
    body makes alone, and near enough that they are coarser than those of the panel's edges.
    """

    panel: tuple[int, int]
    """Rows and columns."""
    unit: int
    coded: bool = False
    """Whether patterns light cells of the code."""

    @property
    def window(self) -> Point:
        """Width and height."""
        return 10 * self.unit, 16 * self.unit

    @property
    def aperture(self) -> Point:
        """Width and height."""
        return 4 * self.unit, 5 * self.unit

    @property
    def cell(self) -> Point:
        """Width and height."""
        return 2 * self.unit, 3 * self.unit

    @property
    def cell_centres(self) -> list[Point]:
        """The (x, y) of each cell of the code."""
        return [(x * self.unit, y * self.unit) for x, y in CELL_CENTRES_UNITS]

    @property
    def reach(self) -> float:
        """The highest spatial frequency that is read, in cycles per LCD pixel."""
        return REACH_CYCLES / self.unit

    def binning(self, frequency_step: float) -> int:
        """Return how many camera pixels a side can be summed with no harm to the fringes."""
        return max(1, int(FRINGE_CYCLES / (frequency_step * LONGEST_LAG_UNITS * self.unit)))

    def aperture_centres(self, side: int) -> tuple[Point, Point]:
        """They are staggered, so that their own fringes tell which side the LCD is showing."""
        return (side * 20 * self.unit, 11 * self.unit), (side * 18 * self.unit, -11 * self.unit)

    def apertures_at(self, *centres: Point) -> Pattern:
        """Return a dark panel with an aperture at each centre."""
        pattern = np.zeros(self.panel, bool)
        for centre in centres:
            pattern[self._slices(centre, self.aperture)] = True
        return pattern

    def pattern(self, contents: Pattern | bool, side: int | None = None) -> Pattern:
        """Return the panel with `contents` in the window, and the apertures of `side`, if any."""
        pattern = self.apertures_at(*(self.aperture_centres(side) if side else ()))
        pattern[self._slices((0, 0), self.window)] = contents
        return pattern

    def fit(self, body: Picture) -> Pattern:
        """Stretch a picture onto the window. Pixels that it lights in part are dithered."""
        width, height = self.window
        down, across = _overlaps(body.shape[0], height), _overlaps(body.shape[1], width)
        cover = (down @ body.astype(float) @ across.T).ravel()
        lit = cover == body.size
        # Rounding a running total along a Z curve keeps each small block's area to within a pixel.
        order = z_order(height, width)
        partial = order[((cover > 0) & ~lit)[order]]
        total = np.cumsum(cover[partial])
        lit[partial] = np.diff((total + body.size // 2) // body.size, prepend=0) > 0
        return lit.reshape(height, width)

    def _slices(self, centre: Point, size: Point) -> tuple[slice, slice]:
        left = self.panel[1] // 2 + centre[0] - size[0] // 2
        top = self.panel[0] // 2 + centre[1] - size[1] // 2
        return slice(top, top + size[1]), slice(left, left + size[0])


def choose_layout(panel: tuple[int, int], frequency_step: float) -> Layout:
    """Return the layout that spreads a body's light over enough camera pixels, and fits the panel.

    `frequency_step` is the cycles per LCD pixel that one camera pixel spans.
    """
    wanted = int(np.ceil(REACH_CYCLES / (frequency_step * WANTED_REACH_PX)))
    return Layout(panel, max(SMALLEST_UNIT, min(wanted, panel[1] // 100, panel[0] // 75)))


@lru_cache(maxsize=128)
def _overlaps(source: int, target: int) -> NDArray[np.float64]:
    """Return how far each source pixel (columns) covers each target pixel, which is `source` long.

    These are whole numbers, so sums of them are exact.
    """
    edges = np.arange(target + 1.0)[:, None] * source
    return np.diff(np.clip(edges - np.arange(source) * target, 0, target), axis=0)


@cache
def z_order(height: int, width: int) -> NDArray[np.intp]:
    """Return the flat indices of pixels along a curve that fills square blocks in turn.

    Each block mirrors its neighbours, by a Gray code. An even grey then has no lean to one side,
    and its lit pixels join up along the rows, where crosstalk is strongest.
    """
    row, col = (place ^ place >> 1 for place in np.indices((height, width)))
    bits = range(max(height, width).bit_length())
    place = sum(((col >> b & 1) << 2 * b + 1) + ((row >> b & 1) << 2 * b) for b in bits)
    return np.argsort(place, axis=None)
