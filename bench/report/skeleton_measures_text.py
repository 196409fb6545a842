"""The measures of a walk, or of a study, in words and tables."""

import math
from collections import Counter
from collections.abc import Sequence

from gaitbench.analysis.errors import remedies_of
from gaitbench.analysis.skeleton.joints import SIDES
from gaitbench.analysis.skeleton.kinematics.measures import MEASURES, GaitMeasures
from gaitbench.analysis.skeleton.kinematics.trials import Trial
from gaitbench.bench.report.remedies import advising
from gaitbench.bench.report.skeleton_account import Account, Listing

ANGLE_TITLES = {
    "hip_flexion": "Hip flexion",
    "thigh_angle": "Thigh angle from upright",
    "knee_flexion": "Knee flexion",
    "ankle_dorsiflexion": "Ankle dorsiflexion",
}
MOST_LISTED = 200  # Strides. The CSV file and the JSON hold them all.
_MEASURES = {
    "cadence_per_min": ("Cadence (steps/min)", 1),
    "speed_m_s": ("Speed (m/s)", 2),
    "stride_time_s": ("Stride time (s)", 2),
    "step_time_s": ("Step time (s)", 2),
    "stride_length_m": ("Stride length (m)", 2),
    "step_length_m": ("Step length (m)", 2),
    "step_width_m": ("Step width (m)", 2),
    "stance_percent": ("Stance (%)", 1),
    "double_support_percent": ("Double support (%)", 1),
}


def of_measures(measures: GaitMeasures) -> Account:
    """Put a walk's measures in tables: the summary, the angles, each stride and those left out."""
    notes = [*_missing(measures), *measures.notes]
    if measures.clock_offset_s:
        notes.append(
            f"Times count from the first frame. Add {measures.clock_offset_s:.3f} s for the "
            "laboratory's clock."
        )
    if max(len(measures.strides), len(measures.left_out)) > MOST_LISTED:
        notes.append(f"Only the first {MOST_LISTED} strides are listed here. The CSV file has all.")
    notes.append(str(measures.faults))
    left_out = Listing(
        "Strides left out", ("Side", "Why", "From (s)", "To (s)"), _left_out(measures), 2
    )
    if not measures.strides:
        return Account("No stride could be measured.", _filled(left_out), notes)
    left, right = (len(measures.values("stride_time_s", side)) for side in SIDES)
    headline = (
        f"{left + right} stride{'s' * (left + right > 1)} ({left} left, {right} right)"
        + ", on a treadmill or a moving origin" * measures.treadmill
        + ", by the laboratory's events" * (measures.events == "stored")
        + f"; {len(measures.left_out)} more left out" * bool(measures.left_out)
    )
    listings = _filled(_summary(measures), _angles(measures), _strides(measures), left_out)
    return Account(f"{headline}.", listings, notes)


def of_trials(trials: Sequence[Trial]) -> Account:
    """Put a study's chief means in a table, and list what could not be measured."""
    shown = {
        "speed_m_s": "Speed (m/s)",
        "cadence_per_min": "Steps/min",
        "step_length_m": "Step (m)",
        "stance_percent": "Stance (%)",
    }
    rows, left_out, notes = [], [], []
    assumed: Counter[str] = Counter()
    for trial, name in zip(trials, _names(trials), strict=True):
        if trial.error:
            notes.append(advising(str(trial.error), remedies_of(trial.error)))
        if measures := trial.measures:
            summary = measures.summary
            for side in SIDES:
                means = (_number(getattr(summary[n], side), _MEASURES[n][1]) for n in shown)
                rows.append((name, side, str(len(measures.values("stride_time_s", side))), *means))
            left_out += [(name, *row) for row in _left_out(measures)]
            notes += [f"{name}: {note}" for note in _missing(measures)]
            assumed.update(measures.notes)
    notes += [
        f"{count} of {len(trials)} recordings: {note}" for note, count in assumed.most_common(5)
    ]
    header = ("Recording", "Side", "Strides", *shown.values())
    measured = sum(bool(trial.measures and trial.measures.strides) for trial in trials)
    return Account(
        f"{measured} of {len(trials)} recordings gave strides.",
        _filled(
            Listing("Means", header, rows, 2),
            Listing(
                "Strides left out", ("Recording", "Side", "Why", "From (s)", "To (s)"), left_out, 3
            ),
        ),
        notes,
    )


def _names(trials: Sequence[Trial]) -> list[str]:
    """Subject and trial, or where those do not tell recordings apart, the folder and the file."""
    names = [" ".join(filter(None, (t.subject, t.condition, t.trial))) for t in trials]
    if len(set(names)) == len(names):
        return names
    return ["/".join(trial.file.parts[-2:]) for trial in trials]


def _missing(measures: GaitMeasures) -> list[str]:
    return [advising(" ".join(measures.missing), measures.remedies)] if measures.missing else []


def _filled(*listings: Listing) -> list[Listing]:
    return [listing for listing in listings if listing.rows]


def _summary(measures: GaitMeasures) -> Listing:
    summary = measures.summary
    rows = [
        (
            title,
            *(_number(value, digits) for value in summary[name][:3]),
            *(_number(value, 1) for value in summary[name][3:]),
        )
        for name, (title, digits) in _MEASURES.items()
    ]
    header = ("Measure", "Mean", "Left", "Right", "Asymmetry (%)", "Variability (%)")
    return Listing("Measures", header, rows)


def _angles(measures: GaitMeasures) -> Listing:
    summary = measures.angle_summary
    kinds = {"max": "highest", "min": "lowest", "range": "range"}
    titles = {
        f"{angle}_{kind}_deg": f"{title}, {word}"
        for angle, title in ANGLE_TITLES.items()
        for kind, word in kinds.items()
        if angle != "thigh_angle" or math.isnan(summary["hip_flexion_max_deg"].mean)
    } | {"foot_strike_angle_deg": "Sole at the strike (toe down is negative)"}
    rows = [
        (title, *(_number(value, 1) for value in summary[name][:3]))
        for name, title in titles.items()
        if not math.isnan(summary[name].mean)
    ]
    return Listing("Angles", ("Angle (degrees)", "Mean", "Left", "Right"), rows)


def _strides(measures: GaitMeasures) -> Listing:
    shown = MEASURES[2:]
    rows = [
        (s.side, f"{s.start_s:.2f}", *(_number(getattr(s, n), _MEASURES[n][1]) for n in shown))
        for s in measures.strides[:MOST_LISTED]
    ]
    return Listing("Strides", ("Side", "Strike (s)", *(_MEASURES[n][0] for n in shown)), rows)


def _left_out(measures: GaitMeasures) -> list[tuple[str, ...]]:
    strides = measures.left_out[:MOST_LISTED]
    return [(s.side, s.reason, f"{s.start_s:.2f}", f"{s.end_s:.2f}") for s in strides]


def _number(value: float, digits: int) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}f}"
