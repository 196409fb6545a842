"""Skeleton recordings from a manifest or the synthetic walker, and their outputs."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.joints import JOINTS, PAIR_NAMES
from gaitbench.analysis.skeleton.model import NORMAL, Model, write_model
from gaitbench.analysis.skeleton.readers import read_recording
from gaitbench.analysis.skeleton.recording import DistanceTable, Recording, distance_table
from gaitbench.analysis.skeleton.training import Example
from gaitbench.analysis.tables import write_table
from gaitbench.bench.runs.output import writing
from gaitbench.bench.walks.manifest import Entry, read_manifest
from gaitbench.sim.skeleton_walker import GAITS, Gait, synthetic_skeleton


def read_examples(
    manifest: Path | str,
    *,
    joint_map: Path | None = None,
    fps: float | None = None,
    unit: str | None = None,
    progress: Progress | None = None,
) -> list[Example]:
    """Read every recording of a manifest that has labels. Their case does not matter."""
    entries = read_manifest(Path(manifest))
    if unlabelled := [entry.path.name for entry in entries if not entry.label]:
        raise InputError(
            f"{manifest} gives no `label` for {unlabelled[0]} ({len(unlabelled)} recordings in "
            "all). Label each `normal`, or with the name of its gait."
        )
    spellings = {NORMAL: NORMAL}
    examples = []
    for entry, walk in zip(entries, _walks(entries), strict=True):
        recording = read_recording(entry.path, joint_map=joint_map, fps=entry.fps or fps, unit=unit)
        label = spellings.setdefault(entry.label.casefold(), entry.label)
        examples.append(Example(recording, entry.subject, label, walk))
        if progress:
            progress("Reading the recordings", len(examples), len(entries))
    return examples


def synthetic_recording(gait: Gait = "normal", seed: int = 0, *, take: int = 0) -> Recording:
    """Four seconds of the synthetic walker. `seed` is the person."""
    times_s, positions = synthetic_skeleton(gait, seed, take=take)
    return Recording(
        f"synthetic {gait} walk {take} of person {seed}", JOINTS, positions, times_s, "m"
    )


def synthetic_examples(subjects: int = 3, walks: int = 1) -> list[Example]:
    """Walks of each synthetic gait by the persons 0, 1, and so on."""
    return [
        Example(synthetic_recording(gait, seed, take=take), str(seed), gait, str(take))
        for seed in range(subjects)
        for gait in GAITS
        for take in range(walks)
    ]


def save_model(model: Model, out: Path | str, *, force: bool = False) -> None:
    """Write a model, whole or not at all."""
    with writing(Path(out), force=force) as scratch:
        write_model(model, scratch)


def write_distances(recording: Recording, out: Path | str, *, force: bool = False) -> DistanceTable:
    """Write a CSV file of `frame` and the 190 distances in metres, and return the table."""
    table = distance_table(recording)
    rows = ([frame, *row.round(7).tolist()] for frame, row in enumerate(table.metres))
    with writing(Path(out), force=force) as scratch:
        write_table(scratch, ["frame", *PAIR_NAMES], rows)
    return table


def _walks(entries: Sequence[Entry]) -> list[str]:
    """Each entry's walk: as stated, or else its folder, unless one folder holds them all.

    Several sensors' files of one walk usually share a folder, and must never be split.
    """
    folders = defaultdict(set)
    for entry in entries:
        folders[entry.subject, entry.label].add(entry.path.parent)
    return [
        e.walk or str(e.path.parent if len(folders[e.subject, e.label]) > 1 else e.path)
        for e in entries
    ]
