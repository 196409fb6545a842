"""Reads the two holograms of every tile in one exposure, before any calibrated correction."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Complexes, Floats
from gaitbench.analysis.moments.modes import MODES
from gaitbench.analysis.moments.plane import Detector, FourierPlane, Image
from gaitbench.analysis.moments.tiles.plan import TilePlan
from gaitbench.analysis.moments.tiles.spots import SpotSampler
from gaitbench.analysis.moments.tiles.stencils import SpotStencils

RECENTRED_BEYOND_PX = 0.35
"""A picture that has moved further is sampled again where it now lies. A shift of this much tilts
the window's phase enough to cost 0.05% of a moment, and most exposures move less."""
UNMOVED = np.zeros(2)


@dataclass(frozen=True)
class TileHolograms:
    """What one exposure says of every tile."""

    modes: Complexes
    """`[tile, hologram, mode]`, over the reference term's strength. Each has an arbitrary phase."""
    reference_terms: Complexes
    """The fringes between each tile's two reference apertures."""
    lights: Floats
    """Each spot's light, whether or not it makes fringes."""
    noise: Floats
    """`[tile, 10, 10]`: the covariance of the two holograms' mean moments, from the camera."""
    peaks: Floats
    """The brightest pixel near each spot's centre, as a part of saturation."""

    @property
    def strengths(self) -> Floats:
        """The size of each reference term, which is never quite zero."""
        return np.asarray(abs(self.reference_terms).clip(1e-9))


class TileReader:
    """`peak` and `window` are as in `SpotStencils`."""

    def __init__(
        self, plan: TilePlan, plane: FourierPlane, detector: Detector, peak: float, window: float
    ) -> None:
        self.plan, self.plane, self.detector = plan, plane, detector
        self._sampler = SpotSampler(plan, plane)
        self.stencils = SpotStencils(plan.tile, self._sampler, detector, peak, window)
        self._black = float(np.mean(detector.dark[~detector.hot]))
        self._hot = rows, cols = np.nonzero(detector.hot)
        height, width = detector.hot.shape
        self._beside_hot = (
            (rows + np.array([[0], [0], [1], [-1]])).clip(0, height - 1),
            (cols + np.array([[1], [-1], [0], [0]])).clip(0, width - 1),
        )

    def signal(self, exposure: NDArray[np.number]) -> Image:
        """Return an exposure above the dark frame. A hot pixel takes its neighbours' median."""
        signal = np.subtract(exposure, self.detector.dark, dtype=np.float32)
        signal[self._hot] = np.median(signal[self._beside_hot], axis=0)
        return signal

    def read(self, signal: Image, shift: Floats = UNMOVED) -> TileHolograms:
        """Read a picture that has moved by `shift`, as (cols, rows)."""
        samples, peaks = self._sampler.samples(signal, shift)
        outputs = (samples @ self.stencils.weights).astype(float)
        parts = outputs[:, :-3].reshape(-1, 2, 2, MODES)
        reference_terms = outputs[:, -3] + 1j * outputs[:, -2]
        strengths = abs(reference_terms).clip(1e-9)[:, None, None]
        variances = self.detector.variance(samples, self._sampler.pixels)
        return TileHolograms(
            modes=(parts[:, :, 0] + 1j * parts[:, :, 1]) / strengths,
            reference_terms=reference_terms,
            lights=outputs[:, -1],
            noise=np.tensordot(variances, self.stencils.noise, axes=1) / strengths**2,
            peaks=(peaks + self._black) / self.detector.saturation,
        )


class Baseline:
    """Reads exposures against two earlier ones: of dark windows, and of fully lit ones.

    Both are means above the dark frame, in which the picture had moved by `shift`.
    """

    def __init__(self, reader: TileReader, dark: Image, lit: Image, shift: Floats) -> None:
        self.reader, self._shift = reader, shift
        self.dark = reader.read(dark, shift)
        self.lit = self._above_dark(reader.read(lit, shift))
        self._steady_light, lit_light = (
            one.lights / one.strengths for one in (self.dark, self.lit)
        )
        added = (lit_light - self._steady_light).clip(0)
        self._window_light = added / self._light_of(self.lit.modes).clip(1e-9)

    def read(self, exposure: NDArray[np.number]) -> tuple[TileHolograms, Floats]:
        """Return the holograms, and how far the picture has moved since, as (cols, rows)."""
        signal = self.reader.signal(exposure)
        holograms = self._above_dark(self.reader.read(signal, self._shift))
        moved = self._movement(holograms)
        if np.hypot(*moved) > RECENTRED_BEYOND_PX:
            holograms = self._above_dark(self.reader.read(signal, self._shift + moved))
        return holograms, moved

    def brightness(self, holograms: TileHolograms) -> Floats:
        """Return the strength of each tile's reference term, over that in the baseline."""
        return holograms.strengths / self.dark.strengths

    def contrast(self, holograms: TileHolograms) -> Floats:
        """Return the contrast of each tile's fringes, over that in the baseline.

        The holograms and the reference term say how much light a spot should hold. A picture that
        shakes during the exposure keeps its light but loses fringes, so they then say too little.
        A spot's steady light includes any glare, so the shortfall is a part of its own light alone.
        """
        window = self._window_light * self._light_of(holograms.modes)
        shortfall = holograms.lights / holograms.strengths - self._steady_light - window
        return 1 - shortfall / (self.reader.stencils.light_of_references + window)

    def _above_dark(self, holograms: TileHolograms) -> TileHolograms:
        return replace(holograms, modes=holograms.modes - self.dark.modes)

    def _light_of(self, modes: Complexes) -> Floats:
        parts = np.concatenate([modes.real, modes.imag], axis=1)
        return np.sum(parts @ self.reader.stencils.light_of_modes * parts, axis=(1, 2)) / 2

    def _movement(self, holograms: TileHolograms) -> Floats:
        """A shift d turns the fringes of a separation s by -2π·s·(matrix·d), in every tile."""
        areas = np.sum(holograms.modes[:, :, 0] * self.lit.modes[:, :, 0].conj(), axis=0)
        reference_term = np.sum(holograms.reference_terms * self.lit.reference_terms.conj())
        first, second, between = self.reader.plan.tile.lags
        radians_per_px = -2 * np.pi * np.array([first, second, -between]) @ self.reader.plane.matrix
        return np.linalg.lstsq(radians_per_px, np.angle([*areas, reference_term]))[0]
