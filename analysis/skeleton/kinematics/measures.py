"""Spatial and temporal measures of a walk, for each stride and in summary. They need no model."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy, remedies_of
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import SIDES, lengths
from gaitbench.analysis.skeleton.kinematics.angles import JOINT_ANGLES, foot_pitch, joint_angles
from gaitbench.analysis.skeleton.kinematics.gait import EventSource, Gait, Selection
from gaitbench.analysis.skeleton.kinematics.strides import Cycle, LeftOut
from gaitbench.analysis.skeleton.recording import IMAGE_UNIT, METRES_PER_UNIT, Recording, unit_of

FEWEST_FOR_VARIABILITY = 3  # Strides of one side.
# A left and a right step make a stride. If their means miss it by this share, they come from
# unlike strides and their difference is no asymmetry. A lower limit would blank more short walks.
STEPS_ADD_UP = 0.15
CURVE_PHASES = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Stride:
    """From one strike of a foot to its next. Its step is the one that ends it.

    `double_support_percent` counts both of the stride's periods on two feet.
    `foot_strike_angle_deg` is the sole's slope as it lands: positive for a heel strike, and
    negative for a toe strike.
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
    foot_strike_angle_deg: float
    hip_flexion_max_deg: float
    hip_flexion_min_deg: float
    hip_flexion_range_deg: float
    knee_flexion_max_deg: float
    knee_flexion_min_deg: float
    knee_flexion_range_deg: float
    ankle_dorsiflexion_max_deg: float
    ankle_dorsiflexion_min_deg: float
    ankle_dorsiflexion_range_deg: float
    thigh_angle_max_deg: float
    thigh_angle_min_deg: float
    thigh_angle_range_deg: float


MEASURES = tuple(each.name for each in fields(Stride)[4:] if not each.name.endswith("_deg"))
ANGLE_MEASURES = tuple(each.name for each in fields(Stride) if each.name.endswith("_deg"))


class MeasureSummary(NamedTuple):
    """One measure over the strides. `mean` weighs the sides equally.

    `asymmetry_percent` is right less left, over their mean. `variability_percent` is the standard
    deviation within a side, over the mean. Both are NaN for an angle whose zero is a convention.
    """

    mean: float
    left: float
    right: float
    asymmetry_percent: float
    variability_percent: float


@dataclass(frozen=True)
class GaitMeasures:
    """Events by side, in seconds from the first frame, and the strides between them.

    What the recording cannot give is NaN, and `missing` says why. `notes` say what was assumed.
    `angles_deg[side][angle]` is the mean cycle in 101 points, or None. Adding `clock_offset_s` to
    a time puts it on the laboratory's clock.
    """

    heel_strikes_s: dict[str, list[float]]
    toe_offs_s: dict[str, list[float]]
    strides: list[Stride]
    left_out: list[LeftOut]
    angles_deg: dict[str, dict[str, list[float] | None]]
    events: EventSource
    clock_offset_s: float
    treadmill: bool
    faults: Faults
    notes: tuple[str, ...]
    missing: list[str]
    remedies: list[Remedy] = field(default_factory=list)

    @property
    def summary(self) -> dict[str, MeasureSummary]:
        """The means, asymmetry and variability of each of `MEASURES`."""
        return {name: _summarised(self, name) for name in MEASURES}

    @property
    def angle_summary(self) -> dict[str, MeasureSummary]:
        """The same for each of `ANGLE_MEASURES`."""
        return {name: _summarised(self, name) for name in ANGLE_MEASURES}

    def values(self, name: str, side: str) -> NDArray[np.float64]:
        """One measure in those strides of a side that have it."""
        values = np.array([getattr(stride, name) for stride in self.strides if stride.side == side])
        return values[np.isfinite(values)]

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


def measure_gait(
    recording: Recording,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    events: EventSource = "detected",
) -> GaitMeasures:
    """Find the events and strides of straight walking, on the ground or on a treadmill.

    `start_s` and `end_s` choose a part, in seconds from the first frame. With `events="stored"`,
    the laboratory's own events in the file are used.
    """
    return measures_of(Gait.of(recording, Selection(start_s, end_s, events)))


def measures_of(gait: Gait) -> GaitMeasures:
    """Measure the strides of a gait that has already been found."""
    recording, metres = gait.recording, np.nan
    missing, remedies, notes = [], [], list(recording.notes)
    if gait.obstacle:
        missing.append(f"Nothing is measured: {gait.obstacle}.")
    else:
        try:
            # Reports repeat the error, and must not tell whose folder the file lay in.
            unit = unit_of("The recording", gait.leg_length, recording.unit)
        except InputError as error:
            remedies = remedies_of(error)
            missing.append(f"Lengths and speed are missing. {error}")
        else:
            metres = METRES_PER_UNIT[unit]
            if not recording.unit:
                notes.append(
                    f"The recording states no unit of length. It was taken to be {unit}, which "
                    f"makes thigh plus shank {gait.leg_length * metres:.2f} m."
                )
        if gait.selection.events == "stored" and not (gait.cycles or gait.left_out):
            missing.append("Its stored events hold no whole stride: no foot strikes twice.")
            remedies.append(Remedy("find the events from the motion", "events", "detected"))
        elif not gait.cycles:
            missing.append("It holds no whole stride of steady, straight walking.")
        if gait.selection.events != "stored" and not {"FootLeft", "FootRight"} <= {
            *recording.joints
        }:
            missing.append(
                "Foot-offs, stance and double support need FootLeft and FootRight (the toes)."
            )
    curves = stride_angles(gait)
    notes += _notes_on_angles(recording, curves) if gait.cycles else []
    strikes, offs = (
        {
            side: [e.time_s for e in gait.events if (e.foot, e.is_strike) == (foot, is_strike)]
            for foot, side in enumerate(SIDES)
        }
        for is_strike in (True, False)
    )
    feet = np.array([cycle.foot for cycle in gait.cycles])
    return GaitMeasures(
        strikes,
        offs,
        [_stride(cycle, metres, own) for cycle, own in zip(gait.cycles, curves, strict=True)],
        gait.left_out,
        {side: _mean_curves(curves[feet == foot]) for foot, side in enumerate(SIDES)},
        gait.selection.events,
        recording.start_s,
        2 * sum(bool(c.passage.belt[c.passage.sample_at(c.end_s)].any()) for c in gait.cycles)
        > len(gait.cycles),
        gait.faults,
        tuple(notes),
        missing,
        remedies,
    )


