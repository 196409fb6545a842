import numpy as np
import pytest

from gaitbench.analysis.moments.estimate import window_points
from gaitbench.calibration.routines.beam import Beam


def test_the_slope_of_an_off_centre_gaussian_beam_is_recovered(calibrated_until):
    hidden = "sim.beam.edge_amplitude=0.5", "sim.beam.offset_x_px=0", "sim.beam.offset_y_px=100"
    result = calibrated_until("beam", *hidden)[0].result(Beam)
    u, v = window_points((8, 5))
    amplitude = np.mean([abs(b.gain(u, v)) for side in result.profiles() for b in side], axis=0)
    expected = 0.5 ** (((40 * u) ** 2 + (64 * v - 100) ** 2) / 400**2)
    assert np.ptp(expected) > 0.08
    assert amplitude / amplitude.mean() == pytest.approx(expected / expected.mean(), abs=0.012)
