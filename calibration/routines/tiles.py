"""Plan, tune and calibrate the tiles, with which one exposure measures many frames."""

import math
from dataclasses import asdict

import numpy as np

from gaitbench.analysis.moments.corrections.bias import Bias
from gaitbench.analysis.moments.corrections.excess import Excess
from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.modes import moments_of
from gaitbench.analysis.moments.plane import Image
from gaitbench.analysis.moments.tiles.estimator import (
    BeamCorrection,
    TileErrors,
    TileLimits,
    unbiased,
)
from gaitbench.analysis.moments.tiles.holograms import UNMOVED, Baseline, TileReader
from gaitbench.analysis.moments.tiles.plan import Room, TilePlan, plan_tiles
from gaitbench.analysis.moments.tiles.spots import find_spots
from gaitbench.analysis.moments.tiles.stripes import Drive, Stripes
from gaitbench.analysis.moments.tiles.tile import Tile
from gaitbench.calibration.accuracy import errors_by_order, table_of
from gaitbench.calibration.errors import BenchChanged, Unexplained
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.verification import MOST_ERROR
from gaitbench.calibration.tiling.baselines import AVERAGED, take_baselines
from gaitbench.calibration.tiling.choosing import (
    FEWEST_TILES,
    Slide,
    best_slide,
    fastest_unit,
    tile_counts,
)
from gaitbench.calibration.tiling.fitting import fit_tiles
from gaitbench.calibration.tiling.light import SHALLOW_WINDOW, SHARE_OF_WAIT
from gaitbench.calibration.tiling.modulator import plane_of
from gaitbench.calibration.tiling.tuning import Tuner
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig

PICTURE_COLUMNS = 320


