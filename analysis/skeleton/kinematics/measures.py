"""Spatial and temporal measures of a walk, for each stride and in summary. They need no model."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitbench.analysis.errors import InputError, Remedy, remedies_of
from gaitbench.analysis.files.output import require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.skeleton.cleaning import RATE_HZ, Faults
from gaitbench.analysis.skeleton.joints import LEGS, lengths
from gaitbench.analysis.skeleton.kinematics.events import SIDES, Gait, Passage, Swing
from gaitbench.analysis.skeleton.kinematics.walking import SHORTEST, other_than_walking
from gaitbench.analysis.skeleton.recording import METRES_PER_UNIT, Recording, unit_of

SHORTEST_STRIDE_S, LONGEST_STRIDE_S = 0.5, 4.0
FEWEST_FOR_VARIABILITY = 3  # Strides of one side.


@dataclass(frozen=True)
class Stride:
    """From one strike of a foot to its next. Its step is the one that ends it.

    `double_support_percent` counts both of the stride's periods on two feet.
    """

    side: str
    start_s: float
    end_s: float
    toe_off_s: float
    cadence_per_min: float
    speed_m_s: float
    stride_time_s: float
    step_time_s: float
    stride_length_m: float
    step_length_m: float
    step_width_m: float
    stance_percent: float
    double_support_percent: float


MEASURES = tuple(each.name for each in fields(Stride))[4:]


class MeasureSummary(NamedTuple):
    """One measure over the strides. `mean` weighs the sides equally.

    `asymmetry_percent` is right less left, over their mean. `variability_percent` is the standard
    deviation within a side, over the mean.
    """

    mean: float
    left: float
    right: float
    asymmetry_percent: float
    variability_percent: float


@dataclass(frozen=True)
class GaitMeasures:
    """Events by side, in seconds from the first frame, and the strides between them.

    What the recording cannot give is NaN, and `missing` says why. `notes` are the reader's.
    """

    heel_strikes_s: dict[str, list[float]]
    toe_offs_s: dict[str, list[float]]
    strides: list[Stride]
    treadmill: bool
    faults: Faults
    notes: tuple[str, ...]
    missing: list[str]
    remedies: list[Remedy] = field(default_factory=list)

    @property
    def summary(self) -> dict[str, MeasureSummary]:
        """Each of `MEASURES`."""
        return {name: _summarised(self.strides, name) for name in MEASURES}

    def __repr__(self) -> str:
        means = (f"{name}={each.mean:.3g}" for name, each in self.summary.items())
        return f"GaitMeasures({len(self.strides)} strides, {', '.join(means)})"

    def _repr_html_(self) -> str:
        header = "".join(f"<th>{name}</th>" for name in ("", *MeasureSummary._fields))
        rows = (
            f"<th>{name}</th>" + "".join(f"<td>{value:.4g}</td>" for value in each)
            for name, each in self.summary.items()
        )
        lines = "".join(f"<tr>{row}</tr>" for row in (header, *rows))
        return f"<table><caption>{len(self.strides)} strides</caption>{lines}</table>"


def measure_gait(recording: Recording) -> GaitMeasures:
    """Find the events and strides of straight walking, on the ground or on a treadmill."""
    if lacking := [joint for joint in LEGS if joint not in recording.joints]:
        raise InputError(
            f"{recording.name} has no {', '.join(lacking)}. Measures need both legs.",
            Remedy("name them in a table", "joint_map"),
        )
    walk = Gait.of(recording)
    strikes: dict[str, list[float]] = {side: [] for side in SIDES}
    offs: dict[str, list[float]] = {side: [] for side in SIDES}
    if cause := _unmeasurable(walk):
        return GaitMeasures(
            strikes,
            offs,
            [],
            False,
            walk.faults,
            recording.notes,
            [f"Nothing is measured: {cause}."],
        )
    missing, remedies, notes = [], [], recording.notes
    try:
        # Reports repeat the error, and must not tell whose folder the file lay in.
        unit = unit_of("The recording", walk.leg_length, recording.unit)
        metres = METRES_PER_UNIT[unit]
        if not recording.unit:
            notes += (
                f"The recording states no unit of length. It was taken to be {unit}, which makes "
                f"thigh plus shank {walk.leg_length * metres:.2f} m.",
            )
    except InputError as error:
        metres, remedies = np.nan, remedies_of(error)
        missing.append(f"Lengths and speed are missing. {error}")
    for swing in (swing for passage in walk.passages for swing in passage.swings):
        for events, time_s in ((strikes, swing.strike_s), (offs, swing.off_s)):
            if np.isfinite(time_s):
                events[SIDES[swing.foot]].append(time_s)
    strides = [
        _stride(passage, *swings, metres)
        for passage in walk.passages
        for swings in stride_swings(passage)
    ]
    if not strides:
        missing.append("It holds no whole stride of straight walking.")
    if not {"FootLeft", "FootRight"} <= set(recording.joints):
        missing.append(
            "Foot-offs, stance and double support need FootLeft and FootRight (the toes)."
        )
    treadmill = bool(max(walk.passages, key=lambda each: each.walking.sum()).belt.any())
    return GaitMeasures(strikes, offs, strides, treadmill, walk.faults, notes, missing, remedies)


def stride_swings(passage: Passage) -> Iterator[tuple[Swing, Swing, Swing]]:
    """Each three swings in turn whose strikes make a stride."""
    swings = passage.swings
    for first, other, last in zip(swings, swings[1:], swings[2:], strict=False):
        in_turn = first.foot == last.foot != other.foot
        if in_turn and first.strike_s < other.strike_s < last.strike_s:
            during = slice(passage.sample_at(first.strike_s), passage.sample_at(last.strike_s))
            is_human = SHORTEST_STRIDE_S < last.strike_s - first.strike_s < LONGEST_STRIDE_S
            if is_human and passage.walking[during].all():
                yield first, other, last


def write_measures(measures: GaitMeasures, out: Path | str, *, force: bool = False) -> None:
    """Write a CSV file with a row for each stride, and then one for each part of the summary."""
    require_suffix(Path(out), ".csv")
    summary = measures.summary.values()
    rows: list[tuple[object, ...]] = [("stride", *astuple(each)) for each in measures.strides]
    for part, values in zip(MeasureSummary._fields, zip(*summary, strict=True), strict=True):
        kind = ("mean", part) if part in SIDES else (part, "both")
        rows.append((*kind, None, None, None, *values))
    rounded = ([round(x, 4) if isinstance(x, float) else x for x in row] for row in rows)
    header = ["row", *(each.name for each in fields(Stride))]
    write_table(Path(out), header, rounded, force=force, private=True)


def _unmeasurable(walk: Gait) -> str | None:
    if not walk.activities:
        return "no frame holds both legs"
    if walk.clock_froze:
        return "the clock stands still"
    if max(len(activity.doing) for activity in walk.activities) < SHORTEST:
        return f"no unbroken stretch lasts {SHORTEST / RATE_HZ:g} s"
    doing = other_than_walking(walk.activities)
    return doing and f"the subject mostly {doing}"


def _stride(passage: Passage, first: Swing, other: Swing, last: Swing, metres: float) -> Stride:
    start, middle, end = map(passage.footprint, (first, other, last))
    right, _, up = passage.axes[passage.sample_at(other.strike_s)].T
    length = float(lengths(end - start))
    ahead = (end - start) / length
    across = np.cross(ahead, up)
    across *= np.sign(across @ right) * (1 if last.foot else -1) / lengths(across)
    duration_s = last.strike_s - first.strike_s
    on_both_s = (other.off_s - first.strike_s, last.off_s - other.strike_s)
    # A foot-off before the other's strike is an error of timing, since this is walking.
    off_s = np.nan if any(each < 0 for each in on_both_s) else last.off_s
    return Stride(
        side=SIDES[last.foot],
        start_s=first.strike_s,
        end_s=last.strike_s,
        toe_off_s=last.off_s,
        cadence_per_min=120 / duration_s,
        speed_m_s=metres * length / duration_s,
        stride_time_s=duration_s,
        step_time_s=last.strike_s - other.strike_s,
        stride_length_m=metres * length,
        step_length_m=metres * float((end - middle) @ ahead),
        step_width_m=metres * float((end - middle) @ across),
        stance_percent=100 * (off_s - first.strike_s) / duration_s,
        double_support_percent=100 * sum(on_both_s) / duration_s if min(on_both_s) >= 0 else np.nan,
    )


def _summarised(strides: list[Stride], name: str) -> MeasureSummary:
    every = (np.array([getattr(s, name) for s in strides if s.side == side]) for side in SIDES)
    sides = [values[np.isfinite(values)] for values in every]
    left, right = (float(values.mean()) if len(values) else np.nan for values in sides)
    mean = (left + right) / 2 if all(map(len, sides)) else float(np.fmax(left, right))
    variances = [values.var(ddof=1) for values in sides if len(values) >= FEWEST_FOR_VARIABILITY]
    spread = float(np.sqrt(np.mean(variances))) if variances else np.nan
    percent = 100 / abs(mean) if mean else np.nan
    return MeasureSummary(mean, left, right, (right - left) * percent, spread * percent)
