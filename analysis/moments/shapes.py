"""Known shapes for calibrating and checking a bench.

They must resemble what is measured. Real masks are ragged and holed, and still pictures may be
thin, grey, in several parts, or small and off centre.
"""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.layout import Pattern, Picture

CANVAS = 200
CHECK_SHAPES = 61
"""A prime, so that a check shape seldom meets the same slot twice."""


@cache
def check_shape(number: int) -> Pattern:
    """Return one of the figures that a bench is checked with while it measures.

    No calibration has been fitted to them. Runs store their numbers, so they must not change.
    """
    return figure(np.random.default_rng([2, number]))


def assorted(rng: np.random.Generator, count: int) -> list[Picture]:
    """Return shapes of every kind in turn. Each second one is a figure."""
    return [_unlike_figures(rng, k // 2) if k % 2 else figure(rng) for k in range(count)]


def figures_then_others(rng: np.random.Generator, figures: int, others: int) -> list[Picture]:
    """Return so many figures, and then so many shapes of every other kind in turn."""
    pictures: list[Picture] = [figure(rng) for _ in range(figures)]
    return pictures + [_unlike_figures(rng, turn) for turn in range(others)]


def _unlike_figures(rng: np.random.Generator, turn: int) -> Picture:
    """Return a shape of the kind whose turn it is."""
    kinds = scribble, blobs, glyph, greys, lines, blobs, glyph, greys
    return kinds[turn % len(kinds)](rng)


def figure(rng: np.random.Generator) -> Pattern:
    """Return a ragged figure with the bulk of a person, or one time in three its lower half."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    stride, bulk = rng.uniform(0.6, 1.5), rng.uniform(0.75, 1.15)

    def limb(start: complex, length: float, swing: float, thickness: float) -> complex:
        end = start + 1j * length * np.exp(1j * stride * rng.uniform(-swing, swing))
        _stroke(canvas, start, end, thickness * bulk * rng.uniform(0.8, 1.2))
        return end

    neck = limb(100 + 20j, 12, 0.5, 19)
    hip = limb(neck + 14j, 48, 0.15, 30)
    for _ in range(2):
        limb(limb(neck + 12j, 28, 0.6, 11), 26, 0.9, 9)
        limb(limb(hip, 42, 0.5, 19), 40, 0.7, 12)
    soft = cv2.blur(canvas.astype(np.float32), (5, 5))
    flaws = rng.uniform(0, 0.2) * _noise(rng, 100) + rng.uniform(0, 0.35) * _noise(rng, 25)
    body = (soft > 0) & (soft + flaws > 0.5)
    return _cropped(body[round(hip.imag) :] if rng.random() < 1 / 3 else body)


def scribble(rng: np.random.Generator) -> Pattern:
    """Return a few thick strokes. Unlike figures, these reach every corner of the window."""
    return _cropped(_strokes(rng, 4, (20, 60)))


def lines(rng: np.random.Generator) -> Pattern:
    """Return strokes that are one to five pixels wide on the LCD."""
    return _cropped(_strokes(rng, rng.integers(4, 16), (2, 10)))


def blobs(rng: np.random.Generator) -> Pattern:
    """Return islands, or a sheet with holes, that cover 15 to 90% of the window."""
    heights = _noise(rng, rng.integers(3, 12))
    return heights > np.quantile(heights, rng.uniform(0.1, 0.85))


def greys(rng: np.random.Generator) -> Picture:
    """Return blobs in smooth shades, which the LCD shows dithered."""
    return blobs(rng) * np.clip(rng.uniform(0.2, 0.8) + 0.25 * _noise(rng, 3), 0.05, 1)


def glyph(rng: np.random.Generator) -> Pattern:
    """Return something like a letter, in one part of an empty picture."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    size = rng.uniform(0.4, 0.9) * CANVAS
    corner, thickness = rng.uniform(0, CANVAS - size, 2), size * rng.uniform(0.08, 0.3)
    grid = corner + size * np.array([(i, j) for i in (0, 0.5, 1) for j in (0, 0.5, 1)])
    for start, end in pairwise(rng.choice(grid, 5, replace=False) @ [1, 1j]):
        _stroke(canvas, start, end, thickness)
    return canvas > 0


def stripes(rng: np.random.Generator, size: tuple[int, int]) -> Pattern:
    """Return blobs of this width and height, cut into lines two or three pixels wide.

    They have many edges of one direction, which tells crosstalk from every other error.
    """
    places = np.indices(size[::-1])[rng.integers(2)]
    whole = cv2.resize(blobs(rng).view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    return (whole > 0) & (places // rng.integers(2, 4) % 2 == 0)


def _noise(rng: np.random.Generator, cells: int | np.integer) -> NDArray[np.float64]:
    """Return smooth noise with an rms of nearly 1, and so many bumps across the canvas."""
    coarse = rng.normal(size=(cells, cells))
    return np.asarray(cv2.resize(coarse, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC), float)


def _strokes(
    rng: np.random.Generator, count: int | np.integer, thickness: tuple[float, float]
) -> Pattern:
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    for start, end in rng.uniform(0, CANVAS, (count, 2, 2)) @ [1, 1j]:
        _stroke(canvas, start, end, rng.uniform(*thickness))
    return canvas > 0


def _stroke(canvas: NDArray[np.uint8], start: complex, end: complex, thickness: float) -> None:
    ends = [(round(point.real), round(point.imag)) for point in (start, end)]
    cv2.line(canvas, ends[0], ends[1], (1,), round(thickness))


def _cropped(shape: Pattern) -> Pattern:
    left, top, width, height = cv2.boundingRect(shape.view(np.uint8))
    return shape[top : top + height, left : left + width]
