"""Find the polarizer angle at which the LCD's darkest grey is extinguished."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import Photometer, contrast_text
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

GREYS = (0, 64, 128, 192, 255)
COARSE_DEG = {"motor": (0, 45, 90, 135), "manual": (0, 60, 120)}
FINE_DEG = {"motor": (-9, -5, 0, 5, 9), "manual": (-7, 7)}
READS_PER_FINE_ANGLE = 4
UNSTEADINESS = 0.01
"""The assumed scatter of one reading. It only weights the fit: the residual sets the error."""
LEAST_SWING = 0.3
MOST_RESIDUAL = 0.15
CLEARLY_DARKER = 0.01


class Extinction(Result):
    """For a fixed polarizer there is no angle, and the contrast is that where it stands."""

    routine = "polarizer"

    angle_deg: float | None
    angle_sd_deg: float | None
    contrast: float
    """The brightest grey over the darkest, of those tried; a lower bound if noise hides that."""
    residual: float | None
    """The rms departure from Malus's law, as a fraction of each reading."""
    dark_grey: int
    wait_s: float
    """A lavish settling time, which serves until the true one is measured."""
    sweep_deg: Array
    sweep: Array

    def summary(self) -> str:
        if self.angle_deg is None:
            return f"fixed, with a contrast of {contrast_text(self.contrast)}"
        return f"extinction at {self.angle_deg:.2f}°, contrast {contrast_text(self.contrast)}"

    def readings(self) -> list[Reading]:
        if self.angle_deg is None:
            return []
        return [Reading(name="Extinction", value=self.angle_deg, sd=self.angle_sd_deg, unit="°")]

    def plots(self) -> list[Plot]:
        if self.angle_deg is None:
            return []
        law = _fit_malus(self.sweep_deg, self.sweep, np.zeros_like(self.sweep))
        angles_deg = np.linspace(self.sweep_deg.min() - 5, self.sweep_deg.max() + 5, 200)
        fit = law.at(angles_deg).clip(self.sweep.min() / 2)
        return [
            Sweep(
                title=f"Polarizer sweep at grey {self.dark_grey}",
                x_label="angle (°)",
                y_label="relative brightness",
                series=(
                    Series(label="measured", x=self.sweep_deg, y=self.sweep),
                    Series(label="Malus's law", x=angles_deg, y=fit, style="line"),
                ),
                marks={"extinction": self.angle_deg},
                log_y=True,
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(angle_deg=self.angle_deg, settling_s=self.wait_s)


@dataclass(frozen=True)
class _Malus:
    """Brightness = a + b cos 2θ + c sin 2θ, which holds for any state of polarization."""

    terms: NDArray[np.float64]
    covariance: NDArray[np.float64]
    residual: float

    def at(self, angle_deg: NDArray[np.float64] | float) -> NDArray[np.float64]:
        return _harmonics(angle_deg) @ self.terms

    @property
    def swing(self) -> float:
        """From 0 for light that the angle does not change, to 1 for a perfect null."""
        return math.hypot(*self.terms[1:]) / self.terms[0]

    def darkest_deg(self, near_deg: float) -> float:
        """Return the nearest null that leaves room for a sweep between 0° and 360°."""
        first_deg = math.degrees(math.atan2(-self.terms[2], -self.terms[1])) / 2
        lower_deg = (first_deg - 15) % 180 + 15
        nulls_deg = [angle for angle in (lower_deg, lower_deg + 180) if angle < 345]
        return min(nulls_deg, key=lambda angle: abs(angle - near_deg))

    @property
    def darkest_sd_deg(self) -> float:
        _, b, c = self.terms
        gradient = np.array([0, -c, b]) / (2 * (b * b + c * c))
        return math.degrees(math.sqrt(gradient @ self.covariance @ gradient))


def _harmonics(angle_deg: NDArray[np.float64] | float) -> NDArray[np.float64]:
    doubled = 2 * np.radians(angle_deg)
    return np.stack([np.ones_like(doubled), np.cos(doubled), np.sin(doubled)], axis=-1)


def _fit_malus(
    angles_deg: NDArray[np.float64], light: NDArray[np.float64], noise: NDArray[np.float64]
) -> _Malus:
    sd = np.hypot(UNSTEADINESS * (np.abs(light) + 1e-3 * light.max()), noise)
    design = _harmonics(angles_deg) / sd[:, None]
    terms = np.linalg.lstsq(design, light / sd)[0]
    misfit = np.sum((design @ terms - light / sd) ** 2) / max(len(light) - 3, 1)
    covariance = np.linalg.inv(design.T @ design) * misfit
    return _Malus(terms, covariance, UNSTEADINESS * math.sqrt(misfit))


name = Extinction.routine
needs = ("axis",)


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> Extinction:
    """Fit Malus's law coarsely for several greys, then finely about the deepest null."""
    axis = earlier.result(Axis)
    photometer = Photometer(rig, axis.region, axis.clip_counts)
    rig.settling_s = photometer.rough_wait_s()
    if rig.polarizer.motion == "fixed":
        return _as_it_stands(photometer, rig.settling_s)

    start_deg = float(np.clip(rig.angle_deg(), 5, 220)) if rig.polarizer.motion == "motor" else 0
    angles_deg, reads = [], []
    for step_deg in COARSE_DEG[rig.polarizer.motion]:
        angles_deg.append(rig.rotate_to(start_deg + step_deg))
        reads.append([photometer.read(grey) for grey in GREYS])
    light, noise = np.transpose(reads, (2, 1, 0))  # Each is [grey, angle].
    _require_response(light)
    laws = [
        _fit_malus(np.array(angles_deg), *of_grey) for of_grey in zip(light, noise, strict=True)
    ]
    dark = _deepest_null(laws)

    null_deg = laws[dark].darkest_deg(angles_deg[-1])
    sweep = list(zip(angles_deg, light[dark], noise[dark], strict=True))
    for step_deg in FINE_DEG[rig.polarizer.motion]:
        reached_deg = rig.rotate_to(null_deg + step_deg)
        sweep += [(reached_deg, *photometer.read(GREYS[dark])) for _ in range(READS_PER_FINE_ANGLE)]
    sweep_deg, sweep_light, sweep_noise = np.transpose(sweep)
    law = _fit_malus(sweep_deg, sweep_light, sweep_noise)
    if not law.residual < MOST_RESIDUAL:
        scale = rig.polarizer.info.details.get("scale")
        raise CalibrationRefused(
            f"The light departs from Malus's law by {law.residual:.0%} as the polarizer turns. "
            "Check that it is tight in its mount and turns by the angles asked for"
            f"{f' (the driver assumes {scale})' if scale else ''}, that the laser has warmed up, "
            "and that the bench does not shake."
        )

    angle_deg = law.darkest_deg(null_deg)
    rig.rotate_to(angle_deg)
    return Extinction(
        angle_deg=angle_deg,
        angle_sd_deg=law.darkest_sd_deg,
        contrast=_contrast([photometer.read(grey) for grey in GREYS]),
        residual=law.residual,
        dark_grey=GREYS[dark],
        wait_s=rig.settling_s,
        sweep_deg=sweep_deg,
        sweep=sweep_light / sweep_light.max(),
    )


def _as_it_stands(photometer: Photometer, wait_s: float) -> Extinction:
    reads = [photometer.read(grey) for grey in GREYS]
    return Extinction(
        angle_deg=None,
        angle_sd_deg=None,
        contrast=_contrast(reads),
        residual=None,
        dark_grey=GREYS[reads.index(min(reads))],
        wait_s=wait_s,
        sweep_deg=np.empty(0),
        sweep=np.empty(0),
    )


def _contrast(reads: list[tuple[float, float]]) -> float:
    return max(reads)[0] / max(min(reads))


def _deepest_null(laws: list[_Malus]) -> int:
    """Return the index of the grey whose null is darkest beside the brightest grey there."""

    def leak(index: int) -> float:
        angle_deg = laws[index].darkest_deg(0)
        brightest = max(float(law.at(angle_deg)) for law in laws)
        return (max(float(laws[index].at(angle_deg)), 0) + CLEARLY_DARKER) / brightest

    return min(range(len(laws)), key=leak)


def _require_response(light: NDArray[np.float64]) -> None:
    if not np.ptp(light, axis=1).max() > LEAST_SWING * light.max():
        raise CalibrationRefused(
            "The light hardly changes as the polarizer turns. Check that the polarizer is in the "
            "beam after the LCD, and that it really turns with its mount."
        )
    if not np.ptp(light, axis=0).max() > LEAST_SWING * light.max():
        raise CalibrationRefused(
            "The light changes with the polarizer's angle but hardly with the grey level, so the "
            "LCD seems frozen. Check its power and video cable, that the patterns go to its "
            "screen, and that the light entering it is polarized along one of its axes."
        )
