import numpy as np
import pytest

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments.digital import COLUMNS, digital_values
from gaitbench.analysis.moments.estimate import Box, frame_values, window_moments

EXACT = np.zeros((10, 10))


def test_window_moments_lead_back_to_opencvs(walker):
    body, box, expected = walker
    values = dict(zip(COLUMNS, frame_values(window_moments(body), EXACT, box)[0], strict=True))
    assert values["cx"] == pytest.approx(expected["m10"] / expected["m00"])
    assert values["cy"] == pytest.approx(expected["m01"] / expected["m00"])
    for name in set(values) & set(expected):
        assert values[name] == pytest.approx(expected[name], rel=1e-7)


def test_a_body_of_three_pixels_is_exact_too():
    body = clean(np.pad([[1, 0], [1, 1]], 3).astype(bool))
    values, _ = frame_values(window_moments(body.mask), EXACT, Box(3, 3, 2, 2))
    assert values == pytest.approx(digital_values(body), abs=1e-12)


def test_standard_deviations_are_those_of_repeated_noisy_measurements(walker):
    body, box, _ = walker
    rng = np.random.default_rng(0)
    root = 2e-4 * rng.normal(size=(10, 10))
    moments = window_moments(body)
    trials = [frame_values(moments + root @ rng.normal(size=10), EXACT, box)[0] for _ in range(800)]
    _, sd = frame_values(moments, root @ root.T, box)
    assert sd == pytest.approx(np.std(trials, axis=0), rel=0.15)
