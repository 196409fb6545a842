"""How a hologram weighs each point of the window, and the fit of that to known shapes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.digital import RAW_ORDERS
from gaitbench.analysis.moments.estimate import Complexes, Floats, monomials, window_points
from gaitbench.analysis.moments.modes import PROJECTION, U, V

TERMS = 6
"""A quadratic in u and v: the window is a small part of the beam."""


@dataclass(frozen=True)
class BeamProfile:
    """The beam's field across the window, as the fringes with one aperture show it."""

    coefficients: Complexes
    """Of the first `TERMS` monomials."""
    offset: Floats
    """The (u, v) by which uneven light on the aperture moves the body's image."""

    @classmethod
    def flat(cls) -> Self:
        """Return the profile of an even, plane beam."""
        return cls(np.eye(1, TERMS, dtype=complex)[0], np.zeros(2))

    def gain(self, u: Floats, v: Floats) -> Complexes:
        """Return the complex field at points of the window."""
        return np.tensordot(self.coefficients, monomials(u, v)[:TERMS], axes=1)


def weighted_moments(shapes: list[NDArray[np.bool_]]) -> Floats:
    """Return the window moments of each shape under each term: `[shape, moment, term]`."""
    powers = monomials(*window_points(shapes[0].shape))
    lit = (powers[:, shape.ravel()] for shape in shapes)
    return np.array([values @ values[:TERMS].T for values in lit]) / shapes[0].size


def weighted_moments_of_modes(modes: Floats) -> Floats:
    """Return the same for shapes that are given by their modes, `[shape, mode]`."""
    powers = monomials(U, V)
    return np.tensordot(modes, (powers[:, None] * powers[:TERMS]) @ PROJECTION, axes=(1, 2))


def fit_beam(known: Floats, measured: Complexes, covariance: Floats) -> tuple[BeamProfile, float]:
    """Fit one hologram's profile to its moments of known shapes, measured as if it were flat.

    `known` comes from `weighted_moments`, and `covariance` is the noise of one shape's moments.
    Also returns the rms residual, as a fraction of the mean area.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    design = np.concatenate([known, _slopes(known[:, :, 0])], axis=2)
    solve = np.linalg.pinv((whiten @ design).reshape(-1, design.shape[2]))
    for _ in range(10):  # Each exposure has a phase of its own, which is fitted in turn.
        terms = solve @ (measured @ whiten.T).ravel()
        fitted = design @ terms
        measured = measured * np.exp(1j * np.angle(fitted[:, :1] / measured[:, :1]))
    residual = np.sqrt(np.mean((measured - fitted).real ** 2)) / measured[:, 0].real.mean()
    return BeamProfile(terms[:TERMS], (terms[TERMS:] / terms[0]).real), float(residual)


def _slopes(moments: Floats) -> Floats:
    """Return how fast each moment grows as its shape moves along u and v."""
    by_order = dict(zip(RAW_ORDERS, moments.T, strict=True))
    zero = np.zeros(len(moments))
    along_u = [p * by_order.get((p - 1, q), zero) for p, q in RAW_ORDERS]
    along_v = [q * by_order.get((p, q - 1), zero) for p, q in RAW_ORDERS]
    return np.transpose([along_u, along_v])
