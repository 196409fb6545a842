"""Tune the stripes of a plan, until each tile's spot is its picture's transform, in its place.

The beam's local tilt moves each spot, and is cancelled by changing the stripes' frequency. The
first order's field against the stripes' depth is read from each tile's own holograms, and undone.
Last, each aperture gets the amplitude that makes the best use of the camera's range.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Complexes, Floats
from gaitbench.analysis.moments.plane import Image
from gaitbench.analysis.moments.tiles.holograms import TileReader
from gaitbench.analysis.moments.tiles.plan import TilePlan
from gaitbench.analysis.moments.tiles.spots import find_spots
from gaitbench.analysis.moments.tiles.stripes import AMPLITUDES, Painter, Stripes
from gaitbench.calibration.detector import detector_of
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.tiling.light import (
    DEEP_REFERENCE_LEVEL,
    LIT_LEVEL,
    LONGEST_S,
    RATIO,
    REFERENCE_LEVEL,
    SHALLOW_WINDOW,
    amplitudes_for,
    exposure_for,
)
from gaitbench.calibration.tiling.modulator import beats_of, drive_of, plane_of, wavefront_of
from gaitbench.calibration.tiling.outliers import ordinary
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig

SPARE_PX = 8
"""Around the discs that are read, for the picture to drift in."""
PROBE_DEPTH, PROBE_SHARE = 0.35, 0.45
"""Untuned stripes this deep give about that share of the greatest field: 0.4 on the twisted
nematic of `sim-lab`, and 0.55 on a phase panel. It only serves a first guess of the light."""
RUNGS = np.linspace(0, 1, 15)[1:] ** 1.5
"""The amplitudes at which the field is measured. Windows use the lower ones most."""
RUNG_SHAPE = np.pad(np.ones((3, 3)), 1)
"""A lit window would saturate the camera at the higher rungs."""
CURVE_DEGREE = 5
HARMLESS_REMAINDER = 0.005
"""Of the last pattern's field. A pattern that comes a refresh late leaves about three times this,
which moves a frame by under a standard deviation."""
WAITS = np.array([0.6, 0.67, 0.75, 0.82, 0.9, 1.0, 1.1, 1.25, 1.4, 1.6, 1.85])
"""Those that are tried, over the wait between dark and lit. Stripes move between nearby greys,
which one crystal does more quickly and another more slowly."""


class Tuner:
    """Works on one plan. It sets the rig's region, and then its exposure and settling times."""

    def __init__(self, rig: Rig, calibration: Calibration, plan: TilePlan) -> None:
        self._rig, self.plan = rig, plan
        rig.set_region(_region_around(rig, calibration, plan))
        self._plane = plane_of(calibration, rig.region)
        self._detector = detector_of(calibration, rig.region)
        self._range = self._detector.saturation - float(np.median(self._detector.dark))
        self._wavefront, self._beats_s = wavefront_of(calibration), beats_of(calibration)
        self.stripes = Stripes.untuned(drive_of(calibration), len(plan))
        self.peak, self.window = REFERENCE_LEVEL * self._range, SHALLOW_WINDOW
        self.reader = self._new_reader()

    def painter(self) -> Painter:
        """Return what draws patterns with the stripes as they now are."""
        return Painter(self.plan, self.stripes, self._wavefront)

    def picture(self, greys: NDArray[np.uint8]) -> Image:
        """Show a pattern, and return an exposure of it above the dark frame."""
        self._rig.show_grey(greys)
        return self.reader.signal(self._rig.expose())

    def probe(self) -> float:
        """Aim the windows' spots, and return a guess of the light.

        That is the peak of a typical reference aperture's spot at full depth, as a part of the
        camera's range for each second of exposure.
        """
        rig, tile = self._rig, self.plan.tile
        rig.set_exposure(self._beats_s[0])
        self._set_amplitudes(PROBE_DEPTH, 1.0)
        for _ in range(6):
            misses, peaks = self._spots(0)
            level = max(np.median(peaks) / self._range, 1e-4)
            factor = min(0.25 / level, LONGEST_S / rig.exposure_s) if level < 0.6 else 0.1
            if 0.5 < factor < 5:
                break
            rig.set_exposure(rig.exposure_s * factor)
        self._aim(0, misses)
        area_ratio = tile.reference_area / (PROBE_SHARE * tile.window.prod())
        return float(level * area_ratio**2 / rig.exposure_s)

    def tune(self, light: float) -> None:
        """Do the rest, given what `probe` returned."""
        rig = self._rig
        level = light * exposure_for(light, rig.wait_s, *self._beats_s)
        depth, drive = amplitudes_for(np.full((1, 3), level))[0, 0], self.stripes.drive
        self.stripes = replace(self.stripes, drive=drive.resting_at(max(drive.rest, depth / 2)))
        rig.set_exposure(min(1.5 * DEEP_REFERENCE_LEVEL / light, LONGEST_S))
        self._set_amplitudes(2 / RATIO, 1.0)
        self._linearise(1.0)
        lights = np.empty((len(self.plan), 3))
        for aperture, field in enumerate((2, 1, 1)):
            misses, peaks = self._spots(aperture)
            self._aim(aperture, misses)
            lights[:, aperture] = peaks.clip(1e-3) / field**2 / self._range / rig.exposure_s
        rig.set_exposure(exposure_for(float(np.median(lights)), rig.wait_s, *self._beats_s))
        amplitudes = amplitudes_for(lights * rig.exposure_s)
        self.stripes = replace(self.stripes, amplitudes=amplitudes)
        fields = np.median(amplitudes * np.sqrt(lights * rig.exposure_s), axis=0)
        self.peak = float(fields[1] * fields[2] * self._range)
        self.window = float(fields[0] / fields[1:].mean())
        self.reader = self._new_reader()
        self._choose_settling()
        self._linearise(amplitudes[:, 0])
        self._keep_within_range()

    def _new_reader(self) -> TileReader:
        return TileReader(self.plan, self._plane, self._detector, self.peak, self.window)

    def _set_amplitudes(self, window: float, references: float) -> None:
        amplitudes = np.tile([window, references, references], (len(self.plan), 1))
        self.stripes = replace(self.stripes, amplitudes=amplitudes)

    def _spots(self, aperture: int) -> tuple[Floats, Floats]:
        painter = self.painter()
        alone = self.picture(painter.apertures(aperture)) - self.picture(painter.apertures())
        return find_spots(alone, self.plan, self._plane, aperture)

    def _aim(self, aperture: int, misses: Floats) -> None:
        tilts = self.stripes.tilts.copy()
        tilts[:, aperture] += misses @ self._plane.matrix.T
        self.stripes = replace(self.stripes, tilts=tilts)

    def _areas(self, greys: NDArray[np.uint8]) -> Complexes:
        return self.reader.read(self.picture(greys)).modes[:, :, 0]

    def _linearise(self, tops: Floats | float) -> None:
        """Show each tile every rung, in an order of its own, and undo the curve that they give.

        The rungs go up to each tile's amplitude in `tops`. Above that, the curve is left as it is.
        """
        amplitudes = self.stripes.amplitudes.copy()
        amplitudes[:, 0] = tops
        painter = Painter(self.plan, replace(self.stripes, amplitudes=amplitudes), self._wavefront)
        rng = np.random.default_rng(0)
        asked = np.transpose([rng.permutation(RUNGS) for _ in range(len(self.plan))])
        dark = self._areas(painter.apertures(1, 2))
        patterns = (painter.pattern([rung * RUNG_SHAPE for rung in row]) for row in asked)
        areas = np.array([self._areas(pattern) - dark for pattern in patterns])
        shares = AMPLITUDES / amplitudes[:, :1]
        shape = self.plan.tile.softened(RUNG_SHAPE)
        responses = _responses(asked, areas, shape, shares.clip(max=1)) * shares.clip(1)
        self.stripes = self.stripes.linearised(responses)

    def _choose_settling(self) -> None:
        """Find the shortest wait after which dark windows show nothing of the lit ones before."""
        rig, painter = self._rig, self.painter()
        lit, dark = (painter.pattern([shape] * len(self.plan)) for shape in (RUNG_SHAPE, None))
        full_s = 2 * rig.settling_s

        def areas_after(greys: NDArray[np.uint8], wait_s: float) -> Complexes:
            rig.show_grey(greys)
            signal = self.reader.signal(rig.expose(settling_s=wait_s))
            return self.reader.read(signal).modes[:, :, 0]

        def remainder(wait_s: float, part_of_refresh: float) -> float:
            rig.show_grey(lit)
            rig.clock.sleep(full_s + part_of_refresh / rig.refresh_hz)
            left = areas_after(dark, wait_s) - settled
            return float(abs(np.sum(left * change.conj())) / np.sum(abs(change) ** 2))

        settled = areas_after(dark, full_s)
        change = areas_after(lit, full_s) - settled
        for wait_s in WAITS * rig.settling_s:
            # The worst is left out, in case that pattern came a refresh late.
            *_, left, _ = sorted(remainder(wait_s, part) for part in np.linspace(0, 0.8, 5))
            if left < HARMLESS_REMAINDER:
                rig.settling_s = float(wait_s)
                return
        raise CalibrationRefused(
            f"{left:.1%} of a tile's picture still shows {wait_s:.2g} s after the next was sent. "
            "Check that the modulator is neither frozen nor cold.",
            ["slow-lcd", "frozen-lcd"],
        )

    def _keep_within_range(self) -> None:
        """Dim the windows whose spot comes out brighter than planned when they are fully lit."""
        for _ in range(3):
            lit = self.painter().pattern([np.ones((1, 1))] * len(self.plan))
            excess = self.reader.read(self.picture(lit)).peaks / LIT_LEVEL
            if excess.max() < 1.05:
                return
            amplitudes = self.stripes.amplitudes.copy()
            amplitudes[:, 0] /= excess.clip(1) ** 0.75
            self.stripes = replace(self.stripes, amplitudes=amplitudes)


