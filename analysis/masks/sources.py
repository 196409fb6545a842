"""A source: a sequence of masks, read one at a time."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.framing import CAMERA, Framing
from gaitbench.analysis.masks.pictures import VIDEO_SUFFIXES, Pictures, images_in, open_pictures
from gaitbench.analysis.masks.pieces import Mask
from gaitbench.analysis.masks.tones import NotMasks, reading_of

SAMPLED_FRAMES = 7
"""They decide how all are read. Enough to outvote a few odd ones, and each costs a decoding."""
MOVING_CAMERA = "moving-camera.txt"
"""A file of this name marks a folder of masks as filmed by a moving camera."""
MOVING_CAMERA_NOTE = "The camera or the ground moves, so the walk has no speed."


@dataclass(frozen=True)
class Frame:
    """One moment of a walk."""

    index: int
    name: str
    mask: Mask | None
    """The figure, `[row, col]`; None if the frame is unreadable or missing."""
    number: int | None = None
    """What it is numbered in its video, its stack or its file's name."""
    framing: Framing = CAMERA
    is_missing: bool = False
    moving_camera: bool = False
    """In a live stream: whether the camera has been seen to move so far."""


class Source:
    """Frames evenly spaced in time. Made by `open_source` or `source_from_masks`."""

    def __init__(self, name: str, pictures: Pictures, fps: float | None) -> None:
        require_rate(fps)
        self.name, self.fps, self._pictures = printable(name), fps, pictures
        self.path: Path | None = None
        self.crossing: int | None = None
        """For a walk found in footage, the video's frame at which it starts."""
        self.person: int | None = None
        """Which walker it is, from 1, in footage that shows several at once."""
        self.moving_camera = False
        """Whether places in the picture say nothing of places in the scene."""
        self._picture_at = {place: at for at, place in enumerate(pictures.places)}
        samples = _samples(name, pictures)
        try:
            self._reading = reading_of(samples)
        except NotMasks:
            remedy = Remedy("make masks from a video", command="silhouettes")
            raise NotMasks(f"{name} holds photographs, not masks.", remedy) from None
        except InputError as cause:
            raise InputError(f"{name} cannot be read as masks: {cause}.") from None
        masks = [mask for mask in map(self._reading.mask, samples) if mask is not None]
        self._framing = Framing.of(masks, self._reading.margins) if masks else CAMERA

    def __repr__(self) -> str:
        rate = f" at {self.fps:g} a second" if self.fps else ""
        return f"<Source {Path(self.name).name}: {len(self)} frames{rate}>"

    def __len__(self) -> int:
        return self._pictures.places[-1] + 1

    def __iter__(self) -> Iterator[Frame]:
        return self.frames(range(len(self)))

    @property
    def files(self) -> list[Path]:
        return self._pictures.files

    @property
    def notes(self) -> tuple[str, ...]:
        """How the pictures were read, wherever that took a decision."""
        missing = len(self) - len(self._pictures)
        gaps = [f"Frames missing from the sequence: {missing} of {len(self)}."] if missing else []
        moving = [MOVING_CAMERA_NOTE] if self.moving_camera else []
        return tuple(map(printable, (*self._pictures.notes, *gaps, *self._reading.notes, *moving)))

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        """Yield the frames at these rising indices."""
        pictures, picture_at = self._pictures, self._picture_at
        read = pictures.read([picture_at[index] for index in indices if index in picture_at])
        for index in indices:
            if (at := picture_at.get(index)) is None:
                yield Frame(index, "", None, is_missing=True)
                continue
            pixels = next(read)
            mask = None if pixels is None else self._reading.mask(pixels)
            name = printable(pictures.name(at))
            yield Frame(index, name, mask, pictures.numbers[at], self._framing)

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
        if len(self) > len(self._pictures):
            digest.update(str(list(self._pictures.places)).encode())
        if not self.files:
            for frame in self:
                if frame.mask is not None:
                    digest.update(f"{frame.mask.shape}".encode() + frame.mask.tobytes())
        return digest.hexdigest()


