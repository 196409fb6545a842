"""Writing a video's crossings as folders of masks, with a contact sheet and a manifest."""

import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.manifest import ManifestEntry, write_manifest
from gaitbench.analysis.files.output import OWNER_ONLY
from gaitbench.analysis.masks.sources import MOVING_CAMERA, MOVING_CAMERA_NOTE
from gaitbench.analysis.masks.walks import subject_name
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.crossings import Crossing, find_crossings
from gaitbench.bench.report.contact_sheet import contact_sheet

CONTACT_SHEET, MANIFEST = "contact-sheet.png", "manifest.csv"
_OURS = re.compile(rf"walk-\d+(/frame-[\d.]+png|/{MOVING_CAMERA})?|{CONTACT_SHEET}|{MANIFEST}")
_CLUTTER = (".", "thumbs.db", "ehthumbs.db", "desktop.ini")  # What file browsers leave behind.
_OWNER_ONLY_FOLDER = 0o700


@dataclass(frozen=True)
class WrittenWalk:
    """A folder of masks, each named by its frame in the video."""

    path: Path
    first_frame: int
    last_frame: int
    frames: int
    fps: float
    subject: str
    moving_camera: bool
    notes: tuple[str, ...]


def write_silhouettes(
    video: Path | str,
    out: Path | str,
    *,
    subject: str | None = None,
    fps: float | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> list[WrittenWalk]:
    """Write each walk in a video as a folder of masks in `out`, with a contact sheet and manifest.

    `fps` is the rate at which the video was filmed, if it plays at another. The folder is filled
    all at once, and `force` replaces earlier masks in it, but nothing else.
    """
    video, out = Path(video), Path(out)
    _require_replaceable(out, force)
    crossings = find_crossings(video, fps=fps, progress=progress)
    walks = {f"walk-{number:02}": one for number, one in enumerate(crossings, start=1)}
    written = [_written(out / name, one, subject or video.stem) for name, one in walks.items()]
    out.mkdir(_OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as folder:
        scratch = Path(folder)
        with ThreadPoolExecutor(1) as beside:
            masks = beside.map(_write_masks, crossings, [scratch / name for name in walks])
            sheet = contact_sheet(video.name, walks)
            sheet.savefig(scratch / CONTACT_SHEET, pil_kwargs={"compress_level": 1})
            list(masks)
        entries = [
            ManifestEntry(scratch / one.path.name, one.subject, fps=round(one.fps, 3))
            for one in written
        ]
        write_manifest(entries, scratch / MANIFEST)
        for path in scratch.rglob("*"):
            path.chmod(_OWNER_ONLY_FOLDER if path.is_dir() else OWNER_ONLY)
        _require_replaceable(out, force)
        for old in _visible(out):
            old.rename(scratch / f"old-{old.name}")
        for name in (*walks, CONTACT_SHEET, MANIFEST):
            (scratch / name).rename(out / name)
    return written


def _written(path: Path, crossing: Crossing, name: str) -> WrittenWalk:
    frames, moving = crossing.frames, crossing.moving_camera
    subject = subject_name(name, crossing.person)
    notes = (*crossing.notes, MOVING_CAMERA_NOTE) if moving else crossing.notes
    return WrittenWalk(
        path, frames[0], frames[-1], len(frames), crossing.fps, subject, moving, notes
    )


def _visible(folder: Path) -> Sequence[Path]:
    return [path for path in folder.glob("*") if not path.name.lower().startswith(_CLUTTER)]


def _require_replaceable(out: Path, force: bool) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. Give the name of a folder to write.")
    for path in (inner for outer in _visible(out) for inner in (outer, *_visible(outer))):
        if not _OURS.fullmatch(path.relative_to(out).as_posix()):
            raise InputError(f"{out} holds other files, such as {path.name}. Choose a new folder.")
    if _visible(out) and not force:
        raise InputError(
            f"{out} holds masks. Choose another folder.", Remedy("replace them", "force", True)
        )


def _write_masks(crossing: Crossing, folder: Path) -> None:
    folder.mkdir()
    # Numbered without gaps, which would be lost time: a varying rate has been evened out.
    for number, mask in enumerate(crossing.masks, start=crossing.frames[0]):
        _, png = cv2.imencode(".png", mask.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])
        (folder / f"frame-{number:06}.png").write_bytes(png.tobytes())
    if crossing.moving_camera:
        (folder / MOVING_CAMERA).write_text(f"{MOVING_CAMERA_NOTE}\n", encoding="utf-8")
