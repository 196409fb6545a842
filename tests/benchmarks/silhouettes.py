"""How well background subtraction recovers known masks, and whether it finds every KTH crossing.

The videos are made of real silhouettes (CASIA A) on real backgrounds (KTH), with painted clothes,
a cast shadow, sensor noise, changing exposure and MPEG-4 compression.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import recordings

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.video.footage import Footage
from gaitbench.analysis.video.pose_model import find_weights
from gaitbench.bench.api import InputError, find_crossings, open_source

# The tones of jacket and trousers, in (blue, green, red). The backgrounds are about 130.
CLOTHES = {
    "dark": (30, 45),
    "grey trousers": (30, 88),
    "light shirt": (225, 40),
    "coloured": ((50, 50, 170), (130, 80, 50)),
}
# Where the shadow falls, the share of light left in it, and its blur in pixels.
SHADOWS = {
    "sharp, on the ground": ("ground", 0.6, 0.5),
    "soft, on the ground": ("ground", 0.5, 3),
    "sharp, on a wall": ("wall", 0.65, 1),
    "soft, on a wall": ("wall", 0.5, 6),
}
EMPTY_FRAMES = 15
KTH_CROSSINGS = 4  # In each clip.


def true_masks(walk):
    masks = []
    for frame in open_source(walk.path):
        mask = np.zeros_like(frame.mask)
        if body := clean(frame.mask):
            mask[body.top : body.top + body.height, body.left : body.left + body.width] = body.mask
        masks.append(mask)
    empty = [np.zeros_like(masks[0])] * EMPTY_FRAMES
    return empty + masks + empty


def empty_scene(video, shape):
    footage = Footage(video)
    emptiest = min(footage.pictures(range(0, len(footage), 5)), key=lambda one: (one < 60).sum())
    return cv2.resize(emptiest, shape[::-1], interpolation=cv2.INTER_CUBIC).astype(float)


def picture_of(mask, scene, clothes, shadow, cloth):
    if not mask.any():
        return scene
    rows, cols = np.nonzero(mask)
    top, feet, (where, light, blur_px) = rows.min(), rows.max(), shadow
    casts = {
        "ground": [[1, -0.6, 0.6 * feet], [0, 0.25, 0.75 * feet]],
        "wall": [[1, 0, 0.14 * (feet - top)], [0, 0.92, 0.06 * feet]],
    }
    cast = cv2.warpAffine(mask.astype(float), np.array(casts[where]), mask.shape[::-1])
    picture = scene * (1 - (1 - light) * cv2.GaussianBlur(cast, (0, 0), blur_px))[..., None]
    upper = np.arange(len(mask))[:, None, None] < (top + feet) / 2
    body = np.where(upper, *clothes) * np.roll(cloth, int(cols.mean()), axis=1)
    cover = cv2.GaussianBlur(mask.astype(float), (0, 0), 0.5)[..., None]
    return picture * (1 - cover) + body * cover


def film(path, masks, scene, clothes, shadow, rng):
    cloth = 1 + cv2.GaussianBlur(rng.normal(0, 0.5, masks[0].shape), (0, 0), 2)[..., None]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, masks[0].shape[::-1])
    for frame, mask in enumerate(masks):
        picture = picture_of(mask, scene, clothes, shadow, cloth) * (1 + 0.1 * np.sin(frame / 15))
        writer.write((picture + rng.normal(0, 2, cloth.shape)).clip(0, 255).astype(np.uint8))
    writer.release()


def crossings_or_none(video):
    try:
        return find_crossings(video)
    except InputError as refusal:
        print(refusal)
        return []


def overlap(video, masks):
    """The mean IoU over the frames kept, and the share of whole bodies that were kept."""
    found = {
        n: m for one in crossings_or_none(video) for n, m in zip(one.frames, one.masks, strict=True)
    }
    if not found:
        return np.nan, 0
    whole = {n for n, mask in enumerate(masks) if (body := clean(mask)) and not body.at_edge}
    overlaps = [
        (mask & masks[n]).sum() / max(1, (mask | masks[n]).sum()) for n, mask in found.items()
    ]
    return np.mean(overlaps), len(whole & found.keys()) / len(whole)


def main():
    if find_weights():
        sys.exit("The pose model would be used. Run this with an empty GAITBENCH_HOME.")
    rng = np.random.default_rng(0)
    walks, videos = recordings.casia_walks("00"), recordings.kth_videos()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "made.mp4")
        for clothes, shadow in itertools.product(CLOTHES, SHADOWS):
            for place in (0, 1):  # Outdoors, then indoors.
                masks = true_masks(walks[rng.integers(len(walks))])
                scene = empty_scene(videos[2 * rng.integers(4) + place], masks[0].shape)
                film(video, masks, scene, CLOTHES[clothes], SHADOWS[shadow], rng)
                results.append(overlap(video, masks))
            print(f"{clothes:14} {shadow:21} IoU {results[-2][0]:.2f} {results[-1][0]:.2f}")
    overlaps, kept = np.array([one for one in results if one[1]]).T
    print(f"{len(results) - len(kept)} of {len(results)} videos refused")
    print(
        f"IoU: mean {overlaps.mean():.3f}, least {overlaps.min():.3f}, 0.85 or more in "
        f"{(overlaps >= 0.85).sum()} of {len(overlaps)} videos; {kept.mean():.0%} of frames kept"
    )
    for video in videos:
        start = time.process_time()
        crossings = crossings_or_none(video)
        spans = ", ".join(f"{one.frames[0]}-{one.frames[-1]}" for one in crossings)
        took = f"{time.process_time() - start:.1f} s"
        print(f"{video.stem}: {len(crossings)} of {KTH_CROSSINGS} crossings ({spans}) in {took}")


if __name__ == "__main__":
    main()
