"""Find the full map from the camera's pixels to the panel's frequencies.

A cell with stripes of frequency c throws its spot at the pixel p = A·c + b, where b depends on the
wavefront's slope in that cell. Each of a few large cells is shown with different stripes in turn,
which parts the one matrix A from every cell's b. The b's give the axis, and a first wavefront.
"""

import numpy as np

from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Reading, Result
from gaitbench.calibration.routines.phase.curve import PhaseCurve
from gaitbench.calibration.routines.phase.landmark import Landmark
from gaitbench.calibration.routines.phase.orders import Orders
from gaitbench.calibration.routines.phase.shack_hartmann import Cells, measure_spots
from gaitbench.calibration.routines.phase.surface import fit_surface
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig

CELL_ROWS = 3
LARGEST_CELL_PX = 240
"""A larger cell's spot is sharper, until the wavefront's curvature across it spreads it again."""
SPACING_CYCLES = 0.085
"""Between spots. It leaves room for 18 waves of defocus across a panel of 1920 x 1080."""
MOST_RESIDUAL_CYCLES = 0.002
"""Of the spots from the map. A lens's distortion gives a fifth of this."""


class PanelMap(Result):
    """The frequency (fx, fy) at a pixel is `matrix` times its (columns, rows) from the axis."""

    routine = "geometry"

    col: float
    row: float
    """Where the beam as a whole is centred, in sensor pixels."""
    matrix: Array
    scale: float
    """The frequency that a camera pixel spans, over what the profile's optics predict."""
    residual_px: float
    rough_wavefront: Array
    """The coefficients of a surface, in waves."""
    landmark: Landmark

    def plane(self, region: Region) -> FourierPlane:
        """Return the frequency that each pixel of a region sees."""
        return FourierPlane.of_matrix((self.col - region.left, self.row - region.top), self.matrix)

    @property
    def stretch(self) -> float:
        """How much longer the picture is along one axis than along the other, as a fraction."""
        longest, shortest = np.linalg.svd(self.matrix, compute_uv=False)
        return float(longest / shortest - 1)

    @property
    def _whole(self) -> FourierPlane:
        return FourierPlane.of_matrix((self.col, self.row), self.matrix)

    def summary(self) -> str:
        plane = self._whole
        return (
            f"axis at column {self.col:.2f}, row {self.row:.2f}; turned {plane.rotation_deg:+.2f}°"
            f"{' and mirrored' if plane.mirrored else ''}; scale {self.scale:.4f}; stretched by "
            f"{self.stretch:.2%}"
        )

    def readings(self) -> list[Reading]:
        return [
            Reading(name="Axis column", value=self.col, unit="px"),
            Reading(name="Axis row", value=self.row, unit="px"),
            Reading(name="Rotation", value=self._whole.rotation_deg, unit="deg", period=360),
            Reading(name="Scale", value=self.scale),
            Reading(name="Stretch", value=100 * self.stretch, unit="%"),
        ]


name = PanelMap.routine
needs = ("flicker",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> PanelMap:
    """Fit the matrix, and each cell's own offset, to the spots of a coarse Shack-Hartmann test."""
    panel = rig.slm.shape
    pitch = min(panel) // CELL_ROWS
    cells = Cells.over(panel, min(pitch, LARGEST_CELL_PX), pitch)
    rough = earlier.result(Orders).plane(earlier.result(PhaseCurve).sign)
    spots = measure_spots(rig, earlier, rough, cells, SPACING_CYCLES)

    lit, cell = np.unique(spots.cells, return_inverse=True)
    # The picture shakes a little between exposures, so each has an offset too.
    shaken = np.eye(spots.exposures.max() + 1)[spots.exposures]
    design = np.hstack([spots.carriers, np.eye(len(lit))[cell], shaken - shaken.mean(axis=0)])
    roots = np.sqrt(spots.peaks)[:, None]
    terms, _, rank, _ = np.linalg.lstsq(design * roots, spots.pixels * roots, rcond=1e-9)
    spare = len(cell) - rank
    misfit = (design @ terms - spots.pixels) * roots / np.sqrt(spots.peaks.mean())
    residual_px = float(np.sqrt(np.sum(misfit**2) / (2 * spare))) if spare > 0 else np.inf
    if residual_px * rough.step > MOST_RESIDUAL_CYCLES:
        raise CalibrationRefused(
            "The stripes' spots do not keep to one map of the camera. Move the camera along the "
            "beam until the spot of a uniform panel is smallest. If it is there already, the "
            "bench shakes or the air moves.",
            ["focus", "vibration", "moving-air"],
        )
    matrix, offsets = np.linalg.inv(terms[:2].T), terms[2 : 2 + len(lit)]
    light = np.bincount(cell, spots.peaks).astype(float)
    col, row = axis = np.average(offsets, axis=0, weights=light)
    wavefront, _ = fit_surface(panel, pitch, cells.centres[lit], (offsets - axis) @ matrix.T, light)
    return PanelMap(
        col=col,
        row=row,
        matrix=matrix,
        scale=np.linalg.norm(matrix, 2) / optics.frequency_step,
        residual_px=residual_px,
        rough_wavefront=wavefront,
        landmark=Landmark.take(rig, earlier),
    )
