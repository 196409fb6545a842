"""A second optical model of the `hardware` profile's parts, which shares nothing with `sim`.

The panel is a twisted-nematic cell in Jones calculus, and crosstalk acts on its retardance, so an
edge loses amplitude and turns in phase. The flaws' sizes are estimates, not measurements.
"""

from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
from scipy import fft, special

from gaitbench.drivers.acquirer import Devices
from gaitbench.drivers.errors import ExposureDropped
from gaitbench.drivers.plugin import Context
from gaitbench.drivers.protocols import DeviceInfo, Region, Sensor
from gaitbench.drivers.rig import Rig
from gaitbench.drivers.stages.manual import HAND_KEY, ManualOptions, ManualPolarizer

ROWS, COLS, FILL = 768, 1024, 0.58
SCAN_S = 0.016
SENSOR = Sensor(1280, 960, 12, 20e-6, 10.0)
FULL_WELL_E, READ_NOISE_E, QUANTUM_EFFICIENCY = 10_000, 6.0, 0.55
LASER_W, THROUGHPUT, BEAM_RADIUS_M, PHOTON_J = 1e-3, 0.5, 18e-3, 3.14e-19
RIPPLE_SIGMA_PX, SPECKLE_SIGMA_PX = 20.83, 2  # Bumps 3 mm across; a halo that fills the picture.
DRIVE_STEPS = 2**16
TAPS = np.arange(-7, 8)
MARGIN_PX, TAPER_PX = 14, 18

LIKELY = {
    "wedge_px": 20.0,
    "echo": 0.03,
    "stop_loss_m": 15e-3,  # Of an opening of 60 mm.
    "crosstalk": 0.02,
    "smear": 0.05,
    "ripple_waves": 0.02,
    "ghost": 0.005,
    "speckle": 0.005,
    "vibration_px": 0.15,
    "swing": 0.02,
    "flicker": 0.03,
    "decentre_m": 1.5e-3,
    "bow_waves": 1.0,  # Peak to valley.
    "uneven_leak": 0.5,
    "pixel_scatter": 0.02,
    "incoherent_leak": 5e-4,
    "row_noise_e": 2.0,
    "camera_crosstalk": 0.03,
    "air_waves": 0.005,
    "drift_px_per_hour": 0.5,
    "hand_deg": 0.15,
    "refresh_error": 1e-3,  # 59.94 Hz, a usual video mode.
    "late_fraction": 0.01,
    "lost_fraction": 0.01,
    "trigger_jitter_s": 0.002,
}


@dataclass(frozen=True)
class Parts:
    seed: int = 0
    flaw_scale: float = 1.0
    optical_density: float = 2.8
    by_hand: bool = False
    sizes: dict[str, float] = field(default_factory=dict)
    """Flaws of `LIKELY` that have a size of their own."""

    def flaw(self, name):
        return self.sizes.get(name, self.flaw_scale * LIKELY[name])


class Clock:
    def __init__(self, start_s):
        self._now_s = start_s

    def now_s(self):
        return self._now_s

    def sleep(self, seconds):
        self._now_s += seconds


def turn(cycles):
    """exp(2πi·cycles) in single precision."""
    radians = (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi)
    return np.stack([np.cos(radians), np.sin(radians)], axis=-1).view(np.complex64)[..., 0]


def smooth_noise(rng, sigma_px, shape=(ROWS, COLS)):
    """Gaussian noise of unit rms, correlated over `sigma_px`."""
    fy, fx = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
    blur = np.exp(-2 * (np.pi * sigma_px) ** 2 * (fx**2 + fy**2))
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) * blur, shape)
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)


def kernel(response, band):
    """The taps that best give `response(f)` for frequencies up to `band`, in cycles a pixel."""
    frequencies, fit = kernel_fit(band)
    return (fit @ response(frequencies)).real.astype(np.float32)


@lru_cache
def kernel_fit(band):
    frequencies = np.linspace(-band, band, 61)
    return frequencies, np.linalg.pinv(np.exp(2j * np.pi * np.outer(frequencies, TAPS)), 1e-5)


def twisted_cell(beta, stress):
    """The Jones vector behind a 90° cell, whose stressed glass makes the light elliptical."""
    gamma = np.hypot(np.pi / 2, beta)
    x, y, z = np.cos(gamma), beta / gamma * np.sin(gamma), np.pi / 2 / gamma * np.sin(gamma)
    along, across = np.cos(stress), 1j * np.sin(stress)
    first, second = (x - 1j * y) * along + z * across, (x + 1j * y) * across - z * along
    return np.exp(-1j * beta) * np.array([-second, first])


