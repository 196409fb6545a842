"""The clock of a real bench."""

import time


class RealClock:
    """The computer's monotonic clock."""

    def now_s(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
