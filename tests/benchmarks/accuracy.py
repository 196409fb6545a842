"""How well the `reference` method agrees with OpenCV on real walks, on the simulated benches.

python tests/benchmarks/accuracy.py standard   # `sim`, `sim-rough` and `sim-green`
python tests/benchmarks/accuracy.py lab        # 30 of `sim-lab`, and 10 with every flaw doubled
python tests/benchmarks/accuracy.py rate       # at 30 frames a second, and settled, with more light
"""

import argparse
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import recordings
from joblib import Parallel, delayed

from gaitbench.analysis.moments.agreement import agreement
from gaitbench.bench import api
from gaitbench.calibration.calibrating import in_force

BY_HAND = "polarizer.driver=manual", "sim.hand.unattended=true"
BRIGHT = ("sim.laser.optical_density=-0.8",)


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
    rate: float | None = None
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
        Case("`sim-lab`", "sim-lab", walks=30, seeds=30, as_in_a_lab=True),
        Case("`sim-lab`, doubled", "sim-lab", ("sim.flaw_scale=2",), seeds=10, as_in_a_lab=True),
    ],
    "rate": [
        Case("`sim`, no rate", overrides=BRIGHT, walks=20, seeds=10),
        Case("`sim`", overrides=BRIGHT, walks=20, seeds=10, rate=30),
        Case("`sim-lab`", "sim-lab", BRIGHT, walks=20, seeds=10, rate=30),
        Case("`sim-rough`", "sim-rough", BRIGHT, walks=6, seeds=3, rate=30),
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


def measure_walk(rig, profile, walk, **choices):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "walk.run")
        summary = api.capture(walk.path, out, rig, profile, **choices)
        optical, digital = api.open_run(out).tables()
    agreed = agreement(optical, digital)
    return {
        "errors": [order.error for order in agreed.orders.values()],
        "covered": [order.within_two_sd for order in agreed.orders.values()],
        "frames": agreed.frames,
        "lost": np.isfinite(digital["m00"]).sum() - agreed.frames,
        "rate": agreed.frames / (summary.bench_seconds - summary.setup_seconds),
        "good": summary.verdict.level == "good",
        "events": [event.message for event in summary.events],
    }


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
            choices = {"region": case.region, "repeats": case.repeats, "rate": case.rate}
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


def print_row(label, by_seed):
    results = [result for results in by_seed for result in results]
    if not results:
        return
    of = {key: [result[key] for result in results] for key in results[0]}
    errors = [f"{np.median(e):.2%} / {max(e):.2%}" for e in np.transpose(of["errors"])]
    covered = " / ".join(f"{100 * c:.0f}" for c in np.average(of["covered"], 0, of["frames"]))
    print(
        f"| {label} | {len(results)} | {' | '.join(errors)} | {covered}% |",
        f"{np.median(of['rate']):.1f} | ({sum(map(bool, by_seed))} of {len(by_seed)} benches;",
        f"at most {max(of['seconds']):.0f} s and {max(of['turns'])} turns by hand;",
        f"{sum(of['good'])} good runs; {sum(of['lost'])} frames with no values;",
        f"{sum(map(len, of['events']))} events)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("group", choices=GROUPS, nargs="?", default="standard")
    parser.add_argument("--home", help="a folder that keeps the calibrations for another time")
    given = parser.parse_args()
    print("The median walk / the worst")
    print("| | Walks | Area | Order 2 | Order 3 | Within 2 sd | Frames a second |")
    with tempfile.TemporaryDirectory() as home:
        for case in GROUPS[given.group]:
            report(case, given.home or home)


if __name__ == "__main__":
    main()
