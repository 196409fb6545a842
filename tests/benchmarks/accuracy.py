"""How well the `reference` method agrees with OpenCV on real walks, on the simulated benches.

python tests/benchmarks/accuracy.py standard   # `sim`, `sim-rough` and `sim-green`
python tests/benchmarks/accuracy.py lab        # `sim-lab`, also with every flaw doubled
python tests/benchmarks/accuracy.py refresh    # panels of 50 and 75 Hz
"""

import argparse
import os
import sys
import tempfile
from dataclasses import dataclass
from unittest import mock

import numpy as np
import recordings
from joblib import Parallel, delayed
from measuring import measure_walk, print_higher, print_row

from gaitbench.bench import api
from gaitbench.calibration.calibrating import in_force

BY_HAND = "polarizer.driver=manual", "sim.hand.unattended=true"


@dataclass(frozen=True)
class Case:
    label: str
    bench: str = "sim"
    overrides: tuple[str, ...] = ()
    views: tuple[str, ...] = ("00",)
    walks: int = 10
    seeds: int = 5
    region: str = "body"
    repeats: int = 1
    as_in_a_lab: bool = False
    """Odd seeds are turned by hand, and seed n measures n minutes after it was aligned."""


GROUPS = {
    "standard": [
        Case("`sim`", walks=15),
        Case("`sim`, lower body", walks=5, region="lower"),
        Case("`sim`, oblique and frontal", walks=6, views=("45", "90")),
        Case("`sim`, 8 repeats", walks=3, seeds=3, repeats=8),
        Case("`sim-rough`", "sim-rough"),
        Case("`sim-green`", "sim-green"),
    ],
    "lab": [
        Case("`sim-lab`", "sim-lab", walks=16, seeds=8, as_in_a_lab=True),
        Case("`sim-lab`, doubled", "sim-lab", ("sim.flaw_scale=2",), seeds=10, as_in_a_lab=True),
    ],
    "refresh": [
        Case(f"`sim-lab` at {hz} Hz", "sim-lab", (f"sim.lcd.refresh_hz={hz}",), walks=4, seeds=2)
        for hz in (50, 75)
    ],
}


def calibrate(profile):
    """Return the bench time that it took, and the turns by hand if it was done now."""
    with api.open_rig(profile) as rig:
        if earlier := in_force(rig, profile):
            return sum(entry.bench_seconds for entry in earlier.entries), 0
        with mock.patch.object(rig.polarizer, "rotate_to", wraps=rig.polarizer.rotate_to) as turn:
            seconds = api.calibrate(rig, profile).bench_seconds
        angles = [call.args[0] for call in turn.call_args_list]
        by_hand = rig.motion == "manual"
        return seconds, by_hand * np.count_nonzero(np.diff(angles, prepend=np.nan))


def measure_seed(case, seed, walks, home):
    """Calibrate in one session, and measure in another."""
    os.environ["GAITBENCH_HOME"] = home
    by_hand = BY_HAND if case.as_in_a_lab and seed % 2 else ()
    overrides = [f"sim.seed={seed}", *case.overrides, *by_hand]
    later = [f"sim.elapsed={seed} min"] if case.as_in_a_lab else []
    try:
        seconds, turns = calibrate(api.load_profile(case.bench, overrides))
        profile = api.load_profile(case.bench, overrides + later)
        with api.open_rig(profile) as rig:
            choices = {"region": case.region, "repeats": case.repeats}
            results = [measure_walk(rig, profile, walk, **choices) for walk in walks]
    except (api.BenchError, api.InputError) as failure:
        print(f"{case.label}, seed {seed}: {failure}", flush=True)
        return []
    for result in results:
        figures = np.round(100 * np.array([result["errors"], result["covered"]]), 2).tolist()
        print(seed, *figures, f"{seconds:.0f} s", *result["events"], file=sys.stderr, flush=True)
    return [result | {"seconds": seconds, "turns": turns} for result in results]


def report(case, home):
    walks = [walk for view in case.views for walk in recordings.casia_walks(view)]
    walks = walks[:: len(walks) // case.walks][: case.walks]
    by_seed = Parallel(-1)(
        delayed(measure_seed)(case, seed, walks[seed :: case.seeds], home)
        for seed in range(case.seeds)
    )
    print_row(case.label, by_seed)
    if any(by_seed):
        print_higher(by_seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("group", choices=GROUPS, nargs="?", default="standard")
    parser.add_argument("--home", help="a folder that keeps the calibrations for another time")
    parser.add_argument("--cases", type=int, help="run only the first so many")
    given = parser.parse_args()
    print("The median walk / the worst")
    print("| | Walks | Area | Order 2 | Order 3 | Within 2 sd | Frames a second |")
    with tempfile.TemporaryDirectory() as home:
        for case in GROUPS[given.group][: given.cases]:
            report(case, given.home or home)


if __name__ == "__main__":
    main()
