"""The connected pieces of one mask, and which of them make up one upright figure.

Segmentation cuts a walker into head, trunk and limbs wherever clothes match the background. The
shares here were chosen on contact sheets of CASIA A.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

CRUMB = 0.01
"""A piece with less than this share of the largest one's area is kept only for being near."""
REACH = 0.1
"""What is near a figure, in its heights."""
GAP_PER_THICKNESS = 3.5
"""A piece may lie this many times its own thickness above or below the rest of its figure."""
_MOST_PIECES = 24  # The others count as crumbs, so that noise costs no time.


class Piece(NamedTuple):
    """An 8-connected blob, in the picture's pixels. `right` and `bottom` lie just outside it."""

    label: int
    area: int
    left: int
    top: int
    right: int
    bottom: int
    x: float
    y: float

    @property
    def thickness(self) -> float:
        return self.area / max(self.right - self.left, self.bottom - self.top)


class Figure:
    """Pieces that stand in one column. The first is the one that the others were gathered to."""

    __slots__ = ("area", "axis", "bottom", "height", "pieces", "top")

    def __init__(self, pieces: Sequence[Piece]) -> None:
        _, areas, _, tops, _, bottoms, _, _ = zip(*pieces, strict=True)
        self.pieces, self.area = pieces, sum(areas)
        self.top, self.bottom = min(tops), max(bottoms)
        self.height = self.bottom - self.top
        self.axis = sum(piece.area * piece.x for piece in pieces) / self.area

    def aside(self, piece: Piece) -> float:
        """How far a piece's nearer side is from the axis."""
        return max(piece.left - self.axis, self.axis - piece.right, 0)

    def is_rivalled_by(self, piece: Piece) -> bool:
        """Whether a piece is too big for a limb, and stands beside the figure."""
        height = max(self.bottom, piece.bottom) - min(self.top, piece.top)
        is_big = piece.bottom - piece.top > 0.6 * height and piece.area > 0.25 * self.area
        return is_big and self.aside(piece) > 0.09 * height

    def takes(self, piece: Piece, rows: tuple[int, int]) -> bool:
        """Whether a piece is in the figure's column, and close or within the expected `rows`."""
        top = min(self.top, piece.top)
        height = max(self.bottom, piece.bottom) - top
        half_width = 0.08 * height + 0.28 * (piece.y - top)  # A stride is wider than a head.
        gap = max(piece.top - self.bottom, self.top - piece.bottom)
        return (
            self.aside(piece) <= half_width
            and (gap <= GAP_PER_THICKNESS * piece.thickness or rows[0] <= piece.y <= rows[1])
            and not self.is_rivalled_by(piece)
        )


def gather(seed: Piece, pieces: Sequence[Piece], rows: tuple[int, int] = (0, -1)) -> Figure:
    """Grow a figure from one piece. `rows` are where other frames have its top and bottom."""
    figure = Figure([seed])
    rest = [piece for piece in pieces if piece is not seed]
    while joining := next((piece for piece in rest if figure.takes(piece, rows)), None):
        rest.remove(joining)
        figure = Figure([*figure.pieces, joining])
    return figure


class Pieces:
    """A mask that is not empty, taken apart. `large` holds all but the crumbs, largest first."""

    def __init__(self, mask: Mask) -> None:
        self.lit, self.left, self.top = crop(mask, 0, 0)
        self.area = int(np.count_nonzero(self.lit))
        height, width = self.lit.shape
        self._labels: NDArray
        self._count, self._labels = cv2.connectedComponents(self.lit.view(np.uint8))
        if self.is_whole:  # Most masks are, and the pieces' statistics take longer than all else.
            right, bottom = self.left + width, self.top + height
            middle = (self.left + right) / 2, (self.top + bottom) / 2
            self.large = [Piece(1, self.area, self.left, self.top, right, bottom, *middle)]
        else:
            self.large = self._measured()
        self.figure = gather(self.large[0], self.large)
        """The figure that this mask suggests by itself."""

    @property
    def is_whole(self) -> bool:
        return self._count == 2

    def beside(self, figure: Figure) -> list[Piece]:
        return [piece for piece in self.large if piece not in figure.pieces]

    def drawn(self, figure: Figure) -> tuple[Mask, int, int]:
        """Return a figure with the scraps that are near it, cropped, and its left and top."""
        if len(figure.pieces) == self._count - 1:
            return self.lit, self.left, self.top
        kept = np.zeros(self._count, bool)
        kept[[piece.label for piece in figure.pieces]] = True
        reach_px = REACH * figure.height
        left = min(piece.left for piece in figure.pieces) - self.left - int(reach_px)
        right = max(piece.right for piece in figure.pieces) - self.left + int(reach_px)
        top, bottom = (
            figure.top - self.top - int(reach_px),
            figure.bottom - self.top + int(reach_px),
        )
        around = self._labels[max(top, 0) : bottom, max(left, 0) : right]
        outside = ~kept.take(around)
        distance_px = cv2.distanceTransform(
            outside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
        )
        kept[around[outside & (around > 0) & (distance_px <= np.float32(reach_px))]] = True
        for piece in self.beside(figure):
            if figure.is_rivalled_by(piece) or abs(piece.x - figure.axis) > 0.5 * figure.height:
                kept[piece.label] = False
        return crop(kept.take(self._labels), self.left, self.top)

    def _measured(self) -> list[Piece]:
        _, self._labels, stats, centres = cv2.connectedComponentsWithStats(self.lit.view(np.uint8))
        pieces: list[Piece] = []
        for label in (1 + np.argsort(-stats[1:, 4], kind="stable")[:_MOST_PIECES]).tolist():
            left, top, width, height, area = stats[label].tolist()
            if pieces and area < CRUMB * pieces[0].area:
                break
            left, top, (x, y) = left + self.left, top + self.top, centres[label].tolist()
            box = left, top, left + width, top + height
            pieces.append(Piece(label, area, *box, self.left + x + 0.5, self.top + y + 0.5))
        return pieces


def crop(lit: Mask, left: int, top: int) -> tuple[Mask, int, int]:
    """Return the bounding box's pixels, and its left and top given those of `lit`."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(lit).view(np.uint8))
    return lit[y : y + height, x : x + width].copy(), left + x, top + y
