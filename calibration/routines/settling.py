"""Measure how long the last pattern lingers on the LCD.

Stripes give way to a uniform panel. Their diffraction order falls where that panel sends almost no
light, so the order's power is the square of the fraction r of their field that remains. The tail of
the decay is fitted with t = t₀ - τ ln r, and followed down to a harmless remainder. Both directions
are measured, to dark and to lit, and the slower one sets the wait.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused, Unexplained
from gaitbench.calibration.photometry import Image
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import region_around
from gaitbench.drivers.rig import Rig

HARMLESS_REMAINDER = 0.003
"""A moment's error from the last frame is about this large. Each halving costs 0.7 τ a frame."""
TAIL = (0.015, 0.35)
"""The remainders that the exponential is fitted to: above the noise, and after the delay."""
STRIPES_ACROSS_PANEL = 30
"""Finer stripes throw their order further from the spot, and need a larger sensor."""
STRIPE_SHARES = (1 / 2, 1 / 8, 1 / 16)
"""The lit part of each period. Thinner stripes serve where the order of wider ones saturates."""
TRACES = 4
"""Decays that are followed, each sampled at other times. They also show the link's jitter."""
SAMPLE_SPACING_S = 0.006
"""Under half the time constant of a fast crystal, so that the tail holds several samples."""
LONGEST_S = 5.0
"""A pattern that lasts longer than this is frozen rather than slow."""
OVEREXPOSURE = 30
"""The tail is exposed this many times longer than the settled stripes, to lift it out of noise."""


class Settling(Result):
    """The wait between sending a pattern and exposing it."""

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
                caption="How fast a pattern fades once the next is sent. After a flat start, "
                "which is the video link's delay, the points fall. They scatter sideways, "
                "because each pattern waits for the display's next refresh. On a good bench "
                "they all lie under the line, or close to it. A tail that bends away above "
                "the line means that the wait is too short.",
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(settling_s=self.settling_s)


