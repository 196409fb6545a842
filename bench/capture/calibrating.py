"""Calibrating a bench and checking it, for scripts, the console and captures."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from gaitbench.analysis.errors import InputError
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration, Entry
from gaitbench.calibration.routines.exposure import layout_for
from gaitbench.calibration.routines.verification import verify
from gaitbench.calibration.runner import Outcome, Progress, run_routines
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
    verification: Entry | None = None


def calibrate(
    rig: Rig,
    profile: Profile,
    names: Collection[str] = (),
    *,
    progress: Progress | None = None,
    on_result: Callable[[Entry], None] | None = None,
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
    try:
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
    return outcome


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
            verification = Entry.of(verify(rig, calibration, profile.measurement))
    except BenchError as failure:
        return Check(False, str(failure), calibration)
    return Check(True, verification.summary, calibration, verification)
