"""Measure defocus and astigmatism, by a Hartmann test.

Nine square subapertures of the LCD are lit in turn. Light from one at p lands on the camera at

    shift = s · p + a · conj(p),

where points are complex numbers, x + iy. Defocus z gives s = -z / f. Astigmatism gives a: the beam
has two line foci, which lie 2 |a| f apart. Both are fitted by least squares.

Each subaperture shows stripes, which throw its light clear of the light that the dark panel leaks.
Two tilts of the stripes share their undiffracted light, so the difference of their images holds
four spots and nothing else.
"""

import cmath
import math

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import region_around
from gaitbench.drivers.rig import Rig

STRIPES_PER_SUBAPERTURE = 4
"""More throw the spots further from the leak, and need a larger sensor."""
TILT_DEG = 30
"""Keeps the spots off the bright cross that the panel's edges diffract."""
SUBAPERTURE_REACH = 0.3
"""From the panel's centre to the outer subapertures' centres, as a fraction of its size. Further
out gives a longer lever, and less light."""
LEAST_LIGHT = 0.08
"""A subaperture with less of the central one's light is cut off by a stop, and is tried half way
in."""
MOST_DEFOCUS_WAVES = 3.15
"""At the panel's side edges: 6 mm for a panel 25.6 mm wide, f = 500 mm and 633 nm.

Four waves tripled the errors of `sim-lab`."""
RANGE_IN_LIMITS = 2.7
"""The largest defocus that is measured, in units of that limit. More needs a larger region."""
ASSUMPTION = (
    "The direction assumes that down in the camera's picture is down on the LCD; "
    "if the figure doubles, go the other way."
)


class Focus(Result):
    """The wavefront's quadratic part, as distances along the beam."""

    routine = "focus"

    defocus_m: float
    """Positive if the camera is too far from the lens, as long as `ASSUMPTION` holds."""
    defocus_sd_m: float
    limit_m: float
    residual_px: float
    """The rms shift of the spots that defocus does not explain: other aberrations, and noise."""
    axis_col: float
    axis_row: float
    """Where light from the panel's centre lands. Coma pulls the whole panel's spot off it."""
    patch_px: Array
    """Each subaperture's x and y from the panel's centre, in LCD pixels, as x + iy."""
    shift_px: Array
    """Where its light lands, in camera pixels along the LCD's axes."""
    astigmatism_m: float | None = None
    """The distance between the two line foci. Records before version 3 have none."""
    astigmatism_sd_m: float | None = None

    def summary(self) -> str:
        defocus_mm, limit_mm = abs(self.defocus_m) * 1e3, self.limit_m * 1e3
        line = f"{defocus_mm:.1f} mm out, within the {limit_mm:.1f} mm allowed"
        if self.astigmatism_m is not None:
            line += f"; astigmatism {self.astigmatism_m * 1e3:.1f} mm"
        if defocus_mm > limit_mm / 3:
            line += f"; for the least error, move the camera {self.way} the lens"
        return line

    @property
    def way(self) -> str:
        """Which way to move the camera, relative to the lens."""
        return "towards" if self.defocus_m > 0 else "away from"

    def readings(self) -> list[Reading]:
        readings = [
            Reading(
                name="Defocus", value=self.defocus_m * 1e3, sd=self.defocus_sd_m * 1e3, unit="mm"
            ),
            Reading(name="Axis column", value=self.axis_col, unit="px"),
            Reading(name="Axis row", value=self.axis_row, unit="px"),
        ]
        if self.astigmatism_m is not None and self.astigmatism_sd_m is not None:
            value_mm, sd_mm = self.astigmatism_m * 1e3, self.astigmatism_sd_m * 1e3
            readings.insert(1, Reading(name="Astigmatism", value=value_mm, sd=sd_mm, unit="mm"))
        return readings

    def plots(self) -> list[Plot]:
        ends = np.array([self.patch_px.real.min(), self.patch_px.real.max()])
        slope = _slope(self.patch_px, self.shift_px)
        return [
            Sweep(
                title="Hartmann test",
                x_label="subaperture's place on the LCD (px)",
                y_label="shift on the camera (px)",
                series=(
                    Series(label="across", x=self.patch_px.real, y=self.shift_px.real),
                    Series(label="down", x=self.patch_px.imag, y=self.shift_px.imag),
                    Series(label="defocus alone", x=ends, y=slope * ends, style="line"),
                ),
                caption="Where the light from nine parts of the LCD lands. In focus, every point "
                "lies near zero. A slope that both colours share is defocus. A difference "
                "between their slopes is astigmatism, which moving the camera cannot "
                "remove.",
            )
        ]


