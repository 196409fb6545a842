"""What every format gives: named points, and whatever the file says of time and unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_UNITS = {
    "m": "m|met(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "in": "in|inch(es)?",
}


@dataclass(frozen=True)
class Points:
    """`xyz[frame, point, 3]`, with NaN where a point is lost. Points with no names are numbered.

    `stamps` is a column of times, in units of `stamp_s` if the file says which. `numbers` is a
    column of frame numbers. `rate_hz` is the frame rate that the file states.
    """

    source: str
    names: Sequence[str]
    xyz: NDArray[np.float64]
    unit: str | None = None
    rate_hz: float | None = None
    stamps: NDArray[np.float64] | None = None
    stamp_s: float | None = None
    numbers: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()


def numbered(count: int) -> list[str]:
    """Names for points that have none."""
    return [str(number) for number in range(count)]


def length_unit(word: str) -> str | None:
    """The symbol for a word such as `Millimeters`, if it is a unit of length."""
    word = word.strip().lower()
    return next((unit for unit, words in _UNITS.items() if re.fullmatch(words, word)), None)
