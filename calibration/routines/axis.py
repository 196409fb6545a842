"""Find the optical axis: the spot that a uniform panel throws on the sensor.

It comes after the polarizer has its angle, because turning a wedged one moves the spot.
"""

import math

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region, Sensor, region_around
from gaitbench.drivers.rig import Rig

VISIBLE_FRACTION = 0.03
"""A spot counts as seen at this part of the camera's range. Less would take noise for a spot."""
MOST_NOISE = 0.008
"""The camera's rms noise, as a part of its range. This is a quarter of what counts as visible, and
a sixth of a reference aperture's light."""
DIM_S = 0.002
"""A spot shows sooner than this on any bench that has nearly enough light."""
EXPOSURE_STEP = 16
"""The search lengthens the exposure by this factor. It is under 1 / `VISIBLE_FRACTION`, so that no
step goes from unseen to saturated."""
SPOT_THRESHOLDS = (0.1, 0.2, 0.3, 0.4)
"""The centroid is taken above each of these parts of the peak. Lower ones would let in the side
lobes, which reach 0.05."""
MOST_OVEREXPOSURE = 200
"""How far the spot may saturate the shortest exposure. Beyond it, too little of it is left."""
GLARE_LEVELS = (photometry.LINEAR_FRACTION, 0.1, 0.02)
"""Parts of the camera's range, at which the width of an overexposed spot is measured."""
USUAL_PEAK = 5000
"""The focused spot's peak, in camera ranges, in one refresh on a bench that exposes for one.

It is that of the standard simulated bench, and only sizes the filter that a refusal names."""
LEAST_PEAK = USUAL_PEAK / 2000
"""Below this, even the longest exposure leaves the reference apertures far too dim."""


class Axis(Result):
    """The spot's centre in sensor pixels, whose own centres are at whole numbers."""

    routine = "axis"

    col: float
    row: float
    sd_px: float
    """The scatter of the centre between cuts at several heights: the spot's lopsidedness."""
    width_px: float
    """The spot's extent above a tenth of its peak, which sizes the regions that later routines
    read. Saturation widens it, so it is no measure of focus."""
    clip_counts: float
    """Roughly where the camera saturates, which the next routines must know."""
    region: Region
    """Holds the spot and its first flanks."""
    image: Array
    """The counts in `region` above the background, `[row, col]`."""

    def summary(self) -> str:
        return f"column {self.col:.1f}, row {self.row:.1f}"

    def readings(self) -> list[Reading]:
        return [
            Reading(name="Spot's column", value=self.col, sd=self.sd_px, unit="px"),
            Reading(name="Spot's row", value=self.row, sd=self.sd_px, unit="px"),
        ]

    def plots(self) -> list[Plot]:
        left, top = self.region.left - 0.5, self.region.top - 0.5
        return [
            Map(
                title="The spot of a uniform panel",
                label="square root of counts",
                values=np.sqrt(self.image.clip(0)).astype(np.float16),
                extent=(left, left + self.region.width, top + self.region.height, top),
                axes_unit="sensor pixels",
                caption="The focused spot. A good one is compact, with a faint cross of side "
                "lobes from the panel's edges. A broad or doubled spot means defocus, a "
                "part that is not flat, or a ghost reflection. On a phase panel a broad, uneven "
                "spot is usual, because its back-plane is curved.",
            )
        ]


