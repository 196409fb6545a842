"""The windows of a recording. Each is of walking, and none spans a long gap or a jump."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from gaitbench.analysis.skeleton.body import leg_columns
from gaitbench.analysis.skeleton.classifier.features import FeatureExtractor, Features
from gaitbench.analysis.skeleton.classifier.proportions import Traits, traits_of
from gaitbench.analysis.skeleton.kinematics.walking import Activity
from gaitbench.analysis.skeleton.recording import (
    METRES_PER_UNIT,
    Cleaned,
    Recording,
    clean,
    unit_of,
)
from gaitbench.analysis.skeleton.walkers import keep_to_one_walker

_BATCH = 256  # Windows whose features are in memory at once.


class Window(NamedTuple):
    """A window ends at the file's `frame`. Longer windows weigh more in a recording's verdict."""

    frame: int
    time_s: float
    weight: float
    features: Features


@dataclass(frozen=True)
class Windows:
    """A cleaned recording, whose windows' features are extracted only as they are asked for."""

    extractor: FeatureExtractor
    cleaned: Cleaned
    scale: float
    activities: list[Activity]
    traits: Traits  # From all of the recording's joints, whichever the extractor uses.
    notes: tuple[str, ...]

    @classmethod
    def of(cls, recording: Recording, extractor: FeatureExtractor) -> "Windows":
        """Clean a recording. Raises `InputError` if it lacks a joint, or a unit that is needed."""
        cleaned = clean(recording, extractor.joints)
        cleaned, notes = keep_to_one_walker(recording, cleaned, extractor.joints)
        scale = 1.0
        if extractor.needs_metres and cleaned.stretches:
            scale = METRES_PER_UNIT[unit_of(recording.name, cleaned.leg_length, recording.unit)]
        legs = leg_columns(extractor.joints)
        activities = [Activity.of(stretch.poses[:, legs]) for stretch in cleaned.stretches]
        sound = np.flatnonzero(np.array(cleaned.status) == "ok")
        if stretches := cleaned.stretches:
            sound = sound[(sound >= stretches[0].frames[0]) & (sound < stretches[-1].stop)]
        traits = traits_of(recording.positions[sound], recording.joints)
        return cls(extractor, cleaned, scale, activities, traits, recording.notes + notes)

    @property
    def longest(self) -> int:
        """The number of frames, at 30 a second, in the longest unbroken stretch."""
        return max((len(stretch.poses) for stretch in self.cleaned.stretches), default=0)

    @cached_property
    def ends(self) -> list[tuple[int, int]]:
        """Each window of walking, as the number of its stretch and where in that it ends."""
        found = []
        for number, activity in enumerate(self.activities):
            ends = np.arange(self.extractor.window, len(activity.walking) + 1)
            middles = (np.maximum(ends - self.extractor.span, 0) + ends) // 2
            found += [(number, end) for end in ends[activity.walking[middles]].tolist()]
        return found

    def at(self, ends: Iterable[tuple[int, int]]) -> Iterator[Window]:
        """Yield the windows at some of `ends`, but for those that have no features."""
        span = self.extractor.span
        for number, group in groupby(ends, itemgetter(0)):
            stretch = self.cleaned.stretches[number]
            frames = self.extractor.per_frame(stretch.poses * self.scale)
            for _, end in group:
                features = self.extractor.extract(frames[max(0, end - span) : end])
                if features is not None:
                    frame, time_s = int(stretch.frames[end - 1]), float(stretch.times_s[end - 1])
                    yield Window(frame, time_s, min(end, span) ** 2, features)

    def batches(self, hop: int) -> Iterator[tuple[list[Window], Features]]:
        """Yield every `hop`-th window, in batches that each have their matrix of features."""
        windows = self.at(self.ends[(len(self.ends) - 1) % hop // 2 :: hop])
        while batch := list(islice(windows, _BATCH)):
            yield batch, np.array([window.features for window in batch])


def sample_evenly(recordings: Sequence[Windows], count: int) -> Iterator[tuple[int, Window]]:
    """Yield at most `count` windows, evenly spaced over all the recordings' windows together.

    Each comes with its recording's place in `recordings`. A short recording may give none.
    """
    every = [(owner, end) for owner, each in enumerate(recordings) for end in each.ends]
    count = min(count, len(every))
    chosen = (every[(2 * i + 1) * len(every) // (2 * count)] for i in range(count))
    for owner, group in groupby(chosen, itemgetter(0)):
        for window in recordings[owner].at(end for _, end in group):
            yield owner, window
