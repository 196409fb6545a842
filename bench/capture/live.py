"""Frames as they arrive: from a webcam, a recording played at its own speed, or any iterator."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.pictures import MAX_FRAMES, VIDEO_SUFFIXES, Video
from gaitbench.analysis.masks.sources import Frame, Source, open_source, printable, require_rate
from gaitbench.analysis.masks.tones import NotMasks, to_mask
from gaitbench.analysis.video.opening import open_walks
from gaitbench.analysis.video.pose_model import FETCH, PoseWeights, find_weights
from gaitbench.bench.capture.pacing import gathered, newest, played
from gaitbench.drivers.clock import RealClock
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.protocols import Clock

USUAL_CAMERA_FPS = 30.0
MOST_SLIP_FRAMES = 0.75
"""A camera's picture takes the next number unless it is this far from that number's time."""

NumberedPictures = Generator[tuple[int, NDArray], None, None]

_GIVE_RATE = Remedy("give the frame rate", "fps")


@dataclass(frozen=True, repr=False)
class LiveSource:
    """A walk of unknown length, whose frames do not wait. Made by `open_live`."""

    name: str
    fps: float | None
    arriving: Callable[[Clock, int], Generator[list[Frame], None, None]]
    path: Path | None = None
    notes: tuple[str, ...] = ()
    camera_moves: Callable[[], bool] = field(default=lambda: False)
    """Asked as the run begins and as it ends. What is not yet known counts as moving."""

    def __repr__(self) -> str:
        return f"<LiveSource {self.name}>"

    def frames(self, clock: Clock, most: int = 1) -> Generator[list[Frame], None, None]:
        """Whenever asked, yield the newest `most` frames that have come, so indices may jump."""
        with closing(self.arriving(clock, most)) as batches:
            yield from takewhile(lambda batch: batch[-1].index < MAX_FRAMES, batches)


def open_live(
    source: int | str | Path | Iterable[ArrayLike], fps: float | None = None
) -> LiveSource:
    """Open a webcam by its number, a recording to play at its own speed, or an iterator of masks.

    With `fps`, an iterator's masks are due at that rate, and are skipped like any others if the
    bench falls behind. Without, the bench asks for each when it is ready, and skips none.
    """
    require_rate(fps)
    if not isinstance(source, int | str | Path):
        return _playing("stream", map(_frame_of, count(), source), fps)
    path = Path(str(source))
    if isinstance(source, int) or (str(path).isdecimal() and not path.exists()):
        return _camera(int(str(source)), fps)
    if path.is_char_device():
        return _camera(str(path), fps)
    try:
        masks = open_source(path, fps)
    except NotMasks:
        if path.is_dir() or path.suffix.lower() not in VIDEO_SUFFIXES:
            raise
        return replace(_footage(path, fps), path=path.absolute())
    if masks.fps is None:
        raise InputError(f"{path} has no frame rate to be played at.", _GIVE_RATE)
    live = _playing(path.name, masks, masks.fps)
    return replace(
        live, path=masks.path, notes=masks.notes, camera_moves=lambda: masks.moving_camera
    )


def _frame_of(index: int, mask: ArrayLike) -> Frame:
    pixels = np.asarray(mask)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise InputError(f"Frame {index} holds {pixels.dtype} of shape {pixels.shape}, not a mask.")
    try:
        # A copy, since a camera's generator may fill the same array again.
        figure = pixels.copy() if pixels.dtype == bool and pixels.ndim == 2 else to_mask(pixels)
    except InputError:
        figure = None
    return Frame(index, f"stream#{index}", figure, index)


def _playing(name: str, frames: Iterable[Frame], fps: float | None) -> LiveSource:
    def arriving(clock: Clock, most: int) -> Generator[list[Frame], None, None]:
        numbered = ((frame.index, frame) for frame in frames)
        batches = played(numbered, fps, clock, most) if fps else gathered(numbered, most)
        return ([frame for _, frame in batch] for batch in batches)

    return LiveSource(printable(name), fps, arriving)


def _footage(path: Path, fps: float | None) -> LiveSource:
    video, weights = Video(path), find_weights()
    if (rate := fps or video.fps) is None:
        raise InputError(f"{path} has no frame rate to be played at.", _GIVE_RATE)
    if weights is None:
        walks = open_walks(path, fps)
        note = "Without the pose model, the masks were made before the video was played."
        return replace(
            _playing(path.name, _on_timeline(walks, len(video)), rate),
            notes=(note, *dict.fromkeys(said for walk in walks for said in walk.notes)),
            camera_moves=lambda: any(walk.moving_camera for walk in walks),
        )
    decoded = zip(video.places, video.read(range(len(video))), strict=True)
    pictures = ((place, picture) for place, picture in decoded if picture is not None)
    on_time = (picture for (picture,) in played(pictures, rate, RealClock()))
    return _watching(printable(path.name), on_time, rate, weights)


def _on_timeline(crossings: list[Source], length: int) -> Iterator[Frame]:
    """A video's frames, which are empty between its crossings."""
    nobody, index = np.zeros((1, 1), bool), 0
    for frame in (frame for crossing in crossings for frame in crossing):
        if frame.number is not None and frame.number >= index:
            yield from (Frame(at, "", nobody, at) for at in range(index, frame.number))
            yield replace(frame, index=frame.number)
            index = frame.number + 1
    yield from (Frame(at, "", nobody, at) for at in range(index, length))


def _camera(address: int | str, fps: float | None) -> LiveSource:
    if (weights := find_weights()) is None:
        raise InputError("A webcam's pictures become masks only with the pose model.", FETCH)
    name, camera = f"camera {Path(str(address)).name}", cv2.VideoCapture(address)
    if not camera.isOpened():
        raise DeviceError(f"The {name} cannot be opened. Check that no other program uses it.")
    camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # What waits in the driver only grows old.
    if fps:
        camera.set(cv2.CAP_PROP_FPS, fps)
    rate = fps or max(camera.get(cv2.CAP_PROP_FPS), 0) or USUAL_CAMERA_FPS
    return _watching(name, _filmed(camera, name, rate), rate, weights)


def _filmed(camera: cv2.VideoCapture, name: str, fps: float) -> NumberedPictures:
    """Number the pictures by when they come, since a webcam slows down in dim light."""
    began_s, number = None, -1
    try:
        while (read := camera.read())[0]:
            began_s = began_s or time.monotonic()
            late = (time.monotonic() - began_s) * fps - (number + 1)
            if late > -MOST_SLIP_FRAMES:
                number += 1 + (round(late) if late > MOST_SLIP_FRAMES else 0)
                yield number, read[1]
        raise DeviceError(f"The {name} has stopped giving pictures. Check its cable.")
    finally:
        camera.release()


def _watching(
    name: str, pictures: NumberedPictures, fps: float, weights: PoseWeights
) -> LiveSource:
    """The pose model follows the walker on a thread, also through frames that the bench skips."""
    from gaitbench.analysis.video.live import live_frames
    from gaitbench.analysis.video.networks import PoseNetworks

    networks, moves = PoseNetworks(weights), True

    def masked() -> Generator[Frame, None, None]:
        nonlocal moves
        number = 0

        def timed() -> Iterator[tuple[float, NDArray]]:
            nonlocal number
            for number, picture in pictures:
                yield number / fps, picture

        with closing(pictures):
            for frame in live_frames(networks, timed(), name):
                moves = frame.moving_camera
                yield replace(frame, index=number, name=f"{name}#{number}", number=number)

    return LiveSource(
        name, fps, lambda clock, most: newest(masked(), clock, most), camera_moves=lambda: moves
    )
