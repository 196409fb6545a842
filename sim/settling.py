"""What the liquid crystal holds during an exposure.

Each pixel's drive, and so its retardance, relaxes exponentially towards the last pattern that its
row was sent. A pixel whose voltage rises moves faster than one that is let go. Its field is far
from linear in the retardance, so an unsettled exposure is no mixture of the settled patterns: it
is summed over a few instants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from gaitbench.sim.lcos import ParallelAligned
from gaitbench.sim.propagation import Box
from gaitbench.sim.truth import Truth

KEPT_PATTERNS = 32
FORGOTTEN_AFTER_TIME_CONSTANTS = 10.0  # Under 5e-5 of a pattern remains.
STILL_RAD = 0.07  # A field that moves less is taken at its mean, and loses under 4e-4 of its power.
INSTANTS_PER_RAD = 1.5  # Holds an unsettled exposure to half a percent of a stepped crystal's.
MOST_INSTANTS = 16

# Times of an exposure, crowded at its start because a long one changes only there.
_EDGES = np.linspace(0, 1, 129) ** 3
_TIMES, _SHARES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)
_HEIGHTS = np.linspace(0.1, 0.9, 5)


@dataclass(frozen=True, eq=False)
class Pattern:
    grey: NDArray[np.uint8]
    begins_s: float
    """When the top row starts to follow it."""


class Crystal:
    """The liquid crystal, with the patterns that it has not yet forgotten."""

    def __init__(self, truth: Truth) -> None:
        self._time_constants_s = np.array([truth.time_constant_s, truth.driven_time_constant_s])
        self._scan_s, rows = truth.settings.lcd.scan_s, truth.panel_shape[0]
        self.scanned = bool(self._scan_s)
        """Whether the rows take a pattern one after another."""
        self._written_s = self._scan_s * (np.arange(rows) + 0.5) / rows
        self._drive = truth.lcd.drive.astype(np.float32)
        self._swing_rad = truth.lcd.swing_rad
        self._patterns = [Pattern(np.zeros(truth.panel_shape, np.uint8), -np.inf)]

    def follow(self, grey: NDArray[np.uint8], begins_s: float) -> None:
        """Take a pattern. It overtakes any that would not have begun sooner."""
        while len(self._patterns) > 1 and self._patterns[-1].begins_s >= begins_s:
            self._patterns.pop()
        self._patterns.append(Pattern(grey.copy(), begins_s))
        del self._patterns[:-KEPT_PATTERNS]

    def patterns_during(self, start_s: float, exposure_s: float) -> list[Pattern]:
        """Return the patterns that show in an exposure, oldest first. The first had settled."""
        memory_s = self._scan_s + FORGOTTEN_AFTER_TIME_CONSTANTS * self._time_constants_s[0]
        while len(self._patterns) > 1 and self._patterns[1].begins_s < start_s - memory_s:
            del self._patterns[0]
        first, *later = self._patterns
        return [first, *(pattern for pattern in later if pattern.begins_s < start_s + exposure_s)]

    def instants(
        self, patterns: Sequence[Pattern], start_s: float, exposure_s: float
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return a few times, and the share of the exposure that each stands for.

        They are the nodes of a Gaussian quadrature, not in time but in how far the pixels have
        moved, since the field is a smooth function of that.
        """
        times_s = start_s + exposure_s * _TIMES
        begins_s = np.add.outer([p.begins_s for p in patterns[1:]], self._scan_s * _HEIGHTS)
        since_s = np.maximum(times_s - begins_s.reshape(-1, 1), 0)
        remaining = np.exp(since_s / -self._time_constants_s[:, None, None])
        moved = remaining.sum(axis=(0, 1)) / (-2 * len(_HEIGHTS))
        moved_rad = 2 * (moved[-1] - moved[0]) * self._swing_rad
        if moved_rad < STILL_RAD:
            return np.interp([moved @ _SHARES], moved, times_s), np.ones(1)
        count = min(2 + ceil(INSTANTS_PER_RAD * moved_rad), MOST_INSTANTS)
        nodes, shares = _gaussian_quadrature(moved, _SHARES, count)
        return np.interp(nodes, moved, times_s), shares

    def drive(self, patterns: Sequence[Pattern], box: Box, time_s: float) -> NDArray[np.float32]:
        """Return the drive that each pixel of a box has reached at that time."""
        drive = self._settled(patterns[0], box)
        ends_s = [*(pattern.begins_s for pattern in patterns[2:]), np.inf]
        for pattern, end_s in zip(patterns[1:], ends_s, strict=False):
            since_s = time_s - pattern.begins_s - self._written_s[box[0], None]
            in_force_s = since_s.clip(0, end_s - pattern.begins_s)
            slow, fast = np.exp(in_force_s / -self._time_constants_s[:, None, None], dtype="f4")
            target = self._settled(pattern, box)
            drive -= target
            # A drive that is too low rises with the shorter time constant.
            np.maximum(drive * slow, np.multiply(drive, fast, out=drive), out=drive)
            drive += target
        return drive

    def _settled(self, pattern: Pattern, box: Box) -> NDArray[np.float32]:
        return np.asarray(cv2.LUT(pattern.grey[box], self._drive), np.float32)


def ripples(lcos: ParallelAligned, start_s: float, exposure_s: float) -> tuple[NDArray, NDArray]:
    """Return one or two states of a phase panel's flicker, and their shares of an exposure."""
    turns = lcos.flicker_hz * exposure_s
    # Each whole period holds the same states, so one stands for them all.
    whole, places = int(turns), (np.arange(64) + 0.5) / 64
    states = np.sin(2 * np.pi * (lcos.flicker_hz * start_s + np.outer([1, turns - whole], places)))
    shares = np.repeat([whole, turns - whole], len(places)) / (turns * len(places))
    values = states.ravel()[shares > 0]
    if np.pi * lcos.flicker_waves * np.ptp(values) < STILL_RAD / 2:
        return np.array([states.ravel() @ shares]), np.ones(1)
    return _gaussian_quadrature(values, shares[shares > 0], 2)


def _gaussian_quadrature(
    values: NDArray[np.float64], shares: NDArray[np.float64], count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return `count` values and shares with the same moments as those given (Golub and Welsch)."""
    low, span = values.min(), np.ptp(values)
    scaled = 2 * (values - low) / span - 1
    basis = linalg.qr(
        np.polynomial.chebyshev.chebvander(scaled, count - 1) * np.sqrt(shares)[:, None],
        mode="economic",
    )[0]
    nodes, vectors = np.linalg.eigh(basis.T * scaled @ basis)
    return low + span * (nodes + 1) / 2, vectors[0] ** 2
