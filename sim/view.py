"""The Fourier plane as one region of the sensor sees it."""

from collections.abc import Iterable
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.config.errors import ProfileError
from gaitbench.drivers.protocols import Region
from gaitbench.sim.beam import VIBRATION_REACH, Air, defocus_waves
from gaitbench.sim.low_rank import LowRankPropagator, nodes
from gaitbench.sim.panel import Panel
from gaitbench.sim.propagation import (
    FftPropagator,
    Field,
    FrequencyGrid,
    Propagator,
    phasor,
    pixel_positions,
    waves,
)
from gaitbench.sim.reducer import Reducer
from gaitbench.sim.reflections import Echo, Ghost
from gaitbench.sim.truth import Truth
from gaitbench.sim.wide import WidePropagator

FINEST_FRINGE = 0.47  # Cycles per sample. The filter that integrates them grows near 0.5.
MOST_SAMPLES = 20_000_000
WIDE_SHARE = 0.05  # Of the spectrum. Beyond it, FFTs are quicker than matrix products.
STRAY_PX = 2.0  # The axis may move this far before the view must be built again.
GLOW_STRAY_PX = 0.02  # And this far before the incoherent leak is propagated again.


class View:
    """Propagates to a region, and integrates the intensity over each of its pixels.

    `ringing_px` is how far a knock may shift the picture.
    """

    def __init__(
        self,
        truth: Truth,
        beam: Field,
        panel: Panel,
        region: Region,
        axis_px: NDArray,
        air: Air,
        ringing_px: int,
    ) -> None:
        self._axis_px, self._matrix = axis_px, truth.frequency_matrix
        self._ghost, echo = Ghost.of(truth), Echo.of(truth)
        finest = truth.panel_shape[::-1] @ abs(self._matrix)
        if echo.amplitude:
            finest += abs(echo.cycles_per_px)
        self._pixels = pixels = _Pixels(truth, finest, ringing_px)

        size = np.array([region.width, region.height])
        centre_px = [region.left, region.top] + (size - 1) / 2
        centre = self._matrix @ (centre_px - axis_px)
        columns, rows = ((size - 1) * pixels.fineness + 2 * pixels.border + 1).tolist()
        if rows * columns > MOST_SAMPLES:
            raise ProfileError(
                f"With these optics a camera pixel spans {finest.max():.1f} fringes, and "
                f"simulating {region.width} x {region.height} pixels takes more than "
                f"{MOST_SAMPLES:,} samples. Check optics.focal_length, optics.wavelength and the "
                "two pitches."
            )
        grid = FrequencyGrid(centre, self._matrix / pixels.fineness, (rows, columns))
        self.propagator: Propagator
        if truth.settings.propagator == "fft":
            self.propagator = FftPropagator(beam, grid)
        elif abs(np.linalg.det(grid.matrix)) * rows * columns > WIDE_SHARE:
            shift_px = echo.shift_px if echo.amplitude else (0, 0)
            self.propagator = WidePropagator(beam, grid, shift_px)
        else:
            thrown_px = _thrown_px(truth, self._ghost, echo) + ringing_px
            margin = air.spread + thrown_px * truth.frequency_step
            self.propagator = LowRankPropagator(beam, grid, margin)
        self.reducer = Reducer(panel, self.propagator)

        # Moving air is smooth, so it is drawn at a few rows and columns and interpolated.
        self._air = air
        self._air_nodes = [
            _nodes_for(positions, count, air.spread)
            for positions, count in zip(
                (self.propagator.y, self.propagator.x), truth.panel_shape, strict=True
            )
            if air.spread
        ]
        self._ghost_tilt = self.tilt(axis_px + self._ghost.offset_px)
        self._echo_blur: Field | None = None
        if echo.amplitude:
            blur_waves = defocus_waves(truth, 2 * echo.gap_m, self.propagator.x, self.propagator.y)
            self._echo_blur = phasor(blur_waves)
            if isinstance(self.propagator, WidePropagator):  # It tilts the echo by shifting it.
                self._echo_blur *= echo.factor(*centre_px[:, None])
            else:
                self._echo_fringes = echo.factor(
                    centre_px[0] + pixel_positions(columns) / pixels.fineness[0],
                    centre_px[1] + pixel_positions(rows) / pixels.fineness[1],
                )
        self._incoherent_leak = truth.incoherent_leak
        self._glow: tuple[NDArray, NDArray[np.float32]] | None = None

        # Each LCD pixel is a small square aperture.
        fill = truth.settings.lcd.fill_factor
        across, down = (pixel_positions(count).astype(np.float32) for count in size)
        self._envelope = np.full((region.height, region.width), fill**2, np.float32)
        for middle, by_column, by_row in (np.c_[centre, self._matrix] * fill**0.5).tolist():
            self._envelope *= np.sinc(middle + by_column * across + by_row * down[:, None]) ** 2

    def reaches(self, axis_px: NDArray) -> bool:
        return bool(np.hypot(*(axis_px - self._axis_px)) <= STRAY_PX)

    def tilt(self, axis_px: NDArray) -> Field:
        """Return the factor on the sources that moves the axis there."""
        return np.outer(*self._ramps(axis_px))

    def screen(self, axis_px: NDArray, rng: np.random.Generator) -> Field:
        """Return that tilt, with a fresh draw of the moving air."""
        if not self._air_nodes:
            return self.tilt(axis_px)
        (y, rows), (x, columns) = self._air_nodes
        down, across = self._ramps(axis_px)
        air = phasor(self._air.screen_waves(rng, x, y))
        return (rows * down[:, None]) @ air @ (columns.T * across)

    def intensity(
        self, lit: Iterable[Field], elapsed_s: float, axis_px: NDArray, blur_px: NDArray | None
    ) -> NDArray[np.float32]:
        """Return the mean of |F|² over each pixel, summed over the sets of sources in `lit`.

        The sources are overwritten. `blur_px` is the picture's path about its mean place, as
        `[x or y, instant]`.
        """
        ghost = None
        if self._ghost.amplitude:
            ghost = self._ghost_tilt * self._ghost.factor(elapsed_s)
            ghost += 1
        reflected = (self._reflected(sources, ghost) for sources in lit)
        if isinstance(self.propagator, WidePropagator):
            samples = self.propagator.power(reflected)
        else:
            first, *others = (self._power(*pair) for pair in reflected)
            samples = sum(others, first)
        if self._incoherent_leak:
            samples += self._glow_at(axis_px)
        return np.multiply(self._pixels.means(samples, blur_px), self._envelope, dtype=np.float32)

    def _ramps(self, axis_px: NDArray) -> tuple[Field, Field]:
        fx, fy = self._matrix @ (self._axis_px - axis_px)
        return phasor(-fy * self.propagator.y), phasor(-fx * self.propagator.x)

    def _reflected(self, sources: Field, ghost: Field | None) -> tuple[Field, Field | None]:
        """Return the sources with their ghost, and those of the echo."""
        echo = None if self._echo_blur is None else sources * self._echo_blur
        if ghost is not None:
            sources *= ghost
        return sources, echo

    def _power(self, sources: Field, echo: Field | None) -> NDArray[np.float32]:
        field = self.propagator.field(sources)
        if echo is not None:
            field += self._echo_fringes * self.propagator.field(echo)
        samples = np.abs(field).astype(np.float32, copy=False)
        samples *= samples
        return samples

    def _glow_at(self, axis_px: NDArray) -> NDArray[np.float32]:
        """Return the light of the other polarization, which is focused but cannot interfere."""
        if self._glow is None or np.hypot(*(axis_px - self._glow[0])) > GLOW_STRAY_PX:
            power = self._power(self.reducer.open * self.tilt(axis_px), None)
            self._glow = axis_px, np.multiply(power, self._incoherent_leak, order="C")
        return self._glow[1]


