"""Find two grey levels that diffract well, and roughly where stripes send their light.

Stripes of two levels and frequency c throw equal orders at ±c, and the camera may see only one of
them. Four such gratings, with the best choice of signs, give the axis and the map from pixels to
frequencies to about a percent. The map's own sign stays open until the phase has been measured.
"""

import math
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Reading, Result, RigSettings
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.geometry import require_scale
from gaitbench.calibration.routines.phase.zero_order import MOST_CONTRAST, uniform_contrast
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region, Sensor, region_around
from gaitbench.drivers.rig import Rig

PAIRS = (112, 144), (96, 160), (64, 192), (0, 255)
ENOUGH_LIGHT = 0.4
"""Of the best pair's. The first pair that gives this much is under half a wave apart, so its order
fades steadily as the crystal moves."""
GRATINGS = (1.0, 35), (0.7, 55), (1.0, 125), (0.7, 145)
"""Frequency, over the finest, and direction in degrees. They miss the cross of light that the
panel's edges throw along its rows and columns."""
FINEST_CYCLES, LEAST_CYCLES = 0.1, 0.03
"""The finest of those gratings, in cycles per pixel: at most, and on the smallest usable sensor."""
APERTURE_PERIODS = 10
"""Across the square of stripes. Fewer would widen the order until it met the zero order."""
VISIBLE = 0.02
"""Of the camera's range, after the order has been blurred to its own size."""
MOST_RESIDUAL = 0.03
"""Of the orders' places from the fitted map, over the finest grating's throw."""
MOST_STRETCH = 0.15
"""Light that arrives 30° off the normal shrinks the panel by 13%."""


class Orders(Result):
    """A first look at the panel, by which the later routines aim and expose."""

    routine = "orders"

    low_grey: int
    high_grey: int
    col: float
    row: float
    """The axis of the light from the middle of the panel, in sensor pixels."""
    matrix: Array
    """Takes (columns, rows) from the axis to a frequency (fx, fy), or to its negative."""
    light: float
    """The order's peak, in camera ranges a second, over the square of the stripes' area."""
    contrast: float
    """Between uniform grey levels, which is near 1 on a phase panel."""

    def plane(self, sign: int = 1) -> FourierPlane:
        """Return the rough map for the whole sensor."""
        return FourierPlane.of_matrix((self.col, self.row), sign * self.matrix)

    def diagonal(self, sensor: Sensor, reach: float) -> Floats:
        """Return the finest diagonal stripes, with an even period, whose order is on the sensor.

        `reach` is the room needed around the order, as a part of the stripes' fx.
        """
        for period_px in range(8, 200, 2):
            carriers = np.array(list(product((1, -1), repeat=2))) / period_px
            room = room_cycles(self.plane(), sensor, carriers)
            if room.max() > reach / period_px:
                return carriers[room.argmax()]
        raise _cramped()

    def region(self, sensor: Sensor, carrier: Floats, radius: float) -> Region:
        """Return the square that holds the frequencies within `radius` of a carrier."""
        plane = self.plane()
        col, row = plane.pixels(carrier)
        return region_around(sensor, col, row, 2 * radius / plane.step)

    def summary(self) -> str:
        return (
            f"stripes of grey {self.low_grey} and {self.high_grey} diffract; uniform greys differ "
            f"by {self.contrast - 1:.0%} in light"
        )

    def readings(self) -> list[Reading]:
        return [Reading(name="Contrast of uniform greys", value=self.contrast)]

    def settings(self) -> RigSettings:
        return RigSettings(dark_level=self.low_grey, lit_level=self.high_grey)


name = Orders.routine
needs = ("axis",)


def room_cycles(plane: FourierPlane, sensor: Sensor, frequencies: Floats) -> Floats:
    """Return how far each frequency `[n, 2]` lies inside the sensor's edges, as a frequency."""
    pixels = plane.pixels(frequencies)
    margins = np.minimum(pixels, [sensor.width - 1, sensor.height - 1] - pixels)
    return np.asarray(margins.min(axis=1) * plane.step)


