"""Passing a capture's frames to its run file and to its listener."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from operator import sub
from typing import TypeVar

from gaitbench.bench.capture.control import Listener
from gaitbench.bench.methods.protocol import Meter
from gaitbench.bench.runs.records import CapturedFrame, Effort, Event, ReadBacks
from gaitbench.bench.runs.writer import RunWriter
from gaitbench.calibration.record import Calibration
from gaitbench.drivers.rig import Rig

T = TypeVar("T")


class Recorder:
    """Commits on a thread of its own, so that the bench does not wait for the disk.

    At most one commit is under way. The listener hears of it once it is done.
    """

    def __init__(
        self, writer: RunWriter, listener: Listener, effort: Callable[[], Effort], *, live: bool
    ) -> None:
        self._writer, self._listener, self._effort = writer, listener, effort
        self._thread = ThreadPoolExecutor(1, "run writer")
        self._under_way: tuple[Future[None], list[CapturedFrame], list[int]] | None = None
        self._counted = Effort()
        self._live, self._stored = live, 0

    def close(self) -> None:
        self._thread.shutdown()

    def commit(self, captured: CapturedFrame | None = None, verified: Iterable[int] = ()) -> None:
        """Begin to store a frame, the frames that are now verified, and the effort so far."""
        self.wait()
        new = [*self._skipped_before(captured), captured] if captured else []
        frames, before, self._counted = list(verified), self._counted, self._effort()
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

    def _skipped_before(self, captured: CapturedFrame) -> list[CapturedFrame]:
        """The frames of a live source that the loop never got."""
        first, frame = self._stored, captured.result.optical.frame
        self._stored = max(first, frame + 1)
        return list(map(CapturedFrame.skipped, range(first, frame))) if self._live else []

    def add_setup(self, rig: Rig, calibration: Calibration, meter: Meter) -> int:
        override_s = rig.settling_override_s
        read_backs = ReadBacks(
            angle_deg=rig.angle_deg(),
            exposure_s=rig.exposure_s,
            settling_s=rig.settling_s if override_s is None else override_s,
            region=rig.region,
            camera_region=rig.camera_region,
            dark_level=rig.dark_level,
            lit_level=rig.lit_level,
        )
        number = self._write(self._writer.add_setup, calibration, meter.setup, read_backs)
        self._listener.setup_taken(calibration, meter.estimator)
        return number

    def log(self, event: Event) -> None:
        self._write(self._writer.log, event)

    def _write(self, write: Callable[..., T], *arguments: object) -> T:
        self.wait()
        return self._thread.submit(write, *arguments).result()
