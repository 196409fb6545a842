"""The capture loop at a rate: frames go in on a beat, and come out a few slots later."""

from collections import Counter, deque

from gaitbench.bench.capture.loop import Loop, Paused, Prepared
from gaitbench.bench.methods.rows import estimate_row
from gaitbench.bench.methods.streaming import StreamMeter
from gaitbench.bench.runs.records import CapturedFrame, FrameResult
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.stream import Taken

CHECK_EVERY_S = 0.6
FEWEST_BETWEEN_CHECKS = 4
TAKES = 20
"""Of one frame. Half of all takes fail if the camera loses a fifth of its exposures."""
MANY_LOST, LOST_AMONG = 4, 30


class StreamLoop(Loop):
    """A frame whose exposures do not prove it goes back into the stream."""

    _told_of_losses = False

    @property
    def _meter(self) -> StreamMeter:
        """It is not kept here, or a new set-up could not free its stencils first."""
        meter = self._recalibration.meter
        assert isinstance(meter, StreamMeter)
        return meter

    def _begin_setup(self) -> None:
        super()._begin_setup()
        self._takes = Counter[int]()
        self._in_flight: deque[Prepared] = deque()
        self._lost_counts = deque([self._rig.dropped_count], LOST_AMONG)

    def _take_back_unverified(self) -> None:
        self._unverified += [prepared for prepared in self._in_flight if prepared[1] is None]
        self._unverified.sort(key=lambda prepared: prepared[0].frame)
        super()._take_back_unverified()

    def _frames_between_checks(self) -> int:
        return max(FEWEST_BETWEEN_CHECKS, round(CHECK_EVERY_S * self._meter.rate))

    def _take_next(self) -> None:
        if self._control.paused:
            raise Paused
        _, body = prepared = self._reach_next()
        self._in_flight.append(prepared)
        if body is None:
            self._store_empty_frames()
            return
        self._unverified.append(prepared)
        (window,) = self._meter.patterns(body.mask)
        self._meter.stream.send(window, self._receive)
        self._watch_losses()

    def _receive(self, taken: Taken) -> None:
        digital, body = prepared = self._in_flight.popleft()
        assert body is not None
        optical, _ = estimate_row(self._meter.estimator, taken.exposures, digital)
        result = FrameResult(optical, digital, self._setup)
        shown = (taken.pattern,)
        self._recorder.commit(CapturedFrame(result, body.mask, shown, taken.exposures, body.raw))
        self._store_empty_frames()
        if not taken.doubt:
            self._takes.pop(digital.frame, None)
            return
        self._takes[digital.frame] += 1
        if self._takes[digital.frame] >= TAKES:
            raise BenchChanged(taken.doubt)
        self._unverified[:] = [other for other in self._unverified if other is not prepared]
        self._waiting.appendleft(prepared)

    def _store_empty_frames(self) -> None:
        """They take no slot, but wait their turn: a live run takes a gap for skipped frames."""
        while self._in_flight and self._in_flight[0][1] is None:
            self._recorder.commit(CapturedFrame.without_body(self._in_flight.popleft()[0]))

    def _check(self) -> None:
        """Frames go on behind the known shape. It vouches only for those that went before it."""
        before = {row.frame for row, _ in self._unverified}

        def meanwhile() -> None:
            if self._read_ahead():
                before.discard(self._waiting[0][0].frame)
                self._take_next()
                if not self._last_was_empty:
                    return
            self._meter.stream.repeat()

        self._meter.meanwhile = meanwhile
        try:
            self._recalibration.check()
        finally:
            self._meter.meanwhile = self._meter.stream.repeat
        self._vouch_for([row.frame for row, _ in self._unverified if row.frame in before])

    def _watch_losses(self) -> None:
        counts = self._lost_counts
        counts.append(self._rig.dropped_count)
        if counts[-1] - counts[0] >= MANY_LOST and not self._told_of_losses:
            self._told_of_losses = True
            self._recalibration.tell(
                f"The camera lost {counts[-1] - counts[0]} exposures in {len(counts)} frames, "
                "which slows the capture. Check its cable, and that nothing else loads its link."
            )
