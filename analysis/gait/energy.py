"""A walk's energy images, rebuilt from its moments.

Each frame's cosine moments give a blurred picture of the body. Over a walk, a cell of that
picture has a mean (Han and Bhanu's gait energy image), and its own way of changing
with the step. The sizes here were chosen on CASIA B's subjects 001-074, and on CASIA A.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from gaitbench.analysis.gait.history import USUAL_FPS, Array, History
from gaitbench.analysis.moments.bands import FIRST_COSINE, RESOLVED, band_functions

MEAN = 0
"""The images are of each cell's mean, its deviation, that of its rate of change, what it gains
when the legs are apart, and what it gains as they part."""
ROWS, COLS = 12, 14
SHAPE = (5, ROWS, COLS)
HALF_WIDTH = 0.32
"""In body heights: a long stride just fits."""
X = HALF_WIDTH * ((2 * np.arange(COLS) + 1) / COLS - 1)
"""Each column's centre, in body heights to the right of the centroid."""
Y = (np.arange(ROWS)[:, None] + 0.5) / ROWS
"""Each row's centre, in body heights below the crown."""
PARTS = 4
"""Stretches of a walk that are described apart, to learn what varies within one."""

_LEGS = slice(7, None)
_SMOOTHING_S = 0.04


def energy_images(history: History, *, cosines: bool = True) -> Array:
    """[1 + PARTS, *SHAPE]: of the whole walk, and then of stretches along it.

    Without `cosines`, they are made from the band moments, which is all that old runs have.
    """
    frames = np.flatnonzero(history.whole)
    bands, finer = np.hsplit(history.bands[frames], [FIRST_COSINE])
    pictures = _pictures(
        finer if cosines else bands @ _cosines_of_bands(),
        history.boxes[frames, 2] / history.boxes[frames, 3],
    )
    smoothing = _SMOOTHING_S * (history.fps or USUAL_FPS)
    phases = _phases(pictures, frames, smoothing)
    smooth = gaussian_filter1d(pictures, smoothing, axis=0)
    rates = np.diff(smooth, axis=0) * (2 * smoothing / np.diff(frames))[:, None, None]

    length = max(history.step_window, len(frames) // PARTS)
    starts = np.linspace(0, max(len(frames) - length, 0), PARTS).astype(int)
    images = []
    for part in (slice(None), *(slice(start, start + length) for start in starts)):
        mean = pictures[part].mean(axis=0)
        change = (pictures[part] - mean).reshape(-1, ROWS * COLS)
        with_step = (phases[:, part] @ change / len(change)).reshape(-1, ROWS, COLS)
        images.append([mean, smooth[part].std(axis=0), rates[part].std(axis=0), *with_step])
    return np.array(images, np.float32)


def _pictures(moments: Array, aspects: Array) -> Array:
    """[frames, ROWS, COLS]: the share of each cell that the body covers."""
    terms = np.zeros((len(moments), *RESOLVED.shape))
    terms[:, RESOLVED] = moments
    # The box follows the feet, so the picture is centred on the centroid instead.
    odd = np.arange(1, RESOLVED.shape[1], 2)
    centroids = 0.5 - terms[:, 0, odd] @ (2 / (np.pi * odd)) ** 2 / terms[:, 0, 0]
    edges = np.linspace(-HALF_WIDTH, HALF_WIDTH, COLS + 1) / aspects[:, None] + centroids[:, None]
    down = _cell_means(np.linspace(0, 1, ROWS + 1), RESOLVED.shape[0])
    return down @ terms @ _cell_means(edges, RESOLVED.shape[1]).transpose(0, 2, 1)


def _cell_means(edges: Array, count: int) -> Array:
    """[..., cells, count]: of each term of a cosine series that is zero outside 0 to 1."""
    inside, half_cycles = edges.clip(0, 1)[..., None], np.arange(count)
    integrals = inside * np.sinc(half_cycles * inside) * np.where(half_cycles, 2, 1)
    return np.diff(integrals, axis=-2) / np.diff(edges)[..., None]


def _phases(pictures: Array, frames: NDArray[np.intp], smoothing: float) -> Array:
    """[2, frames]: the legs' spread and its rate of change, standardised."""
    legs = pictures[:, _LEGS].sum(axis=1).clip(1e-6)
    legs /= legs.sum(axis=1, keepdims=True)
    spread = np.sqrt(legs @ X**2 - (legs @ X) ** 2)
    in_time = np.interp(np.arange(frames[-1] + 1), frames, spread)
    phases = np.array([gaussian_filter1d(in_time, smoothing, order=n)[frames] for n in (0, 1)])
    return (phases - phases.mean(axis=1, keepdims=True)) / (phases.std(axis=1)[:, None] + 1e-9)


@cache
def _cosines_of_bands() -> Array:
    """The least-squares fit of each cosine by the band functions."""
    u, v = (np.indices((48, 48)).reshape(2, -1) + 0.5) / 24 - 1
    bands, cosines = np.split(band_functions(u, v), [FIRST_COSINE])
    return np.linalg.lstsq(bands.T, cosines.T, rcond=None)[0].astype(float)
