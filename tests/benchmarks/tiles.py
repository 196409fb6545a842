"""The `tiles` method on real walks: its errors and rates, and whether a fault gets past it.

python tests/benchmarks/tiles.py accuracy --bench lab   # --help lists the benches
python tests/benchmarks/tiles.py mixups                 # 10,000 frames on a troubled bench
python tests/benchmarks/tiles.py faults                 # every fault, from slight to gross
"""

import argparse
import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import recordings
from joblib import Parallel, delayed
from measuring import Parts, open_bench
from second_lcos import open_phase_bench

from gaitbench.bench import api

SLID = "sim.camera.offset_y_px=-330"
SIMULATED = {
    "lab": ("sim-lab", [SLID]),
    "lab-centred": ("sim-lab", []),
    "lab-doubled": ("sim-lab", [SLID, "sim.flaw_scale=2"]),
    "lab-dim": ("sim-lab", [SLID, "sim.laser.optical_density=0"]),
    "sim": ("sim", ["sim.laser.optical_density=-0.8"]),
    "lcos": ("sim-lcos", []),
}
INDEPENDENT = "second", "second-lcos"
MODES = {"max": 25, 30: 20, None: 24}
"""Each rate, and for about how many patterns it is run."""
ORDERS = ["m00"], ["nu20", "nu11", "nu02"], ["nu30", "nu21", "nu12", "nu03"]
COLUMNS = [name for order in ORDERS for name in order]
TROUBLES = [
    "sim.timing.late_fraction=0.03",
    "sim.timing.lost_fraction=0.03",
    "sim.knocks.per_minute=12",
]
FAULTS = [
    ["sim.fault=slm-frozen"],
    ["sim.fault=laser-off"],
    *(["sim.fault=polarizer-slipped", f"sim.slip={size} deg"] for size in (0.3, 1, 3)),
    *(["sim.fault=camera-bumped", f"sim.bump_px={size}"] for size in (1, 4, 13)),
    *(["sim.fault=table-knocked", f"sim.knocks.size_px={size}"] for size in (0.5, 1, 2)),
    ["sim.fault=room-light-switched"],
]


def real_masks(count, seed, every=1):
    """Successive frames of side walks, which start with another walker for each seed."""
    walks = recordings.casia_walks("00")
    walks = [walks[(5 * seed + 7 * k) % len(walks)] for k in range(len(walks))]
    files = [file for walk in walks for file in sorted(walk.path.iterdir())[::every]]
    return np.array([cv2.imread(files[k % len(files)], 0) for k in range(count)])


def opened(bench, seed, later_s=0, overrides=()):
    """Return a rig and its profile, that long after the bench was aligned."""
    if bench == "second":
        profile = api.load_profile("hardware")
        return open_bench(Parts(seed, optical_density=2.8), profile, later_s)[0], profile
    if bench == "second-lcos":
        rig, profile, *_ = open_phase_bench(seed)
        rig.clock.sleep(later_s)
        return rig, profile
    name, own = SIMULATED[bench]
    settings = [f"sim.seed={seed}", f"sim.elapsed={later_s} s", *own, *overrides]
    profile = api.load_profile(name, settings)
    return api.open_rig(profile), profile


def calibrated(bench, seed, home):
    folder = Path(home, f"{bench}-{seed}")
    os.environ["GAITBENCH_HOME"], is_new = str(folder), not folder.exists()
    rig, profile = opened(bench, seed)
    if is_new:  # One that a capture made for itself would not be stored under overrides.
        api.calibrate(rig, profile)
    calibration = api.apply_calibration(rig, profile)
    if calibration.entry("tiles") is None:
        calibration = api.calibrate(rig, profile, ["tiles"]).calibration
    return calibration


def capture(rig, profile, masks, rate):
    """Return the summary, each frame's misses and sds against OpenCV, and the slots that showed it.

    The summary is None if the bench failed for good.
    """
    source = api.source_from_masks(masks, "walks", 25)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "walks.run")
        try:
            summary = api.capture(source, out, rig, profile, method="tiles", rate=rate)
        except api.BenchError:
            summary = None
        run = api.open_run(out)
        optical = run.optical()
        frames = np.flatnonzero(np.isfinite(optical["m00"]))
        known = [cv2.moments(run.window(int(k)).astype(np.uint8), True) for k in frames]
        known = np.reshape([[row[name] for name in COLUMNS] for row in known], (-1, len(COLUMNS)))
        values, sds = (
            np.transpose([optical[name + end][frames] for name in COLUMNS]) for end in ("", "_sd")
        )
        groups = {result.group for result in run.results()} - {None}
        contents = [run.group(number)[0] for number in sorted(groups)]
        slots = {f: s for one in contents for f, s in zip(one.frames, one.slots, strict=False)}
        found = {
            "known": known,
            "misses": values - known,
            "sds": sds,
            "slots": [slots[frame] for frame in frames],
            "kilobytes": out.stat().st_size / 1e3 / max(len(frames), 1),
        }
    return summary, found


def by_order(values):
    return np.split(values, np.cumsum([len(order) for order in ORDERS[:-1]]), axis=-1)


