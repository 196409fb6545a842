"""Crosstalk between LCD pixels: the light that a pattern's edges gain or lose, and its remedy.

Edges are too fine for the camera to see, so no estimate could allow for them afterwards. The
pattern is thickened or thinned instead, as a printer allows for the spread of its ink.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Pattern, z_order

EDGE_KINDS = 4
PASSES = 2
"""The pixels that are switched bring edges of their own, which a second pass allows for."""


def edges(pattern: Pattern) -> Floats:
    """Return how much of each kind of edge each pixel has, as `[kind, row, col]`.

    The kinds are unlike neighbours in the row, the same in the column, and pairs of unlike
    neighbours round a lit pixel and round a dark one, since an LCD does not respond in proportion.
    """
    return _KINDS[:, _neighbourhoods(pattern)]


def _neighbourhoods(pattern: Pattern) -> NDArray[np.uint8]:
    """Code each pixel by 9 if it is lit, 3 for each lit pixel above or below, and 1 for beside."""
    weights = np.array([[0, 3, 0], [1, 9, 1], [0, 3, 0]], np.float32)
    coded = cv2.filter2D(pattern.view(np.uint8), -1, weights, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(coded, np.uint8)


def _kinds_by_code() -> Floats:
    own, lit_in_column, lit_in_row = np.indices((2, 3, 3)).reshape(3, -1)
    in_row, in_column = abs(2 * own - lit_in_row), abs(2 * own - lit_in_column)
    pairs = (in_row + in_column) * (in_row + in_column - 1) // 2
    return np.array([in_row, in_column, pairs * own, pairs * (1 - own)], float)


_KINDS = _kinds_by_code()


def compensated(pattern: Pattern, crosstalk: Floats) -> Pattern:
    """Return what to show for the light of `pattern`, given the field that each edge adds."""
    if not crosstalk.any():
        return pattern
    order = z_order(*pattern.shape)
    codes, added = _neighbourhoods(pattern).take(order), crosstalk @ _KINDS
    thicken = bool(added.take(codes).sum() < 0)
    is_edge, is_lit = _KINDS[0] + _KINDS[1] > 0, np.arange(len(added)) >= 9
    switchable = np.flatnonzero((is_edge & (is_lit != thicken)).take(codes))
    shown = pattern
    for _ in range(PASSES):
        # A running total along a Z curve switches each pixel near the edges that call for it.
        owed = (-added if thicken else added).take(_neighbourhoods(shown).take(order))
        due = np.maximum.accumulate(np.rint(np.cumsum(owed)[switchable]).clip(0))
        place = np.arange(len(due))
        paid = np.minimum.accumulate(np.minimum(due - place, 1)) + place  # One pixel at a time.
        shown = pattern.copy()
        shown.flat[order[switchable][np.diff(paid, prepend=0) > 0]] = thicken
    return shown
