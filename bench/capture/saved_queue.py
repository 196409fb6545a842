"""The walks that are still due, kept from one day to the next."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import writing
from gaitbench.bench.capture.queue import SYNTHETIC, QueuedWalk
from gaitbench.config.home import home


class _SavedQueue(BaseModel):
    format: Literal["gaitbench-queue"]
    version: Literal[1, 2]
    walks: list[QueuedWalk]


def queue_file() -> Path:
    return home() / "console-queue.json"


def save_queue(walks: list[QueuedWalk], path: Path | None = None) -> None:
    due = [walk for walk in walks if walk.due or walk.state == "measuring"]
    with writing(path or queue_file(), force=True, private=True) as scratch:
        saved = _SavedQueue(format="gaitbench-queue", version=2, walks=due)
        scratch.write_text(saved.model_dump_json(indent=1), encoding="utf-8")


def load_queue(path: Path | None = None) -> list[QueuedWalk]:
    path = path or queue_file()
    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] == 1:
            stored["walks"] = [_from_version_1(walk) for walk in stored["walks"]]
        walks = _SavedQueue.model_validate(stored).walks
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The last queue, {path}, is damaged or from a newer gaitbench. Add its walks again."
        ) from error
    for walk in walks:
        if walk.state == "measuring":
            walk.state = "stopped"
    return walks


def _from_version_1(walk: dict[str, Any]) -> dict[str, Any]:
    """It named a crossing `VIDEO#FRAME`."""
    path, crossing = walk["source"], None
    if not Path(path).exists() and (named := re.fullmatch(r"(.*)#(\d+)", path)):
        path, crossing = named.groups()
    choices = {name: walk.get(name) for name in ("method", "region", "repeats")}
    path = None if path == SYNTHETIC else path
    return walk | {"path": path, "crossing": crossing, "choices": choices}
