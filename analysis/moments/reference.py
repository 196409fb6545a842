"""The `reference` method: every moment, from the body's fringes with patches beside it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.bands import band_functions
from gaitbench.analysis.moments.bias import Bias
from gaitbench.analysis.moments.estimate import Box, Estimate, Floats, frame_values
from gaitbench.analysis.moments.excess import Excess
from gaitbench.analysis.moments.hologram import HologramReader, OpticalModel
from gaitbench.analysis.moments.modes import MODES, PROJECTION, U, V, moments_of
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
    excess: Excess
    flattening: Floats = field(default_factory=lambda: np.eye(MODES))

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
        spread = np.sqrt(np.diag(noise * repeats + self.excess.covariance(mean)))
        doubt = _doubt([pair.brightness for pair in holograms], moments_of(each - mean), spread)
        phases = np.concatenate([pair.phases for pair in holograms[::repeats]])
        return WindowReading(self.flattening @ mean, noise, phases, doubt)

    def covariance(self, reading: WindowReading) -> Floats:
        """Return that of the reading's moments, from every cause."""
        return reading.noise + self.excess.covariance(reading.modes)

    def estimate(self, exposures: NDArray[np.uint16], box: Box) -> Estimate:
        reading = self.read(exposures)
        if reading is None:
            return Estimate.missing(saturated=True)
        if reading.doubt:
            return Estimate.missing(doubt=reading.doubt)
        values, sd = frame_values(reading.moments, self.covariance(reading), box)
        return Estimate(values, sd, _TO_BANDS @ reading.modes)

    @property
    def plane(self) -> FourierPlane:
        return self.model.plane

    def samples(self) -> Floats:
        """Return the grid of frequencies whose spacing h just resolves the window."""
        steps = np.array([(i, j) for i in (0, -2, -1, 1, 2) for j in (0, -2, -1, 1, 2)])
        return self.model.plane.pixels(steps / max(self.model.layout.window))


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
