"""Crosstalk between LCD pixels: the light that a pattern's edges gain or lose, and its remedy.

Edges are too fine for the camera to see, so no estimate could allow for them afterwards. The
pattern is thickened or thinned instead, as a printer allows for the spread of its ink.
"""

import numpy as np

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
    around = np.pad(pattern, 1).view(np.int8)
    own = around[1:-1, 1:-1]
    in_row = (own ^ around[1:-1, 2:]) + (own ^ around[1:-1, :-2])
    in_column = (own ^ around[2:, 1:-1]) + (own ^ around[:-2, 1:-1])
    pairs = (in_row + in_column) * (in_row + in_column - 1) // 2
    return np.array([in_row, in_column, pairs * own, pairs * (1 - own)], float)


def compensated(pattern: Pattern, crosstalk: Floats) -> Pattern:
    """Return what to show for the light of `pattern`, given the field that each edge adds."""
    if not crosstalk.any():
        return pattern
    kinds, order = edges(pattern), z_order(*pattern.shape)
    thicken = bool(crosstalk @ kinds.sum(axis=(1, 2)) < 0)
    switchable = ((kinds[0] + kinds[1] > 0) & (pattern != thicken)).ravel()[order]
    shown = pattern
    for _ in range(PASSES):
        # A running total along a Z curve switches each pixel near the edges that call for it.
        owed = np.tensordot(-crosstalk if thicken else crosstalk, edges(shown), 1).ravel()[order]
        due = np.maximum.accumulate(np.rint(np.cumsum(owed)[switchable]).clip(0))
        place = np.arange(len(due))
        paid = np.minimum.accumulate(np.minimum(due - place, 1)) + place  # One pixel at a time.
        shown = pattern.copy()
        shown.flat[order[switchable][np.diff(paid, prepend=0) > 0]] = thicken
    return shown
