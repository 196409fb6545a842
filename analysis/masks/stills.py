"""A still picture as it is: how much each pixel weighs, from 0 to 1."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.pictures import IMAGE_SUFFIXES, MAX_PIXELS, open_pictures

Weights = NDArray[np.float32]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""How much red, green and blue add to a grey level, by ITU-R BT.601."""


def read_still(path: Path | str) -> Weights:
    path = Path(path)
    if path.exists() and (path.is_dir() or path.suffix.lower() not in IMAGE_SUFFIXES):
        raise InputError(
            f"{path} is not an image file, such as a PNG.",
            Remedy("measure a walk", command="capture"),
        )
    pictures = open_pictures(path)
    if len(pictures) > 1:
        raise InputError(
            f"{path} holds {len(pictures)} pictures, not one.",
            Remedy("measure a walk", command="capture"),
        )
    (pixels,) = pictures.read([0])
    if pixels is None:
        raise InputError(f"{path} is damaged, or is not an image.")
    return still_weights(pixels, str(path))


def still_weights(picture: ArrayLike, name: str = "The picture") -> Weights:
    """Return grey levels over the format's full scale; of just two tones, the lighter weighs 1.

    The picture is `[row, col]`, with or without a last axis of colours and transparency.
    """
    pixels = np.asarray(picture)
    has_channels = pixels.ndim == 3 and pixels.shape[2] <= 4
    if not (pixels.ndim == 2 or has_channels) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise InputError(
            f"{name} holds {pixels.dtype} of shape {pixels.shape}. "
            "A picture holds numbers, indexed [row, column]."
        )
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise InputError(f"{name} is past the limit of {MAX_PIXELS:,} pixels. Scale it down.")
    if not np.isfinite(pixels).all():
        raise InputError(f"{name} holds values that are not numbers.")
    grey = _grey(np.divide(np.atleast_3d(pixels), _full_scale(pixels), dtype=np.float32))
    low, high = grey.min(), grey.max()
    if low < high and np.all((grey == low) | (grey == high)):
        return (grey == high).astype(np.float32)
    if low < 0 or high > 1 + 1e-6:
        raise InputError(
            f"{name} has grey levels from {pixels.min():g} to {pixels.max():g}. "
            "They must lie from 0 to 1, or be whole numbers of 8 or 16 bits."
        )
    return grey.clip(0, 1)


def _full_scale(pixels: NDArray) -> int:
    if pixels.dtype.kind in "bf":
        return 1
    if pixels.dtype.itemsize <= 2:
        return np.iinfo(pixels.dtype).max
    return 255 if pixels.max() <= 255 else 65535  # Wider types only carry one of these formats.


def _grey(levels: Weights) -> Weights:
    """What is transparent is dark, unless it is the ground of a black cut-out."""
    channels = levels.shape[2]
    grey = levels[..., :3] @ LUMA if channels >= 3 else levels[..., 0]
    if channels in (1, 3):
        return grey
    opacity = levels[..., -1]
    seen = grey * opacity
    return seen if seen.any() or opacity.all() else opacity
