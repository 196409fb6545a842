import numpy as np
import pytest

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.estimate import monomials, window_points
from gaitbench.analysis.moments.holography.beam import fit_beam, weighted_moments
from gaitbench.analysis.moments.layout import Layout


def test_a_hidden_beam_is_recovered_though_each_exposure_has_its_own_phase():
    def beam(u, v):
        return 0.9 + 0.03 * u - 0.02 * v**2 + 0.1j * u * v - 0.05j * v

    rng = np.random.default_rng(0)
    shown = [Layout((600, 800), 5).fit(shapes.scribble(rng)) for _ in range(20)]
    u, v = window_points(shown[0].shape)
    measured = np.array([monomials(u, v) @ (s.ravel() * beam(u, v)) / s.size for s in shown])
    measured *= np.exp(-1j * np.angle(measured[:, :1]))

    profile, residual = fit_beam(weighted_moments(shown), measured, np.eye(10))
    ratio = profile.gain(u, v) / beam(u, v)
    assert ratio * np.exp(-1j * np.angle(ratio.mean())) == pytest.approx(1, abs=2e-3)
    assert residual < 1e-4
