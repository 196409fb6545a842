"""Cross-validation by subject, on the GIST set or on a clinic's `diagnoses`. One a run."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from skeleton_data import DIAGNOSES, clinic_walks, examples, print_account

from gaitbench.analysis.skeleton.classifier.evaluation import evaluate_skeletons
from gaitbench.analysis.skeleton.classifier.training import SkeletonSettings, train_skeleton_model
from gaitbench.analysis.skeleton.classifier.verdict import classify
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, opposite
from gaitbench.bench.report.skeleton import write_evaluation_report
from gaitbench.bench.report.skeleton_text import of_evaluation

UNSEEN_SUBJECTS = ("2", "5", "8")
EXPERIMENTS = {
    "labels": {},
    "binary": {"binary": True},
    "normal-only": {"normal_only": True},
    "legs": {"settings": SkeletonSettings(joints=LEGS), "speeds": ()},
    "distance": {"settings": SkeletonSettings("paper", distance="179"), "binary": True},
    "diagnoses": {"folds": 5},
}


def changed(recording, random):
    """The recording as other set-ups would have given it."""
    points, times_s = recording.positions, recording.times_s
    with np.errstate(all="ignore"):
        moved = 1000 * (
            points @ Rotation.random(random_state=random).as_matrix() + random.normal(0, 5, 3)
        )
        in_place = points - points[:, :1] + 1
    mirrored = points[:, [JOINTS.index(opposite(joint)) for joint in JOINTS]] * [-1, 1, 1]
    return {
        "turned, moved and in millimetres": replace(recording, positions=moved),
        "0.6 times the size": replace(recording, positions=0.6 * points),
        "15 frames a second": replace(recording, positions=points[::2], times_s=times_s[::2]),
        "left and right exchanged": replace(recording, positions=mirrored),
        "pelvis held still": replace(recording, positions=in_place),
    }


def invariance() -> None:
    """Train on four subjects, and change every fifth recording of the other three."""
    everything, random = examples(), np.random.default_rng(0)
    model = train_skeleton_model([e for e in everything if e.subject not in UNSEEN_SUBJECTS])
    tests = [e for e in everything if e.subject in UNSEEN_SUBJECTS][::5]
    same = Counter()
    for example in tests:
        verdict = classify(model, example.recording)
        for change, recording in changed(example.recording, random).items():
            same[change] += classify(model, recording).label == verdict.label
    for change, count in same.items():
        print(f"{change}: the same label for {count} of {len(tests)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "experiment", nargs="?", choices=[*EXPERIMENTS, "invariance"], default="labels"
    )
    parser.add_argument("--report", type=Path)
    options = parser.parse_args()
    if options.experiment == "invariance":
        invariance()
        return
    some = clinic_walks(*DIAGNOSES) if options.experiment == "diagnoses" else examples()
    evaluation = evaluate_skeletons(some, **EXPERIMENTS[options.experiment])
    print_account(of_evaluation(evaluation))
    if options.report:
        write_evaluation_report(evaluation, options.report)


if __name__ == "__main__":
    main()
