"""Measure the LCD's grey curve, and choose the levels for dark and lit.

The light in a uniform panel's spot is proportional to the panel's transmission. It is read at every
sixteenth grey level, and then in finer steps about the darkest and the brightest. The contrast is
the ratio of those two.
"""

import math
from collections.abc import Callable

import numpy as np

from gaitbench.calibration.photometer import Light, Photometer
from gaitbench.calibration.photometry import contrast_text
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.polarizer import Extinction, poor_contrast
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

GREYS = (*range(0, 256, 16), 255)
"""The coarse sweep. A cell's curve is smooth, so finer steps would only take longer."""
LEAST_CONTRAST = 10
"""Below this, the light that leaks through the dark panel swamps the pattern's."""
NEAR_TIE = (0.06, 0.3)
"""The least and the most by which an end of the scale may trail, for noise and a swinging laser."""


class GreyCurve(Result):
    """The transmission of each grey level, at the polarizer's chosen angle."""

    routine = "lcd"

    dark_level: int
    lit_level: int
    contrast: float
    """Lit over dark, in intensity; a lower bound if noise hides the dark level."""
    contrast_sd: float
    residual: float
    """The rms noise of the readings, as a fraction of the lit level."""
    greys: Array
    transmission: Array
    """The intensity at each of `greys`, as a fraction of the lit level's."""

    def summary(self) -> str:
        return (
            f"dark at grey {self.dark_level}, lit at {self.lit_level}, "
            f"contrast {contrast_text(self.contrast)}"
        )

    def readings(self) -> list[Reading]:
        return [
            Reading(name="Dark level", value=self.dark_level),
            Reading(name="Lit level", value=self.lit_level),
            Reading(name="Contrast", value=self.contrast, sd=self.contrast_sd),
        ]

    def plots(self) -> list[Plot]:
        return [
            Sweep(
                title="Grey curve",
                x_label="grey level",
                y_label="transmission",
                series=(Series(label="measured", x=self.greys, y=self.transmission),),
                marks={"dark": self.dark_level, "lit": self.lit_level},
                log_y=True,
                caption="How much light each grey level passes. A good curve is smooth, and spans "
                "a factor of 100 or more from the dark level to the lit one. A shallow "
                "one means that the input polarizer is off the panel's axis.",
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(dark_level=self.dark_level, lit_level=self.lit_level)


name = GreyCurve.routine
needs = ("axis",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> GreyCurve:
    """Sweep a uniform panel through the greys, then close in on the darkest and the brightest."""
    axis, background = earlier.result(Axis), earlier.result(Extinction).dark_grey
    photometer = Photometer(rig, optics, axis.width_px, axis.clip_counts)
    photometer.aim(axis.col, axis.row)
    light = _sweep(lambda grey: photometer.brightness(grey, background)) or _sweep(photometer.halo)

    dark, lit = _best(light, -1), _best(light, 1)
    contrast = light[lit].value / light[dark].value
    if not contrast >= LEAST_CONTRAST:
        raise poor_contrast(contrast, fixed=rig.motion == "fixed")
    greys = sorted(light)
    values, noise = np.transpose([light[grey] for grey in greys]) / light[lit].value
    return GreyCurve(
        dark_level=dark,
        lit_level=lit,
        contrast=contrast,
        contrast_sd=contrast * math.hypot(*(light[g].sd / light[g].value for g in (dark, lit))),
        residual=np.sqrt(np.mean(noise**2)),
        greys=np.array(greys),
        transmission=values,
    )


def _sweep(read: Callable[[int], Light]) -> dict[int, Light]:
    """Return the light at many greys, or nothing if any of them saturates."""
    light: dict[int, Light] = {}

    def measure(*greys: int) -> bool:
        for grey in greys:
            if 0 <= grey <= 255 and grey not in light:
                if (seen := read(grey)).saturated:
                    return False
                light[grey] = Light(max(seen), seen.sd)
        return True

    def refine(sign: int, step: int) -> bool:
        return measure(_best(light, sign) - step, _best(light, sign) + step)

    whole = measure(*GREYS) and all(refine(-1, step) for step in (8, 4, 2, 1)) and refine(1, 8)
    return light if whole else {}


def _best(light: dict[int, Light], sign: int) -> int:
    """Return the brightest grey, or with a `sign` of -1 the darkest.

    An end of the scale wins a near tie, so that noise does not move a level along a plateau.
    """

    def merit(grey: int) -> float:
        value, sd = light[grey]
        return value * (sign + (np.clip(6 * sd / value, *NEAR_TIE) if grey in (0, 255) else 0))

    return max(light, key=merit)
