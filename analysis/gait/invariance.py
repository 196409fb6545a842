"""How well a moment's history holds when the silhouettes are shifted, scaled and rotated."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.gait.history import Array
from gaitbench.analysis.masks.cleaning import Body
from gaitbench.analysis.masks.pieces import crop
from gaitbench.analysis.moments.digital import COLUMNS, raw_moments, table_values
from gaitbench.analysis.moments.higher import HIGHER_COLUMNS, higher_of_pictures

# Shift in pixels, scale, and angle in degrees.
CHANGES = {
    "original": (0, 1.0, 0),
    "shifted": (40, 1.0, 0),
    "scaled by 0.7": (0, 0.7, 0),
    "scaled by 1.5": (0, 1.5, 0),
    "rotated by 30°": (0, 1.0, 30),
    "rotated by 90°": (0, 1.0, 90),
}


@dataclass(frozen=True)
class Variant:
    """A history after one change to the silhouettes, and a silhouette so changed."""

    name: str
    history: Array
    error: float  # The RMS difference from the original history, over the original's RMS.
    example: NDArray[np.bool_]


def invariance(bodies: Sequence[Body | None], moment: str = "hu5") -> list[Variant]:
    """Compute a moment's history after shifting, scaling or rotating each frame's body.

    The unchanged history comes first. At least one body must not be None.
    """
    widest = max(filter(None, bodies), key=lambda body: body.width)
    side_px = int(1.5 * max(np.hypot(*body.mask.shape) for body in filter(None, bodies))) + 84
    variants: list[Variant] = []
    for name, change in CHANGES.items():
        history = np.array(
            [
                _moment(_changed(body, side_px, *change), moment) if body else np.nan
                for body in bodies
            ]
        )
        original = variants[0].history if variants else history
        error = np.sqrt(np.nansum((history - original) ** 2) / np.nansum(original**2))
        variants.append(Variant(name, history, float(error), _changed(widest, side_px, *change)))
    return variants


def _moment(mask: NDArray[np.bool_], moment: str) -> float:
    if moment in COLUMNS:
        return table_values(raw_moments(mask))[COLUMNS.index(moment)]
    return higher_of_pictures([crop(mask, 0, 0)[0]])[0, HIGHER_COLUMNS.index(moment)]


def _changed(
    body: Body, side_px: int, shift_px: int, scale: float, angle_deg: float
) -> NDArray[np.bool_]:
    middle = body.width // 2, body.height // 2
    matrix = cv2.getRotationMatrix2D(middle, angle_deg, scale)
    matrix[:, 2] += np.subtract(side_px // 2 + shift_px, middle)
    return cv2.warpAffine(body.mask.astype(np.float32), matrix, (side_px, side_px)) >= 0.5
