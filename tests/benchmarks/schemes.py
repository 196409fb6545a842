"""Compares ways to spend a frame's exposures on `sim`, and gives the floor that shot noise sets.

    python tests/benchmarks/schemes.py schemes     # under jitter and moving air
    python tests/benchmarks/schemes.py floor
    python tests/benchmarks/schemes.py exposures   # against the number of exposures

Each figure is the median over three seeds of the error on 120 frames from the 60 side walks.
"""

import argparse
from contextlib import contextmanager

import numpy as np
import recordings
from joblib import Parallel, delayed

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments import estimate
from gaitbench.analysis.moments.digital import COLUMNS, ORDERS, digital_values
from gaitbench.analysis.moments.holography import response
from gaitbench.analysis.moments.holography.hologram import Baselines, make_readers
from gaitbench.analysis.moments.holography.stencil import StencilSolver
from gaitbench.analysis.moments.layout import SIDES
from gaitbench.analysis.moments.modes import modes_at, moments_of
from gaitbench.analysis.moments.plane import Bins
from gaitbench.analysis.moments.readout import estimates_of
from gaitbench.bench import api
from gaitbench.bench.capture.measurer import Measurer
from gaitbench.calibration.baselines import calibrated_model
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.calibration.runner import run_routines
from gaitbench.config.measurement import Measurement

SEEDS = range(3)
ORDER_COLUMNS = [[COLUMNS.index(name) for name in names] for names in ORDERS.values()]
NO_NOISE = np.zeros((10, 10))


BODIES = {}


def bodies(region="body"):
    if region not in BODIES:
        sources = (api.open_source(walk.path) for walk in recordings.casia_walks("00"))
        BODIES[region] = [clean(f.mask, region) for walk in sources for f in walk.frames([9, 30])]
    return BODIES[region]


def body_modes(u, v):
    return modes_at(u, v).T * response.BODY_SD


def box_of(body):
    return estimate.Box(body.left, body.top, body.width, body.height)


def relative(differences, region="body"):
    digital = np.array([digital_values(body) for body in bodies(region)])
    return [
        np.linalg.norm(differences[:, c]) / np.linalg.norm(digital[:, c]) for c in ORDER_COLUMNS
    ]


def errors(measure, region="body"):
    differences = [measure(body) - digital_values(body) for body in bodies(region)]
    return relative(np.array(differences), region)


def cell(by_seed):
    return " / ".join("-" if np.isnan(e) else f"{100 * e:.3g}" for e in np.median(by_seed, axis=0))


@contextmanager
def calibrated(seed, *overrides, bench="sim"):
    profile = api.load_profile(bench, [f"sim.seed={seed}", *overrides])
    with api.open_rig(profile) as rig:
        yield rig, run_routines(rig, profile.known_optics, profile.measurement).calibration


def by_reference(rig, calibration, repeats=1, **settings):
    method = api.methods.method_named("reference")
    measurer = Measurer(rig, calibration, Measurement(**settings), method)

    def measure(body):
        group = measurer.encode([body.mask])
        outcomes = measurer.decode(group, measurer.acquire(group, repeats))
        return estimates_of(outcomes, [box_of(body)])[0].values

    return measure


def two_exposure_times(rig, calibration):
    """One side at half the calibrated time and the other at twice it, weighted by their noise."""
    calibration.apply(rig)
    model, times_s = calibrated_model(calibration), [rig.exposure_s / 2, rig.exposure_s * 2]
    layout, readers = model.layout, []

    def picture(contents, side=None, repeats=1):
        return model.detector.signal(rig.grab(layout.pattern(contents, side), repeats))

    for k, beams in enumerate(calibration.result(Beam).profiles()):
        rig.set_exposure(times_s[k])
        empty, full = ([picture(lit, side, 12) for side in SIDES] for lit in (False, True))
        readers.append(make_readers(model, Baselines(picture(False), empty, full))[k])
        readers[k].correct_for(beams)

    def measure(body):
        precision, weighted = 0, 0
        for side, reader, time_s in zip(SIDES, readers, times_s, strict=True):
            rig.set_exposure(time_s)
            pair = reader.read(rig.grab(layout.pattern(layout.fit(body.mask), side))[0])
            weight = np.linalg.inv(pair.noise)
            precision += weight
            weighted += weight @ moments_of(pair.modes.real.mean(axis=0))
        moments = np.linalg.solve(precision, weighted)
        return estimate.frame_values(moments, NO_NOISE, box_of(body))[0]

    return measure


