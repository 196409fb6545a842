"""Choose the size of the tiles, and say whether sliding the camera would make room for more."""

from dataclasses import replace

from gaitbench.analysis.moments.tiles.plan import Room, count_tiles
from gaitbench.analysis.moments.tiles.tile import Tile
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.result import Frozen
from gaitbench.calibration.tiling.light import exposure_for
from gaitbench.drivers.rig import Rig

SMALLEST_UNIT = 5
"""Below this, a window has too few stripes to hold a body."""
COARSEST_SAMPLING = 5e-3
"""The most cycles per unit that a camera pixel may span. Larger tiles make smaller spots, which
hold fewer photons: here the noise is 1.7 times that on `sim-lab`."""
NEARLY_AS_FAST = 0.8
"""Larger tiles are brighter and have less crosstalk, so they win if they reach this of the rate."""
READOUT_S = 0.02
"""About what an exposure takes besides its settling and its exposure time."""
AXIS_MARGIN_PX = 100
"""How near the sensor's edge the axis may lie, and the other routines still have room."""
FEWEST_TILES = 2
"""One for a frame, and one for the check shape."""


class Slide(Frozen):
    """A move of the camera that would make room for more tiles."""

    more_tiles: int
    towards: str
    """The edge of the picture that the central spot should approach."""
    distance_mm: float

    def advice(self) -> str:
        """Return a sentence for the operator, without its full stop."""
        return (
            f"{self.more_tiles} more would fit if the camera were slid by {self.distance_mm:.1f} "
            f"mm, so that the central spot moves towards the {self.towards} of the picture"
        )


def tile_counts(room: Room) -> dict[int, int]:
    """Return how many tiles fit, by their unit. Refuse a bench on which too few do."""
    largest = max(int(COARSEST_SAMPLING / room.plane.step), SMALLEST_UNIT)
    counts = {unit: count_tiles(room, Tile(unit)) for unit in range(SMALLEST_UNIT, largest + 1)}
    if max(counts.values()) < FEWEST_TILES:
        raise CalibrationRefused(
            f"This panel and camera have room for {max(counts.values())} tiles, and "
            f"{FEWEST_TILES} are needed. Use a larger camera, or a Fourier lens of a shorter "
            "focal length.",
            ["panel-size", "focal-length"],
        )
    return {unit: count for unit, count in counts.items() if count >= FEWEST_TILES}


def fastest_unit(rig: Rig, counts: dict[int, int], light: float | None = None) -> int:
    """Return the unit that gives about the most frames a second.

    `light` is as in `light.py` for tiles of unit 1, and grows as the unit's fourth power. With
    none, every unit is taken to have plenty.
    """
    rates = {}
    for unit, count in counts.items():
        exposure_s = exposure_for(light * unit**4, rig.wait_s, 1 / rig.refresh_hz) if light else 0.0
        rates[unit] = (count - 1) / (rig.wait_s + exposure_s + READOUT_S)
    return max(unit for unit in rates if rates[unit] >= NEARLY_AS_FAST * max(rates.values()))


def best_slide(room: Room, counts: dict[int, int], pitch_mm: float) -> Slide | None:
    """Try the axis near each edge of the sensor, and return the best move if it gains tiles."""
    (rows, cols), (col, row) = room.sensor, room.plane.axis
    moves = {
        "top": (0, AXIS_MARGIN_PX - row),
        "bottom": (0, rows - AXIS_MARGIN_PX - row),
        "left": (AXIS_MARGIN_PX - col, 0),
        "right": (cols - AXIS_MARGIN_PX - col, 0),
    }
    now = max(counts.values())
    units = range(SMALLEST_UNIT, max(counts, key=counts.__getitem__) + 1)
    slides = []
    for edge, move in moves.items():
        moved = replace(room, plane=room.plane.moved(*move))
        more = max(count_tiles(moved, Tile(unit)) for unit in units[-3:]) - now
        slides.append(Slide(more_tiles=more, towards=edge, distance_mm=abs(sum(move)) * pitch_mm))
    best = max(slides, key=lambda slide: (slide.more_tiles, -slide.distance_mm))
    return best if best.more_tiles >= max(1, 0.1 * now) else None
