"""Whether a capture at 30 frames a second ever takes one frame for another, or misses a fault.

python tests/benchmarks/rate.py mixups   # 10,000 real frames, with patterns late and exposures lost
python tests/benchmarks/rate.py faults   # every fault at five moments
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import recordings
from joblib import Parallel, delayed
from watch import calibrate_into, run_chosen, wrong_but_ok

from gaitbench.bench import api
from gaitbench.config.sim import Fault

RATE = 30
BRIGHT = "sim.laser.optical_density=-0.8"
UNTIMELY = ["timing.late_fraction=0.01", "timing.lost_fraction=0.01", "timing.trigger_jitter=2 ms"]
SLUGGISH = ["lcd.asymmetry=1.5", "lcd.scan=16 ms"]
MOMENTS = ("m00", "nu20", "nu11", "nu02", "nu30", "nu21", "nu12", "nu03")
DISTINCT_SDS = 10
"""Frames that are more alike could be taken for each other by noise alone."""


def real_masks(count):
    masks = []
    for walk in recordings.casia_walks():
        masks += [cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in sorted(walk.path.iterdir())]
        if len(masks) >= count:
            break
    return np.array(masks[:count])


def moments_in_box_of(body, other):
    """What would be reported for `body`, had the LCD shown `other`."""
    stretched = cv2.resize(other.astype(np.float32), body.shape[::-1], interpolation=cv2.INTER_AREA)
    found = cv2.moments(stretched)
    return [found[name] for name in MOMENTS]


def mixups_on(seed, masks, folder):
    """Return each `ok` frame's own moments and its two neighbours', less the measured, in sd."""
    os.environ["GAITBENCH_HOME"] = str(folder)
    faults = [f"sim.{fault}" for fault in UNTIMELY + SLUGGISH]
    profile = api.load_profile("sim", [f"sim.seed={seed}", BRIGHT, *faults])
    source, out = api.source_from_masks(masks, "walks", 25), folder / f"{seed}.run"
    with api.open_rig(profile) as rig:
        summary = api.capture(source, out, rig, profile, rate=RATE)
    rate = summary.agreement.frames / (summary.bench_seconds - summary.setup_seconds)
    events = [event.message for event in summary.events]
    print(f"seed {seed}: {summary.statuses}, {rate:.1f} a second; {events}", flush=True)
    run = api.open_run(out)
    optical, bodies = run.optical(), [run.frame(k).body for k in range(len(masks))]
    values, sds = (np.transpose([optical[name + end] for name in MOMENTS]) for end in ("", "_sd"))
    distances = []
    for k in 1 + np.flatnonzero(optical.status[1:-1] == "ok"):
        shown = bodies[k], bodies[k - 1], bodies[k + 1]
        if all(body is not None for body in shown):
            candidates = [moments_in_box_of(bodies[k], body) for body in shown]
            distances.append((candidates - values[k]) / sds[k])
    out.unlink()
    return distances


def mixups(folder, frames=10_000, seeds=4):
    parts = enumerate(np.split(real_masks(frames), seeds))
    distances = np.vstack(Parallel(-1)(delayed(mixups_on)(*part, folder) for part in parts))
    own, others = distances[:, :1], distances[:, 1:]
    worst = np.abs(own).max(axis=2)
    print(f"{len(own)} ok frames; {np.sum(worst > 5)} over 5 sd off, at most {worst.max():.1f}")
    distinct = np.abs(others - own).max(axis=2) > DISTINCT_SDS
    nearer = np.linalg.norm(others, axis=2) < np.linalg.norm(own, axis=2)
    print(
        f"{distinct.any(axis=1).sum()} differ from a neighbour by {DISTINCT_SDS} sd, and "
        f"{(distinct & nearer).sum()} of those are nearer to its moments than to their own"
    )


class Alarm(api.Listener):
    """Notes the bench's time at a frame, and at the first event after it."""

    def __init__(self, clock, frame):
        self._clock, self._frame, self.struck_s, self.noticed_s = clock, frame, None, None

    def progress(self, what, done, total):
        if done == self._frame + 1 and self.struck_s is None and what.startswith("Measuring"):
            self.struck_s = self._clock.now_s()

    def event(self, event):
        if self.struck_s and not self.noticed_s:
            self.noticed_s = self._clock.now_s()


def strike(fault, frame, home):
    """Return whether the run finished, when the fault was noticed, and its wrong `ok` frames."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAITBENCH_HOME"] = str(shutil.copytree(home, Path(folder, "home")))
        overrides = [BRIGHT, f"sim.fault={fault}", f"sim.fault_at_frame={frame}"]
        profile, out = api.load_profile("sim", overrides), Path(folder, "walk.run")
        source = api.source_from_masks(api.synthetic_walk(frame, frames=60).masks, "walk", 25)
        with api.open_rig(profile) as rig:
            alarm, finished = Alarm(rig.clock, frame), True
            try:
                api.capture(
                    source, out, rig, profile, rate=RATE, listener=alarm, progress=alarm.progress
                )
            except api.BenchError:
                finished = False
        delay_s = (alarm.noticed_s or np.inf) - alarm.struck_s
        return finished, delay_s, wrong_but_ok(api.open_run(out))


def faults(folder):
    calibrate_into(folder, BRIGHT)
    print("| Fault | Finished, of 5 | Noticed within, s | Wrong but ok |")
    for fault in get_args(Fault):
        trials = Parallel(-1)(delayed(strike)(fault, frame, folder) for frame in (0, 7, 15, 16, 29))
        finished, delays_s, wrong = np.transpose(trials)
        print(f"| {fault} | {finished.sum():g} | {delays_s.max():.2f} | {wrong.sum():g} |")


if __name__ == "__main__":
    run_chosen(__doc__, mixups, faults)
