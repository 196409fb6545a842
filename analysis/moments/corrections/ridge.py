"""Ridge regression, by which every method fits its steady errors to known shapes."""

import numpy as np

from gaitbench.analysis.moments.estimate import Floats

_RELATIVE_PENALTIES = np.logspace(-7, 3, 41)
"""Over the largest squared singular value: from no penalty to no fit, in quarter decades."""


class Ridge:
    """Minimises |inputs·c - outputs|² + λ·|c|², for `inputs` of `[shape, input]`.

    With the singular values s of inputs = U·diag(s)·Vᵀ, the solution is
    c = V·diag(s / (s² + λ))·Uᵀ·outputs. So every penalty λ can be tried for one decomposition.
    """

    def __init__(self, inputs: Floats) -> None:
        self._left, self._singular, self._right = np.linalg.svd(inputs, full_matrices=False)

    def coefficients(self, outputs: Floats, penalty: float | Floats) -> Floats:
        """Return `[input, output]`, for one penalty or for one for each output."""
        singular = self._singular[:, None]
        return self._right.T @ (self._left.T @ outputs * singular / (singular**2 + penalty))

    def leverage(self, penalty: float) -> Floats:
        """Return L, such that a prediction at x has x·L·x times the variance of one shape."""
        return self._right.T / (self._singular**2 + penalty) @ self._right

    def likeliest(self, outputs: Floats) -> Floats:
        """Return each output's penalty of the greatest marginal likelihood.

        An output that is only noise gets a large one, so a bench with no bias is left as it is.
        """
        along = self._left.T @ outputs
        outside = np.sum((outputs - self._left @ along) ** 2, axis=0)
        penalties = _RELATIVE_PENALTIES[:, None] * self._singular[0] ** 2
        left_over = penalties / (penalties + self._singular**2)
        misfit = len(outputs) * np.log(left_over @ along**2 + outside + np.finfo(float).tiny)
        return penalties[np.argmin(misfit - np.log(left_over).sum(axis=1)[:, None], axis=0), 0]

    def best_predicting(self, outputs: Floats, penalties: Floats) -> float:
        """Return the one penalty with which each shape is best predicted from the others.

        It serves where the shapes are too few to give each output a penalty of its own.
        """

        def held_out_error(penalty: float) -> float:
            hat = self._left * self._singular**2 / (self._singular**2 + penalty) @ self._left.T
            errors = (outputs - hat @ outputs) / (1 - np.diag(hat))[:, None]
            return float(np.log(np.sum(errors**2, axis=0)).sum())

        return float(min(penalties, key=held_out_error))
