"""Measure how the bench weighs each point of the window: beam, crosstalk and steady bias.

Test patterns, whose moments are known, are read as if the beam were flat. A measured moment is then

    Σ pattern(u, v) · beam(u, v) · u^p v^q,

which is linear in the beam's complex profile. That is fitted as a quadratic in the window's
coordinates u and v. The patterns are read again with the profile undone, and what is still wrong is
regressed on their edges (crosstalk between LCD pixels) and on their measured modes (bias). Each
exposure carries its own brightness and phase, so a wandering laser does not bend the fits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.bias import Bias, fit_bias, fit_crosstalk
from gaitbench.analysis.moments.corrections.crosstalk import EDGE_KINDS, edges
from gaitbench.analysis.moments.estimate import Floats, window_points
from gaitbench.analysis.moments.holography.beam import BeamProfile, fit_beam, weighted_moments
from gaitbench.analysis.moments.holography.hologram import HologramReader, Holograms
from gaitbench.analysis.moments.holography.reference import BRIGHTNESS_RANGE
from gaitbench.analysis.moments.layout import SIDES, Layout, Pattern
from gaitbench.analysis.moments.modes import MOMENTS, modes_of, moments_of
from gaitbench.calibration.baselines import readers_for, take_baselines
from gaitbench.calibration.errors import BenchChanged, Unexplained
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

ROUND = 16
"""Assorted test patterns in a round. Two striped ones and the lit window follow them."""
FEWEST_ROUNDS, MOST_ROUNDS = 4, 8
"""More patterns fit the bias better, and take longer."""
PATIENCE_S = 80.0
"""A slow or dim bench shows fewer rounds, to keep within this."""
TAKES = 3
"""A pattern that came late is shown again. One that fails this often has a lasting cause."""
MOST_RESIDUAL = 0.15
"""A good bench leaves under 0.02. Beyond this limit, no fit of the bias could rescue it."""
MAP_SHAPE = 32, 20
"""The points at which the profile is plotted, in the window's proportions."""
AMPLITUDE_CAPTION = (
    "How evenly the window is lit. A good beam varies smoothly, by under 20%, and measurements "
    "correct for that. A strong slope means that the beam is off centre."
)
PHASE_CAPTION = (
    "The wavefront across the window. A good one stays within a tenth of a wave. A bowl is "
    "defocus, and a saddle is astigmatism."
)


class Beam(Result):
    """The corrections that turn a hologram's reading into the window's true modes."""

    routine = "beam"

    coefficients: Array
    """`[side, aperture, term]` of each hologram's `BeamProfile`."""
    offsets: Array
    residual: float
    """The rms misfit of one hologram's window moments, as a fraction of a shape's area."""
    crosstalk: Array = np.zeros(EDGE_KINDS)
    """The field that each kind of edge adds. Version 1 has neither this nor what follows."""
    bias_gains: Array | None = None
    bias_matrices: Array | None = None
    """`[side, aperture, ...]` of each hologram's `Bias`."""
    lit_window: Array | None = None
    """Its modes as each side reads them, `[side, mode]`: the flat field that set-ups follow."""
    lit_variance: Array | None = None
    """Of each mode, in one exposure of the lit window."""
    usable: Array | None = None
    """The camera pixels that were read."""

    def profiles(self) -> list[list[BeamProfile]]:
        """Return them by side, then by aperture."""
        sides = zip(self.coefficients, self.offsets, strict=True)
        return [[BeamProfile(*aperture) for aperture in zip(*side, strict=True)] for side in sides]

    def biases(self) -> list[list[Bias]]:
        """Return them by side, then by aperture."""
        if self.bias_gains is None or self.bias_matrices is None:
            return [[Bias.none()] * 2 for _ in SIDES]
        sides = zip(self.bias_gains, self.bias_matrices.astype(float), strict=True)
        return [[Bias(*aperture) for aperture in zip(*side, strict=True)] for side in sides]

    def summary(self) -> str:
        amplitude, phase, crosstalk = self.readings()
        return (
            f"across the window, the amplitude varies by {amplitude.value:.1f}% and the phase by "
            f"{phase.value:.3f} wave; residual {self.residual:.2%}; an edge loses "
            f"{crosstalk.value:.1f}% of a pixel"
        )

    def readings(self) -> list[Reading]:
        fields = self._fields()
        figures = [
            ("Amplitude range", 100 * np.abs(fields), "%"),
            ("Phase range", np.angle(fields) / (2 * np.pi), "waves"),
        ]
        ranges = [
            Reading(name=name, value=np.ptp(maps.mean(axis=0)), sd=_sd_of_mean(maps), unit=unit)
            for name, maps, unit in figures
        ]
        # A straight edge has a pixel on either side, and runs either way.
        loss = -100 * self.crosstalk[:2].sum()
        return [*ranges, Reading(name="Loss at an edge", value=loss, unit="% of a pixel")]

    def plots(self) -> list[Plot]:
        field = self._fields().mean(axis=0).reshape(MAP_SHAPE)
        maps = [
            ("amplitude", "% from the mean", 100 * (np.abs(field) - 1), AMPLITUDE_CAPTION),
            ("phase", "waves", np.angle(field) / (2 * np.pi), PHASE_CAPTION),
        ]
        return [
            Map(
                title=f"The beam's {what} in the window",
                label=label,
                values=values,
                extent=(-0.625, 0.625, 1, -1),
                axes_unit="half heights of the window",
                signed=True,
                caption=caption,
            )
            for what, label, values, caption in maps
        ]

    def _fields(self) -> np.ndarray:
        points = window_points(MAP_SHAPE)
        fields = np.array([beam.gain(*points) for side in self.profiles() for beam in side])
        return fields / fields.mean(axis=1, keepdims=True)


