"""Whether a capture on `sim` notices faults, raises false alarms, and lasts a night.

python tests/benchmarks/monitoring.py faults    # every fault at ten moments
python tests/benchmarks/monitoring.py healthy   # 3,000 frames with no fault
python tests/benchmarks/monitoring.py knocks    # 1,000 frames, with six knocks a minute
python tests/benchmarks/monitoring.py night     # a batch over eight hours of the virtual clock
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
import recordings
from joblib import Parallel, delayed

from gaitbench.bench import api
from gaitbench.config.sim import Fault

MOMENTS = (0, 1, 4, 7, 8, 11, 15, 16, 20, 23)
FRAMES = 24
WRONG_SDS = 7


def calibrate_into(home, *overrides):
    os.environ["GAITBENCH_HOME"] = str(home)
    profile = api.load_profile("sim", overrides)
    with api.open_rig(profile) as rig:
        api.calibrate(rig, profile)


def wrong_but_ok(run):
    optical, digital = run.tables()
    off = np.abs(optical.values - digital.values) > WRONG_SDS * optical.sd
    return int(np.sum(off[:, :17].any(axis=1) & (optical.status == "ok")))


def strike(fault, frame, home):
    """Return whether the run finished, how many frames it went on, and its wrong `ok` frames."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAITBENCH_HOME"] = str(shutil.copytree(home, Path(folder, "home")))
        profile = api.load_profile("sim", [f"sim.fault={fault}", f"sim.fault_at_frame={frame}"])
        source = api.source_from_masks(api.synthetic_walk(frame, frames=FRAMES).masks, "walk", 25)
        out = Path(folder, "walk.run")
        try:
            with api.open_rig(profile) as rig:
                api.capture(source, out, rig, profile)
        except api.BenchError:
            run = api.open_run(out)
            return False, run.stored_frames - frame, wrong_but_ok(run)
        return True, 0, wrong_but_ok(api.open_run(out))


def faults(folder):
    calibrate_into(folder)
    print("| Fault | Finished | Stopped | Frames taken after it, at most | Wrong but ok |")
    for fault in get_args(Fault):
        trials = Parallel(-1)(delayed(strike)(fault, frame, folder) for frame in MOMENTS)
        finished, later, wrong = np.transpose(trials)
        cells = fault, finished.sum(), len(trials) - finished.sum(), later.max(), wrong.sum()
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def errors(summary):
    return np.array([order.error for order in summary.agreement.orders.values()])


def healthy(folder, frames=3000):
    calibrate_into(folder)
    masks = [mask for seed in range(10) for mask in api.synthetic_walk(seed, frames=50).masks]
    masks = [np.pad(mask, [(0, 400 - n) for n in mask.shape]) for mask in masks]
    source = api.source_from_masks(masks * (frames // len(masks)), "walks", 25)
    profile = api.load_profile("sim")
    with api.open_rig(profile) as rig:
        summary = api.capture(source, folder / "long.run", rig, profile)
        hours = rig.clock.now_s() / 3600
    print(f"{summary.statuses} in {hours:.1f} h of bench time; errors {100 * errors(summary)} %")
    print(f"{summary.exposures / (2 * summary.frames) - 1:.1%} more exposures than the frames' own")
    print(f"{len(summary.events)} events: {[event.message for event in summary.events]}")
    print(f"{wrong_but_ok(api.open_run(summary.run))} frames wrong but ok")


def knocks(folder, frames=500):
    os.environ["GAITBENCH_HOME"] = str(folder)
    masks = api.synthetic_walk(frames=50, treadmill=True).masks
    source = api.source_from_masks(masks[np.arange(frames) % len(masks)], "walk", 25)
    for seed in range(2):
        with api.open_rig(quiet := api.load_profile("sim-lab", [f"sim.seed={seed}"])) as rig:
            api.apply_calibration(rig, quiet)
        profile = api.load_profile("sim-lab", [f"sim.seed={seed}", "sim.knocks.per_minute=6"])
        with api.open_rig(profile) as rig:
            summary = api.capture(source, folder / f"{seed}.run", rig, profile)
        optical, digital = api.open_run(summary.run).tables()
        worst = np.nanmax(abs(optical["m00"] - digital["m00"]) / optical["m00_sd"])
        print(
            f"{summary.statuses} in {summary.bench_seconds:.0f} s, {summary.exposures} exposures;",
            f"the worst area is {worst:.1f} sd off; {[event.message for event in summary.events]}",
        )


class Waiter(api.Listener):
    """Spreads a batch out by letting time pass before each walk's first frame."""

    def __init__(self, clock, seconds):
        self._clock, self._seconds = clock, seconds

    def run_started(self, path, header):
        self._clock.sleep(self._seconds)


def night(folder, hours=8):
    calibrate_into(folder)
    walks, profile = recordings.casia_walks("00")[::6], api.load_profile("sim")
    with api.open_rig(profile) as rig:
        for round_ in range(4):
            waiter = Waiter(rig.clock, hours * 3600 / (4 * len(walks)))
            batch = api.capture_batch(walks, folder / str(round_), rig, profile, listener=waiter)
            summaries = [walk.summary for walk in batch.walks]
            medians = " / ".join(f"{e:.2%}" for e in np.median([*map(errors, summaries)], axis=0))
            recalibrations = sum(summary.calibration_exposures > 0 for summary in summaries)
            print(
                f"by {rig.clock.now_s() / 3600:.1f} h: {medians}; {recalibrations} recalibrations"
            )


def run_chosen(description, *choices):
    parts = {part.__name__: part for part in choices}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[parser.parse_args().part](Path(folder))


if __name__ == "__main__":
    run_chosen(__doc__, faults, healthy, knocks, night)
