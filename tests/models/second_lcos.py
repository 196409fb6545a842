"""A second model of a phase-only panel, which shares nothing with `sim`.

It differs from `sim-lcos` on purpose. The phase follows a voltage law with a threshold, and its
range varies across the chip. The flicker is a sawtooth, not locked to the refresh, whose timing
depends on the level. The unmodulated light misses the back-plane's curvature. Blurred edges lose
light, and the camera may hang upside down. The sizes are estimates, not measurements.
"""

import cv2
import numpy as np
from second_model import (
    COLS,
    DRIVE_STEPS,
    ROWS,
    SENSOR,
    Camera,
    Clock,
    Mount,
    Optics,
    Panel,
    Parts,
    Picture,
    smooth_noise,
    turn,
)

from gaitbench.config.loading import load_profile
from gaitbench.drivers.acquirer import Devices
from gaitbench.drivers.rig import Rig

PARTS = "optics.focal_length=175 mm", "slm.pitch=12.5 um", "camera.pitch=3.75 um"
"""Overrides of `hardware-lcos`, for a panel of 1024 x 768 and a camera of 1280 x 960."""
USED_DRIVE = 0.7  # The rest of the table is room for the flicker and the uneven thickness.
LAB = {"wedge_px": 0.0, "flicker": 0.002, "uneven_leak": 0.0}
"""A phase bench has no turning polarizer, and its flicker is in the phase."""


class PhasePanel(Panel):
    """Its drive is its retardance, so `waves` is a straight line of it."""

    def __init__(self, parts, clock, rng, chance):
        super().__init__(parts, clock, rng, chance)
        self.leak, scale = 0.0, parts.flaw_scale
        self.rise_s, self.fall_s = np.array([0.012, 0.028]) * rng.uniform(0.7, 1.3, 2)
        volts = np.linspace(rng.uniform(0.85, 1.1), rng.uniform(2, 3), 256)[:: rng.choice([-1, 1])]
        tilt = 1 - 1 / (1 + np.logaddexp(0, 12 * (volts - 1)) / 12)
        self._curve = np.float32(0.5 + USED_DRIVE * ((tilt - tilt.min()) / np.ptp(tilt) - 0.5))
        self._waves_per_drive = rng.choice([-1, 1]) * rng.uniform(0.8, 1.5) / USED_DRIVE
        self.waves = self._waves_per_drive * self._curve
        self.flicker_hz = rng.uniform(120, 600)
        self._flicker = scale * rng.uniform(0.025, 0.15) / abs(self._waves_per_drive)
        self._fringing_px = scale * rng.uniform(0.3, 0.7)
        self._second_pass = scale * 0.04 * turn(rng.random(1))[0]
        self._thickness = 1 + scale * 0.02 * smooth_noise(rng, 200)
        blank = Picture(float(self._curve[0]))
        self._switches = [(clock.now_s() - 10, blank, blank)]

    def transmissions(self, analyser_deg):
        once = turn(self._waves_per_drive * np.linspace(0, 1, DRIVE_STEPS + 1))
        return np.complex64(once / (1 - self._second_pass * once))

    def blurred_edges(self, drive):
        """What is left of a pixel's field when its phase slopes across it."""
        if min(drive.shape) < 2:
            return 1
        down, across = np.gradient(drive * np.float32(self._waves_per_drive))
        return 1 - np.float32(np.pi**2 / 6 * self._fringing_px) * (down**2 + across**2)

    def drive_at(self, time_s):
        drive = super().drive_at(time_s)
        thickness = self._thickness[slice(*drive.box[:2]), slice(*drive.box[2:])]
        inside = drive.ground + (drive.inside - drive.ground) * thickness
        turns = self.flicker_hz * time_s % 1
        ground = float(self._flickering(np.float32(drive.ground), turns))
        return Picture(ground, drive.box, self._flickering(inside, turns))

    def _flickering(self, drive, turns):
        """The first two terms of a sawtooth, which grows with the drive and comes later."""
        radians = np.float32(2 * np.pi) * (np.float32(turns) - np.float32(0.2) * drive)
        swing = np.sin(radians) * (1 + np.float32(0.6) * np.cos(radians))
        return np.float32(drive + np.float32(0.5 * self._flicker) * drive * swing)

    def _driven(self, grey):
        ground = float(self._curve[grey[0, 0]])
        x, y, width, height = cv2.boundingRect((grey != grey[0, 0]).view(np.uint8))
        if not width:
            return Picture(ground)
        box = max(y - 3, 0), min(y + height + 3, ROWS), max(x - 3, 0), min(x + width + 3, COLS)
        drive = self._curve[grey[box[0] : box[1], box[2] : box[3]]]
        places, sigma_px = np.arange(-3, 4), max(self._fringing_px, 0.01)
        across = np.exp(-0.5 * (places / sigma_px) ** 2)
        down = np.exp(-0.5 * ((places - 0.3 * sigma_px) / (1.3 * sigma_px)) ** 2)
        taps = across / across.sum(), down / down.sum()
        return Picture(ground, box, cv2.sepFilter2D(drive, -1, *taps, None, (-1, -1), 0, 1))


