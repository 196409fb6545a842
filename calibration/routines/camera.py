"""Measure the camera's black level, dark frame, hot pixels, noise and saturation level.

The laser stays on. Two uniform greys give one picture at two brightnesses, and extrapolating from
them to no brightness gives the dark frame.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import START_EXPOSURE_S, Rig

ROUNDING_VARIANCE = 1 / 12
TRANSFER_EXPOSURES = 16
TRANSFER_BINS = 16
DARK_EXPOSURES = 4
DARK_FRAME_CYCLES = 0.1
"""The side of the stored dark frame, as a spatial frequency in cycles per LCD pixel."""
HOT_SDS = 7
MOST_NONLINEARITY = 0.1


class CameraResponse(Result):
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
    """The response's shortfall at saturation, as a fraction."""
    hot_pixels: Array
    """Rows of (row, col), over the whole sensor."""
    dark_counts: float
    """A typical pixel with no laser light in 1/60 s: black level, dark current and room light."""
    dark_region: Region
    dark_excess: Array
    """Each pixel of `dark_region` above `dark_counts`, so far as that stands out from noise."""
    transfer: Array
    """Rows of mean counts above black, their variance, and the number of pixels."""

    def dark(self, region: Region) -> NDArray[np.float32]:
        """Return the dark frame of a region. Far from the axis it is `dark_counts`."""
        row, col = np.mgrid[region.slices]
        place = [row - self.dark_region.top, col - self.dark_region.left]
        excess = ndimage.map_coordinates(self.dark_excess.astype(np.float32), place, order=0)
        return excess + np.float32(self.dark_counts)

    def hot_mask(self, region: Region) -> NDArray[np.bool_]:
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
        return (
            f"black {self.black_counts:.1f}, read noise {self.read_noise_counts:.2f} and "
            f"saturation {self.saturation_counts:.0f} counts; "
            f"{f'{gain:.3g} electrons a count' if math.isfinite(gain) else 'no shot noise'}; "
            f"hot pixels: {len(self.hot_pixels)}"
        )

    def readings(self) -> list[Reading]:
        gain, gain_sd = self.gain_e_per_count, self.gain_sd_e_per_count
        return [
            Reading(name="Black level", value=self.black_counts, unit="counts"),
            Reading(name="Read noise", value=self.read_noise_counts, unit="counts"),
            Reading(name="Gain", value=gain, sd=gain_sd, unit="electrons/count"),
            Reading(name="Saturation", value=self.saturation_counts, unit="counts"),
            Reading(name="Non-linearity", value=100 * self.nonlinearity, unit="%"),
            Reading(name="Hot pixels", value=len(self.hot_pixels)),
        ]

    def plots(self) -> list[Plot]:
        signal, variance, _ = self.transfer.T
        fit = self.variance(signal + self.black_counts)
        region = self.dark_region
        block = math.ceil(max(region.width, region.height) / 64)
        return [
            Sweep(
                title="Photon transfer",
                x_label="counts above black",
                y_label="variance (counts²)",
                series=(
                    Series(label="measured", x=signal, y=variance),
                    Series(label="read and shot noise", x=signal, y=fit, style="line"),
                ),
            ),
            Map(
                title="Dark frame around the axis",
                label=f"highest counts in {block} x {block} pixels",
                values=ndimage.maximum_filter(self.dark(region), block)[::block, ::block],
                extent=(
                    region.left,
                    region.left + region.width,
                    region.top + region.height,
                    region.top,
                ),
                axes_unit="sensor pixels",
            ),
        ]


