"""Identification on CASIA A from digital moments: both methods, a baseline, and strangers."""

import itertools
import time
from collections import defaultdict

import cv2
import numpy as np
import recordings
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from gaitbench.analysis.gait.evaluation import evaluate_gait, run_trials
from gaitbench.analysis.gait.history import Travel
from gaitbench.analysis.gait.methods import BANDS, GaitMethod, describe_walks
from gaitbench.analysis.gait.model import enroll, identify
from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.masks.sources import open_source
from gaitbench.bench.workflows.histories import read_walks

VIEWS, TAKES = ("00", "45", "90"), "1234"
DRAWS, STRANGERS = 20, 5


def rightward(walk):
    return Travel.of(walk.history).across_heights > 0


def one_walk_enrolled(walks):
    """Rank 1 for probes in the enrolled walk's direction, and in the opposite one."""
    described, right = describe_walks(walks, BANDS), defaultdict(list)
    for take in TAKES:
        enrolled = {one.first.subject: one for one in described if one.first.take == take}
        probes = [one for one in described if one.first.take != take]
        trials = run_trials(list(enrolled.values()), probes, BANDS)
        for probe, trial in zip(probes, trials, strict=True):
            same = rightward(probe.first) == rightward(enrolled[trial.subject].first)
            right[same].append(trial.rank == 1)
    return f"same direction {np.mean(right[True]):.1%}, opposite {np.mean(right[False]):.1%}"


def with_strangers(walks, probes=None, strangers=STRANGERS, seed=0):
    """Three walks of the others are enrolled, and each draw probes with the next fourth."""
    rng, unknown, named = np.random.default_rng(seed), [], []
    for take in itertools.islice(itertools.cycle(TAKES), DRAWS):
        absent = rng.choice(sorted({walk.subject for walk in walks}), strangers, replace=False)
        model = enroll([w for w in walks if w.subject not in absent and w.take != take])
        for walk in probes or walks:
            if walk.subject in absent:
                unknown.append(identify(model, walk.history).subject is None)
            elif walk.take == take:
                named.append(identify(model, walk.history).subject == walk.subject)
    return f"strangers called unknown {np.mean(unknown):.1%}, others named {np.mean(named):.1%}"


def gait_energy_image(entry, walk):
    """The mean silhouette, at one height and centred on the trunk (Han and Bhanu, 2006)."""
    frames = []
    for frame in open_source(entry.path):
        if (body := clean(frame.mask)) and not body.at_edge:
            scale, trunk = (
                128 / body.height,
                np.nonzero(body.mask[: body.height // 2 + 1])[1].mean(),
            )
            warp = np.array([[scale, 0, 44 - scale * trunk], [0, scale, 0]])
            frames.append(cv2.warpAffine(body.mask.astype(np.float32), warp, (88, 128)))
    image = cv2.resize(np.mean(frames, axis=0), (44, 64), interpolation=cv2.INTER_AREA)
    return (image if rightward(walk) or walk.view == "90" else image[:, ::-1]).ravel()


def baseline(entries, walks):
    images = np.array([gait_energy_image(*pair) for pair in zip(entries, walks, strict=True)])
    subjects, takes = np.array([(walk.subject, walk.take) for walk in walks]).T
    scores = []
    for probed in (takes == take for take in TAKES):
        model = make_pipeline(PCA(22, svd_solver="full"), LinearDiscriminantAnalysis())
        model.fit(images[~probed], subjects[~probed])
        scores.append(model.score(images[probed], subjects[probed]))
    return f"{np.mean(scores):.1%}"


def print_table(evaluation):
    for protocol in evaluation.protocols:
        cells = (f"{view}: {rate}" for (view, _), rate in evaluation.table(protocol).items())
        print(f"{evaluation.method}, {protocol}:", ", ".join(cells))


def main():
    entries = recordings.casia_walks()
    start = time.perf_counter()
    walks = read_walks(entries, fps=recordings.CASIA_FPS)
    print_table(evaluate_gait(walks))
    print(f"Reading and evaluating {len(walks)} walks took {time.perf_counter() - start:.0f} s")
    for view in VIEWS:
        seen = [walk for walk in walks if walk.view == view]
        print(f"{view}, {STRANGERS} unenrolled:", with_strangers(seen))
        print(f"{view}, gait energy image:", baseline(recordings.casia_walks(view), seen))
    side = [walk for walk in walks if walk.view == "00"]
    print("00, 12 unenrolled:", with_strangers(side, strangers=12))
    print("00, one walk enrolled:", one_walk_enrolled(side))
    lower = read_walks(entries, fps=recordings.CASIA_FPS, region="lower")
    print_table(evaluate_gait(lower, GaitMethod("hmh")))


if __name__ == "__main__":
    main()
