"""Runs routines in order. It stores nothing, so a failure cannot harm the calibration in force."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from gaitbench.analysis.progress import Progress
from gaitbench.calibration.diagnosis.flaws import diagnose
from gaitbench.calibration.diagnosis.survey import survey
from gaitbench.calibration.errors import CalibrationRefused, Unexplained
from gaitbench.calibration.record import FORMAT_VERSION, Calibration, RoutineRecord
from gaitbench.calibration.routine import (
    Rerunnable,
    Routine,
    in_order,
    installed_routines,
    on_demand,
    plan,
)
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.errors import DeviceError, DeviceTimeout
from gaitbench.drivers.rig import Rig

LARGEST_LCOS_PITCH_M = 20e-6
"""Transmissive panels have pixels of 26 µm or more."""
PHASE_PANEL_SYMPTOMS = {
    "too-much-light",
    "polarizer-angle",
    "polarizer-mount",
    "input-polarization",
}


@dataclass(frozen=True)
class Outcome:
    """A new calibration, the one that it follows, and what the routines that ran cost."""

    calibration: Calibration
    previous: Calibration | None
    ran: tuple[str, ...]
    exposures: int
    bench_seconds: float
    record: Path | None = None
    """The file that it was stored in, if it was."""

    def _repr_html_(self) -> str:
        return self.calibration._repr_html_()


def run_routines(
    rig: Rig,
    optics: KnownOptics,
    measurement: Measurement,
    names: Collection[str] = (),
    *,
    previous: Calibration | None = None,
    routines: Sequence[Routine] | None = None,
    version: int = FORMAT_VERSION,
    progress: Progress | None = None,
    on_start: Callable[[str], None] | None = None,
    on_result: Callable[[RoutineRecord], None] | None = None,
) -> Outcome:
    """Run all routines, or those that `plan` finds for `names`, and apply the outcome to the rig.

    The results of other routines carry over from `previous`. On any failure the LCD is blanked,
    and the camera's settings and a motorised polarizer go back to where they were.

    A replay passes the `version` of the record that was being made. Routines find it in `earlier`,
    and leave out the exposures that they did not take then.
    """
    routines = installed_routines(rig.kind) if routines is None else in_order(routines)
    due = [routine.name for routine in plan(routines, names, previous)]
    kept = _still_valid(previous, due, [r.name for r in routines if not on_demand(r)])
    calibration = Calibration.empty(rig, optics).model_copy(update={"version": version})
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    start_deg = rig.angle_deg() if rig.motion == "motor" else None
    try:
        # The matrices are small: threads would only spin.
        with rig.restoring_state(), threadpool_limits(1, "blas"):
            for routine in routines:
                if routine.name in kept:
                    calibration = calibration.with_entry(kept.pop(routine.name))
                    continue
                if routine.name not in due:
                    continue
                if progress:
                    progress(f"Calibrating: {routine.name}", due.index(routine.name), len(due))
                if on_start:
                    on_start(routine.name)
                last = None if routine.name in names else previous
                try:
                    entry = _run(routine, rig, measurement, calibration, last)
                except CalibrationRefused as refusal:
                    if isinstance(refusal, Unexplained) and calibration.entry("lcd"):
                        _explain(refusal, rig, calibration)
                    _suggest_phase_panel(refusal, calibration)
                    refusal.amend(before=f"Calibration stopped at `{routine.name}`.")
                    raise
                calibration = calibration.with_entry(entry)
                if on_result:
                    on_result(entry)
    except BaseException as failure:
        # A stage that has stuck would only run into its deadline again.
        if start_deg is not None and not isinstance(failure, DeviceTimeout):
            with suppress(DeviceError):  # The first failure is the one to report.
                rig.rotate_to(start_deg)
        raise
    for entry in kept.values():  # Their routines are no longer installed.
        calibration = calibration.with_entry(entry)
    calibration.apply(rig)
    exposures, seconds = rig.exposure_count - first_exposure, rig.clock.now_s() - start_s
    return Outcome(calibration, previous, tuple(due), exposures, seconds)


def _still_valid(
    previous: Calibration | None, due: Collection[str], installed: Collection[str]
) -> dict[str, RoutineRecord]:
    """Return the entries that rest on nothing that is about to be measured again."""
    stale, kept = set(due), {}
    for entry in previous.entries if previous else ():
        # What an installed routine needs today is in `due` already.
        if entry.routine in stale or (entry.routine not in installed and stale & {*entry.needs}):
            stale.add(entry.routine)
        else:
            kept[entry.routine] = entry
    return kept


def _run(
    routine: Routine,
    rig: Rig,
    measurement: Measurement,
    earlier: Calibration,
    previous: Calibration | None,
) -> RoutineRecord:
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    earlier.apply(rig)
    with rig.restoring_state():
        if previous and previous.entry(routine.name) and isinstance(routine, Rerunnable):
            last = previous.model_copy(update={"version": earlier.version})
            result = routine.rerun(rig, earlier.optics, measurement, last)
        else:
            result = routine.run(rig, earlier.optics, measurement, earlier)
    if result.routine != routine.name:
        raise TypeError(f"Routine `{routine.name}` returned a result of `{result.routine}`.")
    exposures, seconds = rig.exposure_count - first_exposure, rig.clock.now_s() - start_s
    return RoutineRecord.of(result, tuple(routine.needs), exposures, seconds)


def _suggest_phase_panel(refusal: CalibrationRefused, earlier: Calibration) -> None:
    """A phase panel's bench has far more light than an LCD's, and no angle gives it contrast."""
    pitch_m = earlier.optics.slm_pitch_m
    early = earlier.kind == "amplitude" and earlier.entry("lcd") is None
    if early and pitch_m <= LARGEST_LCOS_PITCH_M and PHASE_PANEL_SYMPTOMS & {*refusal.causes}:
        refusal.amend(
            before=f"With pixels of {1e6 * pitch_m:g} µm this is probably a phase-only panel "
            "(LCoS), though the profile says `slm.kind: amplitude`. If so, set `slm.kind: phase`."
        )
        refusal.causes = ("phase-panel", *refusal.causes)


def _explain(
    refusal: CalibrationRefused,
    rig: Rig,
    earlier: Calibration,
) -> None:
    """Survey the bench, and add what that finds to a refusal."""
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    try:
        found = survey(rig, earlier)
    except CalibrationRefused as another:
        findings, causes = str(another), list(another.causes)
    else:
        findings, causes = diagnose(found)
        exposures, seconds = rig.exposure_count - first_exposure, rig.clock.now_s() - start_s
        refusal.survey = RoutineRecord.of(found, (), exposures, seconds)
    refusal.amend(after=findings)
    refusal.causes = (*causes, *refusal.causes)
