"""What a run file holds, and whether it is intact."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gaitbench.bench.runs.integrity import find_damage
from gaitbench.bench.runs.lock import is_being_written
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.records import Header
from gaitbench.bench.runs.replacement import is_being_replaced, replacement_of
from gaitbench.bench.runs.storage import DamagedRun
from gaitbench.bench.runs.summary import RunSummary, summarise
from gaitbench.bench.runs.write_ahead import has_foreign_log, log_of


@dataclass(frozen=True, repr=False)
class RunInfo:
    header: Header
    frames: int | None
    """How many are stored; None if damage hides even that."""
    damage: str | None
    summary: RunSummary | None
    """None if the run is damaged."""
    calibrations: list[str]
    being_written: bool
    notes: list[str]
    """What to know of the files beside it."""

    def __repr__(self) -> str:
        return f"<RunInfo: {self.header.of_all(self.frames)}, {self.damage or 'intact'}>"

    @property
    def intact(self) -> bool:
        return self.damage is None

    @property
    def complete(self) -> bool:
        return self.summary is not None and self.summary.complete


def inspect_run(run: Run) -> RunInfo:
    """Verify a whole run, and say what it holds. Damage is reported, not raised."""
    writing, damage = is_being_written(run.path), find_damage(run)
    if damage is None:
        summary = summarise(run)
        calibrations = list(dict.fromkeys(run.setups().values()))
        notes = list(notes_on_files(run))
        return RunInfo(run.header, summary.frames, None, summary, calibrations, writing, notes)
    frames = None
    with suppress(DamagedRun):
        frames = run.stored_frames
    return RunInfo(run.header, frames, damage, None, [], writing, [])


def notes_on_files(run: Run) -> Iterator[str]:
    """Say what the files beside a run mean for whoever reads or copies it."""
    log, replacement = log_of(run.path).name, replacement_of(run.path)
    if is_being_written(run.path):
        yield "Another program is writing this run."
    elif not run.closed:
        yield f"The capture did not close this run. Keep {log} beside it until resumed."
    elif has_foreign_log(run.path):
        yield f"{log} is left from another capture, and was not read. Delete it."
    if is_being_replaced(run.path):
        yield f"{replacement.name} is to replace it. Resume that capture, or delete that file."
