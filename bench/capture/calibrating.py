"""Calibrating a bench and checking it, for scripts, the console and captures."""

from collections.abc import Callable, Collection

from gaitbench.analysis.errors import InputError
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration, Entry
from gaitbench.calibration.runner import Outcome, Progress, run_routines
from gaitbench.calibration.store import Store
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig


def calibrate(
    rig: Rig,
    profile: Profile,
    names: Collection[str] = (),
    *,
    progress: Progress | None = None,
    on_result: Callable[[Entry], None] | None = None,
) -> Outcome:
    """Run all routines, or those named and what depends on them, and put the outcome in force."""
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
