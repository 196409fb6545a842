"""The containers that a walk's pictures come in. Each decodes one picture at a time."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from struct import error as struct_error
from tokenize import TokenError
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.numbering import number_frames, places_of
from gaitbench.analysis.masks.tones import is_photograph

MAX_FRAMES = 200_000
MAX_PIXELS = 40_000_000
MIN_SIDE_PX = 5
_SMALL_STACK_BYTES = 2**22
_MOST_PIXEL_ASPECT = 8  # The widest in H.264's table is 32:11.

IMAGE_SUFFIXES = frozenset(
    [".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".webp", ".pbm", ".pgm", ".ppm"]
)
VIDEO_SUFFIXES = frozenset(
    [".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts", ".ogv"]
) | {".dv", ".vob", ".m2t", ".m2ts", ".mxf"}
_IMAGE_FORMATS = ("PNG", "BMP", "JPEG", "TIFF", "GIF", "WEBP", "PPM")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, struct_error)


class TooLarge(InputError):
    """A source is past a size limit."""


class Pictures(Protocol):
    """Numbered pictures, and the files that they are read from."""

    files: list[Path]
    fps: float | None
    places: Sequence[int]
    """The frame that each picture falls on. They rise from 0, and skip the frames that are lost."""
    numbers: Sequence[int | None]
    """What each picture is numbered in its file or its name."""
    notes: Sequence[str]

    def __len__(self) -> int: ...

    def name(self, index: int) -> str: ...

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        """Yield the pictures at these rising indices; None for one that cannot be decoded."""


def open_pictures(path: Path) -> Pictures:
    """Open a folder of images, a multi-page image, a `.npy` stack or a video."""
    suffix = path.suffix.lower()
    pictures: Pictures
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        pictures = Folder(path)
    elif suffix in IMAGE_SUFFIXES:
        pictures = Pages(path)
    elif suffix == ".npy":
        pictures = Stack(path)
    elif suffix in VIDEO_SUFFIXES:
        pictures = Video(path)
    else:
        raise InputError(
            f"{path} is not a folder of images, a multi-page TIFF, a .npy stack or a video."
        )
    if len(pictures) == 0:
        raise InputError(f"{path} holds no frames.")
    return pictures


def _require_within_limits(path: Path, *, frames: int = 0, size: tuple[int, int] = (0, 0)) -> None:
    if frames > MAX_FRAMES:
        raise TooLarge(f"{path} has {frames:,} frames; the limit is {MAX_FRAMES:,}. Split it.")
    if size[0] * size[1] > MAX_PIXELS:
        raise TooLarge(
            f"{path} is {size[0]} x {size[1]} pixels; the limit is {MAX_PIXELS:,} pixels a frame. "
            "Scale it down."
        )


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    """Pillow only warns of a file that is cut short, and would drop the pages after the cut."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "(Possibly c|C)orrupt EXIF|Truncated")
        try:
            yield
        except Image.DecompressionBombError as error:
            raise TooLarge(
                f"{path} is past the limit of {MAX_PIXELS:,} pixels a frame. Scale it down."
            ) from error
        except UserWarning as warning:
            raise OSError("it is cut short") from warning


@contextmanager
def _opened_image(path: Path) -> Iterator[Image.Image]:
    # Given a name, Pillow maps the file, and then scrambles a TIFF that has a rotation tag.
    with path.open("rb") as file:
        with _decoding(path):
            image = Image.open(file, formats=_IMAGE_FORMATS)
        with image:
            yield image


def _pixels(path: Path, image: Image.Image, page: int = 0) -> NDArray | None:
    try:
        with _decoding(path):
            image.seek(page)
            _require_within_limits(path, size=image.size)
            image = ImageOps.exif_transpose(image)
            if image.mode in ("P", "PA", "CMYK", "YCbCr", "LAB"):
                image = image.convert("RGBA")
            # Pillow's one-bit pictures hold 255 for True, which numpy does not expect.
            return np.asarray(image.convert("L") if image.mode == "1" else image)
    except TooLarge:
        raise
    except _DAMAGE:
        return None


def images_in(folder: Path) -> list[Path]:
    """Other files, and hidden ones, are passed over."""
    return [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES
        and not file.name.startswith(".")
        and not file.is_dir()
    ]


class Folder:
    """One image a frame, timed by the numbers in their names."""

    def __init__(self, path: Path) -> None:
        images = images_in(path)
        if len(images) == 1:  # It may be a contact sheet beside the walks.
            below = [one for one in path.glob("[!.]*/") if len(images_in(one)) > 1]
            if below:
                raise InputError(f"{path} holds folders of frames. Give one, such as {min(below)}.")
        if not images:
            raise InputError(
                f"{path} holds no images. Give the folder of one walk's frames.",
                Remedy("list a folder of walks", command="manifest"),
            )
        _require_within_limits(path, frames=len(images))
        numbering = number_frames(images, lambda file: is_photograph(self._picture(file)))
        _require_within_limits(path, frames=numbering.places[-1] + 1)
        self.files, self.places = numbering.files, numbering.places
        self.numbers = numbering.numbers
        self.notes: Sequence[str] = numbering.notes
        self.fps: float | None = None

    def __len__(self) -> int:
        return len(self.files)

    def name(self, index: int) -> str:
        return self.files[index].name

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        return (self._picture(self.files[index]) for index in indices)

    @staticmethod
    def _picture(file: Path) -> NDArray | None:
        try:
            with _opened_image(file) as image, _decoding(file):
                several = image.format == "TIFF" and getattr(image, "is_animated", False)
                pixels = _pixels(file, image)
        except TooLarge:
            raise
        except _DAMAGE:
            return None
        if several:
            raise InputError(f"{file} has several pages. Give that file, not its folder.")
        return pixels


