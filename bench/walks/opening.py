"""The walks that a SOURCE holds, whether it is masks or footage."""

from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.bench.walks.masks import NotMasks
from gaitbench.bench.walks.pictures import VIDEO_SUFFIXES
from gaitbench.bench.walks.sources import Source, open_source, source_from_masks


def open_walks(
    path: Path, fps: float | None = None, progress: Progress | None = None
) -> list[Source]:
    """Return the one walk in a source of masks, or each crossing of the walker in footage."""
    try:
        return [open_source(path, fps)]
    except NotMasks:
        if path.suffix.lower() not in VIDEO_SUFFIXES or path.is_dir():
            raise
    from gaitbench.bench.walks.video import find_crossings

    return [
        source_from_masks(
            crossing.masks,
            f"{path.absolute()}#{crossing.frames[0]}",
            crossing.fps if fps is None else fps,
            frame_names=[f"{path.name}#{frame}" for frame in crossing.frames],
        )
        for crossing in find_crossings(path, progress=progress)
    ]


def open_walk(path: Path, fps: float | None = None, progress: Progress | None = None) -> Source:
    """Return a source's only walk, and refuse footage that has several."""
    walk, *others = open_walks(path, fps, progress)
    if others:
        raise InputError(
            f"The walker crosses {path} {len(others) + 1} times, and each crossing is a walk. "
            "`gaitbench capture VIDEO --out DIR` measures them all, and "
            "`gaitbench silhouettes VIDEO --out DIR` makes a source of each."
        )
    return walk
