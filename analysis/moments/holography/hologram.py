"""Reads the two holograms of one exposure: complex modes of the field in the window.

`docs/derivation.md` derives each step.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.holography.beam import BeamProfile
from gaitbench.analysis.moments.holography.response import (
    BODY_SD,
    Response,
    aperture_fields,
    typical_power,
)
from gaitbench.analysis.moments.holography.stencil import StencilSolver
from gaitbench.analysis.moments.layout import SIDES, Layout
from gaitbench.analysis.moments.modes import (
    MODES,
    MOMENTS,
    PROJECTION,
    TO_MOMENTS,
    U,
    V,
    modes_at,
    moments_of,
)
from gaitbench.analysis.moments.plane import Bins, Detector, FourierPlane, Image

UNMODELLED_LEAK = 0.15
"""The part of the leak's fringes that counts as noise, because no model of it is exact."""
UNMODELLED_SIGNAL = 1e-3
"""Likewise, of all the light. Both were chosen on seeds 0 to 4 of `sim`, with 20 side walks."""
MOST_CLIPPED = 0.03
"""The part of an exposure's samples that may clip, beyond those that are never read."""
FIRST_HEADROOM = 0.9
"""The part of the camera's range that a pixel may reach, when the pixels are chosen."""


@dataclass(frozen=True)
class Holograms:
    """What one exposure says, at the brightness of the set-up."""

    modes: NDArray[np.complex128]
    """`[2, modes]`, each hologram turned so that its area is real."""
    phases: Floats
    """By how much each was turned. A shift of the picture shows here."""
    brightness: float
    noise: Floats
    """The covariance of the two holograms' mean real moments, from read and shot noise."""
    common_noise: Floats
    """The same from the baselines, which every exposure of a set-up shares."""


@dataclass(frozen=True)
class OpticalModel:
    """The optics as calibration found them."""

    layout: Layout
    plane: FourierPlane
    detector: Detector
    tilts: Floats
    """The beam's tilt at each aperture, as a frequency: `[side, aperture, 2]`."""
    usable: NDArray[np.bool_] | None = None
    """The pixels that the stencils read, once they are chosen."""


@dataclass(frozen=True)
class Baselines:
    """Mean pictures above the dark frame, taken before a run. The lists go side by side."""

    blank: Image
    empty: list[Image]
    """The apertures, with a dark window."""
    full: list[Image]
    """The apertures, with the whole window lit."""
    averaged: int = 1
    """How many exposures each of `empty` is the mean of."""


def usable_pixels(model: OpticalModel, baselines: Baselines) -> NDArray[np.bool_]:
    """Keep to the model's choice, if it has one: the bias that was fitted holds for no other."""
    detector = model.detector
    brightest = np.max([*baselines.empty, *baselines.full], axis=0) + detector.dark
    if model.usable is not None:
        return model.usable & ~detector.clipped(brightest, level=0.99)
    within = np.hypot(*model.plane.frequencies(brightest.shape)) < model.layout.reach
    return within & ~detector.hot & ~detector.clipped(brightest, level=FIRST_HEADROOM)


def make_readers(model: OpticalModel, baselines: Baselines) -> list["HologramReader"]:
    """Return a reader for each side that has baselines. Each still needs `correct_for`."""
    layout, detector, blank = model.layout, model.detector, baselines.blank
    frequencies = model.plane.frequencies(blank.shape)
    usable = usable_pixels(model, baselines)
    bins = Bins(usable, layout.binning(model.plane.step))

    apertures = (
        np.abs(aperture_fields(frequencies, layout, SIDES[0], model.tilts[0]).sum(axis=0)) ** 2
    )
    light = float(np.sum((baselines.empty[0] - blank)[usable]) / np.sum(apertures[usable]))
    panel = np.prod(layout.panel) * np.sinc(frequencies.T * layout.panel[::-1]).prod(axis=-1).T
    leak = max(np.sum(blank[usable]), 0) / (light * np.sum(panel[usable] ** 2))
    response = Response(layout, frequencies, bins, float(np.sqrt(leak)))

    power = bins.sum(light * typical_power(frequencies, layout))
    glow = np.where(detector.hot, 0, blank)
    glare = bins.sum(cv2.GaussianBlur(glow, (0, 0), 2, borderType=cv2.BORDER_REFLECT).clip(0))
    variance = detector.variance(power + glare, bins.pixels)
    variance += UNMODELLED_LEAK**2 * glare * power + (UNMODELLED_SIGNAL * power) ** 2
    return [
        HologramReader(
            StencilSolver(response.columns(side, tilts, light), np.sqrt(variance)),
            bins,
            detector,
            empty,
            baselines.averaged,
            _fringe_contrasts(model, side),
        )
        for side, tilts, empty in zip(SIDES, model.tilts, baselines.empty, strict=False)
    ]


def _fringe_contrasts(model: OpticalModel, side: int) -> list[Floats]:
    """Return what a bin leaves of each hologram's fringes, over what it leaves of R1·R2*."""

    def contrast(lags: Floats) -> Floats:
        cycles = model.layout.binning(model.plane.step) * lags @ model.plane.matrix
        return np.sinc(cycles).prod(axis=-1)

    apertures = np.array(model.layout.aperture_centres(side), float)
    points = np.transpose([U, V]) * model.layout.window / 2
    return [
        contrast(points - aperture) / contrast(apertures[0] - apertures[1])
        for aperture in apertures
    ]


