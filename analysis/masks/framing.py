"""How a walk sits in its pictures: which edges would cut a body, and what size they have."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from gaitbench.analysis.masks.pieces import Mask

Margins = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

_NEVER_CUTS = -1
_MOST = 0.7  # Of the sampled frames.


@dataclass(frozen=True)
class Framing:
    """What is known of a source's pictures as a whole, by which each body is judged."""

    margins: Margins = (0, 0, 0, 0)
    """A body that reaches these is cut. Negative for an edge that was fitted to the body."""
    shape: tuple[int, ...] | None = None
    """That of the walk's pictures, if they are meant to have one."""

    @classmethod
    def of(cls, masks: Sequence[Mask], margins: Margins = (0, 0, 0, 0)) -> Self:
        """Recognise size-normalised and cropped frames, from a sample of a walk's masks."""
        shapes = Counter(mask.shape for mask in masks)
        usual_shape, count = shapes.most_common(1)[0]
        fills = [fill for mask in masks if (fill := _fill(mask))]

        def mostly(facts: Sequence[bool]) -> bool:
            return bool(facts) and sum(facts) >= _MOST * len(facts)

        is_tight = mostly([min(across, down) > 0.95 for across, down, _ in fills])
        if is_tight or (2 * count <= len(masks) and mostly([down > 0.7 for _, down, _ in fills])):
            return cls((_NEVER_CUTS,) * 4 if is_tight else margins)
        if mostly([down > 0.95 and is_centred for _, down, is_centred in fills]):
            return cls((margins[0], _NEVER_CUTS, margins[2], _NEVER_CUTS), usual_shape)
        return cls(margins, usual_shape)

    def cuts(self, left: int, top: int, body: Mask, picture_shape: tuple[int, ...]) -> bool:
        """Whether a body, cropped to its box at `left` and `top`, touches an edge that counts."""
        right, bottom = picture_shape[1] - left - body.shape[1], picture_shape[0] - top - len(body)
        margins = self.margins
        return (
            left <= margins[0] or top <= margins[1] or right <= margins[2] or bottom <= margins[3]
        )


CAMERA = Framing()
"""A camera's picture, of any size."""


def _fill(mask: Mask) -> tuple[float, float, bool] | None:
    """The shares of the width and height that are spanned, and whether the figure is centred."""
    left, _, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    rows, cols = mask.shape
    return (width / cols, height / rows, left < cols / 2 < left + width) if width else None