def least_leak(jones):
    """The least intensity that an analyser passes."""
    return (1 - np.abs(jones[0] ** 2 + jones[1] ** 2)) / 2


@dataclass(frozen=True)
class Picture:
    """A value for each LCD pixel: `ground`, but for `inside` within `box`."""

    ground: float
    box: tuple[int, int, int, int] = (ROWS, 0, COLS, 0)
    inside: np.ndarray | None = None

    def over(self, box):
        top, bottom, left, right = box
        values = np.full((bottom - top, right - left), self.ground, np.float32)
        if self.inside is not None:
            up, down, first, last = self.box
            values[up - top : down - top, first - left : last - left] = self.inside
        return values

    @classmethod
    def trimmed(cls, ground, box, values):
        x, y, width, height = cv2.boundingRect((np.abs(values - ground) > 1e-4).view(np.uint8))
        if not width:
            return cls(ground)
        top, left = box[0] + y, box[2] + x
        inside = values[y : y + height, x : x + width]
        return cls(ground, (top, top + height, left, left + width), inside)


def box_around(*pictures):
    tops, bottoms, lefts, rights = zip(*(picture.box for picture in pictures), strict=True)
    box = min(tops), max(bottoms), min(lefts), max(rights)
    return box if box[0] < box[1] else (0, 1, 0, 1)


class Device:
    def __init__(self, model, parts):
        self.info = DeviceInfo(model, repr(parts), simulated=True)

    def close(self):
        pass


class Panel(Device):
    """Its drive, from 0 at rest to 1, follows each pattern from a later refresh, row by row."""

    shape = ROWS, COLS

    def __init__(self, parts, clock, rng, chance):
        super().__init__("Second model's LCD", parts)
        self._parts, self._clock, self._chance = parts, clock, chance
        self.rise_s, self.fall_s = np.array([0.010, 0.018]) * rng.uniform(0.8, 1.2, 2)
        curve = special.expit((np.linspace(0, 1, 256) - rng.uniform(0.4, 0.6)) * rng.uniform(4, 7))
        curve = ((curve - curve[0]) / np.ptp(curve)).astype(np.float32)
        self._curve = curve[::-1] if rng.random() < 0.5 else curve
        rest_leak, self.leak = 1 / rng.uniform(50, 100), 1 / rng.uniform(300, 600)
        driven_leak = self.leak
        if rng.random() < 0.5:
            rest_leak, driven_leak = driven_leak, rest_leak
        stress, betas = np.sqrt(rest_leak), np.linspace(0, 0.6, 601)
        misses = [
            np.abs(least_leak(twisted_cell(betas, s)) - driven_leak) for s in (stress, -stress)
        ]
        sign, least = np.unravel_index(np.argmin(misses), (2, len(betas)))
        betas = np.linspace(np.sqrt(3) * np.pi / 2, betas[least], DRIVE_STEPS + 1)
        self._jones = twisted_cell(betas, (stress, -stress)[sign]).astype(np.complex64)
        self._director_deg = rng.uniform(0, 180)
        blank = Picture(float(self._curve[0]))
        self._switches = [(clock.now_s() - 10, blank, blank)]

    def transmissions(self, analyser_deg):
        """The field that passes at each step of the drive."""
        angle = np.radians(analyser_deg - self._director_deg)
        return np.array([np.cos(angle), np.sin(angle)], np.float32) @ self._jones

    def show(self, grey, *, timeout_s):
        if grey.shape != self.shape:
            raise ValueError(f"The panel is {self.shape}, not {grey.shape}.")
        self._clock.sleep(0.002)
        late = self._chance.random() < self._parts.flaw("late_fraction")
        refresh_s = (1 + self._parts.flaw("refresh_error")) / 60
        at_s = refresh_s * (np.ceil(self._clock.now_s() / refresh_s) + late) + 0.008
        before_s, start, target = self._switches[-1]
        at_s = max(at_s, before_s)
        box = box_around(start, target)
        ground = float(self._relaxed(start.ground, target.ground, at_s - before_s))
        reached = self._relaxed(start.over(box), target.over(box), at_s - before_s)
        switch = at_s, Picture.trimmed(ground, box, reached), self._driven(grey)
        self._switches = [*self._switches[-3:], switch]

    def _driven(self, grey):
        ground = float(self._curve[grey[0, 0]])
        x, y, width, height = cv2.boundingRect((grey != grey[0, 0]).view(np.uint8))
        if not width:
            return Picture(ground)
        box = max(y - 1, 0), min(y + height + 1, ROWS), max(x - 1, 0), min(x + width + 4, COLS)
        drive = self._curve[grey[box[0] : box[1], box[2] : box[3]]]
        smear, share = self._parts.flaw("smear"), self._parts.flaw("crosstalk")
        trail = smear ** np.arange(3.0, -1, -1)[None]
        neighbours = np.array([[0, share, 0], [share, 1 - 4 * share, share], [0, share, 0]])
        edge = cv2.BORDER_REPLICATE
        drive = cv2.filter2D(drive, -1, trail / trail.sum(), anchor=(3, 0), borderType=edge)
        return Picture(ground, box, cv2.filter2D(drive, -1, neighbours, borderType=edge))

    def _relaxed(self, start, target, after_s):
        rising, falling = (np.float32(np.exp(-after_s / s)) for s in (self.rise_s, self.fall_s))
        return target + (start - target) * np.where(target > start, rising, falling)

    @property
    def still_from_s(self):
        return self._switches[-1][0] + SCAN_S + 3 * self.fall_s

    def drive_at(self, time_s):
        written = [switch for switch in self._switches if switch[0] <= time_s]
        done = max([k for k, (at_s, *_) in enumerate(written) if at_s + SCAN_S <= time_s] or [0])
        switches = written[done:] or self._switches[:1]
        box = box_around(*(picture for _, *pictures in switches for picture in pictures))
        at_s, start, target = switches[0]
        ground = float(self._relaxed(start.ground, target.ground, time_s - at_s - SCAN_S / 2))
        if any(
            abs(picture.ground - ground) > 1e-4 for _, *both in switches for picture in both[1:]
        ):
            box = 0, ROWS, 0, COLS
        row_s = time_s - SCAN_S * np.arange(box[0], box[1])[:, None] / ROWS
        drive = None
        for at_s, start, target in switches:
            now = self._relaxed(start.over(box), target.over(box), np.maximum(row_s - at_s, 0))
            drive = now if drive is None else np.where(row_s >= at_s, now, drive)
        return Picture(ground, box, drive)


