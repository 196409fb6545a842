"""Measure the LCD's grey curve, and choose the levels for dark and lit."""

import numpy as np

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Photometer, contrast_text
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

GREYS = (*range(0, 256, 16), 255)
READS_PER_GREY = 3
LEAST_CONTRAST = 10
NEAR_TIE = (0.03, 0.3)
"""The least and the most by which an end of the scale may trail, according to the noise."""


class GreyCurve(Result):
    routine = "lcd"

    dark_level: int
    lit_level: int
    contrast: float
    """Lit over dark, in intensity; a lower bound if noise hides the dark level."""
    contrast_sd: float
    residual: float
    """The rms scatter between repeated readings, as a fraction of the lit level."""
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
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(dark_level=self.dark_level, lit_level=self.lit_level)


name = GreyCurve.routine
needs = ("polarizer",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> GreyCurve:
    """Sweep a uniform panel through the greys, then close in on the darkest and the brightest."""
    axis = earlier.result(Axis)
    photometer = Photometer(rig, axis.region, axis.clip_counts)
    light: dict[int, float] = {}
    scatter: dict[int, float] = {}

    def measure(*greys: int) -> None:
        for grey in greys:
            if 0 <= grey <= 255 and grey not in light:
                values, noise = np.transpose([photometer.read(grey) for _ in range(READS_PER_GREY)])
                light[grey] = max(values.mean(), noise.mean())
                scatter[grey] = max(values.std(ddof=1), noise.mean())

    measure(*GREYS)
    for step in (8, 4, 2, 1):
        dark = _best(light, scatter, -1)
        measure(dark - step, dark + step)
    lit = _best(light, scatter, 1)
    measure(lit - 8, lit + 8)

    dark, lit = _best(light, scatter, -1), _best(light, scatter, 1)
    contrast = light[lit] / light[dark]
    if not contrast >= LEAST_CONTRAST:
        raise CalibrationRefused(_poor_contrast(contrast, rig))
    greys = sorted(light)
    relative_sd = np.hypot(scatter[lit] / light[lit], scatter[dark] / light[dark])
    return GreyCurve(
        dark_level=dark,
        lit_level=lit,
        contrast=contrast,
        contrast_sd=contrast * relative_sd / np.sqrt(READS_PER_GREY),
        residual=np.sqrt(np.mean(np.square(list(scatter.values())))) / light[lit],
        greys=np.array(greys),
        transmission=np.array([light[grey] for grey in greys]) / light[lit],
    )


def _best(light: dict[int, float], scatter: dict[int, float], sign: int) -> int:
    """Return the brightest grey, or with a `sign` of -1 the darkest.

    An end of the scale wins a near tie, so that noise does not move a level along a plateau.
    """

    def merit(grey: int) -> float:
        margin = np.clip(3 * scatter[grey] / light[grey], *NEAR_TIE) if grey in (0, 255) else 0
        return light[grey] * (sign + margin)

    return max(light, key=merit)


def _poor_contrast(contrast: float, rig: Rig) -> str:
    seen = f"The LCD's best contrast is {contrast:.1f}:1, and {LEAST_CONTRAST}:1 is needed."
    screen = "that the LCD has power and that the patterns go to its screen"
    if rig.polarizer.motion == "fixed":
        return (
            f"{seen} Turn the fixed polarizer until a black panel is darkest, or set "
            f"polarizer.driver to manual to be guided there. Check too {screen}."
        )
    return f"{seen} Turn the polarization of the light entering the LCD, and check {screen}."
