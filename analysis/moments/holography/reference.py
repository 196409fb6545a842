"""The `reference` method: every moment, from the body's fringes with patches beside it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.bands import band_functions
from gaitbench.analysis.moments.corrections.bias import Bias
from gaitbench.analysis.moments.corrections.excess import Excess
from gaitbench.analysis.moments.corrections.flat_field import FlatField
from gaitbench.analysis.moments.estimate import Box, Estimate, Floats, frame_values
from gaitbench.analysis.moments.holography.confinement import confined
from gaitbench.analysis.moments.holography.hologram import HologramReader, OpticalModel
from gaitbench.analysis.moments.modes import PROJECTION, U, V, moments_of
from gaitbench.analysis.moments.plane import FourierPlane

BRIGHTNESS_RANGE = 0.7, 1.4
MOST_DISAGREEMENT = 0.04
"""Between a frame's holograms, in window moments, on a bench with little noise."""
MOST_IMAGINARY = 0.06
"""A real shape has real moments. This much is a picture that has moved by about three pixels."""
DISAGREEMENT_SDS = 15
"""Of the frame's mean. One hologram scatters twice as widely."""

_TO_BANDS = band_functions(U, V) @ PROJECTION


@dataclass(frozen=True)
class WindowReading:
    """What a frame's holograms say of the window, pooled and with their bias removed."""

    modes: Floats
    noise: Floats
    """The covariance of `moments` from read and shot noise, that of the baselines included."""
    phases: Floats
    """Of each side's two holograms, in the side's first exposure."""
    doubt: str | None

    @property
    def moments(self) -> Floats:
        return moments_of(self.modes)


@dataclass(frozen=True)
class ReferenceEstimator:
    model: OpticalModel
    readers: list[HologramReader]
    biases: list[list[Bias]]
    """By side, then by patch."""
    excess: Excess = field(default_factory=Excess.none)
    flat_field: FlatField = field(default_factory=FlatField.unchanged)

    def read(self, exposures: NDArray[np.uint16]) -> WindowReading | None:
        """Return None if an exposure is saturated."""
        repeats = len(exposures) // len(self.readers)
        read = [self.readers[k // repeats].read(exposure) for k, exposure in enumerate(exposures)]
        holograms = [pair for pair in read if pair is not None]
        if len(holograms) < len(read):
            return None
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
        doubt = _doubt([pair.brightness for pair in holograms], moments_of(each - mean), spread)
        phases = np.concatenate([pair.phases for pair in holograms[::repeats]])
        return WindowReading(self.flat_field.removed_from(mean), noise, phases, doubt)

    def covariance(self, reading: WindowReading) -> Floats:
        """Return that of the reading's moments, from every cause."""
        modes = reading.modes
        return reading.noise + self.flat_field.covariance(modes) + self.excess.covariance(modes)

    def estimate(self, exposures: NDArray[np.uint16], box: Box) -> Estimate:
        reading = self.read(exposures)
        if reading is None:
            return Estimate.missing(saturated=True)
        if reading.doubt:
            return Estimate.missing(doubt=reading.doubt)
        return self.estimate_from(reading.modes, self.covariance(reading), box)

    def estimate_from(self, modes: Floats, covariance: Floats, box: Box) -> Estimate:
        if box.lit:
            modes, covariance = confined(modes, covariance, self.readers[0].shortfall, box, box.lit)
        return Estimate(*frame_values(moments_of(modes), covariance, box), _TO_BANDS @ modes)

    def one_side(self, side: int) -> Self:
        """Return the estimator for exposures of one side alone, 0 or 1. It has no flat field."""
        readers, biases = [self.readers[side]], [self.biases[side]]
        return replace(self, readers=readers, biases=biases, flat_field=FlatField.unchanged())

    def flat_fielded(self, fulls: NDArray[np.uint16], before: Floats, variance: Floats) -> Self:
        """Follow the change in the lit window, from exposures of it as `[side, exposure]`.

        `before` is each side's reading of it at the calibration, and `variance` one exposure's.
        """
        read = (self.read(frame) for frame in fulls.swapaxes(0, 1))
        lit = [reading.modes for reading in read if reading and not reading.doubt]
        if not lit:
            return self
        change = np.mean(lit, axis=0) - before.mean(axis=0)
        # The calibration's mean is of about as many exposures.
        return replace(self, flat_field=FlatField.of(change, 2 * variance / len(lit) / len(fulls)))

    @property
    def plane(self) -> FourierPlane:
        return self.model.plane

    def samples(self) -> Floats:
        """The stencils weigh every pixel, so none is a sample."""
        return np.empty((0, 2))


@dataclass(frozen=True)
class AlternatingEstimator:
    """For frames that each show one side, and take turns."""

    sides: list[ReferenceEstimator]

    def side_of(self, exposure: NDArray[np.uint16]) -> int | None:
        """Return the side whose pilot an exposure holds, if either."""
        pilots = [side.readers[0].brightness(exposure) for side in self.sides]
        return int(np.argmax(pilots)) if max(pilots) > BRIGHTNESS_RANGE[0] else None

    def estimate(self, exposures: NDArray[np.uint16], box: Box) -> Estimate:
        return self.sides[self.side_of(exposures[0]) or 0].estimate(exposures, box)

    @property
    def plane(self) -> FourierPlane:
        return self.sides[0].plane

    def samples(self) -> Floats:
        return self.sides[0].samples()


def _doubt(brightness: list[float], scatter: NDArray[np.complex128], sd: Floats) -> str | None:
    if min(brightness) < BRIGHTNESS_RANGE[0]:
        return (
            f"The reference patches' fringes have fallen to {min(brightness):.0%}: the light has "
            "failed, the camera has moved, or the LCD does not show each pattern."
        )
    if max(brightness) > BRIGHTNESS_RANGE[1]:
        return f"The reference patches' fringes have risen to {max(brightness):.0%}."
    if np.any(np.abs(scatter.imag) > MOST_IMAGINARY + DISAGREEMENT_SDS * sd):
        return "The picture has moved on the camera."
    if np.any(np.abs(scatter.real) > np.maximum(MOST_DISAGREEMENT, DISAGREEMENT_SDS * sd)):
        return "The frame's holograms disagree with each other."
    return None
