"""The calibration record: every routine's result, in one versioned JSON document."""

import html
import secrets
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.calibration.result import Frozen, Plot, Reading, Result, RigSettings
from gaitbench.config.profile import KnownOptics, ModulatorKind
from gaitbench.drivers.protocols import USUAL_REFRESH_HZ
from gaitbench.drivers.rig import Rig

FORMAT_VERSION = 3
"""Each version has only added fields. Their defaults are the migration: they say what was true of
every bench before the field existed."""

ResultT = TypeVar("ResultT", bound=Result)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class RoutineRecord(Frozen):
    """One routine's result as plain data, which can be shown and applied without that routine."""

    routine: str
    needs: tuple[str, ...] = ()
    summary: str
    readings: tuple[Reading, ...]
    plots: tuple[Plot, ...]
    settings: RigSettings
    values: dict[str, Any]
    taken_at: datetime = Field(default_factory=_now)
    exposures: int = 0
    bench_seconds: float = 0.0

    def __repr__(self) -> str:
        return f"<{self.routine}: {self.summary}>"

    __str__ = __repr__

    @classmethod
    def of(
        cls,
        result: Result,
        needs: tuple[str, ...] = (),
        exposures: int = 0,
        bench_seconds: float = 0.0,
    ) -> Self:
        """Return a result as plain data, with what it cost."""
        return cls(
            routine=result.routine,
            needs=needs,
            summary=result.summary(),
            readings=tuple(result.readings()),
            plots=tuple(result.plots()),
            settings=result.settings(),
            values=from_json(result.model_dump_json()),
            exposures=exposures,
            bench_seconds=bench_seconds,
        )


class _Header(BaseModel):
    format: Literal["gaitbench-calibration"]
    version: int


class Calibration(Frozen):
    """A bench's calibration: the result of each routine, in the order in which they ran."""

    format: Literal["gaitbench-calibration"] = "gaitbench-calibration"
    version: int = FORMAT_VERSION
    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    created_at: datetime = Field(default_factory=_now)
    serials: dict[str, str]
    simulated: bool
    optics: KnownOptics
    kind: ModulatorKind = "amplitude"
    refresh_hz: float = Field(default=USUAL_REFRESH_HZ, gt=0)
    entries: tuple[RoutineRecord, ...] = ()

    def __hash__(self) -> int:
        return hash(self.id)  # Its megabytes need not be written out for that.

    def __repr__(self) -> str:
        return f"<{self._title}, with {len(self.entries)} results>"

    def __str__(self) -> str:
        return "\n".join([self._title, *(f"{e.routine}: {e.summary}" for e in self.entries)])

    def _repr_html_(self) -> str:
        cells = ((html.escape(e.routine), html.escape(e.summary)) for e in self.entries)
        rows = "".join(f"<tr><th>{name}</th><td>{line}</td></tr>" for name, line in cells)
        return f"<table><caption>{html.escape(self._title)}</caption>{rows}</table>"

    @property
    def _title(self) -> str:
        bench = "a simulated bench" if self.simulated else "a bench"
        return f"Calibration {self.id} of {bench}, {self.created_at:%Y-%m-%d %H:%M} UTC"

    @classmethod
    def empty(cls, rig: Rig, optics: KnownOptics) -> Self:
        """Return a calibration of this rig that has no results yet."""
        serials = {role: info.serial for role, info in rig.devices.items()}
        return cls(
            serials=serials,
            simulated=rig.simulated,
            optics=optics,
            kind=rig.kind,
            refresh_hz=rig.refresh_hz,
        )

    def with_entry(self, entry: RoutineRecord) -> Self:
        """Return a copy with one more result at its end."""
        return self.model_copy(update={"entries": (*self.entries, entry)})

    def entry(self, routine: str) -> RoutineRecord | None:
        """Return a routine's record by its name, or None if it has none."""
        return next((entry for entry in self.entries if entry.routine == routine), None)

    def result(self, kind: type[ResultT]) -> ResultT:
        """Return a routine's result by its class, such as `calibration.result(Axis)`."""
        remedy = Remedy("measure it", command=f"calibrate {kind.routine}")
        entry = self.entry(kind.routine)
        if entry is None:
            raise InputError(f"Calibration {self.id} has no result of `{kind.routine}`.", remedy)
        try:
            return kind.model_validate(entry.values)
        except ValidationError as error:
            raise InputError(
                f"The `{kind.routine}` result in calibration {self.id} is damaged, or from "
                "another version of that routine.",
                remedy,
            ) from error

    @property
    def settings(self) -> RigSettings:
        """The rig's settings. Where two routines chose the same one, the later holds."""
        chosen = {k: v for entry in self.entries for k, v in entry.settings if v is not None}
        return RigSettings(**chosen)

    def apply(self, rig: Rig) -> None:
        """Set the angle, levels, settling time, region and exposure, and blank the LCD."""
        self.settings.apply(rig)

    def turn_back(self, rig: Rig) -> bool:
        """Have a hand-turned polarizer set to its angle again. Return whether there is one."""
        angle_deg = self.settings.angle_deg
        if rig.motion != "manual" or angle_deg is None:
            return False
        rig.turn_back(angle_deg)
        return True

    def to_json(self) -> str:
        """Return the record as it is stored. One of an earlier version gains no fields."""
        return self.model_dump_json(exclude_unset=self.version < FORMAT_VERSION)

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "The calibration") -> Self:
        """Read a record. A foreign, truncated or newer one raises `InputError`, naming `source`."""
        try:
            version = _Header.model_validate_json(text).version
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{source} has format version {version}, and this gaitbench reads up to "
                    f"{FORMAT_VERSION}. Upgrade gaitbench."
                )
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"{source} is damaged, or is not a gaitbench calibration.",
                Remedy("make a new one", command="calibrate"),
            ) from error