def require_rate(fps: float | None) -> None:
    """Refuse a frame rate that is given, but is not a positive number."""
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise InputError(f"The frame rate must be above zero, not {fps}.")


def open_source(path: Path | str, fps: float | None = None) -> Source:
    """Open a folder of masks, a multi-page TIFF, a `.npy` stack or a video of masks.

    `fps` overrides a video's own rate. Raises `NotMasks` for photographs or footage, and
    `InputError` for anything else that cannot be used.
    """
    path = Path(path)
    return source_of(path, open_pictures(path), fps)


def source_of(path: Path, pictures: Pictures, fps: float | None) -> Source:
    """`open_source` for pictures that are already open."""
    source = Source(str(path.absolute()), pictures, pictures.fps if fps is None else fps)
    source.path, source.moving_camera = path.absolute(), (path / MOVING_CAMERA).exists()
    return source


def source_from_masks(
    masks: Sequence[NDArray] | NDArray,
    name: str,
    fps: float | None,
    frame_names: Sequence[str] | None = None,
    *,
    frame_numbers: Sequence[int] | None = None,
    notes: Sequence[str] = (),
) -> Source:
    """Make a source of masks that are already in memory, such as a synthetic walk's."""
    if len(masks) == 0:
        raise InputError(f"{name} holds no frames.")
    numbers = frame_numbers or range(len(masks))
    frame_names = frame_names or [f"{Path(name).name}#{number}" for number in numbers]
    return Source(name, _InMemory(masks, frame_names, numbers, notes), fps)


def walks_in(folder: Path | str) -> list[Path]:
    """Return a folder of frames itself, or else every source below it, in natural order."""
    folder = Path(folder)
    inside = natsorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    stacks = [path for path in inside if path.is_file() and _holds_a_walk(path)]
    below = [walk for path in inside if path.is_dir() for walk in walks_in(path)]
    frames = len(set(images_in(folder)) - set(stacks))
    # One picture beside the walks is a contact sheet or the like.
    return [folder] if frames > bool(stacks or below) else natsorted(stacks + below)


def _holds_a_walk(file: Path) -> bool:
    if file.suffix.lower() not in (".tif", ".tiff", ".gif"):
        return file.suffix.lower() in {".npy", *VIDEO_SUFFIXES}
    try:
        return len(open_pictures(file)) > 1
    except InputError:
        return False


def _samples(name: str, pictures: Pictures) -> list[NDArray]:
    """Pictures from all through a source; if those are blank, the first ones that are not."""

    def readable(indices: Iterable[int]) -> Iterator[NDArray]:
        for pixels in pictures.read(indices):
            if pixels is not None and (pixels.dtype.kind != "f" or np.isfinite(pixels).all()):
                yield pixels

    def is_blank(pixels: NDArray) -> bool:
        return bool((pixels == pixels[0, 0]).all())

    last = len(pictures) - 1
    spread = {round(last * step / (SAMPLED_FRAMES - 1)) for step in range(SAMPLED_FRAMES)}
    samples = list(readable(sorted(spread)))
    if all(map(is_blank, samples)):
        others = (pixels for pixels in readable(range(last + 1)) if not is_blank(pixels))
        samples += islice(others, SAMPLED_FRAMES)
    if not samples:
        raise InputError(f"None of the {len(pictures)} frames of {name} can be read as an image.")
    return samples


def printable(name: str) -> str:
    """Replace the bytes in a file's name or an argument that are not text, and cannot be stored."""
    return name.encode(errors="replace").decode()


class _InMemory:
    def __init__(
        self,
        masks: Sequence[NDArray] | NDArray,
        names: Sequence[str],
        numbers: Sequence[int],
        notes: Sequence[str],
    ) -> None:
        self._masks, self._names = masks, names
        self.places: Sequence[int] = range(len(masks))
        self.numbers: Sequence[int | None] = numbers
        self.notes = notes
        self.files: list[Path] = []
        self.fps: float | None = None

    def __len__(self) -> int:
        return len(self._masks)

    def name(self, index: int) -> str:
        return self._names[index]

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        return (np.asarray(self._masks[index]) for index in indices)
