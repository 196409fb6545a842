"""The product on `second_model`, an optical model that was written apart from the simulator.

python tests/benchmarks/second_opinion.py likely doubled   # real side walks, by `reference`
python tests/benchmarks/second_opinion.py direct           # by `direct`
python tests/benchmarks/second_opinion.py rate             # at 30 frames a second
python tests/benchmarks/second_opinion.py stills           # `measure`, on drawn pictures
"""

import argparse
import os
import sys
import tempfile
from dataclasses import dataclass, field

import numpy as np
import recordings
from measuring import KINDS, Parts, judged, measure_walk, open_bench, pictures, print_row

from gaitbench.bench import api
from gaitbench.calibration.calibrating import in_force

PROFILE = api.load_profile("hardware")
WALKS_A_SEED = 2


@dataclass(frozen=True)
class Case:
    label: str
    flaw_scale: float = 1.0
    method: str = "reference"
    rate: float | None = None
    sizes: dict[str, float] = field(default_factory=dict)

    def parts(self, seed):
        """Odd seeds are turned by hand. The filters give an exposure of 2 ms, or one refresh."""
        density = 2.8 if seed % 4 in (1, 2) else 3.5
        return Parts(seed, self.flaw_scale, density, bool(seed % 2), self.sizes)


CASES = {
    "likely": Case("Every flaw at its likely size"),
    "doubled": Case("Every flaw doubled", flaw_scale=2.0),
    "direct": Case("`direct`", method="direct"),
    "rate": Case("`--rate 30`", method="tiles", rate=30),
}


def calibrated_rig(parts):
    """Calibrate, and open the bench again later. Also return the seconds and turns it took."""
    rig, mount = open_bench(parts, PROFILE)
    calibration = in_force(rig, PROFILE) or api.calibrate(rig, PROFILE).calibration
    seconds = sum(entry.bench_seconds for entry in calibration.entries)
    later, _ = open_bench(parts, PROFILE, elapsed_s=300 + 120 * (parts.seed % 10))
    return later, max(seconds, rig.clock.now_s()), mount.turns


def measure_seed(case, seed):
    walks = recordings.casia_walks("00")
    chosen = [walks[(7 * seed + 29 * k) % len(walks)] for k in range(WALKS_A_SEED)]
    try:
        rig, seconds, turns = calibrated_rig(case.parts(seed))
        results = [
            measure_walk(rig, PROFILE, walk, method=case.method, rate=case.rate) for walk in chosen
        ]
    except (api.BenchError, api.InputError) as failure:
        print(f"{case.label}, seed {seed}: {failure}", flush=True)
        return []
    for result in results:
        figures = np.round(100 * np.array([result["errors"], result["covered"]]), 2).tolist()
        pace = f"{seconds:.0f} s, {turns} turns, {result['rate']:.1f} a second"
        print(seed, *figures, pace, *result["events"], file=sys.stderr, flush=True)
    return [result | {"seconds": seconds, "turns": turns} for result in results]


def report_stills(seeds):
    results = {}
    for seed in seeds:
        rig, *_ = calibrated_rig(CASES["likely"].parts(seed))
        rng = np.random.default_rng(seed)
        for kind, (placement, make, fills) in KINDS.items():
            shown = pictures(rng, placement, make, fills)
            got = api.measure(shown, rig, PROFILE, placement=placement)
            results.setdefault(kind, []).extend(map(judged, got, shown))
    for kind, rows in results.items():
        *errors, covered = np.transpose(rows)
        cells = [f"{np.nanmedian(one):.2%} / {np.nanmax(one):.2%}" for one in errors]
        print(
            f"| `measure`: {kind} | {len(rows)} | {' | '.join(cells)} | | {covered.mean():.0%} | |",
            f"({np.isnan(errors[0]).sum()} missing)",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", choices=[*CASES, "stills"], nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(6))
    parser.add_argument("--home", help="a folder that keeps the calibrations for another time")
    given = parser.parse_args()
    print("The median / the worst")
    print("| | Measured | Area | Order 2 | Order 3 | Within 2 sd | Frames a second |")
    with tempfile.TemporaryDirectory() as home:
        os.environ["GAITBENCH_HOME"] = given.home or home
        for name in given.cases:
            if name == "stills":
                report_stills(given.seeds)
            else:
                case = CASES[name]
                print_row(case.label, [measure_seed(case, seed) for seed in given.seeds])


if __name__ == "__main__":
    main()
