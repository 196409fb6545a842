"""The Fourier plane as one region of the sensor sees it."""

from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.config.errors import ProfileError
from gaitbench.drivers.protocols import Region
from gaitbench.sim.low_rank import LowRankPropagator
from gaitbench.sim.propagation import FftPropagator, Field, FrequencyGrid, Propagator, waves
from gaitbench.sim.truth import Truth

FINEST_FRINGE = 0.36  # Cycles per sample; a short filter integrates these to 1e-4.
MOST_SAMPLES = 20_000_000
STRAY_PX = 2.0  # The axis may move this far before the view must be built again.


class View:
    """Propagates to a region, and integrates the intensity over each of its pixels.

    `scatter` is how far moving air and jitter throw light, in cycles per LCD pixel.
    """

    def __init__(
        self, truth: Truth, beam: Field, region: Region, axis_px: NDArray, scatter: float
    ) -> None:
        self._axis_px, self._matrix = axis_px, truth.frequency_matrix
        finest = float(max(truth.panel_shape[::-1] @ abs(self._matrix)))
        self._fineness = ceil(finest / FINEST_FRINGE)
        self._taps = _pixel_filter(self._fineness, finest / self._fineness)

        size = np.array([region.width, region.height])
        centre = self._matrix @ ([region.left, region.top] + (size - 1) / 2 - axis_px)
        columns, rows = ((size - 1) * self._fineness + len(self._taps)).tolist()
        if rows * columns > MOST_SAMPLES:
            raise ProfileError(
                f"With these optics a camera pixel spans {finest:.1f} fringes, and simulating "
                f"{region.width} x {region.height} pixels takes more than {MOST_SAMPLES:,} "
                "samples. Check optics.focal_length, optics.wavelength and the two pitches."
            )
        grid = FrequencyGrid(centre, self._matrix / self._fineness, (rows, columns))
        self.propagator: Propagator
        if truth.settings.propagator == "fft":
            self.propagator = FftPropagator(beam, grid)
        else:
            margin = scatter + STRAY_PX * truth.scale * truth.optics.frequency_step
            self.propagator = LowRankPropagator(beam, grid, margin)

        # Each LCD pixel is a small square aperture.
        fill = truth.settings.lcd.fill_factor
        fx, fy = FrequencyGrid(centre, self._matrix, (region.height, region.width)).frequencies()
        aperture = fill * np.sinc(fx * np.sqrt(fill)) * np.sinc(fy * np.sqrt(fill))
        self._envelope = (aperture**2).astype(np.float32)

    def reaches(self, axis_px: NDArray) -> bool:
        return bool(np.hypot(*(axis_px - self._axis_px)) <= STRAY_PX)

    def tilt(self, axis_px: NDArray) -> Field:
        """Return the factor on the sources that moves the axis there."""
        fx, fy = self._matrix @ (self._axis_px - axis_px)
        down, across = waves(fy, self.propagator.y), waves(fx, self.propagator.x)
        return np.outer(down.astype(np.complex64), across.astype(np.complex64))

    def intensity(self, sources: Field) -> NDArray[np.float32]:
        """Return the mean of |F|² over each pixel."""
        samples = np.abs(self.propagator.field(sources)).astype(np.float32, copy=False)
        samples *= samples
        border = len(self._taps) // 2
        centres = slice(border, -border, self._fineness)
        means = cv2.sepFilter2D(samples, -1, self._taps, self._taps)[centres, centres]
        return np.multiply(means, self._envelope, dtype=np.float32)


def _pixel_filter(width: int, finest: float) -> NDArray[np.float32]:
    """Return taps that average over `width` samples fringes of up to `finest` cycles a sample."""
    reach = 5 + width // 2
    frequencies = np.linspace(0, finest, 100)
    cosines = waves(frequencies, np.arange(-reach, reach + 1)).real
    return np.linalg.lstsq(cosines, np.sinc(width * frequencies), rcond=1e-6)[0].astype(np.float32)
