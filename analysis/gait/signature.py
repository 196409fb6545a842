"""A walk's signature: each band's shape, and how much that shape varies.

Gait models store it, so its meaning is fixed. Every number here was chosen by eye on CASIA A's
180 walks, and those for the optics' errors on its side walks through the bench `sim`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from gaitbench.analysis.gait.history import Array, History, Travel
from gaitbench.analysis.moments.bands import BANDS, FIRST_COSINE, POWERS

AREA, OFFSET, WIDTH, SKEW = range(4)
FEATURES = 2 * 4 * BANDS
MIRROR = np.repeat([1, -1, 1, -1, 1, 1, 1, 1], BANDS)
"""What a mirror does to each feature: the mean offsets and skews change sign."""

_TRUNK = slice(0, 5)  # Bands, from the head down.
_HIP, _THIGH, _KNEE, _SHIN = 4, 5, 6, 7


def signature(history: History, *, turned: bool = True) -> Array:
    """[windows, FEATURES]: over each half second, the means of the shapes, then their deviations.

    For models of version 1, the walker is `turned` to face right.
    """
    window = history.step_window
    shapes = _without_odd_frames(_band_shapes(history))
    if turned:
        shapes[:, [OFFSET, SKEW]] *= _facing(shapes, Travel.of(history))
    smooth = gaussian_filter1d(shapes.reshape(len(shapes), -1), window / 13, axis=0)
    windows = sliding_window_view(smooth, min(window, len(smooth)), axis=0)
    return np.hstack([windows.mean(axis=-1), windows.std(axis=-1)])


def nuisance_covariance() -> Array:
    """[FEATURES, FEATURES]: how a signature changes for reasons that the enrolled walks hide."""
    roll, bloat, spread = np.zeros((3, 2, 4, BANDS))  # Each is [mean or deviation, shape, band].
    # A camera that is not level leans everyone forward one way, and backward the other.
    roll[0, OFFSET] = 0.1 * ((np.arange(BANDS) + 0.5) / BANDS - 0.3)
    # Light falls from one side, most of all as a shadow at the feet.
    spread[0, [OFFSET, SKEW]] = 0.004
    spread[0, [OFFSET, SKEW], -1] = 0.03
    # The optics' errors, so that a digital model knows an optical walk. They show in narrow bands.
    bloat[0, WIDTH] = np.linspace(0.015, 0, BANDS)
    spread[0, WIDTH], spread[1, WIDTH], spread[1, SKEW] = 0.004, 0.007, 0.012
    return np.outer(roll, roll) + np.outer(bloat, bloat) + np.diag(spread.ravel() ** 2 + 0.001**2)


def _band_shapes(history: History) -> Array:
    """[frames, (AREA, OFFSET, WIDTH, SKEW), BANDS], each a length in body heights.

    Offsets are from the trunk, so the bounding box, which follows the feet, drops out.
    """
    boxes = history.boxes[history.usable]
    aspect = (boxes[:, 2] / boxes[:, 3])[:, None, None]
    bands = history.bands[history.usable, :FIRST_COSINE].reshape(-1, BANDS, POWERS)
    area, *sums = np.moveaxis(bands * BANDS * aspect * (aspect / 2) ** np.arange(POWERS), -1, 0)
    area = np.maximum(area, 0.005)  # A band may be empty, or negative in an optical measurement.
    mean, square, cube = sums / area
    variance = np.maximum(square - mean**2, -0.0019)
    third = cube - 3 * mean * square + 2 * mean**3
    trunk = np.average(mean[:, _TRUNK], weights=area[:, _TRUNK], axis=1, keepdims=True)
    # The constants keep a narrow band, such as the head, from magnifying noise.
    width, skew = np.sqrt(12 * (variance + 0.002)), 2 * third / (variance + 0.01)
    return np.stack([area, 2 * (mean - trunk), width, skew], axis=1)


def _without_odd_frames(shapes: Array) -> Array:
    """The trunk hardly changes in walking, so a frame with an odd trunk is badly segmented.

    Such frames are interpolated, since dropping them would favour some phases of the step.
    """
    trunk = shapes[:, :SKEW, _TRUNK].reshape(len(shapes), -1)
    oddness = np.linalg.norm(trunk - np.median(trunk, axis=0), axis=1)
    good = np.flatnonzero(oddness <= 2 * np.median(oddness))
    frames = np.arange(good[0], good[-1] + 1)
    return np.apply_along_axis(lambda values: np.interp(frames, good, values), 0, shapes[good])


def _facing(shapes: Array, travel: Travel) -> float:
    """1 or -1. Seen from behind, a silhouette is the mirror image of that from the front."""
    if travel.frontal:
        return np.sign(travel.growth)
    if abs(travel.across_heights) > 0.1:
        return np.sign(travel.across_heights)
    # On a treadmill the knees point the way, if it is seen from the side.
    offset = shapes[:, OFFSET].mean(axis=0)
    knees_ahead = offset[_THIGH] + offset[_KNEE] - offset[_HIP] - offset[_SHIN]
    legs_swing = shapes[:, WIDTH, _SHIN].std() > 0.04
    return -1 if legs_swing and knees_ahead < 0 else 1