name = CameraResponse.routine
needs = ("settling",)


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> CameraResponse:
    axis, sensor = earlier.result(Axis), rig.camera.sensor
    dark_region = photometry.region_around(
        sensor, axis.col, axis.row, DARK_FRAME_CYCLES / optics.frequency_step
    )
    black, read_variance = _black_level(rig, dark_region)

    _light_smooth_spot(rig, optics, axis)
    stack = _stack(rig, TRANSFER_EXPOSURES) - black
    bright = stack.mean(axis=0)
    saturation = _saturation_counts(rig, bright)
    unclipped = ndimage.maximum_filter(stack.max(axis=0), 3) + black < 0.95 * saturation
    nonlinearity = _nonlinearity(rig, bright, unclipped, black) * (saturation - black)
    if abs(nonlinearity) > MOST_NONLINEARITY:
        raise CalibrationRefused(
            f"The camera's response bends by {abs(nonlinearity):.0%} over its range. Switch off "
            "its gamma, look-up table and automatic gain."
        )
    transfer = _photon_transfer(stack, unclipped)
    counts_per_e, counts_per_e_sd, residual = _fit_shot_noise(transfer, read_variance)
    gain = 1 / counts_per_e if counts_per_e > 3 * counts_per_e_sd else math.inf

    dark, variance = _dark_frame(rig, earlier.result(GreyCurve), black, read_variance, gain)
    dark_counts, excess, hot = _split_dark_frame(dark, variance)
    return CameraResponse(
        black_counts=black,
        read_noise_counts=math.sqrt(read_variance),
        gain_e_per_count=gain,
        gain_sd_e_per_count=counts_per_e_sd * gain**2,
        residual=residual,
        saturation_counts=saturation,
        nonlinearity=nonlinearity,
        hot_pixels=np.argwhere(hot).astype(np.int32),
        dark_counts=dark_counts,
        dark_region=dark_region,
        dark_excess=excess[dark_region.slices].astype(np.float16),
        transfer=transfer,
    )


def _stack(rig: Rig, count: int) -> Image:
    return np.stack([photometry.settled_image(rig) for _ in range(count)])


def _black_level(rig: Rig, region: Region) -> tuple[float, float]:
    """Return the black level and read variance, from a blank panel at the shortest exposure."""
    rig.set_region(region)
    rig.set_exposure(rig.camera.sensor.min_exposure_s)
    stack = _stack(rig, 4)
    surroundings = ndimage.uniform_filter(stack.mean(axis=0), 7)
    quiet = stack[:, surroundings <= np.percentile(surroundings, 95)]
    variance = quiet.var(axis=0, ddof=1).mean()
    return quiet.mean(), max(variance, ROUNDING_VARIANCE)


