"""Everyone's sightings in a recording, found as fast as it plays.

The network takes about 16 ms for a pose, so it cannot read every picture of a quick video, or of
several people. It then reads some, and `carrying.py` gets the others from their own pixels.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from gaitbench.analysis.video.carrying import carried
from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.networks import Crop, PoseNetworks
from gaitbench.analysis.video.people import PersonTracker, Shot
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.analysis.video.tracks import may_walk

HINDSIGHT_S = 1.0
"""How far back someone is followed once found. The detector is rarely later, and pictures take
memory."""
MOST_POSES_PER_S = 35
"""Up to this, every picture is read. It allows for one person at 30 frames a second."""
READING_INTERVAL_S = 1 / 15
"""Otherwise, between those that are read. A foot swings a tenth of a height in that time."""

Span = Sequence[Shot]
"""From one shot that the tracker has read to the next. The very first shot is a span alone."""


def sightings_in(
    networks: PoseNetworks,
    pictures: Iterable[tuple[float, ColourPicture]],
    *,
    for_joints: bool = False,
) -> Iterator[Sighting]:
    """Yield who is in each `(time_s, picture)`. The frames are numbered from 0.

    `for_joints` has the network read every picture. It misplaces a leg now and then, which can be
    told and mended only if the poses on either side are its own too.
    """
    tracker = PersonTracker(networks, HINDSIGHT_S)
    filling: deque[Future[list[Sighting]]] = deque()
    with ThreadPoolExecutor(1) as filler:  # It works on another core than the tracker.
        for span in _spans(tracker, pictures, for_joints):
            for shot in span[1:] or span:
                shot.confirmed = tracker.confirmed
            filling.append(filler.submit(_sightings, span, tracker, not for_joints))
            if len(filling) > 2:
                yield from filling.popleft().result()
        for filled in filling:
            yield from filled.result()


def _spans(
    tracker: PersonTracker, pictures: Iterable[tuple[float, ColourPicture]], for_joints: bool
) -> Iterator[Span]:
    """Yield each span once hindsight can add no more to it."""
    waiting: deque[Span] = deque()
    span: list[Shot] = []
    for frame, (time_s, picture) in enumerate(pictures):
        span.append(Shot(frame, time_s, picture))
        if len(span) == 1 or _is_due(span, tracker.people, for_joints):
            tracker.read(span[-1])
            waiting.append(span)
            span = span[-1:]
        while waiting[0][-1].time_s < span[0].time_s - HINDSIGHT_S:
            yield waiting.popleft()
    if len(span) > 1:
        tracker.read(span[-1])
        waiting.append(span)
    yield from waiting


def _is_due(span: Span, people: int, for_joints: bool) -> bool:
    """Whether the tracker reads the last shot. For joints, it and the filler share the reading."""
    step_s, waited_s = span[-1].time_s - span[-2].time_s, span[-1].time_s - span[0].time_s
    people, interval_s = max(1, people), READING_INTERVAL_S
    if for_joints:
        people, interval_s = 1, interval_s / 2
    return people <= MOST_POSES_PER_S * step_s or waited_s + step_s / 2 >= interval_s


def _sightings(span: Span, tracker: PersonTracker, may_carry: bool) -> list[Sighting]:
    """Of all but the first shot, which was the last of the span before."""
    first, last = span[0], span[-1]
    for shot in span[1:-1]:
        shot.hidden += first.hidden + last.hidden
    # Those who are seen at both ends come first, lest a lost person's crop should find them.
    in_both = first.poses.keys() & last.poses.keys()
    for track in sorted(first.poses | last.poses, key=lambda number: number not in in_both):
        _fill(span, track, tracker, may_carry)
    return [
        one.photographed(shot.picture) if one.is_whole else one
        for shot in span[1:] or span
        for one in map(shot.sighting, shot.poses)
    ]


def _fill(span: Span, track: int, tracker: PersonTracker, may_carry: bool) -> None:
    """Carry a person through a span. Failing that, read its middle and try each half."""
    if len(span) < 3:
        return
    first, *between, last = span
    seen = [end for end in (first, last) if track in end.poses]
    fit = [end for end in seen if may_walk(end.sighting(track))]
    if not fit:  # They matter only for whom they hide.
        for shot in between if track in last.confirmed else []:
            shot.hidden += [end.poses[track] for end in seen]
        return
    took_s = last.time_s - first.time_s
    pictures = [(shot.picture, (shot.time_s - first.time_s) / took_s) for shot in between]
    before, after = ((end.picture, end.poses[track]) for end in (fit[0], fit[-1]))
    if may_carry and len(fit) == 2 and (poses := carried(before, pictures, after)):
        for shot, pose in zip(between, poses, strict=True):
            shot.poses[track] = pose
    else:
        middle = len(span) // 2
        one, other = before[1].next_crop, after[1].next_crop
        crop = Crop((one.centre + other.centre) / 2, (one.up + other.up) / 2)
        tracker.look(span[middle], track, crop)
        _fill(span[: middle + 1], track, tracker, may_carry)
        _fill(span[middle:], track, tracker, may_carry)
