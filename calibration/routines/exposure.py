"""Choose the layout, the region to read and the exposure time, or say which filter to change.

The exposure brings the diffraction peak of one reference aperture to 4.5% of the camera's range. It
is rounded to a whole number of the display's refreshes, so that flicker averages out. It is
shortened if the central spot, which the dark panel's leak makes, would bloom.
"""

import math

import numpy as np
import scipy

from gaitbench.analysis.moments.layout import (
    FRINGE_CYCLES,
    LONGEST_LAG_UNITS,
    Layout,
    choose_layout,
)
from gaitbench.calibration import photometry
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import USUAL_REFRESH_HZ, Region, region_around
from gaitbench.drivers.rig import Rig

REFERENCE_LEVEL = 0.045
"""One reference aperture's peak, as a part of the camera's range. More light means less shot noise,
but more saturated pixels: at this level a body saturates only those near the axis."""
MOST_SATURATED = 0.01
"""The part of the pixels read that the leak alone may saturate. A CCD blooms far beyond it."""
SHORTEST_S, LONGEST_S = 0.0005, 2.0
"""The exposures that are accepted. The fringes between the references cancel flicker however short
the exposure, but with more light than this even thin stripes saturate the camera."""
BEST_REFRESHES = 0.15
"""The exposure that the advice on filters aims at. It suits every method: tiles then need two or
three refreshes, and the reference term cancels the flicker of this one."""
PATIENCE_S = 0.4
"""A dim bench makes do with the light of this long, so that a calibration takes under 5 minutes."""
MOST_SHORTENINGS = 8
"""Each takes off a quarter, so together they reach a tenth of the exposure."""
LEAST_REACH = 0.5
"""The part of the frequencies to be read that must fall on the sensor, in every direction."""


