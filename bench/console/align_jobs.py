"""What Align asks of the bench. Each job runs in the bench's process."""

import time

import numpy as np

from gaitbench.bench.api import Gauge, measure
from gaitbench.bench.api.calibration import ROUGHLY_HALF_A_WAVE, PanelPattern, auto_expose
from gaitbench.bench.api.experiments import StillMoments, picture_on_panel
from gaitbench.bench.console.bench_jobs import Relay
from gaitbench.bench.console.messages import Adjusted, Health, Knobs
from gaitbench.bench.console.open_bench import OpenBench

SHORTEST_LOOK_S = 1 / 50
"""A simulated camera never waits, and would fill a core with pictures that nobody sees."""
GAUGE_EVERY_S = 0.5


def align(bench: OpenBench, knobs: Knobs) -> None:
    """Show a pattern and expose the whole sensor until stopped, following the knobs."""
    rig, turned = bench.rig, bench.knobs
    if bench.calibration:
        bench.calibration.apply(rig)
    bench.tell(Health())  # Hands are on the bench.
    bench.showing("frame")
    gauge = Gauge(rig, bench.profile.known_optics, bench.saturation_counts)
    with rig.restoring_state():
        if rig.kind == "phase" and not bench.calibration:
            rig.dark_level, rig.lit_level = 0, ROUGHLY_HALF_A_WAVE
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
    if knobs.mounts:
        knobs.mounts.apply(rig, bench.profile.known_optics)
    match knobs.subject:
        case PanelPattern() as pattern:
            rig.show(pattern(rig.slm.shape))
        case int(grey):
            rig.show_grey(np.full(rig.slm.shape, grey, np.uint8))
        case picture:
            rig.show(picture_on_panel(picture, rig, bench.profile, knobs.placement))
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


class _StillRelay(Relay):
    """A still is no frame of a walk, so the window's curves and queue hear nothing of it."""

    def frame_stored(self, captured: object) -> None:
        pass

    def frames_verified(self, frames: list[int]) -> None:
        pass


def measure_shown(bench: OpenBench, knobs: Knobs) -> StillMoments | float:
    """Return a picture's moments, or the share of the light that a grey level passes."""
    rig, subject = bench.rig, knobs.subject
    bench.showing("frame")
    if isinstance(subject, int):
        if bench.calibration:
            bench.calibration.apply(rig)
        return Gauge(rig, bench.profile.known_optics, bench.saturation_counts).transmission(subject)
    picture = subject(rig.slm.shape) if isinstance(subject, PanelPattern) else subject
    (still,) = measure(
        picture,
        rig,
        bench.profile,
        placement=knobs.placement,
        progress=bench.progress,
        listener=_StillRelay(bench),
    )
    bench.checked(True)
    return still
