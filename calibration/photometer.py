"""How much light a uniform panel passes, wherever its spot is and however that shakes.

Every reading is a sum over pixels that are not saturated, so it does not depend on the spot's
shape or its place among them. Two zones are summed: a disc that holds the spot, and a ring.

A lit panel's spot saturates even a camera's shortest exposure. Its light is then thinned: a grey
with the field t is shown in stripes that cover a part p of a dark panel with the field d. The mean
power is the zero order's plus that of all the others,

    p |t|² + (1 - p) |d|² = |p t + (1 - p) d|² + p (1 - p) |t - d|²,

and the two first orders, which fall in the ring, hold 2 (sin(πp) / π)² |t - d|² of it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import LINEAR_FRACTION, Image
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import region_around
from gaitbench.drivers.rig import Rig

EXPOSURES = 4
"""In each reading. More average out noise and flicker, but the sweeps take dozens of readings."""
DISC_RADII = 6
"""The disc's least radius, in radii of a perfect spot. A wider disc holds more of an aberrated
spot, and more noise."""
STRIPE_SHARES = (1 / 4, 1 / 8, 1 / 16)
"""The duty cycles p that are tried in turn. A smaller one passes less light, and is less exact."""
FAINTEST = 0.01
"""Pixels under this part of a zone's peak are left out, since they add more noise than light."""
LONGEST_READING_S = 0.1
"""A darker panel is read at this exposure, with more noise, to keep the sweeps short."""
LONGEST_WAIT_S = 2.0
"""Any working liquid crystal has settled by then."""
SWING_S = 60
"""How long the laser is watched. A warming HeNe tube swings with a period of seconds to a minute.
"""


class Light(NamedTuple):
    """One reading and its standard deviation, in counts a second. Both are NaN if it saturates."""

    value: float
    sd: float

    @property
    def saturated(self) -> bool:
        return math.isnan(self.value)


SATURATED = Light(math.nan, math.nan)


