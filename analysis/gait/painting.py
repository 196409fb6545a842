"""Bags, coats and other cameras, painted onto energy images to teach what says nothing of who.

Lengths are in body heights. They are those of ordinary things, and were checked on CASIA B's
subjects 001-074 and on CASIA A. No shape is taken from either.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from gaitbench.analysis.gait.energy import COLS, MEAN, ROWS, X, Y
from gaitbench.analysis.gait.history import Array

PAINTINGS = 120
"""Of each kind, however many walks there are."""


def painted_changes(images: Array) -> Array:
    """[3, PAINTINGS, *SHAPE]: what a bag, a coat and another camera do to [walks, *SHAPE]."""
    rng = np.random.default_rng(0)
    plain = images[np.arange(PAINTINGS) * len(images) // PAINTINGS]
    painted = (paint(plain, rng) for paint in (_with_bag, _in_coat, _by_another_camera))
    return np.array([_moved(one, _centroid(plain) - _centroid(one)) - plain for one in painted])


def _with_bag(images: Array, rng: np.random.Generator) -> Array:
    """An ellipse, anywhere from the back to the thigh."""
    across = (X - _between(rng, -0.15, 0.15)) / _between(rng, 0.04, 0.1)
    down = (Y - _between(rng, 0.25, 0.62)) / _between(rng, 0.06, 0.13)
    return _covered(images, expit(4 * (1 - np.hypot(across, down))))


def _in_coat(images: Array, rng: np.random.Generator) -> Array:
    """From a hood or collar to the hem, it thickens the body unevenly, and hides its movement."""
    collar, hem = _between(rng, 0.08, 0.2), _between(rng, 0.5, 0.72)
    worn = expit((Y - collar) / 0.025) * expit((hem - Y) / 0.025)
    from_spine = _from_spine(images)
    sides = gaussian_filter1d(rng.uniform(-0.02, 0.055, (2, PAINTINGS, ROWS, 1)), ROWS / 10, axis=2)
    thicker = _moved(images, worn * np.tanh(from_spine / 0.03) * np.where(from_spine > 0, *sides))
    coat = _covered(thicker, worn * _between(rng, 0, 1) * expit((0.07 - abs(from_spine)) / 0.015))
    coat[:, MEAN + 1 :] *= (1 - worn * _between(rng, 0, 0.5))[:, None]
    return coat


def _by_another_camera(images: Array, rng: np.random.Generator) -> Array:
    """It is not level, sees a shadow at the feet, cuts the outline elsewhere, and blurs.

    The blur also stands for the optics, so that a digital model knows an optical walk.
    """
    roll, thicker, crown, soles, *blurs = rng.normal(size=(6, PAINTINGS, 1, 1))
    outward = np.tanh(_from_spine(images) / 0.03)
    seen = _moved(images, 0.06 * roll * (Y - 0.5) + 0.004 * thicker * outward)
    shadow = np.exp(-0.5 * ((X - _between(rng, -0.25, 0.25)) / 0.1) ** 2) * expit((Y - 0.9) / 0.02)
    seen = _covered(seen, _between(rng, 0, 0.6) * shadow)
    seen += np.gradient(seen, 1 / ROWS, axis=2) * 0.01 * (crown * (1 - Y) + soles * Y)[:, None]
    for axis, blur in enumerate(blurs, start=2):
        seen += (gaussian_filter1d(seen, 0.7, axis=axis) - seen) * 0.3 * blur[:, None]
    return seen


def _between(rng: np.random.Generator, low: float, high: float) -> Array:
    return rng.uniform(low, high, (PAINTINGS, 1, 1))


def _covered(images: Array, cover: Array) -> Array:
    """Behind something that moves with the body, and hides this share of each cell."""
    covered = images * (1 - cover[:, None])
    covered[:, MEAN] += cover
    return covered


def _moved(images: Array, right: Array) -> Array:
    """Each cell takes what lay this far to its left."""
    columns = ((X - right - X[0]) / (X[1] - X[0])).clip(0, COLS - 1)
    weights = np.sinc((columns[..., None] - np.arange(COLS)).astype(np.float32))
    return np.moveaxis(weights @ np.moveaxis(images, 1, -1), -1, 1)


def _from_spine(images: Array) -> Array:
    """How far each cell is from the middle of its row of the body."""
    rows = images[:, MEAN].clip(1e-3)
    return X - (rows @ X / rows.sum(axis=-1))[..., None]


def _centroid(images: Array) -> Array:
    columns = images[:, MEAN].sum(axis=1)
    return (columns @ X / columns.sum(axis=1))[:, None, None]
