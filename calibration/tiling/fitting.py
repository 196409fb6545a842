"""Fit each tile's beam, bias and error to known shapes.

Every tile is shown the same shapes, each in an order of its own. What one tile's light does to
another is then as varied as it is in use, and enters that tile's measured error. A second set of
shapes, to which nothing is fitted, is shown in all tiles at once. It gives the true size of the
errors, and the part of them that pooling does not reduce.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.bias import Bias, fit_bias
from gaitbench.analysis.moments.corrections.excess import beyond_noise, fit_excess
from gaitbench.analysis.moments.estimate import Complexes, Floats
from gaitbench.analysis.moments.holography.beam import fit_beam, weighted_moments_of_modes
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.modes import MODES, modes_of, moments_of
from gaitbench.analysis.moments.tiles.estimator import (
    CLIPPED_LEVEL,
    BeamCorrection,
    TileErrors,
    TileLimits,
    disagreements,
    unbiased,
)
from gaitbench.analysis.moments.tiles.holograms import Baseline
from gaitbench.analysis.moments.tiles.stripes import Painter
from gaitbench.calibration.tiling.outliers import ordinary
from gaitbench.drivers.rig import Rig

FITTED_SHAPES = 120
UNSEEN_FIGURES, UNSEEN_OTHERS = 36, 12
SPOILT = 2.0
"""A tile whose error is this many times the median tile's is left out. Dust or the beam's edge does
that. A tile that is merely poorer stays, with error bars of its own."""
LIMIT_OVER_SEEN = 2.0
"""An exposure is rejected if it strays this many times further than any known shape did."""
LEAST_FADING, LEAST_DISAGREEMENT = 0.01, 0.03
"""Those limits on a bench with hardly any flaws, so that an unusual picture is not rejected."""


@dataclass(frozen=True)
class Shown:
    """What the exposures of some known shapes gave, each as `[exposure, tile, ...]`."""

    holograms: Complexes
    known: Floats
    is_figure: NDArray[np.bool_]
    noise: Floats
    clipped: NDArray[np.bool_]
    contrast: Floats
    moved_px: Floats
    """`[exposure, 2]`."""

    def only(self, exposures: NDArray[np.bool_]) -> "Shown":
        """Return what just these exposures gave."""
        return Shown(**{name: values[exposures] for name, values in vars(self).items()})


@dataclass(frozen=True)
class TileFit:
    """Every tile's corrections, and the evidence for its errors."""

    beams: Complexes
    biases: list[Bias]
    errors: TileErrors
    limits: TileLimits
    usable: NDArray[np.bool_]
    mode_covariance: Floats
    """`[mode, mode]`, of a usable tile's errors in figures."""
    restless_px: float
    figures: list[Picture]
    """Those that nothing was fitted to."""
    readings: Floats
    """Of those, `[figure, tile, mode]`."""


def fit_tiles(rig: Rig, painter: Painter, baseline: Baseline) -> TileFit:
    """Show the known shapes, and fit the corrections and the errors."""
    tiles, rng = len(baseline.reader.plan), np.random.default_rng(0)
    pictures = shapes.assorted(rng, FITTED_SHAPES)
    orders = np.transpose([rng.permutation(FITTED_SHAPES) for _ in range(tiles)])
    fitted = _show(rig, painter, baseline, pictures, orders, np.arange(FITTED_SHAPES) % 2 == 0)
    others = shapes.figures_then_others(rng, UNSEEN_FIGURES, UNSEEN_OTHERS)
    numbers = np.arange(len(others))
    unseen = _show(
        rig, painter, baseline, others, np.tile(numbers, (tiles, 1)).T, numbers < UNSEEN_FIGURES
    )

    beams = _fit_beams(fitted)
    rough = BeamCorrection(beams).real_modes(fitted.holograms).mean(axis=2)
    steady = ordinary(moments_of(rough - fitted.known)) & ordinary(fitted.contrast - 1)
    fitted = fitted.only(steady)
    beams = _fit_beams(fitted)
    beam = BeamCorrection(beams)
    given_up = baseline.reader.stencils.regularisation_bias
    real = beam.real_modes(fitted.holograms)
    resolved = fitted.known - fitted.known @ given_up.T
    biases = [fit_bias(real[:, tile].mean(axis=1), resolved[:, tile]) for tile in range(tiles)]
    residuals = moments_of(unbiased(real, biases) - fitted.known)

    readings = unbiased(beam.real_modes(unseen.holograms), biases)
    steady = ordinary(moments_of(readings - unseen.known)) & ordinary(unseen.contrast - 1)
    unseen, readings = unseen.only(steady), readings[steady]
    errors, usable = _fit_errors(fitted, residuals, unseen, readings, beam.noise_gains)
    figures = unseen.is_figure[:, 0]
    misses = (readings - unseen.known)[figures][:, usable].reshape(-1, MODES)
    steps_px = np.diff(fitted.moved_px, axis=0)
    return TileFit(
        beams=beams,
        biases=biases,
        errors=errors,
        limits=_limits(fitted, unseen, usable, beam),
        usable=usable,
        mode_covariance=misses.T @ misses / len(misses),
        restless_px=float(np.sqrt(np.mean(steps_px**2) / 2)),
        figures=[others[number] for number in numbers[steady][figures]],
        readings=readings[figures],
    )


