"""Watching a bench during a capture, by known shapes. Nothing here knows a method."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.routines.steadiness import Steadiness

MOST_SDS = 5.0
"""Of one shape's error."""
MOST_STEADY_SDS = 1.0
"""The error common to a run, which its error bars already hold, may be this much of them.

On `sim` it is about 0.3, and on `sim-lab` up to 0.7.
"""
LEANING_SDS = 0.3
"""Beyond this and chance, fresh baselines and a fresh flat field are worth their time."""
CHANCE_SDS = 4.0
"""How far a mean may stray by chance, in its own standard deviations."""
SHAPES_AVERAGED = 16
NEGLIGIBLE_SD = 2e-4
"""In window moments. It keeps a bench with no noise from failing on rounding."""

FOLLOW_DRIFT_PX = 0.2
"""Beyond this, the leak's fringes have moved enough to want fresh baselines."""
JUMP_PX = 0.6
SHIFTS_AVERAGED = 4


class Watch:
    """Judges known shapes one by one, and by their running mean.

    `measure` shows a shape, and returns the errors of its window moments and their covariance.
    It may raise `BenchChanged` itself. Errors that are NaN are passed over.
    """

    def __init__(self, measure: Callable[[Pattern], tuple[Floats, Floats]]) -> None:
        self._measure = measure
        self._rng = np.random.default_rng(2)
        self._recent: deque[Floats] = deque(maxlen=SHAPES_AVERAGED)
        self.leaning = False
        """Whether the running mean, though still allowed, calls for a new set-up."""

    def check(self) -> None:
        """Measure a shape, and raise `BenchChanged` if it or the running mean is wrong."""
        try:
            self._recent.append(self._error_sds())
        except BenchChanged:  # One shape in thousands is off by chance: only two in a row count.
            self._recent.append(self._error_sds())
        steady = np.abs(np.mean(self._recent, axis=0)).max()
        chance = CHANCE_SDS / np.sqrt(len(self._recent))
        self.leaning = len(self._recent) == SHAPES_AVERAGED and bool(steady > LEANING_SDS + chance)
        if steady > MOST_STEADY_SDS + chance:
            raise BenchChanged(
                f"The last {len(self._recent)} known shapes came out {steady:.1f} standard "
                "deviations wrong on average."
            )

    def _error_sds(self) -> Floats:
        errors, covariance = self._measure(shapes.figure(self._rng))
        sds = np.nan_to_num(errors / np.sqrt(np.diag(covariance) + NEGLIGIBLE_SD**2))
        if (worst := np.abs(sds).max()) > MOST_SDS:
            raise BenchChanged(f"A known shape came out {worst:.0f} standard deviations wrong.")
        return sds


class DriftWatch:
    """Follows the picture across the camera, by the phases of its fringes.

    `lags` are the (x, y) from the window to each patch, and `step` is the plane's.
    """

    def __init__(self, lags: ArrayLike, step: float, steadiness: Steadiness) -> None:
        radians_per_px = 2 * np.pi * step * np.asarray(lags)
        self._shift_px_of_phases = np.linalg.pinv(radians_per_px)
        air_px = 2 * np.pi * steadiness.air_waves / np.abs(radians_per_px).min()
        self._restless_px = float(np.hypot(steadiness.shake_px, air_px))
        self._first: list[Floats] = []
        self._shifts_px: deque[Floats] = deque(maxlen=SHIFTS_AVERAGED)
        self.drifted = False
        """Whether the picture has crept far enough to call for a new set-up."""

    def see(self, phases: Floats) -> None:
        """Take one phase for each lag, and raise `BenchChanged` if the picture has jumped."""
        start = np.exp(1j * np.array(self._first or [phases])).mean(axis=0)
        self._shifts_px.append(self._shift_px_of_phases @ np.angle(np.exp(1j * phases) / start))
        latest_px = np.hypot(*self._shifts_px[-1])
        if latest_px > JUMP_PX + 8 * self._restless_px:
            raise BenchChanged(f"The picture has moved on the camera by {latest_px:.1f} pixels.")
        if len(self._first) < SHIFTS_AVERAGED:
            self._first.append(phases)
        drift_px = np.hypot(*np.mean(self._shifts_px, axis=0))
        self.drifted = bool(drift_px > FOLLOW_DRIFT_PX + 3 * self._restless_px)
