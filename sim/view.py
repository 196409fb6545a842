"""The Fourier plane as one region of the sensor sees it."""

from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.config.errors import ProfileError
from gaitbench.drivers.protocols import Region
from gaitbench.sim.beam import VIBRATION_REACH, defocus_waves
from gaitbench.sim.low_rank import LowRankPropagator
from gaitbench.sim.panel import Panel, Reducer
from gaitbench.sim.propagation import (
    FftPropagator,
    Field,
    FrequencyGrid,
    Propagator,
    pixel_positions,
    waves,
)
from gaitbench.sim.reflections import Echo, Ghost
from gaitbench.sim.truth import Truth

FINEST_FRINGE = 0.47  # Cycles per sample. The filter that integrates them grows near 0.5.
MOST_SAMPLES = 20_000_000
STRAY_PX = 2.0  # The axis may move this far before the view must be built again.
GLOW_STRAY_PX = 0.02  # And this far before the incoherent leak is propagated again.


class View:
    """Propagates to a region, and integrates the intensity over each of its pixels.

    `scatter` is how far moving air throws light, in cycles per LCD pixel, and `ringing_px` how
    far a knock may shift the picture.
    """

    def __init__(
        self,
        truth: Truth,
        beam: Field,
        panel: Panel,
        region: Region,
        axis_px: NDArray,
        scatter: float,
        ringing_px: int,
    ) -> None:
        self._axis_px, self._matrix = axis_px, truth.frequency_matrix
        self._ghost, echo = Ghost.of(truth), Echo.of(truth)
        finest = float(max(truth.panel_shape[::-1] @ abs(self._matrix)))
        if echo.amplitude:
            finest += abs(echo.cycles_per_px).max()
        self._pixels = pixels = _Pixels(truth, finest, ringing_px)

        size = np.array([region.width, region.height])
        centre_px = [region.left, region.top] + (size - 1) / 2
        centre = self._matrix @ (centre_px - axis_px)
        columns, rows = ((size - 1) * pixels.fineness + 2 * pixels.border + 1).tolist()
        if rows * columns > MOST_SAMPLES:
            raise ProfileError(
                f"With these optics a camera pixel spans {finest:.1f} fringes, and simulating "
                f"{region.width} x {region.height} pixels takes more than {MOST_SAMPLES:,} "
                "samples. Check optics.focal_length, optics.wavelength and the two pitches."
            )
        grid = FrequencyGrid(centre, self._matrix / pixels.fineness, (rows, columns))
        self.propagator: Propagator
        if truth.settings.propagator == "fft":
            self.propagator = FftPropagator(beam, grid)
        else:
            thrown_px = _thrown_px(truth, self._ghost, echo) + ringing_px
            margin = scatter + thrown_px * truth.frequency_step
            self.propagator = LowRankPropagator(beam, grid, margin)
        self.reducer = Reducer(panel, self.propagator)

        self._ghost_tilt = self.tilt(axis_px + self._ghost.offset_px)
        self._echo: tuple[Field, Field] | None = None
        if echo.amplitude:
            blur_waves = defocus_waves(truth, 2 * echo.gap_m, self.propagator.x, self.propagator.y)
            fringes = echo.factor(
                centre_px[0] + pixel_positions(columns) / pixels.fineness,
                centre_px[1] + pixel_positions(rows) / pixels.fineness,
            )
            self._echo = np.exp(2j * np.pi * blur_waves).astype(np.complex64), fringes
        self._incoherent_leak = truth.settings.lcd.incoherent_leak
        self._glow: tuple[NDArray, NDArray[np.float32]] | None = None

        # Each LCD pixel is a small square aperture.
        fill = truth.settings.lcd.fill_factor
        samples = FrequencyGrid(centre, self._matrix, (region.height, region.width)).frequencies()
        self._envelope = (fill * np.sinc((samples * fill**0.5).astype(np.float32)).prod(0)) ** 2

    def reaches(self, axis_px: NDArray) -> bool:
        return bool(np.hypot(*(axis_px - self._axis_px)) <= STRAY_PX)

    def tilt(self, axis_px: NDArray) -> Field:
        """Return the factor on the sources that moves the axis there."""
        fx, fy = self._matrix @ (self._axis_px - axis_px)
        down, across = waves(fy, self.propagator.y), waves(fx, self.propagator.x)
        return np.outer(down.astype(np.complex64), across.astype(np.complex64))

    def intensity(
        self, lit: Field, elapsed_s: float, axis_px: NDArray, blur_px: NDArray | None
    ) -> NDArray[np.float32]:
        """Return the mean of |F|² over each pixel, summed over the sets of sources in `lit`.

        `blur_px` is the picture's path about its mean place, as `[x or y, instant]`.
        """
        first, *others = (self._samples(sources, elapsed_s) for sources in lit)
        samples = sum(others, first)
        if self._incoherent_leak:
            samples += self._glow_at(axis_px)
        return np.multiply(self._pixels.means(samples, blur_px), self._envelope, dtype=np.float32)

    def _samples(self, sources: Field, elapsed_s: float) -> NDArray[np.float32]:
        ghosted = sources
        if self._ghost.amplitude:
            ghosted = sources * (1 + self._ghost.factor(elapsed_s) * self._ghost_tilt)
        field = self.propagator.field(ghosted)
        if self._echo:
            defocus, fringes = self._echo
            field += fringes * self.propagator.field(sources * defocus)
        samples = np.abs(field).astype(np.float32, copy=False)
        samples *= samples
        return samples

    def _glow_at(self, axis_px: NDArray) -> NDArray[np.float32]:
        """Return the light of the other polarization, which is focused but cannot interfere."""
        if self._glow is None or np.hypot(*(axis_px - self._glow[0])) > GLOW_STRAY_PX:
            field = self.propagator.field(self.reducer.open * self.tilt(axis_px))
            self._glow = axis_px, (self._incoherent_leak * abs(field) ** 2).astype(np.float32)
        return self._glow[1]


