"""Following each person through pictures as they arrive, with the pose model."""

from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import combinations, count, repeat

import numpy as np

from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.networks import Crop, Pose, PoseNetworks
from gaitbench.analysis.video.sightings import Sighting, sighting_of_pose

MOST_PEOPLE = 4
"""Each costs a run of the network in every picture that is read."""
SEARCH_INTERVAL_S = (0.06, 0.15)
"""Between runs of the detector, while nobody is followed and while somebody is."""
LOST_AFTER_S = 0.25
"""Long enough to pass behind a post, and too short for someone else to step into the crop."""
CONFIRMED_AFTER_S = 0.5
"""A shadow or a coat may be taken for someone, but rarely for so long."""
LEAST_CROP_PX = 16  # From its centre to its top. The network sees nothing in a smaller one.

_SAME_PERSON = 0.08  # The mean distance between two poses' landmarks, in sides of their crops.


@dataclass
class Shot:
    """One picture, and who has been found in it so far."""

    frame: int
    time_s: float
    picture: ColourPicture
    poses: dict[int, Pose] = field(default_factory=dict)
    """By the number of each person's track."""
    hidden: list[Pose] = field(default_factory=list)
    """Those who cannot be measured, as when behind another, but may be in someone's way."""
    confirmed: frozenset[int] = frozenset()
    """The tracks that are known to be people."""

    def sighting(self, track: int) -> Sighting:
        """Return someone, judged for whether anyone else is in the way."""
        everyone = self.hidden + [pose for n, pose in self.poses.items() if n in self.confirmed]
        return sighting_of_pose(self.poses[track], everyone, self.frame, track, self.picture.shape)


@dataclass
class _Track:
    number: int
    pose: Pose
    found_s: float
    seen_s: float
    velocity: complex = 0

    def expected(self, time_s: float) -> Crop:
        crop = self.pose.next_crop
        return replace(crop, centre=crop.centre + self.velocity * (time_s - self.seen_s))

    def move(self, pose: Pose, time_s: float) -> None:
        if elapsed_s := time_s - self.seen_s:
            velocity = (pose.next_crop.centre - self.pose.next_crop.centre) / elapsed_s
            self.velocity += (velocity - self.velocity) * min(1, abs(elapsed_s) / 0.25)
        self.pose, self.seen_s = pose, time_s


class PersonTracker:
    """Give it shots in order. The detector misses many frames, but a crop is rarely lost.

    With `hindsight_s`, someone who is found is also added to the shots of that many seconds before.
    """

    def __init__(self, networks: PoseNetworks, hindsight_s: float = 0) -> None:
        self._networks, self._hindsight_s = networks, hindsight_s
        self._tracks: list[_Track] = []
        self.confirmed: frozenset[int] = frozenset()
        """The tracks that have lasted for `CONFIRMED_AFTER_S`."""
        self._past: deque[Shot] = deque()
        self._numbers, self._searches = count(), count()
        self._searched_s = -np.inf
        self._workers = ThreadPoolExecutor(MOST_PEOPLE)  # They end with the tracker.

    @property
    def people(self) -> int:
        """How many are being followed."""
        return len(self._tracks)

    def read(self, shot: Shot) -> None:
        """Give a shot the poses of those who are followed, and at times search it for others."""
        self._follow(shot)
        if shot.time_s - self._searched_s >= SEARCH_INTERVAL_S[bool(self._tracks)]:
            self._searched_s = shot.time_s
            self._search(shot)
        shot.confirmed = self.confirmed
        self._past.append(shot)
        while self._past and self._past[0].time_s <= shot.time_s - self._hindsight_s:
            self._past.popleft()

    def look(self, shot: Shot, track: int, crop: Crop) -> Pose | None:
        """Add whoever is in a crop to a shot, unless it has them already."""
        pose = self._pose(shot.picture, crop)
        if pose is None or _is_among(pose, shot.poses.values()):
            return None
        shot.poses[track] = pose
        return pose

    def _pose(self, picture: ColourPicture, crop: Crop) -> Pose | None:
        return self._networks.pose(picture, crop) if abs(crop.up) >= LEAST_CROP_PX else None

    def _follow(self, shot: Shot) -> None:
        time_s, found = shot.time_s, shot.poses
        self._tracks = [one for one in self._tracks if time_s - one.seen_s <= LOST_AFTER_S]
        expected = {one.number: one.expected(time_s) for one in self._tracks}
        poses = self._workers.map(self._pose, repeat(shot.picture), expected.values())
        found |= {n: pose for n, pose in zip(expected, poses, strict=True) if pose}
        old = {one.number for one in self._tracks if time_s - one.found_s >= CONFIRMED_AFTER_S}
        for pair in combinations(list(found), 2):
            if all(n in found for n in pair) and _is_among(found[pair[0]], [found[pair[1]]]):
                # Where one passes another, both crops find the nearer: who was expected there.
                behind = max(pair, key=lambda n: _distance(found[n].next_crop, expected[n]))
                pose = found.pop(behind)
                shot.hidden += [pose] if behind in old else []
        self.confirmed |= old & found.keys()
        for track in self._tracks:
            if track.number in found:
                track.move(found[track.number], time_s)

    def _search(self, shot: Shot) -> None:
        """Look for newcomers in one window, and follow each back."""
        windows = _windows(shot.picture.shape)
        window = windows[next(self._searches) % len(windows)]
        for crop in self._networks.people(shot.picture, window):
            is_known = any(_distance(crop, pose.next_crop) < 0.3 for pose in shot.poses.values())
            if is_known or len(self._tracks) >= MOST_PEOPLE:
                continue
            rough, number = self._pose(shot.picture, crop), next(self._numbers)
            if rough and (pose := self.look(shot, number, rough.next_crop)):
                self._tracks.append(_Track(number, pose, shot.time_s, shot.time_s))
                self._follow_back(replace(self._tracks[-1]))

    def _follow_back(self, track: _Track) -> None:
        for shot in reversed(self._past):
            if (pose := self.look(shot, track.number, track.expected(shot.time_s))) is None:
                return
            track.move(pose, shot.time_s)


def _windows(shape: Sequence[int]) -> list[Crop]:
    """The whole picture, and squares along it, in which small people are easier to find."""
    rows, cols = shape[:2]
    middle, longer = complex(cols, rows) / 2, max(rows, cols)
    side = min(rows, cols, 0.6 * longer) if rows > cols else rows
    reach = (longer - side) / 2 * (1j if rows > cols else 1)
    squares = [Crop(middle + way * reach, -0.5j * side) for way in (0, -1, 1)]
    return [Crop(middle, -0.5j * longer), *squares]


def _distance(one: Crop, other: Crop) -> float:
    return (abs(one.centre - other.centre) + abs(abs(one.up) - abs(other.up))) / abs(other.up)


def _is_among(pose: Pose, others: Collection[Pose]) -> bool:
    side_px = 2 * abs(pose.next_crop.up)
    return any(np.abs(pose.points - one.points).mean() < _SAME_PERSON * side_px for one in others)