name = Settling.routine
needs = ("focus",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Settling:
    """Follow the decay of stripes in both directions, and return the longer wait."""
    found = follow_decay(
        rig, _whole_panel_order(rig, optics, earlier.result(Axis)), earlier.version
    )
    if found.settling_s > 1.5 * photometry.full_wait_s(rig):
        raise CalibrationRefused(
            f"The LCD needs {found.settling_s:.2f} s to settle, longer than the routines before "
            f"this one waited. Set slm.settling to {1.2 * found.settling_s:.2f} s in the profile.",
            ["slow-lcd"],
        )
    return found


def follow_decay(rig: Rig, order: "Order", version: int) -> Settling:
    """Let stripes give way to each of the rig's two levels, for a record of that `version`."""
    darkening, brightening = (
        _follow_change(rig, order, level) for level in (rig.dark_level, rig.lit_level)
    )
    step_s = 1 / (TRACES * rig.refresh_hz) if version >= 3 else 0.0
    settling_s, sd_s, time_constant_s, residual_s = max(
        (_slowest_fit(decay, step_s) for decay in (darkening, brightening)),
        key=lambda fit: fit.wait_s,
    )
    settling_s += step_s  # The worst phase of the refresh may lie between two traces.
    return Settling(
        settling_s=settling_s,
        settling_sd_s=sd_s,
        time_constant_s=time_constant_s,
        residual_s=residual_s,
        override_s=rig.settling_override_s,
        darkening=darkening.samples,
        brightening=brightening.samples,
    )


class Order:
    """Stripes, and the light in one of their first orders.

    The rig shows the stripes and reads only around that order, of which `image` is a good exposure.
    """

    def __init__(
        self, rig: Rig, stripes: NDArray[np.bool_], image: Image, clip_counts: float
    ) -> None:
        self._rig, self.stripes, self._clip_counts = rig, stripes, clip_counts
        image = self._cleaned(image)
        smooth = cv2.GaussianBlur(image - np.median(image), (0, 0), 2)
        self._zone = smooth > 0.05 * smooth.max()
        self._floor = smooth <= np.median(smooth)
        whole = np.mean([self._sum(self._cleaned(photometry.settled_image(rig))) for _ in range(4)])
        short_s = rig.exposure_s
        # Overexposure shows the decay's tail, as far as a lit panel's scattered light allows it.
        longest_s = rig.set_exposure(max(short_s, min(OVEREXPOSURE * short_s, 1 / rig.refresh_hz)))
        photometry.show_uniform(rig, rig.lit_level)
        photometry.auto_expose(rig, clip_counts, longest_s=longest_s)
        self._whole = whole * rig.exposure_s / short_s

    def power(self, settling_s: float) -> float:
        """Return the order's light as a part of the settled stripes', or NaN if it saturates."""
        image = self._cleaned(self._rig.expose(settling_s=settling_s))
        return math.nan if self._saturates(image) else float(self._sum(image) / self._whole)

    def _cleaned(self, counts: NDArray[np.number]) -> Image:
        return photometry.without_lone_pixels(counts, self._clip_counts)

    def _saturates(self, image: Image) -> bool:
        return bool(image.max() > photometry.LINEAR_FRACTION * self._clip_counts)

    def _sum(self, image: Image) -> float:
        return float(np.sum(image[self._zone] - image[self._floor].mean()))


def _whole_panel_order(rig: Rig, optics: KnownOptics, axis: Axis) -> Order:
    """Fill the panel with the widest stripes whose order does not saturate."""
    period_px = min(rig.slm.shape) / STRIPES_ACROSS_PANEL
    angle_deg = _frame(rig, axis, period_px, photometry.spot_radius_px(optics, period_px))
    for share in STRIPE_SHARES:
        rig.show(stripes := photometry.grating(rig.slm.shape, period_px, angle_deg, share))
        image = photometry.auto_expose(rig, axis.clip_counts)
        peak = photometry.without_lone_pixels(image, axis.clip_counts).max()
        if peak <= photometry.LINEAR_FRACTION * axis.clip_counts:
            return Order(rig, stripes, image, axis.clip_counts)
    raise CalibrationRefused(
        "There is too much light: even thin stripes saturate the shortest exposure. "
        "Add a filter of about OD 1 after the laser.",
        ["too-much-light"],
    )


def _frame(rig: Rig, axis: Axis, period_px: float, throw_px: float) -> float:
    """Set the region around the brightest order, and return the angle of its stripes."""
    sensor = rig.camera.sensor
    rig.set_region(region_around(sensor, axis.col, axis.row, 2.5 * throw_px))
    row, col = np.mgrid[rig.region.slices]
    clear = np.hypot(col - axis.col, row - axis.row) > throw_px / 2
    trials = []
    for angle_deg in (45, -45):  # Near a corner of the sensor, one diagonal misses it.
        rig.show(photometry.grating(rig.slm.shape, period_px, angle_deg))
        image = photometry.auto_expose(rig, axis.clip_counts, clear)
        light = (image - np.median(image)) * clear / rig.exposure_s
        smooth = cv2.GaussianBlur(light, (0, 0), max(axis.width_px / 4, 1))
        trials.append((smooth.max(), smooth.argmax(), angle_deg))
    _, peak, angle_deg = max(trials)
    side = max(min(axis.region.width, throw_px * 2 / 3), 16)
    rig.set_region(region_around(sensor, col.flat[peak], row.flat[peak], side))
    return angle_deg


class _Decay(NamedTuple):
    samples: NDArray[np.float64]
    """Rows of seconds since the pattern was sent, and the fraction that remains."""
    traces: NDArray[np.int_]
    """Which trace each sample belongs to."""
    floor: float
    """The least fraction that stands out from noise."""


class _Fit(NamedTuple):
    wait_s: float
    sd_s: float
    time_constant_s: float | None
    residual_s: float


def _follow_change(rig: Rig, order: Order, level: int) -> _Decay:
    """Follow the stripes' decay to one level, a few times."""
    photometry.show_uniform(rig, level)
    settled = [order.power(photometry.full_wait_s(rig)) for _ in range(8)]
    if math.isnan(background := float(np.mean(settled))):
        raise Unexplained("A uniform panel throws much of its light far from the spot.")
    if level == rig.dark_level and background > TAIL[1] ** 2:
        raise _lingering(math.sqrt(min(background, 1)), photometry.full_wait_s(rig))
    noise = max(float(np.std(settled, ddof=1)), 1e-6)
    # The panel's own light there interferes with the order, and would bend the end of its decay.
    floor = max(TAIL[0], math.sqrt(5 * noise), min(math.sqrt(abs(background)), 0.1))
    samples, traces = [], []
    for trace in range(TRACES):
        rig.show(order.stripes)
        rig.clock.sleep(photometry.full_wait_s(rig))
        # A pattern waits for the next refresh, so the traces are sent at even phases of one.
        rig.clock.sleep((trace / TRACES - rig.clock.now_s() * rig.refresh_hz) % 1 / rig.refresh_hz)
        photometry.show_uniform(rig, level)
        due_s, remainder = 2 * SAMPLE_SPACING_S * trace / TRACES, 1.0
        while remainder > floor:
            if due_s > LONGEST_S:
                raise _lingering(remainder, LONGEST_S)
            power, time_s = order.power(due_s) - background, rig.exposed_after_s
            # An order that still saturates has not come down to the tail yet.
            remainder = 1.0 if math.isnan(power) else math.sqrt(np.clip(power, noise, 1))
            samples.append((time_s + rig.exposure_s / 2, remainder))
            traces.append(trace)
            due_s = time_s + max(SAMPLE_SPACING_S, time_s / 8)
    return _Decay(np.array(samples), np.array(traces), floor)


def _lingering(remainder: float, after_s: float) -> CalibrationRefused:
    return CalibrationRefused(
        f"{remainder:.0%} of a pattern still shows {after_s:.2g} s after the next was sent. Check "
        "that the LCD is neither frozen nor cold, and that the laser is steady.",
        ["slow-lcd", "frozen-lcd", "power-swing"],
    )


def _slowest_fit(decay: _Decay, step_s: float) -> _Fit:
    """Fit all traces as one, after allowing for how long each waited for a refresh.

    Each was sent `step_s` later in the refresh than the last, but which one just missed it is
    unknown, so each is tried, and also none. Without this, a crystal that is faster than a refresh
    would seem faster still. Of the fits that are about as good as the best, the slowest counts.
    """
    times_s, remainders = decay.samples.T
    orders = ((decay.traces - latest) % TRACES for latest in range(TRACES))
    head_starts = [np.zeros_like(decay.traces), *orders]
    fits = [_extrapolate(times_s + step_s * each, remainders, decay.floor) for each in head_starts]
    if not (fitted := [fit for fit in fits if fit.time_constant_s]):
        return fits[0]
    good_s = 1.3 * min(fit.residual_s for fit in fitted)
    return max((fit for fit in fitted if fit.residual_s <= good_s), key=lambda fit: fit.wait_s)


def _extrapolate(
    times_s: NDArray[np.float64], remainders: NDArray[np.float64], floor: float
) -> _Fit:
    """Fit an exponential to the tail, and follow it down to the harmless remainder."""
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
            return _Fit(wait_s, math.sqrt(covariance[1, 1]), -slope, late_s.std())
    return _Fit(1.5 * gone_s, gone_s - max(last_seen_s, 0), None, 0.0)
