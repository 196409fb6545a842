"""From everyone's sightings to walks: stretches in which one whole person walks one way."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d
from scipy.signal import find_peaks

from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.sightings import ANKLES, HEELS, HIPS, SHOULDERS, TOES, Sighting

MIN_CROSSING_S = 0.6
MAX_GAP_S = 0.3
MIN_TRAVEL_HEIGHTS = 0.3
MIN_STEPPED_HEIGHTS = 0.6
"""The sum of a walk's steps: two ordinary ones, or more shuffles."""
MIN_STEPS_ON_THE_SPOT = 4
MOST_LEAN_DEG = 40
LEAST_STRIDE_HEIGHTS = 0.05
"""How far each ankle must get ahead of the other: under 10 cm."""
MOST_BOUNCE_HEIGHTS = 0.12
"""How far the hips may rise above a level course. A walker's rise by a fourth of that."""

MOST_SLIP = 0.35
"""It was up to 0.25 in 38 walks before fixed cameras, and is 1 beside a following one."""

Stay = Sequence[Sighting]
Signal = NDArray[np.float64]


def walks_among(sightings: Sequence[Sighting], times_s: Signal, flow: SceneFlow) -> list[Stay]:
    """Return the walks in the order in which they begin."""
    whole = [one for one in sightings if one.is_whole and _is_upright(one)]
    whole.sort(key=lambda one: (one.track, one.frame))
    walks = []
    for _, track in groupby(whole, key=lambda one: one.track):
        for stay in _stays(list(track), times_s):
            for moving in _stays(_without_standing(stay, times_s), times_s):
                is_followed = moving[0].points is not None and camera_moves(moving, times_s, flow)
                course = _heading_course(moving, times_s) if is_followed else _course(moving)
                parts = (moving[first:last] for first, last in pairwise(_turns(course)))
                walks += [part for part in parts if _is_walk(part, times_s, is_followed)]
    return sorted(walks, key=lambda walk: walk[0].frame)


def camera_moves(stay: Stay, times_s: Signal, flow: SceneFlow) -> bool:
    """Whether the ground moves in the picture, as it does on a treadmill too.

    The scene's flow misses a camera that travels beside the walker, or pans along a bare wall.
    But then the foot that stands on the ground slides.
    """
    if flow.shifts(times_s[stay[0].frame], times_s[stay[-1].frame]):
        return True
    return stay[0].points is not None and is_side_on(stay) and _slip(stay, times_s) > MOST_SLIP


def _slip(stay: Stay, times_s: Signal) -> float:
    """The standing foot's speed through the picture, over the hips' speed past that foot."""
    lag = min(_frames_in(0.04, stay, times_s), len(stay) - 1)
    forward = np.sign(_heading(stay))[lag:, None]
    # Sorted by place, since the model often takes one leg for the other.
    ankles, hips = (np.sort(_landmarks(stay, pair).real) for pair in (ANKLES, HIPS))
    standing = (forward * (ankles[lag:] - ankles[:-lag])).min(axis=1)
    past = (forward * (hips[lag:] - hips[:-lag])).mean(axis=1) - standing
    return float(abs(np.median(standing)) / max(np.median(past), 1e-9))


def _stays(track: Stay, times_s: Signal) -> Iterator[Stay]:
    """Runs without a gap or a leap. Scraps of a body that enters or leaves are dropped."""
    breaks = [
        at
        for at, (before, one) in enumerate(pairwise(track), start=1)
        if times_s[one.frame] - times_s[before.frame] > MAX_GAP_S
        or abs(one.middle - before.middle) > 0.5 * max(one.height, before.height)
    ]
    for first, last in pairwise([0, *breaks, len(track)]):
        while last - first > 1 and _is_scrap(track[first : min(first + 12, last)]):
            first += 1
        while last - first > 1 and _is_scrap(track[max(first, last - 12) : last][::-1]):
            last -= 1
        if last - first > 1:
            yield track[first:last]


def _is_scrap(from_end: Stay) -> bool:
    """Whether the first of these is far smaller than the others, or out of step in its height."""
    end, height = from_end[0], np.median([one.height for one in from_end[:5]])
    is_small = end.area < 0.7 * np.median([one.area for one in from_end])
    return bool(is_small or abs(end.height / height - 1) > 0.08)


def _is_upright(one: Sighting) -> bool:
    if one.points is None:
        return True
    shoulders, hips, ankles = (one.points[pair].mean() for pair in (SHOULDERS, HIPS, ANKLES))
    leans_deg = np.angle(1j * np.array([shoulders - hips, hips - ankles]), deg=True)
    return bool(np.abs(leans_deg).max() < MOST_LEAN_DEG)