class Mount(Device):
    """The analyser's mount, for a motor or for a hand."""

    motion, unattended = "motor", True

    def __init__(self, parts, clock, chance):
        super().__init__("Second model's stage", parts)
        self._parts, self._clock, self._chance = parts, clock, chance
        self.true_deg = self._read_deg = 0.0
        self.turns = 0

    def angle_deg(self, *, timeout_s):
        return self._read_deg

    def rotate_to(self, angle_deg, *, timeout_s):
        travel_deg = angle_deg - self._read_deg
        self._clock.sleep(0.2 + abs(travel_deg) / 25)
        self.true_deg, self._read_deg = angle_deg - 0.03 * np.sign(travel_deg), angle_deg
        return angle_deg

    def turn_to(self, angle_deg):
        self._clock.sleep(5.0)
        self.turns += 1
        self.true_deg = angle_deg + self._chance.normal(0, self._parts.flaw("hand_deg"))


class Transform:
    """The lens: a matrix DFT from the panel onto a region of a turned sensor, and its margin.

    Turning is not separable, so the rows come out sheared, and each is shifted back by FFT.
    """

    def __init__(self, region, axis, step, rotation, mirror, fill, squeeze):
        cos, sin, tan = np.cos(rotation), np.sin(rotation), np.tan(rotation)
        v = np.arange(-MARGIN_PX, region.height + MARGIN_PX) + region.top - axis[1]
        pad = MARGIN_PX + TAPER_PX + int(abs(tan) * len(v) / 2) + 2
        index = np.arange(fft.next_fast_len(region.width + 2 * pad))
        w = index - pad + region.left - axis[0] + tan * v.mean()
        x, y = mirror * (np.arange(COLS) - (COLS - 1) / 2), np.arange(ROWS) - (ROWS - 1) / 2
        x = squeeze * x
        from_edge = np.minimum(index, index[::-1])
        taper = special.ndtr((from_edge - TAPER_PX / 2) / 2.5) * np.sinc(np.sqrt(fill) * step * w)
        self._across = turn(-step * cos * np.outer(x, w)) * taper.astype(np.float32)
        self._skew = turn(step * sin * np.outer(y, w))
        self._down = turn(-step / cos * np.outer(v, y))
        self._down *= np.sinc(np.sqrt(fill) * step * v)[:, None].astype(np.float32)
        self._unshear = turn(np.outer(tan * (v - v.mean()), fft.fftfreq(len(index))))
        self._kept = slice(pad - MARGIN_PX, pad + region.width + MARGIN_PX)

    def __call__(self, light, box=(0, ROWS, 0, COLS)):
        rows, cols = slice(*box[:2]), slice(*box[2:])
        sheared = fft.fft(light @ self._across[cols] * self._skew[rows], overwrite_x=True)
        spectrum = self._down[:, rows] @ sheared
        spectrum *= self._unshear
        return fft.ifft(spectrum, overwrite_x=True)[:, self._kept]


