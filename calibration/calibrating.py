"""Calibrating a bench and checking it, for scripts, the console and captures."""

import math
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.progress import Progress
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.photometry import TRIAL_GREYS
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.refusal import RefusalAccount, RefusedCalibration, RigAtStart, Tape
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.routines.axis import Axis, find_axis
from gaitbench.calibration.routines.exposure import layout_for
from gaitbench.calibration.routines.verification import verify
from gaitbench.calibration.runner import Outcome, run_routines
from gaitbench.calibration.store import Store
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.rig import Rig

_UNSTORED = WeakKeyDictionary[Rig, Calibration]()
"""Calibrations that serve one open rig only, and end with it."""


@dataclass(frozen=True)
class Check:
    """Whether a bench still measures known shapes rightly. If not, `message` gives the cause."""

    ok: bool
    message: str
    calibration: Calibration | None = None
    verification: RoutineRecord | None = None
    remedies: tuple[Remedy, ...] = ()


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
    """Run all routines, or those named and what depends on them, and put the outcome in force.

    An `automatic` calibration is one that nobody asked for. If the profile has overrides, it
    serves this rig only, and what is stored stays as it was.
    """
    layout_for(rig, profile.known_optics)  # Optics that cannot serve are refused at once.
    store = Store(rig, profile.known_optics)
    try:
        previous = in_force(rig, profile)
    except InputError:
        if names:
            raise
        previous = None  # A full calibration is the remedy for a damaged record.
    stored = not automatic or _speaks_for_the_bench(profile, first=previous is None)
    if stored:
        store.require_writable()
        if names and rig in _UNSTORED:
            previous = store.in_force()  # No result of the unstored one may carry over.
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    if names and previous and _spot_has_moved(rig, previous):
        names = [*names, Axis.routine]
    # A wait that the profile shortens must stay out of a record that serves other profiles too.
    with rig.settling_in_full() if stored else nullcontext():
        outcome = _run_on_tape(rig, profile, names, previous, progress, on_start, on_result)
    record = store.save(outcome.calibration) if stored else None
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
        state = f"Calibration {previous.id} stays in force." if previous else "Nothing was stored."
        refusal.amend(after=state)
        _leave_evidence(
            refusal, Store(rig, profile.known_optics), RefusedCalibration(account, tape)
        )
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


def in_force(rig: Rig, profile: Profile) -> Calibration | None:
    """Return the calibration that was made for this rig alone, or else the newest one stored."""
    return _UNSTORED.get(rig) or Store(rig, profile.known_optics).in_force()


def ensure_calibrated(
    rig: Rig, profile: Profile, *, progress: Progress | None = None
) -> Calibration:
    """Return the calibration in force. A bench that has none is calibrated first."""
    return (
        in_force(rig, profile)
        or calibrate(rig, profile, automatic=True, progress=progress).calibration
    )


def check(rig: Rig, profile: Profile) -> Check:
    """Measure known shapes against the calibration in force, and store nothing."""
    calibration = in_force(rig, profile)
    if calibration is None:
        remedy = Remedy("make one", command="calibrate")
        return Check(False, "This bench has no calibration.", remedies=(remedy,))
    try:
        calibration.apply(rig)
        with rig.restoring_state():
            verification = RoutineRecord.of(verify(rig, calibration))
    except BenchChanged as change:
        remedy = Remedy("measure with the bench as it is now", command="calibrate")
        return Check(False, str(change), calibration, remedies=(remedy,))
    except BenchError as failure:
        return Check(False, str(failure), calibration)
    return Check(True, verification.summary, calibration, verification)
