"""The `reference` method: every moment, from the body's fringes with apertures beside it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.corrections.bias import Bias
from gaitbench.analysis.moments.corrections.excess import Excess
from gaitbench.analysis.moments.corrections.flat_field import FlatField
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.holography.hologram import HologramReader, Holograms, OpticalModel
from gaitbench.analysis.moments.holography.response import BODY_SD
from gaitbench.analysis.moments.modes import moments_of
from gaitbench.analysis.moments.reading import (
    BRIGHTNESS_RANGE,
    SATURATED,
    Cause,
    Rejection,
    brightness_rejection,
)

MOST_DISAGREEMENT = 0.04
"""Between a frame's holograms, in window moments, on a bench with little noise."""
MOST_IMAGINARY = 0.06
"""A real shape has real moments. This much is a picture that has moved by about three pixels."""
SHAKEN_SDS = 2.0
"""The scatter of the lit window's area in the baseline exposures, over one exposure's at the
calibration, that betrays a knock. It is 0.7 on a quiet bench, where both sides are averaged."""
DISAGREEMENT_SDS = 15
"""Of the frame's mean. One hologram scatters twice as widely."""


@dataclass(frozen=True)
class WindowReading:
    """What a frame's holograms say of the window, pooled and with their bias removed."""

    modes: Floats
    noise: Floats
    """The covariance of `moments` from read and shot noise, that of the baselines included."""
    phases: Floats
    """Of each side's two holograms, in the side's first exposure."""
    area_scatter: float = 0.0
    """The variance between the areas of each aperture's holograms, early and late in the frame."""
    brightness: float = 1.0

    @property
    def moments(self) -> Floats:
        """The ten window moments."""
        return moments_of(self.modes)


@dataclass(frozen=True)
class ReferenceEstimator:
    """Pools a frame's holograms, and corrects them. It has a reader for each side."""

    model: OpticalModel
    readers: list[HologramReader]
    biases: list[list[Bias]]
    """By side, then by aperture."""
    excess: Excess = field(default_factory=Excess.none)
    flat_field: FlatField = field(default_factory=FlatField.unchanged)
    shaken: bool = False
    """Whether the flat field's exposures differ as they do after a knock."""

    def read(self, exposures: NDArray[np.uint16]) -> WindowReading | Rejection:
        """Pool the holograms of a frame's exposures, which come side by side."""
        repeats = len(exposures) // len(self.readers)
        read = [self.readers[k // repeats].read(exposure) for k, exposure in enumerate(exposures)]
        return self.pool(read)

    def pool(self, read: list[Holograms | None]) -> WindowReading | Rejection:
        """Do the same from what this estimator's readers made of each exposure."""
        repeats = len(read) // len(self.readers)
        holograms = [pair for pair in read if pair is not None]
        if len(holograms) < len(read):
            return SATURATED
        brightness = [pair.brightness for pair in holograms]
        if rejection := brightness_rejection(brightness):
            return rejection
        each = np.array(
            [
                bias.removed_from(modes.real) + 1j * modes.imag
                for k, pair in enumerate(holograms)
                for bias, modes in zip(self.biases[k // repeats], pair.modes, strict=True)
            ]
        )
        mean = each.real.mean(axis=0)
        noise = np.sum([pair.noise + repeats * pair.common_noise for pair in holograms], axis=0)
        noise /= len(holograms) ** 2
        spread = np.sqrt(np.diag(noise * repeats + self.excess.usual))
        if rejection := _disagreement(moments_of(each - mean), spread):
            return rejection
        phases = np.concatenate([pair.phases for pair in holograms[::repeats]])
        halves = np.array_split(each[:, 0].real.reshape(-1, 2), min(2, len(holograms)))
        areas = np.array([half.mean(axis=0) for half in halves])
        modes = self.flat_field.removed_from(mean)
        return WindowReading(modes, noise, phases, float(areas.var()), float(np.mean(brightness)))

    def covariance(self, reading: WindowReading) -> Floats:
        """Return that of the reading's moments, from every cause."""
        modes = reading.modes
        return reading.noise + self.flat_field.covariance(modes) + self.excess.covariance(modes)

    def mode_covariance(self, exposures: int) -> Floats:
        """Return that of all the modes of a typical body, read from so many exposures.

        It is their noise, and the regularisation bias that a body's fine detail brings.
        """
        noise = np.mean([reader.mode_noise() for reader in self.readers], axis=0) / exposures
        lost = self.readers[0].regularisation_bias * BODY_SD / 2
        return noise + lost @ lost.T

    def one_side(self, side: int) -> Self:
        """Return the estimator for exposures of one side alone, 0 or 1. It has no flat field."""
        readers, biases = [self.readers[side]], [self.biases[side]]
        return replace(self, readers=readers, biases=biases, flat_field=FlatField.unchanged())

    def flat_fielded(self, fulls: NDArray[np.uint16], before: Floats, variance: Floats) -> Self:
        """Follow the change in the lit window, from exposures of it as `[side, exposure]`.

        `before` is each side's reading of it at the calibration, and `variance` one exposure's.
        """
        read = (self.read(frame) for frame in fulls.swapaxes(0, 1))
        lit = [reading for reading in read if isinstance(reading, WindowReading)]
        if not lit:
            return self
        areas = [reading.modes[0] for reading in lit]
        shaken = len(lit) < fulls.shape[1] or np.std(areas) > SHAKEN_SDS * np.sqrt(variance[0])
        change = np.mean([reading.modes for reading in lit], axis=0) - before.mean(axis=0)
        # The calibration's mean is of about as many exposures.
        flat_field = FlatField.of(change, 2 * variance / len(lit) / len(fulls))
        return replace(self, flat_field=flat_field, shaken=bool(shaken))


def side_shown(by_side: list[ReferenceEstimator], exposure: NDArray[np.uint16]) -> int | None:
    """Return the side, 0 or 1, whose two reference beams interfere in an exposure, if either."""
    strengths = [side.readers[0].brightness(exposure) for side in by_side]
    return int(np.argmax(strengths)) if max(strengths) > BRIGHTNESS_RANGE[0] else None


def _disagreement(scatter: NDArray[np.complex128], sd: Floats) -> Rejection | None:
    """`scatter` is each hologram's complex moments less their real mean, whose sd is `sd`."""
    if np.any(np.abs(scatter.imag) > MOST_IMAGINARY + DISAGREEMENT_SDS * sd):
        return Rejection(Cause.MOVED, "The picture has moved on the camera.")
    if np.any(np.abs(scatter.real) > np.maximum(MOST_DISAGREEMENT, DISAGREEMENT_SDS * sd)):
        return Rejection(Cause.INCONSISTENT, "The frame's holograms disagree with each other.")
    return None