def _nodes_for(positions: NDArray, count: int, reach: float) -> tuple[NDArray, NDArray]:
    """Return a few of `count` pixels, and weights that interpolate from them to `positions`."""
    places, weights = nodes(count, reach)
    return places, weights[np.rint(positions + (count - 1) / 2).astype(int)]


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

    Along x and y the intensity holds no fringe finer than `finest` cycles a pixel, so each blur
    is a short filter, fitted to its transfer function up to there.
    """

    def __init__(self, truth: Truth, finest: NDArray[np.float64], ringing_px: int) -> None:
        settings = truth.settings
        blur_px = VIBRATION_REACH * settings.beam.vibration_px + bool(settings.camera.crosstalk)
        self._axes = [
            _Filter(cycles, blur_px + ringing_px, settings.camera.crosstalk) for cycles in finest
        ]
        self._ringing = bool(ringing_px)
        self.fineness = np.array([axis.fineness for axis in self._axes])
        """Samples to a pixel, along x and y."""
        self.border = np.array([axis.border for axis in self._axes])

    def means(self, samples: NDArray[np.float32], blur_px: NDArray | None) -> NDArray:
        x, y = self._axes
        if blur_px is None:
            return cv2.sepFilter2D(samples, -1, x.still, y.still)[y.centres, x.centres]
        across, down = x.moved(blur_px[0]), y.moved(blur_px[1])
        if self._ringing:  # A knock moves the picture too far to blur each axis by itself.
            return cv2.filter2D(samples, -1, down.T @ across / len(down))[y.centres, x.centres]
        taps = across.mean(axis=0), down.mean(axis=0)
        return cv2.sepFilter2D(samples, -1, *taps)[y.centres, x.centres]


class _Filter:
    """The taps that integrate over a pixel along one axis of the sensor."""

    def __init__(self, finest: float, blur_px: float, crosstalk: float) -> None:
        self.fineness = ceil(finest / FINEST_FRINGE)
        reach = max(5, ceil(0.65 / (0.5 - finest / self.fineness)))  # Right to 1e-4.
        self.border = reach + self.fineness // 2 + round(blur_px * self.fineness)
        self.centres = slice(self.border, -self.border, self.fineness)

        self._frequencies = np.linspace(0, finest, 4 * self.border)
        places_px = np.arange(-self.border, self.border + 1) / self.fineness
        kernel = waves(self._frequencies, places_px)
        # Charge that is freed near a pixel's edge may diffuse into the next.
        diffusion = 1 - 4 * crosstalk * np.sin(np.pi * self._frequencies) ** 2
        transfer = np.sinc(self._frequencies) * diffusion
        self._even, self._odd = (
            (np.linalg.pinv(part, 1e-6) * transfer).T for part in (kernel.real, kernel.imag)
        )
        self.still = self._even.sum(axis=0).astype(np.float32)

    def moved(self, shifts_px: NDArray) -> NDArray[np.float32]:
        """Return taps `[instant, tap]` for a picture that is shifted so far at each instant."""
        phases = 2 * np.pi * shifts_px[:, None] * self._frequencies
        return (np.cos(phases) @ self._even + np.sin(phases) @ self._odd).astype(np.float32)
