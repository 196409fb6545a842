"""Moments beyond order 3: normalised central moments to order 8, Zernike magnitudes to order 10.

Both kinds are functions of the *power sums* S[p, q] = Σ w·x^p·y^q with p + q ≤ 10, over the centres
of pixels that have the weights w (x right, y down). A mask gives those sums directly. Light gives
them through the Legendre modes of degree 10 or less, since a polynomial of that degree is a
combination of those modes and of no others. From the sums on, the two routes are the same.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import comb, factorial

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.modes import ORDERS

Floats = NDArray[np.float64]

MAX_ORDER, MAX_ZERNIKE = 8, 10
DISC_RADIUS = 2.5
"""The radius of the Zernike disc, in radii of gyration. A thin bar reaches out to 1.73."""
MOST_UNCERTAINTY = 0.25
"""An order is missing if its standard deviations exceed this share of its size.

Both are pooled over the order's moments, as root sums of squares. An order that is near zero, as
the odd ones are for a symmetric shape, is given its natural size: (nu20 + nu02)^(n/2) for central
moments of order n, and z0_0 for Zernike magnitudes. A higher limit would let numbers through that
say next to nothing about the shape.
"""

_CENTRAL = np.array([(n - q, q) for n in range(4, MAX_ORDER + 1) for q in range(n + 1)])
_ZERNIKE = np.array([(n, m) for n in range(MAX_ZERNIKE + 1) for m in range(n % 2, n + 1, 2)])
HIGHER_COLUMNS = (*(f"nu{p}{q}" for p, q in _CENTRAL), *(f"z{n}_{m}" for n, m in _ZERNIKE))
"""`nu40`, `nu31` and so on to `nu08`; then `z{order}_{repetition}` from `z0_0` to `z10_10`."""
HIGHER_ORDERS = np.concatenate([_CENTRAL.sum(axis=1), _ZERNIKE[:, 0]])
"""The order of each of `HIGHER_COLUMNS`."""
HIGHER_MODES = comb(MAX_ZERNIKE + 2, 2)
"""The modes come in order of degree, so the first 66 hold every one of these moments."""

_IS_CENTRAL = np.arange(len(HIGHER_COLUMNS)) < len(_CENTRAL)
_SAME_ORDER = np.equal.outer(HIGHER_ORDERS, HIGHER_ORDERS) & np.equal.outer(*[_IS_CENTRAL] * 2)
_POWERS = np.arange(MAX_ZERNIKE + 1)
_DEGREES = _POWERS[:, None] + _POWERS
_BINOMIALS = np.array([[comb(n, k) for k in _POWERS] for n in _POWERS], float)
_EXCESS = (_POWERS[:, None] - _POWERS).clip(0)
_NUDGE = 1e-7  # Of a mode, for numerical derivatives. A body's modes are about 0.01 to 0.5.
_FRAMES_AT_ONCE = 16  # Their 67 trials each then stay in the processor's cache.


def higher_columns(order: int = 3, zernike: int | None = None) -> tuple[str, ...]:
    """Name the columns that central moments to `order` and Zernike magnitudes to `zernike` add.

    Every table has the orders up to 3 already. Raises InputError for an order that is not offered.
    """
    if not 0 <= order <= MAX_ORDER:
        raise InputError(f"Central moments go up to order {MAX_ORDER}, not {order}.")
    if zernike is not None and not 0 <= zernike <= MAX_ZERNIKE:
        raise InputError(f"Zernike magnitudes go from order 0 to {MAX_ZERNIKE}, not {zernike}.")
    highest = {"n": order, "z": -1 if zernike is None else zernike}
    orders = zip(HIGHER_COLUMNS, HIGHER_ORDERS, strict=True)
    return tuple(name for name, own in orders if own <= highest[name[0]])


def higher_of_pictures(pictures: Sequence[NDArray]) -> Floats:
    """Compute `HIGHER_COLUMNS` digitally, as `[picture, column]`. An empty picture gives NaN.

    Each picture is `[row, col]`: a mask, or weights from 0 to 1. They may differ in size.
    """
    sums = [_pixel_powers(one.shape[1]) @ one.T @ _pixel_powers(len(one)).T for one in pictures]
    return _magnitudes(_moments(np.reshape(sums, (-1, *_DEGREES.shape))))


def higher_of_modes(
    modes: ArrayLike, covariance: ArrayLike, sizes: ArrayLike
) -> tuple[Floats, Floats]:
    """Return `HIGHER_COLUMNS` and their standard deviations from light, each `[..., column]`.

    `modes` is `[..., mode]`, as in `modes.py`. `covariance` is `[..., k, k]`, that of the first k
    modes; no more than `HIGHER_MODES` are used. `sizes` is `[..., (width, height)]`: the pixels of
    the box that was stretched onto the window. A moment is NaN if a mode that it needs is NaN or
    has no variance given, or if its order is less certain than `MOST_UNCERTAINTY` allows.

    The covariance C is propagated to first order, as J·C·Jᵀ with numerical derivatives J. So the
    errors of the area, the centroid and the disc's radius are all included.
    """
    modes, covariance = np.asarray(modes, float), np.asarray(covariance, float)
    batch, count = modes.shape[:-1], min(modes.shape[-1], covariance.shape[-1], HIGHER_MODES)
    modes = modes[..., :count].reshape(-1, count)
    covariance = np.broadcast_to(covariance[..., :count, :count], (*batch, count, count))
    covariance = covariance.reshape(-1, count, count)
    sizes = np.broadcast_to(np.asarray(sizes, float), (*batch, 2)).reshape(-1, 2)

    known = np.isfinite(modes + np.diagonal(covariance, axis1=1, axis2=2))
    leading = np.logical_and.accumulate(known & np.isfinite(sizes.sum(axis=1))[:, None], axis=1)
    # The centroid and the radius of gyration take the modes up to degree 2.
    needed = [comb(max(order, 2) + 2, 2) for order in HIGHER_ORDERS]
    is_measured = leading.sum(axis=1, keepdims=True) >= needed
    values, sd = np.full((2, len(modes), len(HIGHER_COLUMNS)), np.nan)
    frames = np.flatnonzero(is_measured.any(axis=1))
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        at = frames[first : first + _FRAMES_AT_ONCE]
        values[at], sd[at] = _propagated(
            np.nan_to_num(modes[at]), np.nan_to_num(covariance[at]), sizes[at]
        )
    kept = np.where(is_measured, [values, sd], np.nan).reshape(2, *batch, len(HIGHER_COLUMNS))
    return kept[0], kept[1]


def _propagated(modes: Floats, covariance: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """`higher_of_modes` for `[frame, mode]` with no NaN."""
    count = modes.shape[1]
    trials = np.zeros((len(modes), 1 + count, *_DEGREES.shape))
    trials[..., *ORDERS[:, :count]] = modes[:, None] + _NUDGE * np.eye(1 + count, count, -1)
    across, down = (
        np.array([_sums_of_modes(int(pixels)) for pixels in side])[:, None] for side in sizes.T
    )
    sums = across @ trials @ down.swapaxes(-1, -2)
    tried = _moments(sums)
    moments, values = tried[:, 0], _magnitudes(tried[:, 0])
    # Turned so that the real part is along each complex moment, and the imaginary part across it.
    slopes = (tried[:, 1:] - moments[:, None]) / _NUDGE * np.exp(-1j * np.angle(moments))[:, None]
    along, aside = (
        np.sum(part * (covariance @ part), axis=1).clip(0)
        for part in (slopes.real.copy(), slopes.imag.copy())
    )
    # An error e across a moment A lengthens it by e²/2|A|, whose mean square is 3·aside²/4|A|².
    # Near A = 0 it counts in full. This expression has both limits.
    sd = np.sqrt(along + aside**2 / (aside + 4 / 3 * values**2 + np.finfo(float).tiny))

    density = values[:, [HIGHER_COLUMNS.index("z0_0")]]
    spread = 1 / (np.pi * DISC_RADIUS**2 * density)  # This equals nu20 + nu02.
    natural_size = np.where(_IS_CENTRAL, spread ** (HIGHER_ORDERS / 2), density)
    size = np.maximum(np.sqrt(values**2 @ _SAME_ORDER), natural_size)
    is_resolved = np.sqrt(sd**2 @ _SAME_ORDER) <= MOST_UNCERTAINTY * size
    return np.where(is_resolved, values, np.nan), np.where(is_resolved, sd, np.nan)


def _moments(sums: Floats) -> NDArray[np.complex128]:
    """Take power sums `[..., p, q]` about any origin to `HIGHER_COLUMNS`, with Zernike's complex.

    The binomial theorem moves the origin to the centroid, which gives mu. Then
    nu_pq = mu_pq / mu_00^(1 + (p + q)/2), and

        A_nm = (n + 1)/π · Σ R_nm(ρ)·exp(-imθ) / R²,   R = DISC_RADIUS · √((mu20 + mu02) / mu00),

    in which ρ = r/R. Each R_nm(ρ)·exp(-imθ) is a polynomial in x/R and y/R, so A_nm is a fixed
    combination of the mu_pq / R^(p + q + 2). The polynomials are not cut off at the disc's edge:
    a sharp edge is beyond what the optics resolve.
    """
    area = np.where(sums[..., 0, 0] > 0, sums[..., 0, 0], np.nan)
    to_cx, to_cy = (
        _BINOMIALS * _powers(-first / area)[..., _EXCESS]
        for first in (sums[..., 1, 0], sums[..., 0, 1])
    )
    mu = to_cx @ sums @ to_cy.swapaxes(-1, -2)
    mu[..., 1, 0] = mu[..., 0, 1] = 0  # Exactly, so that z1_1 is not rounding error.
    p, q = _CENTRAL.T
    nu = mu[..., p, q] * _powers(area**-0.5)[..., p + q] / area[..., None]
    inertia = mu[..., 2, 0] + mu[..., 0, 2]
    radius = DISC_RADIUS * np.sqrt(np.where(inertia > 0, inertia, np.nan) / area)
    p, q = ORDERS[:, :HIGHER_MODES]
    on_disc = mu[..., p, q] * _powers(1 / radius)[..., p + q] / radius[..., None] ** 2
    zernike = (on_disc @ _zernike_coefficients().view(float)).view(complex)
    return np.concatenate([nu, zernike], axis=-1)


def _magnitudes(moments: NDArray[np.complex128]) -> Floats:
    """Central moments keep their sign."""
    return np.where(_IS_CENTRAL, moments.real, np.abs(moments))


def _powers(base: NDArray) -> Floats:
    return np.vander(base.ravel(), len(_POWERS), increasing=True).reshape(*base.shape, len(_POWERS))


@cache
def _zernike_coefficients() -> NDArray[np.complex128]:
    """Return the coefficient of each x^p·y^q in (n + 1)/π · R_nm(ρ)·exp(-imθ), as `[pq, nm]`.

    R_nm(ρ) = Σ_s (-1)^s · (n - s)! / (s!·a!·b!) · ρ^(n - 2s), with a, b = (n ± m)/2 - s, and
    ρ^(n - 2s)·exp(-imθ) = (x - iy)^a · (x + iy)^b.
    """
    table = np.zeros((*_DEGREES.shape, len(_ZERNIKE)), complex)
    for column, (n, m) in enumerate(_ZERNIKE.tolist()):
        for s in range((n - m) // 2 + 1):
            a, b = (n + m) // 2 - s, (n - m) // 2 - s
            weight = (-1) ** s * factorial(n - s) / (factorial(s) * factorial(a) * factorial(b))
            by_power_of_y = np.convolve(
                _BINOMIALS[a] * (-1j) ** _POWERS, _BINOMIALS[b] * 1j**_POWERS
            )
            q = np.arange(a + b + 1)
            table[a + b - q, q, column] += (n + 1) / np.pi * weight * by_power_of_y[q]
    return table[*ORDERS[:, :HIGHER_MODES]]


@lru_cache(maxsize=512)
def _pixel_powers(pixels: int) -> Floats:
    """Return x^p at each pixel's centre, with x from the middle of the row, as `[p, pixel]`."""
    return _powers(np.arange(pixels) - (pixels - 1) / 2).T


@lru_cache(maxsize=512)
def _sums_of_modes(pixels: int) -> Floats:
    """Take modes along one axis to power sums over so many pixels, as `[power, degree]`.

    A mode integrates over each pixel's whole width, while a power sum takes only its centre. The
    mean of x^n over a pixel at c is Σ_k C(n, k)·c^k / (2^(n - k)·(n - k + 1)), over even n - k.
    That triangular relation is solved for the centres' powers.
    """
    in_legendre = np.zeros(_DEGREES.shape)
    for power in _POWERS:
        in_legendre[power, : power + 1] = legendre.poly2leg([0] * power + [1])
    integrals = pixels * (pixels / 2) ** _POWERS[:, None] * in_legendre / np.sqrt(2 * _POWERS + 1)
    pixel_means = _BINOMIALS * (_EXCESS % 2 == 0) / (2.0**_EXCESS * (_EXCESS + 1))
    return np.linalg.inv(pixel_means) @ integrals
