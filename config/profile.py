"""The schema of a bench profile."""

from dataclasses import dataclass

from pydantic import ConfigDict, Field

from gaitbench.config.measurement import Measurement
from gaitbench.config.sim import Simulation
from gaitbench.config.units import Metres, Seconds, Section


class OpticsSection(Section):
    wavelength_m: Metres = Field(alias="wavelength", gt=0)
    focal_length_m: Metres = Field(alias="focal_length", gt=0)


class DeviceSection(Section):
    """Names a driver. Keys that are not declared here are that driver's own."""

    model_config = ConfigDict(extra="allow")

    driver: str


class SlmSection(DeviceSection):
    pitch_m: Metres = Field(alias="pitch", gt=0)
    settling_s: Seconds | None = Field(None, alias="settling", ge=0)
    """Overrides the calibrated wait between showing a pattern and exposing."""


class CameraSection(DeviceSection):
    pitch_m: Metres = Field(alias="pitch", gt=0)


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
    optics: OpticsSection
    slm: SlmSection
    polarizer: DeviceSection
    camera: CameraSection
    measurement: Measurement = Field(default_factory=Measurement.model_construct)
    sim: Simulation = Field(default_factory=Simulation.model_construct)

    @property
    def known_optics(self) -> KnownOptics:
        return KnownOptics(
            self.optics.wavelength_m,
            self.optics.focal_length_m,
            self.slm.pitch_m,
            self.camera.pitch_m,
        )