def _region_around(rig: Rig, calibration: Calibration, plan: TilePlan) -> Region:
    sensor = rig.camera.sensor
    plane = plane_of(calibration, sensor.whole)
    spots, margin = plane.pixels(plan.carriers), math.ceil(plan.reach / plane.step) + SPARE_PX
    low = np.maximum(spots.min(axis=0) - margin, 0).astype(int)
    high = np.minimum(spots.max(axis=0) + margin, (sensor.width, sensor.height)).astype(int)
    return Region(*low.tolist(), *(high - low).tolist())


def _responses(
    asked: Floats, areas: Complexes, shape: NDArray[np.float32], wanted: Floats
) -> Complexes:
    """Return each tile's field at its `wanted` amplitudes, from the areas that it read.

    `asked` is `[exposure, tile]`, and `areas` is `[exposure, tile, hologram]`. The field is taken
    to be r(a) = a·P(a) for a polynomial P. A blurred shape w holds every amplitude up to the one
    asked for, so its area is the mean of r(a·w), which is linear in P's coefficients. Vibration
    gives each exposure a phase of its own, which is fitted in turn.
    """

    def basis(amplitudes: Floats) -> Floats:
        return amplitudes[..., None] * chebyshev.chebvander(2 * amplitudes - 1, CURVE_DEGREE)

    phases = np.angle(areas * areas.sum(axis=0).conj()).mean(axis=2)
    fields = abs(areas).mean(axis=2) * np.exp(1j * phases)
    weights, counts = np.unique(shape.round(2), return_counts=True)
    design = np.einsum("w,etwk->etk", counts, basis(asked[..., None] * weights))
    kept = np.ones(len(asked), bool)
    for _ in range(2):  # The second fit is without any exposure that a knock spoilt.
        solve = np.linalg.pinv(design[kept].swapaxes(0, 1))
        for _ in range(8):
            terms = np.einsum("tke,et->tk", solve, fields[kept])
            fitted = np.einsum("etk,tk->et", design, terms)
            fields = fields * np.exp(1j * np.angle(np.sum(fitted * fields.conj(), axis=1)))[:, None]
        kept = ordinary(abs(abs(fields) - abs(fitted)))
    responses = np.einsum("tak,tk->ta", basis(wanted), terms)
    return responses * np.exp(-1j * np.angle(responses[:, -1:]))
