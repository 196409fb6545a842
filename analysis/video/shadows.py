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

from gaitbench.analysis.masks.cleaning import Body, clean
from gaitbench.analysis.masks.pieces import Mask
from gaitbench.analysis.video.foreground import FAINTEST, Surroundings

LEVELS = 12  # Heights on the body, with one more above the head and one below the feet.
ROUNDS = 2  # Of learning and deciding. Each takes as long again.
WHOLE_BODY_FILL = 0.18  # A body's area over its height squared is less; a jacket's is more.

_BIN_WIDTH = 0.04
_BINS = 192
_LEARNT_FROM = 40  # Pictures.


def without_shadows(run: Sequence[Surroundings]) -> list[Mask]:
    """A mask of the walker alone for each of a run of pictures."""
    masks = _first_guess(run)
    for _ in range(ROUNDS):
        postures = _postures(run, masks)
        step = 1 + len(run) // _LEARNT_FROM
        looks = _looks(run[::step], masks[::step], postures[::step])
        masks = [_decided(*pair, looks) for pair in zip(run, postures, strict=True)]
    return masks


def _first_guess(run: Sequence[Surroundings]) -> list[Mask]:
    """What is certain, and outlined limbs wherever they are likelier than a sharp shadow."""
    masks = [_placed(clean(one.certain), one.certain) for one in run]
    too_squat = np.median([_fill(mask) for mask in masks]) > WHOLE_BODY_FILL
    shadow_is_sharp = np.median(list(map(_outlines_beside_trunk, run, masks))) > 1
    for index, (one, mask) in enumerate(zip(run, masks, strict=True)):
        widths = mask.sum(axis=1, keepdims=True)
        share_above = widths.cumsum(axis=0) / max(1, widths.sum())
        rows = too_squat & (widths <= 0.3 * widths.max())
        rows |= (not shadow_is_sharp) & (share_above > 0) & (share_above < 0.96)  # Not the feet.
        rims = (one.certain | one.outlined & rows).view(np.uint8)
        limb = np.ones([int(share * widths.max()) | 1 for share in (0.6, 0.3)], np.uint8)
        filled = cv2.morphologyEx(rims, cv2.MORPH_CLOSE, limb).view(bool)
        limbs = filled & rows & ~one.shaded & (np.abs(one.change) > FAINTEST)
        masks[index] = _placed(clean(one.certain | (limbs if too_squat else rims.view(bool))), mask)
    return masks


def _outlines_beside_trunk(seen: Surroundings, mask: Mask) -> float:
    """In pixels a row. A sharp shadow on a wall has some; a soft one has none."""
    upper = np.array_split(np.flatnonzero(mask.any(axis=1)), 2)[0]
    apart = seen.outlined & ~_grown(mask, 7)
    return float(np.median(apart[upper].sum(axis=1))) if len(upper) else 0.0


def _grown(mask: Mask, size: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((size, size), np.uint8)).view(bool)


def _placed(body: Body | None, like: Mask) -> Mask:
    mask = np.zeros_like(like)
    if body:
        mask[body.top : body.top + body.height, body.left : body.left + body.width] = body.mask
    return mask


def _fill(mask: Mask) -> float:
    return mask.sum() / mask.any(axis=1).sum() ** 2 if mask.any() else np.inf


def _postures(run: Sequence[Surroundings], masks: Sequence[Mask]) -> NDArray[np.float64]:
    """[pictures, (axis, top, height)] within the surroundings, steadied over time."""
    found = np.zeros((len(masks), 3))
    for index, (one, mask) in enumerate(zip(run, masks, strict=True)):
        rows, cols = np.nonzero(mask if mask.any() else ~mask)
        upper = rows <= (rows[0] + rows[-1]) / 2
        found[index] = one.left + np.median(cols[upper]), one.top + rows[0], one.top + rows[-1] + 1
    axis, top = found[:, 0], median_filter(found[:, 1], 9, mode="nearest")
    height = np.maximum(percentile_filter(found[:, 2], 65, 15, mode="reflect") - top, 1)
    return np.column_stack([axis, top, height]) - [(one.left, one.top, 0) for one in run]


def _down(seen: Surroundings, posture: NDArray[np.float64]) -> NDArray[np.float64]:
    """[row, 1]: 0 at the top of the head and 1 at the soles."""
    return (np.arange(len(seen.tone))[:, None] + 0.5 - posture[1]) / posture[2]


def _cells(seen: Surroundings, posture: NDArray[np.float64]) -> tuple[NDArray[np.intp], ...]:
    """Each pixel's place in the flattened [level, bin] histograms of tone, change and kind."""
    level = (_down(seen, posture) * LEVELS + 1).clip(0, LEVELS + 1).astype(np.intp)
    kind = np.where(seen.certain, 2, seen.outlined)
    bins = seen.tone / _BIN_WIDTH, seen.change / _BIN_WIDTH + _BINS / 2, kind
    return tuple(level * _BINS + values.clip(0, _BINS - 1).astype(np.intp) for values in bins)


def _looks(
    run: Sequence[Surroundings], masks: Sequence[Mask], postures: NDArray[np.float64]
) -> NDArray[np.float32]:
    """[3, cells]: the log odds for the body that each tone, change and kind adds."""
    counts = np.zeros((4, (LEVELS + 2) * _BINS))
    for one, mask, posture in zip(run, masks, postures, strict=True):
        tones, changes, kinds = _cells(one, posture)
        beside = ~_grown(mask, 3) & (
            np.abs(np.arange(mask.shape[1]) - posture[0]) < 0.4 * posture[2]
        )
        # Learning from every pixel of the mask would let a shadow, once in, keep itself in.
        clear = mask & (one.certain | one.outlined)
        samples = tones[clear], changes[beside], kinds[mask], kinds[beside]
        counts += [np.bincount(cells, minlength=counts.shape[1]) for cells in samples]
    tables = counts.reshape(4, -1, _BINS)
    tables[:2] = gaussian_filter(tables[:2], (0, 0.5, 0.8))
    shares = (tables / np.maximum(tables.sum(axis=-1, keepdims=True), 1)).reshape(4, -1)
    tone, change, on_body, off_body = np.log(shares + np.c_[[1e-3, 1e-4, 0.02, 0.02]])
    # A kind largely repeats what the change says, so it counts half.
    return np.array([tone, -change, 0.5 * (on_body - off_body)], np.float32)


def _decided(seen: Surroundings, posture: NDArray[np.float64], looks: NDArray[np.float32]) -> Mask:
    evidence = sum(map(np.take, looks, _cells(seen, posture)))
    down = _down(seen, posture)
    aside = np.abs(np.arange(seen.tone.shape[1]) - posture[0]) / posture[2]
    # Before its tone is looked at: how far from the axis a pixel is as likely body as not.
    even = np.interp(down, [0, 0.12, 0.22, 0.6, 1], [0.03, 0.045, 0.08, 0.08, 0.03])
    fading = np.interp(down, [0.12, 0.45, 1], [0.015, 0.04, 0.12])
    beyond = np.maximum(0, np.abs(down - 0.5) - 0.5) / 0.03
    prior = np.clip((even - aside) / fading, -4, 1) - np.minimum(beyond, 3)
    odds = (evidence + prior - 3 * seen.shaded).clip(-3, 3)
    odds = cv2.GaussianBlur(odds.astype(np.float32), (0, 0), max(0.7, posture[2] / 170))
    return _placed(clean(odds > 0), seen.certain)
