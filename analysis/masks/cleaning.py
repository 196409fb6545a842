"""From a raw mask to the body that is measured. Masks are `[row, col]`."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

BodyPart = Literal["body", "lower"]

REACH = 0.1
"""A blob belongs to the body if it comes within this share of the largest blob's height."""


@dataclass(frozen=True)
class Body:
    """A silhouette cropped to its bounding box, and where that box lies in its frame."""

    mask: NDArray[np.bool_]
    left: int
    top: int
    at_edge: bool
    """Whether the whole body, not only the region kept, touches the picture's edge."""

    @property
    def width(self) -> int:
        return self.mask.shape[1]

    @property
    def height(self) -> int:
        return self.mask.shape[0]


def clean(mask: NDArray[np.bool_], region: BodyPart = "body") -> Body | None:
    """Return the body in a mask, or None if nothing is lit.

    Keeps the largest 8-connected blob and every blob with a pixel no farther from it than a tenth
    of its height, since segmentation often detaches a head or a foot. Fills no holes. `lower`
    then keeps the bounding box's rows from `height // 2` on.
    """
    lit, left, top = _crop(np.asarray(mask, bool), 0, 0)
    if lit.size == 0:
        return None
    lit, left, top = _crop(_near_largest(lit), left, top)
    height, width = lit.shape
    at_edge = 0 in (left, top) or top + height == mask.shape[0] or left + width == mask.shape[1]
    if region == "lower":
        lit, left, top = _crop(lit[height // 2 :], left, top + height // 2)
    return Body(lit, left, top, at_edge)


def _crop(lit: NDArray[np.bool_], left: int, top: int) -> tuple[NDArray[np.bool_], int, int]:
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(lit).view(np.uint8))
    return lit[y : y + height, x : x + width].copy(), left + x, top + y


def _near_largest(lit: NDArray[np.bool_]) -> NDArray[np.bool_]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(lit.view(np.uint8), connectivity=8)
    if count == 2:
        return lit
    largest = 1 + int(np.argmax(stats[1:, cv2.CC_STAT_AREA]))
    x, y, width, height = stats[largest, :4]
    reach_px = REACH * height
    margin = int(reach_px) + 1
    around = labels[
        max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin
    ]
    distance_px = cv2.distanceTransform(
        (around != largest).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )
    kept = np.zeros(count, bool)
    kept[around[(distance_px <= np.float32(reach_px)) & (around > 0)]] = True
    return lit if kept[1:].all() else kept.take(labels.astype(np.intp))
