"""The light on the panel: its fixed shape, the laser's wander, and moving air."""

import math

import numpy as np
from numpy.typing import NDArray

from gaitbench.sim.draws import Draws
from gaitbench.sim.lcos import ParallelAligned
from gaitbench.sim.noise import complex_normal
from gaitbench.sim.propagation import Field, phasor, pixel_positions, waves
from gaitbench.sim.truth import Truth, gaussian_amplitude

PANEL_SPECK_RADII_PX = (1.5, 5.0)
MOTTLE_WAVES = 100
ETALON_PERIODS_M = (4e-3, 12e-3)
HUM_HZ = 100.0
WANDER_SHARES = np.array([0.7, 0.3])
VIBRATION_HZ = (15.0, 150.0)
VIBRATION_MODES = 3
VIBRATION_REACH = np.sqrt(2 * VIBRATION_MODES)  # The largest excursion, over the rms.


def beam_amplitude(truth: Truth) -> NDArray[np.float64]:
    edge_amplitude = truth.settings.beam.edge_amplitude
    return gaussian_amplitude(truth.panel_shape, edge_amplitude, truth.beam_offset_px)


def wavefront_waves(truth: Truth) -> NDArray[np.float64]:
    """Return the beam's phase at each panel pixel, with the back-plane's and the defocus."""
    settings, optics = truth.settings, truth.optics
    draws = Draws(settings.seed)
    y, x = (pixel_positions(count) for count in truth.panel_shape)

    # Focus, astigmatism and every cubic term, as coefficients [power of y, power of x].
    focus, astigmatism, oblique, *cubic = draws.stream("wavefront").normal(size=7)
    terms = np.fliplr(np.diag(cubic))
    terms[0, 2], terms[2, 0], terms[1, 1] = focus + astigmatism, focus - astigmatism, oblique
    powers_y, powers_x = (np.vander(2 * r / len(x), 4, increasing=True) for r in (y, x))
    error = powers_y @ terms @ powers_x.T
    error_waves = (error - error.mean()) * (settings.beam.wavefront_waves / error.std())

    if settings.beam.ripple_waves:
        size_px = settings.beam.ripple_size_m / optics.slm_pitch_m
        error_waves += settings.beam.ripple_waves * mottle(draws.stream("ripple"), size_px, x, y)
    if isinstance(truth.lcd, ParallelAligned):
        error_waves += truth.lcd.back_plane_waves * _bowed(draws.stream("back-plane shape"), x, y)
    return error_waves + defocus_waves(truth, truth.defocus_m, x, y)


def _bowed(rng: np.random.Generator, x: NDArray, y: NDArray) -> NDArray[np.float64]:
    """Return a polished chip's shape, 1 from peak to valley: mostly defocus and astigmatism."""
    terms = rng.normal(size=(5, 5))
    order = np.add.outer(np.arange(5), np.arange(5))
    terms *= np.select([order == 2, order == 3, order == 4], [0.4, 0.1, 0.1])
    terms[[0, 2], [2, 0]] += rng.choice([-1, 1])
    powers_y, powers_x = (np.vander(2 * r / len(x), 5, increasing=True) for r in (y, x))
    shape = powers_y @ terms @ powers_x.T
    return (shape - shape.mean()) / np.ptp(shape)


def beam_field(truth: Truth) -> Field:
    """Return the complex beam at each panel pixel, with every flaw that stands still."""
    settings, optics = truth.settings, truth.optics
    draws = Draws(settings.seed)
    y, x = (pixel_positions(count) for count in truth.panel_shape)
    amplitude = beam_amplitude(truth) * shadows(
        draws.stream("panel dust"),
        truth.panel_shape,
        settings.lcd.dust_specks,
        PANEL_SPECK_RADII_PX,
    )
    if settings.beam.stop_diameter_m:
        radius_px = settings.beam.stop_diameter_m / 2 / optics.slm_pitch_m
        amplitude *= np.clip(radius_px + 0.5 - np.hypot.outer(y, x), 0, 1)
    field = amplitude * phasor(wavefront_waves(truth))
    if settings.lcd.pixel_scatter:
        scatter = complex_normal(draws.stream("pixel scatter"), truth.panel_shape)
        field *= 1 + settings.lcd.pixel_scatter * scatter
    if settings.beam.etalon:
        # The faces of a plate are never quite parallel, so its two reflections make fringes.
        period_px = draws.uniform("etalon period", *ETALON_PERIODS_M) / optics.slm_pitch_m
        fx, fy = draws.direction("etalon direction") / period_px
        reflected = settings.beam.etalon * waves(draws.uniform("etalon phase", 0, 1), 1)
        field *= 1 + np.outer(reflected * waves(fy, y), waves(fx, x))
    return field


def polarizer_ripple(truth: Truth, polarizer_deg: float) -> Field:
    """Return the factor on the beam of the polarizer's own uneven film, which turns with it."""
    settings = truth.settings
    y, x = (pixel_positions(count) for count in truth.panel_shape)
    size_px = settings.beam.ripple_size_m / truth.optics.slm_pitch_m
    film = mottle(Draws(settings.seed).stream("polarizer ripple"), size_px, x, y, polarizer_deg)
    return phasor(settings.polarizer.ripple_waves * film)


def mean_sine(hz: float, start_s: float, exposure_s: float) -> float:
    """Return the mean over an exposure of a sine whose rms is 1."""
    middle_rad = 2 * np.pi * hz * (start_s + exposure_s / 2)
    half_rad = math.pi * hz * exposure_s
    return math.sqrt(2) * math.sin(middle_rad) * (math.sin(half_rad) / half_rad if half_rad else 1)