def _without_standing(stay: Stay, times_s: Signal) -> Stay:
    if stay[0].points is None:
        return stay
    second = _frames_in(1, stay, times_s)
    strides, course = (
        maximum_filter1d(signal, second) - minimum_filter1d(signal, second)
        for signal in (_stride(stay), _course(stay))
    )
    is_moving = (strides > 2 * LEAST_STRIDE_HEIGHTS) | (course > 0.15)
    return [one for one, moves in zip(stay, is_moving, strict=True) if moves]


def _is_walk(part: Stay, times_s: Signal, is_followed: bool) -> bool:
    if times_s[part[-1].frame] - times_s[part[0].frame] < MIN_CROSSING_S:
        return False
    course = _course(part)
    travels = abs(course[-1] - course[0]) >= MIN_TRAVEL_HEIGHTS and not is_followed
    if part[0].points is None:
        return bool(travels)
    if not is_followed and _bounce(part, times_s) > MOST_BOUNCE_HEIGHTS:
        return False
    stride = _stride(part)
    if is_side_on(part):  # By how far apart the feet get, whichever the model takes for the left.
        apart = np.pad(np.abs(stride), 1)
        between = _frames_in(0.1, part, times_s)
        steps = apart[find_peaks(apart, prominence=LEAST_STRIDE_HEIGHTS, distance=between)[0]]
        is_standing = np.median(apart) < 0.25 * np.quantile(apart, 0.9)
        return bool(not is_standing and len(steps) > 1 and steps.sum() >= MIN_STEPPED_HEIGHTS)
    leads = np.sign(stride[np.abs(stride) > LEAST_STRIDE_HEIGHTS])
    return bool(travels or np.count_nonzero(np.diff(leads)) >= MIN_STEPS_ON_THE_SPOT)


def _heights(stay: Stay) -> Signal:
    return median_filter(np.array([one.height for one in stay], float), 9, mode="nearest")


def _frames_in(duration_s: float, stay: Stay, times_s: Signal) -> int:
    return max(1, round(duration_s / np.median(np.diff(times_s[[one.frame for one in stay]]))))


def _course(stay: Stay) -> Signal:
    """Progress in body heights: across the picture, or else towards the camera."""
    heights = _heights(stay)
    across = np.array([one.middle for one in stay]) / np.median(heights)
    return max(across, 1.5 * np.log(heights), key=np.ptp)


def _turns(course: Signal) -> list[int]:
    """The indices that bound each stretch in one direction."""
    turns = (find_peaks(sign * course, prominence=MIN_TRAVEL_HEIGHTS)[0] for sign in (1, -1))
    return sorted({0, len(course), *np.concatenate(list(turns)).tolist()})


def _landmarks(stay: Stay, pair: list[int]) -> NDArray[np.complex128]:
    """`[sighting, (left, right)]`."""
    return np.array([one.points[pair] for one in stay if one.points is not None])


def _heading(stay: Stay) -> Signal:
    """Where the feet point: about 1 to the right, -1 to the left, and 0 along the line of sight."""
    feet = (_landmarks(stay, TOES) - _landmarks(stay, HEELS)).real.mean(axis=1)
    return feet / (0.1 * _heights(stay))


def is_side_on(stay: Stay) -> bool:
    return bool(np.median(np.abs(_heading(stay))) > 0.45)


def _heading_course(stay: Stay, times_s: Signal) -> Signal:
    """Stands in for `_course` where the camera moves: a height a second, the way the feet point."""
    if not is_side_on(stay):
        return np.zeros(len(stay))
    return np.cumsum(_heading(stay)) / _frames_in(1, stay, times_s)


def _stride(stay: Stay) -> Signal:
    """How far the left ankle leads, in heights. From the front, the nearer foot is the lower."""
    left, right = _landmarks(stay, ANKLES).T
    apart = (left - right) / _heights(stay)
    leads = np.where(np.abs(_heading(stay)) > 0.45, apart.real, 2 * apart.imag)
    return median_filter(leads, 3, mode="nearest")


def _bounce(stay: Stay, times_s: Signal) -> float:
    hips = _landmarks(stay, HIPS).imag.mean(axis=1)
    level = uniform_filter1d(hips, _frames_in(1, stay, times_s), mode="nearest")
    return float(np.ptp((hips - level) / _heights(stay)))
