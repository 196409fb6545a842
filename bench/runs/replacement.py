"""The one place that decides whether a run may be replaced.

No command writes over an existing run. The new run grows beside it as `NAME.run-new`, and
takes its name only if its own contents show that it is no worse than the old one: a finished run
gives way only to a finished one, and a usable run only to a usable one.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.output import REPLACE, require_free
from gaitbench.bench.runs.listing import keeping_listed
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import is_run, open_run
from gaitbench.bench.runs.storage import beside
from gaitbench.bench.runs.verdict import BadRun
from gaitbench.bench.runs.write_ahead import SIDE_FILES, remove_side_files

SUFFIX = "-new"
_SET_ASIDE = "-earlier"
RESUME = Remedy("carry it on", "resume", True)


class _Worth(IntEnum):
    """What would be lost with a file."""

    NO_VALUES = 0
    UNFINISHED = 1
    UNUSABLE = 2
    USABLE = 3


def replacement_of(out: Path) -> Path:
    """The file in which a run that is to replace `out` grows."""
    return beside(out, SUFFIX)


def replaced_by(path: Path) -> Path:
    """The name that a run will have once it is complete."""
    return path.with_name(path.name.removesuffix(SUFFIX))


def is_side_file(path: Path) -> bool:
    """Whether a file only serves the replacing of a run, and is not a run in its own right."""
    return path.name.endswith((SUFFIX, _SET_ASIDE))


def is_being_replaced(out: Path) -> bool:
    """Whether a forced capture has begun a run that has not yet taken the name `out`."""
    replacement = replacement_of(out)
    return replacement.is_file() and replacement.stat().st_size > 0


def newest_run(out: Path) -> Path | None:
    """The file that resuming `out` would carry on; None if its capture has not begun."""
    if is_being_replaced(out):
        return replacement_of(out)
    return out if out.exists() else None


def require_permission(out: Path, *, resume: bool, force: bool) -> None:
    """Refuse a name that is taken, unless the user chose to resume or to replace its run."""
    replacing = is_being_replaced(out)
    if resume and force and not replacing:
        raise InputError("A run is either resumed or replaced by force. Choose one.")
    if (replacing or is_run(out)) and not (resume or force):
        raise InputError(f"{out} exists. Choose another name.", RESUME, REPLACE)
    require_free(out, force=resume or force)


@contextmanager
def writing_run(out: Path, *, resume: bool, force: bool) -> Iterator[Path]:
    """Lock the name `out`, and yield the file to capture into: carry it on if it exists.

    When the block ends normally, a replacement takes the name `out`, or `BadRun` says why it may
    not. When the block raises, what it measured stays to be resumed. If it refuses its input
    before it has any values, every file is left as it was.
    """
    with sole_writer(out), keeping_listed(out):
        require_permission(out, resume=resume, force=force)
        begun = newest_run(out)
        if begun is None or (resume and begun == out):
            with _carried_on(out) if begun else _started_afresh(out):
                yield out
            return
        with sole_writer(replacement := replacement_of(out)):
            with _carried_on(replacement) if resume else _started_afresh(replacement):
                yield replacement
                _require_values(replacement, out)
            _put_in_place(replacement, out)


@contextmanager
def _carried_on(path: Path) -> Iterator[None]:
    try:
        yield
    except _NoValues:
        _remove(path)
        raise


@contextmanager
def _started_afresh(path: Path) -> Iterator[None]:
    """Set an earlier attempt aside, and bring it back if this one comes to nothing."""
    earlier = beside(path, _SET_ASIDE)
    _remove(earlier)
    if path.exists() and path.stat().st_size:
        _move(path, earlier)
    _remove(path)
    try:
        yield
    except BaseException as error:
        refused = isinstance(error, InputError | _NoValues) or not path.exists()
        if refused and _worth(path) is _Worth.NO_VALUES:
            _remove(path)
            _move(earlier, path)
        raise
    finally:
        _remove(earlier)


class _NoValues(BadRun):
    """A replacement has ended without a single measured frame."""


def _require_values(replacement: Path, out: Path) -> None:
    if _worth(replacement) is _Worth.NO_VALUES < _worth(out) or not replacement.exists():
        raise _NoValues(f"The new capture measured no frame, so {out} is unchanged.")


def _put_in_place(replacement: Path, out: Path) -> None:
    held = InputError(
        f"{replacement} cannot replace {out} yet. Close whatever has either open.",
        Remedy("try again", "resume", True),
    )
    if not open_run(replacement).closed:
        raise held
    if _worth(replacement) < _worth(out):
        raise BadRun(
            f"The new run is bad, so {out} is unchanged. The new one is kept as "
            f"{replacement.name}, for its report; delete it when you have seen the cause."
        )
    try:
        replacement.replace(out.resolve())
    except OSError as error:
        raise held from error
    remove_side_files(out)
    remove_side_files(replacement)


def _worth(path: Path) -> _Worth:
    if not path.exists():
        return _Worth.NO_VALUES
    with suppress(InputError, OSError):  # A damaged or foreign file may still matter to someone.
        run = open_run(path)
        if all(result.published.values is None for result in run.results()):
            return _Worth.NO_VALUES
        if run.complete:
            return _Worth.UNUSABLE if run.optical().verdict == "bad" else _Worth.USABLE
    return _Worth.UNFINISHED


def _move(path: Path, to: Path) -> None:
    for suffix in ("", *SIDE_FILES):
        with suppress(FileNotFoundError):
            beside(path, suffix).replace(beside(to, suffix))


def _remove(path: Path) -> None:
    beside(path, "").unlink(missing_ok=True)
    remove_side_files(path)