class _OneFile:
    """A container whose frames are named by their place in it."""

    def __init__(self, path: Path, count: int, fps: float | None = None) -> None:
        _require_within_limits(path, frames=count)
        self.path, self.files, self.fps, self._count = path, [path], fps, count
        self.places: Sequence[int] = range(count)
        self.numbers: Sequence[int | None] = range(count)
        self.notes: Sequence[str] = ()

    def __len__(self) -> int:
        return self._count

    def name(self, index: int) -> str:
        return f"{self.path.name}#{index}"


class Pages(_OneFile):
    """A multi-page TIFF, or any other single image file."""

    def __init__(self, path: Path) -> None:
        try:
            with _opened_image(path) as image, _decoding(path):
                count = getattr(image, "n_frames", 1)
        except TooLarge:
            raise
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged, or is not an image: {error}") from error
        super().__init__(path, count)

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        with _opened_image(self.path) as image:
            for index in indices:
                yield _pixels(self.path, image, index)


class Stack(_OneFile):
    """A `.npy` array `[frame, row, col]`, with or without a last axis of channels."""

    def __init__(self, path: Path) -> None:
        try:
            stack = np.lib.format.open_memmap(path, mode="r")
        except PermissionError:
            raise
        # Windows will not map a file that is shorter than its header says.
        except (ValueError, SyntaxError, TokenError, OverflowError, TypeError, OSError) as error:
            raise InputError(f"{path} is damaged, or is not a .npy array: {error}") from error
        has_channels = stack.ndim == 4 and 1 <= stack.shape[3] <= 4
        if (
            not (stack.ndim == 3 or has_channels)
            or min(stack.shape[1:3]) < MIN_SIDE_PX
            or stack.dtype.kind not in "buif"
        ):
            raise InputError(
                f"{path} holds {stack.dtype} of shape {stack.shape}. "
                "A stack holds numbers, indexed [frame, row, column]."
            )
        _require_within_limits(path, size=(stack.shape[2], stack.shape[1]))
        super().__init__(path, len(stack))
        # A lasting map of a large stack would keep every page that was read in memory.
        self._whole = np.array(stack) if stack.nbytes <= _SMALL_STACK_BYTES else None

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        if self._whole is not None:
            return map(self._whole.__getitem__, indices)
        return (np.array(np.lib.format.open_memmap(self.path, mode="r")[i]) for i in indices)


class VideoFile:
    """Any video that OpenCV decodes, as a player shows it: upright, and with square pixels.

    Opening it reads only what the file states. It is read in order, since seeking is not exact.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as video:
            width, height = (
                video.get(cv2.CAP_PROP_FRAME_WIDTH),
                video.get(cv2.CAP_PROP_FRAME_HEIGHT),
            )
            self.stated_frames = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
            _require_within_limits(path, frames=self.stated_frames, size=(int(width), int(height)))
            self.stated_fps = video.get(cv2.CAP_PROP_FPS)
            self._stretch = _display_stretch(video)

    def times_s(self) -> list[float]:
        """Decode every frame for its time stamp, stopping just past the limit."""
        with self._opened() as video:
            return list(islice(_stamps_s(video), MAX_FRAMES + 1))

    def played(self) -> Iterator[tuple[float, NDArray | None]]:
        """Yield every frame's time stamp and picture."""
        with self._opened() as video:
            yield from ((time_s, self._picture(video)) for time_s in _stamps_s(video))

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        with self._opened() as video:
            position = -1
            for index in indices:
                for _ in range(index - position):
                    video.grab()
                position = index
                yield self._picture(video)

    def _picture(self, video: cv2.VideoCapture) -> NDArray | None:
        decoded, picture = video.retrieve()
        if decoded and self._stretch != (1, 1):
            picture = cv2.resize(picture, None, None, *self._stretch)
        return picture if decoded else None

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        video = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        try:
            if not video.isOpened():
                raise InputError(f"{self.path} is damaged, or is not a video that can be decoded.")
            video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 turns nothing unasked.
            yield video
        finally:
            video.release()


class Video(_OneFile):
    """A video, counted and timed. That takes decoding it unless given `times_s`."""

    def __init__(self, path: Path, times_s: Sequence[float] | None = None) -> None:
        self._file = file = VideoFile(path)
        self.times_s = np.array(file.times_s() if times_s is None else times_s)
        count, stated, fps = len(self.times_s), file.stated_frames, file.stated_fps
        super().__init__(path, count, fps if fps > 0 else None)
        if count < 0.9 * stated:  # As after trimming without encoding again, or a broken copy.
            self.notes = [f"The video plays {count} frames, though it states {stated}."]
        if count > 1 and (np.diff(self.times_s) > 0).all():
            self.places, step_s = places_of(self.times_s.tolist())
            _require_within_limits(path, frames=self.places[-1] + 1)
            if abs(fps * step_s - 1) > 0.01:  # A varying rate is stated as its mean.
                self.fps = 1 / step_s

    def read(self, indices: Iterable[int]) -> Iterator[NDArray | None]:
        return self._file.read(indices)


def _stamps_s(video: cv2.VideoCapture) -> Iterator[float]:
    while video.grab():
        yield video.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _display_stretch(video: cv2.VideoCapture) -> tuple[float, float]:
    """By what factors a player stretches the upright picture, across and down."""
    width, height = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
    aspect = width / height if width > 0 and height > 0 else 1
    if not 1 / _MOST_PIXEL_ASPECT <= aspect <= _MOST_PIXEL_ASPECT:
        raise InputError(f"The video states pixels of {width:g}:{height:g}, which no camera has.")
    return (1, aspect) if video.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90 else (aspect, 1)
