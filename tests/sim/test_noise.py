"""The fast sampler against the exact distribution of Poisson plus Gaussian noise."""

import numpy as np
import pytest
from scipy import stats

from gaitbench.sim.noise import noisy_electrons, standard_normal

DRAWS = 400_000


@pytest.mark.parametrize("read_noise_e", [1.0, 2.0, 8.0])
@pytest.mark.parametrize("mean_e", [0, 0.3, 3, 10, 36, 100, 1000, 10_000])
def test_draws_follow_the_exact_distribution_into_its_tails(mean_e, read_noise_e):
    mean = np.full(DRAWS, mean_e, np.float32)
    drawn = noisy_electrons(np.random.default_rng(1), mean, read_noise_e)

    edges = mean_e + np.sqrt(mean_e + read_noise_e**2) * np.linspace(-3.5, 3.5, 41)
    photons = np.arange(int(mean_e + 10 * np.sqrt(mean_e)) + 20)
    below = stats.norm.cdf(edges[:, None], photons, read_noise_e) @ stats.poisson.pmf(
        photons, mean_e
    )
    expected = DRAWS * np.diff(below, prepend=0, append=1)
    seen = np.bincount(np.searchsorted(edges, drawn), minlength=len(expected))
    assert stats.chisquare(seen, expected).pvalue > 1e-4


def test_without_read_noise_electrons_are_whole():
    drawn = noisy_electrons(np.random.default_rng(1), np.full(DRAWS, 2, np.float32), 0.0)
    assert np.array_equal(drawn, drawn.round())
    assert np.mean(drawn == 0) == pytest.approx(np.exp(-2), rel=0.02)


def test_normal_draws_are_independent_and_keep_their_far_tails():
    drawn = standard_normal(np.random.default_rng(2), (2, 2_000_001))
    assert abs(np.corrcoef(drawn**2)[0, 1]) < 0.003
    assert abs(np.corrcoef(drawn[0, 1:], drawn[0, :-1])[0, 1]) < 0.003
    assert np.sum(abs(drawn) > 4) == pytest.approx(drawn.size * 2 * stats.norm.sf(4), rel=0.2)
