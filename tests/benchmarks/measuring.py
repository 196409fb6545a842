"""What the benchmarks of accuracy share: walks and pictures to measure, and rows to print."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from gaitbench.analysis.moments.digital import ORDERS
from gaitbench.bench import api

sys.path.append(str(Path(__file__).parents[1] / "models"))
from second_model import Parts as Parts, open_bench as open_bench

STILLS_OF_A_KIND, SIDE_PX = 10, 200
HIGHER = {"nu": range(4, 9), "z": range(2, 11)}


def higher_agreement(optical, digital):
    """Return the error and the share within 2 sd of each order in `HIGHER`, pooled as usual."""
    groups = [[f"nu{n - q}{q}" for q in range(n + 1)] for n in HIGHER["nu"]]
    groups += [[f"z{n}_{m}" for m in range(n % 2, n + 1, 2)] for n in HIGHER["z"]]
    figures = []
    for names in groups:
        known = np.array([digital[name] for name in names])
        measured = np.isfinite(known)
        off = (np.array([optical[name] for name in names]) - known)[measured]
        sd = np.array([optical[f"{name}_sd"] for name in names])[measured]
        figures.append(
            [np.linalg.norm(off) / np.linalg.norm(known[measured]), np.mean(abs(off) < 2 * sd)]
        )
    return figures


def print_higher(by_seed):
    errors, covered = np.transpose(
        [one["higher"] for results in by_seed for one in results], (2, 0, 1)
    )
    print("   ", *(f"{kind}{order}" for kind, orders in HIGHER.items() for order in orders))
    print("    median error, %:", *(f"{100 * e:.1f}" for e in np.median(errors, axis=0)))
    print("    within 2 sd, %:", *(f"{100 * c:.0f}" for c in covered.mean(axis=0)), flush=True)


def measure_walk(rig, profile, walk, **choices):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "walk.run")
        summary = api.capture(walk.path, out, rig, profile, **choices)
        optical, digital = api.open_run(out).tables(order=8, zernike=10)
    agreed = api.agreement(optical, digital)
    return {
        "errors": [order.error for order in agreed.orders.values()],
        "covered": [order.within_two_sd for order in agreed.orders.values()],
        "higher": higher_agreement(optical, digital),
        "hu5": agreed.hu5.error,
        "frames": agreed.frames,
        "lost": np.isfinite(digital["m00"]).sum() - agreed.frames,
        "rate": agreed.frames / (summary.bench_seconds - summary.setup_seconds),
        "good": summary.verdict.level == "good",
        "events": [event.message for event in summary.events],
    }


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
        f"hu5 {np.median(of['hu5']):.1%};",
        f"{sum(of['good'])} good runs; {sum(of['lost'])} frames with no values;",
        f"{sum(map(len, of['events']))} events)",
        flush=True,
    )


def strokes(rng, thickness, corners=4, closed=False):
    points = rng.integers(10, SIDE_PX - 10, (corners, 2), dtype=np.int32)
    return cv2.polylines(np.zeros((SIDE_PX, SIDE_PX), np.uint8), [points], closed, 255, thickness)


def parts(rng):
    picture = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    for centre in rng.integers(25, SIDE_PX - 25, (rng.integers(2, 6), 2)):
        cv2.circle(picture, centre.tolist(), int(rng.integers(12, 25)), 255, -1)
    return picture


def shaded(rng):
    levels = cv2.resize(rng.uniform(0.2, 1, (3, 3)), (SIDE_PX, SIDE_PX))
    return (strokes(rng, 40) * levels).astype(np.uint8)


KINDS = {
    "Bold strokes": ("fit", lambda rng: strokes(rng, 24), (0.1, 1)),
    "Outlines": ("fit", lambda rng: strokes(rng, 6, closed=True), (0.1, 0.2)),
    "Several parts": ("fit", parts, (0.1, 0.3)),
    "Grey": ("fit", shaded, (0.1, 1)),
    "Fixed placement": ("fixed", lambda rng: strokes(rng, 24), (0.1, 1)),
    "Hairlines": ("fit", lambda rng: strokes(rng, 1), (0, 0.03)),
}
"""The placement, the maker, and the part of its box that a picture must fill."""


def pictures(rng, placement, make, fills):
    found = []
    while len(found) < STILLS_OF_A_KIND:
        picture = make(rng)
        box_px = picture.size if placement == "fixed" else np.prod(cv2.boundingRect(picture)[2:])
        if fills[0] <= picture.sum() / 255 / box_px <= fills[1]:
            found.append(picture)
    return found


def judged(still, picture):
    """Return the errors of area and order 2, and whether each moment is within 2 sd of OpenCV's."""
    expected = cv2.moments(picture / 255)
    off = {name: still.optical[name] - expected[name] for one in ORDERS.values() for name in one}
    errors = [
        np.linalg.norm([off[name] for name in names])
        / np.linalg.norm([expected[name] for name in names])
        for names in (ORDERS["area"], ORDERS["order2"])
    ]
    return *errors, np.mean([abs(off[name]) <= 2 * still.sd[name] for name in off])
