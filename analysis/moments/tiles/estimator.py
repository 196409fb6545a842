"""From the holograms of every tile to a reading of each window, with its uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.corrections.bias import Bias
from gaitbench.analysis.moments.corrections.excess import Excess
from gaitbench.analysis.moments.corrections.flat_field import FlatField
from gaitbench.analysis.moments.estimate import Complexes, Floats, monomials
from gaitbench.analysis.moments.holography.beam import TERMS
from gaitbench.analysis.moments.modes import PROJECTION, RESOLVED, U, V, modes_at, moments_of
from gaitbench.analysis.moments.reading import (
    SATURATED,
    Cause,
    Reading,
    Rejection,
    brightness_rejection,
)
from gaitbench.analysis.moments.tiles.holograms import Baseline, TileHolograms

CLIPPED_LEVEL = 0.985
MOST_SHIFT_PX = 3.0
"""Since the baseline exposures. The fringes' phases cannot tell shifts of twice this apart."""
NOTICED_SDS = 1.5
"""How far the fringes' contrast may fall, in its usual scatter, before the error bars grow."""
ERROR_PER_CONTRAST = 2.2
"""How far shaking scales a reading, for each part of contrast that it costs. On a flawless panel
with real walks it ran from 1.1 to 2.7, by the direction of shaking and the depth of the stripes."""

_SHAKEN = Rejection(Cause.MOVED, "The picture shook during the exposure, and blurred its fringes.")
_MOVED = Rejection(Cause.MOVED, "The picture has moved on the camera.")
_DISAGREE = Rejection(Cause.INCONSISTENT, "A tile's two holograms disagree with each other.")
_AT_POINTS, _PROJECTION = modes_at(U, V).astype(np.float32), PROJECTION.astype(np.float32)


class BeamCorrection:
    """Divides each hologram by the beam's field across its window.

    `coefficients` is `[tile, hologram, term]`, each as in `BeamProfile`.
    """

    def __init__(self, coefficients: Complexes) -> None:
        self._inverse = (1 / (coefficients @ monomials(U, V)[:TERMS])).astype(np.complex64)
        self.noise_gains: Floats = np.mean(abs(self._inverse) ** 2, axis=(1, 2), dtype=float)

    def real_modes(self, modes: Complexes) -> Floats:
        """Take modes `[..., tile, hologram, mode]` to real ones, turned to make the area real."""
        real, imaginary = (_product(part, _AT_POINTS) for part in (modes.real, modes.imag))
        field = (real + 1j * imaginary) * self._inverse
        field *= np.exp(-1j * np.angle(field @ _PROJECTION[:, :1]))
        return _product(field.real, _PROJECTION).astype(float)


