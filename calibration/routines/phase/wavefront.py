"""Measure the wavefront across a phase panel, which later patterns cancel.

It is the sum of the back-plane's curvature, the lenses' aberrations and the camera's defocus. The
stripes of a fine Shack-Hartmann test cancel the geometry's rough wavefront, so their spots can lie
close together, and what still moves them is the slope that was missed.
"""

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result
from gaitbench.calibration.routines.phase import surface
from gaitbench.calibration.routines.phase.geometry import PanelMap
from gaitbench.calibration.routines.phase.shack_hartmann import Cells, Spots, measure_spots
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

CELL_ROWS = 9
SMALLEST_CELL_PX = 80
"""Smaller cells follow finer ripples, but their spots are dimmer, and fewer fit at once."""
SPACING = 5.4
"""Between spots, in cycles per cell. A spot's first zero lies at 2."""
OUTLIER_SDS = 5
"""Dust on a cell or on the sensor moves a spot further than this."""
MOST_RESIDUAL_WAVES = 0.1
"""Of the slopes from the surface, across one cell. A tile's spot would smear with more."""
PLOT_COLUMNS = 96


class Wavefront(Result):
    """The light that leaves a pixel has the phase `waves() + PhaseCurve.waves[grey]`."""

    routine = "wavefront"

    panel: tuple[int, int]
    coefficients: Array
    residual_waves: float
    """The rms of the measured slopes from the surface, as a height across one cell."""
    peak_to_valley_waves: float
    defocus_waves: float
    astigmatism_waves: float
    """Each from the middle of the panel to half its width."""
    defocus_m: float
    """The move of the camera along the beam that gives that defocus. Its sign is unknown."""
    light: Array
    """The light in each cell, over the brightest, `[row, col]`. It is 0 where there was none."""

    def waves(self, every_px: int = 1) -> Floats:
        """Return the wavefront at each pixel of the panel, `[row, col]`, with a mean of 0.

        A pattern cancels it by subtracting it from the phase that it wants.
        """
        heights = surface.heights(self.coefficients, self.panel, every_px)
        return heights - heights.mean()

    @property
    def middle_slope(self) -> Floats:
        """The frequency (fx, fy) by which the wavefront moves light from the panel's middle."""
        middle = (np.array([self.panel[::-1]], float) - 1) / 2
        return surface.slopes(self.coefficients, self.panel, middle)[0]

    def summary(self) -> str:
        return (
            f"{self.peak_to_valley_waves:.2f} waves from peak to valley, which patterns cancel; "
            f"defocus {abs(self.defocus_waves):.2f} waves (as if the camera were "
            f"{1e3 * self.defocus_m:.2f} mm out), astigmatism {self.astigmatism_waves:.2f} waves"
        )

    def readings(self) -> list[Reading]:
        figures = {
            "Wavefront, peak to valley": self.peak_to_valley_waves,
            "Defocus": self.defocus_waves,
            "Astigmatism": self.astigmatism_waves,
            "Wavefront's residual": self.residual_waves,
        }
        return [Reading(name=name, value=value, unit="waves") for name, value in figures.items()]

    def plots(self) -> list[Plot]:
        waves = self.waves(max(self.panel[1] // PLOT_COLUMNS, 1))
        extent = 0, self.panel[1], self.panel[0], 0
        return [
            Map(
                title="The wavefront",
                label="waves",
                values=waves.astype(np.float32),
                extent=extent,
                axes_unit="panel pixels",
                signed=True,
                caption="The phase of the light across a uniform panel. A smooth bowl or saddle of "
                "a few waves is usual, and the patterns cancel it.",
            ),
            Map(
                title="The wavefront, less defocus and astigmatism",
                label="waves",
                values=_quadratic(waves)[1].astype(np.float32),
                extent=extent,
                axes_unit="panel pixels",
                signed=True,
                caption="What no move of the camera could mend. It is a few tenths of a wave on a "
                "good bench. Tight ripples mean a poor mirror, filter or beam splitter.",
            ),
            Map(
                title="The light on the panel",
                label="over the brightest cell",
                values=np.where(self.light > 0, self.light, np.nan).astype(np.float32),
                extent=extent,
                axes_unit="panel pixels",
                caption="A good beam is brightest in the middle, and keeps a tenth of that at the "
                "panel's edges. The wavefront is only extrapolated where no light was found.",
            ),
        ]


name = Wavefront.routine
needs = ("geometry",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Wavefront:
    """Measure the slope in each cell twice, and fit one surface to all of them."""
    geometry, panel = earlier.result(PanelMap), rig.slm.shape
    side = min(max(min(panel) // CELL_ROWS, SMALLEST_CELL_PX), min(panel) // 3)
    cells, plane = Cells.over(panel, side, side), geometry.plane(rig.camera.sensor.whole)
    rough = geometry.rough_wavefront
    spots = measure_spots(rig, earlier, plane, cells, SPACING / side, surface.heights(rough, panel))

    places = cells.centres[spots.cells]
    slopes = (spots.pixels - plane.axis) @ plane.matrix.T - spots.carriers
    slopes += surface.slopes(rough, panel, places)
    weights, errors = spots.peaks, _camera_errors(spots)
    for _ in range(2):
        coefficients, misfit = surface.fit_surface(panel, side, places, slopes, weights, errors)
        misses = np.hypot(*misfit.T) * np.sqrt(spots.peaks)
        weights = spots.peaks * (misses < OUTLIER_SDS * np.median(misses))
    residual_waves = side * float(np.sqrt(np.average(np.mean(misfit**2, axis=1), weights=weights)))
    if residual_waves > MOST_RESIDUAL_WAVES:
        raise CalibrationRefused(
            f"The wavefront's slopes miss any smooth surface by {residual_waves:.2f} wave across "
            f"{side} pixels. Enclose the beam against moving air, and look for a rippled or dirty "
            "part in it.",
            ["moving-air", "ripple"],
        )

    waves = surface.heights(coefficients, panel, max(panel[1] // PLOT_COLUMNS, 1))
    xx, xy, yy = _quadratic(waves)[0]
    defocus_waves, half_width_m = (xx + yy) / 2, panel[1] / 2 * optics.slm_pitch_m
    # A camera that is z from the focus adds z·r²/(2·λ·f²) waves.
    metres_per_wave = 2 * optics.wavelength_m * (optics.focal_length_m / half_width_m) ** 2
    return Wavefront(
        panel=panel,
        coefficients=coefficients,
        residual_waves=residual_waves,
        peak_to_valley_waves=np.ptp(waves),
        defocus_waves=defocus_waves,
        astigmatism_waves=np.hypot(xx - yy, xy) / 2,
        defocus_m=abs(defocus_waves) * metres_per_wave,
        light=_light(spots, cells),
    )


def _camera_errors(spots: Spots) -> Floats:
    """Return columns for what moves a spot whichever cell it comes from.

    Those are the shake of each exposure, and errors of the map to second order: the lens's
    distortion, and the pull towards the axis that comes from finer stripes being dimmer.
    """
    fx, fy = spots.carriers.T
    shaken = np.eye(spots.exposures.max() + 1)[spots.exposures]
    columns = np.column_stack([shaken, fx, fy, fx * fx, fx * fy, fy * fy])
    return columns - np.average(columns, axis=0, weights=spots.peaks)


def _light(spots: Spots, cells: Cells) -> Floats:
    """Return the light in each cell, `[row, col]`, allowing for finer stripes being dimmer."""
    own = np.eye(len(cells.corners))[spots.cells]
    logs = np.linalg.lstsq(np.hstack([own, spots.carriers**2]), np.log(spots.peaks))[0]
    light = np.exp(logs[:-2]) * own.any(axis=0)
    return np.reshape(light / light.max(), (len(np.unique(cells.corners[:, 1])), -1))


def _quadratic(waves: Floats) -> tuple[Floats, Floats]:
    """Return a map's terms in x², xy and y², with x = ±1 at its sides, and what is left of it."""
    y, x = (np.indices(waves.shape).reshape(2, -1).T - (np.array(waves.shape) - 1) / 2).T
    x, y = 2 * x / waves.shape[1], 2 * y / waves.shape[1]
    design = np.column_stack([x * x, x * y, y * y, x, y, np.ones(waves.size)])
    terms = np.linalg.lstsq(design, waves.ravel())[0].astype(float)
    return terms[:3], waves - (design @ terms).reshape(waves.shape)
