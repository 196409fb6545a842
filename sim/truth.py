"""The simulated bench's hidden values: what a calibration should find, and never sees."""

import hashlib
import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.config.errors import ProfileError
from gaitbench.config.profile import KnownOptics, Profile, Role
from gaitbench.config.sim import LcdSettings, PanelFormat, SensorFormat, Simulation
from gaitbench.drivers.protocols import Sensor
from gaitbench.sim.draws import Draws
from gaitbench.sim.flaws import sized
from gaitbench.sim.lcd import TwistedNematic
from gaitbench.sim.lcos import ParallelAligned
from gaitbench.sim.propagation import pixel_positions

FormatT = TypeVar("FormatT", PanelFormat, SensorFormat)

EXPOSURE_RANGE_S = (16e-6, 10.0)
THROUGHPUT = 1 / 60  # Of the spatial filter, stop, polarizers and a lit panel together.
QUANTUM_EFFICIENCY = 0.5
SUITED_EXPOSURE_S = 0.017
SUITED_ELECTRONS = 4e-5  # On the axis, per squared number of lit LCD pixels.
SUITED_PHASE_ELECTRONS = 2.8e-3  # 60 x 100 pixels at a tenth of their light fill a well.
STANDARD_EDGE_AMPLITUDE = 0.8
ROOM_CYCLE_S = 1800.0

_CIRCUMSTANCES = {
    "noise_seed",
    "elapsed_s",
    "propagator",
    "fault",
    "fault_at_frame",
    "bump_px",
    "slip_deg",
    "dropped_fraction",
    "timing",
    "knocks",
    "room",
    "hand",
}


@dataclass(frozen=True)
class Truth:
    """The hidden values of one simulated bench, for a test to compare with.

    Values that are never drawn are in `settings`.

    Pairs are (x, y), that is (column, row). Sensor positions count pixel centres from 0.
    """

    settings: Simulation
    """With `flaw_scale` and `ruinous` applied."""
    optics: KnownOptics
    panel_shape: tuple[int, int]
    """Rows and columns."""
    sensor: Sensor
    power_w: float
    """After every filter."""
    beam_offset_px: tuple[float, float]
    drift_direction_deg: float
    lcd: TwistedNematic | ParallelAligned
    incoherent_leak: float
    """The share of the beam that reaches the camera in the other polarization."""
    delay_s: float
    time_constant_s: float
    """Of a pixel that relaxes towards lit."""
    axis_px: tuple[float, float]
    """With a wedge, the centre of the circle on which the axis walks."""
    rotation_deg: float
    mirrored: bool
    scale: float
    """The spatial frequency that a camera pixel spans, over what the known optics imply."""
    defocus_m: float
    """Positive when the camera is too far from the lens."""
    gain_e_per_count: float
    black_level_counts: float
    hot_pixels: tuple[tuple[int, int], ...]
    fringe_period_px: float
    fringe_direction_deg: float
    wedge_direction_deg: float
    """Where the wedge throws the axis on the sensor, with the polarizer at 0°."""
    room_turns: float
    """The phase of the room's thermostat at alignment."""

    @property
    def extinction_deg(self) -> float:
        """In [0, 180): where the dark level is darkest, with the stage arriving from below.

        A phase panel has no dark level, and this is the angle that passes its modulated light.
        """
        return self.lcd.working_deg

    @property
    def dark_level(self) -> int:
        return self.lcd.dark_level

    @property
    def lit_level(self) -> int:
        return self.lcd.lit_level

    @property
    def contrast(self) -> float:
        return self.lcd.contrast if isinstance(self.lcd, TwistedNematic) else 1.0

    @property
    def driven_time_constant_s(self) -> float:
        """Of a pixel that the voltage drives towards dark."""
        return self.time_constant_s / (1 + self.settings.lcd.asymmetry)

    @property
    def refresh_hz(self) -> float:
        return self.settings.lcd.refresh_hz

    @property
    def read_noise_e(self) -> float:
        return self.settings.camera.read_noise_e

    @property
    def saturation_counts(self) -> int:
        camera = self.settings.camera
        full = camera.full_well_e * (1 - camera.nonlinearity) / self.gain_e_per_count
        return min(round(full + self.black_level_counts), self.sensor.max_counts)

    @property
    def frequency_step(self) -> float:
        """The cycles per LCD pixel that one camera pixel really spans."""
        return self.scale * self.optics.frequency_step

    @property
    def frequency_matrix(self) -> NDArray[np.float64]:
        """Takes (columns, rows) from the axis to (fx, fy) in cycles per LCD pixel."""
        cos, sin = np.cos(np.radians(self.rotation_deg)), np.sin(np.radians(self.rotation_deg))
        turn = np.array([[cos, -sin], [sin, cos]]) * [-1 if self.mirrored else 1, 1]
        if isinstance(self.lcd, ParallelAligned):
            turn = self.lcd.foreshortening @ turn
        return self.frequency_step * turn

    @property
    def serial(self) -> str:
        """Follows from the hidden values, never from a fault, the time or the noise."""
        hidden = self.settings.model_dump_json(exclude=_CIRCUMSTANCES)
        described = f"{hidden} {self.panel_shape} {self.sensor}"
        return f"sim-{self.settings.seed}-{hashlib.sha256(described.encode()).hexdigest()[:8]}"

    def settling_s(self, remaining: float = 0.01) -> float:
        """Return the wait after which that fraction of the last pattern's field still shows.

        It allows for a pattern that has just missed a refresh.
        """
        written_s = 1 / self.refresh_hz + self.delay_s + self.settings.lcd.scan_s
        # Near its end, the field's way to go is the drive's times the slope between the two.
        ends = self.lcd.transmission_at(np.array([0, 1e-3, 1, 1 - 1e-3]), self.extinction_deg)
        folds = np.log(abs(ends[::2] - ends[1::2]) / 1e-3 / remaining)
        return written_s + float(max(folds * [self.time_constant_s, self.driven_time_constant_s]))

    def warmth_at(self, elapsed_s: float) -> float:
        """Return the room's temperature as its thermostat cycles, from -1 to 1."""
        turns = elapsed_s / ROOM_CYCLE_S + self.room_turns
        return math.sin(2 * math.pi * turns)

    def axis_px_at(self, elapsed_s: float, polarizer_deg: float = 0.0) -> tuple[float, float]:
        """Return where drift and the polarizer's wedge put the axis, that long after alignment."""
        drift_px = self.settings.beam.pointing_drift_px_per_hour * elapsed_s / 3600
        drift = complex(drift_px * np.exp(1j * np.radians(self.drift_direction_deg)))
        walk_m = self.optics.focal_length_m * np.tan(np.radians(self.settings.polarizer.wedge_deg))
        turned_deg = -polarizer_deg if self.mirrored else polarizer_deg
        turn = np.exp(1j * np.radians(self.wedge_direction_deg + turned_deg))
        moved = drift + complex(walk_m / self.optics.camera_pitch_m * turn)
        return self.axis_px[0] + moved.real, self.axis_px[1] + moved.imag