name = Axis.routine
needs = ("polarizer",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Axis:
    """Find the spot, with whichever grey level lets the most light through."""
    return find_axis(rig, optics, photometry.TRIAL_GREYS)


def find_axis(rig: Rig, optics: KnownOptics, greys: tuple[int, ...] | None = None) -> Axis:
    """Search the whole sensor for the spot, return its centroid, and leave the rig as it was.

    The exposure grows until a spot shows. The spot is then exposed properly in a small region, and
    its centroid is averaged over several thresholds. On a calibrated rig, leave out `greys`: the
    lit level then serves, in a few exposures.
    """
    sensor = rig.camera.sensor
    radius_px = photometry.spot_radius_px(optics, min(rig.slm.shape))
    with rig.restoring_state():
        grey, overview = _first_light(rig, greys or (rig.lit_level,))
        col, row, width_px = _brightest_spot(overview)
        region = region_around(sensor, col, row, 1.5 * width_px + 8 * radius_px + 8)
        rig.set_region(region)
        photometry.show_uniform(rig, grey)
        clip_counts = _clip_counts(rig)
        if rig.kind == "amplitude":  # A phase panel is read far from its spot, which may saturate.
            _refuse_too_bright(rig, optics, overview, clip_counts)
        # On a phase panel the spot belongs near an edge, and its outskirts may cross that.
        reach_px = width_px / (2 if rig.kind == "amplitude" else 4)
        _refuse_edge(sensor, optics, col, row, reach_px + 2 * radius_px)
        image = photometry.auto_expose(rig, clip_counts)
        image -= np.percentile(image, 25)
        _refuse_too_dim(rig, optics, image.sum() / clip_counts / rig.exposure_s)
    cuts = np.array([_centre(image, threshold) for threshold in SPOT_THRESHOLDS])
    col, row = cuts[:, :2].mean(axis=0) + np.array([region.left, region.top])
    return Axis(
        col=col,
        row=row,
        sd_px=math.hypot(cuts[:, :2].std(axis=0).max(), 0.05),
        width_px=cuts[0, 2],
        clip_counts=clip_counts,
        region=region,
        image=image.astype(np.float32),
    )


def locate_spot(rig: Rig, optics: KnownOptics) -> tuple[float, float]:
    """Return the column and row to a pixel or so, from as few pictures as will do."""
    col, row, _ = _brightest_spot(_first_light(rig, photometry.TRIAL_GREYS[1:2])[1])
    margin_px = 2 * photometry.spot_radius_px(optics, min(rig.slm.shape))
    _refuse_edge(rig.camera.sensor, optics, col, row, margin_px)
    return col, row


def _brightest_spot(overview: Image) -> tuple[float, float, float]:
    return _centre(_above_background(overview), SPOT_THRESHOLDS[0])


def _without_hot_pixels(image: Image) -> NDArray[np.uint16]:
    return np.asarray(cv2.medianBlur(image.astype(np.uint16), 3), np.uint16)


def _above_background(image: Image) -> Image:
    counts = _without_hot_pixels(image)
    return counts - np.median(counts[::4, ::4])


def _first_light(rig: Rig, greys: tuple[int, ...]) -> tuple[int, Image]:
    """Lengthen the exposure until a spot shows. Return the brightest grey and its image."""
    sensor = rig.camera.sensor
    longest_s = min(photometry.LONGEST_EXPOSURE_S, sensor.max_exposure_s)
    rig.set_region(sensor.whole)
    exposure_s = sensor.min_exposure_s
    while True:
        rig.set_exposure(exposure_s)
        images = {}
        for grey in greys:
            photometry.show_uniform(rig, grey)
            images[grey] = photometry.settled_image(rig)
        if exposure_s == sensor.min_exposure_s:
            _refuse_noise(images[greys[0]], sensor)
        light = {grey: _above_background(image) for grey, image in images.items()}
        visible = VISIBLE_FRACTION * sensor.max_counts
        grey = max(greys, key=lambda grey: light[grey][light[grey] > visible].sum())
        if light[grey].max() > visible:
            if rig.exposure_s > DIM_S:
                _refuse_missed_sensor(light[grey])
            return grey, images[grey]
        if np.median(images[grey]) > photometry.LINEAR_FRACTION * sensor.max_counts:
            raise CalibrationRefused(
                f"Light floods the whole sensor in {_duration(rig.exposure_s)}, with no spot in "
                "it. Check that the laser is on and filtered, and shield the camera from the room.",
                ["room-light", "too-much-light"],
            )
        if exposure_s >= longest_s:
            raise CalibrationRefused(
                f"No laser light reaches the camera, even in {_duration(rig.exposure_s)}. Check "
                "that the laser is on, that nothing blocks the beam, that the LCD shows the "
                "patterns, and that the focused spot falls on the sensor. A wedged polarizer can "
                "throw it off: look for it with a card.",
                ["no-light", "camera-position", "wedge"],
            )
        exposure_s = min(exposure_s * EXPOSURE_STEP, longest_s)


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def _centre(light: Image, threshold: float) -> tuple[float, float, float]:
    """Return the column, row and width of the brightest patch above a fraction of the peak."""
    level = threshold * light.max()
    left, top, width, height = cv2.boundingRect((light > level).view(np.uint8))
    if not width:
        return math.nan, math.nan, 0
    excess = (light[top : top + height, left : left + width] - level).clip(0)
    # Closing the gaps keeps the ripples of a spot that is out of focus in one patch.
    _, patches = cv2.connectedComponents(
        cv2.dilate((excess > 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    )
    excess *= patches == np.bincount(patches.ravel(), excess.ravel()).argmax()
    row, col = scipy.ndimage.center_of_mass(excess)
    across, down = excess.any(axis=0).sum(), excess.any(axis=1).sum()
    # A CCD's overflow runs down the columns, and is no part of the spot.
    return left + col, top + row, np.clip(down, across, 2 * across)


def _clip_counts(rig: Rig) -> float:
    """Overexpose the spot. A sensor's wells may fill before its converter's range does."""
    exposure_s = rig.exposure_s
    rig.set_exposure(min(100 * exposure_s, 2.0, rig.camera.sensor.max_exposure_s))
    plateau = _without_hot_pixels(photometry.settled_image(rig)).max()
    rig.set_exposure(exposure_s)
    return max(float(plateau), rig.camera.sensor.max_counts / 10)


def _refuse_missed_sensor(light: Image) -> None:
    """A dim spot fades towards the picture's edges, which the light beside a spot does not."""
    light = scipy.ndimage.uniform_filter(light, 5)
    if max(light[[0, -1]].max(), light[:, [0, -1]].max()) > light.max() / 3:
        raise CalibrationRefused(
            "The focused spot misses the sensor, which sees only the light around it. Find it with "
            "a card, and focus it by eye. If it circles as the polarizer turns, the polarizer is a "
            "wedge: use a flatter one, or mount it just before the camera. If not, slide the "
            "camera under it.",
            ["wedge", "camera-position"],
        )


def _refuse_noise(image: Image, sensor: Sensor) -> None:
    """Rows are compared, since their own offsets are noise too. Light changes few of them much."""
    noise = np.percentile(abs(np.diff(image[:, ::8], axis=0)), 68) / math.sqrt(2)
    if noise > MOST_NOISE * sensor.max_counts:
        raise CalibrationRefused(
            f"The camera's noise is {noise / sensor.max_counts:.1%} of its range even in its "
            "shortest exposure. Set its gain to the lowest. If a capped camera shows bands, try "
            "another cable and power supply.",
            ["camera-noise"],
        )


def _refuse_too_bright(rig: Rig, optics: KnownOptics, image: Image, clip_counts: float) -> None:
    """Judge how far the peak overshoots from how many columns of the spot's sinc² pass a level.

    Rows would not do, since a CCD spills its surplus along the columns. An aberrated spot is wide
    too, but lacks the long faint arms of an overexposed one, so the least estimate counts.
    """
    offsets_px = np.arange(2 * image.shape[1]) - image.shape[1] + 0.25
    profile = np.sort(
        np.sinc(offsets_px / photometry.spot_radius_px(optics, rig.slm.shape[1])) ** 2
    )
    light = (image - min(np.median(image[::4, ::4]), 0.1 * clip_counts)) / clip_counts
    tops = np.minimum(light[1:], light[:-1]).max(axis=0)
    overexposure = min(level / profile[-max(np.sum(tops > level), 1)] for level in GLARE_LEVELS)
    if overexposure > MOST_OVEREXPOSURE:
        density = math.log10(overexposure / rig.refresh_hz / rig.exposure_s / USUAL_PEAK)
        raise CalibrationRefused(
            f"There is far too much light: {np.sum(light > GLARE_LEVELS[0]):,} pixels saturate in "
            f"{_duration(rig.exposure_s)}. Add a filter of about OD {density:.1f} after the laser.",
            ["too-much-light"],
        )


def _refuse_too_dim(rig: Rig, optics: KnownOptics, ranges_per_s: float) -> None:
    spot_area_px = math.prod(photometry.spot_radius_px(optics, size) for size in rig.slm.shape)
    peak = ranges_per_s / rig.refresh_hz / spot_area_px
    if peak < LEAST_PEAK:
        density = math.log10(USUAL_PEAK / max(peak, 1e-4))
        raise CalibrationRefused(
            f"There is far too little light. Remove about OD {density:.1f} of filters. If there "
            "are none, check that the beam is clear.",
            ["too-little-light"],
        )


def _refuse_edge(
    sensor: Sensor, optics: KnownOptics, col: float, row: float, margin_px: float
) -> None:
    gaps = {"left": col, "right": sensor.width - col, "top": row, "bottom": sensor.height - row}
    edge = min(gaps, key=lambda edge: gaps[edge])
    if gaps[edge] < margin_px:
        half_px = (sensor.width if edge in ("left", "right") else sensor.height) / 2
        raise CalibrationRefused(
            f"The spot lies on or beyond the {edge} edge of the camera's picture. Slide the "
            f"camera across the beam by {half_px * optics.camera_pitch_m * 1e3:.1f} mm or more, "
            "until the spot is near the middle. If it fills the picture, focus it by eye first. "
            "If it circles as the polarizer turns, the polarizer is a wedge.",
            ["camera-position", "wedge"],
        )
