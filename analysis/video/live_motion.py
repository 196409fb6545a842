"""Whether a live camera moves, judged from the walks that it has seen so far."""

import numpy as np

from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.analysis.video.tracks import camera_moves, walks_among

JUDGED_EVERY_S = 0.5
"""Judging takes about as long as finding a pose, so it is not done for every picture."""
LONGEST_HELD_S = 10.0
"""Bounds the time and the memory that a walk on a treadmill takes."""


class LiveMotion:
    """Give it pictures in order, numbered from 0, each with the walker who is seen in it."""

    def __init__(self) -> None:
        self.moves = False
        """Whether the camera or the ground moved during any walk."""
        self._moved_earlier, self._judged_s = False, -np.inf
        self._times_s: list[float] = []
        self._sightings: list[Sighting] = []
        self._flow = SceneFlow()

    def push(self, time_s: float, picture: ColourPicture, walker: Sighting | None) -> None:
        self._times_s.append(time_s)
        self._flow.push(time_s, picture)
        self._sightings += [walker] if walker else []
        if not self._sightings or time_s - self._judged_s < JUDGED_EVERY_S:
            return
        self._judged_s, times_s = time_s, np.array(self._times_s)
        walks = walks_among(self._sightings, times_s, self._flow)
        # A walk's first steps may mislead, so it is judged anew until it is let go.
        self.moves = self._moved_earlier or any(camera_moves(w, times_s, self._flow) for w in walks)
        if time_s - times_s[self._sightings[0].frame] > LONGEST_HELD_S:
            self._moved_earlier, self._sightings, self._flow = self.moves, [], SceneFlow()
