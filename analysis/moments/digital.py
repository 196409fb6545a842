"""Moments computed from pixels, with OpenCV's names and conventions: x right, y down."""

from collections.abc import Sequence
from operator import itemgetter

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.masks.cleaning import Body

RAW_ORDERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
"""The powers (p, q) of x and y in each raw moment, in OpenCV's order."""

COLUMNS = (
    "m00",
    "cx",
    "cy",
    *(f"mu{p}{q}" for p, q in RAW_ORDERS[3:]),
    *(f"nu{p}{q}" for p, q in RAW_ORDERS[3:]),
    *(f"hu{n}" for n in range(1, 8)),
)
"""The 24 values of a row of the moments table."""

ORDERS = {
    "area": ("m00",),
    "order2": ("nu20", "nu11", "nu02"),
    "order3": ("nu30", "nu21", "nu12", "nu03"),
}
"""The columns over which each order's error is pooled."""
ORDER_NAMES = {"area": "Area", "order2": "Order 2", "order3": "Order 3"}

_RAW = itemgetter(*(f"m{p}{q}" for p, q in RAW_ORDERS))


def raw_moments(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the sums of x^p y^q over the lit pixels, in the order of `RAW_ORDERS`."""
    return np.array(_RAW(cv2.moments(np.ascontiguousarray(mask, bool).view(np.uint8), True)))


def table_values(raw: ArrayLike, origin: Sequence[ArrayLike] = (0, 0)) -> NDArray[np.float64]:
    """Turn raw moments `[..., 10]` into the values `[..., 24]` named in `COLUMNS`.

    `origin` is the (x, y) in the frame about which the raw moments were taken. It moves only the
    centroid. Whatever depends on a NaN, or on an area that is not positive, is NaN.
    """
    m00, m10, m01, m20, m11, m02, m30, m21, m12, m03 = np.moveaxis(np.asarray(raw, float), -1, 0)
    area = np.where(m00 > 0, m00, np.nan)[()]
    cx, cy = m10 / area, m01 / area
    mu20, mu11, mu02 = m20 - cx * m10, m11 - cx * m01, m02 - cy * m01
    second = [mu20, mu11, mu02]
    third = [
        m30 - cx * (3 * mu20 + cx * m10),
        m21 - cx * (2 * mu11 + cx * m01) - cy * mu20,
        m12 - cy * (2 * mu11 + cy * m10) - cx * mu02,
        m03 - cy * (3 * mu02 + cy * m01),
    ]
    nu = [mu / area**2 for mu in second] + [mu / area**2.5 for mu in third]
    values = [area, cx + origin[0], cy + origin[1], *second, *third, *nu, *_hu_invariants(nu)]
    return np.moveaxis(np.array(values), 0, -1)


def _hu_invariants(nu: list[NDArray[np.float64]]) -> list[NDArray[np.float64]]:
    """Hu, "Visual pattern recognition by moment invariants", IRE Trans. Inf. Theory 8, 1962."""
    nu20, nu11, nu02, nu30, nu21, nu12, nu03 = nu
    stretch = nu20 - nu02
    sum_x, sum_y = nu30 + nu12, nu21 + nu03
    skew_x, skew_y = nu30 - 3 * nu12, 3 * nu21 - nu03
    cubic_x = sum_x * (sum_x**2 - 3 * sum_y**2)
    cubic_y = sum_y * (3 * sum_x**2 - sum_y**2)
    return [
        nu20 + nu02,
        stretch**2 + 4 * nu11**2,
        skew_x**2 + skew_y**2,
        sum_x**2 + sum_y**2,
        skew_x * cubic_x + skew_y * cubic_y,
        stretch * (sum_x**2 - sum_y**2) + 4 * nu11 * sum_x * sum_y,
        skew_y * cubic_x - skew_x * cubic_y,
    ]


def digital_values(body: Body) -> NDArray[np.float64]:
    """Return a body's row of the moments table, in the pixels of its frame."""
    return table_values(raw_moments(body.mask), (body.left, body.top))


def bodies_values(bodies: Sequence[Body]) -> NDArray[np.float64]:
    """`digital_values` for many bodies at once, which takes little longer than for one."""
    raw = np.reshape([raw_moments(body.mask) for body in bodies], (-1, len(RAW_ORDERS)))
    return table_values(raw, ([body.left for body in bodies], [body.top for body in bodies]))