class Tiles(Result):
    """Arrays go tile by tile. `TilePlan`, `Stripes` and `TileErrors` explain the fields."""

    routine = "tiles"

    panel: tuple[int, int]
    unit: int
    places: Array
    carriers: Array
    usable: Array
    """A tile that is not usable still shows its references, but never a picture."""
    slide: Slide | None
    region: Region
    exposure_s: float
    settling_s: float
    pattern_s: float
    """The bench time from one pattern to the next."""

    greys: Array
    rest: float
    depths: Array
    shifts: Array
    amplitudes: Array
    tilts: Array

    peak: float
    window: float
    """As in `SpotStencils`."""
    reference_term: float
    """The median reference term's strength, by which a change of the light is seen."""
    landmark: Array
    """Where the lit windows' spots were found, from their planned places."""
    beams: Array
    bias_gains: Array
    bias_matrices: Array
    lit_windows: Array
    """Each tile's reading of its fully lit window: the flat field that later baselines follow."""
    lit_variances: Array

    own_excess: Array
    texture: float
    shared_excess: Array
    shared_texture: float
    weights: Array
    contrast: float
    contrast_sd: float
    most_fading: float
    most_disagreements: Array
    mode_covariance: Array
    restless_px: float
    errors: dict[str, float]
    """By order, in figures that nothing was fitted to: of one usable tile."""
    pooled_errors: dict[str, float]
    tile_errors: Array
    """`[tile, order]`."""
    picture: Array
    """A reduced exposure of the lit windows, as the square root of a part of the range."""

    @property
    def plan(self) -> TilePlan:
        """Where the tiles lie."""
        return TilePlan(self.panel, Tile(self.unit), self.places, self.carriers)

    @property
    def stripes(self) -> Stripes:
        """How they are drawn."""
        drive = Drive(self.greys, self.rest)
        return Stripes(drive, self.depths, self.shifts, self.amplitudes, self.tilts)

    @property
    def biases(self) -> list[Bias]:
        """Each tile's steady error."""
        pairs = zip(self.bias_gains, self.bias_matrices.astype(np.float32), strict=True)
        return [Bias(*pair) for pair in pairs]

    @property
    def excess(self) -> TileErrors:
        """The errors beyond the camera's noise."""
        shared = Excess(self.shared_excess, self.shared_texture)
        return TileErrors(self.own_excess, self.texture, shared, self.weights)

    @property
    def limits(self) -> TileLimits:
        """What an exposure is held to."""
        return TileLimits(
            self.contrast, self.contrast_sd, self.most_fading, self.most_disagreements
        )

    @property
    def most_frames_per_second(self) -> float:
        """With a frame in every usable tile but the one that holds the check shape."""
        return float(self.usable.sum() - 1) / self.pattern_s

    @property
    def spare_density(self) -> float:
        """The optical density to remove for shallow stripes in a short exposure; 0 if little."""
        deep = (np.median(self.amplitudes[:, 0]) / SHALLOW_WINDOW) ** 2
        density = math.log10(deep * self.exposure_s / (SHARE_OF_WAIT * self.settling_s))
        return round(density, 1) if density > 0.25 else 0.0

    def summary(self) -> str:
        width, height = self.plan.tile.window
        left_out = f", and {spoilt} left out" if (spoilt := np.sum(~self.usable)) else ""
        figures = ", ".join(f"{ORDER_NAMES[o].lower()} {e:.2%}" for o, e in self.errors.items())
        parts = [
            f"{self.usable.sum()} tiles of {width} x {height} pixels{left_out}",
            f"up to {self.most_frames_per_second:.0f} frames a second, with exposures of "
            f"{self.exposure_s * 1e3:.3g} ms",
            f"errors in one tile: {figures}",
        ]
        if self.spare_density:
            parts.append(
                f"for more speed and less error, remove OD {self.spare_density} of filters"
            )
        return "; ".join([*parts, self.slide.advice()] if self.slide else parts)

    def readings(self) -> list[Reading]:
        errors = [
            Reading(name=f"{ORDER_NAMES[order]} error {where}", value=100 * error, unit="%")
            for where, by_order in (("in one tile", self.errors), ("pooled", self.pooled_errors))
            for order, error in by_order.items()
        ]
        return [
            Reading(name="Tiles", value=self.usable.sum()),
            Reading(name="Greatest rate", value=self.most_frames_per_second, unit="frames/s"),
            Reading(name="Exposure for tiles", value=1e3 * self.exposure_s, unit="ms"),
            *errors,
        ]

    def plots(self) -> list[Plot]:
        numbers, region = np.arange(1, len(self.places) + 1), self.region
        right, bottom = region.left + region.width, region.top + region.height
        amplitudes = np.linspace(0, 1, self.depths.shape[1])
        return [
            Map(
                title="The tiles' spots, with every window lit",
                label="square root of the camera's range",
                values=self.picture,
                extent=(region.left, right, bottom, region.top),
                caption="Each tile sends its light to a spot of its own. On a good bench the spots "
                "are evenly bright, and none touches the glare around the axis.",
            ),
            Sweep(
                title="The stripes' first order",
                x_label="depth of the stripes",
                y_label="field, over the greatest; phase, in waves",
                series=(
                    Series(label="field", x=np.median(self.depths, 0), y=amplitudes, style="line"),
                    Series(
                        label="phase",
                        x=np.median(self.depths, 0),
                        y=np.median(self.shifts, 0),
                        style="line",
                    ),
                ),
                caption="The field that stripes send to their spot, in the median tile. It should "
                "rise smoothly. Its phase may change freely, since the stripes are shifted to "
                "cancel it.",
            ),
            Sweep(
                title="Each tile's error",
                x_label="tile",
                y_label="error (%)",
                series=tuple(
                    Series(label=ORDER_NAMES[order].lower(), x=numbers, y=100 * errors)
                    for order, errors in zip(self.errors, self.tile_errors.T, strict=True)
                ),
                marks={f"{number} left out": number for number in numbers[~self.usable]},
                log_y=True,
                caption="Measured on shapes that nothing was fitted to, with crosstalk from the "
                "other tiles. On a good bench no tile has twice the error of the rest. One that "
                "has, from dust or the beam's edge, is left out.",
            ),
        ]


name = Tiles.routine
needs = ("geometry",)
on_demand = True


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Tiles:
    """Choose the tiles, tune their stripes, and fit each one's corrections to known shapes."""
    sensor = rig.camera.sensor
    plane = plane_of(earlier, sensor.whole)
    room = Room(rig.slm.shape, (sensor.height, sensor.width), plane, rig.kind == "phase")
    counts = tile_counts(room)
    tuner = _tuned(rig, earlier, room, counts)
    try:
        return _calibrated(rig, tuner, best_slide(room, counts, 1e3 * optics.camera_pitch_m))
    except BenchChanged as change:
        raise Unexplained(str(change)) from change


def _tuned(rig: Rig, earlier: Calibration, room: Room, counts: dict[int, int]) -> Tuner:
    """Start with the tiles that suit a bright bench, and take larger ones if it proves dim."""
    unit = fastest_unit(rig, counts)
    tuner = Tuner(rig, earlier, plan_tiles(room, Tile(unit)))
    light = tuner.probe()
    if (better := fastest_unit(rig, counts, light / unit**4)) != unit:
        tuner = Tuner(rig, earlier, plan_tiles(room, Tile(better)))
        light = tuner.probe()
    tuner.tune(light)
    return tuner


