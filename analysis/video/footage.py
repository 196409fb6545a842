"""A camera's video as upright colour pictures of a workable size, each with its time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.pictures import Video, VideoFile
from gaitbench.analysis.masks.sources import require_rate

ColourPicture = NDArray[np.uint8]  # [row, col, (blue, green, red)]

MAX_FRAMES = 36_000  # Ten minutes at 60 frames a second.
MIN_SIDE_PX = 48
WORKING_SIDE_PX = 640  # Of the longer side. The body's moments gain nothing from more.
POSE_SIDE_PX = 1400  # The pose model loses nothing by halving a longer one.

_USUAL_FPS = 30.0
_LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # The offset tames the noise in deep black.


class Footage:
    """A video that is refused if it is damaged or past a limit.

    `fps` is the rate at which it was filmed, if it plays at another. Its length and its times cost
    a decoding of the whole video, unless it has been `played` before they are asked for.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        require_rate(fps)
        if not path.is_file():
            raise InputError(f"{path} {'is not a video' if path.exists() else 'does not exist'}.")
        self.path, self._filmed_fps, self._file = path, fps, VideoFile(path)
        self._stamps_s: list[float] | None = None
        self._shape: tuple[int, ...] | None = None
        self.expected_frames = self._file.stated_frames
        if not 1 < self.expected_frames <= MAX_FRAMES:
            self.expected_frames = len(self)

    def __len__(self) -> int:
        return len(self._video)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape or next(self.decoded([0])).shape[:2]

    @property
    def notes(self) -> Sequence[str]:
        return self._video.notes

    @cached_property
    def times_s(self) -> NDArray[np.float64]:
        """When each frame was filmed."""
        stamps_s, fps = self._video.times_s, self._filmed_fps
        if (np.diff(stamps_s) > 0).all():
            return stamps_s * (self._video.fps or fps) / fps if fps else stamps_s
        if (fps := fps or self._video.fps) is None:  # Some containers keep no times.
            raise InputError(
                f"{self.path} gives neither a frame rate nor times. Convert it to MP4."
            )
        return np.arange(len(self)) / fps

    @cached_property
    def _video(self) -> Video:
        video = Video(self.path, self._stamps_s)
        if not 1 < len(video) <= MAX_FRAMES:
            raise InputError(
                f"{self.path} has {len(video):,} frames; footage may have 2 to {MAX_FRAMES:,}."
            )
        return video

    def pictures(self, frames: Sequence[int]) -> Iterator[ColourPicture]:
        """At these rising frame numbers."""
        return (shrunk(picture, WORKING_SIDE_PX) for picture in self.decoded(frames))

    def played(self) -> Iterator[tuple[float, ColourPicture]]:
        """Every picture, halved, with a time that `times_s` may later correct.

        The next is decoded on another core while this one is used.
        """
        pictures = self._timed()
        with ThreadPoolExecutor(1) as decoder:
            coming = decoder.submit(next, pictures, None)
            while timed := coming.result():
                coming = decoder.submit(next, pictures, None)
                yield timed

    def _timed(self) -> Iterator[tuple[float, ColourPicture]]:
        stated_fps = self._file.stated_fps if self._file.stated_fps > 0 else _USUAL_FPS
        slowness = (self._filmed_fps or stated_fps) / stated_fps
        stamps_s: list[float] = []
        time_s = 0.0
        for frame, (stamp_s, picture) in enumerate(self._file.played()):
            if frame >= MAX_FRAMES:
                return  # Whoever asks for the times is refused, with the true length.
            step_s = stamp_s - stamps_s[-1] if stamps_s else 0
            time_s += (step_s if step_s > 0 else 1 / stated_fps) / slowness
            stamps_s.append(stamp_s)
            yield time_s, halved(self._checked(frame, picture))
        self._stamps_s = stamps_s

    def evenly_spaced(self, first: int, last: int) -> tuple[list[int], float]:
        """Frame numbers at a steady rate, and that rate. If the video's varies, some repeat."""
        times_s = self.times_s[first : last + 1]
        numbers = np.arange(first, last + 1)
        mean_s = (times_s[-1] - times_s[0]) / (last - first)
        if np.abs(times_s - times_s[0] - mean_s * (numbers - first)).max() < 0.3 * mean_s:
            stated = self._filmed_fps or self._video.fps or 0
            return numbers.tolist(), stated if abs(stated * mean_s - 1) < 0.005 else 1 / mean_s
        interval_s = float(np.median(np.diff(times_s)))
        grid_s = np.arange(times_s[0], times_s[-1] + interval_s / 2, interval_s)
        return np.interp(grid_s, times_s, numbers).round().astype(int).tolist(), 1 / interval_s

    def decoded(self, frames: Sequence[int]) -> Iterator[ColourPicture]:
        """At the video's own size."""
        return map(self._checked, frames, self._file.read(frames))

    def _checked(self, frame: int, picture: ColourPicture | None) -> ColourPicture:
        if picture is None:
            raise InputError(f"{self.path} is damaged at frame {frame}.")
        self._shape = picture.shape[:2]
        if min(self._shape) < MIN_SIDE_PX:
            raise InputError(f"{self.path} is too small: each side needs {MIN_SIDE_PX} pixels.")
        return picture


def log_grey(picture: ColourPicture) -> NDArray[np.float32]:
    """On this scale a shadow, or a change of exposure, adds a constant."""
    return np.asarray(cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), _LOG), np.float32)


def halved(picture: ColourPicture, longest_px: int = POSE_SIDE_PX) -> ColourPicture:
    """Halve a picture until it is small enough, which is far quicker than any other scaling."""
    while max(picture.shape) > longest_px:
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
