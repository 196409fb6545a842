"""Least-squares stencils: the weights over samples that measure something with the least error."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from gaitbench.analysis.moments.estimate import Floats

FAINTEST = 1e-3
"""An unknown that adds less than this to all the samples together, in standard deviations of their
noise, is left out of the solution. About one in ten is, and the stencils hardly change."""


class StencilSolver:
    """For `samples = response @ unknowns + noise`, in which each unknown has unit variance."""

    def __init__(self, response: NDArray[np.floating], noise_sd: NDArray[np.floating]) -> None:
        self.noise_sd = noise_sd
        self._seen = np.einsum("ij,ij,i->j", response, response, noise_sd**-2) > FAINTEST**2
        self._whitened = np.divide(response.T[self._seen], noise_sd, dtype=float).T
        precision = self._whitened.T @ self._whitened
        precision[np.diag_indices_from(precision)] += 1
        self._factor = linalg.cho_factor(precision.T, overwrite_a=True, check_finite=False)

    def stencils(self, targets: Floats) -> tuple[NDArray[np.float32], Floats]:
        """Return a row of weights over the samples for each row of weights over the unknowns.

        Unknowns beyond the last column of `targets` are nuisances, which a stencil ignores. Also
        returns the regularisation bias: what each response gives up of its target, for less noise.
        """
        wanted = targets.shape[1]
        bias = np.pad(targets, ((0, 0), (0, len(self._seen) - wanted)))
        bias[:, self._seen] = solved = self._solved(bias[:, self._seen])
        # Its terms nearly cancel, so the product needs double precision. The result does not.
        weights = (solved @ self._whitened.T).astype(np.float32)
        weights /= self.noise_sd
        return weights, bias[:, :wanted]

    def without(self, stencils: NDArray[np.float32], lost: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the best stencils that give no weight to the samples `lost`."""
        residuals = -self._solved(self._whitened[lost]) @ self._whitened.T
        residuals[np.arange(len(lost)), lost] += 1
        whitened = stencils * self.noise_sd
        whitened -= np.linalg.solve(residuals[:, lost], whitened[:, lost].T).T @ residuals
        return (whitened / self.noise_sd).astype(np.float32, order="C")

    def _solved(self, rows: Floats) -> Floats:
        return linalg.cho_solve(self._factor, rows.T, check_finite=False).T
