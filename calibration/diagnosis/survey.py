"""Measure a bench's flaws one by one, to learn why a calibration has failed.

Test patterns only show that something is wrong. Each flaw has a picture of its own, though. A ghost
is a second spot. Ripple sends the light of neighbouring apertures different ways. An echo lays the
same fringes over every aperture's spot, and vibration washes out the fringes between two apertures.
The survey needs only the routines up to `lcd`, and sees nothing but pixels.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Point, choose_layout
from gaitbench.calibration import photometry
from gaitbench.calibration.photometer import Photometer
from gaitbench.calibration.photometry import LINEAR_FRACTION, Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Reading, Result
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.drivers.protocols import region_around
from gaitbench.drivers.rig import Rig

REPEATS = 4
"""Exposures in each mean. The survey only ranks flaws, so it needs few."""
APERTURE_LEVEL = 0.05
"""One aperture's peak, as a part of the camera's range: about that of a measurement."""
GRID_UNITS = [(x, y) for y in (0, -11, 11) for x in (0, -20, -10, 10, 20)]
"""Apertures over the part of the LCD that measurements use, the centre first."""
RIM_UNITS = [(-30, -18), (30, 18), (-30, 18), (30, -18)]
"""Opposite pairs, half as far again from the centre as the reference apertures."""


class Survey(Result):
    """Each figure is 0 on a perfect bench."""

    routine = "survey"

    ghost: float
    """The field of a second spot, over the first's."""
    echo: float
    """The field of an echo that would make the fringes seen on every aperture's spot."""
    ripple: float
    """The rms scatter of the apertures' spots about a smooth wavefront's, in radii of a spot."""
    curvature: float
    """The rms shift of those spots that the smooth wavefront explains, likewise."""
    unevenness: float
    """The rms departure of those apertures' light from a smooth beam's, as a fraction."""
    vignetting: float
    """The light missing at the rim, as a fraction of the centre's."""
    lopsidedness: float
    """The largest difference between opposite points of the rim, over their sum."""
    crosstalk: float
    """By how much the field of an aperture with every other pixel lit misses half a whole one's."""
    blur_px: float
    """The standard deviation of the blur that washes out fringes."""
    veil: float
    """A dark panel's light away from its spot, over the peak of one aperture's."""
    leak: float
    """A dark panel's light over a lit one's."""
    swing: float
    """The range of the light in a minute, over its mean."""
    shake_waves: float
    air_waves: float
    """Both as `steadiness` found them, or 0 if the calibration did not get so far."""

    def summary(self) -> str:
        return "the size of each flaw, measured after the refusal"

    def readings(self) -> list[Reading]:
        named = ((*name.capitalize().partition("_")[::2], size) for name, size in self)
        return [Reading(name=name, value=size, unit=unit) for name, unit, size in named]


def survey(rig: Rig, earlier: Calibration) -> Survey:
    """Light small apertures across the panel in turn, and return the size of every flaw."""
    axis = earlier.result(Axis)
    photometer = Photometer(rig, earlier.optics, axis.width_px, axis.clip_counts)
    photometer.aim(axis.col, axis.row)
    swing = photometer.swing(rig.lit_level)

    apertures = _Apertures(rig, earlier, axis)
    spots = [apertures.spot(place) for place in GRID_UNITS]
    smooth, rough = _split_shifts(np.array([apertures.centroid(spot) for spot in spots]))
    centre = apertures.light(spots[0])
    rim = np.array([apertures.light(apertures.spot(place)) for place in RIM_UNITS]).clip(0) / centre
    pairs = rim.reshape(2, 2)
    steadiness = earlier.result(Steadiness) if earlier.entry(Steadiness.routine) else None
    return Survey(
        shake_waves=steadiness.shake_px * apertures.waves_per_px if steadiness else 0,
        air_waves=steadiness.air_waves if steadiness else 0,
        unevenness=_unevenness(np.array([apertures.light(spot) for spot in spots])),
        echo=apertures.fringe_depth(np.mean(spots, axis=0)) / 2,
        ripple=rough / apertures.radius_px,
        curvature=smooth / apertures.radius_px,
        vignetting=max(1 - float(rim.mean()), 0),
        lopsidedness=float(np.max(np.ptp(pairs, axis=1) / (pairs.sum(axis=1) + 0.1))),
        crosstalk=max(
            abs(2 * math.sqrt(max(light / centre, 0)) - 1) for light in apertures.halves()
        ),
        blur_px=apertures.blur_px(),
        veil=apertures.veil(spots[0]),
        ghost=_ghost(rig, earlier, axis, apertures.radius_px),
        leak=1 / earlier.result(GreyCurve).contrast,
        swing=swing,
    )


