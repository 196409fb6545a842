"""Reads the two holograms of one exposure: complex modes of the field in the window.

`docs/derivation.md` derives each step.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, ndimage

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
from gaitbench.analysis.moments.modes import MODES, MOMENTS, PROJECTION, TO_MOMENTS, U, V, modes_at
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
    glare = bins.sum(ndimage.gaussian_filter(np.where(detector.hot, 0, blank), 2).clip(0))
    variance = detector.variance(power + glare, bins.pixels)
    variance += UNMODELLED_LEAK**2 * glare * power + (UNMODELLED_SIGNAL * power) ** 2
    return [
        HologramReader(
            StencilSolver(light * response.columns(side, tilts), np.sqrt(variance)),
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
            blocks.append(wanted / (contrast * beam.gain(U, V)) @ PROJECTION * BODY_SD)
        as_real = [np.block([[z.real, -z.imag], [z.imag, z.real]]) for z in blocks]
        targets = linalg.block_diag(*as_real, np.eye(2))
        stencils, regularisation_bias = self._solver.stencils(targets)
        self._stencils = stencils.astype(np.float32, order="C")
        # Real and imaginary parts of both holograms fall short alike.
        own = np.einsum("kikj->ij", regularisation_bias[:-2, :-2].reshape(4, modes, 4, MODES)) / 4
        self.regularisation_bias = own / BODY_SD
        self._baseline = self._outputs(self._stencils, self._empty)

    def mode_noise(self) -> Floats:
        """Return `[modes, modes]`: the noise in a typical exposure's mean real modes."""
        first, _, second, _ = np.split(self._stencils[:-2], 4)
        weights = (first + second) / 2 * self._solver.noise_sd / abs(self._baseline[1])
        return weights @ weights.T

    def brightness(self, exposure: NDArray[np.uint16]) -> float:
        """Return the reference term's strength against the set-up's. The other side has none."""
        reference_term = self._stencils[-2:] @ (self._bins.sum(exposure) - self._dark)
        return float(np.hypot(*reference_term)) / abs(self._baseline[1])

    def read(self, exposure: NDArray[np.uint16]) -> Holograms | None:
        """Return None if too much of the exposure is saturated."""
        stencils, (baseline, setup_reference_term) = self._stencils, self._baseline
        lost = np.flatnonzero(self._bins.mean(self._detector.clipped(exposure)))
        if len(lost) > MOST_CLIPPED * len(self._bins):
            return None
        if len(lost):
            stencils = self._solver.without(stencils, lost)
            baseline, setup_reference_term = self._outputs(stencils, self._empty)
        samples = self._bins.sum(exposure) - self._dark
        modes, reference_term = self._outputs(stencils, samples)
        strength = max(abs(reference_term), 1e-9)
        modes = modes / strength - baseline / abs(setup_reference_term)
        phases = np.angle(modes[:, 0])
        modes *= np.exp(-1j * phases)[:, None]

        # The one real stencil that this exposure's phases and brightness amount to.
        turns = np.array([np.cos(phases), np.sin(phases)], np.float32).T.ravel() / 2
        blocks = stencils[:-2].reshape(len(turns), -1, len(samples))
        weights = np.einsum("k,kmn->mn", turns, blocks[:, :MOMENTS])
        common_noise = _moments_covariance(
            weights / abs(setup_reference_term), self._empty_variance
        )
        by_reference_term = np.outer(
            modes.real.mean(axis=0)[:MOMENTS], [reference_term.real, reference_term.imag]
        )
        weights -= (by_reference_term / strength).astype(np.float32) @ stencils[-2:]
        variance = self._detector.variance(samples, self._bins.pixels)
        noise = _moments_covariance(weights / strength, variance)
        return Holograms(modes, phases, strength / abs(setup_reference_term), noise, common_noise)

    @staticmethod
    def _outputs(
        stencils: NDArray[np.float32], samples: Image
    ) -> tuple[NDArray[np.complex128], complex]:
        outputs = (stencils @ samples).astype(float)
        parts = outputs[:-2].reshape(2, 2, -1)
        return parts[:, 0] + 1j * parts[:, 1], complex(*outputs[-2:])


def _moments_covariance(weights: Image, variance: Image) -> Floats:
    """`weights` give the first ten modes from samples that have this variance."""
    return TO_MOMENTS @ ((weights * variance) @ weights.T) @ TO_MOMENTS.T
