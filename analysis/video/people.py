"""Following each person through pictures as they arrive, with the pose model."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import combinations, count

import numpy as np

from gaitbench.analysis.masks.sources import Frame
from gaitbench.analysis.video.footage import ColourPicture, halved
from gaitbench.analysis.video.live_motion import LiveMotion
from gaitbench.analysis.video.networks import Crop, Pose, PoseNetworks
from gaitbench.analysis.video.sightings import Sighting, sighting_of_pose

MOST_PEOPLE = 4
"""Each costs a run of the network in every picture."""
SEARCH_INTERVAL_S = (0.06, 0.15)
"""Between runs of the detector, while nobody is followed and while somebody is."""
LOST_AFTER_S = 0.25
"""Long enough to pass behind a post, and too short for someone else to step into the crop."""
CONFIRMED_AFTER_S = 0.5
"""A shadow or a coat may be taken for someone, but rarely for so long."""
LEAST_CROP_PX = 16  # From its centre to its top. The network sees nothing in a smaller one.

LOOKAHEAD_S = 1 / 45
"""A picture that follows so soon is read alongside this one, on another core. Its crop is then two
pictures old, which is no older than in a video of 25 frames a second."""

_SAME_PERSON = 0.08  # The mean distance between two poses' landmarks, in sides of their crops.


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
    """Give it pictures in order. The detector misses many frames, but a crop is rarely lost.

    With `hindsight_s`, someone who is found is also followed back through that many seconds.
    """

    def __init__(self, networks: PoseNetworks, hindsight_s: float = 0) -> None:
        self._networks, self._hindsight_s = networks, hindsight_s
        self._tracks: list[_Track] = []
        self._past: deque[tuple[int, float, ColourPicture, list[Pose]]] = deque()
        self._numbers, self._searches = count(), count()
        self._searched_s = -np.inf
        self._workers = ThreadPoolExecutor(MOST_PEOPLE)  # They end with the tracker.
        self._started: dict[int, tuple[Crop, Future[Pose | None]]] = {}

    def push(
        self,
        frame: int,
        time_s: float,
        picture: ColourPicture,
        following: tuple[float, ColourPicture] | None = None,
    ) -> list[Sighting]:
        """Return who is in a picture, and by hindsight in earlier ones.

        `following` is the next time and picture, if they are known. It only saves time.
        """
        followed, confirmed = self._follow(picture, time_s, following)
        poses = [track.pose for track in followed]
        sightings: list[Sighting] = []
        if time_s - self._searched_s >= SEARCH_INTERVAL_S[bool(self._tracks)]:
            self._searched_s = time_s
            for track in self._newcomers(picture, time_s, poses):
                sightings += self._followed_back(replace(track))
                followed.append(track)
        sightings += [
            sighting_of_pose(track.pose, confirmed, frame, track.number, picture.shape)
            for track in followed
        ]
        self._past.append((frame, time_s, picture, poses))
        while self._past and self._past[0][1] <= time_s - self._hindsight_s:
            self._past.popleft()
        return sightings

    def _pose(self, picture: ColourPicture, crop: Crop) -> Pose | None:
        return self._networks.pose(picture, crop) if abs(crop.up) >= LEAST_CROP_PX else None

    def _start(
        self, track: _Track, time_s: float, picture: ColourPicture
    ) -> tuple[Crop, Future[Pose | None]]:
        crop = track.expected(time_s)
        return crop, self._workers.submit(self._pose, picture, crop)

    def _follow(
        self, picture: ColourPicture, time_s: float, following: tuple[float, ColourPicture] | None
    ) -> tuple[list[_Track], list[Pose]]:
        """Return the tracks that are found again, and the poses that may hide someone."""
        self._tracks = [one for one in self._tracks if time_s - one.seen_s <= LOST_AFTER_S]
        reading = {
            one.number: self._started.get(one.number) or self._start(one, time_s, picture)
            for one in self._tracks
        }
        self._started = {}
        if following and following[0] - time_s <= LOOKAHEAD_S:
            self._started = {one.number: self._start(one, *following) for one in self._tracks}
        expected = {n: crop for n, (crop, _) in reading.items()}
        found = {n: pose for n, (_, read) in reading.items() if (pose := read.result())}
        old = {one.number for one in self._tracks if time_s - one.found_s >= CONFIRMED_AFTER_S}
        confirmed = [pose for number, pose in found.items() if number in old]
        for pair in combinations(list(found), 2):
            if all(n in found for n in pair) and _is_among(found[pair[0]], [found[pair[1]]]):
                # Where one passes another, both crops find the nearer: who was expected there.
                del found[max(pair, key=lambda n: _distance(found[n].next_crop, expected[n]))]
        followed = [track for track in self._tracks if track.number in found]
        for track in followed:
            track.move(found[track.number], time_s)
        return followed, confirmed

    def _newcomers(
        self, picture: ColourPicture, time_s: float, poses: list[Pose]
    ) -> Iterator[_Track]:
        """Search one window. Adds each newcomer to the tracks and to `poses`."""
        windows = _windows(picture.shape)
        for crop in self._networks.people(picture, windows[next(self._searches) % len(windows)]):
            is_known = any(_distance(crop, pose.next_crop) < 0.3 for pose in poses)
            if is_known or len(self._tracks) >= MOST_PEOPLE:
                continue
            rough = self._pose(picture, crop)
            pose = rough and self._pose(picture, rough.next_crop)
            if pose and not _is_among(pose, poses):
                poses.append(pose)
                self._tracks.append(_Track(next(self._numbers), pose, time_s, time_s))
                yield self._tracks[-1]

    def _followed_back(self, track: _Track) -> Iterator[Sighting]:
        for frame, time_s, picture, poses in reversed(self._past):
            pose = self._pose(picture, track.expected(time_s))
            if pose is None or _is_among(pose, poses):
                return
            track.move(pose, time_s)
            poses.append(pose)
            yield sighting_of_pose(pose, poses, frame, track.number, picture.shape)


def live_frames(
    networks: PoseNetworks, pictures: Iterable[tuple[float, ColourPicture]], name: str
) -> Iterator[Frame]:
    """Yield a mask for each `(time_s, picture)` at once, ready for `stream_rows`.

    It shows one person until they leave, and then the tallest. A frame that does not show their
    whole body is empty.
    """
    tracker, motion, chosen, seen_s = PersonTracker(networks), LiveMotion(), None, -np.inf
    for index, (time_s, picture) in enumerate(pictures):
        smaller = halved(picture)
        people = {one.track: one for one in tracker.push(index, time_s, smaller)}
        if people and chosen not in people and time_s - seen_s > LOST_AFTER_S:
            chosen = max(people.values(), key=lambda one: one.height).track
        walker = None if chosen is None else people.get(chosen)
        motion.push(time_s, smaller, walker)
        mask = np.zeros(picture.shape[:2], bool)
        if walker:
            seen_s = time_s
            mask = walker.drawn(picture.shape) if walker.is_whole else mask
        yield Frame(index, f"{name}#{index}", mask, index, moving_camera=motion.moves)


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


def _is_among(pose: Pose, others: Sequence[Pose]) -> bool:
    side_px = 2 * abs(pose.next_crop.up)
    return any(np.abs(pose.points - one.points).mean() < _SAME_PERSON * side_px for one in others)
