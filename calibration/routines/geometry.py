"""Find the camera's centre, rotation, mirroring and scale, from Young's fringes.

With a small aperture a in the window and another, b, beside it,

    I(a + b) - I(a) - I(b) + I(blank)

is their fringes alone: the light that the dark panel leaks cancels. The fringes' frequency on the
camera is the apertures' separation, turned and scaled, so four pairs give the rotation and the
scale. The centre of each aperture's own diffraction peak gives the beam's tilt there.
"""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.holography.response import aperture_envelope
from gaitbench.analysis.moments.layout import SIDES, Layout, Point
from gaitbench.analysis.moments.plane import FourierPlane, Image
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import CalibrationRefused, Unexplained
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig

REPEATS = 4
"""Exposures of each of the eleven patterns. More average out shot noise, and not uneven light."""
MOST_SCALE_ERROR = 0.05
"""A lens's focal length is good to 1 or 2%. More than this means a wrong figure in the profile."""
UNEVEN_LIGHT_SD = 2e-4
"""The least relative error of the scale, as found against the simulator's hidden values."""
MOST_RESIDUAL = 0.02
"""Of the fringes' frequencies from a turned and scaled copy of the layout, as a fraction."""


class Geometry(Result):
    """The map from spatial frequencies on the LCD to pixels on the camera."""

    routine = "geometry"

    col: float
    row: float
    """The axis of the light through the window, in sensor pixels."""
    rotation_deg: float
    """From x towards y. Fringes cannot tell a camera from one turned by 180°, and need not."""
    rotation_sd_deg: float
    mirrored: bool
    scale: float
    """`step` over what the profile's optics predict."""
    scale_sd: float
    step: float
    """Cycles per LCD pixel that one camera pixel spans."""
    residual: float
    tilts: Array
    """The beam's tilt at each reference aperture, as a frequency: `[side, aperture, 2]`."""
    landmark: Array
    """The picture of the first side's reference apertures, by which later drift is measured."""
    fringes: Array

    def plane(self, region: Region) -> FourierPlane:
        """Return that map for pictures of a region."""
        axis = self.col - region.left, self.row - region.top
        return FourierPlane(axis, self.step, self.rotation_deg, self.mirrored)

    def summary(self) -> str:
        return (
            f"axis at column {self.col:.2f}, row {self.row:.2f}; turned {self.rotation_deg:+.2f}°"
            f"{' and mirrored' if self.mirrored else ''}; scale {self.scale:.4f}"
        )

    def readings(self) -> list[Reading]:
        return [
            Reading(name="Axis column", value=self.col, unit="px"),
            Reading(name="Axis row", value=self.row, unit="px"),
            Reading(name="Rotation", value=self.rotation_deg, sd=self.rotation_sd_deg, unit="deg"),
            Reading(name="Scale", value=self.scale, sd=self.scale_sd),
        ]

    def plots(self) -> list[Plot]:
        return [
            Map(
                title="Fringes between two apertures",
                label="counts",
                values=self.fringes,
                signed=True,
                caption="The interference of the window's centre with one reference aperture. "
                "Good fringes are straight and evenly spaced. The pale cross is masked on "
                "purpose. Bent fringes mean a part that is not flat.",
            )
        ]


