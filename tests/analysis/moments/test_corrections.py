"""Each correction, against a flaw that is worked out on pixels and not on modes."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.bias import fit_bias, fit_crosstalk
from gaitbench.analysis.moments.corrections.crosstalk import compensated, edges
from gaitbench.analysis.moments.corrections.excess import fit_excess
from gaitbench.analysis.moments.corrections.flat_field import FlatField
from gaitbench.analysis.moments.estimate import window_moments, window_points
from gaitbench.analysis.moments.layout import Layout
from gaitbench.analysis.moments.modes import MODES, modes_of, moments_of

LAYOUT = Layout((600, 800), 7)
U, V = (points.reshape(112, 70) for points in window_points((112, 70)))
NOISE = 5e-4
KNOWN, UNSEEN = np.s_[:120], np.s_[120:]


@pytest.fixture(scope="module")
def shown():
    rng = np.random.default_rng(0)
    striped = [shapes.stripes(rng, LAYOUT.window) for _ in range(12)]
    return np.array([*striped, *map(LAYOUT.fit, shapes.assorted(rng, 140))])


def noisy(modes):
    return np.random.default_rng(1).normal(modes, NOISE)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def through_lcd(pattern):
    """The drives of neighbours mix, and the crystal does not respond in proportion."""
    mixing = np.array([[0, 0.03, 0], [0.08, 0.78, 0.08], [0, 0.03, 0]])
    return ndimage.convolve(pattern * 1.0, mixing, mode="constant") ** 1.5


def test_modes_hold_the_moments():
    picture = np.random.default_rng(0).random((7, 12))
    assert moments_of(modes_of(picture)) == pytest.approx(window_moments(picture), abs=1e-12)


def test_an_echo_and_ripple_are_removed_from_shapes_that_the_fit_never_saw(shown):
    fields = (shown + 0.04 * np.roll(shown, 12, axis=1)) * (1 + 0.03 * np.sin(4 * U + 3 * V))
    reference_terms = 1 + 0.1 * np.mean(shown * V, axis=(1, 2))
    measured, true = noisy(modes_of(fields / reference_terms[:, None, None])), modes_of(shown)
    removed = fit_bias(measured[KNOWN], true[KNOWN]).removed_from(measured[UNSEEN])
    assert rms((measured - true)[UNSEEN, :28]) > 8 * NOISE
    assert rms((removed - true[UNSEEN])[:, :28]) < 2 * NOISE


def test_a_bench_with_no_bias_is_left_as_it_is(shown):
    measured = noisy(modes_of(shown))
    bias = fit_bias(measured[KNOWN], modes_of(shown[KNOWN]))
    assert rms((bias.removed_from(measured) - measured)[UNSEEN, :10]) < 0.25 * NOISE


def test_crosstalk_is_measured_and_a_thickened_pattern_passes_the_light_wanted(shown):
    measured = noisy(modes_of(np.array([through_lcd(pattern) for pattern in shown[KNOWN]])))
    counts = np.array([edges(pattern).mean(axis=(1, 2)) for pattern in shown[KNOWN]])
    crosstalk = fit_crosstalk(measured, shown[KNOWN].mean(axis=(1, 2)), counts)

    def errors(patterns):
        pairs = zip(patterns, shown[UNSEEN], strict=True)
        return np.array([window_moments(through_lcd(one) - wanted) for one, wanted in pairs])

    thickened = [compensated(pattern, crosstalk) for pattern in shown[UNSEEN]]
    assert rms(errors(thickened)) < rms(errors(shown[UNSEEN])) / 8


def test_edges_that_gain_light_are_thinned():
    disc = cv2.circle(np.zeros((112, 70), np.uint8), (35, 56), 25, 1, -1) > 0
    crosstalk = np.array([0.1, 0.1, 0, 0])
    thinned = compensated(disc, crosstalk)
    light = thinned.sum() + crosstalk @ edges(thinned).sum(axis=(1, 2))
    assert disc.sum() - thinned.sum() > 30
    assert light == pytest.approx(disc.sum(), abs=4)


def test_a_flat_field_follows_fringes_and_not_noise(shown):
    gain, variance = 0.01 * np.cos(3 * U - 5 * V), np.full(MODES, NOISE**2)
    flat = FlatField.of(noisy(modes_of(gain)), variance)
    measured, true = modes_of(shown[12] * (1 + gain)), modes_of(shown[12])
    assert rms((flat.removed_from(measured) - true)[:28]) < rms((measured - true)[:28]) / 2
    assert not FlatField.of(noisy(np.zeros(MODES)), variance).change.any()


def test_error_bars_grow_with_fine_detail_if_known_shapes_show_it(shown):
    modes = modes_of(np.concatenate([shown[12::2], shown[:12]]))
    gains = np.append(np.zeros(70), np.random.default_rng(2).normal(0, 0.03, 12))
    errors = noisy(moments_of(modes) * gains[:, None])
    excess = fit_excess(errors, np.array([NOISE**2 * np.eye(10)] * len(modes)), modes, 70)
    striped, solid = (np.sqrt(excess.covariance(z)[0, 0]) / z[0] for z in (modes[-1], modes[0]))
    assert 0.01 < striped < 0.05
    assert solid < striped / 3
