"""A walker's mask for each picture as it comes, by what has been seen so far."""

from collections.abc import Iterable, Iterator

import numpy as np

from gaitbench.analysis.masks.sources import Frame
from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.footage import ColourPicture, halved
from gaitbench.analysis.video.networks import PoseNetworks
from gaitbench.analysis.video.people import LOST_AFTER_S, PersonTracker, Shot
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.analysis.video.tracks import camera_moves, is_stepping, may_walk, walks_among

JUDGED_EVERY_S = 0.5
"""Judging takes about as long as finding a pose, so it is not done for every picture."""
LONGEST_HELD_S = 10.0
"""Bounds the time and the memory that a walk on a treadmill takes."""
STEPPING_S = 1.0
"""How far back a step is looked for. Even a slow walker takes one in that time."""


def live_frames(
    networks: PoseNetworks, pictures: Iterable[tuple[float, ColourPicture]], name: str
) -> Iterator[Frame]:
    """Yield a mask for each `(time_s, picture)` at once, ready for `stream_rows`.

    It shows one walker until they stop or leave, and then the tallest of the others. A frame is
    empty if nobody walks, or if it does not show the walker's whole body.
    """
    tracker, walkers = PersonTracker(networks), _Walkers()
    for index, (time_s, picture) in enumerate(pictures):
        shot = Shot(index, time_s, halved(picture))
        tracker.read(shot)
        walker = walkers.choose(shot)
        mask = walker.drawn(picture.shape) if walker else np.zeros(picture.shape[:2], bool)
        yield Frame(index, f"{name}#{index}", mask, index, moving_camera=walkers.camera_moved)


class _Walkers:
    """Who walks. Give it every shot in order, numbered from 0.

    A recording's test for a walk needs two steps, and to wait for it would lose half of a short
    crossing. So someone who has begun a step counts too.
    """

    def __init__(self) -> None:
        self.camera_moved = False
        """Whether the camera or the ground moved during any walk that was shown."""
        self._moved_earlier = False
        self._times_s = np.empty(0)
        self._sightings: list[Sighting] = []
        self._flow = SceneFlow()
        self._walking: set[int] = set()
        self._shown: set[int] = set()
        self._chosen: int | None = None
        self._judged_s = self._chosen_s = -np.inf

    def choose(self, shot: Shot) -> Sighting | None:
        """Return whom to show in a shot."""
        self._times_s = np.append(self._times_s, shot.time_s)
        self._flow.push(shot.time_s, shot.picture)
        everyone = list(map(shot.sighting, shot.poses))
        self._sightings += everyone
        if self._sightings and shot.time_s - self._judged_s >= JUDGED_EVERY_S:
            self._judge(shot.time_s)
        is_open = shot.time_s - self._chosen_s > LOST_AFTER_S
        allowed = (one for one in everyone if is_open or one.track == self._chosen)
        walkers = [one for one in allowed if may_walk(one) and self._walks(one.track)]
        if not walkers:
            return None
        walker = max(walkers, key=lambda one: (one.track in self._walking, one.height))
        self._chosen, self._chosen_s = walker.track, shot.time_s
        self._shown.add(walker.track)
        return walker

    def _walks(self, track: int) -> bool:
        return track in self._walking or is_stepping(
            [one for one in self._latest(STEPPING_S) if one.track == track and may_walk(one)]
        )

    def _latest(self, duration_s: float) -> list[Sighting]:
        first = int(np.searchsorted(self._times_s, self._times_s[-1] - duration_s))
        return [one for one in self._sightings if one.frame >= first]

    def _judge(self, now_s: float) -> None:
        self._judged_s, times_s = now_s, self._times_s
        walks = walks_among(self._sightings, times_s, self._flow)
        self._walking = {w[0].track for w in walks if now_s - times_s[w[-1].frame] <= LOST_AFTER_S}
        # A walk's first steps may mislead, so it is judged anew until it is let go.
        self.camera_moved = self._moved_earlier or any(
            camera_moves(walk, times_s, self._flow)
            for walk in walks
            if walk[0].track in self._shown
        )
        if now_s - times_s[self._sightings[0].frame] > LONGEST_HELD_S:
            self._moved_earlier, self._flow = self.camera_moved, SceneFlow()
            kept = self._latest(LONGEST_HELD_S / 2)
            self._sightings = [one for one in kept if one.track in self._walking]
