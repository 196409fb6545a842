"""Calibrating a bench, and which calibration is in force, for scripts and front ends alike."""

import math
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import replace
from weakref import WeakKeyDictionary

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.logbook import LogEntry, enter
from gaitbench.calibration.photometry import TRIAL_GREYS
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.refusal import RefusalAccount, RefusedCalibration, RigAtStart, Tape
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.routines.axis import Axis, find_axis
from gaitbench.calibration.routines.exposure import layout_for
from gaitbench.calibration.routines.verification import calibrated_errors
from gaitbench.calibration.runner import Outcome, run_routines
from gaitbench.calibration.store import Store
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig

_UNSTORED = WeakKeyDictionary[Rig, Calibration]()
"""Calibrations that serve one open rig only, and end with it."""


def calibrate(
    rig: Rig,
    profile: Profile,
    names: Collection[str] = (),
    *,
    automatic: bool = False,
    progress: Progress | None = None,
    on_start: Callable[[str], None] | None = None,
    on_result: Callable[[RoutineRecord], None] | None = None,
) -> Outcome:
    """Calibrate the bench, by all routines or by those named, and put the outcome in force.

    An `automatic` calibration is one that nobody asked for. If the profile has overrides, it
    serves this rig only, and what is stored stays as it was.
    """
    if rig.kind == "amplitude":
        layout_for(rig, profile.known_optics)  # Optics that cannot serve are refused at once.
    store = Store(rig, profile.known_optics)
    try:
        previous = latest(rig, profile)
    except InputError:
        if names:
            raise
        previous = None  # A full calibration is the remedy for a damaged record.
    displaces = previous is not None and store.failure_of(previous) is None
    stored = not automatic or _speaks_for_the_bench(profile, first=not displaces)
    if stored:
        store.require_writable()
        if names and rig in _UNSTORED:
            previous = store.newest()  # No result of the unstored one may carry over.
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    if names and previous and _spot_has_moved(rig, previous):
        names = [*names, Axis.routine]
    # A wait that the profile shortens must stay out of a record that serves other profiles too.
    with rig.settling_in_full() if stored else nullcontext():
        outcome = _run_on_tape(rig, profile, names, previous, progress, on_start, on_result)
    if names and previous and calibrated_errors(outcome.calibration) == calibrated_errors(previous):
        # Routines that leave the check shapes unmeasured cannot clear a failed check.
        store.note_failure(outcome.calibration, store.failure_of(previous))
    record = store.save(outcome.calibration) if stored else None
    remark = "" if stored else " It served one command's overrides, and was not stored."
    enter(LogEntry.of_calibration(outcome.calibration, record, remark), rig, profile)
    _UNSTORED.pop(rig, None)
    if not stored:
        _UNSTORED[rig] = outcome.calibration
    exposures, seconds = rig.exposure_count - first_exposure, rig.clock.now_s() - start_s
    return replace(outcome, exposures=exposures, bench_seconds=seconds, record=record)


def _run_on_tape(
    rig: Rig,
    profile: Profile,
    names: Collection[str],
    previous: Calibration | None,
    progress: Progress | None,
    on_start: Callable[[str], None] | None,
    on_result: Callable[[RoutineRecord], None] | None,
) -> Outcome:
    """Run the routines, and keep all that they saw in case one of them refuses."""
    tape, start, entries = Tape(), RigAtStart.of(rig), list[RoutineRecord]()

    def starting(name: str) -> None:
        tape.routine = name
        if on_start:
            on_start(name)

    def finished(entry: RoutineRecord) -> None:
        entries.append(entry)
        if on_result:
            on_result(entry)

    routines = installed_routines(rig.kind)
    try:
        with tape.recording(rig):
            return run_routines(
                rig,
                profile.known_optics,
                profile.measurement,
                names,
                previous=previous,
                routines=routines,
                progress=progress,
                on_start=starting,
                on_result=finished,
            )
    except CalibrationRefused as refusal:
        entries += [refusal.survey] if refusal.survey else []
        so_far = Calibration.empty(rig, profile.known_optics)
        account = RefusalAccount(
            message=str(refusal),
            causes=refusal.causes,
            names=tuple(names),
            routines=tuple(routine.name for routine in routines),
            measurement=profile.measurement,
            rig=start,
            so_far=so_far.model_copy(update={"entries": tuple(entries)}),
            previous=previous,
        )
        refused = LogEntry(kind="refusal", ok=False, message=str(refusal), simulated=rig.simulated)
        enter(refused, rig, profile)
        store = Store(rig, profile.known_optics)
        if previous and store.failure_of(previous) is None:
            refusal.amend(after=f"Calibration {previous.id} stays in force.")
        else:
            refusal.amend(after="Nothing was stored.")
        _leave_evidence(refusal, store, RefusedCalibration(account, tape))
        raise


