"""The method of Toxqui-Quitl, Morales-Batalla, Padilla-Vivanco and Camacho-Bello.

"Geometric moments for gait description": three steps of the lower body's Hu moment history
train a neural network. With a set of moments we keep the lower body, the steps and the network,
but use every step of the walk, since three are too few to learn so many inputs from.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import softmax

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.cycle import NoCycle, find_cycle
from gaitbench.analysis.gait.history import USUAL_FPS, Array, History, TooShort
from gaitbench.analysis.gait.subsequences import SAMPLES, Search, evolve, resampled_steps, rolled

USUAL_STEP_S = 0.54
"""At 111 steps a minute. It stands in where a walk's own period cannot be told."""
HIDDEN_UNITS = 32
"""The paper gives no size. This is twice the number of its subjects."""
STARTS_PER_STEP = 6
"""With a set of moments, steps start this often. More would only repeat the same frames."""
HARMONICS = 2
"""How much of each moment's course through a step is kept. Higher ones are mostly ragged masks."""
SHRINKAGE = 0.3
"""Of the covariance within a person, towards a sphere. Less fits the enrolled walks too closely.

This and `HARMONICS` were chosen on CASIA A, where 0.1 to 0.6 and 1 to 4 differ by a few walks.
"""
PENALTY_FOR_ONE, PENALTY_FOR_SET = 0.3, 3.0
"""On the network's squared weights. A set's overlapping steps repeat each other, and need more."""
_PHASE_MOMENT = "hu1"  # Every method measures it, and it peaks once a step.


def step_search(crossings: Sequence[History], moment: str) -> Search:
    """Join the crossings' histories of a moment, with a gap after each, and find their period."""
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
    """Choose the paper's three steps of one moment's history, as `[3, SAMPLES]`.

    Raises TooShort if the crossings together have no room for three steps.
    """
    search = step_search(crossings, moment)
    genes = evolve(search)
    if genes is None:
        raise TooShort(
            f"{' with '.join(history.name for history in crossings)} is too short for the hmh "
            f"method: {np.isfinite(search.history).sum()} usable frames do not hold three unbroken "
            f"steps of about {search.step_frames:.0f}. Add another crossing, to be pooled with it."
        )
    return search.shapes(genes)


def every_step(crossings: Sequence[History], moments: Sequence[str]) -> Array:
    """Cut several moments' histories into overlapping steps, as `[step, moment * SAMPLES]`.

    Each step is rolled so that the legs are farthest apart in its middle. Raises TooShort unless
    there is a little more than one step.
    """
    found = []
    for history in crossings:
        width = step_search([history], _PHASE_MOMENT).step_frames
        if not history.usable.any():
            continue
        starts = np.arange(0, len(history) - width, max(1, round(width / STARTS_PER_STEP)))
        histories = (history.measured(moment) for moment in (_PHASE_MOMENT, *moments))
        steps = np.stack([resampled_steps(one, starts, width) for one in histories], axis=1)
        steps = steps[np.isfinite(steps).all(axis=(1, 2))]
        found += [step.ravel() for step in rolled(steps[:, 1:], steps[:, :1])]
    if len(found) < 2:
        raise TooShort(
            f"{' with '.join(history.name for history in crossings)} is too short for the hmh "
            "method, which needs more than one unbroken step with the whole body in the picture."
        )
    return np.array(found)


@dataclass(frozen=True)
class Network:
    """A perceptron with one hidden layer, trained by scikit-learn and kept as plain arrays."""

    scale: Array  # The typical size of each input's moment.
    centre: Array
    spread: Array
    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array
    output_biases: Array

    @classmethod
    def fit(cls, steps: Sequence[Array], subjects: NDArray[np.intp]) -> Self:
        """Learn from each walk's steps, `[step, moment * SAMPLES]`. Subjects count from 0."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        shapes, walkers = np.vstack(steps), np.repeat(subjects, list(map(len, steps)))
        scale = _by_moment(np.median, np.abs(shapes))
        inputs = np.arcsinh(shapes / scale)  # The higher Hu moments span orders of magnitude.
        centre, spread = inputs.mean(axis=0), _by_moment(np.mean, inputs.std(axis=0))
        inputs = (inputs - centre) / spread
        is_set = inputs.shape[1] > SAMPLES
        reduction = _discriminants(inputs, walkers) if is_set else np.eye(SAMPLES)
        penalty = PENALTY_FOR_SET if is_set else PENALTY_FOR_ONE
        network = MLPClassifier(
            (HIDDEN_UNITS,), "tanh", solver="lbfgs", alpha=penalty, max_iter=200, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(inputs @ reduction, walkers)
        (hidden, output), (hidden_biases, output_biases) = network.coefs_, network.intercepts_
        hidden = reduction @ hidden
        if subjects.max() == 1:  # For two classes scikit-learn has one output, their log odds.
            output, output_biases = output * [0, 1], output_biases * [0, 1]
        return cls(scale, centre, spread, hidden, hidden_biases, output, output_biases)

    def scores(self, steps: Array) -> Array:
        """Each subject's probability, averaged over the steps."""
        inputs = (np.arcsinh(steps / self.scale) - self.centre) / self.spread
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_biases)
        return softmax(hidden @ self.output_weights + self.output_biases, axis=1).mean(axis=0)


def _by_moment(statistic: Callable[..., Array], values: Array) -> Array:
    """For each input, a statistic of all its moment's samples; 1 where that would be zero."""
    each = statistic(values.reshape(-1, values.shape[-1] // SAMPLES, SAMPLES), axis=(0, 2))
    return np.repeat(np.where(each > 0, each, 1), SAMPLES)


def _discriminants(inputs: Array, walkers: NDArray[np.intp]) -> Array:
    """Return the linear map `[input, subject]` onto the directions in which the subjects differ.

    It takes each moment's mean and first harmonics, whitens them by their covariance within a
    person, and keeps the span of the subjects' means, as linear discriminant analysis does.
    """
    from sklearn.covariance import shrunk_covariance

    waves = np.fft.rfft(np.eye(SAMPLES))[:, : HARMONICS + 1]
    smooth = block_diag(
        *[np.hstack([waves.real, waves.imag[:, 1:]])] * (inputs.shape[1] // SAMPLES)
    )
    features = inputs @ smooth
    means = np.array([features[walkers == one].mean(axis=0) for one in range(walkers.max() + 1)])
    within = shrunk_covariance(np.cov(features - means[walkers], rowvar=False), SHRINKAGE)
    variances, directions = np.linalg.eigh(within)
    whitening = directions / np.sqrt(variances + 1e-12)
    reduction = smooth @ whitening @ np.linalg.svd(means @ whitening, full_matrices=False)[2].T
    return reduction / ((inputs @ reduction).std() or 1)
