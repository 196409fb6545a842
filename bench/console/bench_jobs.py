"""What the window asks of the bench. Each job runs in the bench's process."""

from collections.abc import Collection, Sequence
from pathlib import Path

from gaitbench.bench import api
from gaitbench.bench.api import (
    Calibration,
    CalibrationRefused,
    DeviceError,
    Listener,
    open_run,
    with_remedies,
)
from gaitbench.bench.api.calibration import BenchChanged, Outcome
from gaitbench.bench.api.capturing import (
    CaptureSession,
    Purpose,
    QueuedWalk,
    Scheme,
    capture_queued,
)
from gaitbench.bench.api.runs import CapturedFrame, Event, Header, RunSummary
from gaitbench.bench.console.messages import (
    Calibrating,
    RoutineBegun,
    RunBegun,
    Verified,
)
from gaitbench.bench.console.open_bench import OpenBench
from gaitbench.bench.console.traces import Traces


def calibrate(bench: OpenBench, names: Collection[str]) -> Outcome:
    bench.showing("calibration")
    try:
        outcome = api.calibrate(
            bench.rig,
            bench.profile,
            names,
            progress=bench.progress,
            on_start=lambda name: bench.tell(RoutineBegun(name)),
            on_result=bench.tell,
        )
    except CalibrationRefused:
        bench.checked(False)
        raise
    bench.use(outcome.calibration)
    if "verification" in outcome.ran:
        bench.checked(True)
    return outcome


def check(bench: OpenBench) -> str:
    bench.showing("check shape")
    checked = api.check(bench.rig, bench.profile)
    bench.use(checked.calibration)
    bench.checked(checked.ok)
    if not checked.ok:
        raise with_remedies(BenchChanged(checked.message), *checked.remedies)
    return checked.message


def capture_walk(bench: OpenBench, walk: QueuedWalk, folder: Path, first: bool) -> RunSummary:
    """Measure a walk, or the rest of it. Before the `first`, hands may have been on the bench."""
    if first or bench.session is None:
        bench.session = CaptureSession(bench.rig, bench.profile, bench.progress, Relay(bench))
    bench.session.control = bench.control
    try:
        return capture_queued(walk, folder, bench.session, bench.reader)
    except (BenchChanged, CalibrationRefused, DeviceError):
        bench.checked(False)
        raise


class Relay(Listener):
    """Passes what a capture does on to the window."""

    def __init__(self, bench: OpenBench) -> None:
        self._bench = bench

    def run_started(self, path: Path, header: Header) -> None:
        self._bench.tell(RunBegun(path, Traces.of(open_run(path))))

    def setup_taken(self, calibration: Calibration, scheme: Scheme) -> None:
        self._bench.use(calibration)
        self._bench.mark_samples(scheme.samples())

    def showing(self, purpose: Purpose) -> None:
        self._bench.showing(purpose)

    def exposing(self, spots: Sequence[tuple[float, float, str]]) -> None:
        self._bench.spots = spots

    def calibrating(self, cause: str) -> None:
        self._bench.tell(Calibrating(cause))

    def frame_stored(self, captured: CapturedFrame) -> None:
        self._bench.tell(captured.result)

    def frames_verified(self, frames: list[int]) -> None:
        self._bench.tell(Verified(frames))
        self._bench.checked(True)

    def event(self, event: Event) -> None:
        self._bench.tell(event)
