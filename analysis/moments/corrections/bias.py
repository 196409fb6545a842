"""The steady error of a hologram, as a function of what it measures, and its fit to known shapes.

Echoes, stops, ripple and speckle all leave a hologram linear in the window's field, so their error
is a matrix times its modes, whatever the cause. They also let a little of the body into the
reference term, by which every mode is divided. `docs/derivation.md` has the reasoning.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitbench.analysis.moments.corrections.ridge import Ridge
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.modes import FINENESS, MODES, RESOLVED

_SIZES = (1 + (7 * FINENESS[RESOLVED]) ** 2) ** -0.4
"""The bias to expect from each. Chosen on simulated echoes, stops and ripple: any power from
-0.25 to -0.5 did about as well."""
_GAIN_SIZE = _EDGE_SIZE = 2.0
"""Against the bias from the area, for inputs that are each about half as large."""


@dataclass(frozen=True)
class Bias:
    """One hologram's steady error."""

    gain: Floats
    """What each resolved mode adds to the scale of all."""
    matrix: Floats
    """What each resolved mode then adds to each mode, as `[resolved, modes]`."""

    @classmethod
    def none(cls) -> Self:
        """Return the bias that changes nothing."""
        return cls(np.zeros(len(RESOLVED)), np.zeros((len(RESOLVED), MODES)))

    def removed_from(self, modes: Floats) -> Floats:
        """Correct modes `[..., mode]`: z = ẑ·(1 + g·ẑ)·(1 + E), with g `gain` and E `matrix`."""
        scaled = modes * (1 + modes[..., RESOLVED] @ self.gain)[..., None]
        return scaled + scaled[..., RESOLVED] @ self.matrix


def fit_bias(measured: Floats, known: Floats) -> Bias:
    """Fit one hologram's bias to its modes of known shapes, both `[shape, mode]`.

    There is no constant term: the baselines make an empty window read nothing.
    """
    terms = _regress(_area_inputs(measured), (known - measured)[:, :1])
    gain = _GAIN_SIZE * _SIZES * terms[: len(RESOLVED), 0]
    scaled = Bias(gain, Bias.none().matrix).removed_from(measured)
    return Bias(gain, _SIZES[:, None] * _regress(scaled[:, RESOLVED] * _SIZES, known - scaled))


def fit_crosstalk(measured: Floats, areas: Floats, edges: Floats) -> Floats:
    """Return the field that each kind of edge adds, from its mean in each shape `[shape, kind]`."""
    inputs = np.hstack([_EDGE_SIZE * edges, _area_inputs(measured)])
    return _EDGE_SIZE * _regress(inputs, measured[:, :1] - areas[:, None])[: edges.shape[1], 0]


def _area_inputs(modes: Floats) -> Floats:
    """Return what the area's error is linear in: the terms of `gain`, and then of `matrix`."""
    inputs = modes[:, RESOLVED] * _SIZES
    return np.hstack([_GAIN_SIZE * modes[:, :1] * inputs, inputs])


def _regress(inputs: Floats, outputs: Floats) -> Floats:
    ridge = Ridge(inputs)
    return ridge.coefficients(outputs, ridge.likeliest(outputs))
