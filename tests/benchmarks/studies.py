"""How the jobs on a study scale, in processor time and memory, from 100 runs to 1,000.

The runs are hard links to one run of 10 frames, so the figures are those of a warm disk cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gaitbench.bench import api

SIZES = (100, 1000)
JOBS = ("info", "export --out study.csv", "report --out study.html")


# A child's `ru_maxrss` begins at its parent's, so it reports its own peak.
RUNNER = """
import atexit, re, sys, time
def report():
    peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    print(time.process_time(), int(peak_kb) / 1024, file=sys.stderr)
atexit.register(report)
from gaitbench.bench.cli.main import main
main()
"""


def command(words, folder):
    """Return a command's processor time in seconds, and its peak memory in MB. It needs Linux."""
    arguments = [sys.executable, "-c", RUNNER, *words.split(), "runs"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)
    return tuple(map(float, done.stderr.split()[-2:]))


def filing_seconds(walk, folder, rig, profile):
    """Return what a batch of one walk takes, in which all else is the same for any folder."""
    began_s = time.process_time()
    batch = api.capture_batch([api.ManifestEntry(walk, "new")], folder, rig, profile, resume=True)
    assert batch.error() is None
    return time.process_time() - began_s


def main(scratch):
    profile, walk = api.load_profile("sim"), scratch / "walk.npy"
    np.save(walk, api.synthetic_walk(frames=10).masks)
    np.save(other := scratch / "other.npy", api.synthetic_walk(1, frames=2).masks)
    with api.open_rig(profile) as rig:
        source, labels = api.open_source(walk, fps=25), api.Labels(subject="ann")
        run = api.capture(source, scratch / "one.run", rig, profile, labels=labels).run
        print(f"One run is {run.stat().st_size / 1e6:.1f} MB.")
        for size in SIZES:
            (folder := scratch / str(size) / "runs").mkdir(parents=True)
            for number in range(size):
                os.link(run, folder / f"{number}.run")
            filing_seconds(other, folder, rig, profile)
            planning_s = filing_seconds(other, folder, rig, profile)
            began_s = time.process_time()
            api.label(folder / "new_other.run", view="side")
            listing_s = time.process_time() - began_s
            print(f"{size} runs: a batch is planned in {planning_s:.2f} s; ", end="")
            print(f"a run is labelled and listed in {listing_s:.3f} s.")
    for job in JOBS:
        measured = (command(job, scratch / str(size)) for size in SIZES)
        print(f"{job.split()[0]}: " + "; ".join(f"{s:.1f} s, {mb:.0f} MB" for s, mb in measured))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["GAITBENCH_HOME"] = temporary
        main(Path(temporary))
