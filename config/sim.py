"""The `sim` section of a profile: everything about the simulation.

The defaults are the standard bench. A value that defaults to None is drawn from `seed`.
"""

from typing import Any, Literal

from pydantic import Field

from gaitbench.config.units import Degrees, Metres, Seconds, Section, Watts

Fault = Literal[
    "laser-off",
    "camera-bumped",
    "camera-unplugged",
    "stage-stuck",
    "polarizer-slipped",
    "slm-frozen",
    "exposures-dropped",
    "table-knocked",
    "room-light-switched",
]

RuinousFlaw = Literal[
    "wedge",
    "echo",
    "stop",
    "lcd-crosstalk",
    "row-smear",
    "ripple",
    "ghost",
    "speckle",
    "vibration",
    "power-swing",
    "flicker",
    "decentre",
    "non-flatness",
    "leak-variation",
    "pixel-scatter",
    "incoherent-leak",
    "row-noise",
    "camera-crosstalk",
    "etalon",
    "leak-drift",
    "air",
]


def _option(default: Any, **limits: Any) -> Any:
    """Declare a key that is written out only when it differs from its default.

    Calibrations are stored under a serial number that follows from the written keys, so a key
    that a bench does not use must not change it.
    """
    return Field(default, exclude_if=lambda value: value == default, **limits)


class PanelFormat(Section):
    """The `sim` driver's keys in the `slm` section."""

    width: int = Field(800, ge=128, le=2048)
    height: int = Field(600, ge=128, le=2048)


class SensorFormat(Section):
    """The `sim` driver's keys in the `camera` section."""

    width: int = Field(640, ge=16, le=2048)
    height: int = Field(480, ge=16, le=2048)
    bits: int = Field(12, ge=8, le=16)


class LaserSettings(Section):
    power_w: Watts | None = Field(None, alias="power", ge=0, le=10)
    optical_density: float = Field(0.0, ge=-8, le=12)
    jitter: float = Field(0.002, ge=0, le=0.2)
    wander: float = Field(0.05, ge=0, le=0.9)
    wander_per_minute: float = Field(0.01, ge=0)
    swing: float = _option(0.0, ge=0, le=0.9)
    swing_period_s: Seconds = _option(40.0, alias="swing_period", gt=0)
    hum: float = _option(0.0, ge=0, le=0.5)


class BeamSettings(Section):
    edge_amplitude: float = Field(0.8, ge=0.1, le=1)
    offset_x_px: float | None = Field(None, ge=-300, le=300)
    offset_y_px: float | None = Field(None, ge=-300, le=300)
    wavefront_waves: float = Field(0.1, ge=0, le=10)
    turbulence_waves: float = Field(0.0, ge=0, le=1)
    pointing_jitter_px: float = Field(0.01, ge=0, le=10)
    pointing_drift_px_per_hour: float = Field(0.5, ge=0, le=1e6)
    pointing_drift_direction_deg: Degrees | None = Field(None, alias="pointing_drift_direction")
    decentre_m: Metres | None = _option(None, alias="decentre", ge=0, le=0.02)
    stop_diameter_m: Metres | None = _option(None, alias="stop_diameter", ge=1e-3)
    ripple_waves: float = _option(0.0, ge=0, le=2)
    ripple_size_m: Metres = _option(3e-3, alias="ripple_size", ge=1e-4)
    vibration_px: float = _option(0.0, ge=0, le=10)
    ghost: float = _option(0.0, ge=0, le=1)
    ghost_distance_px: float | None = _option(None, ge=0, le=200)
    ghost_waves_per_hour: float = _option(2.0, ge=0, le=1e6)
    speckle: float = _option(0.0, ge=0, le=1)
    etalon: float = _option(0.0, ge=0, le=1)


class LcdSettings(Section):
    contrast: float = Field(200.0, ge=5, le=1e20)
    leak_phase_deg: Degrees | None = Field(None, alias="leak_phase")
    retardance_deg: Degrees | None = Field(None, alias="retardance", ge=90, le=120)
    twist: Literal["left", "right"] | None = None
    inverted: bool | None = None
    curve_midpoint: float | None = Field(None, ge=0.05, le=0.95)
    curve_steepness: float | None = Field(None, ge=0.5, le=10)
    delay_s: Seconds | None = Field(None, alias="delay", ge=0)
    time_constant_s: Seconds | None = Field(None, alias="time_constant", ge=1e-6)
    flicker: float = Field(0.0, ge=0, le=0.5)
    fill_factor: float = Field(1.0, gt=0, le=1)
    dust_specks: int = Field(0, ge=0, le=1000)
    crosstalk: float = _option(0.0, ge=0, le=0.2)
    row_smear: float = _option(0.0, ge=0, le=0.7)
    leak_variation: float = _option(0.0, ge=0, le=10)
    incoherent_leak: float = _option(0.0, ge=0, le=1)
    pixel_scatter: float = _option(0.0, ge=0, le=1)
    leak_drift: float = _option(0.0, ge=0, le=10)
    asymmetry: float = _option(0.0, ge=0, le=20)
    scan_s: Seconds = _option(0.0, alias="scan", ge=0, le=0.05)
    refresh_hz: float = _option(60.0, ge=24, le=240)


class LcosSettings(Section):
    """A phase-only panel. Its grey curve, timing and pixels are set under `lcd`."""

    range_waves: float | None = Field(None, ge=0, le=4)
    unmodulated: float | None = Field(None, ge=0, le=1)
    internal_reflection: float = Field(0.0, ge=0, le=0.5)
    polarization_deg: Degrees | None = Field(None, alias="polarization")
    flicker_waves: float | None = Field(None, ge=0, le=0.3)
    flicker_hz: float | None = Field(None, ge=10, le=5000)
    fringing_px: float | None = Field(None, ge=0, le=1)
    back_plane_waves: float | None = Field(None, ge=0, le=100)
    incidence_deg: Degrees | None = Field(None, alias="incidence", ge=0, le=45)


