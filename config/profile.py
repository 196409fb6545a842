"""The schema of a bench profile."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StringConstraints,
    ValidationInfo,
    field_validator,
)

from gaitbench.config.errors import ProfileError
from gaitbench.config.measurement import Measurement
from gaitbench.config.origins import Origins
from gaitbench.config.sim import Simulation
from gaitbench.config.units import Metres, Seconds, Section

VERSION = 1

Role = Literal["slm", "polarizer", "camera"]
ROLES: tuple[Role, ...] = get_args(Role)
ModulatorKind = Literal["amplitude", "phase"]


def _between(low: float, high: float, words: str) -> AfterValidator:
    """Catch a slip of the unit, such as `32 mm` for `32 µm`."""

    def check(value: float) -> float:
        if not low <= value <= high:
            raise ValueError(f"should be between {words}")
        return value

    return AfterValidator(check)


Wavelength = Annotated[Metres, _between(100e-9, 20e-6, "100 nm and 20 µm")]
FocalLength = Annotated[Metres, _between(5e-3, 20, "5 mm and 20 m")]
Pitch = Annotated[Metres, _between(0.5e-6, 1e-3, "0.5 µm and 1 mm")]
SettlingSeconds = Annotated[Seconds, _between(0, 30, "0 s and 30 s")]


class OpticsSection(Section):
    wavelength_m: Wavelength = Field(alias="wavelength")
    focal_length_m: FocalLength = Field(alias="focal_length")


class DeviceSection(Section):
    """Names a driver. Keys that are not declared here are that driver's own."""

    model_config = ConfigDict(extra="allow")

    driver: Annotated[str, StringConstraints(to_lower=True)]


class SlmSection(DeviceSection):
    kind: ModulatorKind = "amplitude"
    """What a grey level changes. It decides which routines calibrate the bench."""
    pitch_m: Pitch = Field(alias="pitch")
    settling_s: SettlingSeconds | None = Field(None, alias="settling")
    """Overrides the calibrated wait between showing a pattern and exposing."""


class CameraSection(DeviceSection):
    pitch_m: Pitch = Field(alias="pitch")


@dataclass(frozen=True)
class KnownOptics:
    """All that calibration may know of a bench before it measures."""

    wavelength_m: float
    focal_length_m: float
    slm_pitch_m: float
    camera_pitch_m: float

    @property
    def frequency_step(self) -> float:
        """Cycles per LCD pixel that one camera pixel spans."""
        return self.slm_pitch_m * self.camera_pitch_m / (self.wavelength_m * self.focal_length_m)


class Profile(Section):
    """One bench: its optics, its devices and how it measures."""

    version: int = VERSION
    optics: OpticsSection
    slm: SlmSection
    polarizer: DeviceSection | None = Field(None, validate_default=True)
    """A bench with a phase panel needs none."""
    camera: CameraSection
    measurement: Measurement = Field(default_factory=Measurement.model_construct)
    sim: Simulation = Field(default_factory=Simulation.model_construct)
    _origins: Origins = PrivateAttr(default_factory=Origins)

    @field_validator("polarizer")
    @classmethod
    def _needed_for_amplitude(
        cls, polarizer: DeviceSection | None, info: ValidationInfo
    ) -> DeviceSection | None:
        if polarizer is None and "slm" in info.data and info.data["slm"].kind == "amplitude":
            raise ValueError(
                "is missing, and an amplitude panel needs one. For a phase-only panel (LCoS), set "
                "slm.kind to phase"
            )
        return polarizer

    @property
    def origins(self) -> Origins:
        return self._origins

    def written_at(self, origins: Origins) -> Self:
        """Return a copy whose errors name these places."""
        located = self.model_copy()
        located._origins = origins
        return located

    @property
    def devices(self) -> dict[Role, DeviceSection]:
        """The section of each device that the bench has, in the order of `ROLES`."""
        sections = self.slm, self.polarizer, self.camera
        return {role: one for role, one in zip(ROLES, sections, strict=True) if one is not None}

    def device(self, role: Role) -> DeviceSection:
        """Return one device's section. Raises `ProfileError` if the bench has no such device."""
        if role not in self.devices:
            raise ProfileError(f"This bench's profile has no {role}.")
        return self.devices[role]

    @property
    def known_optics(self) -> KnownOptics:
        return KnownOptics(
            self.optics.wavelength_m,
            self.optics.focal_length_m,
            self.slm.pitch_m,
            self.camera.pitch_m,
        )
