"""The options by which every `gaitbench skeleton` command reads recordings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

JointMap = Annotated[
    Path | None,
    Option("--joint-map", metavar="FILE", help="A table of joints and the files' names for them."),
]
Unit = Annotated[
    Literal["m", "cm", "mm", "in"] | None,
    Option("--unit", help="The coordinates' unit.  [default: as stated, or judged by the legs]"),
]
Scale = Annotated[
    float | None, Option("--scale-m", "--scale", help="The metres in one unit of the coordinates.")
]
LegLength = Annotated[
    float | None,
    Option(
        "--leg-length-m", "--leg-length", help="Scale by the walker's thigh plus shank, in metres."
    ),
]


def reading_options(*values: object) -> dict[str, Any]:
    """The keywords of `read_recording`, from the options' values in the order of their names."""
    return dict(zip(("joint_map", "fps", "unit", "scale_m", "leg_length_m"), values, strict=False))
