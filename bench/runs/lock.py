"""One writer to a run file at a time. The system frees the lock if the writer is killed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gaitbench.analysis.errors import InputError
from gaitbench.bench.runs.storage import beside

PATIENCE_S = 0.3
"""Long enough to outlast a reader that is only asking whether anyone writes."""


def _lock_file(path: Path) -> Path:
    return beside(path, "-lock")


@contextmanager
def sole_writer(path: Path, patience_s: float = PATIENCE_S) -> Iterator[None]:
    """Keep other programs from writing to `path`, which need not exist yet."""
    lock = FileLock(_lock_file(path), timeout=patience_s)
    made = [folder for folder in path.absolute().parents if not folder.exists()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another program is writing {path}. Let it finish, or choose another name."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses while the lock is held, and removes it itself.
            _lock_file(path).unlink()
        lock.release()
        with suppress(OSError):  # Only a folder that nothing was written to goes again.
            for folder in made:
                folder.rmdir()


def is_being_written(path: Path) -> bool:
    if not _lock_file(path).exists():
        return False
    try:
        with FileLock(_lock_file(path), timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
