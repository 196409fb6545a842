"""A walk's measures in words and tables."""

import math

from gaitbench.analysis.skeleton.kinematics.measures import MEASURES, GaitMeasures
from gaitbench.bench.report.remedies import advising
from gaitbench.bench.report.skeleton_account import Account, Listing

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
    """The summary of a walk's measures, and each stride's."""
    summary, strides = measures.summary, measures.strides
    notes = [advising(" ".join(measures.missing), measures.remedies)] if measures.missing else []
    notes += measures.notes
    if not strides:
        return Account("No stride could be measured.", [], [*notes, str(measures.faults)])
    summed = [
        (
            title,
            *(_number(value, digits) for value in summary[name][:3]),
            *(_number(value, 1) for value in summary[name][3:]),
        )
        for name, (title, digits) in _MEASURES.items()
    ]
    shown = MEASURES[2:]
    each = [
        (s.side, f"{s.start_s:.2f}", *(_number(getattr(s, n), _MEASURES[n][1]) for n in shown))
        for s in strides
    ]
    header = ("Measure", "Mean", "Left", "Right", "Asymmetry (%)", "Variability (%)")
    return Account(
        f"{len(strides)} strides{', on a treadmill or a moving origin' * measures.treadmill}.",
        [
            Listing("Measures", header, summed),
            Listing("Strides", ("Side", "Strike (s)", *(_MEASURES[n][0] for n in shown)), each),
        ],
        [*notes, str(measures.faults)],
    )


def _number(value: float, digits: int) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}f}"
