"""Keeping to one person, in a file that does not say whom each frame shows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton import anatomy
from gaitbench.analysis.skeleton.body import leg_columns
from gaitbench.analysis.skeleton.cleaning import FASTEST_LEGS_S, LONG_GAP_S, elapsed, time_steps
from gaitbench.analysis.skeleton.joints import LEGS, leg_lengths, lengths
from gaitbench.analysis.skeleton.recording import Cleaned, Recording

SHORTEST_TURN_S = 1.0  # Anything briefer holds no stride, and is a tracker's glitch.
# The legs change their length if they do so by this share, and by this many of their own standard
# deviations. A depth camera's legs vary too much for that to tell people apart.
OTHER_LEGS, OTHER_LEGS_SD = 0.02, 4.0
# Rows alternate if they move by this many leg lengths and then come back. Trackers do that in up
# to 4% of the frames of the public files, and two people in turn in nearly all.
APART_LEGS, ALTERNATING_SHARE = 0.2, 0.15
_MOST_IN_TURN = 6  # As many people as a Kinect tracks.
_JUDGED_ROWS = 5000


def require_not_interleaved(recording: Recording) -> None:
    """Refuse a recording whose frames show several people by turns."""
    legs = anatomy.whole_legs(recording.joints, recording.positions)
    if len(legs) < 4 * _MOST_IN_TURN:
        return
    rows = np.arange(_MOST_IN_TURN, len(legs), 1 + len(legs) // _JUDGED_ROWS)
    step, *further_back = (
        lengths(legs[rows] - legs[rows - 1 - back]).mean(axis=1) for back in range(_MOST_IN_TURN)
    )
    is_far = step > APART_LEGS * anatomy.leg_length(LEGS, legs)
    comes_back = is_far & (np.min(further_back, axis=0) < step / 3)
    if comes_back.mean() > ALTERNATING_SHARE:
        raise InputError(
            f"{recording.name} holds more than one person, or its rows are out of order: they go "
            "back and forth between bodies in different places. Keep one person to a file."
        )


def keep_to_one_walker(
    recording: Recording,
    cleaned: Cleaned,
    joints: Sequence[str],
    range_s: tuple[float, float] = (0, np.inf),
) -> tuple[Cleaned, tuple[str, ...]]:
    """Keep the walker who fills most of a range of time, with a note if there may be others."""
    is_sound = np.array(cleaned.status) == "ok"
    if recording.is_one_person or len(turns := _turns(recording, np.flatnonzero(is_sound))) == 1:
        return cleaned, ()
    times_s = elapsed(recording.times_s, cleaned.status)
    wanted = is_sound & (times_s >= range_s[0]) & (times_s <= range_s[1])
    counts = [np.count_nonzero(wanted[turn.start : turn.stop]) for turn in turns]
    turn = turns[int(np.argmax(counts))]
    note = (
        f"The recording has {len(turns)} parts that may show different people, since its clock "
        "starts again, the body jumps or the legs change their length. Only the part from "
        f"{times_s[turn[0]]:.2f} to {times_s[turn[-1]]:.2f} s was used. If all show one person, "
        "add a column `subject`."
    )
    return cleaned.within(turn, joints), (note,)


def _turns(recording: Recording, frames: NDArray[np.intp]) -> list[range]:
    """Split a recording, by its sound `frames`, wherever somebody else may take over.

    That is where the clock starts again, the body is suddenly elsewhere, or the legs change their
    length. Each could also be one person's next trial, but nothing in the file says so.
    """
    count, times_s = len(recording.times_s), recording.times_s[frames]
    steps_s = time_steps(times_s[:-1], times_s[1:])
    if not (steps_s > 0).any():
        return [range(count)]
    legs = recording.positions[frames[:, None], leg_columns(recording.joints)]
    legs = legs / anatomy.leg_length(LEGS, legs)
    shortest = max(2, round(SHORTEST_TURN_S / np.median(steps_s[steps_s > 0])))

    def is_break(before: NDArray[np.intp], after: NDArray[np.intp]) -> NDArray[np.bool]:
        step_s = time_steps(times_s[before], times_s[after])
        moved = lengths(legs[after] - legs[before]).mean(axis=1)
        return (step_s < -LONG_GAP_S) | (moved > 1 + FASTEST_LEGS_S * np.abs(step_s))

    rows = np.arange(len(frames))
    seams = rows[1:][is_break(rows[:-1], rows[1:]) | (steps_s > LONG_GAP_S)]
    parts = [part for part in np.split(rows, seams) if len(part) >= shortest]
    firsts = [b[0] for a, b in pairwise(parts) if is_break(a[-1:], b[:1])[0]]
    for first in _changes_of_size(leg_lengths(legs, LEGS), 2 * shortest):
        if all(abs(first - other) >= shortest for other in firsts):
            firsts.append(first)
    return [range(*ends) for ends in pairwise([0, *frames[sorted(firsts)], count])]


def _changes_of_size(sizes: NDArray[np.floating], window: int) -> list[int]:
    """The rows at which the legs step from one steady length to another.

    A step is found by the mean lengths in a `window` of rows on either hand. A tracker's estimate
    also has steps, but between them it wanders.
    """
    sizes = np.log(sizes)
    sums = np.r_[0, np.cumsum(sizes)]
    means = (sums[window:] - sums[:-window]) / window
    changes = np.abs(means[window:] - means[:-window])
    steps = find_peaks(changes, height=OTHER_LEGS, distance=window)[0]
    spread = max(part.std() for part in np.split(sizes, window + steps))
    return (window + steps[changes[steps] > OTHER_LEGS_SD * spread]).tolist()
