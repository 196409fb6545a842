"""The windows of a recording. Each is of walking, and none spans a long gap or a jump."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from gaitbench.analysis.skeleton.body import leg_columns
from gaitbench.analysis.skeleton.classifier.features import Describer, Features
from gaitbench.analysis.skeleton.classifier.proportions import Traits, traits_of
from gaitbench.analysis.skeleton.kinematics.walking import Activity
from gaitbench.analysis.skeleton.recording import (
    METRES_PER_UNIT,
    Cleaned,
    Recording,
    clean,
    unit_of,
)


class Window(NamedTuple):
    """A window ends at the file's `frame`. Longer windows weigh more in a recording's verdict."""

    frame: int
    time_s: float
    weight: float
    features: Features


@dataclass(frozen=True)
class Windows:
    """A cleaned recording, whose windows are described only as they are asked for."""

    describer: Describer
    cleaned: Cleaned
    scale: float
    activities: list[Activity]
    traits: Traits  # From all of the recording's joints, whichever the describer uses.

    @classmethod
    def of(cls, recording: Recording, describer: Describer) -> "Windows":
        """Clean a recording. Raises `InputError` if it lacks a joint, or a unit that is needed."""
        cleaned = clean(recording, describer.joints)
        scale = 1.0
        if describer.needs_metres and cleaned.stretches:
            scale = METRES_PER_UNIT[unit_of(recording.name, cleaned.leg_length, recording.unit)]
        legs = leg_columns(describer.joints)
        activities = [Activity.of(stretch.poses[:, legs]) for stretch in cleaned.stretches]
        sound = recording.positions[np.array(cleaned.status) == "ok"]
        return cls(describer, cleaned, scale, activities, traits_of(sound, recording.joints))

    def __len__(self) -> int:
        """How many windows fit, whether or not the walker walks in them."""
        window = self.describer.window
        return sum(max(0, len(part.poses) - window + 1) for part in self.cleaned.stretches)

    def every(self, hop: int) -> Iterator[Window]:
        """Every `hop`-th window of each stretch, in order, and centred in the stretch."""
        window, span = self.describer.window, self.describer.span
        for stretch, activity in zip(self.cleaned.stretches, self.activities, strict=True):
            spare = len(stretch.poses) - window
            if spare < 0:
                continue
            frames = self.describer.per_frame(stretch.poses * self.scale)
            walking = activity.walking
            for end in range(window + spare % hop // 2, len(frames) + 1, hop):
                start = max(0, end - span)
                if not walking[(start + end) // 2]:
                    continue
                features = self.describer.describe(frames[start:end])
                if features is not None:
                    frame, time_s = int(stretch.frames[end - 1]), float(stretch.times_s[end - 1])
                    yield Window(frame, time_s, min(end, span) ** 2, features)

    def batches(self, hop: int, size: int = 256) -> Iterator[tuple[list[Window], Features]]:
        """The same in batches, each with its matrix of features, to bound the memory used."""
        windows = self.every(hop)
        while batch := list(islice(windows, size)):
            yield batch, np.array([window.features for window in batch])
