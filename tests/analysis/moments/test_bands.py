import numpy as np
import pytest
from scipy.fft import dctn

from gaitbench.analysis.moments.bands import BANDS, POWERS, RESOLVED, band_functions, band_moments


def test_band_moments_are_sums_of_the_band_functions():
    body = np.random.default_rng(0).random((37, 20)) < 0.6
    rows, cols = np.nonzero(body)
    sums = band_functions((cols + 0.5) / 10 - 1, (rows + 0.5) / 18.5 - 1).sum(axis=1)
    np.testing.assert_allclose(band_moments(body)[:36], sums[:36] / body.size, atol=1e-12)
    np.testing.assert_allclose(band_moments(body), sums / body.size, atol=2e-3)
    np.testing.assert_allclose(band_moments(np.pad(body, (3, 9))), band_moments(body))


def test_the_bands_of_a_rectangle_add_up_to_its_moments():
    totals = band_moments(np.ones((90, 400), bool))[:36].reshape(BANDS, POWERS).sum(axis=0)
    assert totals == pytest.approx([1, 0, 1 / 3, 0], abs=1e-4)


def test_the_cosine_moments_are_the_cosine_transform_of_a_much_finer_picture():
    body = np.random.default_rng(1).random((15, 9)) < 0.6
    fine = np.kron(body, np.ones((40, 40)))
    expected = dctn(fine)[:11, :7][RESOLVED] / (4 * fine.size)
    np.testing.assert_allclose(band_moments(body)[36:], expected, atol=1e-5)


def test_the_first_band_is_the_head():
    body = np.zeros((90, 30), bool)
    body[:, 0] = body[:10] = True
    assert band_moments(body)[:36:POWERS].argmax() == 0
