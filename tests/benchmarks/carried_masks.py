"""What is lost when the pose network reads only some frames, and optical flow gives the others.

    GAITBENCH_POSE_MODEL=... python tests/benchmarks/carried_masks.py OUT

Each video is read both ways, whatever its rate and its number of people. The flow was tuned on the
videos and the subjects in `TUNED_ON`, which are left out.
"""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import recordings
import silhouettes

from gaitbench.analysis.video import reading
from gaitbench.bench import api

TUNED_ON = {"wall-shadow", "tracking-camera", "fyc", "hy", "ljg", "lqf"}
WAYS = {"every frame": np.inf, "some frames": 0}


def crossings_by(way, video):
    with patch.object(reading, "MOST_POSES_PER_S", WAYS[way]):
        return silhouettes.crossings_or_none(video)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def masks_of(crossing):
    return {n: mask for n, mask in zip(crossing.frames, crossing.masks, strict=True) if mask.any()}


def history_of(masks, fps, name):
    table = api.digital_table(api.source_from_masks(masks, name, fps))
    return api.gait.history_of(table, name, "body")


def cadence(history):
    with suppress(api.InputError):
        return api.find_cycle(history).cadence_per_min
    return np.nan


def painted(out):
    """CASIA A's side walks, painted as in `silhouettes.py`, against their true masks."""
    rng, scenes = np.random.default_rng(1), recordings.kth_videos()
    looks = list(silhouettes.CLOTHES.values()), list(silhouettes.SHADOWS.values())
    videos = Counter()
    walks, rows = ({way: [] for way in WAYS} for _ in range(2))
    for entry in (one for one in recordings.casia_walks("00") if one.subject not in TUNED_ON):
        true, name = silhouettes.true_masks(entry), f"{entry.subject}-{entry.walk}"
        scene = silhouettes.empty_scene(scenes[rng.integers(len(scenes))], true[0].shape)
        clothes, shadow = (kinds[rng.integers(len(kinds))] for kinds in looks)
        silhouettes.film(out / "painted.mp4", true, scene, clothes, shadow, rng)
        true_cadence = cadence(history_of(true, recordings.CASIA_FPS, name))
        found = {way: crossings_by(way, out / "painted.mp4") for way in WAYS}
        videos.update(["all", *(way for way in WAYS if found[way])])
        for way, crossings in found.items() if all(found.values()) else ():
            longest = max(crossings, key=lambda one: len(one.frames))
            history, masks = history_of(longest.masks, longest.fps, name), masks_of(longest)
            walks[way].append(api.gait.Walk(history, entry.subject, take=entry.walk))
            mean = np.mean([overlap(mask, true[n]) for n, mask in masks.items()])
            rows[way].append((len(masks), mean, abs(cadence(history) / true_cadence - 1)))
    print(f"Painted videos that give a walk: {dict(videos)}. Of those that do both ways:")
    for way in WAYS:
        frames, overlaps, errors = np.transpose(rows[way])
        ranks = [trial.rank for trial in api.evaluate_gait(walks[way]).trials]
        print(
            f"  {way}: {len(frames)} walks, {frames.sum():.0f} frames; IoU "
            f"{overlaps.mean():.3f}, least {overlaps.min():.3f}; cadence off by "
            f"{np.nanmedian(errors):.2%}, at most {np.nanmax(errors):.1%}, missing in "
            f"{np.isnan(errors).sum()}; rank 1 for {ranks.count(1)} of {len(ranks)}",
            flush=True,
        )


def real(video):
    """No truth is known, so the two ways are compared with each other."""
    every, some = (crossings_by(way, video) for way in WAYS)
    print(f"{video.stem}: {len(every)} and {len(some)} walks")
    for pair in zip(every, some, strict=False):
        first, second = map(masks_of, pair)
        both = sorted(first.keys() & second.keys())
        cadences = [cadence(history_of(one.masks, one.fps, "walk")) for one in pair]
        print(
            f"  {len(first)} and {len(second)} frames; IoU "
            f"{np.mean([overlap(first[n], second[n]) for n in both]):.3f}; cadence "
            f"{cadences[0]:.1f} and {cadences[1]:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    for video in [*recordings.ordinary_videos(), *recordings.kth_videos()[:2]]:
        if video.stem not in TUNED_ON:
            real(video)
    painted(Path(sys.argv[1]))
