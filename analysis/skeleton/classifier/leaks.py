"""Finding one walk on both sides of a split, whatever the manifest calls it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import poisson

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.body import body_axes
from gaitbench.analysis.skeleton.classifier.training import Example
from gaitbench.analysis.skeleton.cleaning import unwrapped
from gaitbench.analysis.skeleton.joints import LEGS, leg_lengths, lengths
from gaitbench.analysis.skeleton.recording import Recording, joint_columns

PROBES = 10  # Poses of each recording that are looked for in the others. More take longer.
SAME_POSE_LEGS = 0.004  # Over 15 distances: as much as rounding to millimetres can do.
# Two views of one walk agree within these: about twice what a pair of GIST sensors differs by.
# Wider limits find poorer views, and more agreements by chance.
SAME_MOMENT_S, SAME_LEAD_LEGS, SAME_TRAVEL_LEGS = 0.5, 0.14, 0.05
# Shifts that make any agreement one of chance, and how unlikely the true count must be beside them.
CLOCK_SHIFTS_S = [sign * 0.9 * step for step in range(1, 31) for sign in (-1, 1)]
BY_CHANCE = 0.001


def refuse_leaks(examples: Sequence[Example], groups: Sequence[object]) -> None:
    """Raise `InputError` if one walk is in two of the `groups`, which are one for each example."""
    tracks = [_Track(example.recording) for example in examples]

    def refusal(first: int, second: int, what: str) -> InputError:
        return InputError(
            f"{examples[first].recording.name} and {examples[second].recording.name} {what}, and "
            "one would be tested by a model that had learnt the other. Give them the same subject, "
            "label and walk in the manifest, or remove one."
        )

    for first, second in _copies(tracks):
        if groups[first] != groups[second]:
            raise refusal(first, second, "hold the same frames")

    def views(shift_s: float) -> dict[frozenset[object], tuple[int, int]]:
        """One pair of files for each pair of supposed walks."""
        pairs = ((a, b) for a, b in _simultaneous(tracks, shift_s) if groups[a] != groups[b])
        return {
            frozenset((e.subject, e.label, e.walk) for e in (examples[a], examples[b])): (a, b)
            for a, b in pairs
            if tracks[a].keeps_step(tracks[b], shift_s)
        }

    # Two walks by one person are as alike as two views of one walk; only the clock tells them
    # apart. Where it wraps, some walks agree by chance, and shifting it shows how many.
    if found := views(0):
        counts = [len(views(shift_s)) for shift_s in CLOCK_SHIFTS_S]
        expected = max(np.mean(counts), np.mean(counts[:4]))  # Starts may crowd together.
        if poisson.sf(len(found) - 1, expected) < BY_CHANCE:
            raise refusal(*min(found.values()), "show the same steps at the same time")


class _Track:
    """A recording's legs, in leg lengths and in the frames that have them."""

    def __init__(self, recording: Recording) -> None:
        legs = recording.positions[:, joint_columns(recording.name, recording.joints, LEGS)]
        with np.errstate(all="ignore"):
            sizes = leg_lengths(legs, LEGS)
        usual = np.median(sizes[sizes > 0]) if (sizes > 0).any() else 1.0
        sound = (np.abs(sizes / usual - 1) < 0.5) & np.isfinite(recording.times_s)
        self.legs = legs[sound] / usual
        self.times_s = unwrapped(recording.times_s[sound]) if sound.any() else np.zeros(1)
        first, second = np.triu_indices(len(LEGS), 1)
        self.poses = lengths(legs[sound][:, first] - legs[sound][:, second]) / sizes[sound, None]

    @cached_property
    def _motion(self) -> NDArray[np.floating]:
        ahead = self.legs @ body_axes(self.legs)[:, 1]
        return np.array([ahead[:, 5] - ahead[:, 2], (ahead[:, 0] + ahead[:, 3]) / 2])

    def keeps_step(self, other: "_Track", shift_s: float) -> bool:
        """Whether the ankles' lead and the travel agree, with the other's clock set back."""
        theirs = [np.interp(self.times_s + shift_s, other.times_s, x) for x in other._motion]
        differences = np.diff(np.quantile(self._motion - theirs, [0.16, 0.84], axis=1), axis=0) / 2
        return bool((differences < (SAME_LEAD_LEGS, SAME_TRAVEL_LEGS)).all())


def _copies(tracks: list[_Track]) -> Iterator[tuple[int, int]]:
    """Pairs in which one has most of the other's poses, however it was cut, moved or scaled."""
    owners = np.repeat(np.arange(len(tracks)), [len(track.poses) for track in tracks])
    tree = KDTree(np.concatenate([track.poses for track in tracks]))
    for own, track in enumerate(tracks):
        if len(track.poses) >= PROBES:
            probes = track.poses[np.linspace(0, len(track.poses) - 1, PROBES).astype(int)]
            near = tree.query_ball_point(probes, SAME_POSE_LEGS)
            hits = Counter(other for rows in near for other in set(owners[rows].tolist()) - {own})
            yield from ((own, other) for other, count in hits.items() if count > PROBES / 3)


def _simultaneous(tracks: list[_Track], shift_s: float) -> Iterator[tuple[int, int]]:
    """Pairs that begin and end together. A clock that starts with each file says nothing."""
    spans = np.array([track.times_s[[0, -1]] for track in tracks])
    timed = np.flatnonzero((spans[:, 0] >= 1) & (spans[:, 1] - spans[:, 0] >= 1))
    near = KDTree(spans[timed]).query_ball_point(spans[timed] + shift_s, SAME_MOMENT_S, p=np.inf)
    for first, others in zip(timed, near, strict=True):
        for second in timed[others]:
            if first < second and spans[first, 0] != spans[second, 0]:
                yield int(first), int(second)
