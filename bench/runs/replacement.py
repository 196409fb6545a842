"""A run that is to replace another grows beside it, as `NAME.run-new`, until it is whole."""

from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.output import OWNER_ONLY
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.storage import beside
from gaitbench.bench.runs.write_ahead import remove_side_files

SUFFIX = "-new"


def replacement_of(out: Path) -> Path:
    return beside(out, SUFFIX)


def replaced_by(path: Path) -> Path:
    """The name that a run will have once it is whole."""
    return path.with_name(path.name.removesuffix(SUFFIX))


def newest_run(out: Path) -> Path | None:
    """The file that resuming `out` would carry on; None if its capture has not begun."""
    replacement = replacement_of(out)
    if replacement.exists():
        return replacement if replacement.stat().st_size else None
    return out if out.exists() else None


def mark_for_replacement(out: Path) -> None:
    """Leave an empty replacement, so that a resumed batch does not take the old run for done."""
    replacement_of(out).touch(OWNER_ONLY)


def put_in_place(out: Path) -> None:
    """Let the whole replacement take the old run's name. Hold `sole_writer`."""
    replacement = replacement_of(out)
    held = InputError(
        f"{replacement} is whole, but cannot replace {out}. Close whatever has either open.",
        Remedy("try again", "resume", True),
    )
    if not open_run(replacement).closed:
        raise held
    try:
        replacement.replace(out.resolve())
    except OSError as error:
        raise held from error
    remove_side_files(out)
    remove_side_files(replacement)
