"""The walks that a source holds, whether it is masks or footage."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.manifest import read_manifest
from gaitbench.analysis.masks.pictures import VIDEO_SUFFIXES, VideoFile, open_pictures
from gaitbench.analysis.masks.sources import Source, source_from_masks, source_of
from gaitbench.analysis.masks.tones import NotMasks, is_photograph
from gaitbench.analysis.progress import Progress

_GLANCED_AT = 6  # Frames.


def open_walks(
    path: Path | str, fps: float | None = None, progress: Progress | None = None
) -> list[Source]:
    """Open masks as one source, or find the walks in footage and give a source for each.

    Masks are measured frame by frame as they come; `read_crossings` splits them into walks. `fps`
    is the rate at which the frames were filmed.
    """
    path = Path(path)
    if not path.is_file() or path.suffix.lower() not in VIDEO_SUFFIXES:
        pictures = open_pictures(path)
        return [source_of(path, pictures, _rate_of_its_video(path) if fps is None else fps)]
    # Samples from all through a video cost as much as decoding it, so look at its start first.
    if not all(map(is_photograph, VideoFile(path).read([0, _GLANCED_AT]))):
        with suppress(NotMasks):
            return [source_of(path, open_pictures(path), fps)]
    return list(_walks_in_footage(path, fps, progress))


def _rate_of_its_video(folder: Path) -> float | None:
    """For a folder that `silhouettes` wrote, the frame rate in the manifest beside it."""
    folder = folder.resolve()
    if re.fullmatch(r"walk-\d+", folder.name):
        with suppress(InputError, OSError):
            rows = read_manifest(folder.with_name("manifest.csv"), must_exist=False)
            return next((row.fps for row in rows if row.path == folder), None)
    return None


def _walks_in_footage(path: Path, fps: float | None, progress: Progress | None) -> Iterator[Source]:
    from gaitbench.analysis.video.crossings import crossings_in
    from gaitbench.analysis.video.footage import Footage

    footage = Footage(path, fps)
    for crossing in crossings_in(footage, progress):
        source = source_from_masks(
            crossing.masks,
            f"{path.absolute()}#{crossing.frames[0]}",
            crossing.fps if fps is None else fps,
            [f"{path.name}#{frame}" for frame in crossing.frames],
            frame_numbers=crossing.frames,
            notes=[*footage.notes, *crossing.notes],
        )
        source.path, source.crossing = path.absolute(), crossing.frames[0]
        source.moving_camera, source.person = crossing.moving_camera, crossing.person
        yield source


def open_walk(
    path: Path | str, fps: float | None = None, progress: Progress | None = None
) -> Source:
    """Return a source's only walk, and refuse footage that has several."""
    walk, *others = open_walks(path, fps, progress)
    if others:
        raise InputError(
            f"{path} holds {len(others) + 1} walks: one each time that someone crosses it.",
            Remedy("measure them all", "out", "DIR", command="capture"),
            Remedy("make a source of each", command="silhouettes"),
        )
    return walk
