"""Measure what no setting can prove: that a camera's pictures are fresh, and its counts linear.

`doctor` and calibration both run these. They need no calibration, only some laser light on the
sensor, and they work with any kind of modulator and at any angle of the polarizer.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.protocols import region_around
from gaitbench.drivers.rig import Rig

Picture = NDArray[np.float32]

STAIR_GREYS, STAIR_PX = (0, 85, 170, 255), 16
"""A staircase grating. It diffracts whatever a grey level does to the light, where stripes of 0
and 255 would vanish on a phase panel that spans one wave."""
LEAST_RESPONSE = 2.0
"""How many times more two patterns' pictures must differ than two pictures of one pattern."""
LONG_WAIT_S = 2.0
"""Any working liquid crystal has settled by then."""
BURST = 13
"""Outlasts a queue of ten pictures, which is pylon's default. V4L2 keeps four."""
MOST_EXPONENT_ERROR = 0.08
"""A sensor that falls 10% short at saturation, which calibration accepts, shows under 0.03. A gamma
of 0.9 shows 0.1."""
PAIRS, PAIRS_TO_CONFIRM = 4, 16
"""Of a long and a short exposure. A camera is refused only on the second, larger set."""
REGION_PX = 192
"""Around the spot. It holds the staircase's first orders on any bench that can be calibrated."""


@dataclass(frozen=True)
class Freshness:
    """Whether pictures show what the modulator shows now."""

    follows: bool
    """Whether the picture changes with the pattern at all."""
    stale_count: int
    """How many pictures of the old pattern arrive after the new one has surely settled."""
    settles: bool
    """Whether the wait that was tried is long enough for most of the change."""
    spot: tuple[int, int]
    """The column and row of the most light."""
    saturated: bool
    """Whether most of the sensor is."""

    @property
    def problem(self) -> str | None:
        """What is wrong with the camera itself, if anything."""
        if not self.stale_count:
            return None
        return (
            f"The camera's pictures are stale: {LONG_WAIT_S:g} s after the pattern changed, it "
            f"sent {self.stale_count} more of the old one. It hands out pictures from a queue. "
            "Switch it to a software trigger, or use a driver that discards the waiting pictures."
        )


@dataclass(frozen=True)
class Linearity:
    """Counts above black grow as the exposure time to this power, which is 1 if they are linear.

    It is NaN if no part of the picture was both well lit and clear of saturation.
    """

    exponent: float
    sd: float

    @property
    def problem(self) -> str | None:
        """What is wrong with the camera, if it is certainly not linear."""
        if not abs(self.exponent - 1) > MOST_EXPONENT_ERROR + 3 * self.sd:
            return None
        advice = (
            "Switch off its automatic exposure and gain."
            if self.exponent < 0.2
            else "Switch off its gamma, contrast and look-up table, and raise its black level if "
            "dark pixels read 0."
        )
        return (
            "The camera is not linear: twice the exposure time gives "
            f"{2**self.exponent:.2f} times the counts. {advice}"
        )


def measure_freshness(rig: Rig, wait_s: float) -> Freshness:
    """Show a plain panel and a grating, and see which of them each picture holds.

    The order plain, grating, grating, plain gives pictures that pair up only if none is late. If
    they do not, each pattern is left to settle for a long time and then exposed in a burst. A slow
    modulator has finished by then, so a picture of the old pattern can only come from a queue.
    """
    plain, grating = np.zeros(rig.slm.shape, np.uint8), _staircase(rig.slm.shape)
    with rig.restoring_state():
        rig.set_region(rig.camera.sensor.whole)
        rig.set_exposure(1 / rig.refresh_hz)
        (first,), (second, third), (fourth,) = (
            _burst(rig, pattern, count, wait_s)
            for pattern, count in ((plain, 1), (grating, 2), (plain, 1))
        )
        _, _, _, (col, row) = cv2.minMaxLoc(cv2.blur(third, (31, 31)))
        saturated = bool(np.mean(third >= 0.95 * rig.camera.sensor.max_counts) > 0.5)
        if _differ((first, fourth), (second, third)):
            return Freshness(True, 0, True, (col, row), saturated)
        old, new = (_burst(rig, pattern, BURST, LONG_WAIT_S) for pattern in (plain, grating))
    if not _differ((old[-2], old[-1]), (new[-2], new[-1])):
        return Freshness(False, 0, False, (col, row), saturated)
    change = (old[-2] + old[-1] - new[-2] - new[-1]) / 2

    def share_of_plain(picture: Picture) -> float:
        return float(np.vdot(picture - new[-1], change) / np.vdot(change, change))

    # A queue ends in one step, where a crystal that is slower still would fade.
    falls = -np.diff([share_of_plain(picture) for picture in new])
    stale_count = int(falls.argmax()) + 1 if falls.max() > 0.6 else 0
    settles = share_of_plain(second) < 0.3 and share_of_plain(fourth) > 0.7
    return Freshness(True, stale_count, settles, (col, row), saturated)


