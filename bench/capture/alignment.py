"""Aids for aligning a bench by hand: figures for contrast and focus, and a simulator's knobs."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometer import Photometer
from gaitbench.calibration.photometry import Image
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region, region_around
from gaitbench.drivers.rig import Rig

REGION_PX = 256
"""Read around the spot. It holds a badly defocused one, and is still quick to read."""
SPOT_FLOOR = 0.05
"""The spot is what rises above this part of its peak, which leaves out the noise around it."""
VISIBLE_FRACTION = 0.02
"""A spot must rise by this part of the camera's range to be measured."""
LONGEST_EXPOSURE_S = 0.25
"""A longer one would see a dimmer spot, but the figures would lag behind the hand."""
NO_SPOT = "No spot is on the camera. Check the laser and the beam."
ROUGHLY_HALF_A_WAVE = 110
"""The grey level that is 0.35 to 0.65 wave from level 0, on phase panels of 0.8 to 1.5 waves."""
FAINT_GREYS = 120, 136
"""A phase grating of these levels makes a copy of the spot with about 1% of its light."""


@dataclass(frozen=True)
class Mounts:
    """The knobs of a simulated bench. Each counts from where its profile put it."""

    focus_m: float = 0.0
    """How far the camera is moved away from the lens."""
    across_m: float = 0.0
    down_m: float = 0.0
    """How far it is moved along its own rows and columns. The picture moves the other way."""
    optical_density: float = 0.0
    """Of a filter that is added. A negative one is taken out."""

    def apply(self, rig: Rig, optics: KnownOptics) -> None:
        """Set them for as long as the rig is open. Raises `InputError` for a real camera."""
        if (bench := getattr(rig.camera, "bench", None)) is None:
            raise InputError("Only a simulated bench has knobs that software can turn.")
        slide_px = -self.across_m / optics.camera_pitch_m, -self.down_m / optics.camera_pitch_m
        bench.adjust(focus_m=self.focus_m, slide_px=slide_px, optical_density=self.optical_density)


@dataclass(frozen=True)
class Figures:
    """What cannot be measured is NaN, and `note` says why."""

    contrast: float
    """The brighter uniform panel over the dimmer. Turn the polarizer to raise it. On a phase panel
    it is the spot's light over what a grating leaves of it, and follows the laser's polarization.
    """
    spot_px: float
    """The spot's half-energy diameter: that of the circle which holds half of its light. Move the
    camera to shrink it."""
    ideal_spot_px: float
    """The same for an even beam and a perfect lens."""
    note: str = ""


@dataclass(frozen=True)
class _Shot:
    grey: int
    image: Image
    exposure_s: float


