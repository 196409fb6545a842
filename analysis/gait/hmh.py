"""The method of Toxqui-Quitl, Morales-Batalla, Padilla-Vivanco and Camacho-Bello.

"Geometric moments for gait description": three steps of the lower body's Hu moment history
train a neural network.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.cycle import NoCycle, find_cycle
from gaitbench.analysis.gait.history import USUAL_FPS, Array, History, TooShort
from gaitbench.analysis.gait.subsequences import Search, evolve

USUAL_STEP_S = 0.54
HIDDEN_UNITS = 32


def step_search(crossings: Sequence[History], moment: str) -> Search:
    """Pool the crossings' histories. Where no period can be told, any usual one will do."""
    periods, pooled = [], []
    for history in crossings:
        if history.region != "lower":
            raise InputError(
                f"{history.name} holds the whole body, and the hmh method needs its lower half.",
                Remedy("measure that", "region", "lower", command="capture"),
                Remedy("use the whole body", "method", "bands"),
            )
        pooled += [history.measured(moment), np.array([np.nan])]
        with suppress(NoCycle):
            periods.append(find_cycle(history).step_frames)
    if periods:
        return Search(np.concatenate(pooled), float(np.median(periods)), tolerance=0.15)
    usual_frames = USUAL_STEP_S * (crossings[0].fps or USUAL_FPS)
    return Search(np.concatenate(pooled), usual_frames, tolerance=0.25)


def three_steps(crossings: Sequence[History], moment: str) -> Array:
    """[3, SAMPLES]. Raises TooShort if the crossings together have no room for three steps."""
    search = step_search(crossings, moment)
    genes = evolve(search)
    if genes is None:
        raise TooShort(
            f"{' with '.join(history.name for history in crossings)} is too short for the hmh "
            f"method: {np.isfinite(search.history).sum()} usable frames do not hold three unbroken "
            f"steps of about {search.step_frames:.0f}. Add another crossing, to be pooled with it."
        )
    return search.shapes(genes)


@dataclass(frozen=True)
class Network:
    """A perceptron with one hidden layer, trained by scikit-learn and kept as plain arrays."""

    scale: Array  # The typical size of the moment.
    centre: Array
    spread: Array
    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array
    output_biases: Array

    @classmethod
    def fit(cls, steps: Sequence[Array], subjects: NDArray[np.intp]) -> Self:
        """Each walk's steps are [steps, SAMPLES]. Subjects are numbered from 0."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        shapes = np.vstack(steps)
        scale = np.asarray(np.median(np.abs(shapes)) or 1.0)
        inputs = np.arcsinh(shapes / scale)  # The higher Hu moments span orders of magnitude.
        centre, spread = inputs.mean(axis=0), np.asarray(inputs.std(axis=0).mean() or 1.0)
        network = MLPClassifier(
            (HIDDEN_UNITS,), "tanh", solver="lbfgs", alpha=0.3, max_iter=200, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((inputs - centre) / spread, np.repeat(subjects, list(map(len, steps))))
        (hidden, output), (hidden_biases, output_biases) = network.coefs_, network.intercepts_
        if subjects.max() == 1:  # For two classes scikit-learn has one output, their log odds.
            output, output_biases = output * [0, 1], output_biases * [0, 1]
        return cls(scale, centre, spread, hidden, hidden_biases, output, output_biases)

    def scores(self, steps: Array) -> Array:
        """Each subject's probability, averaged over the steps."""
        inputs = (np.arcsinh(steps / self.scale) - self.centre) / self.spread
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_biases)
        return softmax(hidden @ self.output_weights + self.output_biases, axis=1).mean(axis=0)
