"""Writing an output so that no good file is lost and no half-written one takes its name."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitbench.analysis.errors import InputError


def require_free(path: Path, *, force: bool) -> None:
    """Refuse a path that is taken. Call it before long work, so that the refusal comes first."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")


def require_distinct(out: Path, source: Path) -> None:
    """Refuse an output that is the input, which not even `force` may replace."""
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"{out} is the file being read. Give the output another name.")


@contextmanager
def writing(path: Path, *, force: bool) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` once it is written and on the disk."""
    require_free(path, force=force)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch_folder = tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    with scratch_folder as folder:
        scratch = Path(folder, path.name)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        require_free(path, force=force)
        scratch.replace(path)
