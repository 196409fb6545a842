"""The walks that a SOURCE holds, whether it is masks or footage."""

from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.masks.pictures import VIDEO_SUFFIXES
from gaitbench.analysis.masks.sources import Source, open_source, source_from_masks
from gaitbench.analysis.masks.tones import NotMasks
from gaitbench.analysis.progress import Progress


def open_walks(
    path: Path, fps: float | None = None, progress: Progress | None = None
) -> list[Source]:
    """Return the one walk in a source of masks, or each crossing of the walker in footage."""
    try:
        return [open_source(path, fps)]
    except NotMasks:
        if path.suffix.lower() not in VIDEO_SUFFIXES or path.is_dir():
            raise
    from gaitbench.analysis.video.crossings import find_crossings

    sources = []
    for crossing in find_crossings(path, progress=progress):
        first, rate = crossing.frames[0], crossing.fps if fps is None else fps
        names = [f"{path.name}#{frame}" for frame in crossing.frames]
        name = f"{path.absolute()}#{first}"
        source = source_from_masks(crossing.masks, name, rate, names, crossing.frames)
        source.path, source.crossing = path.absolute(), first
        sources.append(source)
    return sources


def open_walk(path: Path, fps: float | None = None, progress: Progress | None = None) -> Source:
    """Return a source's only walk, and refuse footage that has several."""
    walk, *others = open_walks(path, fps, progress)
    if others:
        raise InputError(
            f"The walker crosses {path} {len(others) + 1} times, and each crossing is a walk.",
            Remedy("measure them all", "out", "DIR", command="capture"),
            Remedy("make a source of each", command="silhouettes"),
        )
    return walk