class _Stencils:
    """Weights over the samples, and what they make of the apertures beside a dark window.

    The rows give each hologram's real modes and then its imaginary ones, and lastly the real and
    imaginary parts of the reference term.
    """

    def __init__(self, weights: NDArray[np.float32], empty: Image, empty_variance: Image) -> None:
        self.weights = weights
        self.baseline, reference_term = self.outputs(empty)
        self.strength = abs(reference_term)
        blocks = np.split(weights[:-2], 4)
        self.coarse = np.vstack([*(block[:MOMENTS] for block in blocks), weights[-2:]])
        """The rows of the first ten modes, and of the reference term."""
        self.common_noise = (self.coarse * empty_variance) @ self.coarse.T / self.strength**2
        """The covariance that the baselines' noise gives to the outputs of `coarse`."""

    def outputs(self, samples: Image) -> tuple[NDArray[np.complex128], complex]:
        """Return each hologram's modes, and the reference term."""
        outputs = (self.weights @ samples).astype(float)
        parts = outputs[:-2].reshape(2, 2, -1)
        return parts[:, 0] + 1j * parts[:, 1], complex(*outputs[-2:])


class HologramReader:
    """The stencils for one side's apertures. `empty` is their mean picture with a dark window."""

    def __init__(
        self,
        solver: StencilSolver,
        bins: Bins,
        detector: Detector,
        empty: Image,
        averaged: int,
        contrasts: list[Floats],
    ) -> None:
        self._solver, self._bins, self._detector = solver, bins, detector
        self._contrasts = contrasts
        self.regularisation_bias = np.empty((0, MODES))
        """Takes a picture's modes to the part of them that the stencils give up, for less noise."""
        self._empty, self._dark = bins.sum(empty), bins.sum(detector.dark)
        self._empty_variance = detector.variance(self._empty, bins.pixels) / averaged

    def correct_for(self, beams: list[BeamProfile], modes: int = MODES) -> None:
        """Make stencils for so many modes, which undo each hologram's beam profile."""
        blocks = []
        for beam, contrast in zip(beams, self._contrasts, strict=True):
            wanted = modes_at(U - beam.offset[0], V - beam.offset[1])[:modes]
            factor = 1 / (contrast * beam.gain(U, V))
            real, imaginary = (
                wanted * p @ PROJECTION * BODY_SD for p in (factor.real, factor.imag)
            )
            blocks.append(np.block([[real, -imaginary], [imaginary, real]]))
        weights, regularisation_bias = self._solver.stencils(linalg.block_diag(*blocks, np.eye(2)))
        self._stencils = _Stencils(weights, self._empty, self._empty_variance)
        # Real and imaginary parts of both holograms fall short alike.
        own = np.einsum("kikj->ij", regularisation_bias[:-2, :-2].reshape(4, modes, 4, MODES)) / 4
        self.regularisation_bias = own / BODY_SD

    def mode_noise(self) -> Floats:
        """Return `[modes, modes]`: the noise in a typical exposure's mean real modes."""
        first, _, second, _ = np.split(self._stencils.weights[:-2], 4)
        weights = (first + second) / 2 * self._solver.noise_sd / self._stencils.strength
        return weights @ weights.T

    def brightness(self, exposure: NDArray[np.uint16]) -> float:
        """Return the reference term's strength against the set-up's. The other side has none."""
        reference_term = self._stencils.weights[-2:] @ (self._bins.sum(exposure) - self._dark)
        return float(np.hypot(*reference_term)) / self._stencils.strength

    def read(self, exposure: NDArray[np.uint16]) -> Holograms | None:
        """Return None if too much of the exposure is saturated."""
        stencils, clipped = self._stencils, self._detector.clipped(exposure)
        if clipped.any() and len(lost := np.flatnonzero(self._bins.mean(clipped))):
            if len(lost) > MOST_CLIPPED * len(self._bins):
                return None
            weights = self._solver.without(stencils.weights, lost)
            stencils = _Stencils(weights, self._empty, self._empty_variance)
        samples = self._bins.sum(exposure) - self._dark
        modes, reference_term = stencils.outputs(samples)
        strength = max(abs(reference_term), 1e-9)
        modes = modes / strength - stencils.baseline / stencils.strength
        phases = np.angle(modes[:, 0])
        modes *= np.exp(-1j * phases)[:, None]

        # How the mean real moments follow the outputs of `coarse`, at these phases. The last two
        # columns are for the reference term, by which every mode was divided.
        mixing = np.zeros((MOMENTS, len(stencils.coarse)))
        turns = np.transpose([np.cos(phases), np.sin(phases)]).reshape(4, 1) / 2
        mixing[:, :-2] = (TO_MOMENTS[:, None] * turns).reshape(MOMENTS, -1)
        common_noise = mixing @ stencils.common_noise @ mixing.T
        moments = moments_of(modes.real[0] + modes.real[1]) / (2 * strength)
        mixing[:, -2:] = -np.outer(moments, [reference_term.real, reference_term.imag])
        weights = (mixing / strength).astype(np.float32) @ stencils.coarse
        weights *= np.sqrt(self._detector.variance(samples, self._bins.pixels))
        noise = (weights @ weights.T).astype(float)
        return Holograms(modes, phases, strength / stencils.strength, noise, common_noise)
