"""The walks that wait to be captured, from the command line or in the console."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from gaitbench.analysis.errors import InputError, Remedy, remedies_of
from gaitbench.analysis.files.manifest import (
    COLUMNS,
    ManifestEntry,
    ManifestSheet,
    is_manifest,
    read_manifest,
)
from gaitbench.analysis.masks.sources import Source, source_from_masks, walks_in
from gaitbench.analysis.masks.walks import subject_name
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walks
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.live import LiveSource, open_live
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.replacement import replaced_by
from gaitbench.bench.runs.summary import RunSummary
from gaitbench.bench.runs.verdict import VerdictLevel
from gaitbench.sim.walker import synthetic_walk

SYNTHETIC = "synthetic walker"

WalkState = Literal["waiting", "measuring", "stopped", "failed", "refused"] | VerdictLevel
"""`failed` is the bench's fault, and `refused` the source's. A complete run has its verdict."""


class QueuedWalk(BaseModel):
    """A walk, what is known of it, and how far its capture has got."""

    path: Path | None
    """None stands for the synthetic walker."""
    crossing: int | None = None
    """In footage, the video's frame at which the walk starts."""
    number: int | None = None
    """Which of several crossings it is, from 1."""
    live: bool = False
    """Whether to measure it as it arrives. Its `path` may then be a webcam's number."""
    frames: int = 0
    fps: float | None = None
    labels: Labels = Labels()
    choices: Choices = Choices()
    run: Path | None = None
    done: int = 0
    state: WalkState = "waiting"
    remark: str = ""
    remedies: tuple[Remedy, ...] = ()
    fingerprint: str = Field(default="", exclude=True)
    """Of its frames when it was listed; empty if they could not be read."""
    stated: frozenset[str] = Field(default=frozenset(), exclude=True)
    """The labels for which its manifest has a column, so that an empty one means none."""
    force: bool = Field(default=False, exclude=True)
    """Whether its run is to be replaced, rather than carried on."""

    @property
    def name(self) -> str:
        name = self.path.name if self.path else SYNTHETIC
        if self.live:
            return f"{name if self.path else 'stream'}, live"
        return f"{name}, crossing {self.number}" if self.number else name

    @property
    def stem(self) -> str:
        stem = self.path.stem if self.path else SYNTHETIC
        return f"live-{stem}" if self.live else stem

    @property
    def due(self) -> bool:
        return self.state in ("waiting", "stopped", "failed", "refused")

    @property
    def run_labels(self) -> Labels:
        """Each of several crossings is a walk of its own."""
        if not self.number:
            return self.labels
        walk = f"{self.labels.walk or self.stem}.{self.number}"
        return self.labels.model_copy(update={"walk": walk})

    @property
    def stated_labels(self) -> dict[str, str]:
        """The labels that its run must have. Of the others, nothing is said."""
        return {name: text for name, text in self.run_labels if text or name in self.stated}

    def fill_in(self, labels: Labels, fps: float | None) -> None:
        """Take these labels and this frame rate wherever the walk has none."""
        self.labels = labels.model_copy(update=self.labels.model_dump(exclude_defaults=True))
        self.fps = fps if self.fps is None else self.fps

    def enter(self, state: WalkState, remark: str = "", remedies: Iterable[Remedy] = ()) -> None:
        self.state, self.remark, self.remedies = state, remark, tuple(remedies)

    def finish(self, summary: RunSummary) -> None:
        self.run, self.done, self.frames = summary.run, summary.frames, summary.frames
        self.enter(summary.verdict.level, summary.verdict.text, summary.verdict.remedies)


