"""What the window asks of the bench. Each job runs in the bench's process."""

import time
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from gaitbench.bench.api import (
    TEST_PATTERNS,
    Calibration,
    CalibrationRefused,
    DeviceError,
    Gauge,
    InputError,
    Listener,
    capture,
    open_run,
    open_walks,
)
from gaitbench.bench.api.calibration import BenchChanged, Outcome, auto_expose, calibrating
from gaitbench.bench.api.capturing import Estimator
from gaitbench.bench.api.files import Progress
from gaitbench.bench.api.runs import CapturedFrame, Event, Header, RunSummary
from gaitbench.bench.api.walks import Source
from gaitbench.bench.console.messages import Adjusted, Health, Knobs, RunBegun, Verified
from gaitbench.bench.console.station import Station
from gaitbench.bench.console.traces import Traces
from gaitbench.bench.console.walk_queue import SYNTHETIC, QueuedWalk, file_of, synthetic_source

SHORTEST_LOOK_S = 1 / 50
"""A simulated camera never waits, and would fill a core with pictures that nobody sees."""
GAUGE_EVERY_S = 0.5


def align(station: Station, knobs: Knobs) -> None:
    """Show a test pattern and expose the whole sensor until stopped, following the knobs."""
    rig, turned = station.rig, station.knobs
    if station.calibration:
        station.calibration.apply(rig)
    station.tell(Health())  # Hands are on the bench.
    station.mark_axis()
    gauge = Gauge(rig, station.profile.known_optics, station.saturation_counts)
    with rig.restoring_state():
        rig.set_region(rig.camera.sensor.whole)
        _turn(station, knobs)
        gauged_s = 0.0
        while True:
            began_s = time.monotonic()
            while not turned.empty():
                _turn(station, knobs := turned.get())
            if knobs.measuring and began_s - gauged_s > GAUGE_EVERY_S:
                _read(station, gauge)
                gauged_s = time.monotonic()
            rig.expose()
            time.sleep(max(0.0, began_s + SHORTEST_LOOK_S - time.monotonic()))


def _turn(station: Station, knobs: Knobs) -> None:
    rig = station.rig
    rig.show(TEST_PATTERNS[knobs.pattern](rig.slm.shape))
    if knobs.angle_deg is not None:
        rig.rotate_to(knobs.angle_deg)
    if knobs.exposure_s is not None:
        rig.set_exposure(knobs.exposure_s)
    if knobs.auto_expose:
        auto_expose(rig, station.saturation_counts)
    station.tell(Adjusted(rig.exposure_s, rig.angle_deg()))


def _read(station: Station, gauge: Gauge) -> None:
    """The gauge's own patterns stay off the screen, where they would only flicker."""
    pattern, station.showing_pictures = station.rig.shown, False
    try:
        station.tell(gauge.read())
    finally:
        station.showing_pictures = True
    station.rig.show_grey(pattern)


def calibrate(station: Station, names: Collection[str]) -> Outcome:
    station.mark_axis()
    try:
        outcome = calibrating.calibrate(
            station.rig, station.profile, names, progress=station.progress, on_result=station.tell
        )
    except CalibrationRefused:
        station.checked(False)
        raise
    station.use(outcome.calibration)
    if "verification" in outcome.ran:
        station.checked(True)
    return outcome


def check(station: Station) -> str:
    checked = calibrating.check(station.rig, station.profile)
    station.use(checked.calibration)
    station.checked(checked.ok)
    if not checked.ok:
        raise BenchChanged(checked.message)
    return checked.message


def capture_walk(station: Station, walk: QueuedWalk, out: Path) -> RunSummary:
    """Measure a walk, or the rest of it, and keep the computer awake meanwhile."""
    from wakepy import keep

    source = _open(walk, station.progress)
    try:
        with keep.running(on_fail="pass" if station.rig.simulated else "warn"):
            summary = capture(
                source,
                out,
                station.rig,
                station.profile,
                method=walk.method,
                region=walk.region,
                repeats=walk.repeats,
                labels=walk.labels,
                resume=out == walk.run,
                progress=station.progress,
                listener=_Relay(station),
                control=station.control,
            )
    except (BenchChanged, CalibrationRefused, DeviceError):
        station.checked(False)
        raise
    return summary


def _open(walk: QueuedWalk, progress: Progress) -> Source:
    if walk.source == SYNTHETIC:
        return synthetic_source(walk.fps)
    path = file_of(walk.source)
    if str(path) == walk.source:
        sources = open_walks(path, walk.fps, progress)
    else:
        sources = _crossings(path, path.stat().st_mtime_ns, walk.fps, progress)
    for source in sources:
        if source.name == walk.source:
            return source
    raise InputError(f"{path} has changed since it was queued. Remove it, and add it again.")


@lru_cache(maxsize=1)
def _crossings(
    video: Path, _modified_ns: int, fps: float | None, progress: Progress
) -> list[Source]:
    """A video's crossings are queued one after another, and finding them is slow."""
    return open_walks(video, fps, progress)


class _Relay(Listener):
    def __init__(self, station: Station) -> None:
        self._station = station

    def run_started(self, path: Path, header: Header) -> None:
        self._station.tell(RunBegun(path, Traces.of(open_run(path))))

    def setup_taken(self, calibration: Calibration, estimator: Estimator) -> None:
        self._station.use(calibration)
        self._station.mark_samples(estimator.samples())

    def frame_stored(self, captured: CapturedFrame) -> None:
        self._station.tell(captured.result)

    def frames_verified(self, frames: list[int]) -> None:
        self._station.tell(Verified(frames))
        self._station.checked(True)

    def event(self, event: Event) -> None:
        self._station.tell(event)
