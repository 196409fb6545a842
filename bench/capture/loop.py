"""The capture loop: show, expose, estimate, store, and check the bench every few frames."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.masks.cleaning import Body
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.table import MomentsRow
from gaitbench.bench.capture.control import Control
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.capture.recorder import Recorder
from gaitbench.bench.methods.protocol import CHECK_EVERY_FRAMES
from gaitbench.bench.methods.rows import estimate_row
from gaitbench.bench.runs.records import CapturedFrame, FrameResult
from gaitbench.calibration.errors import BenchChanged
from gaitbench.drivers.rig import Rig

Prepared = tuple[MomentsRow, Body | None]
"""A frame's digital row, and its body if it has one."""

TAKES = 2
"""A frame whose exposures contradict the calibration this often means a changed bench."""


class Paused(Exception):
    """The operator paused the capture."""


class Loop:
    """Measures frames until each is verified. It keeps only those since the last good check."""

    def __init__(
        self,
        frames: Iterator[Prepared],
        repeats: int,
        rig: Rig,
        recalibration: Recalibration,
        recorder: Recorder,
        control: Control,
        reached: Callable[[int], None],
        *,
        live: bool,
    ) -> None:
        self._frames, self._repeats, self._rig = frames, repeats, rig
        self._recalibration, self._live = recalibration, live
        self._recorder, self._control, self._reached = recorder, control, reached
        self._waiting: deque[Prepared] = deque()
        self._unverified: list[Prepared] = []
        self._next_patterns: tuple[Pattern, ...] | None = None
        self._shown: Pattern | None = None
        self._last_was_empty = False

    def run(self) -> None:
        self._begin_setup()
        while True:
            try:
                if not self._check_is_due() and self._read_ahead():
                    self._take_next()
                elif self._unverified:
                    self._check()
                else:
                    break
            except BenchChanged as change:
                self._take_back_unverified()
                self._recalibration.mend(change)
                self._begin_setup()
            except Paused:
                # The bench drifts meanwhile, so no later check could vouch for earlier frames.
                self._take_back_unverified()
                self._control.wait_while_paused()
                self._recalibration.take_setup()
                self._begin_setup()
        self._recorder.wait()

    def _check_is_due(self) -> bool:
        """Live, the walker's last frames do not wait for the next walker."""
        has_left = self._live and self._last_was_empty and bool(self._unverified)
        return has_left or len(self._unverified) >= self._frames_between_checks()

    def _frames_between_checks(self) -> int:
        return CHECK_EVERY_FRAMES

    def _begin_setup(self) -> None:
        self._next_patterns = self._shown = None
        self._setup = self._recorder.add_setup(
            self._rig, self._recalibration.calibration, self._recalibration.meter
        )

    def _read_ahead(self) -> bool:
        """Have the next frame ready, and return whether there is one."""
        if not self._waiting and (prepared := next(self._frames, None)):
            self._waiting.append(prepared)
        return bool(self._waiting)

    def _take_back_unverified(self) -> None:
        self._recorder.wait()
        self._waiting.extendleft(reversed(self._unverified))
        self._unverified.clear()

    def _reach_next(self) -> Prepared:
        digital, body = prepared = self._waiting.popleft()
        self._control.raise_if_stopped()
        self._rig.announce_frame(digital.frame)
        self._reached(digital.frame)
        self._last_was_empty = body is None
        return prepared

    def _take_next(self) -> None:
        digital, body = prepared = self._reach_next()
        if body is None:
            self._recorder.commit(CapturedFrame.without_body(digital))
            return
        self._unverified.append(prepared)
        patterns = self._next_patterns or tuple(self._recalibration.meter.patterns(body.mask))
        self._next_patterns = None
        for _ in range(TAKES):
            exposures = self._expose(patterns)
            if self._next_patterns and len(self._unverified) < CHECK_EVERY_FRAMES:
                self._show(self._next_patterns[0])  # It settles while this frame is estimated.
            counts = np.stack(exposures)
            self._recalibration.meter.confirm(patterns, counts)
            optical, estimate = estimate_row(self._recalibration.meter.estimator, counts, digital)
            result = FrameResult(optical, digital, self._setup)
            self._recorder.commit(CapturedFrame(result, body.mask, patterns, counts, body.raw))
            if not estimate.doubt:
                return
        raise BenchChanged(estimate.doubt)

    def _expose(self, patterns: tuple[Pattern, ...]) -> list[NDArray[np.uint16]]:
        exposures = []
        for pattern in patterns:
            self._show(pattern)
            if pattern is patterns[-1] and self._next_patterns is None:
                self._prepare_next()  # While the LCD settles, this costs no bench time.
            for _ in range(self._repeats):
                if self._control.paused:
                    raise Paused
                exposures.append(self._rig.expose())
        return exposures

    def _show(self, pattern: Pattern) -> None:
        """Showing a pattern a second time would start its settling over."""
        if pattern is not self._shown:
            self._rig.show(pattern)
            self._shown = pattern

    def _prepare_next(self) -> None:
        # A live frame would only grow old while it waited.
        if not self._live and self._read_ahead() and (body := self._waiting[0][1]):
            self._next_patterns = tuple(self._recalibration.meter.patterns(body.mask))

    def _check(self) -> None:
        self._shown = None
        if self._live:
            self._recorder.wait()  # The listener hears of the last frame now, not after the check.
        self._recalibration.check()
        self._vouch_for([row.frame for row, _ in self._unverified])

    def _vouch_for(self, frames: list[int]) -> None:
        self._recorder.commit(verified=frames)
        self._unverified[:] = [one for one in self._unverified if one[0].frame not in frames]
        if self._recalibration.meter.drifted and (self._live or self._read_ahead()):
            self._take_back_unverified()
            self._recalibration.take_setup()
            self._begin_setup()
