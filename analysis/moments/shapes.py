"""Known shapes for calibrating and checking a bench. Each is cropped to its bounding box."""

import cv2
import numpy as np
from numpy.typing import NDArray

CANVAS = 200


def figure(rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return a stick figure with the bulk of a person, or one time in three its lower half."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)

    def limb(start: complex, length: float, swing: float, thickness: float) -> complex:
        end = start + 1j * length * np.exp(1j * rng.uniform(-swing, swing))
        _stroke(canvas, start, end, thickness * rng.uniform(0.8, 1.2))
        return end

    neck = limb(100 + 20j, 12, 0.5, 19)
    hip = limb(neck + 14j, 48, 0.15, 30)
    for _ in range(2):
        limb(limb(neck + 12j, 28, 0.6, 11), 26, 0.9, 9)
        limb(limb(hip, 42, 0.5, 19), 40, 0.7, 12)
    return _cropped(canvas[round(hip.imag) :] if rng.random() < 1 / 3 else canvas)


def scribble(rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return a few thick strokes. Unlike figures, these reach every corner of the window."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    for start, end in rng.uniform(0, CANVAS, (4, 2, 2)) @ [1, 1j]:
        _stroke(canvas, start, end, rng.uniform(20, 50))
    return _cropped(canvas)


def _stroke(canvas: NDArray[np.uint8], start: complex, end: complex, thickness: float) -> None:
    ends = [(round(point.real), round(point.imag)) for point in (start, end)]
    cv2.line(canvas, ends[0], ends[1], (1,), round(thickness))


def _cropped(canvas: NDArray[np.uint8]) -> NDArray[np.bool_]:
    left, top, width, height = cv2.boundingRect(canvas)
    return canvas[top : top + height, left : left + width] > 0
