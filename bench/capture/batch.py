"""A batch of walks: a run each, and a manifest of the runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy, remedies_of, with_remedies
from gaitbench.analysis.files.manifest import ManifestEntry
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Control, Listener
from gaitbench.bench.capture.forced_batch import noting_replacements
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.planning import plan_batch
from gaitbench.bench.capture.queue import QueuedWalk, WalkReader
from gaitbench.bench.capture.runner import QueuePass, capture_queued
from gaitbench.bench.capture.walk import CaptureSession
from gaitbench.bench.runs.listing import MANIFEST_NAME
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import RunSummary
from gaitbench.bench.runs.verdict import BadRun
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.rig import Rig


@dataclass(frozen=True)
class WalkOutcome:
    """What became of one walk. It has a `summary` if its run is complete."""

    source: str
    run: Path | None
    summary: RunSummary | None
    problem: str | None
    """Why it needs attention, if it does."""
    remedies: tuple[Remedy, ...] = ()


@dataclass(frozen=True)
class Batch:
    walks: list[WalkOutcome]
    manifest: Path | None
    """Lists the complete runs in the folder; None if there is none."""
    failure: str | None
    """Why the bench stopped, if it did."""

    def __repr__(self) -> str:
        troubled = sum(walk.problem is not None for walk in self.walks)
        return f"<Batch of {len(self.walks)} walks: {troubled} need attention>"

    def error(self) -> Exception | None:
        """The gravest thing that went wrong: the bench, a bad run, or a source."""
        of_all, resume = (
            f"of {len(self.walks)}",
            Remedy("carry on after the repair", "resume", True),
        )
        if self.failure:
            return with_remedies(BenchError(self.failure), resume)
        done = [walk.summary for walk in self.walks if walk.summary]
        if bad := [summary for summary in done if summary.verdict.level == "bad"]:
            return BadRun(f"{len(bad)} {of_all} runs are bad. The first is {bad[0].run}.")
        if refused := [walk for walk in self.walks if not walk.summary]:
            cause = f"{len(refused)} {of_all} walks could not be captured. The first: "
            return InputError(f"{cause}{refused[0].problem}", *refused[0].remedies, resume)
        return None


def capture_batch(
    entries: Sequence[ManifestEntry] | Path | str,
    out: Path | str,
    rig: Rig,
    profile: Profile,
    *,
    method: str | None = None,
    region: BodyPart | None = None,
    repeats: int | None = None,
    rate: float | None = None,
    clean: bool | None = None,
    fps: float | None = None,
    notes: str = "",
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    listener: Listener | None = None,
    control: Control | None = None,
) -> Batch:
    """Capture each walk of a manifest, a video, a folder or a list, into a folder of runs.

    A bad source is passed over, and a failed bench ends the batch; the result tells of both.
    `fps` serves the entries that state none. The other options are those of `capture`.
    """
    choices, reader = Choices(method, region, repeats, rate, clean), WalkReader(progress)
    if isinstance(entries, Path | str):
        walks = reader.list_path(Path(entries), fps)
    else:
        walks = reader.list_entries(entries, fps)
    for walk in walks:
        walk.fill_in(Labels(notes=notes), fps)
    plan_batch(walks, Path(out), choices, resume=resume, force=force)
    session = CaptureSession(rig, profile, progress, listener or Listener(), control or Control())
    return work_through(walks, Path(out), session, reader)


def work_through(
    walks: list[QueuedWalk], out: Path, session: CaptureSession, reader: WalkReader
) -> Batch:
    """Capture a batch that `plan_batch` has planned."""
    progress, failure = session.progress, None
    numbers = {id(walk): number for number, walk in enumerate(walks, 1)}
    summaries: dict[int, RunSummary] = {}
    queue = QueuePass([walk for walk in walks if walk.state != "refused"])
    with noting_replacements(out, walks):
        while walk := queue.take_next():
            session.progress = _prefixed(progress, f"[{numbers[id(walk)]}/{len(walks)}] ")
            try:
                summaries[id(walk)] = summary = capture_queued(walk, out, session, reader)
                walk.finish(summary)
            except (InputError, BadRun) as refusal:
                queue.end_early(walk, "refused", str(refusal), remedies_of(refusal))
            except BenchError as error:
                queue.end_early(walk, "failed", failure := str(error), remedies_of(error))
    for walk in queue.waiting():
        walk.enter("waiting", "Not started.")
    outcomes = [_outcome(walk, summaries.get(id(walk))) for walk in walks]
    manifest = out / MANIFEST_NAME
    return Batch(outcomes, manifest if manifest.exists() else None, failure)


def _outcome(walk: QueuedWalk, summary: RunSummary | None) -> WalkOutcome:
    run = walk.run if walk.run and walk.run.exists() else None
    problem = None if walk.state == "good" else walk.remark
    return WalkOutcome(str(walk.path), run, summary, problem, walk.remedies)


def _prefixed(progress: Progress | None, prefix: str) -> Progress | None:
    if progress is None:
        return None
    return lambda what, done, total: progress(prefix + what, done, total)
