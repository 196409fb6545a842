"""The simulated bench's clock."""


class VirtualClock:
    """Moves only when something waits on it, so waits cost nothing but have their effect."""

    def __init__(self, start_s: float = 0.0) -> None:
        self._now_s = start_s

    def now_s(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        self._now_s += max(seconds, 0.0)
