from itertools import combinations

import numpy as np
import pytest

from gaitbench.analysis.gait.subsequences import Search, evolve


def noisy_steps(frames, seed):
    noise = np.random.default_rng(seed).normal(0, 0.15, frames)
    return np.sin(np.pi * np.arange(frames) / 8) ** 4 + noise


@pytest.mark.parametrize("seed", range(3))
def test_the_genetic_search_finds_the_exhaustive_optimum(seed):
    search = Search(noisy_steps(32, seed), step_frames=8, tolerance=0.15)
    steps = [(start, width) for start in range(32) for width in (7, 8, 9) if start + width < 32]
    best = search.fitness(np.array(list(combinations(steps, 3)))).max()
    assert search.fitness(evolve(search)) == pytest.approx(best, abs=0.005)


def test_steps_avoid_gaps_spoilt_frames_and_each_other():
    history = noisy_steps(60, 0)
    history[12], history[36:39] = np.nan, 9
    genes = evolve(Search(history, 8, 0.15))
    covered = [frame for start, width in genes for frame in range(start, start + width)]
    assert len(set(covered)) == len(covered) >= 21
    assert not {12, 36, 37, 38} & set(covered)


def test_a_history_without_room_for_three_steps_has_no_answer():
    assert evolve(Search(noisy_steps(21, 0), 8, 0.15)) is None
    assert evolve(Search(noisy_steps(22, 0), 8, 0.15)).tolist() == [[0, 7], [7, 7], [14, 7]]
