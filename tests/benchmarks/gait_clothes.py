"""Bags, coats, strangers and other views on CASIA B, beside the gait energy image.

Subjects 075-099 are enrolled from nm-01 to nm-04, and 001-074 are the background.
"""

import time
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
from casia_b import CONDITIONS, SIDE, VIEWS, digital, rank1, report, shares, stacks
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from gaitbench.bench import api


def with_strangers(walks):
    """Five folds, in each of which a fifth of the subjects is not enrolled."""
    said = defaultdict(list)
    for fold in range(5):
        absent = {f"{number:03}" for number in range(75 + fold, 100, 5)}
        cast = [replace(walk, role="probe") if walk.subject in absent else walk for walk in walks]
        result = api.evaluate_gait(cast)
        said["strangers named"] += [trial.accepted for trial in result.strangers]
        said["known, named wrongly"] += [t.accepted and t.rank > 1 for t in result.trials]
    return {what: f"{sum(each)} of {len(each)}" for what, each in said.items()}


def energy_image(walks, images, enrolled_view, view):
    """PCA and LDA, taught by the walks that teach ours; then the nearest walk by cosine."""
    subject, seen, condition, role = np.array(
        [(walk.subject, walk.view, walk.condition, walk.role) for walk in walks]
    ).T
    gallery, probes = (
        (role == "gallery") & (seen == enrolled_view),
        (role == "probe") & (seen == view),
    )
    taught = gallery | (role == "background") & np.isin(seen, (enrolled_view, view))
    components = PCA(min(150, taught.sum() // 2), random_state=0)
    space = make_pipeline(components, LinearDiscriminantAnalysis(), Normalizer())
    space.fit(images[taught], subject[taught])
    nearest = (space.transform(images[probes]) @ space.transform(images[gallery]).T).argmax(axis=1)
    right = subject[gallery][nearest] == subject[probes]
    return {name: right[condition[probes] == name] for name in CONDITIONS}


def pooled(cells):
    return shares({name: np.concatenate([cell[name] for cell in cells]) for name in CONDITIONS})


def main():
    walks, images, seconds = [], [], 0
    for masks, walk in (one for view in VIEWS for one in stacks(view)):
        start = time.process_time()
        walk = digital(masks, walk)
        seconds += time.process_time() - start
        if walk.history.usable.sum() >= walk.history.step_window:
            walks.append(walk)
            images.append(masks[..., 10:54].mean(axis=0, dtype=np.float32).ravel())
    images, frames = np.array(images), sum(len(walk.history) for walk in walks)
    print(f"Reading: {1000 * seconds / frames:.3f} ms a frame")

    side = [walk for walk in walks if walk.view == SIDE]
    alone = [walk for walk in side if walk.role != "background"]
    report("Side", side)
    report("Side, no background", alone)
    print("Strangers:", with_strangers(side), "and with no background:", with_strangers(alone))
    old = [replace(w, history=replace(w.history, bands=w.history.bands[:, :36])) for w in side]
    report("Side, from the 36 bands alone", old)
    same, across = (api.evaluate_gait(walks, across_views=flag) for flag in (False, True))
    print("Within each view:", rank1(same.trials), "Across views:", rank1(across.trials))

    baseline = {pair: energy_image(walks, images, *pair) for pair in product(VIEWS, VIEWS)}
    for view in VIEWS:
        ours = (rank1([t for t in result.trials if t.view == view]) for result in (same, across))
        others = [baseline[other, view] for other in VIEWS if other != view]
        print(view, *ours, "energy image:", shares(baseline[view, view]), pooled(others), sep=" | ")
    print("Energy image, within each view:", pooled([baseline[view, view] for view in VIEWS]))
    print("Across views:", pooled([cell for (a, b), cell in baseline.items() if a != b]))
    tested = np.array([walk.role != "background" for walk in walks])
    kept = [walk for walk in walks if walk.role != "background"]
    print("Side, no background:", shares(energy_image(kept, images[tested], SIDE, SIDE)))


if __name__ == "__main__":
    main()
