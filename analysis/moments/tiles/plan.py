"""Where the tiles go on the panel, and where their stripes send each one's spot on the camera.

Stripes of frequency c, in cycles per modulator pixel, move a tile's transform to c. They also make
a zero order on the axis, an order at -c that is as strong as the spot, and harmonics at ±2c, which
the panel's pixels fold back into ±1/2. Spots are packed so that none of these falls on another.

The spacings here were chosen on a flawless panel with the crystal of `sim-lab`, and real walks.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Complexes, Floats
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.analysis.moments.tiles.tile import PITCH_UNITS, Tile

REACH_CYCLES = 0.24
"""The radius of the disc that is read around each spot, in cycles per unit. A reference aperture
sends almost no light beyond it."""
MARGIN_CYCLES = 0.19
"""From a spot to the sensor's edge. The rim of a disc may be lost, since it counts for little."""
SPACINGS_CYCLES = (0.56, 0.75), (0.52, 0.65), (0.49, 0.55), (0.46, 0.48)
"""From a spot to the next, and to the axis, in cycles per unit. The widest that holds every tile
is taken: crosstalk doubles from the first to the last, and grows quickly beyond it."""
HARMONIC_CLEARANCE = 0.55
"""From a second harmonic, as a part of the spacing. More would leave room for few spots."""
CROSS_CLEARANCE_CYCLES = 0.17
"""From the cross that the edges of a bright panel draw through the axis, in cycles per unit."""
FINEST_STRIPES = 0.33
"""In cycles per pixel. Finer stripes are dimmed by the fields between neighbouring pixels."""
MOST_TILES = 48
"""More would take longer to draw and read than a modulator takes to settle."""


@dataclass(frozen=True)
class Room:
    """What limits the tiles of a bench."""

    panel: tuple[int, int]
    sensor: tuple[int, int]
    """Rows and columns, as for the panel."""
    plane: FourierPlane
    """Of the whole sensor."""
    bright_panel: bool = False
    """Whether the panel passes the whole beam where it shows nothing, as a phase panel does."""


@dataclass(frozen=True)
class TilePlan:
    """The tiles of a pattern."""

    panel: tuple[int, int]
    """Rows and columns."""
    tile: Tile
    places: NDArray[np.intp]
    """The left and top of each tile's blurred window on the panel, `[tile, 2]`."""
    carriers: Floats
    """The frequency (fx, fy) at which each tile's spot lies, `[tile, 2]`."""

    def __len__(self) -> int:
        return len(self.places)

    @property
    def reach(self) -> float:
        """The radius that is read around a spot, in cycles per modulator pixel."""
        return REACH_CYCLES / self.tile.unit

    def slices(self, tile: int, aperture: int) -> tuple[slice, slice]:
        """Return the rows and columns of the panel that one aperture of a tile covers."""
        left, top = self.places[tile] + self.tile.corners[aperture]
        width, height = self.tile.extents[aperture]
        return slice(top, top + height), slice(left, left + width)


def count_tiles(room: Room, tile: Tile) -> int:
    """Return how many such tiles fit both the panel and the sensor."""
    wanted = min(len(_places(room.panel, tile)), MOST_TILES)
    return len(_pack(room, tile, wanted, *SPACINGS_CYCLES[-1]))


def plan_tiles(room: Room, tile: Tile) -> TilePlan:
    """Fit as many tiles as there is room for, in the middle of the beam. At least one must fit."""
    count = count_tiles(room, tile)
    packings = (_pack(room, tile, count, *spacings) for spacings in SPACINGS_CYCLES)
    spots = next(spots for spots in packings if len(spots) == count)
    places = _places(room.panel, tile, count)[:count]
    carriers = np.transpose([spots.real, spots.imag])
    return TilePlan(room.panel, tile, places[_pairing(places, spots, tile)], carriers)


