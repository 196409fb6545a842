"""Passing what the engine measures to a run file and to a listener."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from operator import sub
from typing import TypeVar

from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.engine import Frame, Measured, Sink
from gaitbench.bench.capture.measurer import Measurer
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.runs.records import (
    CapturedFrame,
    Effort,
    Event,
    FrameResult,
    GroupContents,
    ReadBacks,
)
from gaitbench.bench.runs.writer import RunWriter

T = TypeVar("T")


class Recorder(Sink):
    """Commits on a thread of its own, so that the bench does not wait for the disk.

    At most one commit is under way. The listener hears of it once it is done.
    """

    def __init__(
        self,
        writer: RunWriter,
        bench: Recalibration,
        listener: Listener,
        reached: Callable[[int], None],
        *,
        live: bool = False,
    ) -> None:
        self._writer, self._bench, self._listener, self._reached = writer, bench, listener, reached
        self._thread = ThreadPoolExecutor(1, "run writer")
        self._under_way: tuple[Future[None], list[CapturedFrame], list[int]] | None = None
        self._counted = Effort()
        self._live, self._stored = live, 0

    def close(self) -> None:
        """Let the last commit end, and stop the thread."""
        self._thread.shutdown()

    def set_up(self, measurer: Measurer) -> None:
        rig, calibration = self._bench.rig, measurer.calibration
        read_backs = ReadBacks(
            angle_deg=rig.angle_deg(),
            exposure_s=rig.exposure_s,
            settling_s=rig.wait_s,
            region=rig.region,
            camera_region=rig.camera_region,
            dark_level=rig.dark_level,
            lit_level=rig.lit_level,
        )
        self._setup_s, scheme = rig.clock.now_s(), measurer.scheme
        self._spots = scheme.spots()
        parts = calibration, measurer.setup, read_backs, scheme.mode_covariance
        self._setup = self._write(self._writer.add_setup, *parts)
        self._listener.setup_taken(calibration, scheme)

    def reached(self, frame: int) -> None:
        self._reached(frame)

    def exposing(self, contents: GroupContents) -> None:
        if len(self._spots):
            self._listener.exposing(contents.spot_labels(self._spots))

    def measured(self, measured: Measured) -> None:
        contents, captured = self._contents(measured), []
        for frame in measured.frames:
            captured += self._skipped_before(frame.row.frame)
            captured.append(self._captured(frame, measured, contents))
        self.commit(captured, measured.estimates if measured.verified else ())

    def verified(self, frames: list[int]) -> None:
        self.commit(verified=frames)

    def commit(self, captured: Sequence[CapturedFrame] = (), verified: Iterable[int] = ()) -> None:
        """Begin to store frames, those that are now verified, and the effort so far."""
        self.wait()
        new, frames = list(captured), list(verified)
        before, self._counted = self._counted, self._bench.effort
        more = Effort._make(map(sub, self._counted, before))
        self._under_way = self._thread.submit(self._writer.commit, new, frames, more), new, frames

    def wait(self) -> None:
        """Return once everything is on the disk, or raise why it is not."""
        if self._under_way is None:
            return
        (done, stored, verified), self._under_way = self._under_way, None
        done.result()
        for captured in stored:
            self._listener.frame_stored(captured)
        if verified:
            self._listener.frames_verified(verified)

    def log(self, event: Event) -> None:
        """Store an event."""
        self._write(self._writer.log, event)

    def _contents(self, measured: Measured) -> GroupContents | None:
        if measured.contents is None or measured.take is None:
            return None
        times_s = tuple((measured.take.times_s - self._setup_s).round(6).tolist())
        return measured.contents.model_copy(update={"times_s": times_s})

    def _captured(
        self, frame: Frame, measured: Measured, contents: GroupContents | None
    ) -> CapturedFrame:
        if frame.picture is None or measured.group is None or measured.take is None:
            return CapturedFrame.without_body(frame.row)
        estimate = measured.estimates[frame.row.frame]
        result = FrameResult(
            estimate.row(frame.row), frame.row, self._setup, measured.verified, estimate.reading
        )
        patterns, exposures = tuple(measured.group.patterns), measured.take.exposures
        body, weights = frame.picture > 0, None if frame.picture.dtype == bool else frame.picture
        return CapturedFrame(result, body, patterns, exposures, frame.mask, contents, weights)

    def _skipped_before(self, frame: int) -> list[CapturedFrame]:
        """The frames of a live source that the engine never got."""
        first, self._stored = self._stored, max(self._stored, frame + 1)
        return list(map(CapturedFrame.skipped, range(first, frame))) if self._live else []

    def _write(self, write: Callable[..., T], *arguments: object) -> T:
        self.wait()
        return self._thread.submit(write, *arguments).result()
