import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st

from gaitbench.analysis.moments.layout import Layout, choose_layout

LAYOUT = Layout((600, 800), unit=8)


@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 1000))
def test_a_body_of_any_size_keeps_its_share_of_the_box(height, width, seed):
    body = np.random.default_rng(seed).random((height, width)) < 0.4
    assert abs(LAYOUT.fit(body).sum() - body.mean() * 80 * 128) <= 0.5


def test_a_whole_number_zoom_is_exact():
    body = np.random.default_rng(0).random((32, 10)) < 0.5
    assert np.array_equal(LAYOUT.fit(body), np.kron(body, np.ones((4, 8), bool)))


def test_dithering_keeps_the_moments_of_an_exact_resampling(walker):
    body = walker[0]
    fine = np.kron(body, np.ones((16, 10), np.float32))
    exact = cv2.moments(cv2.resize(fine, (80, 128), interpolation=cv2.INTER_AREA))
    shown = cv2.moments(LAYOUT.fit(body).astype(np.uint8))
    for name in ("nu20", "nu11", "nu02", "nu30", "nu21", "nu12", "nu03"):
        assert shown[name] == pytest.approx(exact[name], abs=1e-3 * exact["nu02"])


def test_a_pattern_holds_the_window_and_two_separate_apertures():
    for side in (1, -1):
        pattern = LAYOUT.pattern(True, side).astype(np.uint8)
        _, _, stats, centres = cv2.connectedComponentsWithStats(pattern)
        assert sorted(stats[1:, cv2.CC_STAT_AREA]) == [32 * 40, 32 * 40, 80 * 128]
        found = {tuple(centre) for centre in centres[1:] - (399.5, 299.5)}
        assert found == {(0, 0), *LAYOUT.aperture_centres(side)}


def test_the_layout_shrinks_for_a_short_lens_and_never_outgrows_the_panel():
    units = [choose_layout((600, 800), step).unit for step in (1e-5, 3.8e-4, 5.3e-4, 2e-3)]
    assert units == [8, 8, 6, 5]


@pytest.mark.parametrize("grey", [0.1, 0.25, 0.5, 0.75])
def test_an_even_grey_keeps_its_level_and_its_centre(grey):
    shown = cv2.moments(LAYOUT.fit(np.full((9, 9), grey)).astype(np.uint8))
    assert shown["m00"] == pytest.approx(grey * 80 * 128, abs=0.5)
    assert shown["m10"] / shown["m00"] == pytest.approx(39.5, abs=0.1)
    assert shown["m01"] / shown["m00"] == pytest.approx(63.5, abs=0.1)