name = Geometry.routine
needs = ("steadiness",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Geometry:
    """Measure the fringes of four pairs of apertures, and fit one rotation and scale to them."""
    layout, spot, region = earlier.result(Exposure).layout, earlier.result(Axis), rig.region
    detector = detector_of(earlier, region)

    def picture(*centres: Point) -> Image:
        return detector.signal(rig.grab(layout.apertures_at(*centres), REPEATS))

    corners = [centre for side in SIDES for centre in layout.aperture_centres(side)]
    blank, middle = picture(), picture((0, 0))
    alone = [picture(corner) for corner in corners]
    paired = [picture((0, 0), corner) for corner in corners]
    landmark = picture(*corners[:2])

    # Little trust goes to the leak's bright cross, where any unsteadiness shows most.
    brightest = np.max(paired, axis=0)
    spilt = np.where(brightest > 0.5 * detector.saturation, brightest, 0)
    glare = scipy.ndimage.gaussian_filter(
        scipy.ndimage.maximum_filter(np.maximum(blank, spilt), 3), 1
    ).clip(0)
    weight = ~detector.hot / (1 + glare / np.percentile(middle - blank, 95)) ** 2
    fringes = [pair - one - middle + blank for pair, one in zip(paired, alone, strict=True)]
    waves = np.array([_strongest_wave(image * weight) for image in fringes])
    residual, step, rotation_deg, mirrored, unstretched = _fit_similarity(waves, np.array(corners))
    scale = step / optics.frequency_step
    _require_plausible(optics, scale, residual, unstretched)

    start = spot.col - region.left, spot.row - region.top
    rough = FourierPlane(start, step, rotation_deg, mirrored)
    centres = np.array([_spot_centre(s - blank, weight, rough, layout) for s in (middle, *alone)])
    col, row = rough.pixels(centres[0])
    # Uneven light moves each aperture's centre a little, and no averaging takes that out.
    relative_sd = math.hypot(residual, UNEVEN_LIGHT_SD)
    return Geometry(
        col=col + region.left,
        row=row + region.top,
        rotation_deg=rotation_deg,
        rotation_sd_deg=math.degrees(relative_sd),
        mirrored=mirrored,
        scale=scale,
        scale_sd=scale * relative_sd,
        step=step,
        residual=residual,
        tilts=(centres[1:] - centres[0]).reshape(len(SIDES), 2, 2),
        landmark=landmark.astype(np.float32),
        fringes=(fringes[0] * weight)[::2, ::2].astype(np.float16),
    )


def _strongest_wave(fringes: Image) -> Floats:
    """Return the fringes' cycles per pixel along (col, row). Their sign is arbitrary."""
    size = 2 * max(fringes.shape)
    spectrum = np.abs(scipy.fft.rfft2(fringes.astype(np.float32), (size, size)))
    row, col = np.unravel_index(spectrum.argmax(), spectrum.shape)
    cols, rows = (-2j * np.pi * np.arange(n) / size for n in fringes.shape[::-1])

    def weakness(wave: Floats) -> float:
        down = np.exp(wave[1] * rows)
        return -abs((down.real @ fringes + 1j * (down.imag @ fringes)) @ np.exp(wave[0] * cols))

    start = np.array([col, (row + size // 2) % size - size // 2], float)
    options = {"initial_simplex": start + np.eye(3, 2), "xatol": 1e-4, "fatol": np.inf}
    return scipy.optimize.minimize(weakness, start, method="Nelder-Mead", options=options).x / size


def _fit_similarity(
    waves: Floats, corners: NDArray[np.int_]
) -> tuple[float, float, float, bool, float]:
    """Return the relative residual, and the step, rotation and mirroring that explain the waves.

    The last figure is the residual that would be left if the picture could be stretched too.
    """
    seen, lags = waves @ [1, 1j], corners @ [1, 1j]
    fits = []
    for mirrored in (False, True):
        ratios = (-seen.conj() if mirrored else seen) / lags
        ratios *= np.where((ratios / ratios[0]).real < 0, -1, 1)
        ratio = ratios.mean() * (1 if ratios[0].real >= 0 else -1)
        residual = float(ratios.std(ddof=1) / abs(ratio)) if ratio else math.inf
        stretch = np.vander(lags.conj() / lags, 2)
        left = ratios - stretch @ np.linalg.lstsq(stretch, ratios)[0]
        unstretched = float(left.std(ddof=2) / abs(ratio)) if ratio else math.inf
        fits.append((residual, abs(ratio), -math.degrees(np.angle(ratio)), mirrored, unstretched))
    return min(fits)


def _require_plausible(
    optics: KnownOptics, scale: float, residual: float, unstretched: float
) -> None:
    if residual >= MOST_RESIDUAL > 4 * unstretched:
        raise CalibrationRefused(
            "The picture is stretched along one axis. Either the LCD is not driven at its own "
            "resolution, or it or the camera is far from square to the beam: the reflection from "
            "each should return along the beam.",
            ["video-mode", "tilt"],
        )
    if not residual < MOST_RESIDUAL:
        raise Unexplained("The fringes do not match the apertures shown.")
    require_scale(optics, scale)


def require_scale(optics: KnownOptics, scale: float) -> None:
    """Refuse a camera pixel that spans `scale` times the frequency that the profile predicts."""
    if abs(scale - 1) > MOST_SCALE_ERROR:
        raise CalibrationRefused(
            f"The picture is {1 / scale:.3f} times the size that the profile predicts. It would "
            f"fit a focal length of {1e3 * optics.focal_length_m / scale:.0f} mm, or a "
            f"wavelength of {1e9 * optics.wavelength_m / scale:.0f} nm. Correct "
            "`optics.focal_length`, `optics.wavelength`, or a pixel pitch.",
            ["profile"],
        )


def _spot_centre(spot: Image, weight: Image, plane: FourierPlane, layout: Layout) -> Floats:
    """Return the frequency at the middle of one aperture's spot."""
    frequencies = plane.frequencies(spot.shape)[:, ::2, ::2]
    weight, seen = weight[::2, ::2].ravel(), (spot * weight)[::2, ::2].ravel()

    def misfit(offset_px: Floats) -> Floats:
        shape = aperture_envelope(frequencies, layout, offset_px * plane.step).ravel() ** 2 * weight
        return seen - shape * (shape @ seen) / (shape @ shape)

    return scipy.optimize.least_squares(misfit, np.zeros(2), xtol=1e-4).x * plane.step
