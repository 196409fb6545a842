"""For a script that shows its own patterns: a calibrated rig, complex fields and spectra."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.calibration.calibrating import ensure_calibrated
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.tiling.modulator import plane_of
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig

USUAL_CARRIER = 1 / 27.3, 1 / 35.7
"""In cycles per pixel along x and y. A period that is no whole number of pixels meets the pixel
grid at every phase, so that the stripes' rounding averages out."""


@dataclass(frozen=True, repr=False)
class Spectrum:
    """An exposure of the Fourier plane, with its axes. Every array is `[row, col]`."""

    counts: NDArray[np.float32]
    """Above the camera's dark frame. NaN marks a pixel that is saturated or hot."""
    fx: NDArray[np.float64]
    """Each pixel's spatial frequency along the modulator's rows, in cycles per modulator pixel."""
    fy: NDArray[np.float64]
    """Likewise, down its columns. A camera may be turned or mirrored, so both vary both ways."""
    pitch_m: float
    """Of the modulator. `fx / pitch_m` is in cycles per metre."""
    exposure_s: float

    def __repr__(self) -> str:
        rows, cols = self.counts.shape
        return f"<Spectrum of {cols} x {rows} pixels, exposed for {1e3 * self.exposure_s:.3g} ms>"


def apply_calibration(
    rig: Rig, profile: Profile, *, progress: Progress | None = None
) -> Calibration:
    """Give a rig the calibrated angle, grey levels, region, exposure time and settling time.

    A bench that has no calibration is calibrated first. The calibration is returned.
    """
    calibration = ensure_calibrated(rig, profile, progress=progress)
    calibration.apply(rig)
    return calibration


def show_field(rig: Rig, field: ArrayLike, carrier: tuple[float, float] = USUAL_CARRIER) -> None:
    """Show grey amplitudes or a complex field in the middle of the modulator, as a Lee hologram.

    `field` is `[row, col]`, with magnitudes up to 1. Its transform appears around the frequency
    `carrier`, in cycles per pixel along x and y, so its own detail must be coarser than the
    carrier's stripes. The rig needs its calibrated levels.

    Stripes that are lit for a part q of their period have a first order of sin(πq)/π, and shifting
    them turns its phase. So a pixel is lit where cos(2π·carrier·r + φ) > cos(πq), where φ is the
    field's phase and sin(πq) its magnitude. That needs only two levels, and so holds whatever the
    modulator's grey curve.
    """
    values, panel = np.asarray(field), rig.slm.shape
    if (
        values.ndim != 2
        or values.dtype.kind not in "biufc"
        or np.greater(values.shape, panel).any()
    ):
        raise InputError(
            f"A field is an array of numbers of up to {panel[0]} rows and {panel[1]} columns, not "
            f"{values.dtype} of shape {values.shape}."
        )
    magnitude = np.abs(values.astype(complex))
    if not np.all(magnitude <= 1 + 1e-6):
        raise InputError("A field's magnitudes must be from 0 to 1. Divide it by the largest.")
    if not 0 < np.abs(carrier).max() < 0.5:
        raise InputError(
            f"The carrier must be above 0 and under 0.5 cycles a pixel, not {carrier}."
        )
    (rows, cols), pattern = values.shape, np.zeros(panel, bool)
    y, x = np.ogrid[-(rows // 2) : rows - rows // 2, -(cols // 2) : cols - cols // 2]
    phase = 2 * np.pi * (carrier[0] * x + carrier[1] * y) + np.angle(values)
    lit = np.cos(phase) > np.sqrt(1 - magnitude.clip(max=1) ** 2)
    pattern[y + panel[0] // 2, x + panel[1] // 2] = lit
    rig.show(pattern)


def expose_spectrum(rig: Rig, calibration: Calibration, repeats: int = 1) -> Spectrum:
    """Expose what the modulator shows, and return the mean of `repeats` with its frequency axes."""
    if repeats < 1:
        raise InputError(f"Repeats must be at least 1, not {repeats}.")
    exposures = np.stack([rig.expose() for _ in range(repeats)])
    detector = detector_of(calibration, rig.region)
    counts = detector.signal(exposures).astype(np.float32)
    counts[detector.hot | (exposures.max(axis=0) >= detector.saturation)] = np.nan
    fx, fy = plane_of(calibration, rig.region).frequencies(counts.shape)
    return Spectrum(counts, fx, fy, calibration.optics.slm_pitch_m, rig.exposure_s)
