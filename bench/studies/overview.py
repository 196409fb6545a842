"""A study in a line for each run: whether it is intact, its verdict, errors and cadence."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import require_one_spelling
from gaitbench.analysis.gait.cycle import NoCycle, find_cycle
from gaitbench.analysis.gait.history import History, crossings_in
from gaitbench.analysis.progress import Progress
from gaitbench.bench.runs.info import notes_on_files
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import summarise
from gaitbench.bench.runs.verdict import RunVerdict
from gaitbench.bench.studies.study import Member, PassedOver, open_study, passed_over_error
from gaitbench.calibration.logbook import LogEntry

TWINS_NAMED = 4


@dataclass(frozen=True, slots=True)
class RunOverview:
    """One intact run of a study."""

    run: str
    """Its path from the study's folder."""
    path: Path
    labels: Labels
    taken_at: datetime
    frames: int
    complete: bool
    simulated: bool
    method: str
    region: str
    calibrations: tuple[str, ...]
    verdict: RunVerdict
    errors: dict[str, float]
    """Of each order and of `hu5`, against the digital values; NaN where there is none."""
    cadence_per_min: float
    """NaN if the run is bad, has no frame rate, or is not one crossing with regular steps."""
    fingerprint: str = field(repr=False)
    notes: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class StudyOverview:
    """What a study holds. Every run in `runs` has been read whole, and is intact."""

    path: Path
    runs: list[RunOverview]
    passed_over: list[PassedOver]
    notes: list[str]
    """What looks like a mistake in labelling or in handling the files."""
    calibrations: dict[str, list[LogEntry]]
    """The calibrations that the runs carry, by the serial numbers of their bench."""

    def __repr__(self) -> str:
        return f"<StudyOverview of {self.path}: {self.tally}>"

    @property
    def verdicts(self) -> dict[str, int]:
        """How many runs have each verdict."""
        return dict(Counter(run.verdict.level for run in self.runs))

    @property
    def tally(self) -> str:
        """Such as "12 runs: 11 good, 1 doubtful"."""
        counts = self.verdicts
        parts = (
            f"{counts[level]} {level}" for level in ("good", "doubtful", "bad") if level in counts
        )
        return f"{len(self.runs)} run{'s' * (len(self.runs) != 1)}: {', '.join(parts) or 'none'}"

    def error(self) -> InputError | None:
        """The error that names the files which were passed over, if there are any."""
        return passed_over_error(self.passed_over)


def inspect_study(study: Path | str, *, progress: Progress | None = None) -> StudyOverview:
    """Verify every run in a folder or a manifest, and give each one's verdict, errors and cadence.

    A file that is damaged, foreign or missing does not raise: it is listed in `passed_over`.
    """
    opened = open_study(study)
    benches: dict[str, list[LogEntry]] = defaultdict(list)
    seen: set[str] = set()

    def read(member: Member, run: Run) -> RunOverview:
        overview = _overview(member, run)
        for calibration in (run.calibration(id) for id in overview.calibrations if id not in seen):
            seen.add(calibration.id)
            serials = ", ".join(dict.fromkeys(calibration.serials.values()))
            benches[serials].append(LogEntry.of_calibration(calibration, None))
        return overview

    runs = list(opened.each(read, progress))
    notes = [f"{run.run}: {note}" for run in runs for note in run.notes]
    return StudyOverview(
        opened.path, runs, opened.passed_over, [*notes, *_slips(runs)], {**benches}
    )


def _overview(member: Member, run: Run) -> RunOverview:
    summary, header = summarise(run), run.header
    is_walk = summary.verdict.level != "bad" and not header.placement
    crossings = crossings_in(run.optical(), member.name, header.region) if is_walk else []
    several = f"It holds {len(crossings)} crossings. Its own report gives the cadence of each."
    corrected = (
        f"Its {name} is {text!r} in the manifest, which is used, and {own!r} in the run itself."
        for name, text in member.listed_as.items()
        if (own := getattr(header.labels, name)) and own.casefold() != text.casefold()
    )
    return RunOverview(
        run=member.name,
        path=member.path,
        labels=member.labels(run),
        taken_at=header.created_at,
        frames=summary.frames,
        complete=summary.complete,
        simulated=summary.simulated,
        method=summary.method,
        region=summary.region,
        calibrations=tuple(dict.fromkeys(run.setups().values())),
        verdict=summary.verdict,
        errors={name: result.error for name, result in summary.agreement.headlines.items()},
        cadence_per_min=_cadence(crossings),
        fingerprint=header.fingerprint,
        notes=(*corrected, *[several] * (len(crossings) > 1), *notes_on_files(run)),
    )


def _cadence(crossings: list[History]) -> float:
    """Several crossings may be of several people, and so have no one cadence."""
    with suppress(NoCycle):
        if len(crossings) == 1 and crossings[0].fps:
            return find_cycle(crossings[0]).cadence_per_min or math.nan
    return math.nan


def _slips(runs: list[RunOverview]) -> Iterator[str]:
    by_frames = defaultdict(list)
    for run in (run for run in runs if run.fingerprint and run.labels.subject):
        by_frames[run.fingerprint].append(run)
    for twins in by_frames.values():
        if len(named := {run.labels.subject: run.run for run in twins}) > 1:
            listed = [f"{run} ({subject})" for subject, run in named.items()]
            more = ", and more" * (len(listed) > TWINS_NAMED)
            yield f"One walk is under several subjects: {', '.join(listed[:TWINS_NAMED])}{more}."
    for column in ("subject", "view", "condition"):
        try:
            require_one_spelling("The runs have", column, (getattr(r.labels, column) for r in runs))
        except InputError as slip:
            yield str(slip)
