"""Working through a queue of walks: a run each, and a manifest of the runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy, remedies_of, with_remedies
from gaitbench.analysis.files.manifest import ManifestEntry
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Control, Listener
from gaitbench.bench.capture.folder import MANIFEST_NAME, assign_runs, free_run_path, list_runs
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.queue import QueuedWalk, WalkReader
from gaitbench.bench.capture.walk import CaptureSession
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.replacement import mark_for_replacement, replacement_of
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
        of_all, resume = f"of {len(self.walks)}", Remedy("carry on once mended", "resume", True)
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
    fps: float | None = None,
    notes: str = "",
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    listener: Listener | None = None,
    control: Control | None = None,
) -> Batch:
    """Capture the walks of some entries, a manifest, a video or a folder into the folder `out`.

    A bad source is passed over, and a failed bench ends the batch; the result tells of both.
    `fps` serves the entries that state none. The other options are those of `capture`.
    """
    choices, reader = Choices(method, region, repeats, rate), WalkReader(progress)
    if isinstance(entries, Path | str):
        walks = reader.list_path(Path(entries), fps)
    else:
        walks = reader.list_entries(entries, fps)
    for walk in walks:
        walk.choices = choices
        walk.fill_in(Labels(notes=notes), fps)
    plan_batch(walks, Path(out), reader, resume=resume, force=force)
    session = CaptureSession(rig, profile, progress, listener or Listener(), control or Control())
    return work_through(walks, Path(out), session, reader, force=force and not resume)


def plan_batch(
    walks: list[QueuedWalk], out: Path, reader: WalkReader, *, resume: bool, force: bool
) -> None:
    """Give each walk its run, or refuse the batch before the bench is touched."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Several walks need a folder to hold their runs.")
    assign_runs(out, walks, lambda walk: reader.open_recorded(walk).fingerprint)
    begun = [walk.run for walk in walks if walk.run and walk.run.exists()]
    if resume and force and not any(replacement_of(run).exists() for run in begun):
        raise InputError("A batch is either resumed or replaced by force. Choose one.")
    if begun and not (resume or force):
        raise InputError(
            f"{out} already holds runs of these walks, such as {begun[0].name}. "
            "Choose another folder.",
            Remedy("carry them on", "resume", True),
            Remedy("replace them", "force", True),
        )
    list_runs(out)


def work_through(
    walks: list[QueuedWalk], out: Path, session: CaptureSession, reader: WalkReader, *, force: bool
) -> Batch:
    """Capture a planned batch. Without `force`, a run that exists is carried on."""
    for walk in walks if force else ():
        if walk.run and walk.run.exists():
            mark_for_replacement(walk.run)
    progress, outcomes, failure = session.progress, [], None
    for number, walk in enumerate(walks, 1):
        session.progress, summary = _prefixed(progress, f"[{number}/{len(walks)}] "), None
        try:
            if failure:
                walk.enter("waiting", "Not started.")
            elif walk.state != "refused":
                walk.finish(summary := capture_queued(walk, out, session, reader, force=force))
        except InputError as refusal:
            walk.enter("refused", str(refusal), remedies_of(refusal))
        except BenchError as error:
            walk.enter("failed", failure := str(error), remedies_of(error))
        outcomes.append(_outcome(walk, summary))
    manifest = out / MANIFEST_NAME
    return Batch(outcomes, manifest if manifest.exists() else None, failure)


def capture_queued(
    walk: QueuedWalk,
    folder: Path,
    session: CaptureSession,
    reader: WalkReader,
    *,
    force: bool = False,
) -> RunSummary:
    """Capture a walk, or the rest of it, with the computer kept awake, and list its run."""
    from wakepy import keep

    out, source = walk.run or free_run_path(folder, walk), reader.open(walk)
    with keep.running(on_fail="pass" if session.rig.simulated else "warn"):
        summary = session.capture(
            source, out, walk.choices, walk.run_labels, resume=not force, force=force
        )
    if out.parent == folder:
        try:
            list_runs(folder, out)
        except InputError as refusal:
            raise InputError(f"{out} is complete, but could not be listed: {refusal}") from refusal
    return summary


def _outcome(walk: QueuedWalk, summary: RunSummary | None) -> WalkOutcome:
    run = walk.run if walk.run and walk.run.exists() else None
    problem = None if walk.state == "good" else walk.remark
    return WalkOutcome(str(walk.path), run, summary, problem, walk.remedies)


def _prefixed(progress: Progress | None, prefix: str) -> Progress | None:
    if progress is None:
        return None
    return lambda what, done, total: progress(prefix + what, done, total)