def figures_of(bench, seed, home):
    calibration = calibrated(bench, seed, home)
    tiles = int(calibration.entry("tiles").readings[0].value)
    print(f"seed {seed}: {calibration.entry('tiles').summary}", flush=True)
    rows = {}
    for rate, patterns in MODES.items():
        per_pattern = {"max": tiles - 1, 30: min(6, tiles - 1), None: 1}[rate]
        masks = real_masks(patterns * per_pattern, seed, every=1 if rate else 7)
        summary, found = capture(*opened(bench, seed, 300 + 60 * (seed % 10)), masks, rate)
        covered = abs(found["misses"]) <= 2 * found["sds"]
        by_slot = defaultdict(list)
        for slots, row in zip(found["slots"], covered, strict=True):
            by_slot[slots].append(row)
        pairs = zip(by_order(found["misses"]), by_order(found["known"]), strict=True)
        rows[rate] = {
            "rate": len(covered) / (summary.bench_seconds - summary.setup_seconds),
            "errors": [100 * np.linalg.norm(miss) / np.linalg.norm(known) for miss, known in pairs],
            "covered": [100 * order.mean() for order in by_order(covered)],
            "by tile": [100 * np.mean(rows) for rows in by_slot.values()],
            "lost": len(masks) - len(covered),
            "kilobytes": found["kilobytes"],
            "good": summary.verdict.level == "good",
        }
        print(
            f"  rate {rate}: {rows[rate]['rate']:.1f} a second,",
            *(np.round(rows[rate][key], 2).tolist() for key in ("errors", "covered")),
            *(event.message for event in summary.events),
            flush=True,
        )
    return rows, sum(entry.bench_seconds for entry in calibration.entries)


def accuracy(given):
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    results = Parallel(given.jobs)(delayed(figures_of)(given.bench, s, given.home) for s in seeds)
    print(f"{len(results)} benches calibrated, in at most {max(s for _, s in results):.0f} s")
    print("| Rate | Frames a second | Median errors, % | Worst | Within 2 sd, % |")
    for rate in MODES:
        of = {key: [rows[rate][key] for rows, _ in results] for key in results[0][0][rate]}
        median, worst = (np.round(f(of["errors"], axis=0), 2) for f in (np.median, np.max))
        by_tile = np.percentile(np.concatenate(of["by tile"]), [5, 95]).round()
        print(
            f"| {rate} | {np.median(of['rate']):.1f} (least {min(of['rate']):.1f}) | {median} |",
            f"{worst} | {np.mean(of['covered'], axis=0).round()} |",
            f"nine tiles in ten cover {by_tile}%;" if rate == "max" else "",
            f"{sum(of['good'])} good; {sum(of['lost'])} frames without values;",
            f"{np.median(of['kilobytes']):.0f} kB a frame",
        )


def mixups(given, frames=2500):
    """A frame that held another's moments would be far more than 6 sd off."""
    worst, coverage = [], []
    for seed in range(given.first_seed, given.first_seed + 4):
        calibrated(given.bench, seed, given.home)
        troubled = opened(given.bench, seed, 300, TROUBLES)
        summary, found = capture(*troubled, real_masks(frames, seed), "max")
        in_sds = abs(found["misses"] / found["sds"])
        worst += list(in_sds.max(axis=1))
        slots = np.array([slots[0] for slots in found["slots"]])
        coverage += [100 * np.mean(in_sds[slots == slot] <= 2) for slot in np.unique(slots)]
        rate = len(in_sds) / (summary.bench_seconds - summary.setup_seconds)
        events = [event.message for event in summary.events]
        print(f"seed {seed}: {rate:.0f} a second, {summary.verdict.level}; {events}", flush=True)
    over = np.sum(np.greater(worst, 5))
    print(f"{len(worst)} frames with values; {over} over 5 sd off, at most {max(worst):.1f}")
    print(f"Each tile's error bars cover {min(coverage):.0f} to {max(coverage):.0f}%")


def faults(given):
    calibrated(given.bench, given.first_seed, given.home)
    kept = Path(os.environ["GAITBENCH_HOME"])
    print("| Fault | Rate | Frames with values | Worst, in sd | First event |")
    for fault in FAULTS:
        for rate, frames in (30, 40), (None, 12):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["GAITBENCH_HOME"] = str(shutil.copytree(kept, Path(folder, "home")))
                struck = opened(
                    given.bench,
                    given.first_seed,
                    300,
                    [*fault, f"sim.fault_at_frame={frames // 2}"],
                )
                summary, found = capture(*struck, real_masks(frames, 0, every=3), rate)
            worst = np.max(abs(found["misses"] / found["sds"]), initial=0)
            events = [event.message for event in summary.events] if summary else ["It stopped."]
            kept_frames = f"{len(found['sds'])} of {frames}"
            print(f"| {fault} | {rate} | {kept_frames} | {worst:.1f} | {events[:1]} |", flush=True)


def main():
    parts = {part.__name__: part for part in (accuracy, mixups, faults)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--bench", choices=[*SIMULATED, *INDEPENDENT], default="lab")
    parser.add_argument("--first-seed", type=int, default=10, help="0 to 9 served to tune it")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--home", help="a folder that keeps the calibrations for another time")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        given.home = given.home or home
        parts[given.part](given)


if __name__ == "__main__":
    main()
