"""C3D files, through ezc3d.

The library runs in a process of its own, on a copy with a plain name: a damaged file can crash
it, and on Windows it cannot open a path with letters outside the system's code page.
"""

import os
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import MAX_BYTES, require_file
from gaitbench.analysis.skeleton.readers.formats.points import Points, length_unit

_BLOCK_BYTES = 512
_KEY = 0x50
_TIMEOUT_S = 120


def read(path: Path) -> Points:
    """The points, or in a file of segments (Theia3D), the origin of each."""
    require_file(path, 4 * MAX_BYTES)  # Force plates take most of the room.
    with path.open("rb") as file:
        header = file.read(_BLOCK_BYTES)
    if len(header) < _BLOCK_BYTES or header[1] != _KEY:
        raise InputError(f"{path} is not a readable C3D file (it does not begin as one).")
    stored = _through_library(path)
    xyz = stored["xyz"]
    # The library takes a file that is cut short for a shorter recording.
    points, analog, first, last, _, _, data_block = struct.unpack_from("<5HfH", header, 2)
    frames, frame_bytes = last - first + 1, (4 * points + analog) * (4 if stored["is_float"] else 2)
    needed_bytes = (data_block - 1) * _BLOCK_BYTES + frames * frame_bytes
    if len(xyz) < frames and (path.stat().st_size < needed_bytes or not points):
        raise InputError(
            f"{path} is not a readable C3D file (it ends after {len(xyz)} of {frames} frames)."
        )
    names = _names(*([_legible(t) for t in stored[key]] for key in ("labels", "descriptions")))
    rate_hz = float(stored["rate_hz"])
    return Points(str(path), names, xyz, length_unit(str(stored["unit"])), rate_hz or None)


def _through_library(path: Path) -> dict[str, NDArray]:
    with TemporaryDirectory() as folder:
        shutil.copyfile(path, Path(folder, "in.c3d"))
        try:
            done = subprocess.run(
                [sys.executable, "-P", Path(__file__).with_name("c3d_process.py")],
                cwd=folder,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{path} could not be read as C3D in {_TIMEOUT_S} s.") from None
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2].split(": ", 1)[-1] or "it is damaged"
            raise InputError(f"{path} is not a readable C3D file ({cause}).")
        with np.load(Path(folder, "out.npz")) as stored:
            return dict(stored)


def _legible(text: str) -> str:
    return text.encode(errors="replace").decode().strip()


def _names(labels: list[str], descriptions: list[str]) -> list[str]:
    """Labels cut to four letters may come out alike; then the description has the whole name."""
    counts, described = Counter(labels), Counter(descriptions)
    return [
        description if counts[label] > 1 and description and described[description] == 1 else label
        for label, description in zip(labels, descriptions, strict=True)
    ]