class Gauge:
    """Reads contrast and focus for aligning, on a bench that need not be calibrated."""

    def __init__(
        self, rig: Rig, optics: KnownOptics, saturation_counts: float | None = None
    ) -> None:
        self._rig, self._optics = rig, optics
        self._clip_counts = saturation_counts or rig.camera.sensor.max_counts
        self._region: Region | None = None
        self._exposures_s: dict[int, float] = {}
        offsets_px = np.arange(REGION_PX) - REGION_PX // 2
        down, across = (
            np.sinc(offsets_px / photometry.spot_radius_px(optics, size)) ** 2
            for size in rig.slm.shape
        )
        self._ideal_spot_px = _half_energy_diameter_px(np.outer(down, across))

    def read(self) -> Figures:
        """Expose a lit and a dark panel. The LCD is left blank, and the camera as it was."""
        with self._rig.restoring_state():
            return self._measure_phase() if self._rig.kind == "phase" else self._measure()

    def transmission(self, grey: int) -> float:
        """Return a uniform panel's light over the lit level's, or NaN if it cannot be read."""
        rig = self._rig
        with rig.restoring_state():
            self._region = self._region or self._search()
            if self._region is None:
                return math.nan
            brighter, dimmer = sorted(self._shoot(self._region), key=_light_per_s, reverse=True)
            if not self._shows_spot(brighter.image):
                return math.nan
            photometer, greys = self._photometer(brighter), (grey, rig.lit_level)
            try:
                light = [photometer.brightness(each, dimmer.grey) for each in greys]
                if any(each.saturated for each in light):
                    light = [photometer.halo(each) for each in greys]
            except CalibrationRefused:  # There is too much light.
                return math.nan
        return light[0].value / max(light[1])

    def _measure(self) -> Figures:
        self._region = self._region or self._search()
        shots = self._shoot(self._region) if self._region else []
        visible = [shot for shot in shots if self._shows_spot(shot.image)]
        if not visible:
            self._region = None
            return self._figures(note=NO_SPOT)
        brighter, dimmer = sorted(shots, key=_light_per_s, reverse=True)
        if not _is_central(visible[0].image):
            self._region = None
        contrast = self._contrast(brighter, dimmer)
        unclipped = [shot for shot in visible if not self._clipped(shot.image).any()]
        if not unclipped:
            note = "The spot saturates the shortest exposure. Raise the contrast, or add a filter."
            return self._figures(contrast, note=note)
        image = max(unclipped, key=_light_per_s).image
        note = "The dark panel is too dim to measure." if math.isnan(contrast) else ""
        return self._figures(contrast, _half_energy_diameter_px(image - np.median(image)), note)

    def _measure_phase(self) -> Figures:
        """Measure a phase panel, whose uniform greys are all alike, and saturate the camera.

        A grating half a wave deep empties the spot of all the light that the panel modulates,
        which gives the contrast. A shallow one makes a dim copy of the spot, which gives the focus.
        """
        rig, clip_counts = self._rig, self._clip_counts
        rig.set_region(rig.camera.sensor.whole)
        rig.set_exposure(rig.camera.sensor.min_exposure_s)
        photometry.show_uniform(rig, FAINT_GREYS[0])
        plain = photometry.auto_expose(rig, clip_counts, longest_s=LONGEST_EXPOSURE_S)
        if not self._shows_spot(plain):
            return self._figures(note=NO_SPOT)
        col, row = _centre(plain)
        rig.set_region(region_around(rig.camera.sensor, col, row, 2 * REGION_PX))

        # Diagonal orders miss the spot's cross, and a spot at the sensor's edge keeps one of them.
        period_px = photometry.spot_radius_px(self._optics, 0.6 * REGION_PX)
        stripes = photometry.grating(rig.slm.shape, period_px, 45)

        def grating(low: int, high: int) -> None:
            rig.show_grey(np.where(stripes, high, low).astype(np.uint8))

        rows, cols = np.ogrid[rig.region.slices]
        near = np.hypot(cols - col, rows - row) < 0.3 * REGION_PX
        # A longer exposure averages out flicker. The spot saturates, so its skirts are compared.
        spot_s = rig.exposure_s
        rig.set_exposure(max(spot_s, min(1 / rig.refresh_hz, 200 * spot_s)))
        plain = photometry.settled_image(rig)
        grating(0, ROUGHLY_HALF_A_WAVE)
        emptied, floor = photometry.settled_image(rig), np.percentile(plain, 10)
        lit = cv2.blur(plain, (3, 3)) > floor + VISIBLE_FRACTION * clip_counts
        used = near & lit & ~photometry.near_clipping(plain, clip_counts)
        full, left = (float((one - floor)[used].sum()) for one in (plain, emptied))
        contrast = full / left if left > 0 else math.nan

        rig.set_exposure(spot_s)
        grating(*FAINT_GREYS)
        orders = photometry.auto_expose(rig, clip_counts, ~near, longest_s=LONGEST_EXPOSURE_S)
        orders = np.where(near, np.median(orders), orders)
        if contrast < 1.1 or not self._shows_spot(orders):
            note = "The panel diffracts no light. Turn the polarization, or check its power."
            return self._figures(contrast, note=note)
        _, _, _, (col, row) = cv2.minMaxLoc(cv2.blur(_spot(orders), (31, 31)))
        reach = REGION_PX // 3
        copy = orders[max(row - reach, 0) : row + reach, max(col - reach, 0) : col + reach]
        return self._figures(contrast, _half_energy_diameter_px(copy - np.median(orders)))

    def _figures(
        self, contrast: float = math.nan, spot_px: float = math.nan, note: str = ""
    ) -> Figures:
        return Figures(contrast, spot_px, self._ideal_spot_px, note)

    def _search(self) -> Region | None:
        sensor = self._rig.camera.sensor
        image = max(self._shoot(sensor.whole), key=_light_per_s).image
        if not self._shows_spot(image):
            return None
        return region_around(sensor, *_centre(image), REGION_PX)

    def _shoot(self, region: Region) -> list[_Shot]:
        rig, shots = self._rig, []
        rig.set_region(region)
        for grey in (rig.lit_level, rig.dark_level):
            photometry.show_uniform(rig, grey)
            rig.set_exposure(self._exposures_s.get(grey, rig.camera.sensor.min_exposure_s))
            image = photometry.auto_expose(rig, self._clip_counts, longest_s=LONGEST_EXPOSURE_S)
            self._exposures_s[grey] = rig.exposure_s
            shots.append(_Shot(grey, image, rig.exposure_s))
        return shots

    def _shows_spot(self, image: Image) -> bool:
        return bool(_light(image).max() > VISIBLE_FRACTION * self._clip_counts)

    def _clipped(self, image: Image) -> Pattern:
        return photometry.near_clipping(image, self._clip_counts) & (_light(image) > image / 4)

    def _contrast(self, brighter: _Shot, dimmer: _Shot) -> float:
        if not self._shows_spot(dimmer.image):
            return math.nan
        try:
            contrast = self._photometer(brighter).contrast(brighter.grey, dimmer.grey)
        except CalibrationRefused:  # There is too much light, as the note will say.
            return math.nan
        return max(contrast, 1 / contrast)

    def _photometer(self, shot: _Shot) -> Photometer:
        width_px = 2 * _half_energy_diameter_px(shot.image - np.median(shot.image))
        photometer = Photometer(self._rig, self._optics, width_px, self._clip_counts)
        col, row = _centre(shot.image)
        photometer.aim(col + self._rig.region.left, row + self._rig.region.top)
        return photometer


