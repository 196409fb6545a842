"""The simulated bench: the one state that its devices and the emulators share."""

import math
import threading
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gaitbench.config.profile import Profile
from gaitbench.config.sim import Fault
from gaitbench.drivers.plugin import Context
from gaitbench.drivers.protocols import Clock, Region
from gaitbench.sim.beam import (
    HUM_HZ,
    Air,
    Vibration,
    Wander,
    beam_amplitude,
    beam_field,
    instants_s,
    mean_sine,
    polarizer_ripple,
)
from gaitbench.sim.draws import Draws
from gaitbench.sim.lcos import ParallelAligned
from gaitbench.sim.panel import Panel
from gaitbench.sim.propagation import Field
from gaitbench.sim.reducer import Reducer
from gaitbench.sim.room import Knocks, RoomLight
from gaitbench.sim.sensor import SensorModel
from gaitbench.sim.settling import Crystal, ripples
from gaitbench.sim.truth import Truth, draw_truth, electrons_per_joule
from gaitbench.sim.view import View

KEPT_VIEWS = 4
NEGLIGIBLE_RIPPLE = 1e-5
RINGING_STEP_PX = 4  # A view is built for knocks up to a multiple of this size.


class SimulatedBench:
    """Laser, LCD, polarizer, lens and sensor, on a virtual clock or the real one.

    It reads the clock and never waits on it: that is for the devices. Any thread may call it.
    """

    def __init__(self, profile: Profile, clock: Clock) -> None:
        self._profile = profile
        self.truth = self._as_built = truth = draw_truth(profile)
        self._settings = settings = truth.settings
        self._fault_at_frame = settings.fault_at_frame
        self._clock = clock
        self._aligned_s = clock.now_s() - settings.elapsed_s
        self._rng = np.random.default_rng(settings.noise_seed)
        self._lock = threading.Lock()

        self._wander = Wander(truth)
        self._air = Air(settings.beam.turbulence_waves, truth.panel_shape)
        self._vibration = Vibration(truth)
        self._electrons_per_joule = _electrons_per_joule(truth)
        self._bump_px = settings.bump_px * Draws(settings.seed).direction("bump")

        self._views: dict[tuple[Region, int], View] = {}
        self._film_deg = np.nan
        self._filmed_beam: Field | None = None
        self._crystal = Crystal(truth)
        self.late_count = 0
        """How many patterns have come a refresh late."""
        self._stage_deg = self._polarizer_deg = 0.0
        self.knocks = Knocks(settings.knocks, self.elapsed_s, self._rng.spawn(1)[0])
        self._room_light = RoomLight(settings.room)
        self.fault = settings.fault if settings.fault_at_frame is None else None

    @classmethod
    def shared(cls, context: Context) -> "SimulatedBench":
        """Return the bench of this context's devices, building it for the first that asks."""
        if "sim" not in context.shared:
            context.shared["sim"] = bench = cls(context.profile, context.clock)
            context.on_frame.append(bench.reach_frame)
        return context.shared["sim"]

    @property
    def fault(self) -> Fault | None:
        """The fault in force. Assign to it to break or repair the bench, or to knock it."""
        return self._fault

    @fault.setter
    def fault(self, fault: Fault | None) -> None:
        self._fault = fault
        if fault == "table-knocked":
            self.knocks.strike(self.elapsed_s)
        elif fault == "room-light-switched":
            self._room_light.switch(self.elapsed_s)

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
        """Send the panel a picture, which it follows from the next refresh, after its delay."""
        if grey.shape != self.truth.panel_shape or grey.dtype != np.uint8:
            raise ValueError(
                f"The panel takes uint8 of shape {self.truth.panel_shape}, "
                f"not {grey.dtype} of shape {grey.shape}."
            )
        if self.fault == "slm-frozen":
            return
        with self._lock:
            refresh = math.ceil(self.elapsed_s * self.truth.refresh_hz - 1e-6)
            if self._happens(self._settings.timing.late_fraction):
                refresh += 1
                self.late_count += 1
            self._crystal.follow(grey, refresh / self.truth.refresh_hz + self.truth.delay_s)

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

    def adjust(
        self,
        *,
        focus_m: float = 0.0,
        slide_px: tuple[float, float] = (0.0, 0.0),
        optical_density: float = 0.0,
    ) -> None:
        """Set the knobs that an operator has. Each counts from where the profile put it.

        `focus_m` moves the camera away from the lens, `slide_px` moves the picture on the sensor
        by (columns, rows), and `optical_density` adds a filter. `truth` follows.
        """
        built, sim = self._as_built, self._profile.sim
        offset_px = (
            np.add(built.axis_px, slide_px)
            - (np.array([built.sensor.width, built.sensor.height]) - 1) / 2
        )
        changes: dict[str, dict[str, float]] = {
            "lens": {"defocus_m": sim.lens.defocus_m + focus_m},
            "camera": {"offset_x_px": float(offset_px[0]), "offset_y_px": float(offset_px[1])},
            "laser": {"optical_density": sim.laser.optical_density + optical_density},
        }
        sections = {key: getattr(sim, key).model_copy(update=new) for key, new in changes.items()}
        truth = draw_truth(
            self._profile.model_copy(update={"sim": sim.model_copy(update=sections)})
        )
        with self._lock:
            refocused, self.truth = truth.defocus_m != self.truth.defocus_m, truth
            if refocused:
                self.__dict__.pop("beam", None)
                self._electrons_per_joule, self._film_deg = _electrons_per_joule(truth), np.nan
                self._views.clear()

    def drops_exposure(self) -> bool:
        """Draw whether the next exposure is lost on its way to the computer."""
        dropped = self._settings.dropped_fraction * (self.fault == "exposures-dropped")
        with self._lock:
            return self._happens(dropped) or self._happens(self._settings.timing.lost_fraction)

    def trigger_delay_s(self) -> float:
        """Draw how long the computer takes to start the next exposure."""
        jitter_s = self._settings.timing.trigger_jitter_s
        with self._lock:
            return self._rng.exponential(jitter_s) if jitter_s else 0.0

    def expose(self, region: Region, exposure_s: float) -> NDArray[np.uint16]:
        """Return the counts of an exposure that begins now."""
        with self._lock:
            if self.fault == "laser-off":
                light_e = np.zeros((region.height, region.width), np.float32)
            else:
                light_e = self._light_e(region, exposure_s)
            if room_e := self._room_light.electrons(self.elapsed_s, exposure_s):
                light_e += room_e
            return self._sensor.read(light_e, region, self.elapsed_s, exposure_s, self._rng)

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

    def _happens(self, chance: float) -> bool:
        return bool(chance) and self._rng.random() < chance

    def _light_e(self, region: Region, exposure_s: float) -> NDArray[np.float32]:
        start_s, axis_px, rng, beam = self.elapsed_s, self.axis_px, self._rng, self._settings.beam
        jolted_px = axis_px + rng.normal(0, beam.pointing_jitter_px, 2)
        times_s = instants_s(start_s, exposure_s)
        path_px, ringing_px, blur_px = self.knocks.path_px(times_s), 0, None
        if path_px is not None:
            ringing_px = RINGING_STEP_PX * math.ceil(abs(path_px).max() / RINGING_STEP_PX)
        if beam.vibration_px:
            path_px = self._vibration.path_px(times_s) + (0 if path_px is None else path_px)
        if path_px is not None:
            jolted_px += path_px.mean(axis=1)
            blur_px = path_px - path_px.mean(axis=1, keepdims=True)
        view = self._view(region, axis_px, ringing_px)
        screen = view.screen(jolted_px, rng)
        lit = [sources * screen for sources in self._lit(view.reducer, start_s, exposure_s)]
        intensity = view.intensity(lit, start_s, axis_px, blur_px)
        power = self._wander.factor(start_s) * rng.normal(1, self._settings.laser.jitter)
        power *= 1 + self._settings.laser.hum * mean_sine(HUM_HZ, start_s, exposure_s)
        return intensity * np.float32(
            self._electrons_per_joule * self.truth.power_w * exposure_s * power
        )

    def _lit(self, reducer: Reducer, start_s: float, exposure_s: float) -> list[Field]:
        """Return sets of sources whose intensities add up to the exposure's mean."""
        states, shares = np.zeros(1), np.ones(1)
        if isinstance(self.truth.lcd, ParallelAligned):
            states, shares = ripples(self.truth.lcd, start_s, exposure_s)
        modulations = [self._panel.seen_at(self.polarizer_deg, start_s, state) for state in states]
        patterns = self._crystal.patterns_during(start_s, exposure_s)
        if len(patterns) == 1:
            lit = [reducer.settled(patterns[0], modulation) for modulation in modulations]
        else:
            times_s, time_shares = self._crystal.instants(patterns, start_s, exposure_s)
            lit = reducer.moving(self._crystal, patterns, times_s, modulations)
            shares = np.outer(time_shares, shares).ravel()
        ripple = self._settings.lcd.flicker * mean_sine(self.truth.refresh_hz, start_s, exposure_s)
        if abs(ripple) > NEGLIGIBLE_RIPPLE:
            # The ripple is in the light that the drive lets through, and not in the leak.
            dark = reducer.even(self.truth.dark_level, modulations[0])
            lit = [sources + ripple / 2 * (sources - dark) for sources in lit]
        if len(lit) == 1:
            return lit
        return [sources * math.sqrt(share) for sources, share in zip(lit, shares, strict=True)]

    def _view(self, region: Region, axis_px: NDArray, ringing_px: int) -> View:
        if self._settings.polarizer.ripple_waves and self._film_deg != self.polarizer_deg:
            self._film_deg = self.polarizer_deg
            self._filmed_beam = self.beam * polarizer_ripple(self.truth, self._film_deg)
            self._views.clear()
        view = self._views.pop((region, ringing_px), None)
        if view is None or not view.reaches(axis_px):
            beam = self.beam if self._filmed_beam is None else self._filmed_beam
            view = View(self.truth, beam, self._panel, region, axis_px, self._air, ringing_px)
        self._views[region, ringing_px] = view
        if len(self._views) > KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        return view


def _electrons_per_joule(truth: Truth) -> float:
    wavelength_m = truth.optics.wavelength_m
    return electrons_per_joule(wavelength_m, truth.frequency_step, beam_amplitude(truth))
