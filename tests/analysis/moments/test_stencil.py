import numpy as np
import pytest
from sklearn.linear_model import Ridge

from gaitbench.analysis.moments.holography.stencil import StencilSolver

RNG = np.random.default_rng(0)
RESPONSE, NOISE_SD = RNG.normal(size=(60, 12)), RNG.uniform(0.5, 2, 60)
TARGETS, SAMPLES = RNG.normal(size=(3, 5)), RNG.normal(size=60)


def ridge_answer(kept):
    ridge = Ridge(alpha=1, fit_intercept=False)
    ridge.fit(RESPONSE[kept], SAMPLES[kept], sample_weight=NOISE_SD[kept] ** -2)
    return TARGETS @ ridge.coef_[:5]


def test_stencils_give_the_weighted_ridge_estimate():
    stencils = StencilSolver(RESPONSE, NOISE_SD).stencils(TARGETS)[0]
    assert stencils @ SAMPLES == pytest.approx(ridge_answer(np.arange(60)))


def test_losing_samples_is_the_same_as_never_having_them():
    solver, lost = StencilSolver(RESPONSE, NOISE_SD), np.array([3, 17, 40])
    stencils = solver.without(solver.stencils(TARGETS)[0].astype(np.float32), lost)
    spoilt = np.where(np.isin(np.arange(60), lost), 99, SAMPLES)
    assert stencils @ spoilt == pytest.approx(ridge_answer(np.delete(range(60), lost)), abs=1e-4)


def test_the_regularisation_bias_is_what_a_stencil_misses_of_its_target():
    stencils, regularisation_bias = StencilSolver(RESPONSE, NOISE_SD).stencils(TARGETS)
    assert (stencils @ RESPONSE)[:, :5] + regularisation_bias == pytest.approx(TARGETS)
