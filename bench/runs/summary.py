"""A run in a few figures."""

import math
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Protocol

from gaitbench.analysis.moments.agreement import HEADLINE_NAMES, Agreement, agreement
from gaitbench.analysis.moments.table import MomentsTable, describe_statuses
from gaitbench.bench.runs.records import Effort, Event, Header
from gaitbench.bench.runs.verdict import RunVerdict, judge_run


class StoredRun(Protocol):
    """What a summary needs of a run."""

    path: Path
    header: Header

    @property
    def effort(self) -> Effort: ...

    def tables(self) -> tuple[MomentsTable, MomentsTable]: ...

    def events(self) -> list[Event]: ...


@dataclass(frozen=True)
class RunSummary:
    """A run's verdict, its errors against the digital moments, and what it cost."""

    run: Path
    frames: int
    """How many are stored."""
    source_frames: int
    complete: bool
    exposures: int
    """Of frames, set-ups, checks and retakes."""
    bench_seconds: float
    """The time that those took on the bench's clock; NaN for a run of version 1."""
    setup_seconds: float
    """The part of `bench_seconds` that went to set-ups."""
    simulated: bool
    method: str
    region: str
    statuses: dict[str, int]
    agreement: Agreement
    verdict: RunVerdict
    events: list[Event]
    calibration_exposures: int = 0
    """How many more exposures the capture that returned this spent on calibrating."""
    calibration_seconds: float = 0

    def __repr__(self) -> str:
        return (
            f"<RunSummary of {self.run.name}: {self.verdict.level}, "
            f"{self.frames} of {self.source_frames} frames>"
        )

    def _repr_html_(self) -> str:
        bench = ", on a simulated bench" if self.simulated else ""
        rows = {
            "Verdict": f"{self.verdict.level}: {self.verdict.text}",
            "Frames": describe_statuses(self.statuses),
            "Method": f"{self.method}, {self.exposures} exposures{bench}",
            **{
                HEADLINE_NAMES[
                    order
                ]: f"{result.describe()}; {result.within_two_sd:.0%} within 2 sd"
                for order, result in self.agreement.headlines.items()
                if math.isfinite(result.within_two_sd)
            },
        }
        cells = (f"<tr><th>{name}</th><td>{escape(text)}</td></tr>" for name, text in rows.items())
        return f"<table><caption>{escape(self.run.name)}</caption>{''.join(cells)}</table>"


def summarise(run: StoredRun) -> RunSummary:
    """Compare a run's optical moments with the digital ones, and judge it."""
    header, effort = run.header, run.effort
    optical, digital = run.tables()
    statuses, agreed = optical.status_counts, agreement(optical, digital)
    return RunSummary(
        run=run.path,
        frames=len(optical),
        source_frames=len(optical) if header.frames is None else header.frames,
        complete=len(optical) - statuses.get("unverified", 0) == header.frames,
        exposures=effort.exposures,
        bench_seconds=effort.bench_seconds,
        setup_seconds=effort.setup_seconds,
        simulated=header.simulated,
        method=header.method,
        region=header.region,
        statuses=statuses,
        agreement=agreed,
        verdict=judge_run(header, statuses, agreed),
        events=run.events(),
    )
