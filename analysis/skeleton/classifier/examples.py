"""Labelled skeleton recordings, from a manifest."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.classifier.decision import NORMAL
from gaitbench.analysis.skeleton.classifier.training import Example
from gaitbench.analysis.skeleton.readers.files import read_recording


def read_examples(
    manifest: Path | str,
    *,
    joint_map: Path | str | None = None,
    fps: float | None = None,
    unit: str | None = None,
    scale_m: float | None = None,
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
        recording = read_recording(
            entry.path, joint_map=joint_map, fps=entry.fps or fps, unit=unit, scale_m=scale_m
        )
        label = spellings.setdefault(entry.label.casefold(), entry.label)
        examples.append(Example(recording, entry.subject, label, walk, Path(manifest).name))
        if progress:
            progress("Reading the recordings", len(examples), len(entries))
    return examples


def _walks(entries: Sequence[ManifestEntry]) -> list[str]:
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