def _product(rows: NDArray[np.floating], matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    flat = np.ascontiguousarray(rows, np.float32).reshape(-1, len(matrix))
    return (flat @ matrix).reshape(*rows.shape[:-1], -1)


@dataclass(frozen=True)
class TileErrors:
    """The errors beyond the camera's noise, as the calibration measured them."""

    own: Floats
    """`[tile, 10, 10]`: the covariance of each tile's window moments, crosstalk included."""
    texture: float
    """As in `Excess`, for one tile."""
    shared: Excess
    """The part that all tiles have in common, which pooling does not reduce."""
    weights: Floats
    """Of each tile in a mean: the inverse of its whole variance."""


@dataclass(frozen=True)
class TileLimits:
    """What the checks that an exposure makes of itself showed at the calibration."""

    contrast: float
    contrast_sd: float
    """The mean and the scatter of the usable tiles' median `Baseline.contrast`."""
    most_fading: float
    """How far it may stray from that mean before the exposure is rejected."""
    most_disagreements: Floats
    """How far each tile's two holograms may differ, in any window moment."""


class TileEstimator:
    """Corrects and pools the tiles of an exposure.

    `lit_before` is each tile's reading of its lit window at the calibration, and `lit_variance`
    that of its difference from today's. Together they give each tile's flat field.
    """

    def __init__(
        self,
        baseline: Baseline,
        beam: BeamCorrection,
        biases: Sequence[Bias],
        errors: TileErrors,
        limits: TileLimits,
        lit_before: Floats,
        lit_variance: Floats,
    ) -> None:
        self._baseline, self._beam, self._biases, self._errors = baseline, beam, biases, errors
        self._limits = limits
        changes = unbiased(beam.real_modes(baseline.lit.modes), biases) - lit_before
        clipped = baseline.lit.peaks >= CLIPPED_LEVEL
        # A change that all tiles share can be too slight to stand out in any one of them.
        weights = errors.weights * ~clipped
        weights = weights / max(weights.sum(), 1e-9)
        self._shared_field = FlatField.unchanged()
        if weights.any():
            self._shared_field = FlatField.of(weights @ changes, weights**2 @ lit_variance)
        changes[:, RESOLVED] -= self._shared_field.change
        self._flat_fields = [
            FlatField.unchanged() if too_bright else FlatField.of(change, variance)
            for change, variance, too_bright in zip(changes, lit_variance, clipped, strict=True)
        ]

    def read(
        self, exposures: NDArray[np.uint16], windows: Sequence[NDArray[np.intp]]
    ) -> list[Reading | Rejection]:
        """Return a reading for each window, from the tiles that are listed for it.

        All the exposures are of one pattern. A fault in any tile rejects every window.
        """
        used = np.concatenate(windows)
        each = [self._baseline.read(exposure) for exposure in exposures]
        modes = self._beam.real_modes(np.array([holograms.modes for holograms, _ in each]))
        clipped = np.any([holograms.peaks >= CLIPPED_LEVEL for holograms, _ in each], axis=0)
        sound = used[~clipped[used]]
        if not len(sound):
            return [SATURATED] * len(windows)
        contrasts = [float(np.median(self._baseline.contrast(one)[sound])) for one, _ in each]
        for (holograms, moved), pair, contrast in zip(each, modes, contrasts, strict=True):
            if rejection := self._rejection(holograms, moved, pair, sound, contrast):
                return [rejection] * len(windows)

        tile_modes = unbiased(modes.mean(axis=0), self._biases)
        noise = np.sum([holograms.noise for holograms, _ in each], axis=0) / len(each) ** 2
        covariances = noise * self._beam.noise_gains[:, None, None] + self._errors.own
        # Smooth shapes have a contrast of 1, and ragged ones a little more.
        fading = max(min(self._limits.contrast, 1) - min(contrasts), 0)
        unexplained = max(fading**2 - (NOTICED_SDS * self._limits.contrast_sd) ** 2, 0)
        shaking = ERROR_PER_CONTRAST**2 * unexplained
        shift_px = np.mean([moved for _, moved in each], axis=0)
        return [
            self._pooled(kept, tile_modes, covariances, shaking, shift_px)
            if len(kept := tiles[~clipped[tiles]])
            else SATURATED
            for tiles in windows
        ]

    def _rejection(
        self,
        holograms: TileHolograms,
        moved: Floats,
        pairs: Floats,
        tiles: NDArray[np.intp],
        contrast: float,
    ) -> Rejection | None:
        if rejection := brightness_rejection(self._baseline.brightness(holograms)[tiles]):
            return rejection
        if np.hypot(*moved) > MOST_SHIFT_PX:
            return _MOVED
        if abs(contrast - self._limits.contrast) > self._limits.most_fading:
            return _SHAKEN
        too_far = disagreements(pairs) > self._limits.most_disagreements
        return _DISAGREE if too_far[tiles].any() else None

    def _pooled(
        self,
        tiles: NDArray[np.intp],
        tile_modes: Floats,
        covariances: Floats,
        shaking: float,
        shift_px: Floats,
    ) -> Reading:
        """Return the weighted mean of some tiles.

        With weights w that sum to 1, the tiles' own errors shrink by Σw². Those include the error
        that the tiles share, which does not shrink, so 1 - Σw² of that is put back.
        """
        errors = self._errors
        weights = errors.weights[tiles] / errors.weights[tiles].sum()
        independent = float(weights @ weights)
        fields = [self._flat_fields[tile] for tile in tiles]
        flat_field = FlatField(
            self._shared_field.change + weights @ [field.change for field in fields],
            self._shared_field.variance + weights**2 @ [field.variance for field in fields],
        )
        modes = flat_field.removed_from(weights @ tile_modes[tiles])
        texture = independent * errors.texture**2 + (1 - independent) * errors.shared.texture**2
        usual = np.tensordot(weights**2, covariances[tiles], axes=1)
        excess = Excess(usual + (1 - independent) * errors.shared.usual, float(np.sqrt(texture)))
        moments = moments_of(modes)
        allowance = shaking * np.outer(moments, moments)
        covariance = excess.covariance(modes) + flat_field.covariance(modes) + allowance
        return Reading(modes, covariance, shift_px, allowance=allowance)


def unbiased(modes: Floats, biases: Sequence[Bias]) -> Floats:
    """Take real modes `[..., tile, hologram, mode]` to each tile's mean, less its bias."""
    by_tile = np.moveaxis(modes.mean(axis=-2), -2, 0)
    return np.stack([b.removed_from(m) for b, m in zip(biases, by_tile, strict=True)], axis=-2)


def disagreements(modes: Floats) -> Floats:
    """Take real modes `[..., hologram, mode]` to the largest difference in a window moment."""
    return np.asarray(abs(moments_of(modes[..., 0, :] - modes[..., 1, :])).max(axis=-1))