def measure_linearity(rig: Rig, spot: tuple[int, int], wait_s: float) -> Linearity:
    """Expose a grating for one refresh and for four, and compare the counts.

    The exponent is ln(S₄ / S₁) / ln(t₄ / t₁), where S is the mean of well lit pixels above the
    darkest ones. Only the exposure time can reveal a gamma, since a power law keeps two pictures
    proportional to each other. Whole refreshes average out flicker, and the order long, short,
    short, long cancels a laser's drift.
    """
    with rig.restoring_state():
        rig.set_region(region_around(rig.camera.sensor, *spot, REGION_PX))
        rig.show_grey(_staircase(rig.slm.shape))
        linearity = _compare_exposures(rig, PAIRS, wait_s)
        if abs(linearity.exponent - 1) > MOST_EXPONENT_ERROR:
            linearity = _compare_exposures(rig, PAIRS_TO_CONFIRM, wait_s)
    return linearity


def _compare_exposures(rig: Rig, pairs: int, wait_s: float) -> Linearity:
    long_s = rig.set_exposure(4 / rig.refresh_hz)
    short_s = rig.set_exposure(long_s / 4)

    def picture(exposure_s: float) -> Picture:
        rig.set_exposure(exposure_s)
        return rig.expose(settling_s=wait_s).astype(np.float32)

    guide = cv2.blur(picture(long_s), (5, 5))  # Its own noise picks the pixels, and is not used.
    order = [(long_s, short_s), (short_s, long_s)] * (pairs // 2)
    taken = [{exposure_s: picture(exposure_s) for exposure_s in pair} for pair in order]
    # A sensor's wells may fill before its converter's range does. The spot shows where.
    brightest = np.max([pair[long_s] for pair in taken], axis=0)
    full, floor = np.partition(brightest, -10, axis=None)[-10], np.percentile(guide, 10)
    if full - floor < 0.1 * rig.camera.sensor.max_counts or short_s > long_s / 2:
        return Linearity(math.nan, math.nan)
    dark, lit = guide <= floor, guide > floor + 0.08 * (full - floor)

    def clear(peaks: Picture) -> NDArray[np.bool_]:
        return cv2.dilate(peaks, np.ones((5, 5), np.uint8)) < 0.85 * (full - floor)

    lit &= clear(brightest - floor)
    # Short exposures veto pixels too, or on a shaking bench only the long ones would lose peaks.
    shorts = np.array([pair[short_s] - pair[short_s][dark].mean() for pair in taken])
    gain = np.sum(guide[lit] - floor) / max(shorts[:, lit].sum() / pairs, 1)
    lit &= clear(shorts.max(axis=0) * min(float(gain), long_s / short_s))
    if lit.sum() < 50:
        return Linearity(math.nan, math.nan)
    long, short = (
        np.array([max(pair[at][lit].mean() - pair[at][dark].mean(), 1e-3) for pair in taken])
        for at in (long_s, short_s)
    )
    exponents = np.log(long / short) / math.log(long_s / short_s)
    return Linearity(float(exponents.mean()), float(exponents.std(ddof=1) / math.sqrt(pairs)))


def _staircase(shape: tuple[int, int]) -> NDArray[np.uint8]:
    row = np.resize(np.repeat(np.array(STAIR_GREYS, np.uint8), STAIR_PX), shape[1])
    return np.tile(row, (shape[0], 1))


def _burst(rig: Rig, pattern: NDArray[np.uint8], count: int, wait_s: float) -> list[Picture]:
    rig.show_grey(pattern)
    return [rig.expose(settling_s=wait_s).astype(np.float32) for _ in range(count)]


def _differ(one: tuple[Picture, Picture], other: tuple[Picture, Picture]) -> bool:
    """Whether two pairs of pictures differ from each other by much more than within themselves."""
    within = max(cv2.norm(*one), cv2.norm(*other))
    return min(map(cv2.norm, one, other)) > LEAST_RESPONSE * within
