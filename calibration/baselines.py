"""The exposures that the `reference` method takes before a run, and the readers made from them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.moments.corrections.registration import LARGEST_SHIFT_PX, find_shift
from gaitbench.analysis.moments.holography.hologram import (
    Baselines,
    HologramReader,
    OpticalModel,
    make_readers,
    usable_pixels,
)
from gaitbench.analysis.moments.layout import SIDES, Layout
from gaitbench.analysis.moments.plane import Image
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.landmark import stored_landmark
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.routines.steadiness import Steadiness
from gaitbench.drivers.rig import Rig

BLANKS = 2
EMPTIES = 12
"""Their noise is common to a whole run, so they are worth averaging."""
FULLS = 5
"""Of the lit window, for the flat field. Runs of version 1 have one."""
LIGHT_RANGE = 0.75, 1.33
"""The laser's power, over that at the calibration, at which the calibrated errors still hold."""
MOST_ROOM_CHANGE = 0.3
"""Likewise, the change in the background, over the mean light of the reference beams."""


def take_baselines(rig: Rig, layout: Layout, sides: int = len(SIDES)) -> NDArray[np.uint16]:
    """Return blanks and then, side by side, lit windows and dark ones beside the apertures."""
    stacks = [rig.grab(layout.pattern(False), BLANKS)]
    for side in SIDES[:sides]:
        stacks += [
            rig.grab(layout.pattern(True, side), FULLS),
            rig.grab(layout.pattern(False, side), EMPTIES),
        ]
    return np.concatenate(stacks)


def by_side(exposures: NDArray[np.uint16]) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """Return the baselines' lit windows and their dark ones, each as `[side, exposure]`."""
    sides = np.stack(np.split(exposures[BLANKS:], (len(exposures) - BLANKS) // EMPTIES))
    return sides[:, :-EMPTIES], sides[:, -EMPTIES:]


def calibrated_model(calibration: Calibration) -> OpticalModel:
    """Return the optics as the calibration found them, before any drift."""
    exposure, geometry = calibration.result(Exposure), calibration.result(Geometry)
    detector = detector_of(calibration, exposure.region)
    return OpticalModel(exposure.layout, geometry.plane(exposure.region), detector, geometry.tilts)


def readers_for(
    calibration: Calibration,
    exposures: NDArray[np.uint16],
    drift: Sequence[float] | None = None,
    coded: bool = False,
    usable: NDArray[np.bool_] | None = None,
) -> tuple[OpticalModel, list[HologramReader]]:
    """Return the model, moved to where the picture now is, and a reader for each side.

    `drift` is that move, if it is known. If not, it is found here, and `BenchChanged` is raised
    if the baselines are not those of the calibrated bench.
    """
    model = calibrated_model(calibration)
    signal = model.detector.signal
    fulls, empties = by_side(exposures)
    baselines = Baselines(
        blank=signal(exposures[:BLANKS]),
        empty=[signal(side) for side in empties],
        full=[signal(side) for side in fulls],
        averaged=EMPTIES,
    )
    if drift is None:
        drift = drift_px(calibration, baselines.empty[0])
        if np.sum(baselines.empty[0] - baselines.blank) < 0.02 * baselines.empty[0].sum():
            raise BenchChanged("The picture does not follow the pattern sent to the LCD.")
    layout = replace(model.layout, coded=coded)
    model = replace(model, plane=model.plane.moved(*drift), layout=layout, usable=usable)
    model = replace(model, usable=usable_pixels(model, baselines))
    return model, make_readers(model, baselines)


def drift_px(calibration: Calibration, apertures: Image) -> tuple[float, float]:
    """Return how far the picture of the first side's apertures has moved since the calibration."""
    landmark = stored_landmark(calibration)
    backgrounds = _background(landmark), _background(apertures)
    landmark, apertures = landmark - backgrounds[0], apertures - backgrounds[1]
    light, added = apertures.sum() / landmark.sum(), backgrounds[1] - backgrounds[0]
    if light < 0.1:
        raise BenchChanged("The camera sees almost no light: the laser is off or the beam blocked.")
    if abs(added) > MOST_ROOM_CHANGE * landmark.mean() and LIGHT_RANGE[0] < light < LIGHT_RANGE[1]:
        raise BenchChanged(
            f"The room light has changed since the calibration: the camera's background has "
            f"{'risen' if added > 0 else 'fallen'} by {abs(added):.0f} counts."
        )
    shift = find_shift(landmark, apertures)
    if shift is None:
        raise BenchChanged(
            f"The picture has changed, or moved by more than {LARGEST_SHIFT_PX} pixels, since the "
            "calibration."
        )
    if not LIGHT_RANGE[0] < light < LIGHT_RANGE[1]:
        raise BenchChanged(f"The light is {light:.0%} of what it was at the calibration.")
    return shift


def _background(picture: Image) -> float:
    """The level of the darkest parts, in blocks that average the noise away."""
    rows, cols = (size // 8 for size in picture.shape)
    blocks = picture[: 8 * rows, : 8 * cols].reshape(rows, 8, cols, 8).mean(axis=(1, 3))
    return float(np.percentile(blocks, 10))


def restless_px(calibration: Calibration, lags: ArrayLike, step: float) -> float:
    """Return the usual scatter of a shift that is read from the phases of fringes.

    `lags` and `step` are as for `shift_of_phases`. Moving air turns fringes as a shift would.
    """
    steadiness = calibration.result(Steadiness)
    air_px = steadiness.air_waves / (step * np.abs(lags).min())
    return float(np.hypot(steadiness.shake_px, air_px))
