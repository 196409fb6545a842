"""A still picture as it is: how much each pixel weighs, from 0 to 1."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.pictures import IMAGE_SUFFIXES, MAX_PIXELS, open_pictures
from gaitbench.analysis.masks.tones import ground_is_light, is_photograph

Weights = NDArray[np.float32]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""How much red, green and blue add to a grey level, by ITU-R BT.601."""


def read_still(path: Path | str) -> Weights:
    """Read one image file as `still_weights` takes it. Raises InputError for anything else."""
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
    """Return each pixel's weight: its grey level over the format's full scale.

    The picture is `[row, col]`, with or without a last axis of colours and transparency. Of just
    two tones, the figure weighs 1. A dark figure on a plain light ground is inverted, as in a
    walk's masks. An array of booleans is always taken as it is.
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
    is_inverted = pixels.dtype != bool and low < high and ground_is_light(grey > (low + high) / 2)
    if low < high and np.all((grey == low) | (grey == high)):
        return (grey == (low if is_inverted else high)).astype(np.float32)
    if low < 0 or high > 1 + 1e-6:
        raise InputError(
            f"{name} has grey levels from {pixels.min():g} to {pixels.max():g}. "
            "They must lie from 0 to 1, or be whole numbers of 8 or 16 bits."
        )
    if is_inverted and not is_photograph(grey):
        return _ink(grey)
    return grey.clip(0, 1)


def _ink(grey: Weights) -> Weights:
    """How much darker than the ground each pixel is. The ground's own mottling weighs nothing."""
    light = grey[grey > (grey.min() + grey.max()) / 2]
    ground = np.median(light)
    mottling = 2 * (light.max() - ground)  # Its darker half, with a margin.
    return np.where(grey < ground - mottling, 1 - grey / ground, 0).astype(np.float32)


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
