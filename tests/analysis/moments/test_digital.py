import cv2
import numpy as np
from hypothesis import given, strategies as st

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments.digital import COLUMNS, digital_values, raw_moments, table_values


def blob(seed):
    mask = np.zeros((120, 160), np.uint8)
    corners = np.random.default_rng(seed).integers(20, 110, (6, 2))
    return cv2.fillConvexPoly(mask, cv2.convexHull(corners.astype(np.int32)), 1)


@given(st.integers(0, 10_000))
def test_equals_opencv_on_the_whole_frame(seed):
    mask = blob(seed)
    expected = cv2.moments(mask, binaryImage=True)
    expected |= {f"hu{n}": hu for n, hu in enumerate(cv2.HuMoments(expected).ravel(), 1)}
    expected |= {"cx": expected["m10"] / expected["m00"], "cy": expected["m01"] / expected["m00"]}
    values = digital_values(clean(mask > 0))
    np.testing.assert_allclose(values, [expected[name] for name in COLUMNS], rtol=1e-6, atol=1e-25)


def test_any_number_of_leading_axes():
    raw = np.array([raw_moments(blob(seed) > 0) for seed in range(6)])
    one_by_one = np.reshape([table_values(row) for row in raw], (2, 3, 24))
    np.testing.assert_allclose(table_values(raw.reshape(2, 3, 10)), one_by_one, rtol=1e-12)


def test_what_depends_on_a_missing_moment_is_missing():
    raw = raw_moments(blob(0) > 0)
    raw[6:] = np.nan
    known = {name for name, v in zip(COLUMNS, table_values(raw), strict=True) if np.isfinite(v)}
    assert known == set("m00 cx cy mu20 mu11 mu02 nu20 nu11 nu02 hu1 hu2".split())  # noqa: SIM905
    assert np.isnan(table_values(np.zeros(10))).all()
