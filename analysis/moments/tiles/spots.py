"""Finding each tile's spot in an exposure, and reducing it to a few evenly spaced samples."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.corrections.registration import vertex
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.plane import FourierPlane, Image
from gaitbench.analysis.moments.tiles.plan import TilePlan

FRINGE_CYCLES = 0.42
"""The finest fringe that is read, in cycles per sample. The filter is flat to a little under it."""
LOBES = 5
"""Of the Lanczos filter on either side. More give a sharper cut-off, and need a larger crop."""
STEPS_PER_PIXEL = 16
"""A spot's place is rounded to this, so that its filters can be kept."""


class SpotSampler:
    """Low-pass filters the disc around each spot, and samples it on one grid for all tiles.

    Summing blocks of pixels would be simpler. But tiles that are far apart on the panel make very
    fine fringes wherever their light overlaps, and blocks would alias those onto the holograms'.
    A sample is a weighted sum of about `pixels` pixels, and its noise is that of so many.
    """

    def __init__(self, plan: TilePlan, plane: FourierPlane) -> None:
        self._centres = plane.pixels(plan.carriers)
        corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])[:, None] / 2
        sizes = np.array([plan.tile.window, plan.tile.extents[1] / 2])
        lags = (plan.tile.lags + corners * (sizes[[0, 0, 1]] + sizes[1])).reshape(-1, 2)
        self._spacing = np.maximum(FRINGE_CYCLES / abs(lags @ plane.matrix).max(axis=0), 1)
        self.pixels = float(self._spacing.prod())
        reach_px = plan.reach * np.linalg.norm(np.linalg.inv(plane.matrix), axis=1)
        self._core = int(reach_px[0] / 2), int(reach_px[1] / 2)
        self._counts = (reach_px // self._spacing).astype(int)
        lines = (np.arange(-n, n + 1) * s for n, s in zip(self._counts, self._spacing, strict=True))
        grid = plane.matrix @ np.reshape(np.meshgrid(*lines), (2, -1))
        self._kept = np.flatnonzero(np.hypot(*grid) < plan.reach)
        self.frequencies: Floats = grid[:, self._kept]
        """Of each sample, from its spot's centre, as `[2, sample]`."""

    def samples(self, image: Image, shift: Floats) -> tuple[Image, Floats]:
        """Sample a picture that has moved by `shift`, as (cols, rows).

        Returns `[tile, sample]`, and the brightest pixel near the centre of each spot.
        """
        steps = np.rint((self._centres + shift) * STEPS_PER_PIXEL).astype(int)
        samples = np.empty((len(steps), len(self._kept)), np.float32)
        peaks = np.empty(len(steps))
        for tile, (pixel, part) in enumerate(zip(*np.divmod(steps, STEPS_PER_PIXEL), strict=True)):
            across, down = map(_filters, self._counts, self._spacing, part)
            around = crop(image, pixel, (across.shape[1] // 2, down.shape[1] // 2))
            samples[tile] = (down @ around @ across.T).ravel()[self._kept]
            peaks[tile] = crop(image, pixel, self._core).max()
        return samples, peaks


@lru_cache(maxsize=8 * STEPS_PER_PIXEL)
def _filters(count: int, spacing: float, part: int) -> NDArray[np.float32]:
    """Return the weight of each pixel (columns) in each sample (rows), along one axis."""
    half = int((count + LOBES) * spacing) + 1
    places = (np.arange(-half, half + 1) - part / STEPS_PER_PIXEL) / spacing
    apart = places - np.arange(-count, count + 1)[:, None]
    weights = np.sinc(apart) * np.sinc(apart / LOBES) * (abs(apart) < LOBES)
    return (weights * spacing / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def crop(image: Image, centre: NDArray[np.intp], half: tuple[int, int]) -> Image:
    """Return the pixels within `half` of `centre`, both as (col, row). Edges are repeated."""
    (left, top), (right, bottom) = centre - half, centre + half + 1
    if left >= 0 and top >= 0 and right <= image.shape[1] and bottom <= image.shape[0]:
        return image[top:bottom, left:right]
    rows = image.take(np.arange(top, bottom), axis=0, mode="clip")
    return rows.take(np.arange(left, right), axis=1, mode="clip")


def find_spots(
    image: Image, plan: TilePlan, plane: FourierPlane, aperture: int
) -> tuple[Floats, Floats]:
    """Locate the spots that one evenly lit aperture of each tile makes, by a matched filter.

    Returns how far each lies from its planned place, as (cols, rows), and its peak in counts.
    """
    half = int(plan.reach / plane.step / 3)
    wide = int(1.2 / plan.tile.extents[aperture].min() / plane.step)
    offsets = np.mgrid[-wide : wide + 1, -wide : wide + 1][::-1]
    template = plan.tile.envelope(np.tensordot(plane.matrix, offsets, axes=1), aperture) ** 2
    template /= template.max()
    kernel = (template - template.mean()).astype(np.float32)  # Blind to an even background.
    kernel /= np.sum(kernel * template)
    misses, peaks = [], []
    for centre in plane.pixels(plan.carriers):
        pixel = np.rint(centre).astype(int)
        around = np.ascontiguousarray(crop(image, pixel, (half + wide, half + wide)))
        match = cv2.matchTemplate(around, kernel, cv2.TM_CCORR)
        _, peak, _, (col, row) = cv2.minMaxLoc(match[1:-1, 1:-1])
        across, down = match[row + 1, col : col + 3], match[row : row + 3, col + 1]
        misses.append(pixel - centre - half + (col + 1 + vertex(*across), row + 1 + vertex(*down)))
        peaks.append(peak)
    return np.array(misses), np.array(peaks)