class Optics:
    """From the laser to the sensor's surface. Fields are in units of one lit LCD pixel's."""

    fill = FILL
    squeeze = 1.0
    """How much a slanting view shortens the panel's rows."""

    def __init__(self, parts, known, panel, rng):
        flaw, self._panel = parts.flaw, panel
        self._flaw, self._step = flaw, known.frequency_step
        pitch_m = known.slm_pitch_m
        irradiance = (
            2 * LASER_W * THROUGHPUT * 10**-parts.optical_density / np.pi / BEAM_RADIUS_M**2
        )
        self._photons_per_s = irradiance * (self.fill * pitch_m * self._step) ** 2 / PHOTON_J
        row, col = np.ogrid[:ROWS, :COLS]
        x, y = (col - (COLS - 1) / 2) * pitch_m, (row - (ROWS - 1) / 2) * pitch_m
        beam_at, stop_at = flaw("decentre_m") * turn(rng.random(2))
        beam = np.exp(-(np.abs(x + 1j * y - beam_at) ** 2) / BEAM_RADIUS_M**2)
        inside_m = (60e-3 - flaw("stop_loss_m")) / 2 - np.abs(x + 1j * y - stop_at / 2)
        u, v = x / x.max(), y / x.max()
        terms = u * u, v * v, u * v, u**3 / 2, u * u * v / 2, u * v * v / 2, v**3 / 2
        bow = sum(rng.normal() * term for term in terms)
        ripple = flaw("ripple_waves") / np.sqrt(2)
        waves = flaw("bow_waves") * bow / np.ptp(bow) + ripple * smooth_noise(rng, RIPPLE_SIGMA_PX)
        self._turning_waves = ripple * smooth_noise(rng, RIPPLE_SIGMA_PX, (1280, 1280))
        scatter = 1 + flaw("pixel_scatter") * (smooth_noise(rng, 0) + 1j * smooth_noise(rng, 0))
        self._beam = np.complex64(beam * np.clip(inside_m / pitch_m, 0, 1) * turn(waves) * scatter)
        uneven = smooth_noise(rng, 150)
        uneven *= flaw("uneven_leak") * np.sqrt(panel.leak) / np.abs(uneven).max()
        speckle = (
            smooth_noise(rng, SPECKLE_SIGMA_PX) + 1j * smooth_noise(rng, SPECKLE_SIGMA_PX)
        ) / np.sqrt(2)
        self._unstopped = np.complex64(uneven * turn(rng.random(1)) + flaw("speckle") * speckle)
        ghost_at = rng.uniform(20, 60) * self._step * turn(rng.random(1))[0]
        self._ghost_tilt = turn(ghost_at.real * col + ghost_at.imag * row)
        self._axis = np.array([SENSOR.width, SENSOR.height]) / 2 + rng.uniform(-60, 60, 2)
        self._rotation, self._mirror = np.radians(rng.uniform(-2, 2)), rng.choice([-1, 1])
        self._focal_error = rng.uniform(0.99, 1.01)
        self._wedge, self._drift, self._ghost, self._swing = rng.random(4)
        self._shakes = rng.uniform(8, 120, (2, 5)), rng.random((2, 5))
        self._eddies = rng.uniform(0.05, 1.5, 12), rng.normal(0, 1 / 500, (12, 2)), rng.random(12)
        self._view = lru_cache(3)(self._view)
        self._lit = lru_cache(1)(self._lit)

    def _lit(self, analyser_deg):
        """Half of the ripple is the analyser's own, and turns with it."""
        turning = cv2.getRotationMatrix2D((640, 640), analyser_deg, 1)
        turning[:, 2] -= 640 - COLS / 2, 640 - ROWS / 2
        waves = cv2.warpAffine(self._turning_waves, turning, (COLS, ROWS))
        return self._beam * turn(waves), self._panel.transmissions(analyser_deg)

    def _view(self, region, analyser_deg):
        walk = self._flaw("wedge_px") * np.exp(2j * np.pi * (self._wedge + analyser_deg / 360))
        axis, step = np.add(self._axis, [walk.real, walk.imag]), self._step * self._focal_error
        lens = Transform(region, axis, step, self._rotation, self._mirror, self.fill, self.squeeze)
        beam, _ = self._lit(analyser_deg)
        return lens, lens(beam), lens(beam * self._ghost_tilt), lens(beam * self._unstopped)

    def photons(self, region, analyser_deg, start_s, exposure_s):
        """What falls on each pixel of the region."""
        times_s = start_s + exposure_s * np.linspace(0, 1, 64 + int(500 * exposure_s))
        rates, phases = self._shakes
        path = np.sin(2 * np.pi * (rates[..., None] * times_s + phases[..., None])).sum(axis=1)
        path *= self._flaw("vibration_px") * np.sqrt(2 / rates.shape[1])
        drift = self._flaw("drift_px_per_hour") * start_s / 3600 * np.exp(2j * np.pi * self._drift)
        shift = np.add(path.mean(axis=1), [drift.real, drift.imag])
        moved = [kernel(lambda f, by=by: np.exp(-2j * np.pi * f * by), 0.25) for by in shift]
        intensity = sum(
            np.float32(weight) * self._intensity(region, analyser_deg, time_s, moved)
            for time_s, weight in self._instants(start_s, exposure_s)
        )
        share = self._flaw("camera_crosstalk")

        def blur(f, rms):
            shared = 1 - 2 * share * (1 - np.cos(2 * np.pi * f))
            return np.sinc(0.9 * f) * shared * np.exp(-2 * (np.pi * rms * f) ** 2)

        blurs = [kernel(lambda f, rms=rms: blur(f, rms), 0.45) for rms in path.std(axis=1)]
        intensity = cv2.sepFilter2D(intensity, -1, *blurs)
        power = 1 + self._flaw("swing") * np.sin(2 * np.pi * (times_s / 40 + self._swing)).mean()
        kept = np.maximum(intensity[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX], 0)
        return kept * np.float32(power * self._photons_per_s * exposure_s)

    def _instants(self, start_s, exposure_s):
        """Times and weights that stand for the exposure: several while the crystal moves."""
        moving_s = np.clip(self._panel.still_from_s - start_s, 0, exposure_s)
        still_s, fall_s = exposure_s - moving_s, self._panel.fall_s
        if moving_s > 0:
            nodes, weights = np.polynomial.legendre.leggauss(min(1 + int(moving_s / 0.008), 5))
            times_s = start_s + moving_s * (nodes + 1) / 2
            yield from zip(times_s, weights / 2 * moving_s / exposure_s, strict=True)
        if still_s > 0:  # The instant at which the tail has its mean value.
            mean_s = -fall_s * np.log(special.exprel(-still_s / fall_s))
            yield start_s + moving_s + mean_s, still_s / exposure_s

    def _intensity(self, region, analyser_deg, time_s, moved):
        lens, spot, ghost_spot, unstopped = self._view(region, analyser_deg)
        beam, transmissions = self._lit(analyser_deg)
        drive = self._panel.drive_at(time_s)
        within = slice(*drive.box[:2]), slice(*drive.box[2:])
        ground = transmissions[round(drive.ground * DRIVE_STEPS)]
        light = self._passed(drive.inside, transmissions) - ground
        ghost = np.complex64(
            self._flaw("ghost") * np.exp(2j * np.pi * (self._ghost + 2 * time_s / 3600))
        )
        light *= beam[within] * (self._air(drive.box, time_s) + ghost * self._ghost_tilt[within])
        coherent = lens(light, drive.box) + ground * spot + ground * ghost * ghost_spot + unstopped
        depolarised = spot * np.float32(np.sqrt(self._flaw("incoherent_leak")))
        intensity = 0
        for wave in (coherent, depolarised):
            pairs = cv2.sepFilter2D(wave.view(np.float32).reshape(*wave.shape, 2), -1, *moved)
            intensity += cv2.magnitude(*cv2.split(pairs)) ** 2
        return intensity

    def _passed(self, drive, transmissions):
        return transmissions.take((drive * DRIVE_STEPS + 0.5).astype(np.intp))

    def _air(self, box, time_s):
        """Air's phase on the pattern. The leak, which is worked out once, is spared it."""
        rates, tilts, phases = self._eddies
        down = turn(np.outer(np.arange(*box[:2]), tilts[:, 0]) + rates * time_s + phases)
        across = turn(np.outer(tilts[:, 1], np.arange(*box[2:])))
        radians = 2 * np.pi * self._flaw("air_waves") * np.sqrt(2 / len(rates))
        phase = np.float32(radians) * (
            np.hstack([down.real, -down.imag]) @ np.vstack([across.real, across.imag])
        )
        return (1 - phase**2 / 2) + 1j * phase


