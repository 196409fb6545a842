"""What every format gives: named points, and whatever the file says of time and unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.recording import IMAGE_UNIT

MAX_BYTES = 2_000_000_000  # Room for an hour of 60 markers at 250 frames a second, as text.

_UNITS = {
    "m": "m|met(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "in": "in|inch(es)?",
    IMAGE_UNIT: "px|pix(els?)?",
}


@dataclass(frozen=True)
class Points:
    """`xyz[frame, point, 3]`, with NaN where a point is lost. Points with no names are numbered.

    `stamps` is a column of times, in units of `stamp_s` if the file says which. `numbers` is a
    column of frame numbers. `rate_hz` is the frame rate that the file states. `start_s` is the
    first frame's time on the laboratory's clock, for a file without `stamps`, and `events` are
    labels with their times on that clock. `is_one_person` says that the file rules out a change of
    walker, and `is_spatial` that its format never holds places in a picture.
    """

    source: str
    names: Sequence[str]
    xyz: NDArray[np.floating]
    unit: str | None = None
    rate_hz: float | None = None
    stamps: NDArray[np.float64] | None = None
    stamp_s: float | None = None
    numbers: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()
    start_s: float = 0.0
    events: Sequence[tuple[str, float]] = ()
    is_one_person: bool = False
    is_spatial: bool = False

    @classmethod
    def joined(cls, parts: Sequence["Points"]) -> "Points":
        """Join successive frames of one file."""
        xyz, stamps, numbers = (
            None if arrays[0] is None else np.concatenate(arrays)
            for arrays in zip(*((p.xyz, p.stamps, p.numbers) for p in parts), strict=True)
        )
        assert xyz is not None
        return replace(parts[0], xyz=xyz, stamps=stamps, numbers=numbers)


def numbered(count: int) -> list[str]:
    """Names for points that have none."""
    return [str(number) for number in range(count)]


def length_unit(word: str) -> str | None:
    """The symbol for a word such as `Millimeters`, if it is a unit of length."""
    word = word.strip().lower()
    return next((unit for unit, words in _UNITS.items() if re.fullmatch(words, word)), None)