def stride_angles(gait: Gait) -> NDArray[np.floating]:
    """`[stride, of CURVE_PHASES, of JOINT_ANGLES and then the foot's pitch]`, in degrees."""
    curves = np.full((len(gait.cycles), len(CURVE_PHASES), len(JOINT_ANGLES) + 1), np.nan)
    if gait.recording.unit != IMAGE_UNIT:
        for curve, cycle in zip(curves, gait.cycles, strict=True):
            poses = cycle.poses(CURVE_PHASES)
            curve[:, :-1] = joint_angles(poses, cycle.foot)
            curve[:, -1] = foot_pitch(poses, cycle.foot)
    return curves


def _notes_on_angles(recording: Recording, curves: NDArray[np.floating]) -> list[str]:
    if recording.unit == IMAGE_UNIT:
        return ["Angles are missing, since a picture's axes may have unequal scales."]
    needs = {
        "hip_flexion": "Hip flexion needs markers on the pelvis, seen throughout a stride. The "
        "thigh angle is taken from upright instead.",
        "ankle_dorsiflexion": "The ankle's angle needs heel and toe, seen throughout a stride.",
    }
    known = _mean_curves(curves)
    return [note for angle, note in needs.items() if not known[angle]]


def _mean_curves(curves: NDArray[np.floating]) -> dict[str, list[float] | None]:
    """Each angle's mean over the strides that have all of it."""
    whole = (each[np.isfinite(each).all(axis=1)] for each in np.moveaxis(curves, -1, 0))
    return {
        name: each.mean(axis=0).round(3).tolist() if len(each) else None
        for name, each in zip(JOINT_ANGLES, whole, strict=False)
    }


def _stride(cycle: Cycle, metres: float, curves: NDArray[np.floating]) -> Stride:
    start, middle, end = cycle.footprints
    right, _, up = cycle.axes.T
    ahead = (end - start) / cycle.length
    across = np.cross(ahead, up)
    across *= np.sign(across @ right) * (1 if cycle.foot else -1) / lengths(across)
    duration_s = cycle.duration_s
    on_both_s = (cycle.other_off_s - cycle.start_s, cycle.off_s - cycle.other_strike_s)
    # A foot-off before the other's strike is an error of timing, since this is walking.
    to_percent = np.nan if any(each < 0 for each in on_both_s) else 100 / duration_s
    highest, lowest = curves.max(axis=0), curves.min(axis=0)
    extremes = {"max": highest, "min": lowest, "range": highest - lowest}
    return Stride(
        side=SIDES[cycle.foot],
        start_s=cycle.start_s,
        end_s=cycle.end_s,
        toe_off_s=cycle.off_s,
        cadence_per_min=120 / duration_s,
        speed_m_s=metres * cycle.length / duration_s,
        stride_time_s=duration_s,
        step_time_s=cycle.end_s - cycle.other_strike_s,
        stride_length_m=metres * cycle.length,
        step_length_m=metres * float((end - middle) @ ahead),
        step_width_m=metres * float((end - middle) @ across),
        stance_percent=to_percent * (cycle.off_s - cycle.start_s),
        double_support_percent=to_percent * sum(on_both_s),
        foot_strike_angle_deg=float(curves[0, -1]),
        **{
            f"{angle}_{kind}_deg": float(values[i])
            for i, angle in enumerate(JOINT_ANGLES)
            for kind, values in extremes.items()
        },
    )


def _summarised(measures: GaitMeasures, name: str) -> MeasureSummary:
    sides = [measures.values(name, side) for side in SIDES]
    left, right = (float(values.mean()) if len(values) else np.nan for values in sides)
    mean = (left + right) / 2 if all(map(len, sides)) else float(np.fmax(left, right))
    variances = [values.var(ddof=1) for values in sides if len(values) >= FEWEST_FOR_VARIABILITY]
    spread = float(np.sqrt(np.mean(variances))) if variances else np.nan
    has_true_zero = name in MEASURES or name.endswith("_range_deg")
    percent = 100 / abs(mean) if mean and has_true_zero else np.nan
    asymmetry = (right - left) * percent
    if name in ("step_length_m", "step_time_s"):
        stride = _summarised(measures, name.replace("step", "stride")).mean
        asymmetry = asymmetry if abs(left + right - stride) < STEPS_ADD_UP * stride else np.nan
    return MeasureSummary(mean, left, right, asymmetry, spread * percent)
