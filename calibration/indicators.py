"""The few figures by which a bench's state is followed over time, and the limits on them."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from gaitbench.analysis.moments.corrections.registration import LARGEST_SHIFT_PX
from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.calibration.baselines import LIGHT_RANGE
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.verification import calibrated_errors, error_limit

Limits = tuple[float | None, float | None]

ERROR_INDICATORS = {order: f"{order}_error_percent" for order in ORDER_NAMES}
INDICATORS = {
    **{name: f"{ORDER_NAMES[order]} error (%)" for order, name in ERROR_INDICATORS.items()},
    "light_percent_per_ms": "Light (% of range per ms)",
    "contrast": "Contrast",
    "axis_col_px": "Axis, column (px)",
    "axis_row_px": "Axis, row (px)",
    "defocus_mm": "Defocus (mm)",
    "settling_ms": "Settling time (ms)",
}
"""The title of each figure, by its name in the logbook."""

WARNING_SHARE = 1 / 3
"""How far an error may go from its calibrated value to its limit, before a check warns.

Less would warn of noise: on a steady simulated bench, errors scatter by a tenth of that way.
"""


def indicators_of(calibration: Calibration) -> dict[str, float]:
    """Return those of the `INDICATORS` that a calibration has measured."""

    def value(routine: str, *fields: str) -> float:
        entry = calibration.entry(routine)
        found: Any = entry.values if entry else {}
        with suppress(KeyError, TypeError, ValueError):
            return float(reduce(getitem, fields, found))
        return math.nan

    phase = calibration.kind == "phase"
    spot = ("geometry", "landmark") if phase else ("exposure",)
    figures = {
        **error_indicators(calibrated_errors(calibration)),
        "light_percent_per_ms": 0.1 * value(*spot, "level") / value(*spot, "exposure_s"),
        "contrast": value("lcd", "contrast"),
        "axis_col_px": value("axis", "col"),
        "axis_row_px": value("axis", "row"),
        "defocus_mm": 1e3 * value("wavefront" if phase else "focus", "defocus_m"),
        "settling_ms": 1e3 * value("settling", "settling_s"),
    }
    return finite(figures)


def limits_of(calibration: Calibration) -> dict[str, Limits]:
    """Return the limits beyond which a calibration no longer serves, for figures that have any."""
    figures = indicators_of(calibration)
    most = {
        order: error_limit(order, error) for order, error in calibrated_errors(calibration).items()
    }
    limits: dict[str, Limits] = {name: (None, e) for name, e in error_indicators(most).items()}
    if light := figures.get("light_percent_per_ms"):
        limits["light_percent_per_ms"] = LIGHT_RANGE[0] * light, LIGHT_RANGE[1] * light
    for name in sorted({"axis_col_px", "axis_row_px"} & figures.keys()):
        limits[name] = figures[name] - LARGEST_SHIFT_PX, figures[name] + LARGEST_SHIFT_PX
    if (focus := calibration.entry("focus")) and (limit_m := focus.values.get("limit_m")):
        limits["defocus_mm"] = -1e3 * limit_m, 1e3 * limit_m
    return limits


def error_indicators(errors: Mapping[str, float]) -> dict[str, float]:
    """Name relative errors, given by order, as the logbook does."""
    return finite({ERROR_INDICATORS[order]: 100 * error for order, error in errors.items()})


def warning_limit(calibrated: float, limit: float) -> float:
    """Return the error above which a check says that the bench is heading for its limit."""
    return calibrated + WARNING_SHARE * (limit - calibrated)


def finite(figures: Mapping[str, float]) -> dict[str, float]:
    """Leave out what was not measured."""
    return {name: float(value) for name, value in figures.items() if math.isfinite(value)}
