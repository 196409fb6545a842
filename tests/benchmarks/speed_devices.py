"""A walk through the real drivers on the virtual bench: its accuracy, and the software's overhead.

The overhead by the clock needs an idle machine. By CPU time it counts only the work that the bench
waits for, so it holds on a busy one but leaves out every delay in waking up. The walk is the first
CASIA side view in GAITBENCH_DATA, or a synthetic one if that folder is missing.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from pypylon import pylon
from recordings import DATA, casia_walks

from gaitbench.analysis.masks.sources import open_source, source_from_masks
from gaitbench.bench.capture.walk import capture
from gaitbench.calibration.calibrating import calibrate
from gaitbench.config.loading import load_profile
from gaitbench.drivers.cameras.basler import BaslerCamera
from gaitbench.drivers.modulators.screen import ScreenSlm
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.rig import Rig
from gaitbench.sim.basler_virtual import VirtualCamera
from gaitbench.sim.walker import synthetic_walk

SETTLING_S = 0.05
# An LCD that has settled by then. The standard one needs two or three times as long.
QUICK_LCD = ["sim.lcd.delay=10 ms", "sim.lcd.time_constant=6 ms", f"slm.settling={SETTLING_S} s"]
BRIGHT = ["sim.laser.optical_density=-0.8"]


@contextmanager
def virtual_bench(file, overrides):
    command = [Path(sys.executable).with_name("gaitbench"), "emulate", "--out", file, "--json"]
    command += [f"--set={override}" for override in overrides]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield load_profile(file)
        finally:
            server.terminate()


LAYERS = {
    "frame": (Rig, "announce_frame"),
    "show": (ScreenSlm, "show"),
    "light": (VirtualCamera, "expose"),
    "camera": (BaslerCamera, "expose"),
    "readout": (pylon.InstantCamera, "RetrieveResult"),
}


def window_cpu_s(rig):
    threads = Path(f"/proc/{rig.slm._window._process.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e9


@contextmanager
def logging_calls():
    """Yield a list that gains (layer, start, end, CPU time at start, at end) for each call."""
    log = []

    def logged(layer, method):
        def call(*arguments, **options):
            start, cpu_start = time.perf_counter(), time.process_time()
            result = method(*arguments, **options)
            log.append((layer, start, time.perf_counter(), cpu_start, time.process_time()))
            return result

        return call

    with ExitStack() as stack:
        for layer, (owner, name) in LAYERS.items():
            stack.enter_context(patch.object(owner, name, logged(layer, getattr(owner, name))))
        yield log


def print_overhead(log, exposure_s, window_s):
    """Compare the time from the first frame to the last exposure with what the hardware needs."""
    layers = [layer for layer, *_ in log]
    log = log[layers.index("frame") : len(log) - layers[::-1].index("light")]
    calls, seconds, cpu_s, exposed_cpu = Counter(), Counter(), Counter(), None
    for layer, start, end, cpu_start, cpu_end in log:
        calls[layer] += 1
        seconds[layer] += end - start
        cpu_s[layer] += cpu_end - cpu_start
        if layer == "light":
            exposed_cpu = cpu_end
        elif layer == "show" and exposed_cpu:
            cpu_s["between"] += cpu_start - exposed_cpu
            exposed_cpu = None
    exposures = calls["light"]
    hardware_s = calls["show"] * SETTLING_S + exposures * exposure_s + seconds["readout"]
    # Rendering the light stands in for nature, so it counts on neither side.
    rendering_s = seconds["light"] - seconds["camera"] - exposures * exposure_s
    added_s = log[-1][2] - log[0][1] - rendering_s - hardware_s
    parts_s = {
        "screen": cpu_s["show"] + window_s * calls["show"] / layers.count("show"),
        "camera": cpu_s["camera"] - cpu_s["readout"],
        "between an exposure and the next pattern": cpu_s["between"],
    }
    print(
        f"software overhead: {added_s / hardware_s:.1%} by the clock at a load of "
        f"{os.getloadavg()[0]:.1f}, {sum(parts_s.values()) / hardware_s:.1%} by CPU time\n"
        f"each of {exposures} exposures: hardware {hardware_s / exposures * 1e3:.0f} ms; CPU for "
        + ", ".join(f"{name} {s / exposures * 1e3:.1f} ms" for name, s in parts_s.items())
    )


def print_frame_cost(log, window_s, frames):
    """At a rate there is no wait to hide work in, so all of it counts, on every thread."""
    layers = [layer for layer, *_ in log]
    log = log[layers.index("frame") : len(log) - layers[::-1].index("light")]
    calls, cpu_s = Counter(), Counter()
    for layer, _, _, cpu_start, cpu_end in log:
        calls[layer] += 1
        cpu_s[layer] += cpu_end - cpu_start
    parts_s = {
        "screen": cpu_s["show"] + window_s * calls["show"] / layers.count("show"),
        "camera": cpu_s["camera"],
        "masks, estimate and store": log[-1][4] - log[0][3] - cpu_s["light"] - cpu_s["show"],
    }
    print(
        f"{frames} frames in {calls['light']} exposures; CPU time for each frame: "
        f"{sum(parts_s.values()) / frames * 1e3:.1f} ms, of which "
        + ", ".join(f"{name} {s / frames * 1e3:.1f}" for name, s in parts_s.items())
        + f"; {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB at most"
    )


def measure(name, profile, source, folder, rate, *, timed=False):
    with open_rig(profile) as rig, ExitStack() as stack:
        outcome = calibrate(rig, profile)
        if timed:
            log, window_before_s = stack.enter_context(logging_calls()), window_cpu_s(rig)
        summary = capture(source, folder / f"{name}.run", rig, profile, rate=rate)
        if timed and rate:
            print_frame_cost(log, window_cpu_s(rig) - window_before_s, len(source))
        elif timed:
            print_overhead(log, rig.exposure_s, window_cpu_s(rig) - window_before_s)
    found = summary.agreement
    print(
        f"{name}: area {found.area.error:.2%}, order 2 {found.order2.error:.2%}, order 3 "
        f"{found.order3.error:.2%}, hu5 rank {found.hu5_rank_correlation:.3f}; {summary.statuses}; "
        f"{found.frames / (summary.bench_seconds - summary.setup_seconds):.1f} frames a second; "
        f"calibrated in {outcome.bench_seconds:.0f} s",
        flush=True,
    )


def main(seed=0, accuracy=False, rate=None):
    if DATA.is_dir():
        source = open_source(casia_walks("00")[0].path)
    else:
        source = source_from_masks(synthetic_walk(frames=75).masks, "synthetic", 25.0)
    overrides = [f"sim.seed={seed}", *(BRIGHT if rate else [] if accuracy else QUICK_LCD)]
    print(f"{source.name}, {len(source)} frames, seed {seed}; nothing here is real hardware")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GAITBENCH_HOME"] = str(folder / "home")
        measure("sim", load_profile("sim", overrides), source, folder, rate)
        with virtual_bench(folder / "virtual.yaml", overrides) as profile:
            measure("virtual bench", profile, source, folder, rate, timed=not accuracy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--accuracy", action="store_true", help="use the standard LCD, and time nothing"
    )
    parser.add_argument("--rate", type=float, help="capture at this rate, with more light")
    main(**vars(parser.parse_args()))
