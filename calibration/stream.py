"""Showing patterns on a beat, with one exposure each and no wait for the LCD."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.corrections.crosstalk import compensated
from gaitbench.analysis.moments.estimate import Estimate, Floats
from gaitbench.analysis.moments.holography.code import CELLS, coded
from gaitbench.analysis.moments.holography.lag import (
    AGES,
    UNPROVEN,
    LagEstimator,
    Unmixed,
    evened,
    mean_age,
)
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.photometry import REFRESH_S
from gaitbench.drivers.rig import Rig

MOST_UNPROVEN = 16
"""Slots in a row. A late pattern or a lost exposure costs up to four."""
WEIGHT_OF_OTHER_DOUBTS = 3
"""No fault of timing dims the light or moves the picture, so such doubts count for more."""
LOCK_GAIN, LONGEST_NUDGE_S = 0.2, 0.0015
"""The part of its lateness by which each slot moves the beat, and the most."""
HARMLESS_AGE = 0.06
"""The beat ignores this much, or the code's noise would walk it across a refresh."""
SLOTS_TO_LOCK = 14


class Unproven(BenchChanged):
    """The code does not bear out the patterns that were sent, though the light is as it was."""


def failure(doubt: str | None) -> BenchChanged:
    """Return the error for a `Taken.doubt` that persists."""
    kind = Unproven if doubt is UNPROVEN else BenchChanged
    return kind(doubt or "Known shapes saturate the camera.")


@dataclass(frozen=True)
class Timing:
    """A slot begins when its pattern is sent. That pattern is exposed `delay` slots later."""

    period_s: float
    offset_s: float
    """From the start of a slot to its exposure."""
    delay: int = 0
    hold: float = 0.0
    """As for `evened`."""
    idle_s: float = 0.0
    """The part of a slot in which the camera is not busy."""
    age: float | None = None
    """The `mean_age` of an exposure that is on time. None if the LCD settles in every slot."""


class Beat:
    """Keeps time. After a hold-up it slips by whole refreshes, to meet the display as before."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._began_s, self._due_s = rig, 0.0, 0.0

    def show(self, pattern: Pattern, period_s: float) -> None:
        self._due_s += REFRESH_S * max(0, round((self._now_s - self._due_s) / REFRESH_S))
        self._wait_until(self._due_s)
        self._rig.show(pattern)
        self._began_s, self._due_s = self._due_s, self._due_s + period_s

    def nudge(self, later_s: float) -> None:
        self._due_s += float(np.clip(later_s, -LONGEST_NUDGE_S, LONGEST_NUDGE_S))

    def expose(self, offset_s: float) -> NDArray[np.uint16]:
        self._wait_until(self._began_s + offset_s)
        return self._rig.expose(settling_s=0)

    @property
    def _now_s(self) -> float:
        return self._rig.clock.now_s()

    def _wait_until(self, time_s: float) -> None:
        self._rig.clock.sleep(max(0.0, time_s - self._now_s))


@dataclass(frozen=True)
class Taken:
    """What became of one slot."""

    pattern: Pattern
    exposures: NDArray[np.uint16]
    """Its own, between those of its neighbours."""
    unmixed: Unmixed | None
    doubt: str | None
    """Why these exposures do not prove the pattern. With neither, they are saturated."""


Receiver = Callable[[Taken], None]


class PatternStream:
    """Takes windows one by one, and tells each one's receiver of it a few slots later."""

    def __init__(
        self, rig: Rig, estimator: LagEstimator, timing: Timing, crosstalk: Floats
    ) -> None:
        self._estimator, self._timing, self._crosstalk = estimator, timing, crosstalk
        self._beat, self._layout = Beat(rig), estimator.settled.model.layout
        lag, lit = estimator.lag, np.ones(self._layout.cell[::-1], bool)
        self._new_cell, self._last_cell = self._driven(~lit, lit), self._driven(lit, ~lit)
        self._window = np.zeros(self._layout.window[::-1], bool)
        self._sent: deque[tuple[Pattern, int, Receiver | None]] = deque()
        self._exposures: deque[NDArray[np.uint16]] = deque(maxlen=lag.before + 1 + lag.after)
        self._slot = self._unproven = 0
        self._doubt: str | None = None
        self._brightest: deque[int] = deque(maxlen=CELLS)
        """The cell of each of the last slots. A stuck LCD shows the right one once in a turn."""
        self._ages: deque[float] = deque(maxlen=5)
        for _ in range(SLOTS_TO_LOCK if lag.before else 1):
            self.repeat()

    def send(self, window: Pattern, receiver: Receiver | None = None) -> None:
        """Spend one slot. Raises `BenchChanged` once no pattern has been proven for long."""
        layout, timing, cell = self._layout, self._timing, self._slot % CELLS
        pattern = coded(layout, self._driven(self._window, window), cell)
        pattern[layout.cell_slices(cell)] = self._new_cell
        pattern[layout.cell_slices(cell - 1)] = self._last_cell
        self._beat.show(pattern, timing.period_s)
        self._window, self._slot = window, self._slot + 1
        self._sent.append((pattern, cell, receiver))
        # The computing goes on whichever side of the exposure has the time for it.
        if waits_first := timing.offset_s > timing.idle_s / 2:
            self._deliver(unexposed=1)
        self._exposures.append(self._beat.expose(timing.offset_s))
        if not waits_first:
            self._deliver(unexposed=0)
        if self._unproven >= MOST_UNPROVEN:
            raise failure(self._doubt)

    def repeat(self) -> None:
        """Spend a slot on the last window again, to bring earlier ones through."""
        self.send(self._window)

    def _driven(self, last: Pattern, window: Pattern) -> Pattern:
        return compensated(evened(last, window, self._timing.hold), self._crosstalk)

    def _follow_display(self, newest_cell: int) -> None:
        """Keep the beat in step with the refreshes, which are never at quite the nominal rate."""
        if self._timing.age is not None:
            cells = self._estimator.see(self._exposures[-1]).cells
            self._ages.append(mean_age(cells[(newest_cell - AGES[:CELLS]) % CELLS]))
            late_slots = median(self._ages) - self._timing.age
            late_slots -= np.clip(late_slots, -HARMLESS_AGE, HARMLESS_AGE)
            self._beat.nudge(LOCK_GAIN * late_slots * self._timing.period_s)

    def _deliver(self, unexposed: int) -> None:
        after = self._estimator.lag.after
        if len(self._sent) <= self._timing.delay + after + unexposed:
            return
        pattern, cell, receiver = self._sent.popleft()
        self._follow_display(cell + after)
        self._brightest.append(int(self._estimator.see(self._exposures[-1 - after]).cells.argmax()))
        if receiver is None:
            return
        unmixed = self._estimator.unmix([self._estimator.see(e) for e in self._exposures])
        exposures = np.stack(self._exposures)
        if isinstance(unmixed, Estimate):
            taken = Taken(pattern, exposures, None, unmixed.doubt)
        elif unmixed.cell != cell or self._brightest.count(cell) == CELLS:
            taken = Taken(pattern, exposures, None, UNPROVEN)
        else:
            taken = Taken(pattern, exposures, unmixed, None)
        weight = 1 if taken.doubt is UNPROVEN else WEIGHT_OF_OTHER_DOUBTS
        self._unproven = self._unproven + weight if taken.doubt else 0
        self._doubt = taken.doubt
        receiver(taken)
