"""The `reference` method: every moment, from the body's fringes with patches beside it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Box, Estimate, Floats, frame_values
from gaitbench.analysis.moments.hologram import MOMENTS, HologramReader, OpticalModel
from gaitbench.analysis.moments.plane import FourierPlane

BRIGHTNESS_RANGE = 0.7, 1.4
MOST_DISAGREEMENT = 0.04
"""Between a frame's holograms, in window moments, on a bench with little noise."""
MOST_IMAGINARY = 0.06
"""A real shape has real moments. This much is a picture that has moved by about three pixels."""
DISAGREEMENT_SDS = 15
"""Of the frame's mean. One hologram scatters twice as widely."""


@dataclass(frozen=True)
class WindowReading:
    """A frame's window moments, pooled over its holograms."""

    moments: Floats
    bands: Floats
    noise: Floats
    """The covariance of `moments` from read and shot noise."""
    phases: Floats
    """Of each side's two holograms, in the side's first exposure."""
    doubt: str | None


@dataclass(frozen=True)
class ReferenceEstimator:
    model: OpticalModel
    readers: list[HologramReader]
    excess: Floats
    """The covariance that known shapes showed, beyond read and shot noise."""

    def read(self, exposures: NDArray[np.uint16]) -> WindowReading | None:
        """Return None if an exposure is saturated."""
        repeats = len(exposures) // len(self.readers)
        read = [self.readers[k // repeats].read(exposure) for k, exposure in enumerate(exposures)]
        holograms = [pair for pair in read if pair is not None]
        if len(holograms) < len(read):
            return None
        each = np.concatenate([pair.moments for pair in holograms])
        mean = each.real.mean(axis=0)
        noise = np.sum([pair.covariance for pair in holograms], axis=0) / len(holograms) ** 2
        spread = np.sqrt(np.diag(noise * repeats + self.excess))
        doubt = _doubt([pair.brightness for pair in holograms], (each - mean)[:, :MOMENTS], spread)
        phases = np.concatenate([pair.phases for pair in holograms[::repeats]])
        return WindowReading(mean[:MOMENTS], mean[MOMENTS:], noise, phases, doubt)

    def estimate(self, exposures: NDArray[np.uint16], box: Box) -> Estimate:
        reading = self.read(exposures)
        if reading is None:
            return Estimate.missing(saturated=True)
        if reading.doubt:
            return Estimate.missing(doubt=reading.doubt)
        values, sd = frame_values(reading.moments, reading.noise + self.excess, box)
        return Estimate(values, sd, reading.bands)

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
