"""One method on one bench, from its baseline exposures until it needs new ones.

This takes a single group through encoding, acquiring and decoding. `engine.py` decides which
group comes next.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, cycle

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.plane import Image
from gaitbench.analysis.moments.reading import Cause, Reading, Rejection
from gaitbench.analysis.moments.shapes import CHECK_SHAPES, check_shape
from gaitbench.bench.methods.monitor import (
    MOST_SDS,
    MOST_SDS_IN_A_GROUP,
    BiasMonitor,
    DriftMonitor,
    KnockMonitor,
    errors_in_sds,
    landmark_has_drifted,
    misreading,
)
from gaitbench.bench.methods.protocol import Allocation, Exposures, Method, PanelPattern
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

TAKES = 8
"""Of one group, before its rejection counts as a changed bench."""
BASELINE_TAKES = 3
RINGING_S = 0.5
"""The wait before a retake. A table that rings for 0.3 s has by then lost 96% of its energy, and
what is left could no longer be seen in a frame, nor spoil it."""
CHECKS_AT_SETUP = 6
"""Enough for a steady error to be found before the first frame."""
MOST_MISREAD, MISREAD_AMONG = 8, 16
"""Retakes would hide a bench that misreads half its check shapes, and its frames as often."""
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Group:
    """Windows that share their patterns: the frames first, and then the check shapes."""

    windows: Sequence[Picture]
    checks: tuple[int, ...]
    """The numbers of the check shapes."""
    allocation: Allocation
    patterns: list[PanelPattern]


@dataclass(frozen=True)
class Take:
    """A group's exposures, with when each began on the rig's clock."""

    exposures: Exposures
    times_s: Floats


def deal_slots(slots: int, frames: int, checks: int, turn: int) -> tuple[tuple[int, ...], ...]:
    """Share all slots out among the frames and then the check shapes.

    A check shape gets as many as a frame, so that it is measured as well, but no more than a
    quarter. The slots are taken in an order that visits each and strides well across the pattern.
    Each turn goes on where the last one's check shapes ended. So they try every slot in turn, and
    no frame of a gait cycle keeps one.
    """
    stride = next(n for n in count(round(_GOLDEN * slots)) if math.gcd(n, slots) == 1)
    checking = checks * max(1, slots // max(frames + checks, 4 * checks)) if frames else slots
    order = [(turn * max(checking, 1) + place) * stride % slots for place in range(slots)]
    of_frames = (tuple(order[checking + frame :: frames]) for frame in range(frames))
    return (*of_frames, *(tuple(order[check:checking:checks]) for check in range(checks)))


class Measurer:
    """Making one applies the calibration and takes the baselines, or raises `BenchChanged`."""

    def __init__(
        self, rig: Rig, calibration: Calibration, measurement: Measurement, method: Method
    ) -> None:
        self._rig, self.calibration = rig, calibration
        for _ in range(BASELINE_TAKES):
            calibration.apply(rig)
            self.setup = method.set_up(rig, calibration, measurement)
            self.scheme = scheme = method.scheme(calibration, self.setup)
            if not scheme.shaken:
                break
        self.group_s = 0.0
        """The bench time that the last check took."""
        self._turn = self._checks_shown = 0
        self._sent: PanelPattern | None = None
        self._bias, self._drift = BiasMonitor(), DriftMonitor(scheme.restless_px)
        self._knocks = KnockMonitor()
        self._misread: deque[bool] = deque(maxlen=MISREAD_AMONG)
        self._landmarks = cycle([(p, self._picture_of(p)) for p in scheme.landmarks])
        self._landmark_drifted = False

    @property
    def drifted(self) -> bool:
        """Whether the checks, though they pass, call for fresh baselines."""
        return self._drift.drifted or self._bias.warning or self._landmark_drifted

    def encode(self, frames: Sequence[Picture]) -> Group:
        """Return the next group, with its check shapes. With no frames it is a check alone."""
        wanted = self.scheme.checks_per_group or int(not frames)
        checks = tuple((self._checks_shown + k) % CHECK_SHAPES for k in range(wanted))
        slots = deal_slots(self.scheme.slots, len(frames), wanted, self._turn)
        allocation = Allocation(slots, self._turn)
        self._turn, self._checks_shown = self._turn + 1, self._checks_shown + wanted
        windows = [*frames, *map(check_shape, checks)]
        return Group(windows, checks, allocation, self.scheme.encode(windows, allocation))

    def again(self, group: Group, attempt: int) -> Group:
        """Return a rejected group for another take: in other slots, if it has a check shape.

        A group that checks itself is taken again at once the first time, to keep its rate.
        """
        if attempt > 1 or not group.checks:
            self._rig.clock.sleep(RINGING_S)
        return self.encode(group.windows[: -len(group.checks)]) if group.checks else group

    def send(self, pattern: PanelPattern) -> None:
        """Show a pattern, unless it was just sent: that would start its settling over."""
        if pattern is not self._sent:
            if pattern.dtype == bool:
                self._rig.show(pattern)
            else:
                self._rig.show_grey(np.asarray(pattern, np.uint8))
            self._sent = pattern

    def acquire(
        self, group: Group, repeats: int = 1, meanwhile: Callable[[], None] = lambda: None
    ) -> Take:
        """Expose each pattern. `meanwhile` is called while the last one settles."""
        exposures, times_s = [], []
        try:
            for pattern in group.patterns:
                self.send(pattern)
                if pattern is group.patterns[-1]:
                    meanwhile()
                for _ in range(repeats):
                    exposures.append(self._rig.expose())
                    times_s.append(self._rig.exposed_at_s)
        finally:
            self._sent = None
        return Take(np.stack(exposures), np.array(times_s))

    def decode(self, group: Group, take: Take) -> list[Reading | Rejection]:
        """Return what the exposures say of each of the group's windows."""
        return self.scheme.decode(take.exposures, group.allocation)

    def judge(self, group: Group, outcomes: Sequence[Reading | Rejection]) -> Rejection | None:
        """Return why a group must be taken again, if it must.

        Raises `BenchChanged` if its check shapes pass, but confirm a steady error.
        """
        frames = len(outcomes) - len(group.checks)
        for place, outcome in enumerate(outcomes):
            if isinstance(outcome, Reading):
                if rejection := self._knocks.see(outcome):
                    return rejection
            elif place >= frames or not outcome.lasting:
                return outcome
        for outcome, shape in zip(outcomes[frames:], group.windows[frames:], strict=True):
            assert isinstance(outcome, Reading)
            rejection = None if outcome.shift_px is None else self._drift.see(outcome.shift_px)
            if rejection := rejection or self._misreading(outcome, shape):
                return rejection
            self._bias.see(errors_in_sds(outcome, shape))
        return None

    def check(self) -> None:
        """Measure a check shape, and more while they look wrong. Raise `BenchChanged` if so."""
        if self.scheme.landmarks:
            pattern, before = next(self._landmarks)
            self._landmark_drifted = landmark_has_drifted(before, self._picture_of(pattern))
            return
        rejected: list[Cause] = []
        while True:
            began_s, group = self._rig.clock.now_s(), self.encode([])
            take = self.acquire(group)
            self.group_s = self._rig.clock.now_s() - began_s
            if rejection := self.judge(group, self.decode(group, take)):
                # One shape in thousands is off by chance, but not two in one check.
                rejected.append(rejection.cause)
                if len(rejected) == TAKES or rejected.count(Cause.INCONSISTENT) == 2:
                    raise BenchChanged(rejection.message)
                self._rig.clock.sleep(RINGING_S)
            elif not self._bias.suspicious:
                return

    def check_at_setup(self) -> None:
        """Check before the first frame. Once is enough if every group will check itself."""
        for _ in range(1 if self.scheme.checks_per_group else CHECKS_AT_SETUP):
            self.check()

    def _misreading(self, reading: Reading, shape: Picture) -> Rejection | None:
        most_sds = MOST_SDS_IN_A_GROUP if self.scheme.checks_per_group else MOST_SDS
        rejection = misreading(reading, shape, most_sds)
        self._misread.append(rejection is not None)
        if rejection and sum(self._misread) >= MOST_MISREAD:
            raise BenchChanged(rejection.message)
        return rejection

    def _picture_of(self, pattern: PanelPattern) -> Image:

        return detector_of(self.calibration, self._rig.region).signal(self._rig.grab(pattern))