def gaussian_amplitude(
    shape: tuple[int, int], edge_amplitude: float, offset_px: tuple[float, float]
) -> NDArray[np.float64]:
    """Return a beam that is 1 at its centre and `edge_amplitude` half a panel's width away."""
    y, x = (pixel_positions(size) for size in shape)
    across, down = ((2 * r / shape[1]) ** 2 for r in (x - offset_px[0], y - offset_px[1]))
    return np.outer(edge_amplitude**down, edge_amplitude**across)


def electrons_per_joule(wavelength_m: float, frequency_step: float, amplitude: NDArray) -> float:
    """Return what a camera pixel collects per unit of |F|², from Parseval's theorem."""
    photons = wavelength_m / (scipy.constants.Planck * scipy.constants.speed_of_light)
    share = frequency_step**2 / float(np.sum(amplitude**2))
    return THROUGHPUT * QUANTUM_EFFICIENCY * photons * share


def draw_truth(profile: Profile) -> Truth:
    """Return a simulated bench's hidden values, drawing those not set from `sim.seed`."""
    settings, optics = sized(profile.sim), profile.known_optics
    laser, beam, lens, camera = settings.laser, settings.beam, settings.lens, settings.camera
    draws = Draws(settings.seed)
    panel, chip = _format(PanelFormat, profile, "slm"), _format(SensorFormat, profile, "camera")
    panel_shape = panel.height, panel.width
    sensor = Sensor(chip.width, chip.height, chip.bits, *EXPOSURE_RANGE_S)

    power_w = laser.power_w
    if power_w is None:
        electrons = SUITED_PHASE_ELECTRONS if settings.lcos else SUITED_ELECTRONS
        power_w = _power_w(electrons, optics, panel_shape) * 2 ** draws.uniform("power", -1, 1)

    # Out of focus, the scale changes too unless the LCD is in the lens's front focal plane.
    focal_m = optics.focal_length_m
    lcd_distance_m = focal_m if lens.lcd_distance_m is None else lens.lcd_distance_m
    magnification = 1 + lens.defocus_m * (focal_m - lcd_distance_m) / focal_m**2
    if not 0.5 < magnification < 2:
        raise ProfileError(
            "sim.lens.defocus and sim.lens.lcd_distance together change the scale more than "
            "twofold, which is not simulated. Make one of them smaller."
        )

    offset_x, offset_y = draws.in_disc("axis", 40, camera.offset_x_px, camera.offset_y_px)
    beam_x, beam_y = draws.in_disc("beam", 40, beam.offset_x_px, beam.offset_y_px)
    if beam.decentre_m is not None:
        decentre_px = beam.decentre_m / optics.slm_pitch_m * draws.direction("decentre")
        beam_x = float(decentre_px[0]) if beam.offset_x_px is None else beam_x
        beam_y = float(decentre_px[1]) if beam.offset_y_px is None else beam_y
    top = sensor.max_counts
    black = draws.uniform("black level", 0.006 * top, 0.015 * top, camera.black_level_counts)
    if black >= top:
        raise ProfileError(
            f"sim.camera.black_level_counts is {black:g}, which should be below {top}, "
            f"the largest count of a camera with {sensor.bits} bits."
        )
    hot_count = int(draws.uniform("hot pixel count", 3, 10, camera.hot_pixels))
    hot = draws.stream("hot pixels").integers([sensor.width, sensor.height], size=(hot_count, 2))
    refresh_s = 1 / settings.lcd.refresh_hz
    lcd: TwistedNematic | ParallelAligned
    incoherent_leak, slowness_s = settings.lcd.incoherent_leak, (0.008, 0.02)
    if settings.lcos:
        lcd, slowness_s = ParallelAligned.draw(settings, settings.lcos), (0.012, 0.025)
        if profile.polarizer is None:
            incoherent_leak += math.sin(math.radians(lcd.polarization_deg)) ** 2
    else:
        lcd = _draw_lcd(draws, settings.lcd, settings.polarizer.extinction_deg)
    return Truth(
        settings=settings,
        optics=optics,
        panel_shape=panel_shape,
        sensor=sensor,
        power_w=power_w * 10**-laser.optical_density,
        beam_offset_px=(beam_x, beam_y),
        drift_direction_deg=draws.uniform("drift", 0, 360, beam.pointing_drift_direction_deg),
        lcd=lcd,
        incoherent_leak=incoherent_leak,
        delay_s=draws.uniform("delay", refresh_s, 2 * refresh_s, settings.lcd.delay_s),
        time_constant_s=draws.uniform("time constant", *slowness_s, settings.lcd.time_constant_s),
        axis_px=((sensor.width - 1) / 2 + offset_x, (sensor.height - 1) / 2 + offset_y),
        rotation_deg=draws.uniform("rotation", -2, 2, camera.rotation_deg),
        mirrored=draws.coin("mirrored", camera.mirrored),
        scale=draws.uniform("scale", 0.98, 1.02, lens.scale) / magnification,
        defocus_m=lens.defocus_m,
        gain_e_per_count=camera.gain_e_per_count or camera.full_well_e / (top - black),
        black_level_counts=black,
        hot_pixels=tuple((column, row) for column, row in hot.tolist()),
        fringe_period_px=draws.uniform("fringe period", 15, 40, camera.fringe_period_px),
        fringe_direction_deg=draws.uniform("fringe direction", 0, 180, camera.fringe_direction_deg),
        wedge_direction_deg=draws.uniform("wedge", 0, 360),
        room_turns=draws.uniform("room", 0, 1),
    )


