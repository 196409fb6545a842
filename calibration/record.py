"""The calibration record: every routine's result, in one versioned JSON document."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.calibration.result import Frozen, Plot, Reading, Result, RigSettings
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig, angle_between_deg

FORMAT_VERSION = 2
SAME_ANGLE_DEG = 0.02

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

    @classmethod
    def of(
        cls,
        result: Result,
        needs: tuple[str, ...] = (),
        exposures: int = 0,
        bench_seconds: float = 0.0,
    ) -> Self:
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
    """What is known of one bench. Entries are in the order in which they build on each other."""

    format: Literal["gaitbench-calibration"] = "gaitbench-calibration"
    version: int = FORMAT_VERSION
    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    created_at: datetime = Field(default_factory=_now)
    serials: dict[str, str]
    simulated: bool
    optics: KnownOptics
    entries: tuple[RoutineRecord, ...] = ()

    @classmethod
    def empty(cls, rig: Rig, optics: KnownOptics) -> Self:
        serials = {role: info.serial for role, info in rig.devices.items()}
        return cls(serials=serials, simulated=rig.simulated, optics=optics)

    def with_entry(self, entry: RoutineRecord) -> Self:
        return self.model_copy(update={"entries": (*self.entries, entry)})

    def entry(self, routine: str) -> RoutineRecord | None:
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
        chosen = self.settings
        if chosen.dark_level is not None:
            rig.dark_level = chosen.dark_level
        if chosen.lit_level is not None:
            rig.lit_level = chosen.lit_level
        if chosen.settling_s is not None:
            rig.settling_s = chosen.settling_s
        rig.blank()
        if chosen.region is not None:
            rig.set_region(chosen.region)
        if chosen.exposure_s is not None:
            rig.set_exposure(chosen.exposure_s)
            rig.exposure_chosen = False
        if chosen.angle_deg is not None and not _is_at(rig, chosen.angle_deg):
            rig.rotate_to(chosen.angle_deg)

    def turn_back(self, rig: Rig) -> bool:
        """Have a hand-turned polarizer set to its angle again. Return whether there is one."""
        angle_deg = self.settings.angle_deg
        if rig.polarizer.motion != "manual" or angle_deg is None:
            return False
        rig.turn_back(angle_deg)
        return True

    def to_json(self) -> str:
        return self.model_dump_json()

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


def _is_at(rig: Rig, angle_deg: float) -> bool:
    return angle_between_deg(rig.angle_deg(), angle_deg) <= SAME_ANGLE_DEG