def _leave_evidence(refusal: CalibrationRefused, store: Store, refused: RefusedCalibration) -> None:
    if not refused.tape.shots:
        return
    try:
        refusal.evidence = store.save_refusal(refused)
    except (InputError, OSError) as error:  # The refusal matters more than its evidence.
        refusal.amend(after="Its pictures could not be kept.")
        refusal.add_note(str(error))
    else:  # Not in the message, which runs store and people share.
        refusal.add_note(f"Its pictures and fits, to send or replay, are in {refusal.evidence}")


def _speaks_for_the_bench(profile: Profile, *, first: bool) -> bool:
    """Whether what is measured under this profile's overrides may serve commands without them.

    A first calibration displaces nothing, and a simulated bench's hidden values are in its name.
    """
    sections = {key[0] for key in profile.origins.overridden}
    return sections <= ({"sim", "measurement"} if first else set())


def _spot_has_moved(rig: Rig, previous: Calibration) -> bool:
    """Every routine looks where the spot was, so no result may carry over once it has left."""
    previous.apply(rig)
    try:
        before, now = previous.result(Axis), find_axis(rig, previous.optics, TRIAL_GREYS)
    except CalibrationRefused:
        return True  # The routine will be refused too, and leave its pictures.
    return math.hypot(now.col - before.col, now.row - before.row) > before.width_px / 4


def latest(rig: Rig, profile: Profile) -> Calibration | None:
    """Return the calibration that was made for this rig alone, or else the newest one stored."""
    return _UNSTORED.get(rig) or Store(rig, profile.known_optics).newest()


def in_force(rig: Rig, profile: Profile) -> Calibration | None:
    """Return the `latest` calibration; None if there is none, or it failed its last check."""
    calibration, store = latest(rig, profile), Store(rig, profile.known_optics)
    return calibration if calibration and store.failure_of(calibration) is None else None


def why_uncalibrated(rig: Rig, profile: Profile) -> str:
    """Say in a sentence or two why no calibration is in force."""
    calibration = latest(rig, profile)
    if calibration and (cause := Store(rig, profile.known_optics).failure_of(calibration)):
        return f"Calibration {calibration.id} failed its last check. {cause}"
    return "This bench has no calibration."


def note_check(
    rig: Rig, profile: Profile, calibration: Calibration, *, failure: str | None
) -> None:
    """Take a calibration out of force if a check has failed, or put it back if one has passed."""
    if failure or _speaks_for_the_bench(profile, first=True):
        Store(rig, profile.known_optics).note_failure(calibration, failure)


def ensure_calibrated(
    rig: Rig, profile: Profile, routines: Collection[str] = (), *, progress: Progress | None = None
) -> Calibration:
    """Return the calibration in force. A bench that has none is calibrated first.

    `routines` are on-demand ones that it must hold. Any that it lacks are run and added.
    """
    calibration = (
        in_force(rig, profile)
        or calibrate(rig, profile, automatic=True, progress=progress).calibration
    )
    if not (lacking := [name for name in routines if not calibration.entry(name)]):
        return calibration
    stored = rig not in _UNSTORED and _speaks_for_the_bench(profile, first=True)
    with rig.settling_in_full() if stored else nullcontext():
        added = _run_on_tape(rig, profile, lacking, calibration, progress, None, None).calibration
    if stored:
        Store(rig, profile.known_optics).save(added)
    else:
        _UNSTORED[rig] = added
    return added