def _light(image: Image) -> NDArray[np.float32]:
    """Return the counts above the background, without hot pixels."""
    return cv2.medianBlur(image.astype(np.float32), 3) - np.float32(np.median(image[::4, ::4]))


def _spot(image: Image) -> NDArray[np.float32]:
    light = _light(image)
    return np.where(light > SPOT_FLOOR * light.max(), light, 0)


def _light_per_s(shot: _Shot) -> float:
    return float(_spot(shot.image).sum()) / shot.exposure_s


def _centre(image: Image) -> tuple[float, float]:
    moments = cv2.moments(_spot(image))
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def _is_central(image: Image) -> bool:
    col, row = _centre(image)
    return max(abs(col / image.shape[1] - 0.5), abs(row / image.shape[0] - 0.5)) < 0.2


def _half_energy_diameter_px(light: Image) -> float:
    """Return the diameter of the circle about the centroid that holds half of the spot."""
    rows, cols = np.nonzero(_spot(light))
    weights = light[rows, cols].clip(0)
    radii = np.hypot(*(at - np.average(at, weights=weights) for at in (rows, cols)))
    # Each pixel is spread over a pixel's width, or the figure would move in steps.
    trials = np.linspace(0, radii.max() + 1, 64)
    within = (trials[:, None] - radii + 0.5).clip(0, 1) @ weights
    return 2 * float(np.interp(weights.sum() / 2, within, trials))
