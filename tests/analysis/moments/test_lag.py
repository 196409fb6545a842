"""Undoing the LCD's lag, on a series whose mixture is known."""

import numpy as np
import pytest

from gaitbench.analysis.moments.holography.code import in_phase
from gaitbench.analysis.moments.holography.lag import AGES, unmixing

MIXTURE = np.array([0.05, 0.7, 0.2, 0.04, 0.01])
SLOTS = range(-3, 3)


def test_neighbouring_exposures_cancel_every_other_pattern():
    shown = np.random.default_rng(0).normal(size=20)
    exposed = np.array([MIXTURE @ shown[10 + slot - AGES] for slot in SLOTS])
    weights, foreign = unmixing(np.tile(MIXTURE, (6, 1)), SLOTS, np.full(6, 1e-3))
    assert abs(exposed[3] - shown[10]) > 0.05
    assert weights @ exposed == pytest.approx(shown[10], abs=0.01)
    assert foreign < 0.01


def test_a_pattern_that_no_exposure_saw_is_not_recovered():
    skipping = np.array([[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 1, 0, 0, 0]])
    _, foreign = unmixing(skipping, [-1, 0, 1], np.full(3, 1e-3))
    assert foreign > 0.5


def test_cells_are_read_in_a_settled_pixels_phase_however_the_bench_shakes():
    fields = np.array([0.95 - 0.15j, -0.05 - 0.3j, 0, 0])
    shaken = fields * np.exp(1j * np.array([[-0.4], [0.7]]))
    assert in_phase(shaken, np.angle(fields.sum())) == pytest.approx(np.tile(fields.real, (2, 1)))