def instants_s(start_s: float, exposure_s: float) -> NDArray[np.float64]:
    """Return times spread evenly through an exposure, close enough to follow any vibration."""
    count = int(np.clip(8 * VIBRATION_HZ[1] * exposure_s, 8, 256))
    return start_s + exposure_s * (np.arange(count) + 0.5) / count


def defocus_waves(truth: Truth, defocus_m: float, x: NDArray, y: NDArray) -> NDArray[np.float64]:
    """Return the phase on the panel that stands for a camera that far behind the focus."""
    optics = truth.optics
    # The Collins integral adds π·A·r²/(λ·B), where A = -defocus/f and B = f/scale.
    curvature = -defocus_m * truth.scale / (optics.wavelength_m * optics.focal_length_m**2)
    return curvature / 2 * optics.slm_pitch_m**2 * np.add.outer(y * y, x * x)


def mottle(
    rng: np.random.Generator, size_px: float, x: NDArray, y: NDArray, turned_deg: float = 0.0
) -> NDArray[np.float32]:
    """Return a smooth random surface of rms 1, whose correlation is exp(-(2r/size)²)."""
    fx, fy = rng.normal(0, np.sqrt(2) / (np.pi * size_px), (2, MOTTLE_WAVES))
    turned = (fx + 1j * fy) * np.exp(1j * np.radians(turned_deg))
    fx, fy = turned.real, turned.imag
    down = waves(y, fy) * np.exp(2j * np.pi * rng.random(MOTTLE_WAVES)) * np.sqrt(2 / MOTTLE_WAVES)
    return (down.astype(np.complex64) @ waves(fx, x).astype(np.complex64)).real


def shadows(
    rng: np.random.Generator,
    shape: tuple[int, int],
    count: int,
    radii_px: tuple[float, float],
    depth: float = 1.0,
) -> NDArray[np.float64]:
    """Return what passes `count` soft-edged specks, each stopping `depth` at its centre."""
    passed = np.ones(shape)
    for row, column, radius in rng.uniform([0, 0, radii_px[0]], [*shape, radii_px[1]], (count, 3)):
        down, across = (
            np.exp(-(((np.arange(size) - centre) / radius) ** 2))
            for size, centre in zip(shape, (row, column), strict=True)
        )
        near = down > 1e-6
        passed[near] *= 1 - depth * np.outer(down[near], across)
    return passed


class Wander:
    """The laser's slow change of power.

    Two sinusoids keep within both limits of the wander. A third is the swing of a tube whose
    modes sweep through its gain as it expands.
    """

    def __init__(self, truth: Truth) -> None:
        laser, rng = truth.settings.laser, Draws(truth.settings.seed).stream("wander")
        self._amplitudes = laser.wander * WANDER_SHARES
        fastest_rad_per_s = laser.wander_per_minute / 60 / laser.wander if laser.wander else 0.0
        self._rad_per_s = fastest_rad_per_s * np.array([rng.uniform(0.4, 0.7), rng.uniform(1, 1.7)])
        self._phases = rng.uniform(0, 2 * np.pi, 2)
        self._swing, self._swing_period_s = laser.swing, laser.swing_period_s
        self._swing_turns = rng.random()

    def factor(self, elapsed_s: float) -> float:
        wander = self._amplitudes @ np.sin(self._rad_per_s * elapsed_s + self._phases)
        swing_rad = 2 * np.pi * (elapsed_s / self._swing_period_s + self._swing_turns)
        return float((1 + wander) * (1 + self._swing * np.sin(swing_rad)))


class Vibration:
    """The mounts' resonances, a few on each axis, which shake the picture on the sensor."""

    def __init__(self, truth: Truth) -> None:
        rng, shape = Draws(truth.settings.seed).stream("vibration"), (2, VIBRATION_MODES, 1)
        self._amplitude_px = truth.settings.beam.vibration_px * np.sqrt(2 / VIBRATION_MODES)
        self._hz = np.exp(rng.uniform(np.log(VIBRATION_HZ[0]), np.log(VIBRATION_HZ[1]), shape))
        self._turns = rng.random(shape)

    def path_px(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the picture's shift `[x or y, instant]` at those times."""
        swings = np.sin(2 * np.pi * (self._hz * times_s + self._turns))
        return self._amplitude_px * swings.sum(axis=1)


class Air:
    """Random phase screens with Kolmogorov's spectrum, down to ripples of half a panel's width."""

    def __init__(self, rms_waves: float, panel_shape: tuple[int, int]) -> None:
        self._frequencies = np.arange(-4, 5) / (2 * panel_shape[1])
        squared = np.add.outer(self._frequencies**2, self._frequencies**2)
        spectrum = np.where(squared > 0, squared, np.inf) ** (-11 / 6)
        # What a ripple adds evenly to the whole panel does not count towards the rms.
        even = np.outer(*(np.sinc(self._frequencies * size) for size in panel_shape))
        self._sizes = rms_waves * np.sqrt(spectrum / np.sum(spectrum * (1 - even**2)))
        self.spread = float(self._frequencies[-1] * (3 + 20 * rms_waves)) if rms_waves else 0.0
        """How far a screen scatters light, in cycles per LCD pixel."""

    def screen_waves(self, rng: np.random.Generator, x: NDArray, y: NDArray) -> NDArray[np.float64]:
        ripples = self._sizes * rng.normal(size=(*self._sizes.shape, 2)).view(complex)[..., 0]
        return (waves(y, self._frequencies) @ ripples @ waves(self._frequencies, x)).real
