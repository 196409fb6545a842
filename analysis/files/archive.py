"""Model files: a zip of plain arrays (`.npz`) with a JSON header, so loading runs no code.

A pickled estimator opens only in the scikit-learn release that wrote it. Arrays always do.
"""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import writing
from gaitbench.analysis.files.tables import require_file

MAX_BYTES = 1_000_000_000
_HEADER = "header.json"
# What zipfile, json and numpy raise on damaged bytes, and a caller on content of the wrong shape.
_DAMAGE = (
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class Archive:
    """What a model file holds."""

    version: int
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def write_archive(
    path: Path,
    kind: str,
    version: int,
    settings: Mapping[str, object],
    arrays: Mapping[str, NDArray[Any]],
    *,
    force: bool = False,
) -> None:
    """Write plain JSON `settings` and `arrays` to a private file. `kind` names the format."""
    header = {"format": f"gaitbench {kind}", "version": version, "settings": settings}
    with (
        writing(path, force=force, private=True) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(_HEADER, json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


@contextmanager
def reading_archive(path: Path, kind: str, newest_version: int) -> Iterator[Archive]:
    """Yield the content, or refuse a truncated, foreign, oversized or newer file by name.

    Build the model inside the block: a missing key, or a `ValueError` from a check of the
    content, is then reported as a damaged file too.
    """
    require_file(path, MAX_BYTES)
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                content = _content(path, archive, kind, newest_version)
            yield content
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{path} is not a {kind}, or is truncated or damaged ({error})."
            ) from None


def _content(path: Path, archive: zipfile.ZipFile, kind: str, newest_version: int) -> Archive:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES / 1e6:.0f} MB.")
    header = json.loads(archive.read(_HEADER))
    if header["format"] != f"gaitbench {kind}":
        raise InputError(f"{path} is a {header['format']}, not a {kind}.")
    if header["version"] > newest_version:
        raise InputError(
            f"{path} is a {kind} of version {header['version']}, from a newer gaitbench; this one "
            f"reads up to version {newest_version}. Upgrade gaitbench."
        )
    arrays = {}
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
    return Archive(header["version"], header["settings"], arrays)
