"""How well `capture` agrees with OpenCV on real walks, on the simulated benches.

python tests/benchmarks/accuracy.py standard   # `sim`: 60 side walks, and other views
python tests/benchmarks/accuracy.py benches    # the other benches, and the `direct` method
python tests/benchmarks/accuracy.py seeds      # 50 benches, each calibrated for one walk
"""

import argparse
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import recordings
from joblib import Parallel, delayed

from gaitbench.bench import api


@dataclass(frozen=True)
class Case:
    label: str
    bench: str = "sim"
    view: str = "00"
    walks: int = 15
    seeds: int = 5
    region: str = "body"
    method: str = "reference"
    repeats: int = 1


GROUPS = {
    "standard": [
        Case("side", walks=60),
        Case("side, lower body", walks=60, region="lower"),
        Case("oblique", view="45"),
        Case("frontal", view="90"),
    ],
    "benches": [
        Case("sim-rough", "sim-rough"),
        Case("sim-green", "sim-green"),
        Case("sim, 8 repeats", repeats=8),
        Case("direct, sim-ideal", "sim-ideal", method="direct"),
        Case("direct, sim", method="direct"),
    ],
    "seeds": [Case("50 seeds", walks=50, seeds=50)],
}


def measure_walk(rig, profile, walk, **options):
    """Return the errors by order, the rank correlation of hu5, and what error bars cover."""
    with tempfile.TemporaryDirectory() as folder:
        summary = api.capture(walk.path, Path(folder, "walk.run"), rig, profile, **options)
        optical, digital = api.open_run(summary.run).tables()
    agreed, measured = summary.agreement, np.isfinite(optical.values)
    covered = np.abs(optical.values - digital.values) <= 2 * optical.sd
    return {
        "figures": [*(o.error for o in agreed.orders.values()), agreed.hu5_rank_correlation],
        "counts": [covered.sum(), measured.sum(), agreed.frames, np.isfinite(digital["m00"]).sum()],
        "mends": len(summary.events),
    }


def measure_seed(case, seed, walks, home):
    os.environ["GAITBENCH_HOME"] = home
    profile = api.load_profile(case.bench, [f"sim.seed={seed}"])
    options = {"region": case.region, "method": case.method, "repeats": case.repeats}
    with api.open_rig(profile) as rig:
        return [measure_walk(rig, profile, walk, **options) for walk in walks]


def report(case, home):
    walks = recordings.casia_walks(case.view)
    walks = walks[:: len(walks) // case.walks][: case.walks]
    by_seed = Parallel(-1)(
        delayed(measure_seed)(case, seed, walks[seed :: case.seeds], home)
        for seed in range(case.seeds)
    )
    results = [result for results in by_seed for result in results]
    figures = np.array([result["figures"] for result in results])
    covered, values, measured, frames = np.sum([result["counts"] for result in results], axis=0)
    cells = [f"{np.median(e):.2%} / {np.percentile(e, 95):.2%}" for e in figures.T[:3]]
    cells.append(f"{np.median(figures[:, 3]):.3f} / {np.percentile(figures[:, 3], 5):.3f}")
    print(
        f"| {case.label} | {len(results)} | {' | '.join(cells)} | {covered / values:.1%} |",
        f"({measured / frames:.1%} of frames have values; worst order 3 {figures[:, 2].max():.1%};",
        f"{sum(result['mends'] for result in results)} events)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("group", choices=GROUPS, nargs="?", default="standard")
    print("The median walk / what 95% of walks reach")
    print("| | Walks | Area | Order 2 | Order 3 | Rank correlation of hu5 | Within 2 sd |")
    with tempfile.TemporaryDirectory() as home:
        for case in GROUPS[parser.parse_args().group]:
            report(case, home)


if __name__ == "__main__":
    main()
