"""A skeleton result in words and tables, which the terminal and the pages both show."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Listing:
    """A table of text. The first `text_columns` are names, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True)
class Account:
    """A result: its gist, its tables, and what must be known to judge it."""

    headline: str
    listings: list[Listing]
    notes: list[str]
