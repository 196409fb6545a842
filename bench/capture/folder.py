"""A folder of runs: which run is whose, and the manifest that lists them."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest, write_manifest
from gaitbench.bench.capture.headers import place_of
from gaitbench.bench.capture.queue import QueuedWalk
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Header

MANIFEST_NAME = "manifest.csv"
MAX_NAME_CHARACTERS = 60


def free_run_path(folder: Path, walk: QueuedWalk, reserved: Collection[Path] = ()) -> Path:
    """Name a new run after its labels and source, in a way that suits any system."""
    taken = {path.name.casefold() for path in (*folder.glob("*"), *reserved)}
    start, end = _name_parts(walk)
    names = (f"{start}-{copy}{end}" if copy > 1 else start + end for copy in count(1))
    return folder / next(name for name in names if name.casefold() not in taken)


def assign_runs(
    folder: Path, walks: Sequence[QueuedWalk], fingerprint: Callable[[QueuedWalk], str]
) -> None:
    """Give each walk the run that it has in the folder, or else a free name.

    Among the runs of its name, a walk's own came from the same place or, if the source has moved,
    from the same frames. So neither the order of the walks nor a namesake decides.
    """
    unclaimed: dict[Path, Header] = {}
    for path in sorted(folder.glob("*.run"), key=lambda path: (len(path.name), path)):
        with suppress(InputError, OSError):
            unclaimed[path] = open_run(path).header

    def claim(is_own: Callable[[QueuedWalk, Header], bool]) -> None:
        for walk in (walk for walk in walks if walk.run is None):
            name = re.compile(r"(-\d+)?".join(map(re.escape, _name_parts(walk))), re.IGNORECASE)
            namesakes = (path for path in unclaimed if name.fullmatch(path.name))
            with suppress(InputError, OSError):  # The walk's own turn will tell of that.
                walk.run = next((path for path in namesakes if is_own(walk, unclaimed[path])), None)
            if walk.run:
                del unclaimed[walk.run]

    claim(lambda walk, header: header.place == place_of(walk.path, walk.crossing))
    claim(lambda walk, header: header.fingerprint == fingerprint(walk))
    for walk in (walk for walk in walks if walk.run is None):
        walk.run = free_run_path(folder, walk, [other.run for other in walks if other.run])


def list_runs(folder: Path, just_captured: Path | None = None) -> Path | None:
    """Make the manifest list every complete run in the folder. Return it, if there is any run.

    A row that was corrected by hand stays so, until its run is captured again.
    """
    manifest = folder / MANIFEST_NAME
    with sole_writer(manifest):
        before = _listed(manifest)
        rows = {row.path: row for row in before if row.path.exists()}
        listed_at = manifest.stat().st_mtime_ns if before else 0
        for path in sorted(folder.absolute().glob("*.run")):
            with suppress(InputError, OSError):
                fresh = just_captured is not None and path.samefile(just_captured)
                if path not in rows or fresh or path.stat().st_mtime_ns > listed_at:
                    _list(path, rows)
        if not rows:
            manifest.unlink(missing_ok=True)
        elif list(rows.values()) != before:
            write_manifest(rows.values(), manifest, force=True)
    return manifest if rows else None


def _listed(manifest: Path) -> list[ManifestEntry]:
    rows = read_manifest(manifest, must_exist=False) if manifest.exists() else []
    if any(row.path.suffix != ".run" for row in rows):
        raise InputError(
            f"{manifest} lists sources, and the list of runs would replace it. "
            "Choose another folder."
        )
    return rows


def _list(path: Path, rows: dict[Path, ManifestEntry]) -> None:
    run = open_run(path)
    if not run.complete:
        rows.pop(path, None)
        return
    labels = run.header.labels.model_dump(exclude={"notes"}, exclude_defaults=True)
    listed = vars(rows[path]) if path in rows else {"path": path, "subject": path.stem}
    rows[path] = ManifestEntry(**listed | labels | {"fps": run.header.fps})


def _name_parts(walk: QueuedWalk) -> tuple[str, str]:
    """What stands before and after the number that tells namesakes apart."""
    labels = walk.labels
    take = (labels.view, labels.condition, labels.walk) if labels.walk else (walk.stem,)
    words = "_".join(dict.fromkeys(filter(None, (labels.subject, *take))))
    start = re.sub(r"[^\w-]+", "-", words).strip("-")[:MAX_NAME_CHARACTERS] or "walk"
    return start, f".{walk.number}.run" if walk.number else ".run"
