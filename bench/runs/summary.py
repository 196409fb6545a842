"""A run in a few figures, and a verdict on it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gaitbench.analysis.errors import Remedy
from gaitbench.analysis.moments.agreement import Agreement, agreement
from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.records import Event, Header

EXPECTED_ERRORS = {"area": 0.02, "order2": 0.02, "order3": 0.10}
"""What a well-kept bench stays within. The lower body alone is allowed twice as much."""
FAR_OFF = 3
"""This many times the expected error makes a run bad, not only doubtful."""


@dataclass(frozen=True)
class RunVerdict:
    level: Literal["good", "doubtful", "bad"]
    text: str
    remedies: tuple[Remedy, ...] = ()


@dataclass(frozen=True)
class RunSummary:
    run: Path
    frames: int
    """How many are stored."""
    source_frames: int
    complete: bool
    exposures: int
    """Of frames, set-ups, checks and retakes."""
    simulated: bool
    method: str
    region: str
    statuses: dict[str, int]
    agreement: Agreement
    verdict: RunVerdict
    events: list[Event]
    calibration_exposures: int = 0
    """How many more the capture that returned this spent on calibrating."""


def summarise(run: Run) -> RunSummary:
    header = run.header
    optical, digital = run.tables()
    statuses, agreed = optical.status_counts, agreement(optical, digital)
    done = len(optical) - statuses.get("unverified", 0)
    return RunSummary(
        run=run.path,
        frames=len(optical),
        source_frames=header.frames,
        complete=done == header.frames,
        exposures=run.exposure_count,
        simulated=header.simulated,
        method=header.method,
        region=header.region,
        statuses=statuses,
        agreement=agreed,
        verdict=_verdict(header, done, statuses, agreed),
        events=run.events(),
    )


def _verdict(header: Header, done: int, statuses: dict[str, int], agreed: Agreement) -> RunVerdict:
    if done < header.frames:
        return RunVerdict(
            "bad",
            f"Incomplete: {done} of {header.frames} frames are verified.",
            (Remedy("measure the rest", "resume", True, command="capture"),),
        )
    lost = [f"{statuses[name]} {name}" for name in ("saturated", "unreadable") if name in statuses]
    losses = f" Frames without values: {', '.join(lost)}." if lost else ""
    if agreed.frames == 0:
        return RunVerdict("bad", "No frame has a body that could be measured." + losses)
    allowance = 2 if header.region == "lower" else 1
    excess = {
        order: result.error / (allowance * EXPECTED_ERRORS[order])
        for order, result in agreed.orders.items()
        if math.isfinite(result.error)
    }
    over = [
        f"{ORDER_NAMES[order].lower()} by {agreed.orders[order].error:.1%} "
        f"(up to {allowance * EXPECTED_ERRORS[order]:.0%} is usual)"
        for order, ratio in excess.items()
        if ratio > 1
    ]
    if not over:
        text = "Complete. The optical moments agree with the digital ones." + losses
        return RunVerdict("doubtful" if lost else "good", text)
    return RunVerdict(
        "bad" if max(excess.values()) > FAR_OFF else "doubtful",
        f"The optical moments differ from the digital ones: {', '.join(over)}.{losses}",
        (
            Remedy("test the bench", command="check"),
            Remedy("lessen the noise", "repeats", command="capture"),
        ),
    )