def _show(
    rig: Rig,
    painter: Painter,
    baseline: Baseline,
    pictures: list[Picture],
    orders: NDArray[np.intp],
    is_figure: NDArray[np.bool_],
) -> Shown:
    """Show the pictures numbered `[exposure, tile]`. Each pattern is drawn while one settles."""
    patterns = (painter.pattern([pictures[number] for number in row]) for row in orders)
    rig.show_grey(next(patterns))
    read = []
    for _ in orders:
        upcoming, exposure = next(patterns, None), rig.expose()
        if upcoming is not None:
            rig.show_grey(upcoming)
        read.append(baseline.read(exposure))
    return Shown(
        holograms=np.array([holograms.modes for holograms, _ in read]),
        known=np.array([modes_of(picture) for picture in pictures])[orders],
        is_figure=is_figure[orders],
        noise=np.array([holograms.noise for holograms, _ in read]),
        clipped=np.array([holograms.peaks >= CLIPPED_LEVEL for holograms, _ in read]),
        contrast=np.array([baseline.contrast(holograms) for holograms, _ in read]),
        moved_px=np.array([moved for _, moved in read]),
    )


def _fit_beams(shown: Shown) -> Complexes:
    """Return each hologram's beam profile, `[tile, hologram, term]`."""
    turned = shown.holograms * np.exp(-1j * np.angle(shown.holograms[..., :1]))
    beams = []
    for tile, (first, second) in enumerate(moments_of(turned).transpose(1, 2, 0, 3)):
        known = weighted_moments_of_modes(shown.known[:, tile])
        noise = shown.noise[:, tile].mean(axis=0)
        beams.append([fit_beam(known, one, noise)[0].coefficients for one in (first, second)])
    return np.array(beams)


def _fit_errors(
    fitted: Shown, residuals: Floats, unseen: Shown, readings: Floats, noise_gains: Floats
) -> tuple[TileErrors, NDArray[np.bool_]]:
    """Return the errors beyond the camera's noise, and which tiles are worth using.

    The unseen figures are too few to give each tile a covariance of its own. So the fit's
    `residuals` join them, enlarged by as much as a fit flatters its own shapes.
    """
    misses = moments_of(readings - unseen.known)
    figures, noises = unseen.is_figure[:, 0], unseen.noise * noise_gains[:, None, None]
    tiles = range(misses.shape[1])
    own = [residuals[fitted.is_figure[:, tile], tile] for tile in tiles]
    flattery = np.median(_rms(misses[figures]) / [_rms(errors) for errors in own], axis=0)
    samples = [np.vstack([flattery * own[tile], misses[figures, tile]]) for tile in tiles]
    sds = np.array([_rms(errors) for errors in samples])
    sizes = _rms((sds / np.median(sds, axis=0)).T)
    clipped = np.vstack([fitted.clipped, unseen.clipped]).mean(axis=0)
    usable = (sizes < SPOILT * np.median(sizes)) & (clipped < 0.1)

    weights = 1 / sizes**2
    shares = weights * usable / np.sum(weights * usable)
    noise = noises[figures].mean(axis=0)
    excess = np.array([beyond_noise(samples[tile], noise[tile]) for tile in tiles])
    count = int(figures.sum())
    pooled_noises = np.einsum("t,etij->eij", shares**2, noises + excess)
    shared = fit_excess(shares @ misses, pooled_noises, shares @ readings, count)
    typical = np.flatnonzero(usable)[np.argsort(sizes[usable])[usable.sum() // 2]]
    alone = fit_excess(misses[:, typical], noises[:, typical], readings[:, typical], count)
    return TileErrors(excess, alone.texture, shared, weights), usable


def _limits(
    fitted: Shown, unseen: Shown, usable: NDArray[np.bool_], beam: BeamCorrection
) -> TileLimits:
    of_figures = np.median(unseen.contrast[unseen.is_figure[:, 0]][:, usable], axis=1)
    contrasts = np.median(np.vstack([fitted.contrast, unseen.contrast])[:, usable], axis=1)
    fading = LIMIT_OVER_SEEN * abs(contrasts - of_figures.mean()).max()
    apart = disagreements(beam.real_modes(np.vstack([fitted.holograms, unseen.holograms])))
    return TileLimits(
        contrast=float(of_figures.mean()),
        contrast_sd=float(of_figures.std()),
        most_fading=max(float(fading), LEAST_FADING),
        most_disagreements=(LIMIT_OVER_SEEN * apart.max(axis=0)).clip(LEAST_DISAGREEMENT),
    )


def _rms(values: Floats) -> Floats:
    return np.sqrt(np.mean(values**2, axis=0))
