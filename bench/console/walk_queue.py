"""The walks that wait to be captured: how they are found, named, and kept between sittings."""

import re
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gaitbench.bench.api import (
    InputError,
    Labels,
    open_run,
    open_walks,
    read_manifest,
    source_from_masks,
    synthetic_walk,
)
from gaitbench.bench.api.devices import home
from gaitbench.bench.api.files import writing
from gaitbench.bench.api.runs import is_run
from gaitbench.bench.api.walks import BodyPart, Source, is_manifest

SYNTHETIC = "synthetic walker"
MAX_NAME_CHARACTERS = 60

State = Literal["waiting", "measuring", "stopped", "failed", "refused", "good", "doubtful", "bad"]
"""The last three are the verdicts on a complete run. `refused` is the source's fault."""


class QueuedWalk(BaseModel):
    """`source` is a `Source`'s name. Once it has a `run`, capturing it carries that run on."""

    source: str
    frames: int = 0
    fps: float | None = None
    labels: Labels = Labels()
    method: str | None = None
    region: BodyPart | None = None
    repeats: int | None = None
    run: Path | None = None
    done: int = 0
    state: State = "waiting"
    remark: str = ""

    @property
    def name(self) -> str:
        return Path(self.source).name

    @property
    def due(self) -> bool:
        return self.state in ("waiting", "stopped", "failed", "refused")

    def free_run_path(self, folder: Path) -> Path:
        """Name a run after its labels and source, in a way that suits any system."""
        labels, path = self.labels, file_of(self.source)
        crossing = self.source.removeprefix(str(path)).lstrip("#")
        words = (labels.subject, labels.view, labels.condition, path.stem, crossing)
        joined = "_".join(dict.fromkeys(filter(None, words)))
        stem = re.sub(r"[^\w-]+", "-", joined).strip("-")[:MAX_NAME_CHARACTERS] or "walk"
        names = (f"{stem}-{copy}.run" if copy > 1 else f"{stem}.run" for copy in count(1))
        return next(folder / name for name in names if not (folder / name).exists())


def synthetic_source(fps: float | None = None) -> Source:
    walk = synthetic_walk()
    return source_from_masks(walk.masks, SYNTHETIC, fps or walk.fps)


def synthetic_walks() -> list[QueuedWalk]:
    source = synthetic_source()
    return [QueuedWalk(source=source.name, frames=len(source), fps=source.fps)]


def file_of(source: str) -> Path:
    """Return the file or folder behind a source's name, which may be that of a crossing."""
    return Path(source if Path(source).exists() else re.sub(r"#\d+$", "", source))


def walks_in(path: Path) -> list[QueuedWalk]:
    """List a source, a video's crossings, a manifest's rows, or the rest of an unfinished run."""
    if is_run(path):
        return [_rest_of(path)]
    if not is_manifest(path):
        return _walks_of_source(path, None, Labels())
    walks = []
    for entry in read_manifest(path, must_exist=False):
        labels = Labels(subject=entry.subject, view=entry.view, condition=entry.condition)
        try:
            walks += _walks_of_source(entry.path, entry.fps, labels)
        except (InputError, OSError) as error:
            source = str(entry.path)
            walks.append(
                QueuedWalk(source=source, labels=labels, state="refused", remark=str(error))
            )
    return walks


def _walks_of_source(path: Path, fps: float | None, labels: Labels) -> list[QueuedWalk]:
    return [
        QueuedWalk(source=source.name, frames=len(source), fps=source.fps, labels=labels)
        for source in open_walks(path.absolute(), fps)
    ]


def _rest_of(path: Path) -> QueuedWalk:
    run = open_run(path.absolute())
    header, missing = run.header, len(run.frames_to_measure())
    if not missing and run.closed:
        raise InputError(f"{path} is complete, so there is nothing to resume. Open it in Review.")
    return QueuedWalk(
        source=header.source,
        frames=header.frames,
        fps=header.fps,
        labels=header.labels,
        run=run.path,
        done=header.frames - missing,
        state="stopped",
    )


class SavedQueue(BaseModel):
    """What was still due when the window closed, with all that the operator typed."""

    format: Literal["gaitbench-queue"]
    version: Literal[1]
    walks: list[QueuedWalk]


def queue_file() -> Path:
    return home() / "console-queue.json"


def save_queue(walks: list[QueuedWalk], path: Path) -> None:
    due = [walk for walk in walks if walk.due or walk.state == "measuring"]
    with writing(path, force=True) as scratch:
        saved = SavedQueue(format="gaitbench-queue", version=1, walks=due)
        scratch.write_text(saved.model_dump_json(indent=1), encoding="utf-8")


def load_queue(path: Path) -> list[QueuedWalk]:
    if not path.exists():
        return []
    try:
        walks = SavedQueue.model_validate_json(path.read_bytes()).walks
    except ValidationError as error:
        raise InputError(
            f"The last queue, {path}, is damaged or from a newer gaitbench. Add its walks again."
        ) from error
    for walk in walks:
        if walk.state == "measuring":
            walk.state = "stopped"
    return walks