def square_of_stripes(
    shape: tuple[int, int], side: int, carrier: Floats, offset_px: ArrayLike = (0, 0)
) -> NDArray[np.bool_]:
    """Return a mask with stripes in a square, whose middle is (x, y) from the panel's."""
    mask = np.zeros(shape, bool)
    left, top = (np.array(shape[::-1]) - side) // 2 + offset_px
    y, x = np.ogrid[:side, :side]
    mask[top : top + side, left : left + side] = (carrier[0] * x + carrier[1] * y + 1e-6) % 1 < 0.5
    return mask


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Orders:
    """Make sure that the panel shifts phase, choose two greys, and follow four gratings."""
    axis, sensor = earlier.result(Axis), rig.camera.sensor
    contrast = uniform_contrast(rig, axis)
    if (most := max(contrast, _contrast_aside(rig, axis))) > MOST_CONTRAST:
        raise amplitude_panel(f"Uniform grey levels change the light by {most:.1f} to 1.")
    # One of a grating's two orders is on the sensor as long as a half disc is.
    margins_px = sorted([axis.col, axis.row, sensor.width - axis.col, sensor.height - axis.row])
    finest = min(0.75 * margins_px[1] * optics.frequency_step, FINEST_CYCLES)
    if finest < LEAST_CYCLES:
        raise _cramped()
    search = _Search(rig, axis, finest, optics.frequency_step)
    turns = [finest * share * np.exp(1j * math.radians(angle)) for share, angle in GRATINGS]
    carriers = np.transpose([np.real(turns), np.imag(turns)])
    peak = search.choose_greys(carriers[0])
    places = np.array([search.order(carrier)[0] for carrier in carriers])
    residual_px, (col, row), matrix = _fit_map(carriers, places, axis)
    if residual_px > MOST_RESIDUAL * finest / optics.frequency_step:
        raise CalibrationRefused(
            "The stripes' orders do not lie where any lens would put them. Check that the panel "
            "is driven at its own resolution, that the camera is near the focus, and that no stray "
            "reflection falls on the sensor.",
            ["video-mode", "focus", "ghost"],
        )
    longest, shortest = np.linalg.svd(matrix, compute_uv=False)
    if shortest < (1 - MOST_STRETCH) * longest:
        raise CalibrationRefused(
            f"The picture is stretched by {longest / shortest - 1:.0%} along one axis. Either the "
            "panel is not driven at its own resolution, or the light meets it at a steep slant. "
            "Keep that under 10°.",
            ["video-mode", "tilt"],
        )
    require_scale(optics, longest / optics.frequency_step)
    return Orders(
        low_grey=rig.dark_level,
        high_grey=rig.lit_level,
        col=col,
        row=row,
        matrix=matrix,
        light=peak / rig.exposure_s / search.side**4,
        contrast=contrast,
    )


def amplitude_panel(evidence: str) -> CalibrationRefused:
    """Return the refusal for a panel that dims the light, after a sentence that shows it."""
    return CalibrationRefused(
        f"{evidence} So this is an amplitude panel, though the profile says `slm.kind: phase`. Set "
        "`slm.kind: amplitude`. If it is a phase-only panel, take out any polarizer after it, and "
        "polarize the light along its director.",
        ["amplitude-panel", "polarization"],
    )


def _contrast_aside(rig: Rig, axis: Axis) -> float:
    """Return the contrast with a motorised polarizer 45° away, or 1 if the bench has none.

    At a few angles of its polarizer, a twisted-nematic LCD looks much like a phase panel.
    """
    if rig.motion != "motor":
        return 1.0
    angle_deg = rig.angle_deg()
    rig.rotate_to(angle_deg + (45 if angle_deg < 180 else -45))
    contrast = uniform_contrast(rig, axis)
    rig.rotate_to(angle_deg)
    return contrast


def _cramped() -> CalibrationRefused:
    return CalibrationRefused(
        "The sensor sees too little around the spot for any stripes' order. Slide the camera until "
        "the spot is near the middle of a long edge, or use a shorter Fourier lens.",
        ["camera-position", "focal-length"],
    )


