"""Where one walk ends and the next begins. Video, masks and runs are all split here.

A walk is one person going one way. It is told from the body's bounding boxes alone, which every
kind of source has: `boxes` is `[frame, (left, top, width, height)]` in pixels, for the frames in
which a whole body is seen, and `times_s` holds those frames' times. Distances are in body heights.
"""

from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import NDArray

Signal = NDArray[np.float64]

SHORTEST_WALK_S = 0.6
"""A little over one step. Anything shorter has neither a period nor a signature."""
LEAST_TRAVEL = 0.3
"""Less than a step of 0.4, and more than the box's middle moves as the limbs swing."""
SHORT_GAP_S = 0.3
"""Nobody can leave, and somebody else take their place, in less."""
LONGEST_GAP_S = 2.0
"""Enough to pass behind a pillar. After longer, being at the expected place proves little."""
MOST_LEAP = 0.5
"""How far a body may be from where it was heading. A box that loses a leg moves by up to 0.2."""
MOST_RESIZING = 1.5
"""By what factor its height may change at once. Losing the head and the feet takes 1.3."""
DEPTH_PER_GROWTH = 1.5
"""The travel that the logarithm of the height counts for. The true factor is the distance from the
camera, which is unknown and larger; with this one, ragged masks are not taken for turns."""

_STEADYING_FRAMES = 9  # Their median passes over four ragged masks in a row.


def split_into_walks(
    times_s: Signal, boxes: Signal, empty_s: Signal, *, moving_camera: bool = False
) -> list[slice]:
    """Return the frames of each walk, leaving out glimpses and whatever only lies about.

    `empty_s` is as for `unbroken_stretches`. Before a moving camera, turns cannot be seen.
    """
    parts = [
        slice(stretch.start + part.start, stretch.start + part.stop)
        for stretch in unbroken_stretches(times_s, boxes, empty_s)
        for part in one_way_parts(times_s[stretch], course_of(boxes[stretch]) * (not moving_camera))
    ]
    parts = [part for part in parts if np.ptp(times_s[part]) >= SHORTEST_WALK_S]
    # If nobody travels, it is a treadmill or centred frames, and only specks are left out.
    tallest = max((np.median(boxes[part, 3]) for part in parts), default=0)
    return [part for part in parts if travels(boxes[part]) and not moving_camera] or [
        part for part in parts if np.median(boxes[part, 3]) > tallest / 3
    ]


def unbroken_stretches(times_s: Signal, boxes: Signal, empty_s: Signal) -> list[slice]:
    """Split frames wherever the body is not the same one, carrying on as it was.

    `empty_s` says how long the picture was empty between each frame and the next; for the rest of
    a gap, the frames were lost or poor. Such a gap is bridged if the body is where it was heading.
    Someone who stays in place cannot show that, so for them an empty picture ends the walk.
    """
    if len(times_s) < 2:
        return [slice(0, 1)] * len(times_s)
    # Medians keep a leap as it is, but pass over a stray frame or two.
    middles, heights = (
        scipy.ndimage.median_filter(one, 5, mode="nearest") for one in _middles_heights(boxes)
    )
    gaps_s, moves = np.diff(times_s), np.diff(middles) / np.maximum(heights[1:], heights[:-1])
    speeds = scipy.ndimage.median_filter(moves / gaps_s, _STEADYING_FRAMES, mode="mirror")
    breaks = np.abs(moves - speeds * gaps_s) > MOST_LEAP
    breaks |= np.abs(np.diff(np.log(heights))) > np.log(MOST_RESIZING)
    breaks |= gaps_s > LONGEST_GAP_S
    breaks |= (empty_s > SHORT_GAP_S) & (np.abs(moves) < LEAST_TRAVEL / 2)
    return _between([0, *(1 + np.flatnonzero(breaks)).tolist(), len(times_s)])


def course_of(boxes: Signal) -> Signal:
    """Return the progress in each frame: across the picture, or else towards the camera."""
    middles, heights = map(_steadied, _middles_heights(boxes))
    return max(middles / np.median(heights), DEPTH_PER_GROWTH * np.log(heights), key=np.ptp)


def travels(boxes: Signal) -> bool:
    """Whether the body ends somewhere else than it began."""
    course = course_of(boxes)
    return bool(abs(course[-1] - course[0]) >= LEAST_TRAVEL)


def one_way_parts(times_s: Signal, course: Signal) -> list[slice]:
    """Split a course at each farthest point from which it comes back by `LEAST_TRAVEL`."""
    places = course.tolist()
    turns: list[int] = []
    way = lowest = highest = 0
    for at, place in enumerate(places):
        lowest = at if place < places[lowest] else lowest
        highest = at if place > places[highest] else highest
        if way <= 0 and place - places[lowest] >= LEAST_TRAVEL:
            turns += [lowest] if way else []
            way, highest = 1, at
        elif way >= 0 and places[highest] - place >= LEAST_TRAVEL:
            turns += [highest] if way else []
            way, lowest = -1, at
    return _between(sorted({0, *(_at_gap(times_s, turn) for turn in turns), len(places)}))


def _at_gap(times_s: Signal, turn: int) -> int:
    """Someone who is unseen for a while, close to the farthest point, turned while out of sight."""
    first = max(0, turn - _STEADYING_FRAMES // 2)
    gaps_s = np.diff(times_s[first : turn + _STEADYING_FRAMES])
    return first + 1 + int(gaps_s.argmax()) if gaps_s.max() > SHORT_GAP_S else turn


def subject_name(name: str, person: int | None) -> str:
    """People who are seen together cannot all be the subject `ann`: they are `ann-1`, `ann-2`."""
    return f"{name}-{person}" if name and person else name


def _middles_heights(boxes: Signal) -> tuple[Signal, Signal]:
    return boxes[:, 0] + boxes[:, 2] / 2, boxes[:, 3]


def _steadied(values: Signal) -> Signal:
    return scipy.ndimage.median_filter(values, _STEADYING_FRAMES, mode="nearest")


def _between(bounds: list[int]) -> list[slice]:
    return [slice(first, stop) for first, stop in pairwise(bounds)]
