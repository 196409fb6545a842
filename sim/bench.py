"""The simulated bench: the one state that its devices and the emulators share."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gaitbench.config.profile import Profile
from gaitbench.config.sim import Fault
from gaitbench.drivers.plugin import Context
from gaitbench.drivers.protocols import Clock, Region
from gaitbench.sim.beam import Air, Vibration, Wander, beam_amplitude, beam_field
from gaitbench.sim.draws import Draws
from gaitbench.sim.lcd import REFRESH_HZ
from gaitbench.sim.panel import Panel
from gaitbench.sim.propagation import Field
from gaitbench.sim.sensor import SensorModel
from gaitbench.sim.settling import FORGOTTEN_AFTER_TIME_CONSTANTS, mixtures
from gaitbench.sim.truth import draw_truth, electrons_per_joule
from gaitbench.sim.view import View

KEPT_VIEWS = 4
KEPT_PATTERNS = 32


@dataclass
class _Pattern:
    grey: NDArray[np.uint8]
    begins_s: float
    """When the crystal starts to follow it."""
    reduced: tuple[View, float, Field] | None = None
    """Its sources, with the view and the polarizer's angle that they hold for."""


class SimulatedBench:
    """Laser, LCD, polarizer, lens and sensor, on a virtual clock or the real one.

    It reads the clock and never waits on it: that is for the devices. Any thread may call it.
    """

    def __init__(self, profile: Profile, clock: Clock) -> None:
        self.truth = truth = draw_truth(profile)
        self._settings = settings = truth.settings
        self.fault: Fault | None = settings.fault if settings.fault_at_frame is None else None
        """The fault in force. Assign to it to break or repair the bench."""
        self._fault_at_frame = settings.fault_at_frame
        self._clock = clock
        self._aligned_s = clock.now_s() - settings.elapsed_s
        self._rng = np.random.default_rng(settings.noise_seed)
        self._lock = threading.Lock()

        self._wander = Wander(truth)
        self._air = Air(settings.beam.turbulence_waves, truth.panel_shape)
        self._vibration = Vibration(truth)
        self._electrons_per_s = truth.power_w * electrons_per_joule(
            truth.optics.wavelength_m, truth.frequency_step, beam_amplitude(truth)
        )
        self._bump_px = settings.bump_px * Draws(settings.seed).direction("bump")

        self._views: dict[Region, View] = {}
        self._patterns = [_Pattern(np.zeros(truth.panel_shape, np.uint8), -np.inf)]
        self._dark = _Pattern(np.full(truth.panel_shape, truth.dark_level, np.uint8), -np.inf)
        self._stage_deg = self._polarizer_deg = 0.0

    @classmethod
    def shared(cls, context: Context) -> "SimulatedBench":
        """Return the bench of this context's devices, building it for the first that asks."""
        if "sim" not in context.shared:
            context.shared["sim"] = bench = cls(context.profile, context.clock)
            context.on_frame.append(bench.reach_frame)
        return context.shared["sim"]

    @property
    def elapsed_s(self) -> float:
        """The time since alignment."""
        return self._clock.now_s() - self._aligned_s

    @property
    def axis_px(self) -> NDArray[np.float64]:
        """The axis's column and row now, after drift, the wedge and any bump."""
        drifted = np.array(self.truth.axis_px_at(self.elapsed_s, self.polarizer_deg))
        return drifted + self._bump_px if self.fault == "camera-bumped" else drifted

    @property
    def stage_deg(self) -> float:
        """The stage's angle, which backlash keeps apart from the polarizer's."""
        return self._stage_deg

    @property
    def polarizer_deg(self) -> float:
        """The polarizer's true angle."""
        return self._polarizer_deg + self._settings.slip_deg * (self.fault == "polarizer-slipped")

    def reach_frame(self, frame: int) -> None:
        if self._fault_at_frame is not None and frame >= self._fault_at_frame:
            self.fault, self._fault_at_frame = self._settings.fault, None

    def show(self, grey: NDArray[np.uint8]) -> None:
        """Send the panel a picture, which it follows after its delay."""
        if grey.shape != self.truth.panel_shape or grey.dtype != np.uint8:
            raise ValueError(
                f"The panel takes uint8 of shape {self.truth.panel_shape}, "
                f"not {grey.dtype} of shape {grey.shape}."
            )
        if self.fault == "slm-frozen":
            return
        with self._lock:
            begins_s = self.elapsed_s + self.truth.delay_s
            if self._patterns[-1].begins_s == begins_s:
                self._patterns.pop()
            self._patterns.append(_Pattern(grey.copy(), begins_s))
            del self._patterns[:-KEPT_PATTERNS]

    def turn_stage(self, angle_deg: float) -> None:
        """Put the stage at an angle. Going down, the polarizer trails it by the backlash."""
        if self.fault == "stage-stuck":
            return
        with self._lock:
            self._stage_deg = angle_deg
            slack_deg = self._settings.polarizer.backlash_deg
            self._polarizer_deg = min(max(self._polarizer_deg, angle_deg), angle_deg + slack_deg)

    def turn_by_hand(self, angle_deg: float) -> None:
        """Set the mount by its scale, as well as an eye can. That undoes a slip."""
        with self._lock:
            if self.fault == "polarizer-slipped":
                self.fault = None
            error_deg = self._rng.normal(0, self._settings.hand.error_deg)
            self._stage_deg = self._polarizer_deg = angle_deg + error_deg

    def drops_exposure(self) -> bool:
        """Draw whether the next exposure is lost on its way to the computer."""
        if self.fault != "exposures-dropped":
            return False
        with self._lock:
            return self._rng.random() < self._settings.dropped_fraction

    def expose(self, region: Region, exposure_s: float) -> NDArray[np.uint16]:
        """Return the counts of an exposure that begins now."""
        with self._lock:
            if self.fault == "laser-off":
                light_e = np.zeros((region.height, region.width), np.float32)
            else:
                light_e = self._light_e(region, exposure_s)
            return self._sensor.read(light_e, region, exposure_s, self._rng)

    @cached_property
    def beam(self) -> Field:
        """The complex beam at each panel pixel."""
        return beam_field(self.truth)

    @cached_property
    def _sensor(self) -> SensorModel:
        return SensorModel(self.truth)

    @cached_property
    def _panel(self) -> Panel:
        return Panel(self.truth)

    def _light_e(self, region: Region, exposure_s: float) -> NDArray[np.float32]:
        start_s, axis_px, rng, beam = self.elapsed_s, self.axis_px, self._rng, self._settings.beam
        view = self._view(region, axis_px)
        jolted_px = axis_px + rng.normal(0, beam.pointing_jitter_px, 2)
        blur_px = None
        if beam.vibration_px:
            path_px = self._vibration.path_px(start_s, exposure_s)
            jolted_px += path_px.mean(axis=1)
            blur_px = path_px - path_px.mean(axis=1, keepdims=True)
        screen = view.tilt(jolted_px)
        if beam.turbulence_waves:
            air_waves = self._air.screen_waves(rng, view.propagator.x, view.propagator.y)
            screen *= np.exp(2j * np.pi * air_waves)

        lit = self._lit(view, start_s, exposure_s) * screen
        intensity = view.intensity(lit, start_s, axis_px, blur_px)
        power = self._wander.factor(start_s) * rng.normal(1, self._settings.laser.jitter)
        return intensity * np.float32(self._electrons_per_s * exposure_s * power)

    def _view(self, region: Region, axis_px: NDArray) -> View:
        view = self._views.pop(region, None)
        if view is None or not view.reaches(axis_px):
            view = View(self.truth, self.beam, self._panel, region, axis_px, self._air.spread)
        self._views[region] = view
        if len(self._views) > KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        return view

    def _lit(self, view: View, start_s: float, exposure_s: float) -> Field:
        """Return sets of sources whose intensities add up to the exposure's mean."""
        patterns, time_constant_s = self._patterns, self.truth.time_constant_s
        forgotten_s = start_s - FORGOTTEN_AFTER_TIME_CONSTANTS * time_constant_s
        while len(patterns) > 1 and patterns[1].begins_s < forgotten_s:
            del patterns[0]
        if len(patterns) == 1:
            weights = np.ones((1, 1))
        else:
            changes_s = [pattern.begins_s - start_s for pattern in patterns[1:]]
            weights = mixtures(changes_s, time_constant_s, exposure_s)

        if flicker := self._settings.lcd.flicker:
            # The ripple is in the light that the drive lets through, and not in the leak.
            middle_rad = 2 * np.pi * REFRESH_HZ * (start_s + exposure_s / 2)
            ripple = flicker / np.sqrt(2) * np.sin(middle_rad) * np.sinc(REFRESH_HZ * exposure_s)
            weights = np.column_stack([weights * (1 + ripple), -ripple * weights.sum(axis=1)])
            patterns = [*patterns, self._dark]

        sources = np.array([self._sources(pattern, view) for pattern in patterns])
        return np.tensordot(weights.astype(np.float32), sources, 1)

    def _sources(self, pattern: _Pattern, view: View) -> Field:
        if pattern.reduced is None or pattern.reduced[:2] != (view, self.polarizer_deg):
            sources = view.reducer.sources(pattern.grey, self._panel.seen_at(self.polarizer_deg))
            pattern.reduced = view, self.polarizer_deg, sources
        return pattern.reduced[2]
