"""Gait measures as CSV files: one recording's strides, a study's means, and angle curves."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path

from gaitbench.analysis.files.output import require_distinct, require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.skeleton.joints import SIDES
from gaitbench.analysis.skeleton.kinematics.angles import JOINT_ANGLES
from gaitbench.analysis.skeleton.kinematics.measures import (
    ANGLE_MEASURES,
    CURVE_PHASES,
    MEASURES,
    GaitMeasures,
    MeasureSummary,
    Stride,
)
from gaitbench.analysis.skeleton.kinematics.trials import Trial

_NUMBERS = MEASURES + ANGLE_MEASURES
_LABELS = ("subject", "trial", "side", "condition", "label", "file")


def write_measures(measures: GaitMeasures, out: Path | str, *, force: bool = False) -> None:
    """Write a row for each stride, for each stride left out, and for each part of the summary."""
    rows: list[dict[str, object]] = [{"row": "stride", **vars(s)} for s in measures.strides]
    rows += [{"row": "left_out", **vars(stride)} for stride in measures.left_out]
    summary = measures.summary | measures.angle_summary
    for part in MeasureSummary._fields:
        kind, side = ("mean", part) if part in SIDES else (part, "both")
        rows.append({"row": kind, "side": side} | {n: getattr(summary[n], part) for n in summary})
    _write(out, ["row", *(each.name for each in fields(Stride)), "reason"], rows, force)


def write_trials(trials: Sequence[Trial], out: Path | str, *, force: bool = False) -> None:
    """Write a study's table: a row of means for each recording and side.

    Each mean is followed by its number of strides, under the same name with `_n`.
    """
    require_distinct(Path(out), *(trial.file for trial in trials))
    means = [name + suffix for name in _NUMBERS for suffix in ("", "_n")]
    header = [*_LABELS, "strides", "left_out", *means, "events", "clock_offset_s", "remarks"]
    _write(out, header, (_means(trial, side) for trial in trials for side in SIDES), force)


def write_curves(trials: Sequence[Trial], out: Path | str, *, force: bool = False) -> None:
    """Write the mean joint angles of each recording and side, at each percent of the cycle."""
    require_distinct(Path(out), *(trial.file for trial in trials))
    header = [*_LABELS, "cycle_percent", *(f"{angle}_deg" for angle in JOINT_ANGLES)]
    _write(out, header, (row for t in trials for side in SIDES for row in _curves(t, side)), force)


def _means(trial: Trial, side: str) -> dict[str, object]:
    row = vars(trial) | {"side": side}
    if not (measures := trial.measures):
        return row | {"strides": 0, "remarks": str(trial.error)}
    for name in _NUMBERS:
        values = measures.values(name, side)
        row |= {name: float(values.mean()) if len(values) else None, f"{name}_n": len(values)}
    reasons = Counter(s.reason.partition(":")[0] for s in measures.left_out if s.side == side)
    left_out = (f"{count} left out: {reason}." for reason, count in reasons.items())
    return row | {
        "strides": sum(stride.side == side for stride in measures.strides),
        "left_out": reasons.total(),
        "events": measures.events,
        "clock_offset_s": measures.clock_offset_s,
        "remarks": " ".join([*measures.missing, *left_out]),
    }


def _curves(trial: Trial, side: str) -> Iterator[dict[str, object]]:
    curves = trial.measures.angles_deg[side] if trial.measures else {}
    if known := {f"{angle}_deg": curve for angle, curve in curves.items() if curve}:
        for i, phase in enumerate(CURVE_PHASES):
            angles = {name: curve[i] for name, curve in known.items()}
            yield vars(trial) | {"side": side, "cycle_percent": round(100 * phase)} | angles


def _write(
    out: Path | str, header: list[str], rows: Iterable[dict[str, object]], force: bool
) -> None:
    require_suffix(Path(out), ".csv")
    cells = (map(row.get, header) for row in rows)
    rounded = ([round(x, 4) if isinstance(x, float) else x for x in row] for row in cells)
    write_table(Path(out), header, rounded, force=force, private=True)