class PolarizerSettings(Section):
    extinction_deg: Degrees | None = Field(None, alias="extinction")
    backlash_deg: Degrees = Field(0.0, alias="backlash", ge=0)
    speed_deg_per_s: float = Field(25.0, gt=0)
    wedge_deg: Degrees = _option(0.0, alias="wedge", ge=0, le=1)
    ripple_waves: float = _option(0.0, ge=0, le=2)


class LensSettings(Section):
    scale: float | None = Field(None, ge=0.2, le=5)
    defocus_m: Metres = Field(0.0, alias="defocus", ge=-0.05, le=0.05)
    lcd_distance_m: Metres | None = Field(None, alias="lcd_distance", ge=0)


class CameraSettings(Section):
    offset_x_px: float | None = Field(None, ge=-10_000, le=10_000)
    offset_y_px: float | None = Field(None, ge=-10_000, le=10_000)
    rotation_deg: Degrees | None = Field(None, alias="rotation")
    mirrored: bool | None = None
    full_well_e: float = Field(10_000.0, ge=100, le=1e9)
    gain_e_per_count: float | None = Field(None, ge=1e-3)
    shot_noise: bool = True
    read_noise_e: float = Field(8.0, ge=0, le=1e6)
    black_level_counts: float | None = Field(None, ge=0)
    dark_current_e_per_s: float = Field(20.0, ge=0, le=1e9)
    stray_light_e_per_s: float = Field(0.0, ge=0, le=1e9)
    gain_spread: float = Field(0.005, ge=0, le=0.15)
    hot_pixels: int | None = Field(None, ge=0, le=100_000)
    nonlinearity: float = Field(0.0, ge=0, le=0.4)
    blooming: float = Field(0.0, ge=0, le=1)
    smear: float = Field(0.0, ge=0, le=0.01)
    dust_specks: int = Field(0, ge=0, le=1000)
    fringe_amplitude: float = Field(0.0, ge=0, le=1)
    fringe_period_px: float | None = Field(None, ge=2)
    fringe_direction_deg: Degrees | None = Field(None, alias="fringe_direction")
    echo: float = _option(0.0, ge=0, le=1)
    echo_period_px: float | None = _option(None, ge=20)
    echo_gap_m: Metres | None = _option(None, alias="echo_gap", ge=0, le=3e-3)
    crosstalk: float = _option(0.0, ge=0, le=0.25)
    row_noise_e: float = _option(0.0, ge=0, le=1e6)
    column_offset_e: float = _option(0.0, ge=0, le=1e6)
    black_drift_e: float = _option(0.0, ge=0, le=1e6)


class TimingSettings(Section):
    late_fraction: float = Field(0.0, ge=0, le=1)
    lost_fraction: float = Field(0.0, ge=0, le=1)
    trigger_jitter_s: Seconds = Field(0.0, alias="trigger_jitter", ge=0, le=0.1)


class KnockSettings(Section):
    at_s: tuple[Seconds, ...] = Field((), alias="at")
    per_minute: float = Field(0.0, ge=0, le=600)
    size_px: float = Field(2.0, ge=0, le=10)
    frequency_hz: float = Field(24.0, gt=0, le=150)
    decay_s: Seconds = Field(0.3, alias="decay", gt=0, le=10)


class RoomSettings(Section):
    light: bool = False
    light_e_per_s: float = Field(5000.0, ge=0, le=1e9)
    switched_at_s: tuple[Seconds, ...] = Field((), alias="switched_at")


class HandSettings(Section):
    unattended: bool = False
    error_deg: Degrees = Field(0.2, alias="error", ge=0, le=45)
    duration_s: Seconds = Field(5.0, alias="duration", ge=0)


class Simulation(Section):
    seed: int = Field(0, ge=0)
    noise_seed: int | None = Field(None, ge=0)
    elapsed_s: Seconds = Field(0.0, alias="elapsed", ge=0, le=1e8)
    propagator: Literal["low-rank", "fft"] = "low-rank"
    fault: Fault | None = None
    fault_at_frame: int | None = Field(None, ge=0)
    bump_px: float = Field(20.0, ge=0, le=10_000)
    slip_deg: Degrees = _option(3.0, alias="slip")
    dropped_fraction: float = Field(0.2, ge=0, le=1)
    flaw_scale: float = _option(1.0, ge=0, le=100)
    ruinous: RuinousFlaw | None = _option(None)

    laser: LaserSettings = Field(default_factory=LaserSettings.model_construct)
    beam: BeamSettings = Field(default_factory=BeamSettings.model_construct)
    lcd: LcdSettings = Field(default_factory=LcdSettings.model_construct)
    lcos: LcosSettings | None = _option(None)
    """If it is there, the panel is phase-only, whatever `slm.kind` says of it."""
    polarizer: PolarizerSettings = Field(default_factory=PolarizerSettings.model_construct)
    lens: LensSettings = Field(default_factory=LensSettings.model_construct)
    camera: CameraSettings = Field(default_factory=CameraSettings.model_construct)
    timing: TimingSettings = _option(TimingSettings.model_construct())
    knocks: KnockSettings = _option(KnockSettings.model_construct())
    room: RoomSettings = _option(RoomSettings.model_construct())
    hand: HandSettings = _option(HandSettings.model_construct())
