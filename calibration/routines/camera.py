"""Measure the camera's black level, dark frame, hot pixels, noise and saturation level.

The gain comes from photon transfer, as in the standard EMVA 1288: a pixel's variance is

    read noise² + (counts - black) / gain,

so the slope of variance against signal, over a broad spot, gives the electrons in a count.

The laser stays on for the dark frame. Two uniform greys give one picture at two brightnesses, and
extrapolating from them to no brightness leaves the dark frame.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import ROUNDING_VARIANCE, Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region, Sensor, region_around
from gaitbench.drivers.rig import Rig

FINEST_DETAIL = np.outer([1, -2, 1], [1, -2, 1]) / 6
"""A second difference along both axes, scaled so that it leaves white noise's variance as it is."""
PIXELS_PER_SAMPLE = 3.8
"""That filter makes neighbours alike, so that this many count as one."""
DITHERED_VARIANCE = 0.3
"""Below this, the variance of whole counts depends on where between two the mean lies."""
TRANSFER_EXPOSURES = 24
"""These give the gain to about 2%. Its error falls with the root of their number."""
TRANSFER_BINS = 16
"""Levels of signal. More would leave the brightest with too few pixels each."""
DARK_EXPOSURES = 4
"""At each of two greys. They read the whole sensor, which makes them the slowest."""
DARK_FRAME_CYCLES = 0.1
"""The side of the stored dark frame, as a spatial frequency in cycles per LCD pixel."""
HOT_SDS = 7
"""A pixel is hot at this many standard deviations: too many for noise, in millions of pixels."""
MOST_NONLINEARITY = 0.1
"""The response's shortfall at saturation that is refused. `sim-lab`'s sensor has far less, so this
catches a setting rather than a sensor."""
MOST_SHAPE_CHANGE = 0.03
"""If the spot's shape changes more than this between exposures, that bend cannot be measured."""
MOST_ROOM_LIGHT = 0.3
"""The part of the range that stray light may fill in one refresh. The rest is for the signal."""


