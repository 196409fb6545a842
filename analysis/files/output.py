"""Writing an output so that no good file is lost and no half-written one takes its name."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitbench.analysis.errors import DiskFull, InputError, Remedy

REPLACE = Remedy("replace it", "force", True)
OWNER_ONLY = 0o600


def require_free(path: Path, *, force: bool) -> None:
    """Refuse a path that is taken. Call it before long work, so that the refusal comes first."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another name.", REPLACE)


def require_distinct(out: Path, *inputs: Path) -> None:
    """Refuse an output that is one of the inputs, which not even `force` may replace."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is the file being read. Give the output another name.")


def require_suffix(out: Path, *suffixes: str) -> None:
    """Refuse an output whose name promises another format. It might also be the input."""
    if out.suffix.lower() not in suffixes:
        raise InputError(f"{out} must end in {' or '.join(suffixes)}.")


@contextmanager
def writing(path: Path, *, force: bool, private: bool = False) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` once it is written and on the disk.

    A link is followed, and a file that is replaced keeps its permissions. Only its owner may
    read a `private` file, as befits whatever describes how a person walks.
    """
    require_free(path, force=force)
    target = path.resolve()
    with _naming_failure(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-")
    with folder, _naming_full_disk(path):
        scratch = Path(folder.name, path.name)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        require_free(path, force=force)
        mode = stat.S_IMODE((target if target.exists() else scratch).stat().st_mode)
        with _naming_failure(path):
            scratch.chmod(mode & OWNER_ONLY if private else mode)
            scratch.replace(target)


@contextmanager
def _naming_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DiskFull(f"{path} was not written: its disk is full. Make room there.") from error


@contextmanager
def _naming_failure(path: Path) -> Iterator[None]:
    try:
        with _naming_full_disk(path):
            yield
    except DiskFull:
        raise
    except OSError as error:
        held = " Close any program that has it open." if path.exists() else ""
        raise InputError(f"{path} cannot be written: {error.strerror}.{held}") from error
