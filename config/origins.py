"""Where each key of a profile was written, so that an error can point at it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gaitbench.config.errors import ProfileError

ModelT = TypeVar("ModelT", bound=BaseModel)
KeyPath = tuple[str, ...]

MAX_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Origins:
    """Maps a key to a place such as `lab.yaml, line 7`. It plays no part in comparing profiles."""

    places: Mapping[KeyPath, str] = field(default_factory=dict, compare=False, repr=False)
    overridden: frozenset[KeyPath] = field(default=frozenset(), compare=False)
    """The keys that were set or removed for one command, and not in the profile's file."""

    def describe(self, key: KeyPath, problem: str) -> str:
        """Say what is wrong with a key, at its place or else at that of its section."""
        enclosing = (key[:length] for length in range(len(key), -1, -1))
        place = next((self.places[part] for part in enclosing if part in self.places), "profile")
        return f"{place}: {'.'.join(key) or 'the profile'} {problem}."

    def validate(
        self,
        model: type[ModelT],
        values: Mapping[str, Any],
        under: KeyPath = (),
        beside: type[BaseModel] | None = None,
    ) -> ModelT:
        """Check values against a model, or raise a `ProfileError` with a line for each problem.

        `beside` is a model that shares the section, whose keys a misspelling may also mean.
        """
        try:
            return model.model_validate(values)
        except ValidationError as error:
            problems = [
                self.describe(
                    (*under, *map(str, details["loc"])), _explain((model, beside), details)
                )
                for details in error.errors()[:MAX_PROBLEMS_SHOWN]
            ]
            raise ProfileError("\n".join(problems)) from None


def _explain(models: tuple[type[BaseModel] | None, ...], details: ErrorDetails) -> str:
    match details["type"]:
        case "missing":
            return "is missing"
        case "extra_forbidden":
            *section, key = map(str, details["loc"])
            known = [name for model in models for name in _keys(model, section)]
            if close := get_close_matches(key, known, n=1):
                return f"is not a known key. The nearest is {close[0]}"
            return "is not a known key" + (f". The keys are {', '.join(known)}" if known else "")
        case "model_type":
            return "is a section: it needs its own keys, indented on the lines below"
    reason = details["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    if details["type"] in ("int_parsing", "float_parsing"):
        kind = "a whole number" if details["type"] == "int_parsing" else "a number"
        reason = f"should be {kind}, with no unit and no thousands separator"
    if details["input"] is None and reason.startswith("is missing"):
        return reason
    if isinstance(details["input"], dict):
        return f"is not usable: {reason}"
    return f"is '{details['input']!s:.60}', which {reason}"


def _keys(annotation: Any, section: list[str]) -> Iterator[str]:
    """Yield the keys that a model allows in one of its nested sections."""
    for member in get_args(annotation):
        yield from _keys(member, section)
    for name, info in getattr(annotation, "model_fields", {}).items():
        if not section:
            yield info.alias or name
        elif section[0] == (info.alias or name):
            yield from _keys(info.annotation, section[1:])
