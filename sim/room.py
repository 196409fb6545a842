"""What happens in the room around the bench: knocks on the table, and the light switch."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from gaitbench.config.sim import KnockSettings, RoomSettings

STILL_PX = 0.02  # Ringing below this is lost in any bench's own pointing jitter.


class Knocks:
    """Each knock makes the picture ring along a random direction, as a damped sine.

    Times count from the bench's alignment. Random knocks are a Poisson process from `start_s` on.
    """

    def __init__(self, settings: KnockSettings, start_s: float, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self.times_s: list[float] = []
        """When each knock so far came, or is set to come."""
        self._directions: list[NDArray[np.float64]] = []
        for time_s in settings.at_s:
            self.strike(time_s)
        self._next_random_s = start_s + self._interval_s()

    def strike(self, time_s: float) -> None:
        """Add a knock at that time."""
        angle_rad = self._rng.uniform(0, 2 * np.pi)
        place = bisect_right(self.times_s, time_s)
        self.times_s.insert(place, time_s)
        self._directions.insert(place, np.array([np.cos(angle_rad), np.sin(angle_rad)]))

    def path_px(self, times_s: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """Return the picture's shift `[x or y, instant]`, or None if the table is still."""
        settings = self._settings
        while self._next_random_s <= times_s[-1]:
            self.strike(self._next_random_s)
            self._next_random_s += self._interval_s()
        if not self.times_s or settings.size_px <= STILL_PX:
            return None
        ringing_s = settings.decay_s * np.log(settings.size_px / STILL_PX)
        first, last = (bisect_right(self.times_s, t) for t in (times_s[0] - ringing_s, times_s[-1]))
        if first == last:
            return None
        since_s = np.maximum(times_s - np.array(self.times_s[first:last])[:, None], 0)
        swings = np.sin(2 * np.pi * settings.frequency_hz * since_s)
        swings *= settings.size_px * np.exp(-since_s / settings.decay_s)
        return np.transpose(self._directions[first:last]) @ swings

    def _interval_s(self) -> float:
        per_minute = self._settings.per_minute
        return self._rng.exponential(60 / per_minute) if per_minute else np.inf


class RoomLight:
    """A lamp that lights the whole sensor evenly while it is on."""

    def __init__(self, settings: RoomSettings) -> None:
        self._settings = settings
        self._switched_s = list(settings.switched_at_s)

    def switch(self, time_s: float) -> None:
        """Turn it off at that time if it is on, and on if it is off."""
        self._switched_s.append(time_s)

    def electrons(self, start_s: float, exposure_s: float) -> float:
        """Return what it frees in each pixel during an exposure."""
        if not self._switched_s:
            return self._settings.light_e_per_s * exposure_s * self._settings.light
        shares = np.clip((np.sort(self._switched_s) - start_s) / exposure_s, 0, 1)
        spells = np.diff(shares, prepend=0, append=1)
        on_share = spells[0 if self._settings.light else 1 :: 2].sum()
        return float(self._settings.light_e_per_s * exposure_s * on_share)
