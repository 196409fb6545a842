"""What a run file holds, and whether it is intact."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gaitbench.bench.runs.integrity import find_damage
from gaitbench.bench.runs.lock import is_being_written
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.records import Header
from gaitbench.bench.runs.storage import DamagedRun, log_of
from gaitbench.bench.runs.summary import RunSummary, summarise


@dataclass(frozen=True)
class RunInfo:
    header: Header
    frames: int | None
    """How many are stored; None if damage hides even that."""
    damage: str | None
    summary: RunSummary | None
    """None if the run is damaged."""
    calibrations: list[str]
    being_written: bool
    log: Path | None
    """The file that holds the newest frames of a run which is not closed."""

    @property
    def intact(self) -> bool:
        return self.damage is None

    @property
    def complete(self) -> bool:
        return self.summary is not None and self.summary.complete


def inspect_run(run: Run) -> RunInfo:
    """Read the whole run, and say what it holds. Damage is reported, not raised."""
    writing, damage = is_being_written(run.path), find_damage(run)
    if damage is None:
        summary = summarise(run)
        calibrations = list(dict.fromkeys(run.setups().values()))
        log = None if run.closed else log_of(run.path)
        return RunInfo(run.header, summary.frames, None, summary, calibrations, writing, log)
    frames = None
    with suppress(DamagedRun):
        frames = run.stored_frames
    return RunInfo(run.header, frames, damage, None, [], writing, None)
