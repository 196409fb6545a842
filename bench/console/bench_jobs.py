"""What the window asks of the bench. Each job runs in the bench's process."""

import time
from collections.abc import Collection
from pathlib import Path

from gaitbench.bench.api import (
    TEST_PATTERNS,
    Calibration,
    CalibrationRefused,
    DeviceError,
    Gauge,
    Listener,
    open_run,
    with_remedies,
)
from gaitbench.bench.api.calibration import BenchChanged, Outcome, auto_expose, calibrating
from gaitbench.bench.api.capturing import CaptureSession, Estimator, QueuedWalk, capture_queued
from gaitbench.bench.api.runs import CapturedFrame, Event, Header, RunSummary
from gaitbench.bench.console.messages import (
    Adjusted,
    Health,
    Knobs,
    RoutineBegun,
    RunBegun,
    Verified,
)
from gaitbench.bench.console.open_bench import OpenBench
from gaitbench.bench.console.traces import Traces

SHORTEST_LOOK_S = 1 / 50
"""A simulated camera never waits, and would fill a core with pictures that nobody sees."""
GAUGE_EVERY_S = 0.5


def align(bench: OpenBench, knobs: Knobs) -> None:
    """Show a test pattern and expose the whole sensor until stopped, following the knobs."""
    rig, turned = bench.rig, bench.knobs
    if bench.calibration:
        bench.calibration.apply(rig)
    bench.tell(Health())  # Hands are on the bench.
    bench.mark_axis()
    gauge = Gauge(rig, bench.profile.known_optics, bench.saturation_counts)
    with rig.restoring_state():
        rig.set_region(rig.camera.sensor.whole)
        _turn(bench, knobs)
        gauged_s = 0.0
        while True:
            began_s = time.monotonic()
            while not turned.empty():
                _turn(bench, knobs := turned.get())
            if knobs.measuring and began_s - gauged_s > GAUGE_EVERY_S:
                _read(bench, gauge)
                gauged_s = time.monotonic()
            rig.expose()
            time.sleep(max(0.0, began_s + SHORTEST_LOOK_S - time.monotonic()))


def _turn(bench: OpenBench, knobs: Knobs) -> None:
    rig = bench.rig
    rig.show(TEST_PATTERNS[knobs.pattern](rig.slm.shape))
    if knobs.angle_deg is not None:
        rig.rotate_to(knobs.angle_deg)
    if knobs.exposure_s is not None:
        rig.set_exposure(knobs.exposure_s)
    if knobs.auto_expose:
        auto_expose(rig, bench.saturation_counts)
    bench.tell(Adjusted(rig.exposure_s, rig.angle_deg()))


def _read(bench: OpenBench, gauge: Gauge) -> None:
    """The gauge's own patterns stay off the screen, where they would only flicker."""
    pattern, bench.showing_pictures = bench.rig.shown, False
    try:
        bench.tell(gauge.read())
    finally:
        bench.showing_pictures = True
    bench.rig.show_grey(pattern)


def calibrate(bench: OpenBench, names: Collection[str]) -> Outcome:
    bench.mark_axis()
    try:
        outcome = calibrating.calibrate(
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
    checked = calibrating.check(bench.rig, bench.profile)
    bench.use(checked.calibration)
    bench.checked(checked.ok)
    if not checked.ok:
        raise with_remedies(BenchChanged(checked.message), *checked.remedies)
    return checked.message


def capture_walk(bench: OpenBench, walk: QueuedWalk, folder: Path, first: bool) -> RunSummary:
    """Measure a walk, or the rest of it. Before the `first`, hands may have been on the bench."""
    if first or bench.session is None:
        bench.session = CaptureSession(bench.rig, bench.profile, bench.progress, _Relay(bench))
    bench.session.control = bench.control
    try:
        return capture_queued(walk, folder, bench.session, bench.reader)
    except (BenchChanged, CalibrationRefused, DeviceError):
        bench.checked(False)
        raise


class _Relay(Listener):
    def __init__(self, bench: OpenBench) -> None:
        self._bench = bench

    def run_started(self, path: Path, header: Header) -> None:
        self._bench.tell(RunBegun(path, Traces.of(open_run(path))))

    def setup_taken(self, calibration: Calibration, estimator: Estimator) -> None:
        self._bench.use(calibration)
        self._bench.mark_samples(estimator.samples())

    def frame_stored(self, captured: CapturedFrame) -> None:
        self._bench.tell(captured.result)

    def frames_verified(self, frames: list[int]) -> None:
        self._bench.tell(Verified(frames))
        self._bench.checked(True)

    def event(self, event: Event) -> None:
        self._bench.tell(event)
