"""A walk through the real drivers on the virtual bench: its accuracy, and the software's overhead.

Both take the real clock, so run this on an idle machine. The walk is the first CASIA side view in
GAITBENCH_DATA, or a synthetic one if that folder is missing.
"""

import argparse
import os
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

from gaitbench.bench.capture.calibrating import calibrate
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.walks.sources import open_source, source_from_masks
from gaitbench.config.loading import load_profile
from gaitbench.drivers.basler import BaslerCamera
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.rig import Rig
from gaitbench.drivers.screen import ScreenSlm
from gaitbench.sim.basler_virtual import VirtualCamera
from gaitbench.sim.walker import synthetic_walk

SETTLING_S = 0.05
# An LCD that has settled by then. The standard one needs two or three times as long.
QUICK_LCD = ["sim.lcd.delay=10 ms", "sim.lcd.time_constant=6 ms", f"slm.settling={SETTLING_S} s"]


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


@contextmanager
def stopwatches():
    """Add up the time spent in each layer, from the first frame to the last exposure."""
    seconds, calls, span = Counter(), Counter(), []

    def timed(owner, name):
        method = getattr(owner, name)

        def call(*arguments, **options):
            start = time.perf_counter()
            result = method(*arguments, **options)
            if owner is Rig and not span:
                span[:] = start, start, Counter(), Counter()
            elif span and owner is not Rig:
                seconds[owner] += time.perf_counter() - start
                calls[owner] += 1
                if owner is VirtualCamera:
                    span[1:] = time.perf_counter(), seconds.copy(), calls.copy()
            return result

        return patch.object(owner, name, call)

    with ExitStack() as stack:
        stack.enter_context(timed(Rig, "announce_frame"))
        stack.enter_context(timed(ScreenSlm, "show"))
        stack.enter_context(timed(VirtualCamera, "expose"))
        stack.enter_context(timed(BaslerCamera, "expose"))
        stack.enter_context(timed(pylon.InstantCamera, "RetrieveResult"))
        yield span


def print_overhead(span, exposure_s):
    start, end, seconds, calls = span
    exposures = calls[VirtualCamera]
    readout_s = seconds[pylon.InstantCamera]
    hardware_s = calls[ScreenSlm] * SETTLING_S + exposures * exposure_s + readout_s
    # Rendering the light stands in for nature, so it counts on neither side.
    rendering_s = seconds[VirtualCamera] - seconds[BaslerCamera] - exposures * exposure_s
    added_s = end - start - rendering_s - hardware_s
    parts = {"screen": seconds[ScreenSlm], "camera": seconds[BaslerCamera] - readout_s}
    parts["the rest"] = added_s - sum(parts.values())
    print(
        f"software overhead: {added_s / hardware_s:.1%} (aim: 5%) of the hardware's "
        f"{hardware_s / exposures * 1e3:.1f} ms an exposure, over {exposures} exposures; "
        + ", ".join(f"{name} {s / exposures * 1e3:.2f} ms" for name, s in parts.items())
    )


def measure(name, profile, source, folder, *, timed=False):
    with open_rig(profile) as rig, ExitStack() as stack:
        outcome = calibrate(rig, profile)
        span = stack.enter_context(stopwatches()) if timed else None
        summary = capture(source, folder / f"{name}.run", rig, profile)
    found = summary.agreement
    print(
        f"{name}: area {found.area.error:.2%}, order 2 {found.order2.error:.2%}, order 3 "
        f"{found.order3.error:.2%}, hu5 rank {found.hu5_rank_correlation:.3f}; {summary.statuses}; "
        f"calibrated in {outcome.bench_seconds:.0f} s",
        flush=True,
    )
    if timed:
        print_overhead(span, rig.exposure_s)


def main(seed=0, accuracy=False):
    if DATA.is_dir():
        source = open_source(casia_walks("00")[0].path)
    else:
        source = source_from_masks(synthetic_walk(frames=75).masks, "synthetic", 25.0)
    overrides = [f"sim.seed={seed}", *([] if accuracy else QUICK_LCD)]
    print(f"{source.name}, {len(source)} frames, seed {seed}; nothing here is real hardware")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GAITBENCH_HOME"] = str(folder / "home")
        measure("sim", load_profile("sim", overrides), source, folder)
        with virtual_bench(folder / "virtual.yaml", overrides) as profile:
            measure("virtual bench", profile, source, folder, timed=not accuracy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--accuracy", action="store_true", help="use the standard LCD, and time nothing"
    )
    main(**vars(parser.parse_args()))
