"""Quantities as people write them. Pint converts them here; past this point they are floats."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING, Annotated, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

if TYPE_CHECKING:
    from pint import UnitRegistry

# One number and one unit's name. Pint never sees the number, since it would drop a decimal
# comma, and never an expression, since it would evaluate 9**9**9.
_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:\d{1,20}(?:[.,]\d{0,20})?|[.,]\d{1,20})(?:e[+-]?\d{1,3})?)"
    r"\s*(?P<unit>[a-zμ_]{1,24}|°)?"
)
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_EVERYDAY = {
    "m": {"m": 1.0, "mm": 1e-3, "um": 1e-6, "nm": 1e-9},
    "s": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "h": 3600.0},
    "deg": {"deg": 1.0},
    "W": {"W": 1.0, "mW": 1e-3},
}
"""Starting Pint takes half a second, which most profiles can then do without."""
_LOOKALIKES = str.maketrans("º˚−", "°°-")


class Section(BaseModel):
    """Part of a profile. A field carries its unit in its name, and its YAML key as an alias."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
    )


@cache
def _registry() -> "UnitRegistry":
    from pint import UnitRegistry

    return UnitRegistry()


def _factor(written_unit: str, unit: str) -> float | None:
    """Return how many of `unit` make one `written_unit`, or None if they differ in kind."""
    if written_unit in _EVERYDAY[unit]:
        return _EVERYDAY[unit][written_unit]
    from pint import PintError

    try:
        # Root units tell an angle from a percentage, which dimensions do not.
        written_size, written_root = _registry().get_root_units(written_unit)
        size, root = _registry().get_root_units(unit)
    except (PintError, ValueError):
        return None
    return cast(float, written_size) / cast(float, size) if written_root == root else None


def _parser(unit: str, kind: str, example: str) -> BeforeValidator:
    def parse(written: object) -> float:
        # Nothing on a bench is measured in mega-anything, so `MM` can only be millimetres.
        match = _QUANTITY.fullmatch(str(written).translate(_LOOKALIKES).strip().casefold())
        if not match:
            raise ValueError(f"needs one number and its unit, such as {example}")
        if not match["unit"]:
            raise ValueError(f"needs a unit, as in {example}")
        number = match["number"]
        if THOUSANDS_OR_DECIMAL.fullmatch(number):
            raise ValueError(
                f"is ambiguous: write {number.replace(',', '')} or {number.replace(',', '.')}"
            )
        factor = _factor(re.sub("w$", "W", match["unit"]), unit)
        if factor is None:
            raise ValueError(f"needs a unit of {kind}, as in {example}")
        # Rounded as it will be written, so that a stored profile equals the one that was read.
        value = float(f"{float(number.replace(',', '.')) * factor:.12g}")
        if math.isinf(value):
            raise ValueError("is too large")
        return value

    return BeforeValidator(parse)


def _writer(unit: str) -> PlainSerializer:
    return PlainSerializer(lambda value: f"{value:.12g} {unit}")


Metres = Annotated[float, _parser("m", "length", "632.8 nm or 500 mm"), _writer("m")]
Seconds = Annotated[float, _parser("s", "time", "50 ms"), _writer("s")]
Degrees = Annotated[float, _parser("deg", "angle", "45 deg"), _writer("deg")]
Watts = Annotated[float, _parser("W", "power", "1 mW"), _writer("W")]
