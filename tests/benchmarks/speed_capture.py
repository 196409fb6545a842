"""How fast `capture` runs on `sim`, and whether its memory stays flat.

Frames are PNG files of a synthetic walk, and each is on the disk before the next is stored.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.walk import capture
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.walker import synthetic_walk


class Stopwatch(Listener):
    """Times from the first stored frame to the last, which leaves the set-up aside."""

    def __init__(self):
        self.laps = []

    def frame_stored(self, captured):
        self.laps.append((time.perf_counter(), time.process_time()))

    def frames_per_second(self):
        return (len(self.laps) - 1) / np.subtract(self.laps[-1], self.laps[0])


def write_walk(folder, frames):
    folder.mkdir()
    masks = synthetic_walk(frames=50, height_px=160).masks
    files = [cv2.imencode(".png", mask.astype(np.uint8) * 255)[1].tobytes() for mask in masks]
    for frame in range(frames):
        (folder / f"{frame}.png").write_bytes(files[frame % len(files)])
    return folder


def speed(source, out):
    profile, stopwatch = load_profile("sim"), Stopwatch()
    with threadpool_limits(1), open_rig(profile) as rig:
        capture(source, out, rig, profile, listener=stopwatch)
    return stopwatch.frames_per_second()


def cost_of_command(source, out):
    """Return the peak memory in MB and the CPU seconds of the whole command."""
    command = [Path(sys.executable).with_name("gaitbench"), "capture", source, "--out", out]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=one_thread)
    # The rusage of a child starts from its parent's peak, so ask for the child's own.
    status, peak_kb = Path(f"/proc/{process.pid}/status"), 0
    before = os.times()
    while process.poll() is None:
        fields = status.read_text().partition("VmHWM:")[2].split()
        peak_kb = int(fields[0]) if fields else peak_kb
        time.sleep(0.01)
    if process.returncode:
        sys.exit("The capture failed.")
    after = os.times()
    return peak_kb / 1024, sum(after[2:4]) - sum(before[2:4])


def main(frames=500):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GAITBENCH_HOME"] = str(folder / "home")
        short, long = (write_walk(folder / str(n), n) for n in (frames, 10 * frames))
        by_clock, by_cpu = speed(short, folder / "timed.run")
        print(f"capture: {by_clock:.0f} frames/s by the clock, {by_cpu:.0f} by CPU time")
        print(f"run file: {(folder / 'timed.run').stat().st_size / frames / 1000:.0f} kB a frame")
        if sys.platform != "linux":
            print("memory: measured on Linux only")
            return
        (short_mb, short_s), (long_mb, long_s) = (
            cost_of_command(walk, walk.with_suffix(".run")) for walk in (short, long)
        )
    print(
        f"ten times the frames: {long_mb / short_mb:.2f}x the memory ({short_mb:.0f} "
        f"and {long_mb:.0f} MB), {long_s / short_s:.1f}x the CPU time"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500, help="of the shorter walk")
    main(parser.parse_args().frames)
