"""Telling the walker from their shadow, by what each looks like all through a crossing.

In one picture, grey trousers and a shadow may be equally dark. But clothes keep their tone
wherever they go, while a shadow darkens whatever it falls on by one factor. Both are learnt for
each height on the body, from the pixels that are clear, and then decide the rest.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, median_filter, percentile_filter

from gaitbench.analysis.moments.cleaning import Body, clean
from gaitbench.bench.walks.foreground import Mask, Sighting

LEVELS = 12  # Heights on the body, with one more above the head and one below the feet.
ROUNDS = 3
WHOLE_BODY_FILL = 0.23  # A body's area over its height squared is less; a jacket's is more.

_BIN_WIDTH = 0.04
_BINS = 192
_LEARNT_FROM = 40  # Pictures.


def without_shadows(sightings: Sequence[Sighting]) -> list[Mask]:
    """A mask of the walker alone for each of a run of sightings."""
    masks = [_placed(clean(one.certain), one.certain) for one in sightings]
    if np.median([_fill(mask) for mask in masks]) > WHOLE_BODY_FILL:
        masks = [_placed(clean(one.certain | one.outlined), one.certain) for one in sightings]
    for _ in range(ROUNDS):
        postures = _postures(sightings, masks)
        step = 1 + len(sightings) // _LEARNT_FROM
        looks = _looks(sightings[::step], masks[::step], postures[::step])
        masks = [_decided(*pair, *looks) for pair in zip(sightings, postures, strict=True)]
    return masks


def _placed(body: Body | None, like: Mask) -> Mask:
    mask = np.zeros_like(like)
    if body:
        mask[body.top : body.top + body.height, body.left : body.left + body.width] = body.mask
    return mask


def _fill(mask: Mask) -> float:
    return mask.sum() / mask.any(axis=1).sum() ** 2 if mask.any() else np.inf


def _postures(sightings: Sequence[Sighting], masks: Sequence[Mask]) -> NDArray[np.float64]:
    """[sightings, (axis, top, height)] within each sighting, steadied over time."""
    found = np.zeros((len(masks), 3))
    for index, (one, mask) in enumerate(zip(sightings, masks, strict=True)):
        rows, cols = np.nonzero(mask if mask.any() else ~mask)
        upper = rows <= (rows[0] + rows[-1]) / 2
        found[index] = one.left + np.median(cols[upper]), one.top + rows[0], one.top + rows[-1] + 1
    axis, top = found[:, 0], median_filter(found[:, 1], 9, mode="nearest")
    height = np.maximum(percentile_filter(found[:, 2], 65, 15, mode="reflect") - top, 1)
    return np.column_stack([axis, top, height]) - [(one.left, one.top, 0) for one in sightings]


def _down(sighting: Sighting, posture: NDArray[np.float64]) -> NDArray[np.float64]:
    """[row, 1]: 0 at the top of the head and 1 at the soles."""
    return (np.arange(len(sighting.tone))[:, None] + 0.5 - posture[1]) / posture[2]


def _cells(sighting: Sighting, posture: NDArray[np.float64]) -> tuple[NDArray[np.intp], ...]:
    """Each pixel's place in the flattened [level, bin] histograms of tone and of change."""
    level = (_down(sighting, posture) * LEVELS + 1).clip(0, LEVELS + 1).astype(np.intp)
    return tuple(
        level * _BINS + (values / _BIN_WIDTH + offset).clip(0, _BINS - 1).astype(np.intp)
        for values, offset in ((sighting.tone, 0), (sighting.change, _BINS / 2))
    )


def _looks(
    sightings: Sequence[Sighting], masks: Sequence[Mask], postures: NDArray[np.float64]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The log likelihoods of each tone on the body, and of each change beside it."""
    counts = np.zeros((2, (LEVELS + 2) * _BINS))
    for one, mask, posture in zip(sightings, masks, postures, strict=True):
        tones, changes = _cells(one, posture)
        grown = cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        near = np.abs(np.arange(mask.shape[1]) - posture[0]) < 0.4 * posture[2]
        counts[0] += np.bincount(tones[mask], minlength=counts.shape[1])
        counts[1] += np.bincount(changes[near & ~grown], minlength=counts.shape[1])
    smooth = gaussian_filter(counts.reshape(2, -1, _BINS), (0, 0.5, 0.8))
    shares = smooth / np.maximum(smooth.sum(axis=-1, keepdims=True), 1)
    body, beside = np.log(shares + np.reshape([1e-3, 1e-4], (2, 1, 1))).astype(np.float32)
    return body.ravel(), beside.ravel()


def _decided(
    sighting: Sighting,
    posture: NDArray[np.float64],
    body: NDArray[np.float32],
    beside: NDArray[np.float32],
) -> Mask:
    tones, changes = _cells(sighting, posture)
    down = _down(sighting, posture)
    aside = np.abs(np.arange(tones.shape[1]) - posture[0]) / posture[2]
    # Before its tone is looked at: how far from the axis a pixel is as likely body as not.
    even = np.interp(down, [0, 0.12, 0.22, 0.6, 1], [0.03, 0.045, 0.08, 0.08, 0.03])
    fading = np.interp(down, [0.12, 0.45, 1], [0.015, 0.04, 0.12])
    beyond = np.maximum(0, np.abs(down - 0.5) - 0.5) / 0.03
    prior = np.clip((even - aside) / fading, -4, 1) - np.minimum(beyond, 3)
    odds = (body[tones] - beside[changes] + prior - 3 * sighting.shaded).clip(-3, 3)
    odds = cv2.GaussianBlur(odds.astype(np.float32), (0, 0), max(0.7, posture[2] / 170))
    return _placed(clean(odds > 0), sighting.certain)
