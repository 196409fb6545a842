"""A code beside the window, which tells from an exposure how much of each pattern it saw.

Successive patterns light four small cells in turn. The LCD writes them with the window's rows, and
they lag as it does, so each cell's field is the share of its pattern in the exposure.
"""

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.holography.beam import Complexes
from gaitbench.analysis.moments.holography.hologram import OpticalModel
from gaitbench.analysis.moments.holography.response import aperture_fields, cell_fields
from gaitbench.analysis.moments.layout import CELL_CENTRES_UNITS, SIDES
from gaitbench.analysis.moments.plane import Image

CELLS = len(CELL_CENTRES_UNITS)
GLARE_RADIUS, LEAK_WIDTH = 0.2, 0.2
"""As parts of the reach: the centre, which may saturate, and the leak of the panel's sides."""


class CodeReader:
    """`empty` is the mean exposure of a dark window, and `lit` that with each cell lit in turn."""

    def __init__(self, model: OpticalModel, empty: Image, lit: Image) -> None:
        layout, frequencies = model.layout, model.plane.frequencies(empty.shape)
        # Only a smooth taper keeps out the body's light, which is a hundred times a cell's.
        radii = np.interp(np.hypot(*frequencies) / layout.reach, [GLARE_RADIUS, 1], [0, 1])
        taper = np.sin(np.pi * radii) ** 2
        taper *= -np.expm1(-((frequencies[1] / (LEAK_WIDTH * layout.reach)) ** 2))
        apertures = aperture_fields(frequencies, layout, SIDES[0], model.tilts[0])
        fringes = cell_fields(frequencies, layout).conj()[:, None] * apertures
        filters = (fringes * taper * ~model.detector.hot).reshape(-1, empty.size)
        stencils = np.linalg.pinv(filters @ (lit - empty).reshape(CELLS, -1).T) @ filters
        self._stencils = np.vstack([stencils.real, stencils.imag], dtype=np.float32)
        self._empty = empty.astype(np.float32)

    def read(self, exposure: NDArray[np.uint16]) -> Complexes:
        """Return each cell's field, as a part of a settled one's at the set-up's brightness."""
        real, imaginary = np.split(self._stencils @ (exposure - self._empty).ravel(), 2)
        return np.asarray(real + 1j * imaginary, complex)


def in_phase(fields: Complexes, turn: float) -> Floats:
    """Return the part of each cell's field that has a settled pixel's phase, as the window is read.

    Shaking turns all cells alike, so they are turned back until their sum has its usual phase. That
    is `turn`, and not 0, since a crystal on its way changes the light's phase too.
    """
    return (fields * np.exp(1j * (turn - np.angle(fields.sum(axis=-1, keepdims=True))))).real