def _split_shifts(shifts: NDArray[np.complex128]) -> tuple[float, float]:
    """Return the rms of the part that is linear in the apertures' places, and of the rest."""
    design = np.column_stack([np.ones(len(GRID_UNITS)), GRID_UNITS])
    smooth = design @ np.linalg.lstsq(design, shifts)[0]
    return float(smooth.std()), float((shifts - smooth).std())


def _unevenness(light: Floats) -> float:
    x, y = np.transpose(GRID_UNITS)
    design = np.column_stack([x**0, x, y, x * x + y * y])
    return float(np.std(light - design @ np.linalg.lstsq(design, light)[0]) / light.mean())


def _ghost(rig: Rig, earlier: Calibration, axis: Axis, reach_px: float) -> float:
    """Return by how much the brightest peak beside the spot stands out from the next, in field."""
    rig.set_region(region_around(rig.camera.sensor, axis.col, axis.row, 2 * reach_px))
    curve = earlier.result(GreyCurve)
    for grey in curve.greys[np.argsort(-curve.transmission)][::3]:
        photometry.show_uniform(rig, grey)
        image = photometry.auto_expose(rig, axis.clip_counts)
        if np.partition(image, -2, axis=None)[-2] < LINEAR_FRACTION * axis.clip_counts:
            break
    apart_px = max(axis.width_px, 5 * photometry.spot_radius_px(earlier.optics, min(rig.slm.shape)))
    row, col = np.indices(image.shape)
    fields = []
    for _ in range(REPEATS):  # One at a time: a mean of a shaking spot has several peaks.
        image = photometry.without_lone_pixels(photometry.settled_image(rig), axis.clip_counts)
        light = cv2.GaussianBlur(image - np.median(image), (0, 0), apart_px / 8)
        left, peaks = light * (light == cv2.dilate(light, np.ones((7, 7), np.uint8))), []
        for _ in range(3):
            at = left.argmax()
            peaks.append(left.flat[at])
            left[np.hypot(col - col.flat[at], row - row.flat[at]) < apart_px] = 0
        fields.append(math.sqrt(max(peaks[1] - 2 * peaks[2], 0) / max(peaks[0], 1)))
    return float(np.median(fields))


def _mean_picture(rig: Rig, clip_counts: float) -> Image:
    stack = [photometry.settled_image(rig) for _ in range(REPEATS)]
    return photometry.without_lone_pixels(np.mean(stack, axis=0), clip_counts)


