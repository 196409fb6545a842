"""Identification on CASIA A from digital moments: the `bands` method, a baseline, and strangers."""

import itertools
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
import recordings
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from gaitbench.analysis.gait.history import Travel
from gaitbench.analysis.masks.cleaning import clean_source
from gaitbench.bench import api

VIEWS, TAKES = ("00", "45", "90"), "1234"
DRAWS, STRANGERS = 12, 5


def rightward(walk):
    return Travel.of(walk.history).across_heights > 0


def with_gallery(walks, enrolled):
    return api.evaluate_gait(
        [replace(w, role="gallery" if enrolled(w) else "probe") for w in walks]
    )


def one_walk_enrolled(walks):
    """Rank 1 for probes in the enrolled walk's direction, and in the opposite one."""
    way, right = {walk.history.name: rightward(walk) for walk in walks}, defaultdict(list)
    for take in TAKES:
        enrolled = {walk.subject: rightward(walk) for walk in walks if walk.take == take}
        for trial in with_gallery(walks, lambda walk, take=take: walk.take == take).trials:
            right[way[trial.name] == enrolled[trial.subject]].append(trial.rank == 1)
    return f"same direction {np.mean(right[True]):.1%}, opposite {np.mean(right[False]):.1%}"


def with_strangers(walks, strangers=STRANGERS):
    """Three walks of the others are enrolled, and each draw probes with the next fourth."""
    rng, known, unknown = np.random.default_rng(0), [], []
    for take in itertools.islice(itertools.cycle(TAKES), DRAWS):
        out = rng.choice(sorted({walk.subject for walk in walks}), strangers, replace=False)
        result = with_gallery(
            walks, lambda w, t=take, out=out: w.take != t and w.subject not in out
        )
        known += [(t.accepted and t.rank == 1, t.accepted and t.rank > 1) for t in result.trials]
        unknown += [trial.accepted for trial in result.strangers]
    right, wrong = np.mean(known, axis=0)
    return (
        f"strangers named {np.mean(unknown):.1%}; others rightly {right:.1%}, wrongly {wrong:.1%}"
    )


def gait_energy_image(entry, walk):
    """The mean silhouette, at one height and centred on the trunk (Han and Bhanu, 2006)."""
    frames = []
    for body in (
        one.body for one in clean_source(api.open_source(entry.path)) if one.status == "ok"
    ):
        scale, trunk = 128 / body.height, np.nonzero(body.mask[: body.height // 2 + 1])[1].mean()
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
        cells = (f"{view}: {rate}" for (_, view, _), rate in evaluation.table(protocol).items())
        print(f"{evaluation.method}, {protocol}:", ", ".join(cells))


def main():
    entries = recordings.casia_walks()
    walks = api.read_walks(entries, fps=recordings.CASIA_FPS)
    print_table(api.evaluate_gait(walks))
    for view in VIEWS:
        seen = [walk for walk in walks if walk.view == view]
        print(f"{view}, {STRANGERS} unenrolled:", with_strangers(seen))
        print(f"{view}, gait energy image:", baseline(recordings.casia_walks(view), seen))
    side = [walk for walk in walks if walk.view == "00"]
    print("00, 12 unenrolled:", with_strangers(side, strangers=12))
    print("00, one walk enrolled:", one_walk_enrolled(side))


if __name__ == "__main__":
    main()
