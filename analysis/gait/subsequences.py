"""Choosing three subsequences of a moment history, each one step long, by a genetic algorithm.

A chromosome is three (start, width) pairs. Toxqui-Quitl et al. give no fitness function. Ours
rewards steps that resemble each other, so the search passes over badly segmented frames:

    fitness = -(mean RMS difference between the three shapes) / (the history's standard deviation)
              - mean |width / step period - 1|

Subsequences may share an end frame, but may neither overlap nor span a gap.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import uniform_filter1d

from gaitbench.analysis.gait.history import Array

Genes = NDArray[np.intp]  # [..., STEPS, (start, width)]

STEPS = 3
SAMPLES = 16
"""About as many as a step has frames at 30 a second. Stored models depend on it."""
POPULATION, GENERATIONS = 1000, 40
"""They trade time for finding the optimum, which they do in most short real histories."""


@dataclass(frozen=True)
class Search:
    """The problem: a history with NaN in its gaps, and the widths that a step may have."""

    history: Array
    step_frames: float
    tolerance: float

    @property
    def widths(self) -> range:
        low, high = self.step_frames * (1 - self.tolerance), self.step_frames * (1 + self.tolerance)
        return range(max(2, round(low)), max(2, round(high)) + 1)

    def shapes(self, genes: Genes) -> Array:
        """[..., STEPS, SAMPLES]: resampled, and rolled to put the extreme in the middle."""
        start = genes[..., 0].clip(0, len(self.history) - 1)
        return self._shapes[
            start, (genes[..., 1] - self.widths.start).clip(0, len(self.widths) - 1)
        ]

    @cached_property
    def _shapes(self) -> Array:
        """[start, width, SAMPLES]."""
        starts = np.arange(len(self.history))[:, None]
        shapes = resampled_steps(self.history, starts, np.array(self.widths))
        return rolled(shapes, shapes)

    def fitness(self, genes: Genes) -> Array:
        """Of chromosomes sorted by start. It is -inf for one that breaks a rule."""
        starts, widths = genes[..., 0], genes[..., 1]
        ends = starts + widths
        gaps = np.r_[0, np.cumsum(np.isnan(self.history))]
        allowed = (
            (starts >= 0)
            & (ends < len(self.history))
            & (widths >= self.widths.start)
            & (widths < self.widths.stop)
            & (gaps.take(ends + 1, mode="clip") == gaps.take(starts, mode="clip"))
        ).all(axis=-1) & (ends[..., :-1] <= starts[..., 1:]).all(axis=-1)
        shapes = np.moveaxis(self.shapes(genes), -2, 0)
        difference = np.mean(
            [np.sqrt(np.mean((a - b) ** 2, axis=-1)) for a, b in combinations(shapes, 2)], axis=0
        )
        misfit = np.abs(widths / self.step_frames - 1).mean(axis=-1)
        return np.where(allowed, -difference / (np.nanstd(self.history) or 1) - misfit, -np.inf)

    def starts(self) -> NDArray[np.intp]:
        """The frames at which a step of the least width fits."""
        gaps = np.r_[0, np.cumsum(np.isnan(self.history))]
        span = self.widths.start + 1
        return np.flatnonzero(gaps[span:] == gaps[:-span])

    def earliest(self) -> Genes | None:
        """The first three steps of the least width, or None if there is no room for three."""
        starts, width = self.starts(), self.widths.start
        genes: list[tuple[int, int]] = []
        while len(starts) and len(genes) < STEPS:
            genes.append((starts[0], width))
            starts = starts[starts >= starts[0] + width]
        return np.array(genes) if len(genes) == STEPS else None


def resampled_steps(history: Array, starts: ArrayLike, widths: ArrayLike) -> Array:
    """Sample a history evenly over some stretches, as `[..., SAMPLES]`. A gap gives NaN."""
    at = np.expand_dims(starts, -1) + np.multiply.outer(widths, np.arange(SAMPLES) / SAMPLES)
    return np.interp(at, np.arange(len(history)), history)


def rolled(steps: Array, guides: Array) -> Array:
    """Roll steps `[..., SAMPLES]` so that the extreme of each one's guide is in the middle."""
    extreme = np.abs(uniform_filter1d(guides, 3, mode="wrap")).argmax(axis=-1, keepdims=True)
    order = (np.arange(SAMPLES) + extreme - SAMPLES // 2) % SAMPLES
    return np.take_along_axis(steps, order, axis=-1)


def evolve(search: Search, seed: int = 0) -> Genes | None:
    """The fittest chromosome found, or None if the history has no room for three steps."""
    founder = search.earliest()
    if founder is None:
        return None
    rng = np.random.default_rng(seed)
    starts, widths, size = search.starts(), search.widths, (POPULATION, STEPS)

    def random_genes() -> Genes:
        return np.stack([rng.choice(starts, size), rng.integers(widths[0], widths.stop, size)], -1)

    population = np.concatenate([founder[None], _by_start(random_genes())])
    fitness = search.fitness(population)
    for _ in range(GENERATIONS):
        # Copies are culled, or one early success would soon be the whole population.
        _, distinct = np.unique(_identities(population), return_index=True)
        fittest = distinct[np.argsort(-fitness[distinct])[:POPULATION]]
        population, fitness = population[fittest], fitness[fittest]
        mothers, fathers = population[rng.integers(len(population), size=(2, 2, POPULATION)).min(0)]
        # Crossover takes whole steps. Mutation nudges a start or a width, or draws a new step.
        children = np.where(rng.random((*size, 1)) < 0.25, fathers, mothers)
        children += rng.normal(0, 0.45, (*size, 2)).round().astype(np.intp)
        children = _by_start(np.where(rng.random((*size, 1)) < 0.2, random_genes(), children))
        population = np.concatenate([population, children])
        fitness = np.concatenate([fitness, search.fitness(children)])
    return population[fitness.argmax()]


def _by_start(population: Genes) -> Genes:
    return np.take_along_axis(population, population[..., :1].argsort(axis=1), axis=1)


def _identities(population: Genes) -> NDArray[np.void]:
    """One comparable value per chromosome."""
    flat = population.reshape(len(population), -1)
    return flat.view(f"V{flat[0].nbytes}").ravel()