class WalkReader:
    """Lists and opens walks. It keeps the last footage, since finding its crossings is slow."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress
        self._footage: dict[tuple[Path, int], list[Source]] = {}
        self._searched_at: float | None = None

    def list_path(self, path: Path, fps: float | None = None) -> list[QueuedWalk]:
        """List a source, a video's crossings, a manifest's rows, or a folder of any of the first.

        Of several sources, one that cannot be read is listed as `refused`.
        """
        if is_manifest(path):
            entries = read_manifest(path, must_exist=False)
            return self.list_entries(entries, fps, ManifestSheet(path).columns)
        found = walks_in(path) if path.is_dir() else []
        if found in ([], [path]):
            return self._list_source(path, fps, Labels())
        names = ("_".join((*p.parent.relative_to(path).parts, p.stem)) for p in found)
        entries = [ManifestEntry(p, "", walk=name) for p, name in zip(found, names, strict=True)]
        return self.list_entries(entries, fps, ())

    def list_entries(
        self,
        entries: Iterable[ManifestEntry],
        fps: float | None = None,
        columns: Iterable[str] = COLUMNS,
    ) -> list[QueuedWalk]:
        """List the rows of a manifest that has these `columns`. `fps` serves rows that lack one."""
        walks = []
        for entry in entries:
            labels, rate = Labels.model_validate(vars(entry)), entry.fps or fps
            try:
                walks += self._list_source(entry.path, rate, labels)
            except (InputError, OSError) as refusal:
                walks.append(QueuedWalk(path=entry.path.absolute(), fps=rate, labels=labels))
                walks[-1].enter("refused", str(refusal), remedies_of(refusal))
        stated = frozenset(columns)
        for walk in walks:
            walk.stated = stated
        return walks

    def list_rest(self, run: Path, source: Path | None) -> list[QueuedWalk]:
        """List what an unfinished run lacks. A run does not say where its `source` is."""
        opened = open_run(run)
        header = opened.header
        return [
            QueuedWalk(
                path=source and source.absolute(),
                crossing=header.crossing,
                live=header.live,
                frames=header.frames or 0,
                fps=header.fps,
                labels=header.labels,
                run=replaced_by(run.absolute()),
                done=(header.frames or opened.stored_frames) - len(opened.frames_to_measure()),
                state="stopped",
            )
        ]

    def open(self, walk: QueuedWalk) -> Source | LiveSource:
        if walk.live:
            return open_live(walk.path or (), walk.fps)
        return self.open_recorded(walk)

    def open_recorded(self, walk: QueuedWalk) -> Source:
        if walk.path is None:
            return synthetic_source(walk.fps)
        sources = self._sources(walk.path, walk.fps)
        for source in sources:
            if source.crossing == walk.crossing or (walk.crossing is None and len(sources) == 1):
                source.fps = walk.fps or source.fps
                return source
        raise InputError(f"{walk.path} has changed since it was queued. Queue it again.")

    def _list_source(self, path: Path, fps: float | None, labels: Labels) -> list[QueuedWalk]:
        sources = self._sources(path.absolute(), fps)
        return [
            QueuedWalk(
                path=path.absolute(),
                crossing=source.crossing,
                number=number if len(sources) > 1 else None,
                frames=len(source),
                fps=fps or source.fps,
                labels=labels.model_copy(
                    update={"subject": subject_name(labels.subject, source.person)}
                ),
                fingerprint=source.fingerprint,
            )
            for number, source in enumerate(sources, 1)
        ]

    def _sources(self, path: Path, fps: float | None) -> list[Source]:
        key = path, path.stat().st_mtime_ns if path.exists() else 0
        sources = self._footage.get(key, [])
        # The frame rate steers the search for walks. A queued walk states the one that it found.
        if not sources or (fps != self._searched_at and all(fps != one.fps for one in sources)):
            sources, self._searched_at = open_walks(path, fps, self._progress), fps
        self._footage = {} if sources[0].crossing is None else {key: sources}
        return sources


def synthetic_source(fps: float | None = None) -> Source:
    walk = synthetic_walk()
    return source_from_masks(walk.masks, SYNTHETIC, fps or walk.fps)


def list_synthetic() -> list[QueuedWalk]:
    source = synthetic_source()
    return [QueuedWalk(path=None, frames=len(source), fps=source.fps)]