def _thrown_px(truth: Truth, ghost: Ghost, echo: Echo) -> float:
    """Return how far the phases that an exposure puts on the sources can move light."""
    beam, optics = truth.settings.beam, truth.optics
    ghost_px = abs(truth.frequency_matrix @ ghost.offset_px).max() / truth.frequency_step
    steepest_ray = max(truth.panel_shape) / 2 * optics.slm_pitch_m / optics.focal_length_m
    echo_px = 2 * echo.gap_m * steepest_ray / optics.camera_pitch_m
    shaken_px = 6 * beam.pointing_jitter_px + VIBRATION_REACH * beam.vibration_px
    return (
        STRAY_PX + shaken_px + max(ghost_px * bool(ghost.amplitude), echo_px * bool(echo.amplitude))
    )


class _Pixels:
    """Integrates samples of the intensity over pixels, with whatever else blurs it.

    The intensity holds no fringe finer than `finest` cycles a pixel, so each blur is a short
    filter, fitted to its transfer function up to there.
    """

    def __init__(self, truth: Truth, finest: float, ringing_px: int) -> None:
        settings = truth.settings
        self.fineness = ceil(finest / FINEST_FRINGE)
        blur_px = VIBRATION_REACH * settings.beam.vibration_px + bool(settings.camera.crosstalk)
        blur_px += ringing_px
        self._ringing = bool(ringing_px)
        reach = max(5, ceil(0.65 / (0.5 - finest / self.fineness)))  # Right to 1e-4.
        self.border = reach + self.fineness // 2 + round(blur_px * self.fineness)

        self._frequencies = np.linspace(0, finest, 4 * self.border)
        places_px = np.arange(-self.border, self.border + 1) / self.fineness
        kernel = waves(self._frequencies, places_px)
        # Charge that is freed near a pixel's edge may diffuse into the next.
        diffusion = 1 - 4 * settings.camera.crosstalk * np.sin(np.pi * self._frequencies) ** 2
        transfer = np.sinc(self._frequencies) * diffusion
        self._even, self._odd = (
            (np.linalg.pinv(part, 1e-6) * transfer).T for part in (kernel.real, kernel.imag)
        )
        self._still = self._even.sum(axis=0).astype(np.float32)

    def means(self, samples: NDArray[np.float32], blur_px: NDArray | None) -> NDArray:
        centres = slice(self.border, -self.border, self.fineness)
        if blur_px is None:
            return cv2.sepFilter2D(samples, -1, self._still, self._still)[centres, centres]
        phases = 2 * np.pi * blur_px[..., None] * self._frequencies
        across, down = (np.cos(phases) @ self._even + np.sin(phases) @ self._odd).astype(np.float32)
        if self._ringing:  # A knock moves the picture too far to blur each axis by itself.
            return cv2.filter2D(samples, -1, down.T @ across / len(down))[centres, centres]
        taps = across.mean(axis=0), down.mean(axis=0)
        return cv2.sepFilter2D(samples, -1, *taps)[centres, centres]
