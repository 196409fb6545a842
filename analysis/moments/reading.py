"""What a method makes of one window's light: a reading, or the reason why there is none."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.modes import TO_MOMENTS, moments_of

BRIGHTNESS_RANGE = 0.7, 1.4
"""How far the reference beams may dim or brighten after the baseline exposures. Readings are
divided by that brightness, so laser drift of a few percent is harmless. Fringes that have lost a
third of their strength mean a fault."""


class Cause(Enum):
    """Why exposures give no reading."""

    SATURATED = auto()
    """The window is too bright for the camera."""
    SWAMPED = auto()
    """The light says no more than the bounding box does."""
    FAINT = auto()
    """The window passes too little light to stand out from the noise."""
    BRIGHTNESS = auto()
    """The reference beams are not as bright as in the baseline exposures."""
    MOVED = auto()
    """The picture moved or shook on the camera."""
    WRONG_PATTERN = auto()
    """The modulator did not show the pattern that it was sent."""
    INCONSISTENT = auto()
    """Measurements that must agree do not."""


@dataclass(frozen=True)
class Rejection:
    """Code looks at the `cause`. The `message` is a whole sentence for the operator."""

    cause: Cause
    message: str

    @property
    def lasting(self) -> bool:
        """Whether it comes of the window itself, so that another take would be no better."""
        return self.cause in (Cause.SATURATED, Cause.SWAMPED, Cause.FAINT)


SATURATED = Rejection(Cause.SATURATED, "The camera saturates.")
SWAMPED = Rejection(
    Cause.SWAMPED, "No better than the bounding box alone, so a capture would give no values."
)


@dataclass(frozen=True)
class Reading:
    """The picture in one window, as light measured it."""

    modes: Floats
    """Its Legendre modes, as in `modes.py`: all `MODES` of them, or only the first ten."""
    covariance: Floats
    """`[10, 10]`, of its window moments, from every cause."""
    shift_px: Floats | None = None
    """How far the picture has moved on the camera since the baseline exposures, as (cols, rows)."""
    disagreement: float | None = None
    """A chi-square of about three degrees of freedom, between the areas that its several holograms
    give. Shaking blurs each hologram's fringes by another amount."""
    contrasts: Floats | None = None
    """The strengths of fringes that are the same whatever the window shows, in any fixed units.
    Shaking that is the same throughout a frame lowers these, though its holograms may agree."""
    allowance: Floats | float = 0.0
    """The part of `covariance` that is there because these exposures looked disturbed. A check
    shape is judged without it, or the disturbance would excuse itself."""
    unmeasured: frozenset[str] = frozenset()
    """Columns of the moments table that the method cannot give."""
    swamped: frozenset[str] = frozenset()
    """Columns that it gives no better than the bounding box does. Only a sweep reports them."""

    @classmethod
    def of_moments(cls, moments: Floats, covariance: Floats, **others: Any) -> Self:
        """Return the reading of a method that measures the ten window moments and no more."""
        return cls(np.linalg.solve(TO_MOMENTS, moments).astype(float), covariance, **others)

    @property
    def moments(self) -> Floats:
        """The means of s·u^p·v^q over the window, in the order of `RAW_ORDERS`."""
        return moments_of(self.modes)


def brightness_rejection(brightness: ArrayLike) -> Rejection | None:
    """Judge the strength of the reference beams' own fringes, over that in the baselines."""
    least, most = float(np.min(brightness)), float(np.max(brightness))
    if not least >= BRIGHTNESS_RANGE[0]:
        return Rejection(
            Cause.BRIGHTNESS,
            f"The reference beams' fringes have fallen to {least:.0%}: the light has failed, the "
            "camera has moved, or the modulator does not show each pattern.",
        )
    if most > BRIGHTNESS_RANGE[1]:
        return Rejection(
            Cause.BRIGHTNESS, f"The reference beams' fringes have risen to {most:.0%}."
        )
    return None


def shift_of_phases(phases: Floats, lags: ArrayLike, step: float) -> Floats:
    """Return the shift of the picture that has turned some fringes by `phases`, in camera pixels.

    `lags` is `[fringe, 2]`: the (x, y) on the modulator between the two apertures that make each
    set of fringes. `step` is the frequency that a pixel spans. A shift d turns fringes by
    2π·step·lag·d, which is solved for d by least squares, along the modulator's axes.
    """
    radians_per_px = 2 * np.pi * step * np.asarray(lags, float)
    wrapped = (phases + np.pi) % (2 * np.pi) - np.pi
    return np.linalg.solve(radians_per_px.T @ radians_per_px, wrapped @ radians_per_px)
