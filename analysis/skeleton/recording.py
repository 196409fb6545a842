"""A skeleton recording: as it was read, once it is cleaned, and as distances in metres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.skeleton.cleaning import Cleaner, Faults, Status, unwrapped
from gaitbench.analysis.skeleton.joints import JOINTS, PAIR_NAMES, leg_lengths, lengths

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MAX_FRAMES = 100_000
_USUAL_LEG_M = (0.45, 1.3)
_POSSIBLE_LEG_M = (0.2, 1.5)


@dataclass(frozen=True)
class Recording:
    """`positions[frame, joint, 3]` in the file's own axes and `unit`, which may be unknown."""

    name: str
    joints: tuple[str, ...]
    positions: NDArray[np.float64]
    times_s: NDArray[np.float64]
    unit: str | None = None

    @property
    def missing(self) -> list[str]:
        """The joints that the file does not have."""
        return [joint for joint in JOINTS if joint not in self.joints]

    def sped_up(self, factor: float) -> "Recording":
        """The same frames, `factor` times as fast."""
        return replace(self, times_s=unwrapped(self.times_s) / factor)


@dataclass(frozen=True)
class Stretch:
    """Walking without a long gap or a jump, at 30 frames a second."""

    frames: NDArray[np.int_]
    times_s: NDArray[np.float64]
    poses: NDArray[np.float64]


@dataclass(frozen=True)
class Cleaned:
    """A recording's stretches, and the status of each of its frames."""

    stretches: list[Stretch]
    status: list[Status]
    faults: Faults
    leg_length: float


@dataclass(frozen=True)
class DistanceTable:
    """`metres[frame, 190]`, with NaN for a missing joint and for a frame that is left out."""

    metres: NDArray[np.floating]
    status: list[Status]
    faults: Faults
    unit: str


def joint_columns(source: str, present: Sequence[str], needed: Sequence[str]) -> list[int]:
    """Where each needed joint is among those present. One that is not there is named."""
    if missing := [joint for joint in needed if joint not in present]:
        raise InputError(
            f"{source} has no {', '.join(missing)}, which the model needs.",
            Remedy("name them in a table", "joint_map"),
            Remedy("make a model without them", "joints", "legs", command="skeleton train"),
        )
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
        stretches.append(Stretch(np.array(frames), np.array(times_s), np.array(poses)))
    legs = leg_lengths(positions[np.array(status) == "ok"], joints)
    return Cleaned(stretches, status, cleaner.faults, float(np.median(legs)) if samples else np.nan)


def clean_all_joints(recording: Recording) -> Cleaned:
    """As `clean`, for every joint of the file. Refuses a recording with no sound frame."""
    cleaned = clean(recording, recording.joints)
    if not cleaned.stretches:
        raise InputError(f"{recording.name} has no frame that holds a skeleton. {cleaned.faults}")
    return cleaned


def unit_of(source: str, leg_length: float, stated: str | None) -> str:
    """The stated unit if a leg can be that long in it, or else the metric unit that fits a leg."""
    low, high = _POSSIBLE_LEG_M if stated else _USUAL_LEG_M
    fitting = [unit for unit, size in METRES_PER_UNIT.items() if low < leg_length * size < high]
    for unit in [stated] if stated else ["m", "cm", "mm"]:
        if unit in fitting:
            return unit
    raise InputError(
        f"{source}: thigh and shank together measure {leg_length:.4g} "
        f"{stated + ', which no leg does' if stated else 'in a unit that it does not state'}.",
        Remedy("give the unit", "unit", " or ".join(fitting or METRES_PER_UNIT)),
    )


def distance_table(recording: Recording) -> DistanceTable:
    """The 190 distances of `joints.PAIR_NAMES` in every frame of the file."""
    cleaned = clean_all_joints(recording)
    unit = unit_of(recording.name, cleaned.leg_length, recording.unit)
    poses = np.full((len(recording.positions), len(JOINTS), 3), np.nan)
    poses[:, [JOINTS.index(joint) for joint in recording.joints]] = recording.positions
    poses[np.isin(cleaned.status, ["corrupt", "jump"])] = np.nan
    rows = [lengths(poses[:, [i]] - poses[:, i + 1 :]) for i in range(len(JOINTS))]
    metres = np.concatenate(rows, axis=1) * METRES_PER_UNIT[unit]
    return DistanceTable(metres, cleaned.status, cleaned.faults, unit)


def write_distances(recording: Recording, out: Path | str, *, force: bool = False) -> DistanceTable:
    """Write a CSV file of `frame` and the 190 distances in metres, and return the table."""
    table = distance_table(recording)
    rows = ([frame, *row.round(7).tolist()] for frame, row in enumerate(table.metres))
    write_table(Path(out), ["frame", *PAIR_NAMES], rows, force=force, private=True)
    return table