class _Search:
    """Looks for the order of a square of stripes, all around the axis."""

    def __init__(self, rig: Rig, axis: Axis, finest: float, step: float) -> None:
        self._rig, self._clip_counts = rig, axis.clip_counts
        self.side = min(round(APERTURE_PERIODS / finest), min(rig.slm.shape))
        self._blur_px = 0.25 / (self.side * step)
        rig.set_region(region_around(rig.camera.sensor, axis.col, axis.row, 3.2 * finest / step))
        row, col = np.ogrid[rig.region.slices]
        self._far = np.hypot(col - axis.col, row - axis.row) > 0.4 * finest / step
        self._glare: Image = np.zeros(self._far.shape)

    def choose_greys(self, carrier: Floats) -> float:
        """Set the rig's two levels and its exposure. Return the order's peak, in ranges."""
        rig, sensor = self._rig, self._rig.camera.sensor
        longest_s = min(photometry.LONGEST_EXPOSURE_S, sensor.max_exposure_s)
        rig.set_exposure(sensor.min_exposure_s)
        rig.set_exposure(max(1 / rig.refresh_hz / 16, rig.exposure_s))
        for _ in range(8):
            peaks = self._try_pairs(carrier)
            if VISIBLE < max(peaks) < photometry.LINEAR_FRACTION:
                break
            factor = 0.1 if max(peaks) > VISIBLE else 15
            before_s = rig.exposure_s
            if rig.set_exposure(min(factor * before_s, longest_s)) == before_s:
                break
        if max(peaks) <= VISIBLE:
            raise CalibrationRefused(
                "Light reaches the camera, but stripes on the panel do not diffract it. Either "
                "the light is polarized across the panel's director, so turn the laser or its "
                "half-wave plate by 90°. Or the panel does not show the patterns: check that it "
                "has power, and is the screen that the profile names.",
                ["polarization", "frozen-lcd"],
            )
        chosen = next(k for k, peak in enumerate(peaks) if peak >= ENOUGH_LIGHT * max(peaks))
        rig.dark_level, rig.lit_level = PAIRS[chosen]
        self._measure_glare()
        return peaks[chosen]

    def order(self, carrier: Floats) -> tuple[Floats, float]:
        """Show stripes. Return their brighter order's (col, row), and its peak in ranges."""
        rig = self._rig
        rig.show(square_of_stripes(rig.slm.shape, self.side, carrier))
        image = photometry.settled_image(rig)
        light = (image - np.median(image[::4, ::4]) - self._glare).astype(np.float32)
        smooth = cv2.GaussianBlur(light, (0, 0), self._blur_px) * self._far
        row, col = np.unravel_index(smooth.argmax(), smooth.shape)
        # The blur is half as wide as the order, and leaves about 3/4 of its peak.
        peak = float(smooth.max() / self._clip_counts / 0.75)
        return np.array([col + rig.region.left, row + rig.region.top], float), peak

    def _try_pairs(self, carrier: Floats) -> list[float]:
        rig, peaks = self._rig, list[float]()
        for rig.dark_level, rig.lit_level in PAIRS:
            if not peaks:
                self._measure_glare()
            peaks.append(self.order(carrier)[1])
        return peaks

    def _measure_glare(self) -> None:
        """The zero order's light is discounted generously, since each grey has its own."""
        self._rig.blank()
        image = photometry.settled_image(self._rig)
        self._glare = MOST_CONTRAST * (image - np.median(image[::4, ::4]))


def _fit_map(carriers: Floats, places: Floats, axis: Axis) -> tuple[float, Floats, Floats]:
    """Return the rms residual in pixels, the axis and the matrix, for the best signs."""
    fits = []
    for signs in product((1, -1), repeat=len(carriers) - 1):
        design = np.column_stack([np.ones(len(carriers)), carriers * np.c_[[1, *signs]]])
        terms = np.linalg.lstsq(design, places)[0]
        residual_px = float(np.sqrt(np.mean((design @ terms - places) ** 2)))
        # Some wrong signs fit well too, but about a point far from the spot.
        astray_px = np.hypot(*(terms[0] - [axis.col, axis.row]))
        fits.append((residual_px + 0.2 * astray_px, residual_px, terms))
    _, residual_px, terms = min(fits, key=lambda fit: fit[0])
    return residual_px, terms[0], np.linalg.pinv(terms[1:].T)
