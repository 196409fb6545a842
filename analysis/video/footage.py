"""A camera's video as upright colour pictures of a workable size, each with its time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.pictures import Video
from gaitbench.analysis.masks.sources import require_rate

ColourPicture = NDArray[np.uint8]  # [row, col, (blue, green, red)]

MAX_FRAMES = 36_000  # Ten minutes at 60 frames a second.
MIN_SIDE_PX = 48
WORKING_SIDE_PX = 640  # Of the longer side. The body's moments gain nothing from more.
POSE_SIDE_PX = 1400

_LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # The offset tames the noise in deep black.


class Footage:
    """Opening it reads the video once, and refuses one that is damaged or past a limit.

    `fps` is the rate at which it was filmed, if it plays at another. `times_s` follows it.
    """

    def __init__(self, path: Path, fps: float | None = None, opened: Video | None = None) -> None:
        require_rate(fps)
        if not path.is_file():
            raise InputError(f"{path} {'is not a video' if path.exists() else 'does not exist'}.")
        self.path, self._video = path, opened or Video(path)
        if not 1 < len(self._video) <= MAX_FRAMES:
            raise InputError(
                f"{path} has {len(self._video):,} frames; footage may have 2 to {MAX_FRAMES:,}."
            )
        self.times_s, self._fps = self._video.times_s, fps or self._video.fps
        if not (np.diff(self.times_s) > 0).all():  # Some containers keep no times.
            if self._fps is None:
                raise InputError(f"{path} gives neither a frame rate nor times. Convert it to MP4.")
            self.times_s = np.arange(len(self._video)) / self._fps
        elif fps:
            self.times_s = self.times_s * (self._video.fps or fps) / fps
        self.shape = next(self.decoded([0])).shape[:2]
        if min(self.shape) < MIN_SIDE_PX:
            raise InputError(f"{path} is too small: each side needs {MIN_SIDE_PX} pixels.")

    def __len__(self) -> int:
        return len(self._video)

    def pictures(self, frames: Sequence[int]) -> Iterator[ColourPicture]:
        """At these rising frame numbers."""
        return (shrunk(picture, WORKING_SIDE_PX) for picture in self.decoded(frames))

    def for_pose_model(self) -> Iterator[ColourPicture]:
        """Every picture, halved. The next is decoded on another core while this one is used."""
        pictures = map(halved, self.decoded(range(len(self))))
        with ThreadPoolExecutor(1) as decoder:
            coming = decoder.submit(next, pictures, None)
            while (picture := coming.result()) is not None:
                coming = decoder.submit(next, pictures, None)
                yield picture

    def evenly_spaced(self, first: int, last: int) -> tuple[list[int], float]:
        """Frame numbers at a steady rate, and that rate. If the video's varies, some repeat."""
        times_s = self.times_s[first : last + 1]
        numbers = np.arange(first, last + 1)
        mean_s = (times_s[-1] - times_s[0]) / (last - first)
        if np.abs(times_s - times_s[0] - mean_s * (numbers - first)).max() < 0.3 * mean_s:
            stated = self._fps or 0
            return numbers.tolist(), stated if abs(stated * mean_s - 1) < 0.005 else 1 / mean_s
        interval_s = float(np.median(np.diff(times_s)))
        grid_s = np.arange(times_s[0], times_s[-1] + interval_s / 2, interval_s)
        return np.interp(grid_s, times_s, numbers).round().astype(int).tolist(), 1 / interval_s

    def decoded(self, frames: Sequence[int]) -> Iterator[ColourPicture]:
        """At the video's own size."""
        for frame, picture in zip(frames, self._video.read(frames), strict=True):
            if picture is None:
                raise InputError(f"{self.path} is damaged at frame {frame}.")
            yield picture


def log_grey(picture: ColourPicture) -> NDArray[np.float32]:
    """On this scale a shadow, or a change of exposure, adds a constant."""
    return np.asarray(cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), _LOG), np.float32)


def halved(picture: ColourPicture) -> ColourPicture:
    """Halve a picture until the pose model loses nothing more by it. Halving is quick."""
    while max(picture.shape) > POSE_SIDE_PX:
        rows, cols = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * rows, : 2 * cols]
        picture = np.asarray(cv2.resize(even, (cols, rows), interpolation=cv2.INTER_AREA), np.uint8)
    return picture


def shrunk(picture: NDArray, longer_side_px: int) -> NDArray:
    """A picture that is small enough already is returned as it is."""
    scale = longer_side_px / max(picture.shape[:2])
    if scale >= 1:
        return picture
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
