"""Numbers as an operator reads them."""

import math

from gaitbench.bench.api.calibration import Reading


def duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "3 days"."""
    for unit, size_s, limit in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < limit * size_s:
            return f"{max(seconds, 0) / size_s:.0f} {unit}"
    return f"{seconds / 86400:.0f} days"


def ago(seconds: float) -> str:
    return "just now" if seconds < 90 else f"{duration(seconds)} ago"


def figure(value: float, form: str) -> str:
    """Format a value, or give a dash for one that was not measured."""
    return form.format(value) if math.isfinite(value) else "–"


def with_uncertainty(reading: Reading) -> str:
    if not math.isfinite(reading.value):
        return "not measurable"
    unit = reading.unit if reading.unit in ("°", "%") else f" {reading.unit}"
    if not (reading.sd and math.isfinite(reading.sd)):
        return f"{reading.value:.4g}{unit}"
    decimals = min(max(1 - math.floor(math.log10(reading.sd)), 0), 6)
    return f"{reading.value:.{decimals}f} ± {reading.sd:.{decimals}f}{unit}"
