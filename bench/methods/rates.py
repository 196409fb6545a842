"""Which rates a bench can give, and what to say of one that it cannot."""

import math
from collections.abc import Iterator

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.moments.layout import Layout
from gaitbench.calibration.photometry import REFRESH_S
from gaitbench.calibration.routines.exposure import Exposure

LEAST_LIGHT = 0.4
"""The part of the calibrated exposure that will do. Noise then grows by under two thirds."""
EXPOSED_PART = 0.5
"""Of a slot. The rest is for the readout, and for the LCD to move."""
SLOWEST = 1.0
"""A bench that cannot give this rate is better served by none."""
MANY_LOST = 0.03

TOO_SLOW = "The LCD is too slow: successive patterns could not be told apart."


class RateRefused(InputError):
    """The LCD, the camera or the light cannot give a rate."""

    def __init__(self, rate: float, cause: str, would_do: float | None) -> None:
        way = Remedy("measure as fast as this bench can", "rate", f"{would_do or 0:g}")
        super().__init__(f"{rate:g} frames a second are too many. {cause}", *[way] * bool(would_do))


def slower_rates(rate: float) -> Iterator[float]:
    """Yield the rates below this one whose slots are whole refreshes, the fastest first."""
    refreshes = max(2, math.floor(1 / (rate * REFRESH_S) + 1.01))
    while True:
        yield math.floor(100 / (refreshes * REFRESH_S) + 1e-6) / 100
        refreshes += 1 + refreshes // 8


def exposure_at(rate: float, exposure: Exposure) -> float:
    """Return the calibrated exposure, or the whole refreshes of it that a slot has room for."""
    room_s = EXPOSED_PART / rate
    return min(exposure.exposure_s, REFRESH_S * math.floor(room_s / REFRESH_S + 0.01) or room_s)


def has_light_for(rate: float, exposure: Exposure) -> bool:
    return exposure_at(rate, exposure) >= LEAST_LIGHT * exposure.exposure_s


def too_little_light(rate: float, exposure: Exposure) -> str:
    density = math.log10((exposure.wanted_s or exposure.exposure_s) / exposure_at(rate, exposure))
    return (
        f"The light needs an exposure of {1e3 * exposure.exposure_s:.3g} ms. For this rate, remove "
        f"OD {density:.1f} of filters and calibrate again."
    )


def too_many_unproven(lost_share: float) -> str:
    if lost_share > MANY_LOST:
        return f"The camera loses {lost_share:.0%} of its exposures. Check its cable and its link."
    return "The LCD is too slow, or its timing too uneven: many patterns could not be proven."


def require_room_for_code(layout: Layout) -> None:
    needed = layout.cell[0] - 2 * min(x for x, _ in layout.cell_centres)
    if needed > layout.panel[1]:
        raise InputError(
            f"The LCD is too narrow for a rate: the code beside the window needs {needed} columns."
        )
