"""Reads the two holograms of one exposure: complex moments of the field in the window."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy import linalg, ndimage

from gaitbench.analysis.moments.bands import band_functions
from gaitbench.analysis.moments.beam import BeamProfile
from gaitbench.analysis.moments.digital import RAW_ORDERS
from gaitbench.analysis.moments.estimate import Floats, monomials
from gaitbench.analysis.moments.layout import SIDES, Layout
from gaitbench.analysis.moments.plane import Bins, Detector, FourierPlane, Image
from gaitbench.analysis.moments.response import (
    Response,
    body_modes,
    patch_fields,
    typical_power,
)
from gaitbench.analysis.moments.stencil import StencilSolver

MOMENTS = len(RAW_ORDERS)
UNMODELLED_LEAK = 0.15
"""The part of the leak's fringes that counts as noise, because no model of it is exact."""
UNMODELLED_SIGNAL = 1e-3
MOST_CLIPPED = 0.03
"""The part of an exposure's samples that may clip, beyond those that are never read."""

(_u, _u_weights), (_v, _v_weights) = legendre.leggauss(20), legendre.leggauss(36)
_U, _V = (grid.ravel() for grid in np.meshgrid(_u, _v))
_WEIGHTS = np.outer(_v_weights, _u_weights).ravel() / 4
"""Gauss quadrature for a mean over the window."""


@dataclass(frozen=True)
class Holograms:
    """What one exposure says, at the brightness of the set-up."""

    moments: NDArray[np.complex128]
    """`[2, moments + bands]`, each hologram turned so that its area is real."""
    phases: Floats
    """By how much each was turned. A shift of the picture shows here."""
    brightness: float
    covariance: Floats
    """Of the mean of the two holograms' real window moments, from read and shot noise."""


@dataclass(frozen=True)
class OpticalModel:
    """The optics as calibration found them."""

    layout: Layout
    plane: FourierPlane
    detector: Detector
    tilts: Floats
    """The beam's tilt at each patch, as a frequency: `[side, patch, 2]`."""


@dataclass(frozen=True)
class Baselines:
    """Mean pictures above the dark frame, taken before a run. The lists go side by side."""

    blank: Image
    empty: list[Image]
    """The patches, with a dark window."""
    full: list[Image]
    """The patches, with the whole window lit."""


def make_readers(model: OpticalModel, baselines: Baselines) -> list["HologramReader"]:
    """Return a reader for each side that has baselines. Each still needs `correct_for`."""
    layout, detector, blank = model.layout, model.detector, baselines.blank
    frequencies = model.plane.frequencies(blank.shape)
    brightest = np.max([*baselines.empty, *baselines.full], axis=0) + detector.dark
    clips = detector.clipped(brightest, level=0.9)
    usable = (np.hypot(*frequencies) < layout.reach) & ~detector.hot & ~clips
    bins = Bins(usable, layout.binning(model.plane.step))

    patches = np.abs(patch_fields(frequencies, layout, SIDES[0], model.tilts[0]).sum(axis=0)) ** 2
    light = float(np.sum((baselines.empty[0] - blank)[usable]) / np.sum(patches[usable]))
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
            _fringe_contrasts(model, side),
        )
        for side, tilts, empty in zip(SIDES, model.tilts, baselines.empty, strict=False)
    ]


def _fringe_contrasts(model: OpticalModel, side: int) -> list[Floats]:
    """Return what a bin leaves of each hologram's fringes over the window, against the pilot's."""

    def contrast(lags: Floats) -> Floats:
        cycles = model.layout.binning(model.plane.step) * lags @ model.plane.matrix
        return np.sinc(cycles).prod(axis=-1)

    patches = np.array(model.layout.patch_centres(side), float)
    points = np.transpose([_U, _V]) * model.layout.window / 2
    return [contrast(points - patch) / contrast(patches[0] - patches[1]) for patch in patches]


class HologramReader:
    """The stencils for one side's patches. `empty` is their picture with a dark window."""

    def __init__(
        self,
        solver: StencilSolver,
        bins: Bins,
        detector: Detector,
        empty: Image,
        contrasts: list[Floats],
    ) -> None:
        self._solver, self._bins, self._detector = solver, bins, detector
        self._contrasts = contrasts
        self._empty, self._dark = bins.sum(empty), bins.sum(detector.dark)

    def correct_for(self, beams: list[BeamProfile]) -> None:
        """Make stencils whose response to a lit pixel undoes each hologram's beam profile."""
        modes, blocks = body_modes(_U, _V), []
        for beam, contrast in zip(beams, self._contrasts, strict=True):
            at = _U - beam.offset[0], _V - beam.offset[1]
            wanted = np.vstack([monomials(*at), band_functions(*at)])
            blocks.append((wanted * _WEIGHTS / (contrast * beam.gain(_U, _V))) @ modes)
        as_real = [np.block([[z.real, -z.imag], [z.imag, z.real]]) for z in blocks]
        targets = linalg.block_diag(*as_real, np.eye(2))
        self._stencils = self._solver.stencils(targets).astype(np.float32, order="C")
        self._baseline = self._outputs(self._stencils, self._empty)

    def read(self, exposure: NDArray[np.uint16]) -> Holograms | None:
        """Return None if too much of the exposure is saturated."""
        stencils, (baseline, setup_pilot) = self._stencils, self._baseline
        lost = np.flatnonzero(self._bins.mean(self._detector.clipped(exposure)))
        if len(lost) > MOST_CLIPPED * len(self._bins):
            return None
        if len(lost):
            stencils = self._solver.without(stencils, lost)
            baseline, setup_pilot = self._outputs(stencils, self._empty)
        samples = self._bins.sum(exposure) - self._dark
        moments, pilot = self._outputs(stencils, samples)
        strength = max(abs(pilot), 1e-9)
        moments = moments / strength - baseline / abs(setup_pilot)
        phases = np.angle(moments[:, 0])
        moments *= np.exp(-1j * phases)[:, None]

        # The one real stencil that this exposure's phases and brightness amount to.
        turns = np.array([np.cos(phases), np.sin(phases)], np.float32).T.ravel() / 2
        blocks = stencils[:-2].reshape(len(turns), -1, len(samples))
        weights = np.einsum("k,kmn->mn", turns, blocks[:, :MOMENTS])
        by_pilot = np.outer(moments.real.mean(axis=0)[:MOMENTS], [pilot.real, pilot.imag])
        weights -= (by_pilot / strength).astype(np.float32) @ stencils[-2:]
        variance = self._detector.variance(samples, self._bins.pixels)
        covariance = (weights * variance) @ weights.T / strength**2
        return Holograms(moments, phases, strength / abs(setup_pilot), covariance.astype(float))

    @staticmethod
    def _outputs(
        stencils: NDArray[np.float32], samples: Image
    ) -> tuple[NDArray[np.complex128], complex]:
        outputs = (stencils @ samples).astype(float)
        parts = outputs[:-2].reshape(2, 2, -1)
        return parts[:, 0] + 1j * parts[:, 1], complex(*outputs[-2:])
