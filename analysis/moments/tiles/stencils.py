"""The stencils that take the samples of any tile's spot to the modes of its two holograms.

With S, R1 and R2 the fields of the window and of the two reference apertures, a spot is

    I = 2 Re(S·R1*) + 2 Re(S·R2*) + 2 Re(R1·R2*) + |S|² + |R1|² + |R2|²

as in `holography/response.py`, but with no leak, since the spot is far from the axis. The blur of
the window is part of the model of S, so the stencils undo it.
"""

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.holography.response import (
    BODY_SD,
    MARGIN,
    body_power,
    mode_fields,
    sinc_basis,
)
from gaitbench.analysis.moments.holography.stencil import StencilSolver
from gaitbench.analysis.moments.modes import MODES, MOMENTS, ORDERS, TO_MOMENTS
from gaitbench.analysis.moments.plane import Detector
from gaitbench.analysis.moments.tiles.plan import REACH_CYCLES
from gaitbench.analysis.moments.tiles.spots import SpotSampler
from gaitbench.analysis.moments.tiles.tile import WINDOW_UNITS, Tile

CORE_CYCLES = 1.3
"""The radius, in cycles per window, within which the body outshines the references. Shaking up and
down makes a body read too large by as much as it makes the references read too dim. So the light
in the core would hide that fault, and the measure of contrast leaves it out."""
BACKGROUND = 10.0
"""An even light that the stencils ignore, over a reference's peak: the room's lamp may change."""


class SpotStencils:
    """`peak` is a typical reference aperture's spot, in counts, and `window` the amplitude of a lit
    window over a reference's. Both only steer the trade of noise against resolution.
    """

    def __init__(
        self, tile: Tile, sampler: SpotSampler, detector: Detector, peak: float, window: float
    ) -> None:
        frequencies, size = sampler.frequencies, tuple(tile.window)
        envelope = tile.envelope(frequencies, 1)
        scale = window / tile.reference_area
        body = mode_fields(frequencies, size, ORDERS) * tile.transfer(frequencies) * scale
        first, second = envelope * np.exp(-2j * np.pi * tile.centres[1:] @ frequencies)

        def power(at: Floats) -> Floats:
            references = 2 * tile.envelope(at, 1) ** 2
            return references + body_power(at, size) * (scale * tile.transfer(at)) ** 2

        sized = body * BODY_SD[:, None]
        fringes = [sized * first.conj(), sized * second.conj(), [first * second.conj()]]
        columns = [part for z in map(np.asarray, fringes) for part in (2 * z.real, -2 * z.imag)]
        sincs, nodes = sinc_basis(frequencies, size, REACH_CYCLES * np.array(WINDOW_UNITS))
        columns.append(sincs * MARGIN * power(nodes)[:, None])
        columns.append(BACKGROUND * np.ones((1, frequencies.shape[1])))
        light = peak * sampler.pixels
        noise_sd = np.sqrt(detector.variance(light * power(frequencies), sampler.pixels))
        solver = StencilSolver(light * np.vstack(columns).T, noise_sd)
        stencils, lost = solver.stencils(np.diag(np.append(np.tile(BODY_SD, 4), [1, 1])))

        # The spot's light around its core, less any even background.
        around = 1 - np.exp(-((np.hypot(*(frequencies.T * tile.window).T) / CORE_CYCLES) ** 4))
        weights = around * (envelope**2 - np.average(envelope**2, weights=around))
        self.weights = np.vstack([stencils, weights]).T.astype(np.float32)
        """`[sample, output]`: real and imaginary modes of each hologram and of the reference term,
        and then the spot's light."""
        self.light_of_modes: Floats = (body * weights @ body.conj().T).real.astype(float)
        """The quadratic form that takes the window's modes to its part of that light."""
        self.light_of_references = float(2 * light * weights @ envelope**2)
        """Their part of that output, for each unit of the reference term's strength."""
        own = np.einsum("kikj->ij", lost[:-2, :-2].reshape(4, MODES, 4, MODES)) / 4
        self.regularisation_bias: Floats = own / BODY_SD
        """Takes a picture's modes to the part of them that the stencils give up, for less noise."""
        # The fringes are so fine that real and imaginary parts are alike, and independent. So the
        # mean of two holograms has half of the mean variance of the four.
        to_moments = TO_MOMENTS @ stencils[:-2].reshape(4, MODES, -1)[:, :MOMENTS]
        self.noise = (np.einsum("kin,kjn->nij", to_moments, to_moments) / 8).astype(np.float32)
        """`[sample, 10, 10]`: what a sample's unit variance adds to the moments' covariance."""
        variances = (stencils[:-2] ** 2 @ noise_sd**2).reshape(4, MODES).mean(axis=0)
        self.mode_variances: Floats = variances / variances[0]
        """The noise of each mode, over the area's."""
