"""What has changed in a picture, and where the walker roughly is."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.masks.pieces import Mask
from gaitbench.analysis.video.footage import ColourPicture, log_grey

DEEPEST_SHADOW = 0.4  # The least share of the light that is left in a shadow.
MIN_HEIGHT = 0.12  # Of a walker, as a share of the picture's height.
FAINTEST = 0.14  # The least change of tone that is more than noise.

_EDGE = 0.05  # How far the tone at an edge is from the mean around it.


@dataclass(frozen=True)
class Surroundings:
    """The surroundings of the walker in one picture. All arrays are [row, col] of that part."""

    left: int
    top: int
    colours: ColourPicture
    tone: NDArray[np.float32]  # The logarithm of brightness.
    change: NDArray[np.float32]  # `tone` less the background's.
    certain: Mask  # Changed in a way that no shadow could.
    outlined: Mask  # Perhaps shadow, but narrow, upright and sharp-edged, as a limb is.
    shaded: Mask  # The background's texture shows through, or the darkness fades in.


def surroundings_in(
    picture: ColourPicture, scene: ColourPicture, noise_levels: float
) -> Surroundings | None:
    """None if nothing of a walker's size is in the picture."""
    rows = len(picture)
    certain = _opened(_changed_beyond_shadow(picture, scene, noise_levels), 3, 3)
    tone, scene_tone = log_grey(picture), log_grey(scene)
    change = tone - scene_tone
    outlined = _outlined(change, rows)
    body = clean(certain | outlined)
    if body is None or body.height < MIN_HEIGHT * rows:
        return None
    side, above, below = (round(share * body.height) for share in (0.45, 0.25, 0.9))
    left, top = max(0, body.left - side), max(0, body.top - above)
    part = np.s_[top : body.top + body.height + below, left : body.left + body.width + side]
    shaded = _shows_through(_detail(scene_tone[part]), _detail(tone[part]))
    # Certain for its colour or brightness, and not for its darkness alone.
    tinted = certain[part] & (change[part] > np.log(DEEPEST_SHADOW) + 0.15)
    shaded = shaded & ~certain[part] | _fades_in(change[part]) & ~tinted
    kinds = certain[part] & ~shaded, outlined[part] & ~shaded, shaded
    views = picture[part].copy(), tone[part].copy(), change[part].copy()
    return Surroundings(left, top, *views, *kinds)


def _changed_beyond_shadow(
    picture: ColourPicture, scene: ColourPicture, noise_levels: float
) -> Mask:
    """OpenCV's MOG2 and its shadow test. It is given the scene, or it would absorb slow walkers."""
    subtractor = cv2.createBackgroundSubtractorMOG2(varThreshold=60, detectShadows=True)
    subtractor.setNMixtures(2)
    subtractor.setShadowThreshold(DEEPEST_SHADOW)
    subtractor.setVarInit(max(noise_levels, 4) ** 2)
    subtractor.apply(scene)
    return subtractor.apply(picture, learningRate=0) == 255


def _opened(mask: Mask, rows: int, cols: int) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((rows, cols))).view(bool)


def _outlined(change: NDArray[np.float32], rows: int) -> Mask:
    """The inner side of sharp, upright edges, around something no wider than a body."""
    smooth = cv2.GaussianBlur(change, (3, 5), 0)
    across = np.ones((1, rows // 5 | 1), np.uint8)
    darker = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, across)
    lighter = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, across)
    narrow = np.where(smooth < 0, np.minimum(darker, -smooth), np.minimum(lighter, smooth))
    edges = np.abs(cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=1 / 4))
    sharpness = cv2.dilate(edges, np.ones((1, rows // 30 | 1), np.uint8))
    return _opened((narrow > FAINTEST) & (sharpness > 0.42 * narrow), 3 + 2 * (rows // 200), 1)


def _fades_in(change: NDArray[np.float32]) -> Mask:
    """Darkness that is reached from one side of its row without crossing an edge."""
    smooth = cv2.blur(change, (1, 3))
    edges = np.abs(smooth - cv2.blur(smooth, (7, 1))) > _EDGE
    within = (
        np.maximum.accumulate(edges, axis=1)
        & np.maximum.accumulate(edges[:, ::-1], axis=1)[:, ::-1]
    )
    faded = ~within & edges.any(axis=1, keepdims=True) & (change < -FAINTEST) & (change > -1.3)
    # The test for an edge reaches three pixels; there the shadow goes on while it is no deeper.
    depth = cv2.erode(np.where(faded, change, np.float32(np.inf)), np.ones((1, 9), np.uint8))
    return faded | (np.abs(change - depth) < 0.12) & (depth < -0.25)


def _detail(tone: NDArray[np.float32]) -> NDArray:
    return tone - cv2.blur(tone, (3, 3))


def _shows_through(texture: NDArray[np.float32], detail: NDArray[np.float32]) -> Mask:
    def local(values: NDArray) -> NDArray:
        return cv2.blur(values, (5, 5))

    energy = local(texture**2)
    return (energy > 0.012**2) & (local((detail - texture) ** 2) < 0.7 * energy)