class Exposure(Result):
    """The exposure time, the region of the sensor, and the size of the layout on the panel."""

    routine = "exposure"

    panel: tuple[int, int]
    unit: int
    """The layout's scale, in LCD pixels. The window is 10 by 16 of these."""
    region: Region
    exposure_s: float
    wanted_s: float | None = None
    """What the light calls for, before it is rounded to whole refreshes or cut short."""
    refresh_hz: float = USUAL_REFRESH_HZ
    level: float
    """One reference aperture's peak at that exposure, as a part of the camera's range."""
    level_sd: float
    sweep: Array
    """Rows of exposure time and level."""

    @property
    def layout(self) -> Layout:
        """Where the window and the reference apertures lie on the panel."""
        return Layout(self.panel, self.unit)

    def summary(self) -> str:
        width, height = self.layout.window
        line = f"{self.exposure_s * 1e3:.3g} ms, for a window of {width} x {height} LCD pixels"
        refreshes = self.exposure_s * self.refresh_hz
        if BEST_REFRESHES / 3 < refreshes < 3 * BEST_REFRESHES:
            return line
        goal = "have less glare" if refreshes < BEST_REFRESHES else "capture faster"
        advice = _filter_advice((self.wanted_s or self.exposure_s) * self.refresh_hz)
        return f"{line}; to {goal}, {advice}"

    def readings(self) -> list[Reading]:
        level, sd = 100 * self.level, 100 * self.level_sd
        return [
            Reading(name="Exposure", value=1e3 * self.exposure_s, unit="ms"),
            Reading(name="Reference peak", value=level, sd=sd, unit="% of range"),
        ]

    def plots(self) -> list[Plot]:
        time_ms, level = (self.sweep * [1e3, 100]).T
        ends_ms = np.array([0, time_ms.max()])
        line = ends_ms * self.level / self.exposure_s / 10
        return [
            Sweep(
                title="A reference aperture's peak",
                x_label="exposure (ms)",
                y_label="% of the camera's range",
                series=(
                    Series(label="measured", x=time_ms, y=level),
                    Series(label="proportional", x=ends_ms, y=line, style="line"),
                ),
                marks={"chosen": 1e3 * self.exposure_s},
                caption="The light of one reference aperture at the exposure times that were "
                "tried. A good camera's points lie on the line through zero. The chosen "
                "time gives about 4.5%, unless the bench is dim or the sensor blooms.",
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(region=self.region, exposure_s=self.exposure_s)


name = Exposure.routine
needs = ("camera",)


def layout_for(rig: Rig, optics: KnownOptics) -> Layout:
    """Return the bench's layout, or refuse optics that cannot serve one. It takes no exposure."""
    layout = choose_layout(rig.slm.shape, optics.frequency_step)
    (x, y), (width, height) = layout.aperture_centres(1)[0], layout.aperture
    if 2 * x + width > layout.panel[1] or 2 * y + height > layout.panel[0]:
        raise CalibrationRefused(
            f"The LCD is too small: it needs {2 * x + width} x {2 * y + height} pixels.",
            ["panel-size"],
        )
    too_fine = optics.frequency_step * LONGEST_LAG_UNITS * layout.unit / FRINGE_CYCLES
    if too_fine > 1:
        raise CalibrationRefused(
            "The camera's pixels are too coarse for the reference apertures' fringes. Use a "
            f"Fourier lens of at least {math.ceil(1e3 * optics.focal_length_m * too_fine)} mm.",
            ["focal-length"],
        )
    return layout


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Exposure:
    """Scale the exposure until one reference aperture's peak is at `REFERENCE_LEVEL`."""
    layout, axis, sensor = layout_for(rig, optics), earlier.result(Axis), rig.camera.sensor
    camera = earlier.result(CameraResponse)
    reach_px = layout.reach / optics.frequency_step
    margin_px = min(axis.col, axis.row, sensor.width - axis.col, sensor.height - axis.row)
    if margin_px < LEAST_REACH * reach_px:
        across_mm, down_mm = (
            1e3 * optics.camera_pitch_m * offset
            for offset in (axis.col - sensor.width / 2, axis.row - sensor.height / 2)
        )
        raise CalibrationRefused(
            f"The spot is {margin_px:.0f} pixels from the sensor's edge, and "
            f"{LEAST_REACH * reach_px:.0f} are needed. Move the camera to bring it to the middle: "
            f"it is {across_mm:+.2f} mm across and {down_mm:+.2f} mm down from there. If it "
            "circles widely as the polarizer turns, the polarizer is a wedge.",
            ["camera-position", "wedge"],
        )
    region = region_around(sensor, axis.col, axis.row, 8 * math.ceil(reach_px / 4))
    rig.set_region(region)
    row, col = np.mgrid[region.slices]
    peak_px = photometry.spot_radius_px(optics, sum(layout.aperture) / 2)
    radii = np.hypot(col - axis.col, row - axis.row) / peak_px
    core = radii < 0.45

    def level_at(exposure_s: float) -> tuple[float, float]:
        rig.set_exposure(exposure_s)
        blank, lit = (rig.grab(layout.apertures_at(*at))[0].astype(float) for at in ([], [(0, 0)]))
        glare = scipy.ndimage.uniform_filter(blank, 5)
        clear = core & (glare <= np.median(glare[core]))
        if np.mean(lit[clear] >= camera.saturation_counts) > 0.3:
            return 1.0, math.nan
        levels = (lit - blank)[clear] / np.sinc(radii[clear]) ** 2
        levels /= camera.saturation_counts - camera.black_counts
        return levels.mean(), levels.std() / math.sqrt(clear.sum())

    sweep, wanted_s = [], 3 / rig.refresh_hz
    for _ in range(8):
        level, _ = level_at(min(wanted_s, LONGEST_S))
        sweep.append((rig.exposure_s, level))
        factor = REFERENCE_LEVEL / max(level, REFERENCE_LEVEL / 30)
        wanted_s = rig.exposure_s * factor
        if 0.5 < factor < 2 or (factor > 1 and rig.exposure_s > 0.99 * LONGEST_S):
            break
    if wanted_s < max(SHORTEST_S, sensor.min_exposure_s):
        raise CalibrationRefused(
            f"There is too much light: the exposure would be {wanted_s * 1e3:.2g} ms. "
            f"To mend that, {_filter_advice(wanted_s * rig.refresh_hz)}.",
            ["too-much-light"],
        )
    if wanted_s > min(LONGEST_S, sensor.max_exposure_s):
        raise CalibrationRefused(
            f"There is too little light: the exposure would be {wanted_s:.2g} s. "
            f"Check that the beam is clear, or {_filter_advice(wanted_s * rig.refresh_hz)}.",
            ["too-little-light"],
        )
    for _ in range(MOST_SHORTENINGS):
        rig.set_exposure(_whole_refreshes_s(min(wanted_s, PATIENCE_S), rig.refresh_hz))
        saturated = np.sum(rig.grab(layout.apertures_at()) >= camera.saturation_counts)
        if saturated <= MOST_SATURATED * math.pi * reach_px**2:
            break
        wanted_s = 0.75 * min(wanted_s, PATIENCE_S)
    level, level_sd = level_at(rig.exposure_s)
    return Exposure(
        panel=layout.panel,
        unit=layout.unit,
        region=region,
        exposure_s=rig.exposure_s,
        wanted_s=wanted_s,
        refresh_hz=rig.refresh_hz,
        level=level,
        level_sd=level_sd,
        sweep=np.array([*sweep, (rig.exposure_s, level)]),
    )


def _whole_refreshes_s(exposure_s: float, refresh_hz: float) -> float:
    """Round to whole refreshes, over which flicker averages out, unless far under one."""
    refreshes = exposure_s * refresh_hz
    return round(refreshes) / refresh_hz if refreshes > 0.6 else exposure_s


def _filter_advice(refreshes: float) -> str:
    """Say which change of filters turns an exposure of so many refreshes into the best one."""
    density = -math.log10(refreshes / BEST_REFRESHES)
    return (
        f"add a filter of OD {density:.1f}"
        if density > 0
        else f"remove OD {-density:.1f} of filters"
    )
