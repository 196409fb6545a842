"""The real recordings in GAITBENCH_DATA, unpacked once into the temporary folder."""

import getpass
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock

from gaitbench.bench.api import ManifestEntry, find_walks

DATA = Path(os.environ.get("GAITBENCH_DATA", Path(__file__).parents[3] / "shared" / "data"))
CACHE = Path(tempfile.gettempdir(), f"gaitbench-recordings-{getpass.getuser()}")
CASIA_FPS = 25.0


def unpacked(archive: str) -> Path:
    """The one folder in an archive, which is named relative to GAITBENCH_DATA."""
    path = DATA / archive
    if not path.is_file():
        sys.exit(f"{path} is missing. Set GAITBENCH_DATA to the folder of recordings.")
    folder = CACHE / f"{path.name}-{path.stat().st_size}"
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not folder.is_dir():
            scratch = tempfile.mkdtemp(dir=CACHE)
            with tarfile.open(path) as files:
                files.extractall(scratch, filter="data")
            Path(scratch).rename(folder)
    (top,) = folder.iterdir()
    return top


def casia_walks(view: str | None = None) -> list[ManifestEntry]:
    """CASIA Gait Dataset A: 15 subjects by 4 walks, in the views "00" (side), "45" and "90"."""
    walks = find_walks(unpacked("silhouette/casia-a.tar.xz"), "{subject}/{view}_{walk}")
    return [walk for walk in walks if view in (None, walk.view)]


def ordinary_videos() -> list[Path]:
    """Seven clips from phones and cameras."""
    return sorted((DATA / "silhouette" / "videos").iterdir())


def kth_videos() -> list[Path]:
    """KTH walking clips: d1 is outdoors, d4 indoors."""
    return sorted((DATA / "silhouette" / "kth").glob("*.avi"))


def pathological_gaits() -> Path:
    """The folder of skeleton recordings."""
    return unpacked("skeleton/pathological-gaits.tar.xz")
