"""Quantities as people write them. Pint parses them here; past this point they are floats."""

from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

if TYPE_CHECKING:
    from pint import UnitRegistry


class Section(BaseModel):
    """Part of a profile. A field carries its unit in its name, and its YAML key as an alias."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True
    )


@cache
def _registry() -> "UnitRegistry":
    from pint import UnitRegistry

    return UnitRegistry()


def _parser(unit: str) -> BeforeValidator:
    def parse(written: object) -> float:
        return float(_registry().Quantity(str(written)).m_as(unit))

    return BeforeValidator(parse)


def _writer(unit: str) -> PlainSerializer:
    return PlainSerializer(lambda value: f"{value:.12g} {unit}")


Metres = Annotated[float, _parser("m"), _writer("m")]
Seconds = Annotated[float, _parser("s"), _writer("s")]
Degrees = Annotated[float, _parser("deg"), _writer("deg")]
Watts = Annotated[float, _parser("W"), _writer("W")]