class CameraResponse(Result):
    """What turns the camera's counts into light and its uncertainty."""

    routine = "camera"

    black_counts: float
    read_noise_counts: float
    """Rounding to whole counts is included."""
    gain_e_per_count: float
    """Infinite for a camera that shows no shot noise."""
    gain_sd_e_per_count: float
    residual: float
    """The rms departure of the variance from the photon-transfer fit, as a fraction."""
    saturation_counts: float
    """A pixel that reads this much or more is clipped."""
    nonlinearity: float
    """The response's shortfall at saturation, as a fraction; NaN if the bench is too unsteady."""
    nonlinearity_sd: float
    hot_pixels: Array
    """Rows of (row, col), over the whole sensor."""
    dark_counts: float
    """A typical pixel in one refresh with no laser: black level, dark current and room light."""
    dark_region: Region
    dark_excess: Array
    """Each pixel of `dark_region` above `dark_counts`, so far as that stands out from noise."""
    dark_overview: Array
    """The whole sensor's dark frame, as the brightest pixel of each block."""
    overview_block_px: int
    transfer: Array
    """Rows of mean counts above black, their variance, and the number of pixels."""

    def dark(self, region: Region) -> NDArray[np.float32]:
        """Return the dark frame of a region. Far from the axis it is `dark_counts`."""
        known = self.dark_region
        shift = np.array([[1.0, 0, known.left - region.left], [0, 1, known.top - region.top]])
        size, excess = (region.width, region.height), self.dark_excess.astype(np.float32)
        moved = cv2.warpAffine(excess, shift, size, flags=cv2.INTER_NEAREST)
        return np.add(moved, self.dark_counts, dtype=np.float32)

    def hot_mask(self, region: Region) -> NDArray[np.bool_]:
        """Return which pixels of a region are hot, as `[row, col]`."""
        places = self.hot_pixels - [region.top, region.left]
        inside = ((places >= 0) & (places < [region.height, region.width])).all(axis=1)
        mask = np.zeros((region.height, region.width), bool)
        mask[tuple(places[inside].T)] = True
        return mask

    def variance(self, counts: NDArray[np.number]) -> NDArray[np.floating]:
        """Return the variance of pixels that read `counts`, black level included."""
        signal = np.maximum(counts - self.black_counts, 0.0)
        return self.read_noise_counts**2 + signal / self.gain_e_per_count

    def summary(self) -> str:
        gain = self.gain_e_per_count
        clipping = math.isfinite(gain) and self.black_counts < self.read_noise_counts
        return (
            f"black {self.black_counts:.1f}, read noise {self.read_noise_counts:.2f} and "
            f"saturation {self.saturation_counts:.0f} counts; "
            f"{f'{gain:.3g} electrons a count' if math.isfinite(gain) else 'no shot noise'}; "
            f"hot pixels: {len(self.hot_pixels)}"
            f"{'; dark pixels clip at 0, so raise the black level' if clipping else ''}"
        )

    def readings(self) -> list[Reading]:
        gain, gain_sd = self.gain_e_per_count, self.gain_sd_e_per_count
        return [
            Reading(name="Black level", value=self.black_counts, unit="counts"),
            Reading(name="Read noise", value=self.read_noise_counts, unit="counts"),
            Reading(name="Gain", value=gain, sd=gain_sd, unit="electrons/count"),
            Reading(name="Saturation", value=self.saturation_counts, unit="counts"),
            Reading(
                name="Non-linearity",
                value=100 * self.nonlinearity,
                sd=100 * self.nonlinearity_sd,
                unit="%",
            ),
            Reading(name="Hot pixels", value=len(self.hot_pixels)),
        ]

    def plots(self) -> list[Plot]:
        signal, variance, _ = self.transfer.T
        fit = self.variance(signal + self.black_counts)
        bottom, right = np.multiply(self.dark_overview.shape, self.overview_block_px)
        return [
            Sweep(
                title="Photon transfer",
                x_label="counts above black",
                y_label="variance (counts²)",
                series=(
                    Series(label="measured", x=signal, y=variance),
                    Series(label="read and shot noise", x=signal, y=fit, style="line"),
                ),
                caption="A pixel's noise against its signal. A good camera's points lie on a "
                "straight line, whose slope is one over the gain. A curve means gamma, "
                "noise reduction or an unsteady bench.",
            ),
            Map(
                title="Dark frame",
                label="counts of each block's brightest pixel",
                values=self.dark_overview,
                extent=(0, right, bottom, 0),
                axes_unit="sensor pixels",
                caption="The sensor without the laser's light. A good one is even, but for a few "
                "hot pixels, which are left out of every measurement. A broad glow is "
                "room light.",
            ),
        ]


@dataclass(frozen=True)
class Noise:
    """The photon-transfer fit: a pixel's variance is read_variance + signal / gain."""

    read_variance: float
    gain: float
    gain_sd: float
    residual: float


name = CameraResponse.routine
needs = ("settling",)


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> CameraResponse:
    """Measure the black level, then photon transfer on a broad spot, and last the dark frame."""
    axis, curve = earlier.result(Axis), earlier.result(GreyCurve)
    region = dark_region_around(axis, rig.camera.sensor, optics)
    light_spot = partial(_light_smooth_spot, rig, optics, axis)
    dark_frame = partial(_dark_frame, rig, curve)
    return measure_camera(rig, axis.clip_counts, region, region, light_spot, dark_frame)


def dark_region_around(axis: Axis, sensor: Sensor, optics: KnownOptics) -> Region:
    """Return the part of the sensor whose dark frame is stored pixel by pixel."""
    return region_around(sensor, axis.col, axis.row, DARK_FRAME_CYCLES / optics.frequency_step)


