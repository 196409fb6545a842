import numpy as np
import pytest

from gaitbench.analysis.moments.differences.published import PublishedEstimator, usual_h_px
from gaitbench.analysis.moments.digital import COLUMNS
from gaitbench.analysis.moments.reading import SATURATED
from gaitbench.analysis.moments.readout import estimates_of

LIGHT = 5e-4


def measure(plain, body, box, h_px, light=LIGHT):
    layout = plain.layout
    full = plain.detector.signal(plain.expose(layout.pattern(True), LIGHT))
    estimator = PublishedEstimator(
        layout, plain.plane, plain.detector, h_px, full, np.eye(10) * 1e-8
    )
    exposures = plain.expose(layout.pattern(layout.fit(body)), light)
    return estimates_of([estimator.read(exposures)], [box])[0]


def test_area_and_second_order_agree_with_opencv_and_the_rest_is_missing(plain, walker):
    body, box, expected = walker
    estimate = measure(plain, body, box, usual_h_px(plain.layout, plain.plane))
    values = dict(zip(COLUMNS, estimate.values, strict=True))
    assert values["m00"] == pytest.approx(expected["m00"], rel=0.003)
    for name in ("nu20", "nu11", "nu02"):
        assert values[name] == pytest.approx(expected[name], abs=0.015 * expected["nu02"])
    measured = {name for name, value in values.items() if np.isfinite(value)}
    assert measured == {"m00", "mu20", "mu11", "mu02", "nu20", "nu11", "nu02", "hu1", "hu2"}
    assert np.array_equal(np.isnan(estimate.sd), np.isnan(estimate.values))


def test_the_error_of_three_point_differences_grows_as_h_squared(plain, walker):
    body, box, expected = walker
    mu02 = [measure(plain, body, box, h).values[COLUMNS.index("mu02")] for h in (4, 8)]
    errors = np.subtract(mu02, expected["mu02"])
    assert errors[1] / errors[0] == pytest.approx(4, rel=0.15)


def test_a_saturated_centre_gives_no_values(plain, walker):
    body, box, _ = walker
    assert measure(plain, body, box, 2, light=1e-2).rejection == SATURATED
