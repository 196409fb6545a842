"""Work on studies and logbooks. Each job runs in a `FileWorker` process."""

from dataclasses import dataclass
from pathlib import Path

from gaitbench.bench import api
from gaitbench.bench.api.calibration import LogEntry, read_entries
from gaitbench.bench.api.studies import StudyOverview


@dataclass(frozen=True)
class Logbook:
    entries: list[LogEntry]
    signals: list[str]
    charts_png: bytes


def logbook(calibrations: Path) -> Logbook:
    entries = read_entries(calibrations)
    return Logbook(entries, api.calibration.signals(entries), api.calibration.charts_png(entries))


def export_logbook(entries: list[LogEntry], out: Path, force: bool) -> Path:
    write = api.write_logbook_report if out.suffix.lower() == ".html" else api.export_logbook
    write(entries, out, force=force)
    return out


def overview(study: Path) -> StudyOverview:
    return api.inspect_study(study)


def relabel(study: Path, runs: list[Path], labels: dict[str, str]) -> StudyOverview:
    api.label(runs, **labels)
    return overview(study)


def export(study: Path, out: Path, force: bool) -> Path:
    """Write a study's report or its table, as the name of `out` asks."""
    write = api.write_study_report if out.suffix.lower() == ".html" else api.export_study
    if error := write(study, out, force=force).error():
        raise api.InputError(f"Wrote {out}, but not from every file. {error}")
    return out