def measure_camera(
    rig: Rig,
    clip_counts: float,
    black_region: Region,
    dark_region: Region,
    light_spot: Callable[[], None],
    dark_frame: Callable[[float, float, Noise], tuple[Image, Image]],
) -> CameraResponse:
    """Measure the camera, with the steps that depend on the kind of modulator handed in.

    A blank panel must leave most of `black_region` dark in the shortest exposure. `light_spot`
    shows a broad spot and exposes it well. `dark_frame` takes the black level, the saturation level
    and the noise, and returns the whole sensor without the laser's light, with its variance.
    """
    sensor = rig.camera.sensor
    black, read_variance = _black_level(rig, black_region)

    light_spot()
    stack = _stack(rig, TRANSFER_EXPOSURES) - black
    saturation = _saturation_counts(rig, clip_counts)
    unclipped = scipy.ndimage.maximum_filter(stack.max(axis=0), 3) + black < 0.95 * saturation
    nonlinearity, nonlinearity_sd = _nonlinearity(rig, stack, unclipped, black, saturation)
    transfer = _photon_transfer(stack, unclipped)
    noise = _fit_noise(transfer, read_variance)

    dark, variance = dark_frame(black, saturation, noise)
    dark_counts, excess, hot = _split_dark_frame(dark, variance)
    block_px = math.ceil(sensor.width / 64)
    centres = np.s_[block_px // 2 :: block_px]
    overview = dark_counts + scipy.ndimage.maximum_filter(excess, block_px)[centres, centres]
    return CameraResponse(
        black_counts=black,
        read_noise_counts=math.sqrt(noise.read_variance),
        gain_e_per_count=noise.gain,
        gain_sd_e_per_count=noise.gain_sd,
        residual=noise.residual,
        saturation_counts=saturation,
        nonlinearity=nonlinearity,
        nonlinearity_sd=nonlinearity_sd,
        hot_pixels=np.argwhere(hot).astype(np.int32),
        dark_counts=dark_counts,
        dark_region=dark_region,
        dark_excess=excess[dark_region.slices].astype(np.float16),
        dark_overview=overview.astype(np.float32),
        overview_block_px=block_px,
        transfer=transfer,
    )


def _stack(rig: Rig, count: int) -> Image:
    return np.stack([photometry.settled_image(rig) for _ in range(count)])


def _black_level(rig: Rig, region: Region) -> tuple[float, float | None]:
    """Return the black level and read variance, from a blank panel at the shortest exposure.

    The variance is None if rounding, or clipping at zero, hides it.
    """
    rig.set_region(region)
    rig.set_exposure(rig.camera.sensor.min_exposure_s)
    stack = _stack(rig, 4)
    surroundings = scipy.ndimage.uniform_filter(stack.mean(axis=0), 7)
    quiet = stack[:, surroundings <= np.percentile(surroundings, 95)]
    variance = quiet.var(axis=0, ddof=1).mean()
    trusted = variance > DITHERED_VARIANCE and np.mean(quiet == 0) < 0.01
    return quiet.mean(), variance if trusted else None


def _light_smooth_spot(rig: Rig, optics: KnownOptics, axis: Axis) -> None:
    """Show a small square, whose broad spot gives hundreds of pixels at every level."""
    rows, cols = rig.slm.shape
    radius_px = max(20, photometry.spot_radius_px(optics, min(rows, cols) / 2))
    side = round(1 / (optics.frequency_step * radius_px))
    square = np.zeros((rows, cols), bool)
    square[(rows - side) // 2 : (rows + side) // 2, (cols - side) // 2 : (cols + side) // 2] = True
    rig.set_region(region_around(rig.camera.sensor, axis.col, axis.row, 3 * radius_px))
    rig.show(square)
    photometry.auto_expose(rig, axis.clip_counts, rank=round(radius_px**2 / 2))


def _saturation_counts(rig: Rig, roughly: float) -> float:
    """Overexpose, and return the lowest level at which pixels inside the plateau end up."""
    exposure_s = rig.exposure_s
    rig.set_exposure(min(8 * exposure_s, rig.camera.sensor.max_exposure_s))
    image = photometry.settled_image(rig)
    rig.set_exposure(exposure_s)
    plateau = image[scipy.ndimage.minimum_filter(image, 3) > 0.9 * roughly]
    if plateau.size < 20:
        raise CalibrationRefused(
            "There is too little light to saturate the camera. Remove about OD 2 of filters.",
            ["too-little-light"],
        )
    quartile, typical = np.percentile(plateau, [25, 50])
    return float(typical - 6 * (typical - quartile))  # Four standard deviations below.


def _nonlinearity(
    rig: Rig, bright: Image, unclipped: NDArray[np.bool_], black: float, saturation: float
) -> tuple[float, float]:
    """Compare the spot with itself at a shorter exposure. Return the shortfall and its error."""
    bright = bright[:, unclipped] / (saturation - black)
    upper = bright[:, bright.mean(axis=0) >= np.percentile(bright.mean(axis=0), 85)]
    shapes = upper / upper.mean(axis=1, keepdims=True)
    exposure_s = rig.exposure_s
    ratio = rig.set_exposure(max(exposure_s / 3, rig.camera.sensor.min_exposure_s)) / exposure_s
    if ratio > 0.5 or np.median(shapes.std(axis=0)) > MOST_SHAPE_CHANGE:
        return math.nan, math.nan
    dim = (_stack(rig, len(bright))[:, unclipped] - black) / (saturation - black)
    estimates = []
    for long, short in zip(np.split(bright, 4), np.split(dim, 4), strict=True):
        _, slope, bend = np.polynomial.polynomial.polyfit(long.mean(axis=0), short.mean(axis=0), 2)
        estimates.append(bend / (slope * (1 - ratio)))
    rounding_bias = 3 / (saturation - black)
    shortfall = float(np.mean(estimates))
    sd = math.hypot(np.std(estimates, ddof=1) / 2, rounding_bias)
    if abs(shortfall) > MOST_NONLINEARITY + 3 * sd:
        raise CalibrationRefused(
            f"The camera's response bends by {abs(shortfall):.0%} over its range. Switch off "
            "its gamma, look-up table and automatic gain.",
            ["camera-gamma"],
        )
    return shortfall, sd


def _photon_transfer(stack: Image, unclipped: NDArray[np.bool_]) -> Image:
    """Return rows of signal, variance and pixel count.

    Flicker, shaking and moving air change the picture smoothly, while shot noise is new in every
    pixel. So the variance is taken after a filter that passes only the finest detail.
    """
    clear = scipy.ndimage.minimum_filter(unclipped, 3, mode="constant")
    detail = [cv2.filter2D(image, -1, FINEST_DETAIL)[clear] for image in stack]
    variance = np.var(detail, axis=0, ddof=1)
    signal = scipy.ndimage.convolve(stack.mean(axis=0), FINEST_DETAIL**2)[clear]
    bins = (TRANSFER_BINS * np.sqrt(signal.clip(0) / (signal.max() + 1))).astype(int)
    members = [bins == filled for filled in np.flatnonzero(np.bincount(bins) >= 20)]
    return np.array([(signal[them].mean(), variance[them].mean(), them.sum()) for them in members])


def _fit_noise(transfer: Image, read_variance: float | None) -> Noise:
    """Fit variance = read variance + signal / gain, with the read variance free if it is None.

    Moving air adds a variance that grows faster than shot noise. Where that stands out, a square
    term takes it up.
    """
    signal, variance, pixels = transfer[transfer[:, 1] > DITHERED_VARIANCE].T
    if len(signal) < 4:
        return Noise(read_variance or ROUNDING_VARIANCE, math.inf, math.inf, 0.0)
    sd = variance * np.sqrt(2 * PIXELS_PER_SAMPLE / (pixels * (TRANSFER_EXPOSURES - 1)))
    excess = (variance - (read_variance or 0)) / sd
    intercept = [] if read_variance else [0]
    for powers in ([*intercept, 1, 2], [*intercept, 1]):
        design = signal[:, None] ** powers / sd[:, None]
        terms = np.linalg.lstsq(design, excess)[0]
        misfit = excess - design @ terms
        inflation = max(misfit @ misfit / (len(signal) - len(powers)), 1)
        terms_sd = np.linalg.norm(np.linalg.pinv(design), axis=1) * math.sqrt(inflation)
        if terms[-1] > 4 * terms_sd[-1]:
            break
    slope, slope_sd = terms[len(intercept)], terms_sd[len(intercept)]
    gain = 1 / slope if slope > 3 * slope_sd else math.inf
    return Noise(
        read_variance or max(terms[0], ROUNDING_VARIANCE),
        gain,
        slope_sd * gain**2,
        math.sqrt(np.mean((misfit * sd / variance) ** 2)),
    )


def refuse_room_light(flood: float) -> None:
    """Refuse stray light that fills this part of the camera's range in one refresh, if too much."""
    if flood > MOST_ROOM_LIGHT:
        raise CalibrationRefused(
            f"Stray light fills {flood:.0%} of the camera's range in one refresh of the modulator. "
            "Darken the room, or put a tube in front of the camera.",
            ["room-light"],
        )


def _dark_frame(
    rig: Rig, curve: GreyCurve, black: float, saturation: float, noise: Noise
) -> tuple[Image, Image]:
    """Return the whole sensor without the laser's light, and the variance of each pixel."""
    rig.set_region(rig.camera.sensor.whole)
    rig.set_exposure(1 / rig.refresh_hz)
    brighter = curve.transmission * curve.contrast
    second = np.argmin(np.where(brighter > 2.5, brighter, np.inf))
    means = []
    for grey in (curve.dark_level, curve.greys[second]):
        photometry.show_uniform(rig, grey)
        means.append(_stack(rig, DARK_EXPOSURES).mean(axis=0))
    refuse_room_light((np.median(means[0][::4, ::4]) - black) / (saturation - black))
    lever = 1 / (brighter[second] - 1)
    leak = lever * (means[1] - means[0])
    low, high = (
        (noise.read_variance + (mean - black).clip(0) / noise.gain) / DARK_EXPOSURES
        for mean in means
    )
    # Flicker and pointing leave a part of the leak behind.
    leak_sd = 0.05 * scipy.ndimage.maximum_filter(np.abs(leak), 3)
    variance = (1 + lever) ** 2 * low + lever**2 * high + leak_sd**2 + ROUNDING_VARIANCE
    # Light clips patches of pixels. One that clips alone is hot.
    clipped = means[1] > photometry.LINEAR_FRACTION * saturation
    lit = scipy.ndimage.uniform_filter(means[1] - means[0], 5) > 0.01 * saturation
    blind = scipy.ndimage.maximum_filter(
        clipped & (lit | (scipy.ndimage.minimum_filter(clipped, 2))), 5
    )
    return means[0] - leak, np.where(blind, np.inf, variance)


def _split_dark_frame(dark: Image, variance: Image) -> tuple[float, Image, NDArray[np.bool_]]:
    """Return the typical level, each pixel's excess with its noise shrunk away, and hot pixels."""
    quiet = variance <= np.percentile(variance[np.isfinite(variance)], 90)
    low, high = np.percentile(dark[quiet], [0.1, 99.9])
    ordinary = quiet & (dark >= low) & (dark <= high)
    level = dark[ordinary].mean()
    excess = dark - level
    pattern_variance = max(excess[ordinary].var() - variance[ordinary].mean(), 0)
    # What is left of the leak is smooth, whereas a hot pixel stands alone.
    alone = excess - cv2.medianBlur(excess.astype(np.float32), 3).clip(0)
    hot = (alone > HOT_SDS * np.sqrt(variance + pattern_variance)) & (alone > excess / 2)
    return (
        level,
        np.where(hot, excess, excess * pattern_variance / (variance + pattern_variance)),
        hot,
    )
