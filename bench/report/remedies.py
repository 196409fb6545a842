"""Remedies as commands and options, for the terminal and for pages."""

from collections.abc import Iterable

from gaitbench.analysis.errors import Remedy


def advising(cause: str, remedies: Iterable[Remedy]) -> str:
    """The cause, and then what to type."""
    return " ".join([cause, *map(_typed, remedies)])


def _typed(remedy: Remedy) -> str:
    flag = [f"--{remedy.option.replace('_', '-')}"] if remedy.option else []
    option = flag + ([remedy.value] if isinstance(remedy.value, str) else [])
    if remedy.command:
        return f"To {remedy.goal}, run `{' '.join(['gaitbench', remedy.command, *option])}`."
    return f"To {remedy.goal}, add {' '.join(option)}."
