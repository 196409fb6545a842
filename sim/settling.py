"""What the panel holds during an exposure that begins before it has settled.

Each pixel's field relaxes exponentially to the last pattern that its row was sent. With one time
constant τ that is linear: the field is a weighted sum of the patterns. A pixel that the voltage
drives darker moves faster, with τ', than one that relaxes. So each pattern adds one more term,
the lag of the pixels that it drives, weighted by exp(-t/τ') - exp(-t/τ). Once the next pattern
has arrived, that weight fades with τ like the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from gaitbench.sim.beam import mean_sine
from gaitbench.sim.panel import Modulation, Reducer
from gaitbench.sim.propagation import Box, Field
from gaitbench.sim.truth import Truth

KEPT_PATTERNS = 32
FORGOTTEN_AFTER_TIME_CONSTANTS = 14.0  # Under a millionth of a pattern remains.
NEGLIGIBLE_POWER = 1e-4
NEGLIGIBLE_LAG = 1e-4

# Instants of an exposure, crowded at its start because a long one changes only there.
_EDGES = np.linspace(0, 1, 129) ** 3
_INSTANTS, _ROOT_SHARES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.sqrt(np.diff(_EDGES))
# Rows at which a scanned panel's weights are worked out, from -1 at the top to 1 at the bottom.
_ROWS = chebyshev.chebpts1(13)
_ROWS_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_ROWS, len(_ROWS) - 1))


@dataclass
class _Pattern:
    grey: NDArray[np.uint8]
    begins_s: float
    """When the top row starts to follow it."""
    lag: tuple[Box, NDArray[np.float32]] | None = None
    """Each pixel's drive as its turn comes, less this pattern's; 0 outside the box."""
    _seen_by: tuple[Reducer, Modulation] | None = None
    _sources: dict[str, Field] = field(default_factory=dict)

    def settled(self, reducer: Reducer, modulation: Modulation) -> Field:
        kept = self._kept_for(reducer, modulation)
        if "settled" not in kept:
            kept["settled"] = reducer.sources(self.grey, modulation)
        return kept["settled"]

    def driven_lag(self, reducer: Reducer, modulation: Modulation) -> Field:
        kept = self._kept_for(reducer, modulation)
        if self.lag and "lag" not in kept:
            box, lag = self.lag
            kept["lag"] = reducer.propagator.sources(np.minimum(lag, 0) * modulation.span, box)
        return kept["lag"]

    def _kept_for(self, reducer: Reducer, modulation: Modulation) -> dict[str, Field]:
        if self._seen_by != (reducer, modulation):
            self._seen_by, self._sources = (reducer, modulation), {}
        return self._sources


class Crystal:
    """The liquid crystal, with the patterns that it has not yet forgotten."""

    def __init__(self, truth: Truth) -> None:
        self._truth, self._lcd = truth, truth.settings.lcd
        self._time_constants_s = truth.time_constant_s, truth.driven_time_constant_s
        self._drive = truth.lcd.drive.astype(np.float32)
        self._patterns = [_Pattern(np.zeros(truth.panel_shape, np.uint8), -np.inf)]

    def follow(self, grey: NDArray[np.uint8], begins_s: float) -> None:
        """Take a pattern. It overtakes any that would not have begun sooner."""
        while len(self._patterns) > 1 and self._patterns[-1].begins_s >= begins_s:
            self._patterns.pop()
        lag = self._lag(self._patterns[-1], grey, begins_s) if self._lcd.asymmetry else None
        self._patterns.append(_Pattern(grey.copy(), begins_s, lag))
        del self._patterns[:-KEPT_PATTERNS]

    def lit(
        self, reducer: Reducer, modulation: Modulation, start_s: float, exposure_s: float
    ) -> Field:
        """Return sets of sources whose intensities add up to the exposure's mean."""
        memory_s = self._lcd.scan_s + FORGOTTEN_AFTER_TIME_CONSTANTS * self._truth.time_constant_s
        while len(self._patterns) > 1 and self._patterns[1].begins_s < start_s - memory_s:
            del self._patterns[0]
        first, *later = self._patterns
        patterns = [first, *(p for p in later if p.begins_s < start_s + exposure_s)]
        terms = [pattern.settled(reducer, modulation) for pattern in patterns]
        terms += [p.driven_lag(reducer, modulation) for p in patterns[1:] if p.lag]
        if len(patterns) == 1:
            weights = np.ones((1, 1, 1))
        else:
            rows = _ROWS if self._lcd.scan_s else np.zeros(1)
            times_s = start_s + exposure_s * _INSTANTS - self._lcd.scan_s * (rows[:, None] + 1) / 2
            weights = _mixtures(self._weights(patterns[1:], times_s))
        if self._lcd.flicker:
            # The ripple is in the light that the drive lets through, and not in the leak.
            ripple = mean_sine(self._truth.refresh_hz, start_s, exposure_s) * self._lcd.flicker
            dark = weights[:, : len(patterns)].sum(axis=1, keepdims=True)
            weights = np.hstack([weights * (1 + ripple / 2), -ripple / 2 * dark])
            terms.append(reducer.even(self._truth.dark_level, modulation))

        if len(weights) == 1:
            return np.tensordot(weights[0].T.astype(np.float32), np.array(terms), 1)
        heights = 2 * reducer.propagator.y / self._truth.panel_shape[0]
        between = chebyshev.chebvander(heights, len(_ROWS) - 1) @ _ROWS_TO_SERIES
        by_row = np.tensordot(between, weights, 1).astype(np.float32).swapaxes(1, 2)
        parts = np.ascontiguousarray(np.stack(terms, axis=1), np.complex64).view(np.float32)
        return (by_row @ parts).view(np.complex64).swapaxes(0, 1)

    def _weights(self, changes: Sequence[_Pattern], times_s: NDArray) -> NDArray[np.float64]:
        """Return each term's weight `[row, term, instant]` at each row's own times."""
        slow_s, fast_s = self._time_constants_s
        begins_s = np.array([pattern.begins_s for pattern in changes])[:, None]
        since_s = np.maximum(times_s[:, None] - begins_s, 0)
        remaining = np.exp(-since_s / slow_s)
        weights = np.diff(remaining, axis=1, prepend=0, append=1)
        lagging = [pattern.lag is not None for pattern in changes]
        if not any(lagging):
            return weights
        in_force_s = np.minimum(since_s, np.diff(begins_s, axis=0, append=np.inf))
        gained = np.exp(-in_force_s / fast_s - (since_s - in_force_s) / slow_s) - remaining
        return np.hstack([weights, gained[:, lagging]])

    def _lag(
        self, last: _Pattern, grey: NDArray[np.uint8], begins_s: float
    ) -> tuple[Box, NDArray[np.float32]] | None:
        stirring = last.grey != grey
        if last.lag:
            last_box, lag = last.lag
            slow, fast = np.exp((last.begins_s - begins_s) / np.array(self._time_constants_s))
            left_over = np.maximum(lag * float(slow), lag * float(fast))
            unsettled = abs(left_over) > NEGLIGIBLE_LAG
            left_over *= unsettled
            stirring[last_box] |= unsettled
        left, top, width, height = cv2.boundingRect(stirring.view(np.uint8))
        if not width:
            return None
        box = np.s_[top : top + height, left : left + width]
        lag = np.zeros(grey.shape, np.float32)
        if last.lag:
            lag[last_box] = left_over
        step = cv2.LUT(last.grey[box], self._drive) - cv2.LUT(grey[box], self._drive)
        return box, lag[box] + step


def _mixtures(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn weights `[row, term, instant]` into a few `[row, term, mixture]` of the same power.

    The mean intensity over the exposure is the sum of the intensities of the mixtures, which
    are the weights' principal components in time.
    """
    weights = weights * _ROOT_SHARES
    some_rows = weights[::3]
    courses = some_rows.reshape(-1, len(_INSTANTS)) / np.sqrt(len(some_rows))
    courses = courses[np.sum(courses**2, axis=1) > NEGLIGIBLE_POWER**2]
    powers, vectors = np.linalg.eigh(courses @ courses.T)
    kept = powers > NEGLIGIBLE_POWER
    return weights @ (courses.T @ (vectors[:, kept] / np.sqrt(powers[kept])))
