"""The moments that a history holds, and how users name one of them or a set."""

import re
from collections.abc import Sequence

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.digital import COLUMNS
from gaitbench.analysis.moments.higher import (
    HIGHER_COLUMNS,
    MAX_ORDER,
    MAX_ZERNIKE,
    higher_columns,
)

MOMENTS = (*COLUMNS, *HIGHER_COLUMNS)
_ALWAYS_ZERO = "z1_1"


def require_moment(name: str) -> None:
    """Refuse a name that is not that of one moment with a history."""
    if name == _ALWAYS_ZERO:
        raise InputError(f"{name} is zero for every shape, since it is taken about the centroid.")
    if name not in MOMENTS:
        raise InputError(
            f"{name!r} is not a moment. Choose m00, cx, cy, a central moment from mu20 to mu03, a "
            "normalised one from nu20 to nu08, hu1 to hu7, or a Zernike magnitude from z0_0 to "
            "z10_10."
        )


def moments_in(choice: str) -> tuple[str, ...]:
    """List the moments in a choice such as `hu5`, `hu1,z4_2` or `zernike8`.

    `hu` stands for the seven invariants. `zernike` and `central` stand for the Zernike magnitudes
    and the normalised central moments, up to the order that follows or else the highest.
    """
    words = re.split(r"[\s,;]+", choice.lower().strip(" ,;"))
    names = list(dict.fromkeys(name for word in words for name in _members(word)))
    names = [name for name in names if name != _ALWAYS_ZERO] or names or [choice]
    for name in names:
        require_moment(name)
    return tuple(names)


def _members(word: str) -> Sequence[str]:
    if word == "hu":
        return [name for name in COLUMNS if name.startswith("hu")]
    if group := re.fullmatch(r"zernike(\d{0,2})", word):
        return higher_columns(zernike=int(group[1] or MAX_ZERNIKE))
    if group := re.fullmatch(r"central(\d{0,2})", word):
        order = int(group[1] or MAX_ORDER)
        names = (*COLUMNS, *higher_columns(order))
        return [name for name in names if name[:2] == "nu" and sum(map(int, name[2:])) <= order]
    return [word]


def are_higher(names: Sequence[str]) -> bool:
    """Whether any of these moments is beyond those that every table has."""
    return not set(names) <= set(COLUMNS)