def one_aperture_differenced(rig, calibration):
    """I(body + aperture) - I(body) - I(aperture) + I(blank), in the same window and light."""
    calibration.apply(rig)
    model = calibrated_model(calibration)
    layout, detector = model.layout, model.detector
    aperture = layout.apertures_at(layout.aperture_centres(1)[0])
    blank, alone = (detector.signal(rig.grab(p, 12)) for p in (layout.apertures_at(), aperture))
    brightest = rig.grab(layout.pattern(True) | aperture)[0]
    frequencies = model.plane.frequencies(blank.shape)
    usable = (np.hypot(*frequencies) < layout.reach) & ~detector.clipped(brightest, 0.6)
    bins = Bins(usable & ~detector.hot, layout.binning(model.plane.step))
    light = calibration.result(Exposure).level * detector.saturation / np.prod(layout.aperture) ** 2
    u, v = estimate.window_points(layout.window[::-1])
    beam = calibration.result(Beam).profiles()[0][0].gain(u, v)
    targets = estimate.monomials(u, v) / beam @ body_modes(u, v) / len(u)
    columns = response.Response(layout, frequencies, bins, 0).columns(1, model.tilts[0], light)
    level = bins.sum(light * response.typical_power(frequencies, layout) + blank.clip(0))
    noise_sd = np.sqrt(2 * detector.variance(level, bins.pixels) + (0.003 * level) ** 2)
    solver = StencilSolver(columns[:, : 2 * targets.shape[1]], noise_sd)
    parts = np.block([[targets.real, -targets.imag], [targets.imag, targets.real]])
    real, imaginary = np.split(solver.stencils(parts)[0], 2)
    stencils = real + 1j * imaginary

    def read(contents, repeats=1):
        shown = layout.pattern(contents)
        both, one = (detector.signal(rig.grab(p, repeats)) for p in (shown | aperture, shown))
        moments = stencils @ bins.sum(both - one - alone + blank)
        return (moments * abs(moments[0]) / moments[0]).real

    known = bodies()[0].mask[::-1]
    scale = estimate.window_moments(known)[0] / read(layout.fit(known), 12)[0]
    return lambda body: estimate.frame_values(
        scale * read(layout.fit(body.mask)), NO_NOISE, box_of(body)
    )[0]


SCHEMES = {
    "Two apertures, two exposures (default)": by_reference,
    "Two apertures, one exposure": lambda *bench: by_reference(*bench, exposures_per_frame=1),
    "Two apertures, two exposure times": two_exposure_times,
    "One aperture, with and without it": one_aperture_differenced,
}
CONDITIONS = {
    "`sim`": [],
    "Jitter 0.2 px": ["sim.beam.pointing_jitter_px=0.2"],
    "Air 0.02 wave": ["sim.beam.turbulence_waves=0.02"],
}


def each_scheme(seed, overrides):
    with calibrated(seed, *overrides) as bench:
        return [errors(make(*bench)) for make in SCHEMES.values()]


def schemes():
    print("| Area / order 2 / order 3, % |", " | ".join(CONDITIONS), "|")
    results = [Parallel(-1)(delayed(each_scheme)(s, o) for s in SEEDS) for o in CONDITIONS.values()]
    for label, row in zip(SCHEMES, np.transpose(results, (2, 0, 1, 3)), strict=True):
        print(f"| {label} |", " | ".join(map(cell, row)), "|")


def floor_and_reached(seed, region):
    """The floor knows the beam and the brightness, and has no leak, saturation or read noise."""
    with calibrated(seed) as (rig, calibration):
        reached = errors(by_reference(rig, calibration), region)
    model = calibrated_model(calibration)
    layout, detector, step = model.layout, model.detector, model.plane.step
    electrons = detector.saturation / detector.counts_per_electron
    light = calibration.result(Exposure).level * electrons / np.prod(layout.aperture) ** 2
    # The information varies slowly with frequency, so one pixel in nine stands for the rest.
    frequency = np.arange(-layout.reach, layout.reach, 3 * step)
    down, across = (
        np.exp(-2j * np.pi * np.outer(frequency, np.arange(n) - (n - 1) / 2)) for n in layout.panel
    )
    rows, cols = (np.flatnonzero(layout.pattern(True).any(axis)) for axis in (1, 0))
    u, v = estimate.window_points((len(rows), len(cols)))
    modes = body_modes(u, v)
    fields = down[:, rows] @ modes.T.reshape(-1, len(rows), len(cols)) @ across[:, cols].T
    targets = estimate.monomials(u, v) @ modes / len(u)

    def floor_sd(body):
        information = 0
        for side in SIDES:
            field = down @ layout.pattern(layout.fit(body.mask), side) @ across.T
            slopes = (fields * np.exp(-1j * np.angle(field))).real.reshape(len(fields), -1)
            information += 9 * 4 * light * slopes @ slopes.T
        weights = np.linalg.solve(information + np.eye(len(fields)), targets.T)
        covariance = weights.T @ information @ weights
        return estimate.frame_values(estimate.window_moments(body.mask), covariance, box_of(body))[
            1
        ]

    return relative(np.array([floor_sd(body) for body in bodies(region)]), region), reached


def floor():
    print("| Area / order 2 / order 3 | Floor, % | Reached, % | Times the floor |")
    for region in ("body", "lower"):
        pairs = np.array(Parallel(-1)(delayed(floor_and_reached)(s, region) for s in SEEDS))
        ratios = pairs[:, 1] / pairs[:, 0] / 100
        print(f"| {region} | {cell(pairs[:, 0])} | {cell(pairs[:, 1])} | {cell(ratios)} |")


EXPOSURES = (1, 2, 4, 8, 16)


def against_exposures(seed):
    with calibrated(seed) as bench:
        meters = (
            by_reference(*bench, -(-n // 2), exposures_per_frame=min(n, 2)) for n in EXPOSURES
        )
        return [errors(meter) for meter in meters]


def exposures():
    print("| Exposures a frame | Area / order 2 / order 3, % |")
    results = np.swapaxes(Parallel(-1)(delayed(against_exposures)(s) for s in SEEDS), 0, 1)
    for count, by_seed in zip(EXPOSURES, results, strict=True):
        print(f"| {count} | {cell(by_seed)} |")


def main():
    parts = {part.__name__: part for part in (schemes, floor, exposures)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
