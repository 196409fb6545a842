"""Watching a bench during a capture, by known shapes. Nothing here knows a method."""

from collections import deque
from collections.abc import Callable, Sequence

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
SUSPECT_SDS = 1.5
"""Likewise, before another shape is measured at once. One sound check in 25 takes a second."""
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
    It may raise `BenchChanged` itself. Errors that are NaN are passed over. `bias_sds` is
    what known shapes may show on average, though frames do not.
    """

    def __init__(
        self, measure: Callable[[Pattern], tuple[Floats, Floats]], bias_sds: float = 0.0
    ) -> None:
        self._measure, self._bias_sds = measure, bias_sds
        self._rng = np.random.default_rng(2)
        self._recent: deque[Floats] = deque(maxlen=SHAPES_AVERAGED)
        self.leaning = False
        """Whether the running mean, though still allowed, calls for a new set-up."""

    def check(self) -> None:
        """Measure a shape, and more while they look wrong. Raise `BenchChanged` if they are."""
        fresh: list[Floats] = []
        while not fresh or (len(fresh) < SHAPES_AVERAGED and self._exceeds(fresh, SUSPECT_SDS)):
            try:
                fresh.append(self._error_sds())
            except BenchChanged:  # One shape in thousands is off by chance, but not two in a row.
                fresh.append(self._error_sds())
            self._recent.append(fresh[-1])
            for errors in (fresh, self._recent):
                if self._exceeds(errors, CHANCE_SDS):
                    raise BenchChanged(
                        f"The last {len(errors)} known shapes came out {_steady(errors):.1f} "
                        "standard deviations wrong on average."
                    )
        full = len(self._recent) == SHAPES_AVERAGED
        self.leaning = full and self._exceeds(self._recent, CHANCE_SDS, LEANING_SDS)

    def _exceeds(
        self, errors_sds: Sequence[Floats], chance: float, allowed: float = MOST_STEADY_SDS
    ) -> bool:
        """Whether a moment's mean error passes what is allowed, by `chance` of that mean's sd."""
        return _steady(errors_sds) > self._bias_sds + allowed + chance / len(errors_sds) ** 0.5

    def _error_sds(self) -> Floats:
        errors, covariance = self._measure(shapes.figure(self._rng))
        sds = np.nan_to_num(errors / np.sqrt(np.diag(covariance) + NEGLIGIBLE_SD**2))
        if (worst := np.abs(sds).max()) > MOST_SDS:
            raise BenchChanged(f"A known shape came out {worst:.0f} standard deviations wrong.")
        return sds


def _steady(errors_sds: Sequence[Floats]) -> float:
    return float(np.abs(np.mean(errors_sds, axis=0)).max())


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
