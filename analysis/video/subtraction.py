"""Walks before a fixed camera with no pose model: by background subtraction, if that goes well."""

from collections.abc import Iterator
from itertools import groupby, islice

import cv2
import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.pieces import Mask
from gaitbench.analysis.masks.walks import SHORTEST_WALK_S
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.background import Background
from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.footage import Footage
from gaitbench.analysis.video.foreground import MIN_HEIGHT, Surroundings, surroundings_in
from gaitbench.analysis.video.pose_model import FETCH
from gaitbench.analysis.video.shadows import without_shadows
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.analysis.video.tracks import Segment, walks_among

# Chosen on 27 walks in 13 videos, against the pose model's masks. The good ones' range is given.
BUILD = (0.1, 0.3)
"""A body's area over its height squared: 0.15 to 0.20, and more in a coat."""
WIDEST_HEAD = 0.18
"""The mean width of the top sixth, in heights: up to 0.14."""
MOST_FLICKER = 0.16
"""The build's relative standard deviation over a walk: up to 0.14 in CASIA A, from the stride."""
MOST_OUT_OF_STEP = 0.08
"""The share of frames whose height is a tenth off the walk's trend: none."""
LEAST_LIKENESS = 0.7
"""How the upper body overlaps its own mean shape: 0.78 or more."""
LEAST_IN_ONE_PIECE = 0.95
"""The largest piece's share of the area: 0.99 or more."""

_CHANGES_HELD = 200  # Bounds the memory when someone stays in the picture.
_COMPARED_PX = 48


def subtracted_walks(
    footage: Footage, progress: Progress | None = None
) -> tuple[list[Segment], SceneFlow, list[str]]:
    """Return the walks with good masks, the scene's flow, and a note on each other walk.

    Raises InputError if the camera moves, nobody crosses, or every walk's masks are poor.
    """
    background = Background(footage)
    sightings = list(_sightings(footage, background, progress))
    walks = walks_among(sightings, footage.times_s, background.flow)
    if not walks:
        raise InputError(
            f"Nobody crosses the picture in {footage.path}. Background subtraction needs "
            f"{SHORTEST_WALK_S} s of walking with the whole body clear of the edges, at least "
            f"{MIN_HEIGHT:.0%} of the picture tall, and not on a treadmill.",
            FETCH,
        )
    good, faults = [], []
    for walk in walks:
        if fault := fault_of(walk):
            faults.append(f"in frames {walk[0].frame} to {walk[-1].frame}, {fault}")
        else:
            good.append(walk)
    if not good:
        raise InputError(
            f"Background subtraction gives poor masks of {footage.path}: {faults[0]}.", FETCH
        )
    return good, background.flow, [f"Left out for poor masks: {fault}." for fault in faults]


def fault_of(walk: Segment) -> str | None:
    """Say why masks are not those of one whole walker, by their shape and their steadiness."""
    frames, heights, areas = np.transpose([(one.frame, one.height, one.area) for one in walk])
    builds = areas / heights**2
    if not BUILD[0] <= np.median(builds) <= BUILD[1]:
        return "the figure does not have a person's build, as when a shadow is taken for it"
    heads = [one.mask[: one.height // 6 + 1].sum(axis=1).mean() / one.height for one in walk]
    if np.median(heads) > WIDEST_HEAD:
        return "the figure lacks its head or its legs"
    if np.median([_largest_piece_px(one.mask) / one.area for one in walk]) < LEAST_IN_ONE_PIECE:
        return "the figure falls to pieces, as when clothes match the background"
    if builds.std() > MOST_FLICKER * builds.mean():
        return "parts of the figure come and go"
    trend = np.polynomial.Polynomial.fit(frames, heights, 2)(frames)
    if np.mean(np.abs(heights / trend - 1) > 0.1) > MOST_OUT_OF_STEP:
        return "the figure's height jumps"
    uppers = np.array([_upper_body(one.mask) for one in walk])
    usual = uppers.mean(axis=0) > 0.5
    overlaps = (uppers & usual).sum(axis=(1, 2)) / (uppers | usual).sum(axis=(1, 2)).clip(1)
    return "the trunk does not keep its shape" if np.median(overlaps) < LEAST_LIKENESS else None


def _largest_piece_px(mask: Mask) -> int:
    return int(cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA].max())


def _upper_body(mask: Mask) -> Mask:
    """Centred, and at one size."""
    zoom, axis = _COMPARED_PX / len(mask), np.nonzero(mask[: len(mask) // 2 + 1])[1].mean()
    smooth = cv2.GaussianBlur(mask * np.uint8(255), (0, 0), 0.4 / zoom)
    warp = np.array([[zoom, 0, _COMPARED_PX / 2 - zoom * axis], [0, zoom, 0]])
    return cv2.warpAffine(smooth, warp, (_COMPARED_PX, _COMPARED_PX // 2)) > 127


def _sightings(
    footage: Footage, background: Background, progress: Progress | None
) -> Iterator[Sighting]:
    def changes() -> Iterator[tuple[int, Surroundings | None]]:
        for frame, picture in enumerate(footage.pictures(range(len(footage)))):
            yield frame, surroundings_in(*background.matched(picture), background.noise_levels)
            if progress:
                progress("Finding the walker", frame + 1, len(footage))

    for _, run in groupby(changes(), key=lambda pair: pair[1] is None):
        while held := {frame: one for frame, one in islice(run, _CHANGES_HELD) if one}:
            masks = without_shadows(list(held.values()))
            for (frame, one), mask in zip(held.items(), masks, strict=True):
                if mask.any():
                    seen = Sighting.of(mask, one.left, one.top, frame, background.scene.shape[:2])
                    yield seen.photographed(one.colours, one.left, one.top)
