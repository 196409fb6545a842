"""Measure the scatter between exposures of one pattern, and tell its causes apart.

Five small apertures fill the picture with fringes. Each exposure's difference from their mean, M,
is fitted with

    brightness · M - shift · ∇M + blur · ∇∇M / 2.

A flickering laser changes the first term, and a shaking bench the other two. Moving air shifts each
fringe by itself, so it is what remains above the camera's noise.
"""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import SIDES
from gaitbench.analysis.moments.plane import Image
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

EXPOSURES = 24
"""These give each rms to 15% of itself."""
MOST_FLICKER = 0.1
"""The rms change of brightness. With more, exposures often leave the range that a capture accepts.
"""
MOST_SHAKE_WAVES = 0.03
"""The rms phase that shaking may put between the window and a reference aperture. A higher limit
accepts larger errors, and leaves the refusal to a routine that cannot name the cause."""
MOST_AIR_WAVES = 0.02
"""The same, for moving air."""


class Steadiness(Result):
    """Each figure is an rms between exposures."""

    routine = "steadiness"

    flicker: float
    shake_px: float
    air_waves: float
    """The change of phase between parts of the beam that no shift of the picture explains."""
    blur_px: float = 0.0
    """The root of the change in the picture's variance, from shaking within an exposure."""
    shifts_px: Array
    """Each exposure's shift, as rows of (cols, rows)."""

    def summary(self) -> str:
        return (
            f"brightness {self.flicker:.2%}, position {self.shake_px:.3f} px, "
            f"air {self.air_waves:.4f} wave (rms between exposures)"
        )

    def readings(self) -> list[Reading]:
        relative_sd = 1 / math.sqrt(2 * (len(self.shifts_px) - 1))
        figures = [
            ("Flicker", 100 * self.flicker, "%"),
            ("Shake", self.shake_px, "px"),
            ("Moving air", self.air_waves, "waves"),
        ]
        return [Reading(name=n, value=v, sd=v * relative_sd, unit=u) for n, v, u in figures]

    def plots(self) -> list[Plot]:
        number = np.arange(len(self.shifts_px))
        series = (
            Series(label=label, x=number, y=shift)
            for label, shift in zip(("across", "down"), self.shifts_px.T, strict=True)
        )
        return [
            Sweep(
                title="The picture's position",
                x_label="exposure",
                y_label="camera pixels",
                series=tuple(series),
                caption="Where the picture lay in each exposure of one pattern. On a good bench "
                "the points scatter by about a tenth of a pixel, with no trend. More is "
                "vibration or moving air, and a trend is drift.",
            )
        ]


name = Steadiness.routine
needs = ("exposure",)


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> Steadiness:
    """Expose one pattern many times, and split the scatter into flicker, shake and air."""
    layout = earlier.result(Exposure).layout
    detector = detector_of(earlier, rig.region)
    corners = [centre for side in SIDES for centre in layout.aperture_centres(side)]
    blank = detector.signal(rig.grab(layout.apertures_at()))
    exposures = rig.grab(layout.apertures_at((0, 0), *corners), EXPOSURES)

    # The blur removes the leak's fine fringes, which no linear fit could follow.
    blur_px = 0.12 / (optics.frequency_step * 2 * corners[0][0])
    stack = scipy.ndimage.gaussian_filter(exposures - detector.dark, (0, blur_px, blur_px))
    smooth = scipy.ndimage.gaussian_filter(stack.mean(axis=0), 8 * blur_px)
    spoilt = detector.clipped(exposures.max(axis=0)) | (blank > 0.3 * smooth.max())
    used = ~scipy.ndimage.maximum_filter(spoilt, round(4 * blur_px) + 3) & (
        smooth > 0.1 * smooth.max()
    )

    shifts_px = _whole_pixel_shifts(stack)
    spectra = scipy.fft.rfft2(stack.astype(np.float32))
    for _ in range(3):
        aligned = _shifted(spectra, -shifts_px, stack.shape[1:])
        mean = aligned.mean(axis=0, dtype=float)
        down, across = np.gradient(-mean)
        curvatures = *np.gradient(-across / 2), np.gradient(-down / 2, axis=0)  # xy, xx, yy
        design = np.column_stack([term[used] for term in (mean, across, down, *curvatures)])
        scatter = (aligned[:, used] - mean[used]).T
        terms = np.linalg.lstsq(design, scatter)[0]
        shifts_px += terms[1:3].T - shifts_px.mean(axis=0)
    unexplained = np.var(scatter - design @ terms, axis=1, ddof=1).mean()
    noise = detector.variance(mean[used]).mean() / max(4 * np.pi * blur_px**2, 1)
    fringe_power = np.mean((mean - smooth)[used] ** 2)
    result = Steadiness(
        flicker=terms[0].std(ddof=1),
        shake_px=math.sqrt(shifts_px.var(axis=0, ddof=1).mean()),
        air_waves=math.sqrt(max(unexplained - noise, 0) / fringe_power) / (2 * np.pi),
        blur_px=terms[4:].var(axis=1, ddof=1).mean() ** 0.25,
        shifts_px=shifts_px,
    )
    blurred = np.var(design[:, 3:] @ terms[3:], axis=1, ddof=1).mean()
    shake_waves = result.shake_px * optics.frequency_step * math.hypot(*corners[0])
    _require_steady(result, shake_waves, blurs=blurred > unexplained - noise)
    return result


