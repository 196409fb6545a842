"""From everyone's sightings to walks: the segments of their tracks in which they really walk.

`masks/walks.py` says where a track breaks or turns. This module adds what only a video can tell,
mostly from the pose model's landmarks: who stands, rides or jumps, and whether the camera moves.
Lengths are in body heights. The limits were chosen on seven ordinary videos and on KTH's.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d
from scipy.signal import find_peaks

from gaitbench.analysis.masks.walks import (
    LEAST_TRAVEL,
    SHORT_GAP_S,
    SHORTEST_WALK_S,
    Signal,
    course_of,
    one_way_parts,
    travels,
    unbroken_stretches,
)
from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.sightings import ANKLES, HEELS, HIPS, SHOULDERS, TOES, Sighting

LEAST_STEPPED = 0.6
"""The sum of a walk's steps: two ordinary ones, or more shuffles."""
LEAST_STEPS_ON_THE_SPOT = 4
"""Seen from the front with no travel, fewer may be someone who shifts their feet."""
MOST_LEAN_DEG = 40
"""Of the trunk or the legs. A bent back passes; someone who stoops, sits or falls does not."""
LEAST_STRIDE = 0.05
"""How far each ankle must get ahead of the other: under 10 cm, yet more than they jitter."""
FIRST_SWING = 0.15
"""By how much one ankle's lead must change to be a step. In jumping jacks it changed by 0.12."""
MOST_BOUNCE = 0.12
"""How far the hips may rise above a level course. A walker's rise by a fourth of that."""
MOST_MISPLACEMENT = 0.08
"""How far the hips may be from where neighbouring poses have them. Bad poses were 0.14 off."""
MOST_SLIP = 0.35
"""`_slip` was up to 0.25 in 38 walks before fixed cameras, and is 1 beside a following one."""
SIDE_ON_HEADING = 0.45
"""See `_heading`. Above it, the feet are apart across the picture; below it, up and down."""

Segment = Sequence[Sighting]
"""Sightings of one person, in order of time."""


def walks_among(sightings: Sequence[Sighting], times_s: Signal, flow: SceneFlow) -> list[Segment]:
    """Return the walks in the order in which they begin. `times_s` has each frame's time."""
    whole = list(filter(may_walk, sightings))
    whole.sort(key=lambda one: (one.track, one.frame))
    walks = []
    for _, track in groupby(whole, key=lambda one: one.track):
        for segment in _segments(list(track), times_s):
            for moving in _segments(_while_moving(segment, times_s), times_s):
                is_followed = moving[0].points is not None and camera_moves(moving, times_s, flow)
                course = _heading_course(moving, times_s) if is_followed else _course(moving)
                seen_s = times_s[[one.frame for one in moving]]
                parts = (moving[part] for part in one_way_parts(seen_s, course))
                walks += [part for part in parts if _is_walk(part, times_s, is_followed)]
    return sorted(walks, key=lambda walk: walk[0].frame)


def is_stepping(latest: Segment) -> bool:
    """Whether a walk may have begun: one foot has swung well past the other, with no jump."""
    if len(latest) < 3 or np.ptp(_stride(latest)) < FIRST_SWING:
        return False
    hips = median_filter(_landmarks(latest, HIPS).imag.mean(axis=1), 3, mode="nearest")
    return bool(np.ptp(hips) <= MOST_BOUNCE * np.median(_heights(latest)))


def camera_moves(segment: Segment, times_s: Signal, flow: SceneFlow) -> bool:
    """Whether the ground moves in the picture, as it does on a treadmill too.

    The scene's flow misses a camera that travels beside the walker, or pans along a bare wall.
    But then the foot that stands on the ground slides.
    """
    if flow.shifts(times_s[segment[0].frame], times_s[segment[-1].frame]):
        return True
    has_feet = segment[0].points is not None and is_side_on(segment)
    return has_feet and _slip(segment, times_s) > MOST_SLIP


def is_side_on(segment: Segment) -> bool:
    """Whether the feet mostly point across the picture. The sightings must have landmarks."""
    return bool(np.median(np.abs(_heading(segment))) > SIDE_ON_HEADING)


def _slip(segment: Segment, times_s: Signal) -> float:
    """The standing foot's speed through the picture, over the hips' speed past that foot."""
    lag = min(_frames_in(0.04, segment, times_s), len(segment) - 1)
    forward = np.sign(_heading(segment))[lag:, None]
    # Sorted by place, since the model often takes one leg for the other.
    ankles, hips = (np.sort(_landmarks(segment, pair).real) for pair in (ANKLES, HIPS))
    standing = (forward * (ankles[lag:] - ankles[:-lag])).min(axis=1)
    past = (forward * (hips[lag:] - hips[:-lag])).mean(axis=1) - standing
    return float(abs(np.median(standing)) / max(np.median(past), 1e-9))


def _segments(track: Segment, times_s: Signal) -> Iterator[Segment]:
    """The unbroken stretches, without the partly hidden bodies at their ends."""
    seen_s = times_s[[one.frame for one in track]]
    for stretch in unbroken_stretches(seen_s, _boxes(track), np.diff(seen_s)):
        first, stop = stretch.start, stretch.stop
        while stop - first > 1 and _is_partly_hidden(track[first : min(first + 12, stop)]):
            first += 1
        while stop - first > 1 and _is_partly_hidden(track[max(first, stop - 12) : stop][::-1]):
            stop -= 1
        if stop - first > 1:
            yield track[first:stop]


