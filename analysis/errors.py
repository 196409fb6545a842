"""Errors for input that cannot be used, and the remedies that any error may carry."""

from dataclasses import dataclass
from typing import TypeVar

ErrorT = TypeVar("ErrorT", bound=BaseException)


@dataclass(frozen=True)
class Remedy:
    """An option or command that would help. Each front end words it for its own controls.

    `goal` completes "To ...", as in "replace it". `option` is the name of a keyword, and `value`
    what to give it: True for a switch, and None where only the user knows. `command` names
    another job than the one that failed, such as "calibrate" or "gait cycle".
    """

    goal: str
    option: str | None = None
    value: str | bool | None = None
    command: str | None = None

    def __str__(self) -> str:
        """The wording for a script."""
        keyword = f"{self.option}={'...' if self.value is None else repr(self.value)}"
        if self.command is None:
            return f"To {self.goal}, pass {keyword}."
        return f"To {self.goal}, run {self.command}{f' with {keyword}' if self.option else ''}."


def with_remedies(error: ErrorT, *remedies: Remedy) -> ErrorT:
    """Attach remedies to an error. Its message stays the cause alone; a traceback shows both."""
    vars(error).setdefault("remedies", []).extend(remedies)
    for remedy in remedies:
        error.add_note(str(remedy))
    return error


def remedies_of(error: BaseException) -> list[Remedy]:
    """Return an error's own remedies, or else those of the error that it was raised from."""
    inherited = [] if error.__cause__ is None else remedies_of(error.__cause__)
    return vars(error).get("remedies") or inherited


class InputError(ValueError):
    """A file or argument is unusable. The message names it, and the cause."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause)
        with_remedies(self, *remedies)


class DiskFull(OSError):
    """An output did not fit on its disk, and whatever had its name is unchanged."""
