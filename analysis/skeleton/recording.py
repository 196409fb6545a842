"""A skeleton recording: as it was read, once it is cleaned, and as distances between joints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.skeleton import anatomy
from gaitbench.analysis.skeleton.cleaning import (
    LONGEST_BONE_LEGS,
    Cleaner,
    Faults,
    JointsStatus,
    unwrapped,
)
from gaitbench.analysis.skeleton.joints import (
    JOINTS,
    LEFT_LEG,
    LEGS,
    PAIR_NAMES,
    RIGHT_LEG,
    bones_of,
    leg_lengths,
    lengths,
)

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
# Stands for the unit where x and y are places in a picture, so that no length can be had.
IMAGE_UNIT = "image"
# Thigh plus shank. A stated unit is believed for anyone from a toddler up. A unit is guessed only
# within a range so narrow that inches cannot pass for centimetres.
POSSIBLE_LEG_M = (0.2, 1.5)
USUAL_LEG_M = (0.45, 1.3)


class StoredEvent(NamedTuple):
    """A laboratory's foot strike or foot-off. `foot` 0 is the left; `frame` may be fractional."""

    foot: int
    is_strike: bool
    frame: float


@dataclass(frozen=True, repr=False)
class Recording:
    """`positions[frame, joint, 3]` in the file's own axes and `unit`, which may be unknown.

    A lost joint is NaN. `notes` say what the reader had to assume or estimate. `landmarks` hold
    `[frame, 3]` for those of `joints.LANDMARKS` that the file has; only gait measures use them.
    `start_s` is the first frame's time on the laboratory's clock. `is_one_person` is false for a
    file that does not rule out a change of walker.
    """

    name: str
    joints: tuple[str, ...]
    positions: NDArray[np.float64]
    times_s: NDArray[np.float64]
    unit: str | None = None
    notes: tuple[str, ...] = ()
    landmarks: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    stored_events: tuple[StoredEvent, ...] = ()
    start_s: float = 0.0
    is_one_person: bool = True

    @classmethod
    def joined(cls, parts: Sequence["Recording"]) -> "Recording":
        """Join successive frames of one stream."""
        return replace(
            parts[0],
            positions=np.concatenate([part.positions for part in parts]),
            times_s=np.concatenate([part.times_s for part in parts]),
            landmarks={
                name: np.concatenate([part.landmarks[name] for part in parts])
                for name in parts[0].landmarks
            },
        )

    def __repr__(self) -> str:
        size = f"{len(self.positions)} frames of {len(self.joints)} joints"
        return f"<Recording {self.name!r}: {size}, unit {self.unit or 'not stated'}>"

    @property
    def missing(self) -> list[str]:
        """The joints that the file does not have."""
        return [joint for joint in JOINTS if joint not in self.joints]

    def sped_up(self, factor: float) -> "Recording":
        """The same frames, `factor` times as fast."""
        return replace(self, times_s=unwrapped(self.times_s) / factor)


@dataclass(frozen=True)
class Stretch:
    """Walking without a long gap or a jump, at 30 frames a second.

    `frames` are those of the recording that completed each pose. None from `stop` on is part of it.
    """

    frames: NDArray[np.int_]
    times_s: NDArray[np.float64]
    poses: NDArray[np.float64]
    stop: int


@dataclass(frozen=True)
class Cleaned:
    """A recording's stretches, and the status of each of its frames."""

    stretches: list[Stretch]
    status: list[JointsStatus]
    faults: Faults
    leg_length: float

    def within(self, frames: range, joints: Sequence[str]) -> "Cleaned":
        """Keep what some of the frames gave of the stretches, and take the leg's length from it."""
        kept = ((s, (s.frames >= frames.start) & (s.frames < frames.stop)) for s in self.stretches)
        parts = [
            Stretch(s.frames[k], s.times_s[k], s.poses[k], min(s.stop, frames.stop))
            for s, k in kept
            if k.any()
        ]
        legs = [leg for part in parts for leg in leg_lengths(part.poses, joints).tolist()]
        return replace(self, stretches=parts, leg_length=float(np.median(legs or np.nan)))


def joint_columns(source: str, present: Sequence[str], needed: Sequence[str]) -> list[int]:
    """Where each needed joint is among those present. Else the error says which model serves."""
    if missing := [joint for joint in needed if joint not in present]:
        remedies = [Remedy("name them in a table", "joint_map")]
        if set(LEGS) <= set(present):
            shared = ["legs", *(j for j in needed if j in present and j not in LEGS)]
            remedies.append(
                Remedy("make a model without them", "joints", ",".join(shared), "skeleton train")
            )
        raise InputError(f"{source} has no {', '.join(missing)}, which the model needs.", *remedies)
    return [present.index(joint) for joint in needed]


def clean(recording: Recording, joints: Sequence[str]) -> Cleaned:
    """Leave out the frames in which one of `joints` is faulty, and resample the rest."""
    positions = recording.positions[:, joint_columns(recording.name, recording.joints, joints)]
    cleaner = Cleaner(joints)
    status, samples = cleaner.feed(recording.times_s, positions)
    starts = [i for i, sample in enumerate(samples) if sample.starts_stretch]
    stretches = []
    for start, stop in pairwise([*starts, len(samples)]):
        frames, times_s, poses, _ = zip(*samples[start:stop], strict=True)
        following = samples[stop].frame if stop < len(samples) else len(status)
        stretches.append(Stretch(np.array(frames), np.array(times_s), np.array(poses), following))
    legs = leg_lengths(positions[np.array(status) == "ok"], joints)
    return Cleaned(stretches, status, cleaner.faults, float(np.median(legs)) if samples else np.nan)


