"""From footage to masks: one walk for each time that someone walks through it one way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import overload

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.pieces import Mask
from gaitbench.analysis.masks.walks import SHORTEST_WALK_S
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.footage import ColourPicture, Footage
from gaitbench.analysis.video.networks import PoseNetworks
from gaitbench.analysis.video.pose_model import PoseWeights, find_weights
from gaitbench.analysis.video.reading import sightings_in
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.analysis.video.subtraction import subtracted_walks
from gaitbench.analysis.video.tracks import Segment, camera_moves, walks_among

_FINDING = "Finding the walkers"


@dataclass(frozen=True, repr=False)
class Crossing:
    """One walk in a video. Its `frames` are numbers in the video, evenly spaced in time."""

    frames: list[int]
    fps: float
    sightings: Sequence[Sighting | None]
    """None where the whole walker was not seen."""
    shape: tuple[int, ...]
    moving_camera: bool = False
    person: int | None = None
    """From 1, in a video that shows several walkers at once."""
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Crossing: frames {self.frames[0]} to {self.frames[-1]}, {self.fps:.4g} a second>"

    @property
    def masks(self) -> Sequence[Mask]:
        """Of the video's size."""
        return _Masks(self.sightings, self.shape)


def find_crossings(
    video: Path | str, *, fps: float | None = None, progress: Progress | None = None
) -> list[Crossing]:
    """Find each stretch of a video in which a whole body is in view and keeps to one direction.

    Uses the pose model if there is one, and else background subtraction. `fps` is the rate at which
    it was filmed, if it plays at another. Raises InputError if the video is unreadable, nobody
    walks in it, or subtraction gives only poor masks.
    """
    return crossings_in(Footage(Path(video), fps), progress)


def crossings_in(footage: Footage, progress: Progress | None = None) -> list[Crossing]:
    """`find_crossings` for footage that is already open."""
    if weights := find_weights():
        return posed_crossings(footage, weights, progress)
    walks, flow, notes = subtracted_walks(footage, progress)
    return [replace(_crossing(walk, footage, flow), notes=tuple(notes)) for walk in walks]


def posed_crossings(
    footage: Footage, weights: PoseWeights, progress: Progress | None, *, for_joints: bool = False
) -> list[Crossing]:
    """The crossings that the pose model finds, with `for_joints` as for `sightings_in`."""
    flow = SceneFlow()
    played_s: list[float] = []

    def pictures() -> Iterator[tuple[float, ColourPicture]]:
        for time_s, picture in footage.played():
            yield time_s, picture
            flow.push(time_s, picture)
            played_s.append(time_s)
            if progress and len(played_s) < footage.expected_frames:
                progress(_FINDING, len(played_s), footage.expected_frames)

    sightings = list(sightings_in(PoseNetworks(weights), pictures(), for_joints=for_joints))
    flow.retime(played_s, footage.times_s)
    if progress:
        progress(_FINDING, footage.expected_frames, footage.expected_frames)
    walks = walks_among(sightings, footage.times_s, flow)
    if not walks:
        raise InputError(
            f"Nobody walks in {footage.path}: {'no one who is seen' if sightings else 'no one'} "
            f"takes steps for {SHORTEST_WALK_S} s with their whole body in view."
        )
    people = dict(_people(walks, sightings))
    return [_crossing(walk, footage, flow, people.get(walk[0].track)) for walk in walks]


def _people(walks: Sequence[Segment], sightings: Sequence[Sighting]) -> Iterator[tuple[int, int]]:
    """Number the walkers' tracks if two were seen at once. Otherwise all may be one person."""
    frames: dict[int, set[int]] = {walk[0].track: set() for walk in walks}
    for one in sightings:
        frames.get(one.track, set()).add(one.frame)
    if any(len(one & other) > 2 for one, other in combinations(frames.values(), 2)):
        yield from ((track, number) for number, track in enumerate(frames, start=1))


def _crossing(
    walk: Segment, footage: Footage, flow: SceneFlow, person: int | None = None
) -> Crossing:
    first, last = walk[0].frame, walk[-1].frame
    frames, fps = footage.evenly_spaced(first, last)
    seen = {one.frame: one for one in walk}
    moves = camera_moves(walk, footage.times_s, flow)
    return Crossing(frames, fps, [seen.get(n) for n in frames], footage.shape, moves, person)


class _Masks(Sequence[Mask]):
    """Whole pictures drawn on demand, since a phone's would fill the memory."""

    def __init__(self, sightings: Sequence[Sighting | None], shape: tuple[int, ...]) -> None:
        self._sightings, self._shape = sightings, shape

    def __len__(self) -> int:
        return len(self._sightings)

    @overload
    def __getitem__(self, index: int) -> Mask: ...
    @overload
    def __getitem__(self, index: slice) -> "_Masks": ...
    def __getitem__(self, index: int | slice) -> "Mask | _Masks":
        if isinstance(index, slice):
            return _Masks(self._sightings[index], self._shape)
        one = self._sightings[index]
        return one.drawn(self._shape) if one else np.zeros(self._shape, bool)
