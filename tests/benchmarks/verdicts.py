"""Whether the verdict `good` can be trusted, and whether healthy runs get it.

python tests/benchmarks/verdicts.py spoilt    # stale calibrations, short settling, clipped black
python tests/benchmarks/verdicts.py healthy   # 100 short runs
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import recordings

from gaitbench.bench import api

HEALTHY_BENCHES = (("sim", 0), ("sim", 1), ("sim", 2), ("sim-lab", 0))
SPOILT_SEEDS = (0, 1)
SPOILT_FRAMES = 40


def measure(source, out, bench, overrides):
    profile = api.load_profile(bench, overrides)
    with api.open_rig(profile) as rig:
        return api.capture(source, out, rig, profile, force=True)


def coverage(summary):
    return np.array([order.within_two_sd for order in summary.agreement.orders.values()])


def synthetic(number, frames):
    return api.source_from_masks(api.synthetic_walk(number, frames=frames).masks, "walk", 25)


def spoilers(truth):
    """Yield a name, the overrides, and whether the calibration is from before them."""
    for turn_deg in (0.1, 0.5):
        turned = f"sim.camera.rotation={truth.rotation_deg + turn_deg} deg"
        yield f"camera turned by {turn_deg}°", turned, True
    for times in (1.4, 2):
        slower = f"sim.lcd.time_constant={times * truth.time_constant_s} s"
        yield f"LCD {times} times as slow", slower, True
    for settling_ms in (45, 60):
        yield f"settling of {settling_ms} ms", f"slm.settling={settling_ms} ms", True
    yield "black level falls to 0", "sim.camera.black_level_counts=0", True
    yield "calibrated at black level 0", "sim.camera.black_level_counts=0", False


def spoilt(out):
    falsely_good = 0
    for seed in SPOILT_SEEDS:
        drawn = [f"sim.seed={seed}"]
        truth = api.draw_truth(api.load_profile("sim", drawn))
        measure(synthetic(0, 1), out, "sim", drawn)  # It calibrates.
        for number, (name, override, is_stale) in enumerate(spoilers(truth)):
            overrides = [*drawn, override, f"sim.noise_seed={number}"]
            # A simulated bench that changes gets a new serial number, as no real one does.
            serial = truth.serial if is_stale else api.Truth.serial
            try:
                with mock.patch.object(api.Truth, "serial", serial):
                    summary = measure(synthetic(number, SPOILT_FRAMES), out, "sim", overrides)
            except api.BenchError as failure:
                print(f"seed {seed}, {name}: stopped: {failure}", flush=True)
                continue
            level, mended = (
                summary.verdict.level,
                ", recalibrated" * bool(summary.calibration_exposures),
            )
            falsely_good += level == "good" and coverage(summary).min() < 0.7
            within = " / ".join(f"{share:.0%}" for share in coverage(summary))
            print(f"seed {seed}, {name}: {level}{mended}; within 2 sd {within}", flush=True)
    print(f"{falsely_good} good runs have under 70% within 2 sd in some order")


def healthy(out, runs=100):
    """Half are synthetic, and half the middles of real side views; 10 to 40 frames each."""
    random, real = np.random.default_rng(0), recordings.casia_walks("00")
    levels, coverages, mended = Counter(), [], 0
    for number in range(runs):
        (bench, seed), frames = HEALTHY_BENCHES[number // 2 % 4], int(random.integers(10, 41))
        source = synthetic(number, frames)
        if number % 2:
            whole = api.open_source(real[number // 2 % len(real)].path)
            middle = range(len(whole))[max(len(whole) - frames, 0) // 2 :][:frames]
            masks = [frame.mask for frame in whole.frames(middle) if frame.mask is not None]
            source = api.source_from_masks(masks, whole.name, 25)
        later = f"sim.elapsed={0 if number < 8 else random.integers(120)} min"
        summary = measure(
            source, out, bench, [f"sim.seed={seed}", f"sim.noise_seed={number}", later]
        )
        levels[summary.verdict.level] += 1
        coverages.append(coverage(summary))
        mended += number >= 8 and bool(summary.events)
        if summary.verdict.level != "good" or (number >= 8 and summary.events):
            told = " ".join([summary.verdict.text, *map(str, summary.events)])
            print(f"{number}, {bench} {seed}, {later}, {frames} frames: {told}", flush=True)
    print(f"{dict(levels)}; {mended} were mended on the way")
    print(f"within 2 sd: mean {np.mean(coverages, 0).round(3)}, least {np.min(coverages, 0)}")


def main():
    parts = {part.__name__: part for part in (spoilt, healthy)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--home", help="keep the calibrations in this folder")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAITBENCH_HOME"] = asked.home or folder
        parts[asked.part](Path(folder, "walk.run"))


if __name__ == "__main__":
    main()
