import mahotas
import numpy as np
import pytest
from skimage import measure

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments.higher import (
    HIGHER_COLUMNS,
    HIGHER_ORDERS,
    higher_columns,
    higher_of_modes,
    higher_of_pictures,
)
from gaitbench.analysis.moments.modes import MODES, modes_of
from gaitbench.sim.walker import synthetic_walk


@pytest.fixture(scope="module")
def body():
    return clean(synthetic_walk(0, frames=40).masks[20]).mask


def named(values):
    return dict(zip(HIGHER_COLUMNS, values, strict=True))


def test_central_moments_are_scikit_images(body):
    ours = named(higher_of_pictures([body])[0])
    central = measure.moments_central(body.T.astype(float), order=8)
    theirs = measure.moments_normalized(central, order=8)
    assert len(higher_columns(8)) == 35
    for name in higher_columns(8):
        assert ours[name] == pytest.approx(theirs[int(name[2]), int(name[3])], rel=1e-8)


def test_zernike_magnitudes_are_mahotass(body):
    ours = named(higher_of_pictures([body])[0])
    rows, cols = np.nonzero(body)
    radius = 2.5 * np.sqrt(rows.var() + cols.var())
    # mahotas divides by the area, where we divide by the square of the radius.
    theirs = mahotas.features.zernike_moments(body, radius, 10) * body.sum() / radius**2
    assert [ours[name] for name in higher_columns(zernike=10)] == pytest.approx(theirs, abs=1e-9)


def test_the_polynomials_go_on_beyond_the_disc():
    mask = np.zeros((9, 200), bool)
    mask[:, :9] = mask[4, -1] = True
    y, x = (axis - axis.mean() for axis in np.nonzero(mask))
    radius = 2.5 * np.sqrt(x.var() + y.var())
    at = (x + 1j * y) / radius
    assert abs(at).max() > 3
    z4_2 = 5 / np.pi * abs(np.sum((4 * abs(at) ** 2 - 3) * at.conj() ** 2)) / radius**2
    assert named(higher_of_pictures([mask])[0])["z4_2"] == pytest.approx(z4_2)


@pytest.mark.parametrize("step", [1, 12])
def test_exact_modes_give_the_digital_values_however_coarse_the_pixels(body, step):
    body = body[::step, ::step]
    values, sd = higher_of_modes(modes_of(body), np.zeros((MODES, MODES)), body.shape[::-1])
    assert values == pytest.approx(higher_of_pictures([body])[0], rel=1e-6, abs=1e-10)
    assert not sd.any()


@pytest.mark.parametrize("symmetric", [False, True])
def test_error_bars_cover_the_scatter_of_noisy_modes(body, symmetric):
    body = body | body[::-1, ::-1] if symmetric else body  # Its odd orders are then zero.
    rng = np.random.default_rng(0)
    root = rng.normal(0, 2e-4, (MODES, 90))
    noisy = modes_of(body) + rng.normal(size=(300, 90)) @ root.T
    values, sd = higher_of_modes(noisy, root @ root.T, body.shape[::-1])
    covered = np.mean(abs(values - higher_of_pictures([body])) <= 2 * sd, axis=0)
    assert covered.min() > (0.86 if symmetric else 0.9)  # Rayleigh's law gives 1 - exp(-2).
    assert np.median(covered) < 0.98


def test_what_the_modes_do_not_resolve_is_missing(body):
    modes, size = modes_of(body), body.shape[::-1]
    to_degree_4, _ = higher_of_modes(modes, 1e-8 * np.eye(15), size)
    assert (np.isfinite(to_degree_4) == (HIGHER_ORDERS <= 4)).all()
    noisy_from_degree_7 = np.diag(np.where(np.arange(MODES) < 28, 1e-8, 1e4))
    values, sd = higher_of_modes(modes, noisy_from_degree_7, size)
    assert (np.isfinite(values) == (HIGHER_ORDERS <= 6)).all()
    assert (np.isfinite(sd) == np.isfinite(values)).all()
    lost = higher_of_modes([modes * np.nan, -modes], np.eye(MODES), [[np.nan] * 2, size])
    assert np.isnan(lost).all()
    assert np.isnan(higher_of_pictures([np.zeros((4, 4))])).all()


def test_columns_are_chosen_by_order():
    assert higher_columns() == ()
    assert " ".join(higher_columns(4, 2)) == "nu40 nu31 nu22 nu13 nu04 z0_0 z1_1 z2_0 z2_2"
    for order, zernike in ((9, None), (3, 11), (3, -1)):
        with pytest.raises(InputError, match="order"):
            higher_columns(order, zernike)
