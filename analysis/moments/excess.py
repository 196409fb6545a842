"""The error that is left beyond read and shot noise, and its fit to known shapes."""

from dataclasses import dataclass

import numpy as np

from gaitbench.analysis.moments.estimate import Floats


@dataclass(frozen=True)
class Excess:
    usual: Floats

    def covariance(self, modes: Floats) -> Floats:
        return self.usual


def fit_excess(errors: Floats, noises: Floats) -> Excess:
    """Return the errors' mean square less the noise, in the directions where some is left."""
    noise_root = np.linalg.cholesky(noises.mean(axis=0))
    whitened = np.linalg.solve(noise_root, errors.T)
    ratios, directions = np.linalg.eigh(whitened @ whitened.T / len(errors))
    root = noise_root @ directions * np.sqrt((ratios - 1).clip(0))
    return Excess(root @ root.T)
