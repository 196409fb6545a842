"""What a GIST model says of other movements and systems (`others`), and of `poor` recordings.

`sides` checks the legs that it names against the knees' own motion.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import recordings
from skeleton_data import DIAGNOSES, clinic_walks, examples

from gaitbench.analysis.skeleton.classifier.training import SkeletonSettings, fit, prepare
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.kinematics.cycles import GaitCycles
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.bench import api

PIECE_S = 5.0
# Healthy level walks among the laboratory files. The walker of pig_c3dorg04.c3d crouches.
WALKS = (
    "bandai/*walk_normal*",
    "sfu/*_Walking*",
    "formats/cmu_*",
    "formats/*walk*",
    "formats/pig_full*",
    "formats/pig_legs*",
    "formats/qualisys.c3d",
    "formats/motionanalysis_gait.c3d",
)
MOVEMENTS = (
    "bandai/*",
    "sfu/*",
    "other/*",
    "formats/*stairs*",
    "formats/*_run*",
    "formats/*_balance*",
)
CURVED_WALKS = ("bandai/*walk-left*", "bandai/*walk-right*")


def part(recording, frames):
    return replace(
        recording, positions=recording.positions[frames], times_s=recording.times_s[frames]
    )


def pieces(recording):
    count = max(1, round(np.ptp(recording.times_s) / PIECE_S))
    return [part(recording, f) for f in np.array_split(np.arange(len(recording.times_s)), count)]


def utkinect_actions(folder):
    for line in (folder / "actionLabel.txt").read_text().splitlines():
        name, _, span = line.strip().partition(":")
        if not span:
            path = folder / f"joints_{name}.txt"
            rows = np.loadtxt(path) if path.exists() else np.empty((0, 61))
            whole = Recording(name, JOINTS, rows[:, 1:].reshape(-1, 20, 3), rows[:, 0] / 30, "m")
        elif name != "carry":  # Some carry while they walk, and some while they stand.
            first, last = map(float, span.split())
            if (frames := (rows[:, 0] >= first) & (rows[:, 0] <= last)).any():
                yield name, part(whole, frames)


def readable(paths):
    for path in sorted(paths):
        try:
            yield api.read_recording(path)
        except api.InputError:
            print(f"Not read: {path.name}")


def others():
    root = recordings.unpacked("skeleton/other-systems.tar.xz")

    def files(patterns):
        return {path for pattern in patterns for path in root.glob(pattern)}

    walks = files(WALKS) | files(CURVED_WALKS)
    actions = list(utkinect_actions(root / "utkinect"))
    moving = list(readable(files(MOVEMENTS) - walks))
    sets = {
        "Not walking": [piece for recording in moving for piece in pieces(recording)]
        + [recording for name, recording in actions if name != "walk"],
        "Kinect v1 walkers": list(readable(files(["andersson/*"])))
        + [recording for name, recording in actions if name == "walk"],
        "Motion-capture walkers": list(readable(walks))
        + [example.recording for example in clinic_walks("reference")],
        "Patients": [e.recording for e in clinic_walks(*DIAGNOSES, "slow", "with-angles")],
    }
    model = api.train_skeleton_model(examples())
    for title, some in sets.items():
        verdicts = [api.classify(model, recording) for recording in some]
        print(f"{title}, {len(some)}: {dict(Counter(v.label or v.reason for v in verdicts))}")


def poor():
    """Each fold's normal walks, on a slope, with noise and at half the frame rate."""
    random, found = np.random.default_rng(0), defaultdict(Counter)
    for model, tests in folds():
        for walk in (example.recording for example in tests if example.label == "normal"):
            points = walk.positions
            rise = points[..., [1]] * [0, 0, 0.15]  # GIST's y is along the walk, and z is up.
            changed = {
                "As recorded": walk,
                "Up 15%": replace(walk, positions=points + rise),
                "Down 15%": replace(walk, positions=points - rise),
                "Noise of 1 cm": replace(walk, positions=random.normal(points, 0.01)),
                "Noise of 2 cm": replace(walk, positions=random.normal(points, 0.02)),
                "15 frames a second": part(walk, np.s_[::2]),
            }
            for change, recording in changed.items():
                verdict = api.classify(model, recording)
                found[change][verdict.label or verdict.reason] += 1
    for change, counts in found.items():
        print(change, dict(counts))


@cache
def folds():
    """Two models, each with the examples of the subjects whom it has not seen."""
    settings, everything = SkeletonSettings(), examples()
    prepared = prepare(everything, settings.extractor(everything))
    return [
        (
            fit({e: each for e, each in prepared.items() if e.subject not in subjects}, settings),
            [example for example in everything if example.subject in subjects],
        )
        for subjects in (("1", "4", "7", "10"), ("2", "5", "8"))
    ]


def sides():
    """Every fifth file. A stiff knee bends less than the other, and a steppage knee more."""
    named = defaultdict(Counter)
    for model, tests in folds():
        for example in [each for each in tests if each.label != "normal"][::5]:
            side = api.classify(model, example.recording).side
            named[example.label][side] += 1
            if side and example.label in ("steppage", "stiff_legged"):
                named[example.label][by_the_knees(example, side)] += 1
    for gait, counts in named.items():
        print(gait, dict(counts))


def by_the_knees(example, side):
    cycles = GaitCycles.of(example.recording)
    bends, right = cycles.angles_deg[..., 1].max(axis=1), cycles.of_right_foot
    if right.all() or not right.any():
        return "too few strides"
    bends_more = "right" if bends[right].mean() > bends[~right].mean() else "left"
    return "confirmed" if (bends_more == side) == (example.label == "steppage") else "contradicted"


if __name__ == "__main__":
    experiments = {each.__name__: each for each in (others, poor, sides)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="?", choices=experiments, default="others")
    experiments[parser.parse_args().experiment]()
