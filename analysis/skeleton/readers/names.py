"""The names of joints as users give them: in a list, and in a joint map."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import read_table
from gaitbench.analysis.skeleton.joints import JOINTS, LANDMARKS, LEGS

JointMap = Mapping[str, Sequence[str]]


def plain(name: str) -> str:
    """A name without case, punctuation, or a prefix such as `Subject1:`."""
    return re.sub(r"[\W_]", "", normalize("NFKC", name).rpartition(":")[2]).casefold()


def joints_named(text: str) -> list[str]:
    """The joints in a list such as `legs, FootLeft, FootRight`."""
    groups = {plain(joint): (joint,) for joint in JOINTS} | {"legs": LEGS, "all": JOINTS}
    names = text.replace(",", " ").split()
    if unknown := [name for name in names if plain(name) not in groups]:
        raise InputError(f"{unknown[0]!r} is not `legs`, `all` or one of {', '.join(JOINTS)}.")
    return [joint for name in names for joint in groups[plain(name)]]


def read_joint_map(path: Path | str) -> dict[str, list[str]]:
    """Read rows of a joint, then the file's name for it; several names stand for their mean."""
    known = {plain(joint): joint for joint in JOINTS + LANDMARKS}
    table = read_table(
        path,
        lambda cells: len(cells) > 1 and plain(cells[0]) in {*known, "joint"},
        "row like `KneeLeft,LKNE`",
    )
    joint_map: dict[str, list[str]] = {}
    for row in table.rows:
        joint, *points = row.cells
        if plain(joint) == "joint":
            continue
        if plain(joint) not in known or not points:
            raise InputError(
                f"{path}, line {row.line}: expected a joint and then its name in the recording, "
                f"not {joint!r}. The joints are {', '.join(known.values())}."
            )
        joint_map.setdefault(known[plain(joint)], []).extend(filter(None, points))
    return joint_map
