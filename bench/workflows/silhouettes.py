"""Writing a video's crossings as folders of masks, with a contact sheet and a manifest."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.manifest import ManifestEntry, write_manifest
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.crossings import Crossing, crossings_in
from gaitbench.analysis.video.footage import Footage
from gaitbench.bench.report.contact_sheet import contact_sheet

CONTACT_SHEET, MANIFEST = "contact-sheet.png", "manifest.csv"
_OURS = re.compile(rf"walk-\d+(/frame-[\d.]+png)?|{CONTACT_SHEET}|{MANIFEST}")


@dataclass(frozen=True)
class WrittenWalk:
    """A folder of masks, each named by its frame in the video."""

    path: Path
    first_frame: int
    last_frame: int
    frames: int
    fps: float


def write_silhouettes(
    video: Path | str,
    out: Path | str,
    *,
    subject: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> list[WrittenWalk]:
    """Fill the folder `out`, all at once. `force` replaces earlier masks, but nothing else."""
    video, out = Path(video), Path(out)
    _require_replaceable(out, force)
    footage = Footage(video)
    crossings = crossings_in(footage, progress)
    names = [f"walk-{number:02}" for number in range(1, len(crossings) + 1)]
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as folder:
        scratch, entries = Path(folder), []
        for name, crossing in zip(names, crossings, strict=True):
            _write_masks(crossing, scratch / name)
            entries.append(
                ManifestEntry(scratch / name, subject or video.stem, fps=round(crossing.fps, 3))
            )
        write_manifest(entries, scratch / MANIFEST)
        contact_sheet(footage, dict(zip(names, crossings, strict=True))).savefig(
            scratch / CONTACT_SHEET
        )
        _require_replaceable(out, force)
        for old in _visible(out):
            old.rename(scratch / f"old-{old.name}")
        for name in (*names, CONTACT_SHEET, MANIFEST):
            (scratch / name).rename(out / name)
    return [
        WrittenWalk(out / name, one.frames[0], one.frames[-1], len(one.frames), one.fps)
        for name, one in zip(names, crossings, strict=True)
    ]


def _visible(folder: Path) -> Sequence[Path]:
    return [path for path in folder.glob("*") if not path.name.startswith(".")]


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
    uses: Counter[int] = Counter()
    for frame, mask in zip(crossing.frames, crossing.masks, strict=True):
        uses[frame] += 1  # Where the video's rate drops, a frame fills several places.
        again = f".{uses[frame]}" if uses[frame] > 1 else ""
        Image.fromarray(mask * np.uint8(255)).save(folder / f"frame-{frame:06}{again}.png")