def _whole_pixel_shifts(stack: Image) -> Floats:
    """Return how far each picture lies from the first, as (cols, rows)."""
    shape = np.array(stack.shape[1:])
    spectra = scipy.fft.rfft2(np.sqrt(stack.clip(0), dtype=np.float32))
    likeness = scipy.fft.irfft2(spectra * spectra[0].conj(), stack.shape[1:])
    peaks = np.transpose(np.unravel_index(likeness.reshape(len(stack), -1).argmax(axis=1), shape))
    return ((peaks + shape // 2) % shape - shape // 2)[:, ::-1].astype(float)


def _shifted(spectra: NDArray[np.complex64], shifts_px: Floats, shape: tuple[int, ...]) -> Image:
    """Return the pictures that have these spectra, each moved by its (cols, rows)."""
    across = np.exp(-2j * np.pi * shifts_px[:, :1] * scipy.fft.rfftfreq(shape[1])).astype(
        np.complex64
    )
    down = np.exp(-2j * np.pi * shifts_px[:, 1:] * scipy.fft.fftfreq(shape[0])).astype(np.complex64)
    return scipy.fft.irfft2(spectra * across[:, None] * down[..., None], shape)


def _require_steady(result: Steadiness, shake_waves: float, *, blurs: bool) -> None:
    """`blurs` says that the fringes' contrast changes more than all that nothing explains."""
    moves, bends = shake_waves > MOST_SHAKE_WAVES, result.air_waves > MOST_AIR_WAVES
    # Air moves the picture too, but it shifts fringes one by one, where vibration dims them.
    if not blurs and (bends or (moves and result.air_waves > shake_waves / 10)):
        raise CalibrationRefused(
            f"The air moves: the wavefront changes by {result.air_waves:.3f} wave between "
            "exposures. Enclose the beam, and keep warm things and draughts away from it. If that "
            "does not help, the bench vibrates: tap the table and watch the spot.",
            ["moving-air", "vibration"],
        )
    if moves or bends:
        raise CalibrationRefused(
            f"The bench shakes: vibration moves the picture by {result.shake_px:.2f} pixels "
            f"between exposures, and changes its blur by {result.blur_px:.1f}. Tighten the mounts, "
            "and take fans and pumps off the table.",
            ["vibration"],
        )
    if result.flicker > MOST_FLICKER:
        raise CalibrationRefused(
            f"The light changes by {result.flicker:.0%} between exposures. If it does so on a card "
            "before the LCD, let the laser warm up. If not, the LCD flickers: add filters until "
            "the exposure is a whole refresh.",
            ["power-swing", "flicker"],
        )
