"""The bench that a command uses when it is given no `--bench`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gaitbench.config.errors import ProfileError
from gaitbench.config.home import home
from gaitbench.config.loading import load_profile, shipped_profiles

VARIABLE = "GAITBENCH_BENCH"
FILE_NAME = "default-bench.txt"


@dataclass(frozen=True)
class DefaultBench:
    """A shipped profile's name or a profile's path, and what chose it."""

    bench: str
    chosen_by: Literal["GAITBENCH_BENCH", "use", "default"]


def default_bench() -> DefaultBench:
    """Return the bench that `GAITBENCH_BENCH` names, or else the one `use` chose, or else `sim`."""
    if named := os.environ.get(VARIABLE, "").strip():
        return DefaultBench(os.path.expanduser(named), "GAITBENCH_BENCH")  # noqa: PTH111
    if not (path := home() / FILE_NAME).exists():
        return DefaultBench("sim", "default")
    named = os.fsdecode(path.read_bytes()).strip()
    if named not in shipped_profiles() and not Path(named).is_absolute():
        raise ProfileError(f"{path} names no bench. Choose one again with `gaitbench use`.")
    return DefaultBench(named, "use")


def use_bench(bench: str | Path) -> str:
    """Make a profile the default bench of every command, and return its name or its full path.

    The profile is checked first, and no device is opened. Raises `ProfileError` if it is unusable.
    """
    load_profile(bench)
    named = str(bench if bench in shipped_profiles() else Path(bench).absolute())
    home().mkdir(parents=True, exist_ok=True)
    scratch = home() / f"{FILE_NAME}.{os.getpid()}"
    scratch.write_bytes(os.fsencode(named) + b"\n")
    scratch.replace(home() / FILE_NAME)
    return named