def unit_of(source: str, leg_length: float, stated: str | None) -> str:
    """Settle the unit: the stated one, or else the metric unit in which this is a leg's length.

    Raises `InputError` if no leg is that long.
    """
    if stated == IMAGE_UNIT:
        raise InputError(
            f"{source} seems to hold places in a picture, which have no unit of length.",
            Remedy("scale them to the walker's thigh plus shank", "leg_length_m"),
            Remedy("give their unit, if they have one", "unit"),
        )
    low, high = POSSIBLE_LEG_M if stated else USUAL_LEG_M
    for unit in [stated] if stated else ["m", "cm", "mm"]:
        if low < leg_length * METRES_PER_UNIT[unit] < high:
            return unit
    low, high = USUAL_LEG_M
    fitting = [unit for unit, size in METRES_PER_UNIT.items() if low < leg_length * size < high]
    raise InputError(
        f"{source}: thigh and shank together measure {leg_length:.4g} "
        f"{stated + ', which no leg does' if stated else 'in a unit that it does not state'}.",
        *(Remedy("give the unit", "unit", unit) for unit in fitting),
        Remedy("scale it to the walker's thigh plus shank", "leg_length_m"),
    )


@dataclass(frozen=True, repr=False)
class DistanceTable:
    """`distances[frame, 190]`, with NaN for a lost joint and for a garbled or jumping frame.

    They are in metres, converted from `unit`. If no unit is known they are as in the file, and
    `no_unit` says why. `status` and `faults` are those of the legs.
    """

    distances: NDArray[np.floating]
    status: list[JointsStatus]
    faults: Faults
    unit: str | None
    no_unit: InputError | None = None

    def __repr__(self) -> str:
        unit = "in metres" if self.unit else "with no unit"
        return f"<DistanceTable: {len(self.distances)} frames, {unit}. {self.faults}>"

    @property
    def metres(self) -> NDArray[np.floating]:
        """The distances, or an `InputError` if they have no unit."""
        if self.no_unit:
            raise self.no_unit
        return self.distances


def distance_table(recording: Recording) -> DistanceTable:
    """Measure the 190 distances between the joints, in every frame of a recording.

    They are in the order of `PAIR_NAMES`. A lost joint blanks only its own distances.
    """
    joints = recording.joints
    recording = replace(recording, positions=_without_garbage(recording))
    legs = [joint for leg in (LEFT_LEG, RIGHT_LEG) if set(leg) <= set(joints) for joint in leg]
    cleaned = clean(recording, legs)
    if not cleaned.stretches:
        raise InputError(f"{recording.name} has no frame that holds the legs. {cleaned.faults}")
    poses = np.full((len(recording.positions), len(JOINTS), 3), np.nan)
    poses[:, [JOINTS.index(joint) for joint in joints]] = recording.positions
    poses[np.array(cleaned.status) == "jump"] = np.nan
    rows = [lengths(poses[:, [i]] - poses[:, i + 1 :]) for i in range(len(JOINTS))]
    distances = np.concatenate(rows, axis=1)
    try:
        unit = unit_of(recording.name, cleaned.leg_length, recording.unit)
    except InputError as no_unit:
        if recording.unit not in (None, IMAGE_UNIT):
            raise
        return DistanceTable(distances, cleaned.status, cleaned.faults, None, no_unit)
    return DistanceTable(distances * METRES_PER_UNIT[unit], cleaned.status, cleaned.faults, unit)


def write_distances(recording: Recording, out: Path | str, *, force: bool = False) -> DistanceTable:
    """Write a CSV file of `frame` and the distances, and return the table.

    Distances that are not in metres have ` (no unit)` after their headings.
    """
    table = distance_table(recording)
    header = [name if table.unit else f"{name} (no unit)" for name in PAIR_NAMES]
    rows = ([frame, *row.round(7).tolist()] for frame, row in enumerate(table.distances))
    write_table(out, ["frame", *header], rows, force=force, private=True)
    return table


def _without_garbage(recording: Recording) -> NDArray[np.float64]:
    """The positions with NaN for joints at the origin, and for whole frames that are garbled."""
    joints, positions = recording.joints, recording.positions.copy()
    with np.errstate(all="ignore"):
        size, bones = np.abs(positions), np.array(bones_of(joints)).T
        garbled = (((size > 0) & (size < 1e-300)) | (size >= 1e12)).any(axis=(1, 2))
        garbled |= (np.nansum(size, axis=1) == 0).any(axis=1)
        positions[(size == 0).all(axis=2) & (np.array(joints) != "SpineBase")] = np.nan
        longest = LONGEST_BONE_LEGS * anatomy.leg_length(joints, positions)
        garbled |= (lengths(positions[:, bones[0]] - positions[:, bones[1]]) > longest).any(axis=1)
    positions[garbled] = np.nan
    return positions
