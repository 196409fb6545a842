"""The simulator against prysm and HCIPy, side by side on one thread.

The first job is the standard bench's: an 800 x 600 panel with its beam and leak, a new silhouette
and two patches for every exposure, and 192 x 192 samples around the axis. Each peer gets its
matrices ahead of time and works in single precision. The camera is not turned, because the peers
cannot turn it; the simulator does the same work either way.

The second job is that of tiles: a new grey pattern all over `sim-lab`'s 1024 x 768 panel, and its
whole camera of 1280 x 960. There prysm's chirp-z transform competes too.
"""

import time
from collections.abc import Callable

import hcipy
import numpy as np
from prysm import fttools
from prysm.conf import config
from threadpoolctl import threadpool_limits

from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.protocols import Region
from gaitbench.sim.low_rank import LowRankPropagator
from gaitbench.sim.noise import noisy_electrons
from gaitbench.sim.panel import Panel
from gaitbench.sim.propagation import WHOLE, FftPropagator, FrequencyGrid
from gaitbench.sim.reducer import Reducer
from gaitbench.sim.truth import SUITED_ELECTRONS, draw_truth
from gaitbench.sim.wide import WidePropagator

SAMPLES, ROUNDS = 192, 9
ROWS, COLUMNS = 600, 800


def patterns(dark: int, lit: int) -> list[np.ndarray]:
    rng, shown = np.random.default_rng(0), []
    for _ in range(20):
        grey = np.full((ROWS, COLUMNS), dark, np.uint8)
        body = np.kron(rng.random((20, 15)) < 0.5, np.ones((10, 10), bool))
        grey[200:400, 325:475][body] = lit
        grey[276:324, 160:208] = grey[276:324, 592:640] = lit
        shown.append(grey)
    return shown


def milliseconds(jobs: dict[str, Callable], inputs: list) -> dict[str, float]:
    """Return each job's median CPU time per input, over rounds that take the jobs in turn."""
    times = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start_s = time.process_time()
            for given in inputs:
                job(given)
            times[name].append(1e3 * (time.process_time() - start_s) / len(inputs))
    return {name: float(np.median(taken)) for name, taken in times.items()}


def report(title: str, times: dict[str, float]) -> None:
    fastest_peer = min(taken for name, taken in times.items() if name != "gaitbench")
    each = ", ".join(f"{name} {taken:.2f} ms" for name, taken in times.items())
    print(f"{title}: {fastest_peer / times['gaitbench']:.1f}x ({each})")


def peers(beam, transmission, step, samples=(SAMPLES, SAMPLES)) -> dict[str, Callable]:
    rows, columns = beam.shape
    beam, transmission = beam.astype(np.complex64), transmission.astype(np.complex64)
    config.precision = 32
    padding = 1 / (step * rows), 1 / (step * columns)
    panel = hcipy.make_uniform_grid([columns, rows], [columns, rows])
    sensor = hcipy.make_uniform_grid(samples[::-1], 2 * np.pi * step * np.array(samples[::-1]))
    transform = hcipy.MatrixFourierTransform(panel, sensor, True, True)

    def by_prysm(grey: np.ndarray) -> np.ndarray:
        return fttools.mdft.dft2(beam * transmission.take(grey), padding, samples) / step

    def by_hcipy(grey: np.ndarray) -> np.ndarray:
        return transform.forward(
            hcipy.Field((beam * transmission.take(grey)).ravel(), panel)
        ).shaped

    return {"prysm": by_prysm, "HCIPy": by_hcipy}


def field_errors(jobs: dict[str, Callable], exact: Callable, grey: np.ndarray, step: float) -> None:
    for name, job in jobs.items():
        # prysm centres an even grid on a sample, half a step from where the others do.
        grid = FrequencyGrid(
            np.full(2, -step / 2 * (name == "prysm")), step * np.eye(2), (SAMPLES,) * 2
        )
        expected, field = exact(grid, grey), np.asarray(job(grey))
        if name == "prysm":
            expected *= np.exp(1j * np.pi * grid.frequencies().sum(axis=0))
        error = np.linalg.norm(field - expected) / np.linalg.norm(expected)
        print(f"Field error of {name}: {error:.1e}")


def with_sensor(propagate: Callable, truth, rng) -> Callable:
    """The least that a peer's user must add for an exposure: numpy's shot and read noise."""

    def expose(grey: np.ndarray) -> np.ndarray:
        mean_e = SUITED_ELECTRONS * abs(np.asarray(propagate(grey))) ** 2
        electrons = rng.poisson(mean_e) + rng.normal(0, truth.read_noise_e, mean_e.shape)
        return (electrons / truth.gain_e_per_count).clip(0, 4095).astype(np.uint16)

    return expose


