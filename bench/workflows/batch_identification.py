"""Identifying the walker in each row of a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest
from gaitbench.analysis.gait.history import History, TooShort
from gaitbench.analysis.gait.model import GaitModel, Identification, SeveralPeople, identify
from gaitbench.analysis.progress import Progress
from gaitbench.bench.workflows.histories import read_rows


@dataclass(frozen=True)
class RowAnswer:
    """Who walks in one row of a manifest."""

    entry: ManifestEntry
    crossings: Sequence[History]
    found: Identification | None
    reason: str = ""  # Why nothing was found.

    @property
    def subject(self) -> str | None:
        return self.found.subject if self.found else None


def identify_rows(
    model: GaitModel,
    manifest: Path | str,
    *,
    fps: float | None = None,
    view: str | None = None,
    progress: Progress | None = None,
) -> list[RowAnswer]:
    """Identify the walker in each row of a manifest, whatever subject and role the row states.

    A row's view is used if the model has it.
    """
    entries = read_manifest(manifest, needs_subjects=False)
    rows = read_rows(entries, fps, model.method.region, progress, higher=model.method.needs_higher)
    answers = []
    for entry, crossings in zip(entries, rows, strict=True):
        seen_in = entry.view if view is None and entry.view in model.thresholds else view
        try:
            answers.append(RowAnswer(entry, crossings, identify(model, crossings, seen_in)))
        except (TooShort, SeveralPeople) as reason:
            answers.append(RowAnswer(entry, crossings, None, str(reason)))
    return answers