class _Apertures:
    """The broad spots of small square apertures, with the dark panel's own light taken away."""

    def __init__(self, rig: Rig, earlier: Calibration, axis: Axis) -> None:
        self._rig, self._clip_counts = rig, axis.clip_counts
        self._unit = choose_layout(rig.slm.shape, earlier.optics.frequency_step).unit
        self._step = earlier.optics.frequency_step
        self.radius_px = photometry.spot_radius_px(earlier.optics, 4 * self._unit)
        self.waves_per_px = self._step * 23 * self._unit
        """The phase that a shift of the picture puts between the window and a reference."""
        sensor = rig.camera.sensor
        rig.set_region(region_around(sensor, axis.col, axis.row, 2.4 * self.radius_px))
        row, col = np.mgrid[rig.region.slices]
        self._offsets = col - axis.col + 1j * (row - axis.row)
        self._radii = abs(self._offsets) / self.radius_px

        rig.set_exposure(rig.camera.sensor.min_exposure_s)
        self._black = float(np.median(self._picture(self._pattern())))
        rig.set_exposure(1 / rig.refresh_hz)
        for _ in range(2):
            self._blank = self._picture(self._pattern())
            level = np.median(self.spot((0, 0))[self._radii < 0.4]) / axis.clip_counts
            wanted_s = rig.exposure_s * APERTURE_LEVEL / max(level, APERTURE_LEVEL / 10)
            rig.set_exposure(min(wanted_s, photometry.LONGEST_EXPOSURE_S / 2))
        self._blank = self._picture(self._pattern())
        glare = cv2.blur(self._blank - self._black, (5, 5)).clip(0)
        self._clear = glare <= max(
            np.percentile(glare, 75), 0.2 * APERTURE_LEVEL * axis.clip_counts
        )

    def spot(self, *places: Point) -> Image:
        return self._picture(self._pattern(*places)) - self._blank

    def light(self, spot: Image) -> float:
        return float(spot[self._clear].sum())

    def centroid(self, spot: Image) -> complex:
        smooth = self._smooth(spot)
        weights = (smooth - 0.4 * smooth.max()).clip(0)
        return complex(np.sum(weights * self._offsets) / max(weights.sum(), 1e-9))

    def fringe_depth(self, spot: Image) -> float:
        """Return the depth of fringes that would leave as much of a spot unexplained."""
        smooth = self._smooth(spot)
        radii = abs(self._offsets - self.centroid(spot)) / self.radius_px
        core = radii < 0.65
        envelope = np.sinc(radii[core]) ** 2
        offsets = self._offsets[core]
        terms = envelope * np.array([offsets**0, offsets.real, offsets.imag, radii[core] ** 2]).real
        model = np.linalg.lstsq(terms.T, smooth[core])[0] @ terms
        return math.sqrt(2) * float(np.linalg.norm(smooth[core] - model) / np.linalg.norm(model))

    def halves(self) -> list[float]:
        """Return the central aperture's light with every other column, row, and pixel lit."""
        row, col = np.indices(self._rig.slm.shape, sparse=True)
        whole = self._pattern((0, 0))
        patterns = (whole & (lit % 2 == 0) for lit in (col, row, col + row))
        return [self.light(self._picture(pattern) - self._blank) for pattern in patterns]

    def blur_px(self) -> float:
        """Compare the fringes of two apertures with those that their own spots allow."""
        places, period_px = ((-10, 0), (10, 0)), 1 / (self._step * 20 * self._unit)
        one, other = (self.spot(place) for place in places)
        # One exposure at a time, since fringes that only move between exposures are no blur.
        self._rig.show(self._pattern(*places))
        used = self._clear & (self._radii < 0.6)
        cycles = np.hypot(np.fft.fftfreq(len(one))[:, None], np.fft.rfftfreq(one.shape[1]))
        band = abs(cycles * period_px - 1) < 0.3

        def power(fringes: Image) -> float:
            return float(np.sum(abs(np.fft.rfft2(fringes * used)[band]) ** 2))

        pairs = [photometry.settled_image(self._rig) - self._blank for _ in range(REPEATS)]
        seen = np.mean([power(pair - one - other) for pair in pairs])
        depth = 2 * np.sqrt((self._smooth(one) * self._smooth(other)).clip(0))
        wave = np.cos(2 * np.pi * self._offsets.real / period_px)
        visibility = math.sqrt(seen / max(power(depth * wave), 1e-9))
        return period_px / math.pi * math.sqrt(math.log(1 / np.clip(visibility, 1e-3, 1)) / 2)

    def veil(self, spot: Image) -> float:
        glare = np.median(self._blank[self._radii < 1]) - self._black
        return max(float(glare / max(self._smooth(spot).max(), 1)), 0)

    def _smooth(self, spot: Image) -> Image:
        """Blur a spot, and bridge the pixels that the leak spoils."""
        light, weight = (
            cv2.GaussianBlur(image * self._clear, (0, 0), self.radius_px / 14)
            for image in (spot, np.ones_like(spot))
        )
        return np.asarray(light / np.maximum(weight, 1e-6))

    def _pattern(self, *places: Point) -> NDArray[np.bool_]:
        pattern, half = np.zeros(self._rig.slm.shape, bool), 2 * self._unit
        for place in places:
            col, row = np.array(pattern.shape[::-1]) // 2 + self._unit * np.array(place)
            pattern[max(row - half, 0) : row + half, max(col - half, 0) : col + half] = True
        return pattern

    def _picture(self, pattern: NDArray[np.bool_]) -> Image:
        self._rig.show(pattern)
        return _mean_picture(self._rig, self._clip_counts)
