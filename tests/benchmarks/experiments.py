"""The figures of `direct` and `measure`, on the simulated benches.

python tests/benchmarks/experiments.py direct   # real side walks, with stripes and as published
python tests/benchmarks/experiments.py stills   # parts, outlines, greys, and fixed placement
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import recordings
from measuring import KINDS, judged, pictures

from gaitbench.bench import api

WALKS = [
    ("sim", 10, []),
    ("sim-lab", 10, []),
    ("sim-rough", 3, []),
    ("sim-green", 3, []),
    ("sim-ideal", 2, ["measurement.stripes=false"]),
]
"""A bench, how many seeds of it, each with a walk of its own, and its overrides."""
STILL_SEEDS = 2


def direct(folder):
    walks = recordings.casia_walks("00")
    print("| | Seeds | Area | Order 2 | Order 3 | Within 2 sd |   (median / worst walk)")
    for bench, seeds, overrides in WALKS:
        errors, covered, frames, events = [], [], np.zeros(2), 0
        for seed, walk in enumerate(walks[:: len(walks) // seeds][:seeds]):
            profile = api.load_profile(bench, [f"sim.seed={seed}", *overrides])
            with api.open_rig(profile) as rig:
                api.calibrate(rig, profile)
                out = folder / "walk.run"
                summary = api.capture(walk.path, out, rig, profile, method="direct", force=True)
            run = api.open_run(out)
            errors.append([order.error for order in summary.agreement.orders.values()])
            covered.append([order.within_two_sd for order in summary.agreement.orders.values()])
            frames += summary.agreement.frames, np.isfinite(run.digital()["m00"]).sum()
            events += len(run.setups()) - 1
        cells = [f"{np.median(one):.2%} / {one.max():.2%}" for one in np.transpose(errors)]
        cells.append(" / ".join(f"{share:.0%}" for share in np.mean(covered, axis=0)))
        print(
            f"| {bench} {' '.join(overrides)} | {seeds} | {' | '.join(cells)} |",
            f"({frames[0] / frames[1]:.1%} of frames have values; {events} further set-ups)",
            flush=True,
        )

    spacings = ["7.5 um", "15 um", "30 um", "60 um"]
    for stripes in ("true", "false"):
        varied = api.load_profile("sim", [f"measurement.stripes={stripes}"])
        swept = api.sweep("measurement.h", spacings, walks[0].path, varied)
        print(f"stripes {stripes}:", *swept.points, sep="\n  ")


def stills(folder):
    print("| | Area | Order 2 | Within 2 sd |   (median / worst picture)")
    for bench in ("sim", "sim-lab"):
        results = {}
        for seed in range(STILL_SEEDS):
            profile = api.load_profile(bench, [f"sim.seed={seed}"])
            rng = np.random.default_rng(seed)
            with api.open_rig(profile) as rig:
                for kind, (placement, make, fills) in KINDS.items():
                    shown = pictures(rng, placement, make, fills)
                    for method in ("reference", "direct"):
                        got = api.measure(shown, rig, profile, placement=placement, method=method)
                        results.setdefault((method, kind), []).extend(map(judged, got, shown))
        for (method, kind), rows in sorted(results.items()):
            *errors, covered = np.transpose(rows)
            cells = [f"{np.nanmedian(one):.1%} / {np.nanmax(one):.1%}" for one in errors]
            print(
                f"| {bench}, {method}: {kind} | {' | '.join(cells)} | {covered.mean():.0%} |",
                f"({np.isnan(errors[0]).sum()} missing)",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["direct", "stills"])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAITBENCH_HOME"] = folder
        {"direct": direct, "stills": stills}[parser.parse_args().job](Path(folder))


if __name__ == "__main__":
    main()
