"""Measure how long the last pattern lingers on the LCD.

Stripes give way to a uniform panel. Their diffraction order falls where that panel sends almost no
light, so its brightness is the square of what remains of them, whatever the laser's flicker.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import START_EXPOSURE_S, Rig

HARMLESS_REMAINDER = 0.003
TAIL = (0.015, 0.35)
"""The remainders that the exponential is fitted to: above the noise, and after the delay."""
STRIPES_ACROSS_PANEL = 20
TRACES = 4
SAMPLE_SPACING_S = 0.006
LONGEST_S = 5.0
OVEREXPOSURE = 30
BLUR_PX = 1.0


class Settling(Result):
    routine = "settling"

    settling_s: float
    """The wait that leaves under 0.3% of the old pattern's field, after the slower change."""
    settling_sd_s: float
    time_constant_s: float | None
    """None if the LCD changes faster than the camera can follow."""
    residual_s: float
    override_s: float | None
    darkening: Array
    """Rows of seconds since the pattern was sent, and the fraction that remains."""
    brightening: Array

    def summary(self) -> str:
        measured = f"{self.settling_s * 1e3:.0f} ms leaves {HARMLESS_REMAINDER:.1%} of a pattern"
        if self.override_s is None:
            return measured
        verdict = ", which is too short" if self.override_s < 0.8 * self.settling_s else ""
        return f"{measured}; the profile overrides it with {self.override_s * 1e3:.0f} ms{verdict}"

    def readings(self) -> list[Reading]:
        return [
            Reading(
                name="Settling", value=self.settling_s * 1e3, sd=self.settling_sd_s * 1e3, unit="ms"
            )
        ]

    def plots(self) -> list[Plot]:
        series = [
            Series(label=label, x=samples[:, 0] * 1e3, y=samples[:, 1])
            for label, samples in (("to dark", self.darkening), ("to lit", self.brightening))
        ]
        if self.time_constant_s:
            remainders = np.array([1, HARMLESS_REMAINDER])
            times_s = self.settling_s - self.time_constant_s * np.log(remainders / remainders[1])
            series.append(Series(label="slowest fit", x=times_s * 1e3, y=remainders, style="line"))
        return [
            Sweep(
                title="What remains of the last pattern",
                x_label="time since the next was sent (ms)",
                y_label="fraction of its field",
                series=tuple(series),
                marks={"wait": self.settling_s * 1e3},
                log_y=True,
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(settling_s=self.settling_s)


name = Settling.routine
needs = ("focus",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Settling:
    axis = earlier.result(Axis)
    stripes = _frame_order(rig, optics, axis)
    order = photometry.auto_expose(rig, axis.clip_counts)
    order_s = rig.exposure_s
    usable = ~photometry.near_clipping(order, axis.clip_counts)
    rig.set_exposure(max(order_s, min(OVEREXPOSURE * order_s, START_EXPOSURE_S)))
    order *= rig.exposure_s / order_s

    (darkening, dark_floor), (brightening, lit_floor) = (
        _watch_change(rig, stripes, level, order, usable, axis.clip_counts)
        for level in (rig.dark_level, rig.lit_level)
    )
    settling_s, sd_s, time_constant_s, residual_s = max(
        _extrapolate(darkening, dark_floor),
        _extrapolate(brightening, lit_floor),
        key=lambda fit: fit[0],
    )
    if settling_s > 1.5 * photometry.full_wait_s(rig):
        raise CalibrationRefused(
            f"The LCD needs {settling_s:.2f} s to settle, longer than the routines before this "
            f"one waited. Set slm.settling to {1.2 * settling_s:.2f} s in the profile."
        )
    return Settling(
        settling_s=settling_s,
        settling_sd_s=sd_s,
        time_constant_s=time_constant_s,
        residual_s=residual_s,
        override_s=rig.settling_override_s,
        darkening=darkening,
        brightening=brightening,
    )


def _frame_order(rig: Rig, optics: KnownOptics, axis: Axis) -> NDArray[np.bool_]:
    """Show stripes and return them, and read only the pixels around one of their first orders."""
    sensor, shape = rig.camera.sensor, rig.slm.shape
    throw_px = STRIPES_ACROSS_PANEL * photometry.spot_radius_px(optics, min(shape))
    rig.set_region(photometry.region_around(sensor, axis.col, axis.row, 3 * throw_px))
    row, col = np.mgrid[rig.region.slices]
    clear = np.hypot(col - axis.col, row - axis.row) > throw_px / 3
    trials = []
    for angle_deg in (45, -45):  # Near a corner of the sensor, one diagonal misses it.
        stripes = photometry.grating(shape, min(shape) / STRIPES_ACROSS_PANEL, angle_deg)
        rig.show(stripes)
        image = photometry.auto_expose(rig, axis.clip_counts, clear)
        light = (image - np.median(image)) * clear / rig.exposure_s
        smooth = cv2.GaussianBlur(light, (0, 0), max(axis.width_px / 4, 1))
        trials.append((smooth.max(), smooth.argmax(), stripes))
    _, peak, stripes = max(trials, key=lambda trial: trial[0])
    side = max(min(axis.region.width, throw_px) / 2, 8)
    rig.set_region(photometry.region_around(sensor, col.flat[peak], row.flat[peak], side))
    rig.show(stripes)
    return stripes


def _watch_change(
    rig: Rig,
    stripes: NDArray[np.bool_],
    level: int,
    order: Image,
    usable: NDArray[np.bool_],
    clip_counts: float,
) -> tuple[NDArray[np.float64], float]:
    """Follow the stripes' decay a few times. Return the samples, and the least that they show."""
    photometry.show_uniform(rig, level)
    settled = np.mean([photometry.settled_image(rig) for _ in range(4)], axis=0)
    noise = photometry.fit_scale(photometry.settled_image(rig) - settled, order, usable, BLUR_PX)[1]
    floor = max(TAIL[0], math.sqrt(5 * noise))
    samples = []
    for trace in range(TRACES):
        rig.show(stripes)
        rig.clock.sleep(photometry.full_wait_s(rig))
        photometry.show_uniform(rig, level)
        sent_s = rig.clock.now_s()
        due_s, remainder = 2 * SAMPLE_SPACING_S * trace / TRACES, 1.0
        while remainder > floor:
            if due_s > LONGEST_S:
                raise CalibrationRefused(
                    f"{remainder:.0%} of a pattern still shows {LONGEST_S:.0f} s after the next "
                    "was sent. Check that the LCD is not frozen, and that the laser is steady."
                )
            time_s = max(due_s, rig.clock.now_s() - sent_s)
            image = rig.expose(settling_s=due_s).astype(float)
            unclipped = usable & ~photometry.near_clipping(image, clip_counts)
            power = photometry.fit_scale(image - settled, order, unclipped, BLUR_PX)[0]
            # An order that still saturates has not come down to the tail yet.
            saturated = unclipped.sum() < usable.sum()
            remainder = 1.0 if math.isnan(power) else math.sqrt(np.clip(power, noise, 1))
            remainder = max(remainder, 2 * floor) if saturated else remainder
            samples.append((time_s + rig.exposure_s / 2, remainder))
            due_s = time_s + max(SAMPLE_SPACING_S, time_s / 8)
    return np.array(samples), floor


def _extrapolate(
    samples: NDArray[np.float64], floor: float
) -> tuple[float, float, float | None, float]:
    """Return the wait, its standard deviation, the time constant and the rms residual."""
    times_s, remainders = samples.T
    last_seen_s = times_s[remainders > floor].max(initial=-1.0)
    gone_s = times_s[times_s > last_seen_s].min()
    tail = (remainders > floor) & (remainders < max(TAIL[1], 3 * floor))
    folds = np.log(remainders[tail] / HARMLESS_REMAINDER)
    if tail.sum() >= 4 and np.ptp(folds) > 0.5:
        (slope, wait_s), covariance = np.polyfit(folds, times_s[tail], 1, cov=True)
        late_s = times_s[tail] - (wait_s + slope * folds)
        if slope < 0:
            # The video link's delay varies from one pattern to the next: allow for the longest.
            wait_s = max(wait_s + late_s.max(), gone_s)
            return wait_s, math.sqrt(covariance[1, 1]), -slope, late_s.std()
    return 1.5 * gone_s, gone_s - max(last_seen_s, 0), None, 0.0
