"""A SOURCE: the masks of one walk, read one at a time."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.pictures import Pictures, Video, open_pictures
from gaitbench.analysis.masks.tones import NotMasks, to_mask

SAMPLED_FRAMES = 9


@dataclass(frozen=True)
class Frame:
    index: int
    name: str
    mask: NDArray[np.bool_] | None
    """The figure, `[row, col]`; None if the frame is unreadable."""


class Source:
    """Frames in order. Made by `open_source` or `source_from_masks`."""

    def __init__(
        self, name: str, pictures: Pictures, fps: float | None, faintest: float = 0
    ) -> None:
        if fps is not None and not (math.isfinite(fps) and fps > 0):
            raise InputError(f"The frame rate must be above zero, not {fps}.")
        self.name, self.fps = printable(name), fps
        self._pictures, self._faintest = pictures, faintest

    def __len__(self) -> int:
        return len(self._pictures)

    def __iter__(self) -> Iterator[Frame]:
        return self.frames(range(len(self)))

    @property
    def files(self) -> list[Path]:
        return self._pictures.files

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        """Yield the frames at these rising indices."""
        for index, pixels in zip(indices, self._pictures.read(indices), strict=True):
            try:
                mask = None if pixels is None else to_mask(pixels, faintest=self._faintest)
            except InputError:
                mask = None
            yield Frame(index, printable(self._pictures.name(index)), mask)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the frames' contents and order, wherever the files are kept."""
        digest = hashlib.sha256()
        for file in self.files:
            try:
                with file.open("rb") as contents:
                    digest.update(hashlib.file_digest(contents, "sha256").digest())
            except OSError:
                digest.update(b"unreadable")
        if not self.files:
            for frame in self:
                if frame.mask is not None:
                    digest.update(f"{frame.mask.shape}".encode() + frame.mask.tobytes())
        return digest.hexdigest()


def open_source(path: Path | str, fps: float | None = None) -> Source:
    """Open a folder of masks, a multi-page TIFF, a `.npy` stack or a video of masks.

    `fps` overrides a video's own rate. Raises `NotMasks` for photographs or footage, and
    `InputError` for anything else that cannot be used.
    """
    path = Path(path)
    pictures = open_pictures(path)
    spread = np.unique(np.linspace(0, len(pictures) - 1, SAMPLED_FRAMES).astype(int)).tolist()
    samples = list(_examine(pictures, spread)) or list(
        islice(_examine(pictures, range(len(pictures))), SAMPLED_FRAMES)
    )
    if not samples:
        raise InputError(f"None of the {len(pictures)} frames of {path} can be read as an image.")
    # A codec leaves faint traces of the walker in the empty frames that follow.
    faintest = max(samples)[0] / 4 if isinstance(pictures, Video) else 0
    votes = [is_mask for contrast, is_mask in samples if contrast > faintest]
    if votes.count(False) > votes.count(True):
        raise NotMasks(
            f"{path} holds photographs, not masks of two tones.",
            Remedy("make masks from a video", command="silhouettes"),
        )
    return Source(str(path.absolute()), pictures, pictures.fps if fps is None else fps, faintest)


def source_from_masks(
    masks: Sequence[NDArray] | NDArray,
    name: str,
    fps: float | None,
    frame_names: Sequence[str] | None = None,
) -> Source:
    """Wrap masks that are already in memory, such as a synthetic walk."""
    if len(masks) == 0:
        raise InputError(f"{name} holds no frames.")
    frame_names = frame_names or [f"{Path(name).name}#{index}" for index in range(len(masks))]
    return Source(name, _InMemory(masks, frame_names), fps)


def _examine(pictures: Pictures, indices: Iterable[int]) -> Iterator[tuple[float, bool]]:
    """Yield each readable picture's range of tones, and whether it is a mask."""
    for pixels in pictures.read(indices):
        if pixels is None or not np.isfinite(pixels).all():
            continue
        contrast = float(pixels.max()) - float(pixels.min())
        try:
            to_mask(pixels)
        except NotMasks:
            yield contrast, False
        else:
            yield contrast, True


def printable(name: str) -> str:
    """Replace the bytes in a file's name or an argument that are not text, and cannot be stored."""
    return name.encode(errors="replace").decode()


class _InMemory:
    def __init__(self, masks: Sequence[NDArray] | NDArray, names: Sequence[str]) -> None:
        self._masks, self._names = masks, names
        self.files: list[Path] = []
        self.fps: float | None = None

    def __len__(self) -> int:
        return len(self._masks)

    def name(self, index: int) -> str:
        return self._names[index]

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        return (np.asarray(self._masks[index]) for index in indices)