def tiled_job() -> None:
    profile, rng = load_profile("sim-lab", ["sim.noise_seed=0"]), np.random.default_rng(0)
    truth, step = draw_truth(profile), profile.known_optics.frequency_step
    y, x = np.ogrid[: truth.panel_shape[0], : truth.panel_shape[1]]
    stripes = np.cos(2 * np.pi * (0.07 * (x // 128 - 3.5) * x + 0.07 * (y // 256 + 1) * y))
    depths = np.kron(rng.random((3, 48, 64)), np.ones((16, 16)))
    shown = list(np.uint8(100 + 60 * depths * stripes))
    transmission, samples = truth.lcd.transmission(truth.extinction_deg), (960, 1280)
    with open_rig(profile) as rig:
        beam = rig.camera.bench.beam.astype(np.complex64)
        theirs = peers(beam, transmission, step, samples)
        table, padding = transmission.astype(np.complex64), 1 / (step * np.array(beam.shape))
        theirs["prysm's chirp-z"] = lambda grey: fttools.czt.czt2(
            beam * table.take(grey), tuple(padding), samples
        )
        wide = WidePropagator(beam, FrequencyGrid(np.zeros(2), step * np.eye(2), samples))
        ours = {"gaitbench": lambda grey: wide.field(wide.sources(table.take(grey), WHOLE))}
        report("Tiled propagation", milliseconds(ours | theirs, shown))

        def through_the_rig(grey: np.ndarray) -> np.ndarray:
            rig.show_grey(grey)
            return rig.expose(settling_s=settling_s)

        settling_s = truth.settling_s(0.003)
        exposures = {name: with_sensor(job, truth, rng) for name, job in theirs.items()}
        report("Tiled exposure", milliseconds({"gaitbench": through_the_rig, **exposures}, shown))


@threadpool_limits.wrap(limits=1)
def main() -> None:
    standard_job()
    tiled_job()


def standard_job() -> None:
    profile = load_profile("sim", ["sim.noise_seed=0"])
    truth, step, rng = (
        draw_truth(profile),
        profile.known_optics.frequency_step,
        np.random.default_rng(0),
    )
    shown = patterns(truth.dark_level, truth.lit_level)
    transmission = truth.lcd.transmission(truth.extinction_deg)

    with open_rig(profile) as rig:
        beam = rig.camera.bench.beam
        tuned = LowRankPropagator(
            beam, FrequencyGrid(np.zeros(2), step * np.eye(2), (SAMPLES,) * 2)
        )
        theirs = peers(beam, transmission, step)
        panel = Panel(truth)
        reducer, modulation = Reducer(panel, tuned), panel.seen_at(truth.extinction_deg, 0)
        jobs = {"gaitbench": lambda grey: tuned.field(reducer.sources(grey, modulation)), **theirs}

        def exact(grid: FrequencyGrid, grey: np.ndarray) -> np.ndarray:
            plain = FftPropagator(beam, grid)
            return plain.field(plain.sources(transmission[grey], WHOLE))

        field_errors(jobs, exact, shown[0], step)
        report("Propagation", milliseconds(jobs, shown))

        def numpy_noise(mean_e: np.ndarray) -> np.ndarray:
            return rng.poisson(mean_e) + rng.normal(0, truth.read_noise_e, mean_e.shape)

        settling_s = truth.settling_s()

        def through_the_rig(grey: np.ndarray) -> np.ndarray:
            rig.show_grey(grey)
            return rig.expose(settling_s=settling_s)

        rig.rotate_to(truth.extinction_deg)
        left, top = (round(place) - SAMPLES // 2 for place in truth.axis_px)
        rig.set_region(Region(left, top, SAMPLES, SAMPLES))
        exposures = {name: with_sensor(job, truth, rng) for name, job in theirs.items()}
        report("Whole exposure", milliseconds({"gaitbench": through_the_rig, **exposures}, shown))

    means_e = [SUITED_ELECTRONS * abs(jobs["gaitbench"](grey)) ** 2 for grey in shown]
    samplers = {
        "gaitbench": lambda mean_e: noisy_electrons(rng, mean_e, truth.read_noise_e),
        "numpy": numpy_noise,
    }
    report("Noise", milliseconds(samplers, means_e))


if __name__ == "__main__":
    main()
