"""The daily check: whether a bench still measures as it did when it was calibrated."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from gaitbench.analysis.errors import Remedy
from gaitbench.analysis.moments.corrections.registration import find_shift
from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.analysis.moments.plane import Image
from gaitbench.calibration.calibrating import latest, note_check
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.indicators import (
    ERROR_INDICATORS,
    error_indicators,
    finite,
    indicators_of,
    limits_of,
    warning_limit,
)
from gaitbench.calibration.landmark import expose_landmark, stored_landmark
from gaitbench.calibration.logbook import LogEntry, enter, read_logbook
from gaitbench.calibration.photometry import TRIAL_GREYS
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.routines.axis import Axis, find_axis
from gaitbench.calibration.routines.linearity import try_camera
from gaitbench.calibration.routines.verification import (
    CheckErrors,
    calibrated_errors,
    error_limit,
    require_accuracy,
)
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.rig import Rig

SPOT_EXPOSURES = 4
"""Averaged, so that the laser's flicker stays well under the changes of light that matter."""

MeasureShapes = Callable[[Rig, Calibration], CheckErrors]
"""Measures check shapes with a calibration, or raises `BenchChanged`."""

_CALIBRATE = Remedy("measure with the bench as it is now", command="calibrate")


@dataclass(frozen=True)
class ErrorTrend:
    """One order's error on the check shapes, as a fraction, and where it is heading."""

    calibrated: float
    earlier: tuple[float, ...]
    """At each earlier check of the same calibration, oldest first."""
    now: float
    limit: float
    heading_for_limit: bool


@dataclass(frozen=True)
class SpotComparison:
    """The reference beams' spot on the camera, at the calibration and now."""

    before: Image = field(repr=False)
    now: Image = field(repr=False)
    light: float
    """As a fraction of the light at the calibration."""
    shift_px: tuple[float, float] | None
    """In columns and rows; None if the spot was not found anywhere on the sensor."""

    def __str__(self) -> str:
        light = f"The light is {max(self.light, 0):.0%} of what it was at the calibration"
        if self.shift_px is None:
            return f"{light}, and the spot was not found."
        cols, rows = self.shift_px
        across, down = "right" if cols > 0 else "left", "down" if rows > 0 else "up"
        moved = f"spot has moved {abs(cols):.1f} px {across} and {abs(rows):.1f} px {down}."
        return f"{light}, and the {moved}" if math.isfinite(self.light) else f"The {moved}"


@dataclass(frozen=True)
class Check:
    """Whether a bench still measures the check shapes rightly. If not, `message` says why."""

    ok: bool
    message: str
    calibration: Calibration | None = None
    verification: RoutineRecord | None = None
    remedies: tuple[Remedy, ...] = ()
    errors: dict[str, ErrorTrend] = field(default_factory=dict)
    """By order. It is empty if the shapes could not be measured at all."""
    spot: SpotComparison | None = None

    @property
    def heading_for_limit(self) -> bool:
        """Whether the check passed, though an error has grown by more than noise explains."""
        return self.ok and any(trend.heading_for_limit for trend in self.errors.values())


def check_with(rig: Rig, profile: Profile, measure: MeasureShapes) -> Check:
    """Check the latest calibration on the shapes that `measure` shows, and log the outcome."""
    if calibration := latest(rig, profile):
        checked = _check(rig, profile, calibration, measure)
    else:
        remedy = Remedy("make one", command="calibrate")
        checked = Check(False, "This bench has no calibration.", remedies=(remedy,))
    enter(_entry(checked, rig.simulated), rig, profile)
    return checked


def _check(rig: Rig, profile: Profile, calibration: Calibration, measure: MeasureShapes) -> Check:
    checked = Check(True, "", calibration)
    try:
        calibration.apply(rig)
        with rig.restoring_state():
            checked = replace(checked, spot=_compare_spot(rig, calibration))
            measured = measure(rig, calibration)
        errors = _trends(measured, calibration, read_logbook(profile, rig))
        checked = replace(checked, verification=RoutineRecord.of(measured), errors=errors)
        require_accuracy(measured, calibration)
    except BenchChanged as change:
        message = f"{change} {_camera_problem(rig)}".rstrip()
        note_check(rig, profile, calibration, failure=message)
        return replace(checked, ok=False, message=message, remedies=(_CALIBRATE,))
    except BenchError as failure:
        return replace(checked, ok=False, message=str(failure))
    note_check(rig, profile, calibration, failure=None)
    checked = replace(checked, message=f"{measured.summary()}.")
    growing = [ORDER_NAMES[order].lower() for order, e in errors.items() if e.heading_for_limit]
    if growing:
        warning = f"Grown since the calibration, and heading for the limit: {', '.join(growing)}."
        remedy = Remedy("bring the errors down again", command="calibrate")
        return replace(checked, message=f"{checked.message} {warning}", remedies=(remedy,))
    return checked


def _camera_problem(rig: Rig) -> str:
    """Return why the camera itself is the cause of a failure, or nothing if it is not."""
    try:
        try_camera(rig)
    except BenchError as problem:
        return str(problem)
    return ""


def _trends(
    measured: CheckErrors, calibration: Calibration, logbook: list[LogEntry]
) -> dict[str, ErrorTrend]:
    checks = [e.figures for e in logbook if (e.kind, e.calibration) == ("check", calibration.id)]
    trends = {}
    for order, calibrated in calibrated_errors(calibration).items():
        name, now = ERROR_INDICATORS[order], measured.errors[order]
        limit = error_limit(order, calibrated)
        earlier = tuple(figures[name] / 100 for figures in checks if name in figures)
        heading = warning_limit(calibrated, limit) < now <= limit
        trends[order] = ErrorTrend(calibrated, earlier, now, limit, heading)
    return trends


def _compare_spot(rig: Rig, calibration: Calibration) -> SpotComparison:
    before, now = stored_landmark(calibration), expose_landmark(rig, calibration, SPOT_EXPOSURES)
    light = float(np.sum(now) / np.sum(before))
    if shift := find_shift(before, now):
        return SpotComparison(before, now, light, shift)
    with suppress(CalibrationRefused):  # It has gone far, so search the whole sensor.
        was, found = calibration.result(Axis), find_axis(rig, calibration.optics, TRIAL_GREYS)
        # What left the region that is read says nothing of the laser.
        return SpotComparison(before, now, math.nan, (found.col - was.col, found.row - was.row))
    return SpotComparison(before, now, light, None)


def _entry(checked: Check, simulated: bool) -> LogEntry:
    calibration, spot = checked.calibration, checked.spot
    figures = error_indicators({order: trend.now for order, trend in checked.errors.items()})
    if calibration and spot:
        then = dict.fromkeys(("light_percent_per_ms", "axis_col_px", "axis_row_px"), math.nan)
        then |= indicators_of(calibration)
        cols, rows = spot.shift_px or (math.nan, math.nan)
        figures |= {
            "light_percent_per_ms": spot.light * then["light_percent_per_ms"],
            "axis_col_px": then["axis_col_px"] + cols,
            "axis_row_px": then["axis_row_px"] + rows,
        }
    return LogEntry(
        kind="check",
        ok=checked.ok,
        message=f"Passed, with {checked.message}" if checked.ok else checked.message,
        calibration=calibration.id if calibration else None,
        simulated=simulated,
        figures=finite(figures),
        limits=limits_of(calibration) if calibration else {},
    )
