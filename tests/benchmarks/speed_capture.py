"""How fast `capture` runs on `sim`, and whether its memory stays flat.

Frames are PNG files of a synthetic walk, and each is on the disk before the next is stored.
With --against, whole commands are timed in turn with another installation's `gaitbench`.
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

from gaitbench.bench import api


class Stopwatch(api.Listener):
    """Times from the first stored frame to the last, which leaves the set-up aside."""

    def __init__(self):
        self.laps = []

    def frame_stored(self, captured):
        self.laps.append((time.perf_counter(), time.process_time()))

    def frames_per_second(self):
        return (len(self.laps) - 1) / np.subtract(self.laps[-1], self.laps[0])


def write_walk(folder, frames):
    folder.mkdir()
    masks = api.synthetic_walk(frames=50, height_px=160).masks
    files = [cv2.imencode(".png", mask.astype(np.uint8) * 255)[1].tobytes() for mask in masks]
    for frame in range(frames):
        (folder / f"{frame}.png").write_bytes(files[frame % len(files)])
    return folder


def speed(source, out):
    profile, stopwatch = api.load_profile("sim"), Stopwatch()
    with threadpool_limits(1), api.open_rig(profile) as rig:
        api.capture(source, out, rig, profile, listener=stopwatch)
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


def against(other, rounds=2):
    """Print the least processor time of each job, for the other installation and for this one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        short, long = (write_walk(folder / str(n), n) for n in (10, 310))

        def cpu_s(home, *command):
            before, env = os.times(), os.environ | {"GAITBENCH_HOME": str(folder / home)}
            subprocess.run(command, check=True, capture_output=True, env=env)
            return sum(os.times()[2:4]) - sum(before[2:4])

        both = {"other": other, "this": Path(sys.executable).with_name("gaitbench")}
        jobs = [["measure", short / "0.png"]]
        jobs += [["capture", walk, "--out", folder / "a.run"] for walk in (short, long)]
        for home, program in both.items():
            cpu_s(home, program, "calibrate")
        times = np.empty((rounds, len(jobs), len(both)))
        for round_, job, which in np.ndindex(times.shape):
            home, program = list(both.items())[which]
            times[round_, job, which] = cpu_s(home, program, *jobs[job])
            (folder / "a.run").unlink(missing_ok=True)
    one, ten, many = times.min(axis=0)
    rows = {"measure, s": one, "10 frames, s": ten, "each further frame, ms": (many - ten) / 0.3}
    for name, (theirs, ours) in rows.items():
        print(f"{name}: {ours:.2f} against {theirs:.2f}, {ours / theirs:.2f}x")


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
    parser.add_argument("--against", metavar="PROGRAM", help="another `gaitbench`")
    given = parser.parse_args()
    against(given.against) if given.against else main(given.frames)
