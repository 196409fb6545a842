"""Calibrating a bench and checking it, for scripts, the console and captures."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import TRIAL_GREYS
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.routines.axis import Axis, find_axis
from gaitbench.calibration.routines.exposure import layout_for
from gaitbench.calibration.routines.verification import verify
from gaitbench.calibration.runner import Outcome, run_routines
from gaitbench.calibration.store import Store
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.rig import Rig


@dataclass(frozen=True)
class Check:
    """Whether a bench still measures known shapes rightly. If not, `message` gives the cause."""

    ok: bool
    message: str
    calibration: Calibration | None = None
    verification: RoutineRecord | None = None


def calibrate(
    rig: Rig,
    profile: Profile,
    names: Collection[str] = (),
    *,
    progress: Progress | None = None,
    on_result: Callable[[RoutineRecord], None] | None = None,
) -> Outcome:
    """Run all routines, or those named and what depends on them, and put the outcome in force."""
    layout_for(rig, profile.known_optics)  # Optics that cannot serve are refused at once.
    store = Store(rig, profile.known_optics)
    try:
        previous = store.in_force()
    except InputError:
        if names:
            raise
        previous = None  # A full calibration is the remedy for a damaged record.
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    try:
        if names and previous and _spot_has_moved(rig, previous):
            names = [*names, Axis.routine]
        outcome = run_routines(
            rig,
            profile.known_optics,
            profile.measurement,
            names,
            previous=previous,
            progress=progress,
            on_result=on_result,
        )
    except CalibrationRefused as refusal:
        state = f"Calibration {previous.id} stays in force." if previous else "Nothing was stored."
        raise CalibrationRefused(f"{refusal} {state}") from refusal
    store.save(outcome.calibration)
    exposures, seconds = rig.exposure_count - first_exposure, rig.clock.now_s() - start_s
    return replace(outcome, exposures=exposures, bench_seconds=seconds)


def _spot_has_moved(rig: Rig, previous: Calibration) -> bool:
    """Every routine looks where the spot was, so no result may carry over once it has left."""
    before, now = previous.result(Axis), find_axis(rig, previous.optics, TRIAL_GREYS)
    return math.hypot(now.col - before.col, now.row - before.row) > before.width_px / 4


def ensure_calibrated(
    rig: Rig, profile: Profile, *, progress: Progress | None = None
) -> Calibration:
    """Return the calibration in force. A bench that has none is calibrated first."""
    in_force = Store(rig, profile.known_optics).in_force()
    return in_force or calibrate(rig, profile, progress=progress).calibration


def check(rig: Rig, profile: Profile) -> Check:
    """Measure known shapes against the calibration in force, and store nothing."""
    calibration = Store(rig, profile.known_optics).in_force()
    if calibration is None:
        return Check(False, "This bench has no calibration. Run `gaitbench calibrate`.")
    try:
        calibration.apply(rig)
        with rig.restoring_state():
            verification = RoutineRecord.of(verify(rig, calibration))
    except BenchError as failure:
        return Check(False, str(failure), calibration)
    return Check(True, verification.summary, calibration, verification)