class Photometer:
    """Reads a spot of some width. Call `aim` first, and again whenever the spot has moved."""

    def __init__(self, rig: Rig, optics: KnownOptics, width_px: float, clip_counts: float) -> None:
        self._rig, self._clip_counts = rig, clip_counts
        perfect_px = photometry.spot_radius_px(optics, min(rig.slm.shape))
        self._radius_px = max(DISC_RADII * perfect_px, 0.8 * width_px)
        self._period = max(round(photometry.spot_radius_px(optics, 2 * self._radius_px)), 4)

    def aim(self, col: float, row: float) -> None:
        """Centre the two zones on a point of the sensor, and read only the pixels around them."""
        rig = self._rig
        rig.set_region(region_around(rig.camera.sensor, col, row, 6.4 * self._radius_px))
        rows, cols = np.ogrid[rig.region.slices]
        self._x, self._y = (cols - col) / self._radius_px, (rows - row) / self._radius_px
        self._disc, self._ring = self._zones_about(0, 0)
        self._of_dark: dict[int, Light] = {}

    def spot(self, grey: int) -> Light:
        """Return the light in a uniform panel's spot."""
        photometry.show_uniform(self._rig, grey)
        return self._read(1, 0)

    def brightness(self, grey: int, dark: int) -> Light:
        """Like `spot`, but a grey that would saturate is thinned with the grey `dark`."""
        if not (whole := self.spot(grey)).saturated:
            return whole
        if dark not in self._of_dark:
            self._of_dark[dark] = self.spot(dark)
        if (leak := self._of_dark[dark]).saturated:
            return SATURATED
        for wanted in STRIPE_SHARES:
            share = self._show_stripes(grey, dark, wanted)
            all_orders = share * (1 - share) / (2 * (math.sin(math.pi * share) / math.pi) ** 2)
            if not (mean := self._read(1, all_orders)).saturated:
                return Light((mean.value - (1 - share) * leak.value) / share, mean.sd / share)
        return SATURATED

    def halo(self, grey: int) -> Light:
        """Return the light that a uniform panel diffracts into the whole ring.

        It is a steady share of the spot's, and the only measure left while no grey is dark enough
        to thin the others with. It does not compare with `spot` or `brightness`.
        """
        photometry.show_uniform(self._rig, grey)
        if (light := self._read(0, 1)).saturated:
            raise CalibrationRefused(
                "There is too much light: even the spot's surroundings saturate the shortest "
                "exposure. Add a filter of about OD 1 after the laser. If the camera's viewer "
                "shows two spots, tilt or replace the plate that reflects the second.",
                ["too-much-light", "ghost", "etalon"],
            )
        return light

    def contrast(self, lit: int, dark: int) -> float:
        """Return one grey's light over another's; a lower bound if noise hides the darker."""
        leak = self._of_dark[dark] = self.spot(dark)
        if leak.saturated or (light := self.brightness(lit, dark)).saturated:
            light, leak = self.halo(lit), self.halo(dark)
        return light.value / max(leak)

    def swing(self, grey: int, duration_s: float = SWING_S) -> float:
        """Watch the light at one grey level, every 3 s, and return its range over its mean."""
        seen = []
        for _ in range(round(duration_s / 3)):
            seen.append(self.halo(grey).value)
            self._rig.clock.sleep(3)
        return float(np.ptp(seen) / max(np.mean(seen), 1))

    def rough_wait_s(self) -> float:
        """Return a wait after which the LCD has surely settled. It is generous, but cheap to find.

        Stripes give way to a uniform panel, and the wait is doubled until the stripes' diffraction
        orders, which fall in the ring, have stopped fading.
        """
        rig = self._rig
        wait_s = photometry.full_wait_s(rig)

        def ring_after(seconds: float) -> float:
            return _total(self._picture(seconds), self._ring)

        for grey in (0, 255):
            self._show_stripes(255, 0, 1 / 2)
            rig.clock.sleep(LONGEST_WAIT_S)
            self._expose_for(self._ring > 0)
            stripes = ring_after(0)
            photometry.show_uniform(rig, grey)
            seen = [ring_after(wait_s / 2), ring_after(wait_s)]
            trial_s = wait_s
            while trial_s < LONGEST_WAIT_S:
                seen.append(ring_after(2 * trial_s))
                # A field that has a tenth to go at half time has 1% to go at the end.
                early, _, late = seen[-3:]
                if late < 0.8 * stripes and early - late < 0.01 * stripes + 0.2 * late:
                    break
                trial_s *= 2
            if seen[-1] < 0.8 * stripes:  # No wait would mend stripes that never show or never go.
                wait_s = trial_s
        return wait_s

    def _show_stripes(self, grey: int, dark: int, share: float) -> float:
        """Return the share that whole rows allow. Stripes along rows are safe from their smear."""
        rows, cols = self._rig.slm.shape
        width = max(round(share * self._period), 1)
        column = np.where(np.arange(rows) % self._period < width, grey, dark).astype(np.uint8)
        self._rig.show_grey(np.repeat(column[:, None], cols, axis=1))
        return width / self._period

    def _picture(self, settling_s: float) -> Image:
        image = self._rig.expose(settling_s=settling_s)
        return photometry.without_lone_pixels(image, self._clip_counts)

    def _expose_for(self, among: NDArray[np.bool_]) -> Image | None:
        """Find an exposure that suits some pixels, and return its picture, unless they saturate."""
        rig, too_long_s = self._rig, math.inf
        for _ in range(12):
            image, exposure_s = self._picture(photometry.full_wait_s(rig)), rig.exposure_s
            floor = min(image.min(), 0.1 * self._clip_counts)
            peak = (image[among].max() - floor) / (self._clip_counts - floor)
            if peak > LINEAR_FRACTION:
                too_long_s = exposure_s
                if rig.set_exposure(exposure_s * (0.1 if peak > 0.9 else 0.5)) == exposure_s:
                    return None
                continue
            # A CCD's overflow can leap into the ring, so a dim picture may be the best there is.
            wanted_s = min(exposure_s * 0.4 / max(peak, 0.01), too_long_s / 3, LONGEST_READING_S)
            suits = peak > 0.25 or wanted_s < 1.5 * exposure_s
            if suits or rig.set_exposure(wanted_s) == exposure_s:
                return image
        return None

    def _read(self, of_disc: float, of_ring: float) -> Light:
        """Return a weighted sum of the light in the two zones."""
        rig = self._rig
        first = self._expose_for(of_disc * self._disc + of_ring * self._ring > 0)
        if first is None:
            return SATURATED
        start_s = rig.exposed_after_s
        # This spreads the exposures evenly over the phases of the LCD's flicker.
        spacing_s = (1 + 1 / EXPOSURES) / rig.refresh_hz
        images = [first, *(self._picture(start_s + k * spacing_s) for k in range(1, EXPOSURES))]
        totals = []
        for image in images:
            zones = zip((of_disc, of_ring), self._zones_of(image), strict=True)
            totals.append(sum(weight * _total(image, zone) for weight, zone in zones if weight))
        sd = max(np.std(totals, ddof=1) / math.sqrt(EXPOSURES), 1.0)
        return Light(float(np.mean(totals)) / rig.exposure_s, float(sd) / rig.exposure_s)

    def _zones_of(self, image: Image) -> tuple[Image, Image]:
        """Return the zones about where the spot is in this very exposure."""
        low, high = image.min(), image.max()
        core = np.maximum(image - (low + 0.3 * (high - low)), 0) * self._disc
        if not (total := core.sum()):
            return self._disc, self._ring
        x, y = core.sum(axis=0) @ self._x[0], core.sum(axis=1) @ self._y[:, 0]
        return self._zones_about(x / total, y / total)

    def _zones_about(self, x: float, y: float) -> tuple[Image, Image]:
        """Return the disc's weights and the ring's. Their edges are soft, to pass over fringes."""
        radii = np.sqrt((self._x - x) ** 2 + (self._y - y) ** 2)
        disc, whole = (((edge + 0.2 - radii) / 0.4).clip(0, 1) for edge in (1, 3))
        return disc, whole - disc


def _total(image: Image, zone: Image) -> float:
    """Return the counts in a zone, above the level of the picture's dimmer half."""
    smooth, broad = cv2.GaussianBlur(image, (0, 0), 1.5), cv2.blur(image, (15, 15))
    middle = (broad.size - 1) // 2
    dim = broad <= np.partition(broad, middle, axis=None)[middle]
    floor = image[dim].mean()
    least = max(FAINTEST * np.max((smooth - floor) * zone), 4 * smooth[dim].std())
    lit = smooth > floor + least
    return float((image[lit] - floor) @ zone[lit])
