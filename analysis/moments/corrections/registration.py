"""How far a picture of the Fourier plane has moved since it was last taken."""

import cv2
import numpy as np

from gaitbench.analysis.moments.plane import Image

LARGEST_SHIFT_PX = 6
LEAST_LIKENESS = 0.9


def find_shift(before: Image, now: Image) -> tuple[float, float] | None:
    """Return the shift as (cols, rows), or None if it is large or the picture is another."""
    margin = LARGEST_SHIFT_PX + 1
    before, now = (_amplitude(image) for image in (before, now))
    likeness = cv2.matchTemplate(now, before[margin:-margin, margin:-margin], cv2.TM_CCOEFF_NORMED)
    _, best, _, (col, row) = cv2.minMaxLoc(likeness)
    if best < LEAST_LIKENESS or max(abs(col - margin), abs(row - margin)) > LARGEST_SHIFT_PX:
        return None
    across, down = likeness[row, col - 1 : col + 2], likeness[row - 1 : row + 2, col]
    return col - margin + vertex(*across), row - margin + vertex(*down)


def _amplitude(image: Image) -> Image:
    # The root keeps the bright centre from deciding alone; the blur makes the peak a parabola.
    return np.asarray(cv2.GaussianBlur(np.sqrt(image.clip(0), dtype=np.float32), (0, 0), 1.0))


def vertex(before: float, peak: float, after: float) -> float:
    """Return where the parabola through three evenly spaced values peaks, from the middle one."""
    return float((before - after) / min(2 * (before - 2 * peak + after), -1e-12))
