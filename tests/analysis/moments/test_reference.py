import numpy as np
import pytest

from gaitbench.analysis.moments.bands import band_moments
from gaitbench.analysis.moments.corrections.bias import Bias
from gaitbench.analysis.moments.digital import COLUMNS, ORDERS
from gaitbench.analysis.moments.holography.beam import BeamProfile
from gaitbench.analysis.moments.holography.hologram import Baselines, OpticalModel, make_readers
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator
from gaitbench.analysis.moments.layout import SIDES
from gaitbench.analysis.moments.reading import SATURATED, Reading, Rejection
from gaitbench.analysis.moments.readout import estimates_of

LEAK = 0.05 + 0.05j


@pytest.fixture(scope="module")
def estimator(plain):
    def picture(contents, side=None):
        return plain.detector.signal(plain.expose(plain.layout.pattern(contents, side), leak=LEAK))

    model = OpticalModel(plain.layout, plain.plane, plain.detector, np.zeros((2, 2, 2)))
    empty, full = ([picture(lit, side) for side in SIDES] for lit in (False, True))
    readers = make_readers(model, Baselines(picture(False), empty, full, averaged=1000))
    for reader in readers:
        reader.correct_for([BeamProfile.flat()] * 2)
    return ReferenceEstimator(model, readers, [[Bias.none()] * 2] * 2)


def expose(plain, body, sides=SIDES, **options):
    patterns = [plain.layout.pattern(plain.layout.fit(body), side) for side in sides]
    return np.concatenate([plain.expose(pattern, leak=LEAK, **options) for pattern in patterns])


def estimate_of(estimator, exposures, box):
    read = estimator.read(exposures)
    if not isinstance(read, Rejection):
        read = Reading(read.modes, estimator.covariance(read))
    return estimates_of([read], [box])[0]


def assert_agrees(estimate, expected):
    values = dict(zip(COLUMNS, estimate.values, strict=True))
    assert values["cx"] == pytest.approx(expected["m10"] / expected["m00"], abs=0.2)
    assert values["cy"] == pytest.approx(expected["m01"] / expected["m00"], abs=0.2)
    for names, limit in zip(ORDERS.values(), (0.01, 0.01, 0.04), strict=True):
        optical, digital = (np.array([row[name] for name in names]) for row in (values, expected))
        assert np.linalg.norm(optical - digital) < limit * np.linalg.norm(digital)


@pytest.mark.parametrize("change", [{}, {"light": 1.1e-3}, {"shift": (0.2, -0.2)}])
def test_moments_agree_with_opencv_through_a_leak(plain, estimator, walker, change):
    body, box, expected = walker
    assert_agrees(estimate_of(estimator, expose(plain, body, **change), box), expected)


def test_band_moments_come_from_the_same_exposures(plain, estimator, walker):
    body, box, _ = walker
    bands = estimate_of(estimator, expose(plain, body), box).bands[:36]
    assert np.linalg.norm(bands - band_moments(body)[:36]) < 0.02 * np.linalg.norm(bands)


def test_a_few_clipped_pixels_are_left_out(plain, estimator, walker):
    body, box, expected = walker
    exposures = expose(plain, body)
    exposures[:, 104:108, 105:109] = 65535
    assert_agrees(estimate_of(estimator, exposures, box), expected)


def test_an_exposure_that_clips_widely_gives_no_values(plain, estimator, walker):
    body, box, _ = walker
    estimate = estimate_of(estimator, expose(plain, body, light=1.0), box)
    assert estimate.rejection == SATURATED
    assert np.isnan(estimate.values).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"light": 0}, "fallen to 0%"),
        ({"light": 0.65e-3}, "fallen to 6"),
        ({"light": 1.5e-3}, "risen"),
        ({"shift": (0, 12)}, "moved"),
        ({"sides": (1, 1)}, "does not show each pattern"),
    ],
)
def test_exposures_that_contradict_the_model_are_rejected(plain, estimator, walker, change, cause):
    body, box, _ = walker
    estimate = estimate_of(estimator, expose(plain, body, **change), box)
    assert cause in estimate.rejection.message
    assert np.isnan(estimate.values).all()


def test_holograms_of_two_different_shapes_are_rejected(plain, estimator, walker):
    body, box, _ = walker
    legs = body * (np.arange(len(body)) > len(body) // 2)[:, None]
    exposures = np.concatenate([expose(plain, body, [1]), expose(plain, legs, [-1])])
    assert "disagree" in estimate_of(estimator, exposures, box).rejection.message


def test_the_standard_deviation_is_the_scatter_that_noise_causes(plain, estimator, walker):
    body, box, _ = walker
    clean, rng = expose(plain, body), np.random.default_rng(0)
    noise_sd = np.sqrt(plain.detector.variance(clean - 100.0))
    noisy = (rng.normal(clean, noise_sd).clip(0, 65535).astype(np.uint16) for _ in range(150))
    estimates = [estimate_of(estimator, exposures, box) for exposures in noisy]
    scatter = np.std([estimate.values for estimate in estimates], axis=0)
    assert estimates[0].sd == pytest.approx(scatter, rel=0.25)