name = Focus.routine
needs = ("lcd",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Focus:
    """Locate each subaperture's light, and fit defocus and astigmatism to the shifts."""
    rows, cols = rig.slm.shape
    half_width_m = cols / 2 * optics.slm_pitch_m
    limit_m = (
        2 * MOST_DEFOCUS_WAVES * optics.wavelength_m * (optics.focal_length_m / half_width_m) ** 2
    )
    slope_per_m = -optics.slm_pitch_m / (optics.focal_length_m * optics.camera_pitch_m)
    places = np.array(
        [
            complex(round(x * SUBAPERTURE_REACH * cols), round(y * SUBAPERTURE_REACH * rows))
            for y in (0, -1, 1)
            for x in (0, -1, 1)
        ]
    )
    furthest_px = abs(slope_per_m) * RANGE_IN_LIMITS * limit_m * SUBAPERTURE_REACH * cols
    axis = earlier.result(Axis)
    test = _HartmannTest(rig, optics, axis, furthest_px)
    places, landings = np.transpose([test.landing_near(place) for place in places])
    shifts = test.along_lcd(landings - landings.mean())

    slope, stretch, slope_sd, stretch_sd = _fit_wavefront(places, shifts)
    unfocused = shifts - _slope(places, shifts) * places
    residual_px = math.sqrt(np.sum(np.abs(unfocused) ** 2) / (2 * len(places) - 3))
    if residual_px > 1.5 * test.radius_px:
        raise CalibrationRefused(
            f"Light from different parts of the LCD lands {residual_px:.0f} px apart in a way "
            "that no focus explains, so the wavefront is far from flat. A shear plate after each "
            "part shows which bends it: a film polarizer and a clamped LCD are the usual ones. "
            "Check too that the beam is collimated, and that the lens is square to it.",
            ["non-flatness", "ripple"],
        )
    focus = Focus(
        defocus_m=slope / slope_per_m,
        defocus_sd_m=slope_sd / abs(slope_per_m),
        astigmatism_m=2 * stretch / abs(slope_per_m),
        astigmatism_sd_m=2 * stretch_sd / abs(slope_per_m),
        limit_m=limit_m,
        residual_px=residual_px,
        axis_col=axis.col + landings[0].real,
        axis_row=axis.row + landings[0].imag,
        patch_px=places,
        shift_px=shifts,
    )
    if abs(focus.defocus_m) > limit_m:
        at_least = "at least " if abs(focus.defocus_m) > 0.8 * RANGE_IN_LIMITS * limit_m else ""
        raise CalibrationRefused(
            f"The camera is out of focus by more than {limit_m * 1e3:.1f} mm. Move it "
            f"{at_least}{abs(focus.defocus_m) * 1e3:.1f} mm {focus.way} the lens. {ASSUMPTION} "
            "If no place is better, a part in the beam is not flat.",
            ["defocus", "non-flatness"],
        )
    return focus


def _fit_wavefront(
    places: NDArray[np.complex128], shifts: NDArray[np.complex128]
) -> tuple[float, float, float, float]:
    """Fit shift = offset + s · p + a · conj(p). Return s, |a| and their standard deviations.

    The panel is wider than it is high, so a fit of s alone would take astigmatism for defocus.
    """
    ones = np.ones_like(places)
    terms = np.column_stack([places, places.conj(), 1j * places.conj(), ones, 1j * ones])
    design, seen = (np.concatenate([part.real, part.imag]) for part in (terms, shifts))
    inverse = np.linalg.pinv(design)
    fitted = inverse @ seen
    scatter = np.linalg.norm(seen - design @ fitted) / math.sqrt(len(seen) - len(fitted))
    sd = scatter * np.linalg.norm(inverse, axis=1)
    return fitted[0], math.hypot(*fitted[1:3]), sd[0], sd[1]


def _slope(places: NDArray[np.complex128], shifts: NDArray[np.complex128]) -> float:
    """Return the s that explains the most of the shifts by itself."""
    places = places - places.mean()
    return float(np.vdot(places, shifts).real / np.vdot(places, places).real)


class _HartmannTest:
    """Finds the central subaperture's four spots, and then how they move for the others."""

    def __init__(self, rig: Rig, optics: KnownOptics, axis: Axis, furthest_px: float) -> None:
        self._rig, self._clip_counts = rig, axis.clip_counts
        self._pitch_m = optics.slm_pitch_m
        self._side = min(rig.slm.shape) // 4
        self.radius_px = photometry.spot_radius_px(optics, self._side)
        self._furthest_px = furthest_px
        throw_px = STRIPES_PER_SUBAPERTURE * self.radius_px
        sensor = rig.camera.sensor
        if throw_px > min(sensor.width, sensor.height) / 2:
            longest_m = optics.focal_length_m * min(sensor.width, sensor.height) / 2 / throw_px
            raise CalibrationRefused(
                "The sensor is too small for the picture. Use a Fourier lens of under "
                f"{longest_m * 1e3:.0f} mm, or a larger sensor.",
                ["focal-length"],
            )
        side = 2 * (throw_px + self.radius_px + furthest_px)
        rig.set_region(region_around(sensor, axis.col, axis.row, side))
        self._axis = complex(axis.col - rig.region.left, axis.row - rig.region.top)

        row, col = np.indices((rig.region.height, rig.region.width))
        offset = col + 1j * row - self._axis
        rig.show(self._pattern(0, TILT_DEG))
        off_arms = np.minimum(abs(offset.real), abs(offset.imag)) > self.radius_px
        photometry.auto_expose(rig, axis.clip_counts, off_arms, rank=round(self.radius_px))
        self._central = self._spots(0)
        clear = np.where(abs(offset) > throw_px / 3, self._central, 0)
        self._throws = offset.flat[clear.argmax()], offset.flat[clear.argmin()]
        if min(clear.max(), -clear.min()) < 0.01 * axis.clip_counts:
            raise CalibrationRefused(
                "Stripes on the LCD throw no light to the side of the spot. Check that the LCD "
                "shows the patterns pixel for pixel, that the beam is centred on it, and that "
                "the profile has the right focal length and pitches.",
                ["video-mode", "decentre", "profile"],
            )

    def landing_near(self, outer: complex) -> tuple[complex, complex]:
        """Return a lit place at or inside a subaperture's, and where the light from there lands."""
        for place in (outer, outer / 2):
            spots = self._spots(place) if place else self._central
            if np.ptp(spots) > LEAST_LIGHT * np.ptp(self._central):
                return place, self._landing_px(spots)
        raise CalibrationRefused(
            f"Almost no light passes the LCD {abs(place) * self._pitch_m * 1e3:.0f} mm from its "
            "centre. Either a stop or a mount cuts the beam, or the beam is narrow or off centre. "
            "A card before the lens tells which: a stop leaves a sharp edge.",
            ["stop", "decentre"],
        )

    def _landing_px(self, spots: Image) -> complex:
        """Return where a subaperture's light lands, in camera pixels from the panel's spot."""
        reach = math.ceil(self._furthest_px)
        size = (2 * reach + 1, 2 * reach + 1)
        match = np.zeros(size)
        for throw, sign in zip(self._throws, (1, -1), strict=True):
            for corner in self._axis - reach * (1 + 1j) + np.array([throw, -throw]):
                move = np.array([[1, 0, -corner.real], [0, 1, -corner.imag]])
                match += sign * cv2.warpAffine(spots, move, size)
        peaks, _ = scipy.ndimage.label(match > 0.7 * match.max())
        row, col = scipy.ndimage.center_of_mass(
            match - 0.7 * match.max(), peaks, peaks.flat[match.argmax()]
        )
        return complex(col - reach, row - reach)

    def along_lcd(self, shifts: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Undo the camera's turn and mirroring. The spots leave a half turn open."""
        first, second = self._throws
        mirrored = ((first / second) ** 2).imag < 0
        turn = cmath.exp(0.5j * cmath.phase(first * second))
        if (first / second).real < 0:
            turn *= 1j
        down = -1j * turn if mirrored else 1j * turn
        along = (shifts / turn).conjugate() if mirrored else shifts / turn
        return along if down.imag > 0 else -along

    def _pattern(self, place: complex, tilt_deg: float) -> NDArray[np.bool_]:
        side = self._side
        pattern = np.zeros(self._rig.slm.shape, bool)
        top = (pattern.shape[0] - side) // 2 + round(place.imag)
        left = (pattern.shape[1] - side) // 2 + round(place.real)
        stripes = photometry.grating((side, side), side / STRIPES_PER_SUBAPERTURE, tilt_deg)
        pattern[top : top + side, left : left + side] = stripes
        return pattern

    def _spots(self, place: complex) -> Image:
        images = []
        for tilt_deg in (TILT_DEG, -TILT_DEG):
            self._rig.show(self._pattern(place, tilt_deg))
            images.append(photometry.settled_image(self._rig))
        difference = images[0] - images[1]
        difference[photometry.near_clipping(np.maximum(*images), self._clip_counts)] = 0
        return np.asarray(cv2.GaussianBlur(difference, (0, 0), self.radius_px / 3), float)
