"""Telling figure from ground in a mask, however it was saved."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError

LIGHT_GROUND_SHARE = 2 / 3
"""The ground is dark unless this much of the picture's border is light."""
SOFT_EDGE_PX = 5
"""Compression and resizing blur a mask's outline, but by less than this."""


class NotMasks(InputError):
    """A picture has the many tones of a photograph, not the two of a mask."""


def to_mask(pixels: NDArray, *, faintest: float = 0) -> NDArray[np.bool_]:
    """Return the figure in a picture `[row, col]` or `[row, col, channel]` of two tones.

    The ground is the tone along the border, so a dark figure on a light ground is found too.
    A picture whose tones differ by no more than `faintest` is empty.
    """
    grey = _most_telling_channel(pixels)
    if grey.dtype == bool:
        grey = grey.view(np.uint8)
    low, high = float(grey.min()), float(grey.max())
    if not np.isfinite(high - low):
        raise InputError("it holds values that are not numbers")
    if high - low <= faintest:
        return np.zeros(grey.shape, bool)
    middle = (low + high) / 2
    # Comparing integers with an integer spares converting the whole picture.
    light = grey > (middle if grey.dtype.kind == "f" else int(middle // 1))
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    figure = ~light if border.mean() > LIGHT_GROUND_SHARE else light
    extremes = np.count_nonzero(grey == grey.min()) + np.count_nonzero(grey == grey.max())
    if extremes < grey.size and _has_many_tones(grey, figure):
        raise NotMasks("it looks like a photograph, not a mask of two tones")
    return figure


def _most_telling_channel(pixels: NDArray) -> NDArray:
    """Transparency if it varies, as in a cut-out; else the colour with the most contrast."""
    if pixels.ndim == 2:
        return pixels
    channels = list(np.ascontiguousarray(np.moveaxis(pixels, -1, 0)))
    contrasts = [float(channel.max()) - float(channel.min()) for channel in channels]
    if len(channels) in (2, 4) and contrasts[-1] > 0:
        return channels[-1]
    return channels[int(np.argmax(contrasts))]


def _has_many_tones(grey: NDArray, figure: NDArray[np.bool_]) -> bool:
    """Whether tones other than the figure's and the ground's do more than soften the outline."""
    tones = grey.astype(np.float32)
    ground_tone, figure_tone = np.median(tones[~figure]), np.median(tones[figure])
    tolerance = abs(figure_tone - ground_tone) / 8
    other = (abs(tones - ground_tone) > tolerance) & (abs(tones - figure_tone) > tolerance)
    nearby = np.ones((SOFT_EDGE_PX, SOFT_EDGE_PX), np.uint8)
    outline = cv2.morphologyEx(figure.view(np.uint8), cv2.MORPH_GRADIENT, nearby).view(bool)
    area = min(np.count_nonzero(figure), np.count_nonzero(~figure))
    return bool(
        np.count_nonzero(other & ~outline) > 0.15 * area or np.count_nonzero(other) > grey.size / 3
    )