def _format(model: type[FormatT], profile: Profile, role: Role) -> FormatT:
    """Read a size from a section whose driver, which may not be `sim`, has other keys too."""
    keys = profile.device(role).model_extra or {}
    sizes = {key: keys[key] for key in model.model_fields if key in keys}
    return profile.origins.validate(model, sizes, under=(role,))


def _power_w(electrons: float, optics: KnownOptics, panel_shape: tuple[int, int]) -> float:
    """Return the power that frees that many electrons per unit of |F|² in a usual exposure."""
    amplitude = gaussian_amplitude(panel_shape, STANDARD_EDGE_AMPLITUDE, (0, 0))
    per_joule = electrons_per_joule(optics.wavelength_m, optics.frequency_step, amplitude)
    return electrons / (per_joule * SUITED_EXPOSURE_S)


def _draw_lcd(draws: Draws, lcd: LcdSettings, extinction_deg: float | None) -> TwistedNematic:
    right_handed = lcd.twist == "right" if lcd.twist else draws.coin("twist")
    return TwistedNematic(
        twist_deg=90 if right_handed else -90,
        retardance_deg=draws.uniform("retardance", 98, 114, lcd.retardance_deg),
        contrast=lcd.contrast,
        leak_phase_deg=draws.uniform("leak phase", -180, 180, lcd.leak_phase_deg),
        extinction_deg=draws.uniform("extinction", 0, 180, extinction_deg) % 180,
        inverted=draws.coin("inverted", lcd.inverted),
        curve_midpoint=draws.uniform("curve midpoint", 0.35, 0.65, lcd.curve_midpoint),
        curve_steepness=draws.uniform("curve steepness", 1.3, 2.2, lcd.curve_steepness),
    )
