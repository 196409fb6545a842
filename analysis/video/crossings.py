"""From a fixed camera's footage to masks, one walk for each crossing of the walker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import overload

import cv2
import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import find_peaks

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.cleaning import Body, clean
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.background import Background
from gaitbench.analysis.video.footage import Footage
from gaitbench.analysis.video.foreground import MIN_HEIGHT, Mask, Sighting, sight
from gaitbench.analysis.video.shadows import without_shadows

MIN_CROSSING_S = 0.6
MAX_GAP_S = 0.3
MIN_TRAVEL_HEIGHTS = 0.3
_SIGHTINGS_HELD = 200  # Bounds the memory when someone stays in the picture.


@dataclass(frozen=True)
class Crossing:
    """Masks of the video's size, evenly spaced in time, and their frame numbers in the video."""

    masks: Sequence[Mask]
    frames: list[int]
    fps: float


def find_crossings(video: Path | str, *, progress: Progress | None = None) -> list[Crossing]:
    """Each stretch in which the whole body is in the picture and keeps to one direction.

    Raises InputError if the video is unreadable, the camera moves, or nobody crosses.
    """
    return crossings_in(Footage(Path(video)), progress)


def crossings_in(footage: Footage, progress: Progress | None = None) -> list[Crossing]:
    """`find_crossings` for footage that is already open."""
    background = Background(footage)
    bodies = dict(_whole_bodies(footage, background, progress))
    crossings = []
    for stay in _stays(bodies, footage):
        for first, last in pairwise(_turns([bodies[frame] for frame in stay])):
            part = stay[first:last]
            lasts_s = footage.times_s[part[-1]] - footage.times_s[part[0]]
            if lasts_s >= MIN_CROSSING_S and _travels([bodies[frame] for frame in part]):
                frames, fps = footage.evenly_spaced(part[0], part[-1])
                shapes = background.scene.shape[:2], footage.shape
                crossings.append(
                    Crossing(_Masks([bodies.get(n) for n in frames], *shapes), frames, fps)
                )
    if not crossings:
        raise InputError(
            f"Nobody crosses the picture in {footage.path}. It takes a fixed camera, and "
            f"{MIN_CROSSING_S} s of walking with the whole body in view, at least {MIN_HEIGHT:.0%} "
            "of the picture tall. A walker on a treadmill never uncovers the background, and so "
            "needs masks made some other way."
        )
    return crossings


def _whole_bodies(
    footage: Footage, background: Background, progress: Progress | None
) -> Iterator[tuple[int, Body]]:
    """The frames with a walker who touches no edge."""

    def sightings() -> Iterator[tuple[int, Sighting | None]]:
        for frame, picture in enumerate(footage.pictures(range(len(footage)))):
            yield frame, sight(*background.matched(picture), background.noise_levels)
            if progress:
                progress("Finding the walker", frame + 1, len(footage))

    for _, run in groupby(sightings(), key=lambda pair: pair[1] is None):
        while held := {frame: one for frame, one in islice(run, _SIGHTINGS_HELD) if one}:
            masks = without_shadows(list(held.values()))
            for (frame, one), mask in zip(held.items(), masks, strict=True):
                if (body := clean(mask)) and not body.at_edge:
                    yield frame, Body(body.mask, one.left + body.left, one.top + body.top, False)


def _stays(bodies: dict[int, Body], footage: Footage) -> list[list[int]]:
    """Runs of frames that follow one walker. Scraps of a body entering or leaving are dropped."""
    stays: list[list[int]] = []
    for frame, body in bodies.items():
        if stays and footage.times_s[frame] - footage.times_s[stays[-1][-1]] <= MAX_GAP_S:
            before = bodies[stays[-1][-1]]
            if abs(_middle(body) - _middle(before)) < 0.5 * max(body.height, before.height):
                stays[-1].append(frame)
                continue
        stays.append([frame])
    for stay in stays:
        for end in (0, -1):
            while len(stay) > 1 and _is_scrap([bodies[frame] for frame in stay[:: end or 1][:12]]):
                stay.pop(end)
    return stays


def _is_scrap(from_end: Sequence[Body]) -> bool:
    return bool(from_end[0].mask.sum() < 0.7 * np.median([body.mask.sum() for body in from_end]))


def _middle(body: Body) -> float:
    return body.left + body.width / 2


def _course(bodies: Sequence[Body]) -> np.ndarray:
    """Progress in body heights: across the picture, or else towards the camera."""
    heights = median_filter([body.height for body in bodies], 9, mode="nearest")
    across, nearer = (
        np.array([_middle(body) for body in bodies]) / np.median(heights),
        np.log(heights),
    )
    return max(across, 1.5 * nearer, key=np.ptp)


def _turns(bodies: Sequence[Body]) -> list[int]:
    """The indices that bound each stretch in one direction."""
    course = _course(bodies)
    turns = (find_peaks(sign * course, prominence=MIN_TRAVEL_HEIGHTS)[0] for sign in (1, -1))
    return sorted({0, len(bodies), *np.concatenate(list(turns)).tolist()})


def _travels(bodies: Sequence[Body]) -> bool:
    course = _course(bodies)
    return bool(abs(course[-1] - course[0]) >= MIN_TRAVEL_HEIGHTS)


class _Masks(Sequence[Mask]):
    """Whole pictures drawn on demand, since a phone's would fill the memory."""

    def __init__(
        self, bodies: list[Body | None], working: tuple[int, ...], shape: tuple[int, ...]
    ) -> None:
        self._bodies, self._working, self._shape = bodies, working, shape

    def __len__(self) -> int:
        return len(self._bodies)

    @overload
    def __getitem__(self, index: int) -> Mask: ...
    @overload
    def __getitem__(self, index: slice) -> "_Masks": ...
    def __getitem__(self, index: int | slice) -> "Mask | _Masks":
        if isinstance(index, slice):
            return _Masks(self._bodies[index], self._working, self._shape)
        mask = np.zeros(self._working, np.uint8)
        if body := self._bodies[index]:
            mask[body.top : body.top + body.height, body.left : body.left + body.width] = (
                255 * body.mask
            )
        return cv2.resize(mask, self._shape[::-1]) > 127
