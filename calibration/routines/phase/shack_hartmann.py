"""A Shack-Hartmann test without lenslets: each cell of the panel gets stripes of its own.

Stripes of frequency c in a cell where the wavefront W has the slope ∇W throw their spot at the
frequency c + ∇W. The stripes are sinusoidal and fade towards the cell's edges, so each spot is
round and has no side lobes to disturb its neighbours.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import special

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.calibration.routines.phase.curve import PhaseCurve
from gaitbench.calibration.routines.phase.orders import Orders, room_cycles
from gaitbench.drivers.rig import Rig

DEPTH_RAD = 0.8
"""The stripes' amplitude. Deeper ones are brighter, but so are their harmonics."""
FINEST_CYCLES = 0.3
"""Finer stripes are dimmed by the fields between neighbouring pixels."""
CROSS_CYCLES = 0.03
"""Spots keep this far from the cross of light that the panel's edges throw through the axis."""
SEARCH = 0.4
"""How far from its planned place a spot is sought, as a part of the spots' spacing."""
FEWEST_CARRIERS = 6
FAINTEST = 0.01
"""Of the brightest spot. A fainter cell lies outside the beam."""
PASSES = 2
"""Each gives the cells other stripes, so that errors of the map and of the wavefront part."""


@dataclass(frozen=True)
class Cells:
    """Squares that are spread evenly over the panel."""

    side: int
    corners: NDArray[np.intp]
    """The left and top of each, `[cell, 2]`."""

    @classmethod
    def over(cls, panel: tuple[int, int], side: int, pitch: int) -> "Cells":
        """Return as many as fit about `pitch` apart. The outermost touch the panel's edges."""
        rows, cols = (np.linspace(0, size - side, max(size // pitch, 2)) for size in panel)
        return cls(side, np.reshape(np.meshgrid(cols, rows), (2, -1)).T.astype(np.intp))

    @property
    def centres(self) -> Floats:
        """Each cell's middle (x, y), in pixels from the panel's top left one."""
        return self.corners.astype(float) + (self.side - 1) / 2


@dataclass(frozen=True)
class Spots:
    """The spots that were found, one a row."""

    cells: NDArray[np.intp]
    exposures: NDArray[np.intp]
    carriers: Floats
    pixels: Floats
    """(col, row) on the sensor."""
    peaks: Floats
    """Over the brightest."""


def measure_spots(
    rig: Rig,
    calibration: Calibration,
    plane: FourierPlane,
    cells: Cells,
    spacing: float,
    wavefront: Floats | None = None,
) -> Spots:
    """Show each cell `PASSES` times, with spots `spacing` cycles per pixel apart, and find them.

    The stripes cancel `wavefront`, in waves at each pixel. `plane` is the whole sensor's.
    """
    curve, camera = calibration.result(PhaseCurve), calibration.result(CameraResponse)
    carriers, spacing = _carriers(rig, plane, spacing)
    rig.set_region(rig.camera.sensor.whole)
    rig.set_exposure(_exposure_s(calibration, cells.side))
    hot = camera.hot_mask(rig.region)
    rig.show_grey(_pattern(rig, curve, cells, {}, wavefront))
    glare = photometry.settled_image(rig)
    # A spot's rms radius, in camera pixels.
    sigma_px, reach_px = 0.58 / (cells.side * plane.step), SEARCH * spacing / plane.step

    rng, rows = np.random.default_rng(0), []
    batches = math.ceil(len(cells.corners) / len(carriers))
    for exposure in range(PASSES * batches):
        if exposure % batches == 0:
            order = rng.permutation(len(cells.corners))
        shown = dict(
            zip(order[exposure % batches :: batches], rng.permutation(carriers), strict=False)
        )
        rig.show_grey(_pattern(rig, curve, cells, shown, wavefront))
        light = np.where(hot, 0, photometry.settled_image(rig) - glare)
        for cell, carrier in shown.items():
            if found := _find_spot(
                light, glare - camera.dark_counts, plane.pixels(carrier), reach_px, sigma_px
            ):
                rows.append((cell, exposure, *carrier, *found))
    table = np.reshape(rows, (-1, 7))
    table = table[
        table[:, 6] > max(FAINTEST * table[:, 6].max(initial=0), camera.read_noise_counts)
    ]
    if len(table) < PASSES * len(cells.corners) / 3:
        raise CalibrationRefused(
            f"Only {len(table) // PASSES} of {len(cells.corners)} parts of the panel send their "
            "light where their stripes point. Move the camera along the beam until the spot of a "
            "uniform panel is smallest, and check that the beam covers the panel.",
            ["focus", "stop"],
        )
    cell, exposure = table[:, :2].T.astype(np.intp)
    return Spots(cell, exposure, table[:, 2:4], table[:, 4:6], table[:, 6] / table[:, 6].max())


def _carriers(rig: Rig, plane: FourierPlane, spacing: float) -> tuple[Floats, float]:
    """Return a square lattice in one half of the plane, and its spacing: less on a small sensor.

    Its points are odd multiples of half the spacing, so second harmonics fall between them.
    """
    while spacing > CROSS_CYCLES / 3:
        steps = np.arange(-round(FINEST_CYCLES / spacing), round(FINEST_CYCLES / spacing)) + 0.5
        lattice = spacing * np.reshape(np.meshgrid(steps, steps), (2, -1)).T
        lattice = lattice[abs(lattice).min(axis=1) > CROSS_CYCLES]
        lattice = lattice[room_cycles(plane, rig.camera.sensor, lattice) > spacing / 2]
        halves = [lattice[sign * lattice[:, axis] > 0] for axis in (0, 1) for sign in (1, -1)]
        spread = [half for half in halves if len(half) and np.ptp(half, axis=0).all()]
        if len(best := max(spread, key=len, default=())) >= FEWEST_CARRIERS:
            return np.asarray(best), spacing
        spacing *= 0.85
    raise CalibrationRefused(
        "The sensor sees too little around the spot to test the wavefront. Slide the camera until "
        "the spot is near the middle of a long edge, or use a shorter Fourier lens.",
        ["camera-position", "focal-length"],
    )


def _exposure_s(calibration: Calibration, side: int) -> float:
    """Return the exposure that brings a spot from the middle of the panel to half the range."""
    orders, waves = calibration.result(Orders), calibration.result(PhaseCurve).waves
    binary = 2 / np.pi * abs(np.sin(np.pi * (waves[orders.high_grey] - waves[orders.low_grey])))
    field = special.j1(DEPTH_RAD) / max(binary, 0.1) * side**2 / 4
    return float(min(0.5 / (orders.light * field**2), photometry.LONGEST_EXPOSURE_S))


def _pattern(
    rig: Rig, curve: PhaseCurve, cells: Cells, carriers: dict[int, Floats], wavefront: Floats | None
) -> NDArray[np.uint8]:
    greys = np.full(rig.slm.shape, np.rint(curve.greys_of(curve.middle_waves)), np.uint8)
    rest_waves, side = curve.waves[greys[0, 0]], cells.side
    fade = np.sin(np.pi * (np.arange(side) + 0.5) / side) ** 2
    depth_waves = DEPTH_RAD / (2 * np.pi) * np.outer(fade, fade)
    y, x = np.ogrid[:side, :side]
    for cell, (fx, fy) in carriers.items():
        left, top = cells.corners[cell]
        box = np.s_[top : top + side, left : left + side]
        cycles = fx * x + fy * y - (0 if wavefront is None else wavefront[box])
        stripes = np.cos(2 * np.pi * cycles, dtype=np.float32)
        greys[box] = np.rint(curve.greys_of(rest_waves + depth_waves * stripes))
    return greys


def _find_spot(
    light: Image, glare: Image, near: Floats, reach_px: float, sigma_px: float
) -> tuple[float, float, float] | None:
    """Return the column, row and peak of the spot near a place, or None if there is none."""
    left, top = np.maximum(np.rint(near - reach_px - sigma_px), 0).astype(int)
    box = np.s_[
        top : round(near[1] + reach_px + sigma_px), left : round(near[0] + reach_px + sigma_px)
    ]
    crop = light[box]
    # Where the zero order's light is bright, its changes must not pass for a spot.
    clear = cv2.blur(crop - glare[box].clip(0), (2 * math.ceil(sigma_px) + 1,) * 2)
    centre = np.array(np.unravel_index(clear.argmax(), clear.shape)[::-1], float)
    cols, rows = np.arange(crop.shape[1]), np.arange(crop.shape[0])
    for _ in range(6):
        # A Gaussian window as wide as the spot shows half of the spot's offset from it.
        across, down = (
            np.exp(-0.5 * ((n - c) / sigma_px) ** 2)
            for n, c in zip((cols, rows), centre, strict=True)
        )
        if not (total := down @ crop @ across) > 0:
            return None
        moments = down @ crop @ (across * cols), (down * rows) @ crop @ across
        centre += 1.6 * (np.array(moments) / total - centre)
        if abs(centre + np.array([left, top]) - near).max() > reach_px:
            return None
    return centre[0] + left, centre[1] + top, total / (np.pi * sigma_px**2)