def _calibrated(rig: Rig, tuner: Tuner, slide: Slide | None) -> Tiles:
    plan, stripes, reader, painter = tuner.plan, tuner.stripes, tuner.reader, tuner.painter()
    dark, lit = map(reader.signal, take_baselines(rig, painter, reader))
    baseline = Baseline(reader, dark, lit, UNMOVED)
    first_exposure, start_s = rig.exposure_count, rig.clock.now_s()
    fit = fit_tiles(rig, painter, baseline)
    pattern_s = (rig.clock.now_s() - start_s) / (rig.exposure_count - first_exposure)

    usable, errors = fit.usable, fit.errors
    if usable.sum() < FEWEST_TILES:
        raise Unexplained(f"Only {usable.sum()} of {len(plan)} tiles measure known shapes.")
    known = table_of(np.array([window_moments(figure) for figure in fit.figures]), fit.figures)

    def errors_of(readings: Floats) -> dict[str, float]:
        return errors_by_order(table_of(moments_of(readings), fit.figures), known)

    by_tile = [errors_of(readings) for readings in fit.readings.swapaxes(0, 1)]
    tile_errors = np.array([list(one.values()) for one in by_tile])
    rms = dict(zip(by_tile[0], np.sqrt(np.mean(tile_errors[usable] ** 2, axis=0)), strict=True))
    for order, error in rms.items():
        if not error < MOST_ERROR[order]:
            raise Unexplained(
                f"In a tile, {ORDER_NAMES[order].lower()} of known shapes is {error:.1%} off, and "
                f"{MOST_ERROR[order]:.0%} is the limit."
            )
    pooled = np.average(fit.readings, axis=1, weights=errors.weights * usable)
    beam = BeamCorrection(fit.beams)
    return Tiles(
        panel=plan.panel,
        unit=plan.tile.unit,
        places=plan.places,
        carriers=plan.carriers,
        usable=usable,
        slide=slide,
        region=rig.region,
        exposure_s=rig.exposure_s,
        settling_s=rig.settling_s,
        pattern_s=pattern_s,
        greys=stripes.drive.greys,
        rest=stripes.drive.rest,
        depths=stripes.depths,
        shifts=stripes.shifts,
        amplitudes=stripes.amplitudes,
        tilts=stripes.tilts,
        peak=tuner.peak,
        window=tuner.window,
        reference_term=float(np.median(abs(baseline.dark.reference_terms))),
        landmark=landmark_of(reader, dark, lit),
        beams=fit.beams,
        bias_gains=np.array([bias.gain for bias in fit.biases]),
        bias_matrices=np.array([bias.matrix for bias in fit.biases], np.float16),
        lit_windows=unbiased(beam.real_modes(baseline.lit.modes), fit.biases),
        lit_variances=_lit_variances(baseline, beam),
        own_excess=errors.own,
        texture=errors.texture,
        shared_excess=errors.shared.usual,
        shared_texture=errors.shared.texture,
        weights=errors.weights,
        **asdict(fit.limits),
        mode_covariance=fit.mode_covariance.astype(np.float32),
        restless_px=fit.restless_px,
        errors=rms,
        pooled_errors=errors_of(pooled),
        tile_errors=tile_errors,
        picture=_reduced(lit / reader.detector.saturation),
    )


def landmark_of(reader: TileReader, dark: Image, lit: Image) -> Floats:
    """Return the median (col, row) by which the lit windows' spots miss their planned places."""
    return np.median(find_spots(lit - dark, reader.plan, reader.plane, 0)[0], axis=0)


def _lit_variances(baseline: Baseline, beam: BeamCorrection) -> Floats:
    """Return the variance `[tile, mode]` of the difference between two baselines' lit windows."""
    area_variances = (baseline.lit.noise + baseline.dark.noise)[:, 0, 0] * beam.noise_gains
    return np.outer(2 * area_variances / AVERAGED, baseline.reader.stencils.mode_variances)


def _reduced(levels: Image) -> Image:
    step = max(levels.shape[1] // PICTURE_COLUMNS, 1)
    rows, cols = (size // step for size in levels.shape)
    blocks = levels[: rows * step, : cols * step].reshape(rows, step, cols, step)
    return np.sqrt(blocks.mean(axis=(1, 3)).clip(0)).astype(np.float16)
