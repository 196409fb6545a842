"""Simple patterns whose Fourier transforms are known, for aligning and for teaching."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.layout import Pattern

Places = NDArray[np.int_]
"""Each pixel's x or y from the panel's centre, as a row or a column."""


@dataclass(frozen=True)
class PanelPattern:
    """Call it with a panel's rows and columns to get its mask.

    Sizes are in the panel's pixels, and 0 if the pattern has no such size. To change one, use
    `dataclasses.replace`.
    """

    draw: Callable[[Places, Places, int, int], Pattern]
    width_px: int = 0
    """Of a slit, a stripe or a disc."""
    period_px: int = 0
    """From the middle of one slit or stripe to the middle of the next."""

    def __call__(self, shape: tuple[int, int]) -> Pattern:
        y, x = np.ogrid[: shape[0], : shape[1]]
        lit = self.draw(x - shape[1] // 2, y - shape[0] // 2, self.width_px, self.period_px)
        return np.broadcast_to(lit, shape).copy()


def _band(places: Places, width: int) -> Pattern:
    return (places >= -(width // 2)) & (places < width - width // 2)


def _disc(x: Places, y: Places, width: int, period: int) -> Pattern:
    return np.hypot(x + 0.5, y + 0.5) < width / 2


def _slit(x: Places, y: Places, width: int, period: int) -> Pattern:
    return _band(x, width) & _band(y, y.size // 2)


def _double_slit(x: Places, y: Places, width: int, period: int) -> Pattern:
    first = x + period // 2
    return _slit(first, y, width, 0) | _slit(first - period, y, width, 0)


def _vertical_stripes(x: Places, y: Places, width: int, period: int) -> Pattern:
    return (x + width // 2) % period < width


def _horizontal_stripes(x: Places, y: Places, width: int, period: int) -> Pattern:
    return _vertical_stripes(y, x, width, period)


def _checkerboard(x: Places, y: Places, width: int, period: int) -> Pattern:
    return (2 * x // period + 2 * y // period) % 2 == 0


def _lit(x: Places, y: Places, width: int, period: int) -> Pattern:
    return np.ones((1, 1), bool)


def _dark(x: Places, y: Places, width: int, period: int) -> Pattern:
    return np.zeros((1, 1), bool)


def _letter_f(x: Places, y: Places, width: int, period: int) -> Pattern:
    """It has no symmetry, so it shows whether the panel is mirrored or upside down."""
    rows = (".....", ".###.", ".#...", ".##..", ".#...", ".#...", ".....")
    cells = np.array([[cell == "#" for cell in row] for row in rows], np.uint8)
    return cv2.resize(cells, (x.size, y.size), interpolation=cv2.INTER_NEAREST) > 0


TEST_PATTERNS = {
    "disc": PanelPattern(_disc, width_px=120),
    "lit": PanelPattern(_lit),
    "dark": PanelPattern(_dark),
    "slit": PanelPattern(_slit, width_px=40),
    "double slit": PanelPattern(_double_slit, width_px=20, period_px=80),
    "vertical stripes": PanelPattern(_vertical_stripes, width_px=16, period_px=32),
    "horizontal stripes": PanelPattern(_horizontal_stripes, width_px=16, period_px=32),
    "checkerboard": PanelPattern(_checkerboard, period_px=32),
    "letter F": PanelPattern(_letter_f),
}
"""The patterns that the console's Align offers, by name."""