def _light_smooth_spot(rig: Rig, optics: KnownOptics, axis: Axis) -> None:
    """Show a small square, whose broad spot gives hundreds of pixels at every level."""
    rows, cols = rig.slm.shape
    radius_px = max(20, photometry.spot_radius_px(optics, min(rows, cols) / 2))
    side = round(1 / (optics.frequency_step * radius_px))
    square = np.zeros((rows, cols), bool)
    square[(rows - side) // 2 : (rows + side) // 2, (cols - side) // 2 : (cols + side) // 2] = True
    rig.set_region(photometry.region_around(rig.camera.sensor, axis.col, axis.row, 2.5 * radius_px))
    rig.show(square)
    photometry.auto_expose(rig, rank=round(radius_px**2 / 2))


def _saturation_counts(rig: Rig, signal: Image) -> float:
    """Overexpose, and see where the pixels that should read far above the range end up."""
    sensor, exposure_s = rig.camera.sensor, rig.exposure_s
    longer = rig.set_exposure(min(8 * exposure_s, sensor.max_exposure_s)) / exposure_s
    plateau = photometry.settled_image(rig)[signal * longer > 1.5 * sensor.max_counts]
    rig.set_exposure(exposure_s)
    if plateau.size < 20:
        raise CalibrationRefused(
            "There is too little light to saturate the camera. Remove about OD 2 of filters."
        )
    lowest, typical = np.percentile(plateau, [2, 50])
    return float(typical - 2 * (typical - lowest))


def _nonlinearity(rig: Rig, bright: Image, unclipped: NDArray[np.bool_], black: float) -> float:
    """Return k in `counts = light · (1 - k · light)`, from the same spot at a shorter exposure."""
    rig.set_exposure(max(rig.exposure_s / 3, rig.camera.sensor.min_exposure_s))
    dim, bright = _stack(rig, TRANSFER_EXPOSURES).mean(axis=0)[unclipped] - black, bright[unclipped]
    design = np.column_stack([bright, bright**2, np.ones_like(bright)])
    ratio, bend, _ = np.linalg.lstsq(design, dim)[0]
    return float(bend / (ratio * (1 - ratio))) if ratio < 0.7 else math.nan


def _photon_transfer(stack: Image, unclipped: NDArray[np.bool_]) -> Image:
    """Return rows of signal, variance and pixel count, less each exposure's flicker and shift."""
    mean = stack.mean(axis=0)
    nuisances = np.column_stack([image[unclipped] for image in (mean, *np.gradient(mean))])
    basis = np.linalg.qr(nuisances).Q
    scatter = (stack - mean)[:, unclipped].T
    scatter -= basis @ (basis.T @ scatter)
    leverage = np.sum(basis**2, axis=1)
    signal, variance = mean[unclipped], scatter.var(axis=1, ddof=1) / (1 - leverage)
    bins = (TRANSFER_BINS * np.sqrt(signal.clip(0) / (signal.max() + 1))).astype(int)
    members = [bins == filled for filled in np.flatnonzero(np.bincount(bins) >= 10)]
    return np.array([(signal[them].mean(), variance[them].mean(), them.sum()) for them in members])


def _fit_shot_noise(transfer: Image, read_variance: float) -> tuple[float, float, float]:
    """Return counts per electron, its standard deviation, and the relative residual.

    Moving air adds a variance that grows faster than shot noise. Where that stands out, a square
    term takes it up.
    """
    signal, variance, pixels = transfer.T
    variance = np.maximum(variance, read_variance)
    sd = variance * np.sqrt(2 / (pixels * (TRANSFER_EXPOSURES - 1)))
    excess = (variance - read_variance) / sd
    for powers in ([1, 2], [1]):
        design = signal[:, None] ** powers / sd[:, None]
        terms = np.linalg.lstsq(design, excess)[0]
        misfit = excess - design @ terms
        inflation = max(misfit @ misfit / max(len(signal) - len(powers), 1), 1)
        terms_sd = np.sqrt(np.diag(np.linalg.pinv(design.T @ design)) * inflation)
        if terms[-1] > 3 * terms_sd[-1]:
            break
    return terms[0], terms_sd[0], math.sqrt(np.mean((misfit * sd / variance) ** 2))


def _dark_frame(
    rig: Rig, curve: GreyCurve, black: float, read_variance: float, gain: float
) -> tuple[Image, Image]:
    """Return the whole sensor without the laser's light, and the variance of each pixel."""
    rig.set_region(rig.camera.sensor.whole)
    rig.set_exposure(START_EXPOSURE_S)
    brighter = curve.transmission * curve.contrast
    second = np.argmin(np.where(brighter > 2.5, brighter, np.inf))
    means = []
    for grey in (curve.dark_level, curve.greys[second]):
        photometry.show_uniform(rig, grey)
        means.append(_stack(rig, DARK_EXPOSURES).mean(axis=0))
    lever = 1 / (brighter[second] - 1)
    leak = lever * (means[1] - means[0])
    low, high = ((read_variance + (mean - black).clip(0) / gain) / DARK_EXPOSURES for mean in means)
    # Flicker and pointing leave a part of the leak behind.
    doubt = 0.05 * ndimage.maximum_filter(np.abs(leak), 3)
    variance = (1 + lever) ** 2 * low + lever**2 * high + doubt**2 + ROUNDING_VARIANCE
    # Light clips patches of pixels. One that clips alone is hot.
    clipped = means[1] > photometry.LINEAR_FRACTION * rig.camera.sensor.max_counts
    lit = ndimage.uniform_filter(means[1] - means[0], 5) > 0.01 * rig.camera.sensor.max_counts
    blind = ndimage.maximum_filter(clipped & (lit | (ndimage.minimum_filter(clipped, 2))), 5)
    return means[0] - leak, np.where(blind, np.inf, variance)


def _split_dark_frame(dark: Image, variance: Image) -> tuple[float, Image, NDArray[np.bool_]]:
    """Return the typical level, each pixel's excess with its noise shrunk away, and hot pixels."""
    quiet = variance <= np.percentile(variance[np.isfinite(variance)], 90)
    low, high = np.percentile(dark[quiet], [0.1, 99.9])
    ordinary = quiet & (dark >= low) & (dark <= high)
    level = dark[ordinary].mean()
    excess = dark - level
    pattern_variance = max(excess[ordinary].var() - variance[ordinary].mean(), 0)
    hot = excess > HOT_SDS * np.sqrt(variance + pattern_variance)
    return (
        level,
        np.where(hot, excess, excess * pattern_variance / (variance + pattern_variance)),
        hot,
    )