class Camera(Device):
    sensor = SENSOR

    def __init__(self, parts, clock, optics, mount, rng, chance):
        super().__init__("Second model's camera", parts)
        self._flaw, self._clock, self._chance = parts.flaw, clock, chance
        self._optics, self._mount = optics, mount
        shape = SENSOR.height, SENSOR.width
        row, col = np.ogrid[: shape[0], : shape[1]]
        tilt = turn(rng.random(1))[0] / rng.uniform(80, 100)
        fringes = tilt.real * col + tilt.imag * row + 0.1 * smooth_noise(rng, 150, shape)
        echo = np.abs(1 + parts.flaw("echo") * turn(fringes)) ** 2
        self._yield = QUANTUM_EFFICIENCY * echo * (1 + 0.01 * smooth_noise(rng, 0, shape))
        hot = (rng.random(shape) < 1e-4) * rng.uniform(2e3, 3e4, shape)
        self._dark_e_per_s = np.float32(100 + hot)
        self._black = np.float32(rng.uniform(30, 60) + rng.normal(0, 0.5, shape))
        self._region, self._exposure_s = SENSOR.whole, 0.01

    def set_region(self, region):
        left, top = region.left // 4 * 4, region.top // 2 * 2
        right, bottom = region.left + region.width, region.top + region.height
        self._region = Region(left, top, -((left - right) // 4) * 4, -((top - bottom) // 2) * 2)
        return self._region

    def set_exposure(self, exposure_s):
        allowed_s = np.clip(exposure_s, SENSOR.min_exposure_s, SENSOR.max_exposure_s)
        self._exposure_s = round(float(allowed_s), 6)
        return self._exposure_s

    def expose(self, *, timeout_s):
        region, exposure_s, chance, flaw = self._region, self._exposure_s, self._chance, self._flaw
        self._clock.sleep(chance.uniform(0, flaw("trigger_jitter_s")))
        start_s = self._clock.now_s()
        self._clock.sleep(exposure_s + 0.001 + 18e-6 * region.height)
        if chance.random() < flaw("lost_fraction"):
            raise ExposureDropped("The picture was incomplete.")
        photons = self._optics.photons(region, self._mount.true_deg, start_s, exposure_s)
        electrons = photons * self._yield[region.slices] * (1 + chance.normal(0, flaw("flicker")))
        electrons += self._dark_e_per_s[region.slices] * exposure_s
        noise = chance.standard_normal(electrons.shape, np.float32)
        electrons += noise * np.sqrt(electrons + READ_NOISE_E**2)
        electrons += np.float32(chance.normal(0, flaw("row_noise_e"), (region.height, 1)))
        filled = np.minimum(electrons / FULL_WELL_E, 1.1)
        counts = SENSOR.max_counts * filled * (1 - 0.01 * filled) + self._black[region.slices]
        return np.clip(counts + 0.5, 0, SENSOR.max_counts).astype(np.uint16)


def open_bench(parts, profile, elapsed_s=0.0):
    """Return a rig of these parts, `elapsed_s` after they were aligned, and the mount in it."""
    clock, rng = Clock(elapsed_s), np.random.default_rng(parts.seed)
    chance = np.random.default_rng([parts.seed, 1, int(elapsed_s)])
    panel, mount = Panel(parts, clock, rng, chance), Mount(parts, clock, chance)
    optics = Optics(parts, profile.known_optics, panel, rng)
    camera = Camera(parts, clock, optics, mount, rng, chance)
    context = Context(profile, clock, print, {HAND_KEY: mount})
    polarizer = ManualPolarizer(ManualOptions(), context) if parts.by_hand else mount
    return Rig(
        Devices(panel, camera, context.clock, polarizer), profile.slm.kind, profile.slm.settling_s
    ), mount