def _is_partly_hidden(from_end: Segment) -> bool:
    """Whether the first of these is far smaller than the others, or out of step in its height."""
    end, height = from_end[0], np.median([one.height for one in from_end[:5]])
    is_small = end.area < 0.7 * np.median([one.area for one in from_end])
    return bool(is_small or abs(end.height / height - 1) > 0.08)


def may_walk(one: Sighting) -> bool:
    """Whether the body is whole and upright, as in every frame of a walk."""
    if one.points is None or not one.is_whole:
        return one.is_whole
    shoulders, hips, ankles = (one.points[pair].mean() for pair in (SHOULDERS, HIPS, ANKLES))
    leans_deg = np.angle(1j * np.array([shoulders - hips, hips - ankles]), deg=True)
    return bool(np.abs(leans_deg).max() < MOST_LEAN_DEG)


def _while_moving(segment: Segment, times_s: Signal) -> Segment:
    """Leave out the poses that are misplaced, and those of someone who stands."""
    if segment[0].points is None:
        return segment
    second = _frames_in(1, segment, times_s)
    strides, course = (
        maximum_filter1d(signal, second) - minimum_filter1d(signal, second)
        for signal in (_stride(segment), _course(segment))
    )
    is_moving = (strides > 2 * LEAST_STRIDE) | (course > LEAST_TRAVEL / 2)
    return list(compress(segment, is_moving & ~_are_misplaced(segment, second)))


def _are_misplaced(segment: Segment, second: int) -> NDArray[np.bool_]:
    """Whether the hips leave their place within the mask, or leave their course for an instant.

    In a jump they keep the first, and take longer over the second.
    """
    hips, heights = _landmarks(segment, HIPS).imag.mean(axis=1), _heights(segment)
    within_mask = (hips - _boxes(segment)[:, 1]) / heights
    slips = within_mask - median_filter(within_mask, second | 1, mode="mirror")
    leaps = (hips - median_filter(hips, second // 2 | 1, mode="mirror")) / heights
    return np.maximum(np.abs(slips), np.abs(leaps)) > MOST_MISPLACEMENT


def _is_walk(part: Segment, times_s: Signal, is_followed: bool) -> bool:
    gaps_s = np.diff(times_s[[one.frame for one in part]])
    if gaps_s[gaps_s <= SHORT_GAP_S].sum() < SHORTEST_WALK_S:
        return False
    goes_somewhere = travels(_boxes(part)) and not is_followed
    if part[0].points is None:
        return goes_somewhere
    if not is_followed and _bounce(part, times_s) > MOST_BOUNCE:
        return False
    stride = _stride(part)
    if is_side_on(part):  # By how far apart the feet get, whichever the model takes for the left.
        apart = np.pad(np.abs(stride), 1)
        between = _frames_in(0.1, part, times_s)
        steps = apart[find_peaks(apart, prominence=LEAST_STRIDE, distance=between)[0]]
        is_standing = np.median(apart) < 0.25 * np.quantile(apart, 0.9)
        return bool(not is_standing and len(steps) > 1 and steps.sum() >= LEAST_STEPPED)
    leads = np.sign(stride[np.abs(stride) > LEAST_STRIDE])
    return bool(goes_somewhere or np.count_nonzero(np.diff(leads)) >= LEAST_STEPS_ON_THE_SPOT)


def _boxes(segment: Segment) -> Signal:
    return np.array([(one.left, one.top, one.width, one.height) for one in segment], float)


def _course(segment: Segment) -> Signal:
    return course_of(_boxes(segment))


def _heights(segment: Segment) -> Signal:
    return median_filter(_boxes(segment)[:, 3], 9, mode="nearest")


def _frames_in(duration_s: float, segment: Segment, times_s: Signal) -> int:
    return max(1, round(duration_s / np.median(np.diff(times_s[[one.frame for one in segment]]))))


def _landmarks(segment: Segment, pair: list[int]) -> NDArray[np.complex128]:
    """`[sighting, (left, right)]`."""
    return np.array([one.points[pair] for one in segment if one.points is not None])


def _heading(segment: Segment) -> Signal:
    """Where the feet point: about 1 to the right, -1 to the left, and 0 along the line of sight."""
    feet = (_landmarks(segment, TOES) - _landmarks(segment, HEELS)).real.mean(axis=1)
    return feet / (0.1 * _heights(segment))


def _heading_course(segment: Segment, times_s: Signal) -> Signal:
    """Stands in for `_course` where the camera moves: a height a second, the way the feet point."""
    if not is_side_on(segment):
        return np.zeros(len(segment))
    return np.cumsum(_heading(segment)) / _frames_in(1, segment, times_s)


def _stride(segment: Segment) -> Signal:
    """How far the left ankle leads, in heights. From the front, the nearer foot is the lower."""
    left, right = _landmarks(segment, ANKLES).T
    apart = (left - right) / _heights(segment)
    leads = np.where(np.abs(_heading(segment)) > SIDE_ON_HEADING, apart.real, 2 * apart.imag)
    return median_filter(leads, 3, mode="nearest")


def _bounce(segment: Segment, times_s: Signal) -> float:
    """The range of the hips about a level course. Poses at the ends are the least sure."""
    hips, second = _landmarks(segment, HIPS).imag.mean(axis=1), _frames_in(1, segment, times_s)
    rises = (hips - median_filter(hips, second, mode="mirror")) / _heights(segment)
    end = min(second, len(segment)) // 4
    return float(np.ptp(rises[end : len(rises) - end]))