class PhaseOptics(Optics):
    fill = 0.92

    def __init__(self, parts, known, panel, rng, slid):
        super().__init__(parts, known, panel, rng)
        y, x = (np.linspace(-1, 1, COLS)[:n] + (COLS - n) / COLS for n in (ROWS, COLS))
        x, y = np.meshgrid(x, y)
        radial = x * x + y * y
        terms = radial, x * x - y * y, x * y, radial * x / 3, radial * y / 3, radial**2 / 4
        bow = sum(rng.normal() * term for term in terms)
        self.back_plane = parts.flaw_scale * rng.uniform(1, 5) * bow / np.ptp(bow)
        self._beam *= turn(self.back_plane) * np.float32(np.exp(-0.6 * radial))
        cover_glass = np.sqrt(parts.flaw_scale * rng.uniform(0.005, 0.05))
        self._unstopped += np.float32(cover_glass) * turn(rng.random() - self.back_plane)
        self._rotation += np.pi * rng.integers(2)
        self.squeeze = np.cos(np.radians(rng.uniform(3, 9)))
        if slid:
            self._axis[1] += rng.choice([-1, 1]) * 0.35 * SENSOR.height

    @property
    def waves(self):
        """The beam's phase at each pixel, wrapped."""
        return np.angle(self._lit(0.0)[0]) / (2 * np.pi)

    def _passed(self, drive, transmissions):
        return super()._passed(drive, transmissions) * self._panel.blurred_edges(drive)

    def _instants(self, start_s, exposure_s):
        """Three instants stand for the flicker's whole periods, and two for what is left."""
        period_s = 1 / self._panel.flicker_hz
        whole, part = divmod(exposure_s / period_s, 1)
        turns = [(k / 3, whole / 3) for k in range(3) if whole]
        if part > 0.03 * whole:
            turns += [(part * place, part / 2) for place in (0.21, 0.79)]
        total = sum(weight for _, weight in turns)
        for time_s, share in super()._instants(start_s, exposure_s):
            first_s = start_s + period_s * ((time_s - start_s) // period_s)
            for place, weight in turns:
                yield first_s + place * period_s, share * weight / total


def open_phase_bench(seed, *, slid=True, optical_density=2.0):
    """Return a rig, its profile, and its panel and optics with their hidden values."""
    parts = Parts(seed, optical_density=optical_density, sizes=LAB)
    profile = load_profile("hardware-lcos", PARTS)
    clock, rng = Clock(0.0), np.random.default_rng(parts.seed)
    chance = np.random.default_rng([parts.seed, 1])
    panel = PhasePanel(parts, clock, rng, chance)
    optics = PhaseOptics(parts, profile.known_optics, panel, rng, slid)
    camera = Camera(parts, clock, optics, Mount(parts, clock, chance), rng, chance)
    return Rig(Devices(panel, camera, clock, None), "phase"), profile, panel, optics