def _places(panel: tuple[int, int], tile: Tile, wanted: int | None = None) -> NDArray[np.intp]:
    """Return places on a centred grid, the most central first.

    If only some are `wanted`, the grid is the one in which those are nearest the middle.
    """
    low, high = tile.corners.min(axis=0), (tile.corners + tile.extents).max(axis=0)
    pitch, spare = tile.unit * np.array(PITCH_UNITS), np.array(panel[::-1]) - (high - low)
    most = (spare // pitch + 1).clip(0)

    def grid(counts: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
        steps = np.indices(tuple(counts)).reshape(2, -1).T * pitch
        from_middle = np.hypot(*(steps - (counts - 1) * pitch / 2).T)
        order = np.argsort(from_middle, kind="stable")
        return steps[order] + (spare - (counts - 1) * pitch) // 2 - low, from_middle[order]

    if not wanted:
        return grid(most)[0]
    sizes = [most - fewer for fewer in product((0, 1), repeat=2)]
    grids = [grid(counts) for counts in sizes if counts.prod() >= wanted]
    return min(grids, key=lambda one: np.sum(one[1][:wanted] ** 2))[0]


def _pack(room: Room, tile: Tile, wanted: int, spacing: float, clearance: float) -> Complexes:
    """Return up to `wanted` spots, each as fx + i·fy.

    Each spot in turn takes the first place that is still free. Going outwards from the axis gives
    the widest stripes. If too few fit that way, sweeps across the sensor pack them more tightly.
    """
    spacing /= tile.unit
    free = _sensor_grid(room, tile, spacing / 12)
    free = free[abs(free) > clearance / tile.unit]
    towards_middle = np.exp(-1j * np.angle(free.sum()))
    # Outwards, a spot prefers the side with more room, since it rules out its mirror image.
    orders = [abs(free) - 0.1 * (free * towards_middle).real]
    orders += [(free * turn).real for turn in np.exp(1j * np.radians(np.arange(1, 360, 15)))]
    best: list[complex] = []
    for order in orders:
        left, spots = free[np.argsort(order, kind="stable")], list[complex]()
        while len(left) and len(spots) < wanted:
            spots.append(spot := left[0])
            left = left[(abs(left - spot) > spacing) & (_folded(left + spot) > spacing)]
            for harmonic in 2, -2:
                apart = np.minimum(_folded(left - harmonic * spot), _folded(harmonic * left - spot))
                left = left[apart > HARMONIC_CLEARANCE * spacing]
        if len(best := max(best, spots, key=len)) == wanted:
            break
    return np.array(best, complex)


def _sensor_grid(room: Room, tile: Tile, pitch: float) -> Complexes:
    """Return frequencies about `pitch` apart, wherever the sensor has room for a spot."""
    plane = room.plane
    margins_px = MARGIN_CYCLES / tile.unit * np.linalg.norm(np.linalg.inv(plane.matrix), axis=1)
    lines = []
    for size, margin_px, axis in zip(room.sensor[::-1], margins_px, plane.axis, strict=True):
        points = max(int(np.ceil((size - 1 - 2 * margin_px) * plane.step / pitch)) + 1, 0)
        lines.append(np.linspace(margin_px, size - 1 - margin_px, points) - axis)
    fx, fy = plane.matrix @ np.reshape(np.meshgrid(*lines), (2, -1))
    usable = np.maximum(abs(fx), abs(fy)) < FINEST_STRIPES
    if room.bright_panel:
        usable &= np.minimum(abs(fx), abs(fy)) > CROSS_CLEARANCE_CYCLES / tile.unit
    return (fx + 1j * fy)[usable]


def _folded(apart: Complexes) -> Floats:
    """Return distances between frequencies, which repeat every cycle per pixel."""
    return np.asarray(abs(apart - np.round(apart)))


def _pairing(places: NDArray[np.intp], spots: Complexes, tile: Tile) -> NDArray[np.intp]:
    """Return a place for each spot, such that neighbours on the camera are apart on the panel.

    Where two tiles' light overlaps it makes fringes, at the separations of their apertures. Those
    do no harm unless they are separations that are read.
    """
    if len(places) < 3:
        return np.arange(len(places))
    spacing = SPACINGS_CYCLES[-1][0] / tile.unit
    overlap = sum(
        strength * np.exp(-((_folded(order * spots[:, None] - spots) / spacing) ** 2))
        for order, strength in ((1, 1), (-1, 1), (2, 0.3), (-2, 0.3))
    )
    apertures = (tile.centres[:, None] - tile.centres).reshape(-1, 1, 2)
    harmful = (np.vstack([tile.lags, -tile.lags]) + apertures).reshape(-1, 2)
    misses = ((places[:, None] - places)[:, :, None] - harmful) / tile.window
    confusion = np.exp(-2 * np.sum(misses**2, axis=-1)).sum(axis=-1)
    np.fill_diagonal(confusion, 0)
    trials = (
        scipy.optimize.quadratic_assignment(
            overlap, confusion, options={"P0": "randomized", "rng": np.random.default_rng(seed)}
        )
        for seed in range(20)
    )
    return min(trials, key=lambda trial: trial.fun).col_ind