def _sd_of_mean(maps: np.ndarray) -> float:
    return float(np.sqrt(maps.var(axis=0, ddof=1).mean() / len(maps)))


name = Beam.routine
needs = ("geometry",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Beam:
    """Expose the test patterns on both sides, and fit the profile, the crosstalk and the bias."""
    layout = earlier.result(Exposure).layout
    try:
        model, readers = readers_for(earlier, take_baselines(rig, layout))
    except BenchChanged as change:
        raise Unexplained(str(change)) from change
    for reader in readers:
        reader.correct_for([BeamProfile.flat()] * 2, MOMENTS)
    shown = _test_patterns(layout, rig.settling_s + rig.exposure_s)
    sides = list(zip(SIDES, readers, strict=True))
    takes = [
        [_take(rig, layout.pattern(shape, side), reader) for side, reader in sides]
        for shape in shown
    ]
    by_side = list(zip(readers, zip(*takes, strict=True), strict=True))

    edge_modes = np.array([modes_of(edges(shape)) for shape in shown])
    edge_count = edge_modes[:, :2, 0].sum(axis=1)
    smooth = np.flatnonzero(edge_count < np.median(edge_count))  # Crosstalk hardly dims these.
    known = weighted_moments([shown[k] for k in smooth])
    fits = [_fit_beams(known, [taken[k].as_if_flat for k in smooth]) for _, taken in by_side]
    residual = max(residual for side in fits for _, residual in side)
    if not residual < MOST_RESIDUAL:
        raise Unexplained(f"No smooth beam explains the test patterns: {residual:.0%} is left.")

    for reader, side in zip(readers, fits, strict=True):
        reader.correct_for([beam for beam, _ in side])
    measured = np.array([[_read(r, t.counts).modes.real for t in taken] for r, taken in by_side])
    measured = measured.swapaxes(1, 2)  # [side, aperture, shape, mode]
    ideal = modes_of(np.array(shown))
    areas = ideal[:, 0] - ideal @ np.mean(
        [reader.regularisation_bias[0] for reader in readers], axis=0
    )
    crosstalk = fit_crosstalk(measured.mean(axis=(0, 1)), areas, edge_modes[:, :, 0])
    fields = ideal + crosstalk @ edge_modes
    biases = [
        [fit_bias(hologram, fields - fields @ reader.regularisation_bias.T) for hologram in side]
        for reader, side in zip(readers, measured, strict=True)
    ]
    lit = _unbiased(measured[:, :, [shape.all() for shape in shown]], biases)
    return Beam(
        coefficients=np.array([[beam.coefficients for beam, _ in side] for side in fits]),
        offsets=np.array([[beam.offset for beam, _ in side] for side in fits]),
        residual=residual,
        crosstalk=crosstalk,
        bias_gains=np.array([[bias.gain for bias in side] for side in biases]),
        bias_matrices=np.array([[bias.matrix for bias in side] for side in biases], np.float16),
        lit_window=lit.mean(axis=1),
        lit_variance=lit.var(axis=1, ddof=1).mean(axis=0),
        usable=model.usable,
    )


def _test_patterns(layout: Layout, pattern_s: float) -> list[Pattern]:
    rng = np.random.default_rng(0)
    rounds = int(PATIENCE_S / (pattern_s * len(SIDES) * (ROUND + 3)))
    shown = []
    for _ in range(np.clip(rounds, FEWEST_ROUNDS, MOST_ROUNDS)):
        shown += [layout.fit(shape) for shape in shapes.assorted(rng, ROUND)]
        shown += [shapes.stripes(rng, layout.window) for _ in range(2)]
        shown.append(np.ones_like(shown[0]))
    return shown


class _Take(NamedTuple):
    counts: NDArray[np.uint16]
    as_if_flat: Holograms


def _take(rig: Rig, pattern: Pattern, reader: HologramReader) -> _Take:
    """Return an exposure whose reference fringes show that the LCD and the laser did their part."""
    for _ in range(TAKES):
        counts = rig.grab(pattern)[0]
        take = _Take(counts, _read(reader, counts))
        brightness = take.as_if_flat.brightness
        if BRIGHTNESS_RANGE[0] < brightness < BRIGHTNESS_RANGE[1]:
            return take
    raise Unexplained(f"Beside a test pattern, the reference fringes are at {brightness:.0%}.")


def _read(reader: HologramReader, exposure: NDArray[np.uint16]) -> Holograms:
    holograms = reader.read(exposure)
    if holograms is None:
        raise Unexplained("Test patterns saturate the camera.")
    return holograms


def _fit_beams(known: Floats, read: list[Holograms]) -> list[tuple[BeamProfile, float]]:
    moments = moments_of(np.array([pair.modes for pair in read]))
    noise = np.mean([pair.noise for pair in read], axis=0)
    return [fit_beam(known, moments[:, aperture], noise) for aperture in range(2)]


def _unbiased(measured: Floats, biases: list[list[Bias]]) -> Floats:
    """Take `[side, aperture, shape, mode]` to each side's reading, `[side, shape, mode]`."""
    sides = (zip(*side, strict=True) for side in zip(biases, measured, strict=True))
    return np.mean([[bias.removed_from(modes) for bias, modes in side] for side in sides], axis=1)
