"""Measuring many walks unattended: a run each, and a manifest of the runs."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest, write_manifest
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walks
from gaitbench.bench.capture.control import Control, Listener
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import RunSummary
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.rig import Rig

MANIFEST_NAME = "manifest.csv"
MAX_NAME_CHARACTERS = 60


@dataclass(frozen=True)
class WalkOutcome:
    """What became of one walk. It has a `summary` if its run is complete."""

    source: str
    run: Path | None
    summary: RunSummary | None
    problem: str | None
    """Why it needs attention, if it does."""


@dataclass(frozen=True)
class Batch:
    walks: list[WalkOutcome]
    manifest: Path | None
    """Lists the complete runs; None if there is none."""
    failure: str | None
    """Why the bench stopped, if it did."""


def capture_batch(
    entries: Sequence[ManifestEntry],
    out: Path | str,
    rig: Rig,
    profile: Profile,
    *,
    method: str | None = None,
    region: BodyPart | None = None,
    repeats: int | None = None,
    fps: float | None = None,
    notes: str = "",
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    listener: Listener | None = None,
    control: Control | None = None,
    open_entry: Callable[[Path, float | None, Progress | None], list[Source]] = open_walks,
) -> Batch:
    """Capture each entry's walks into the folder `out`, keeping the computer awake.

    A bad source is passed over, and a failed bench ends the batch; the result tells of both.
    `fps` serves the entries that state none. The other options are those of `capture`.
    """
    from wakepy import keep

    out, names = Path(out), _run_names(entries)
    manifest = out / MANIFEST_NAME
    _require_usable_folder(out, names, resume=resume, force=force)
    measure = partial(
        capture,
        rig=rig,
        profile=profile,
        method=method,
        region=region,
        repeats=repeats,
        resume=resume,
        force=force,
        listener=listener,
        control=control,
    )
    walks: list[WalkOutcome] = []
    listed: list[ManifestEntry] = []
    failure = None
    with sole_writer(manifest), keep.running(on_fail="pass" if rig.simulated else "warn"):
        try:
            for number, (entry, name) in enumerate(zip(entries, names, strict=True), 1):
                if failure:
                    walks.append(WalkOutcome(str(entry.path), None, None, "Not started."))
                    continue
                numbered = _prefixed(progress, f"[{number}/{len(entries)}] ")
                try:
                    sources = open_entry(entry.path, entry.fps or fps, numbered)
                except (InputError, OSError) as refusal:
                    walks.append(WalkOutcome(str(entry.path), None, None, str(refusal)))
                    continue
                labels = Labels(
                    subject=entry.subject, view=entry.view, condition=entry.condition, notes=notes
                )
                for source, run in zip(
                    sources, _runs(entry, out / name, len(sources)), strict=True
                ):
                    summary, problem = None, "Not started."
                    try:
                        if not failure:
                            summary = measure(source, run.path, labels=labels, progress=numbered)
                            listed.append(replace(run, fps=source.fps))
                    except InputError as refusal:
                        problem = str(refusal)
                    except BenchError as error:
                        problem = failure = str(error)
                    walks.append(_outcome(source, run.path, summary, problem))
        finally:
            if listed:
                write_manifest(listed, manifest, force=True)
    return Batch(walks, manifest if listed else None, failure)


def _outcome(source: Source, run: Path, summary: RunSummary | None, problem: str) -> WalkOutcome:
    if summary is None:
        return WalkOutcome(source.name, run if run.exists() else None, None, problem)
    doubts = None if summary.verdict.level == "good" else summary.verdict.text
    return WalkOutcome(source.name, run, summary, doubts)


def _prefixed(progress: Progress | None, prefix: str) -> Progress | None:
    if progress is None:
        return None
    return lambda what, done, total: progress(prefix + what, done, total)


def _runs(entry: ManifestEntry, stem: Path, count: int) -> Iterator[ManifestEntry]:
    """The manifest's rows for an entry's runs. A video's crossings are numbered."""
    if count == 1:
        yield replace(entry, path=stem.with_name(f"{stem.name}.run"))
        return
    for crossing in range(1, count + 1):
        walk = f"{entry.walk or entry.path.stem}.{crossing}"
        yield replace(entry, path=stem.with_name(f"{stem.name}.{crossing}.run"), walk=walk)


def _run_names(entries: Iterable[ManifestEntry]) -> list[str]:
    """Names that are safe on any system, and that survive the mending of other rows."""
    names, taken = [], set()
    for entry in entries:
        walk = (entry.view, entry.condition, entry.walk) if entry.walk else (entry.path.stem,)
        words = "_".join(dict.fromkeys(filter(None, (entry.subject, *walk))))
        name = plain = re.sub(r"[^\w-]+", "-", words).strip("-")[:MAX_NAME_CHARACTERS] or "walk"
        copy = 1
        while name.casefold() in taken:
            copy += 1
            name = f"{plain}-{copy}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _require_usable_folder(out: Path, names: list[str], *, resume: bool, force: bool) -> None:
    manifest = out / MANIFEST_NAME
    if resume and force:
        raise InputError("A batch is either resumed or replaced by force. Choose one.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Several walks need a folder to hold their runs.")
    if manifest.exists():
        rows = read_manifest(manifest, must_exist=False)
        if any(row.path.suffix != ".run" for row in rows):
            raise InputError(
                f"{manifest} lists sources, and the list of runs would replace it. "
                "Choose another folder."
            )
    begun = manifest.exists() or {run.name.split(".")[0] for run in out.glob("*.run")} & {*names}
    if begun and not (resume or force):
        raise InputError(
            f"{out} already holds runs. Choose another folder.",
            Remedy("carry them on", "resume", True),
            Remedy("replace them", "force", True),
        )
