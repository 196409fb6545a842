"""What a routine returns: frozen values, and the evidence for them in a form anyone can draw."""

import base64
import io
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from tokenize import TokenError
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from gaitbench.drivers.acquirer import angle_between_deg
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig

SAME_ANGLE_DEG = 0.02
"""A polarizer this near its angle is not turned. The extra leak, sin² of it, is 1e-7."""


def _frozen_array(value: object) -> NDArray[Any]:
    if isinstance(value, str):
        npy = io.BytesIO(base64.b64decode(value))
        try:
            value = np.lib.format.read_array(npy, allow_pickle=False)
        except (TokenError, MemoryError) as error:
            raise ValueError("the array's header is damaged") from error
    array = np.array(value)
    if array.dtype.kind not in "biufc":
        raise ValueError("expected an array of numbers")
    array.flags.writeable = False
    return array


def _npy_text(array: NDArray[Any]) -> str:
    npy = io.BytesIO()
    np.lib.format.write_array(npy, array, allow_pickle=False)
    return base64.b64encode(npy.getvalue()).decode()


Array = Annotated[NDArray[Any], PlainValidator(_frozen_array), PlainSerializer(_npy_text)]
"""A read-only array of any numeric type. In JSON it is a `.npy` file in base64."""


class Frozen(BaseModel):
    """An immutable record that refuses unknown keys, and can be stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")

    def __eq__(self, other: object) -> bool:
        """Compare as stored, since `==` cannot decide on arrays or NaN."""
        return type(other) is type(self) and self.model_dump_json() == other.model_dump_json()

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        for name, value in super().__repr_args__():
            is_array = isinstance(value, np.ndarray)
            yield name, f"array of shape {value.shape}" if is_array else value

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Reading(Frozen):
    """A headline number. Reports compare it with the last calibration's, by its name."""

    name: str
    value: float
    sd: float | None = None
    unit: str = ""
    period: float | None = None
    """For an angle: values that differ by this much are the same."""


class Series(Frozen):
    """One set of points, or one line, of a `Sweep`."""

    label: str
    x: Array
    y: Array
    style: Literal["points", "line"] = "points"


class Sweep(Frozen):
    """Measured points and fitted lines on one pair of axes. `marks` are chosen values of x."""

    kind: Literal["sweep"] = "sweep"
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    marks: dict[str, float] = {}
    log_y: bool = False
    caption: str = Field(default="", repr=False)
    """Says what the plot shows, and what it looks like on a good bench."""


class Map(Frozen):
    """An image `[row, col]`, in which NaN is not measured. Keep it small: it is stored."""

    kind: Literal["map"] = "map"
    title: str
    label: str
    values: Array
    extent: tuple[float, float, float, float] | None = None
    """The left, right, bottom and top edges, in `axes_unit`."""
    axes_unit: str = "pixels"
    signed: bool = False
    caption: str = Field(default="", repr=False)
    """Says what the image shows, and what it looks like on a good bench."""


Plot = Annotated[Sweep | Map, Field(discriminator="kind")]


class RigSettings(Frozen):
    """What a result asks of the rig from then on. None leaves a setting as it is."""

    angle_deg: float | None = None
    dark_level: int | None = Field(default=None, ge=0, le=255)
    lit_level: int | None = Field(default=None, ge=0, le=255)
    settling_s: float | None = Field(default=None, ge=0)
    region: Region | None = None
    exposure_s: float | None = Field(default=None, gt=0)

    def apply(self, rig: Rig) -> None:
        """Set them, and blank the LCD."""
        if self.dark_level is not None:
            rig.dark_level = self.dark_level
        if self.lit_level is not None:
            rig.lit_level = self.lit_level
        if self.settling_s is not None:
            rig.settling_s = self.settling_s
        rig.blank()
        if self.region is not None:
            rig.set_region(self.region)
        if self.exposure_s is not None:
            rig.set_exposure(self.exposure_s)
            rig.exposure_chosen = False
        angle_deg = self.angle_deg
        # Negated, because a hand-turned polarizer's angle is NaN until it has been set.
        if (
            angle_deg is not None
            and not angle_between_deg(rig.angle_deg(), angle_deg) <= SAME_ANGLE_DEG
        ):
            rig.rotate_to(angle_deg)


class Result(Frozen):
    """The base of every routine's result. Its fields hold values, uncertainties and residuals."""

    routine: ClassVar[str]
    """The name of the routine that returns it."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary()}>"

    __str__ = __repr__

    @abstractmethod
    def summary(self) -> str:
        """Return one line for the operator."""

    def readings(self) -> Sequence[Reading]:
        """Return the headline numbers, which reports and the logbook follow over time."""
        return ()

    def plots(self) -> Sequence[Plot]:
        """Return the evidence, as plots that a report or the console can draw."""
        return ()

    def settings(self) -> RigSettings:
        """Return what the rig should use from now on."""
        return RigSettings()
