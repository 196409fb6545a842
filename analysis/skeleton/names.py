"""Which of a file's named points are which joints."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.tables import read_table
from gaitbench.analysis.skeleton.joints import JOINTS, LEFT_LEG, LEGS, RIGHT_LEG

JointMap = Mapping[str, Sequence[str]]

_CENTRAL = {
    "SpineBase": ("pelvis", "hips", "hipcenter", "midhip"),
    "SpineMid": ("spine",),
    "Neck": ("shouldercenter",),
}
_SIDED = {"Hip": ("hjc",), "Knee": ("kjc",), "Ankle": ("ajc",), "Foot": ("toe",)}
# An animation rig names bones, each placed at its upper end: its "LeftFoot" is the ankle.
_RIG_BONES = {
    "Shoulder": ("arm", "upperarm"),
    "Elbow": ("forearm", "lowerarm"),
    "Wrist": ("hand",),
    "Hand": ("handend", "handmiddle1"),
    "Hip": ("upleg", "upperleg", "thigh"),
    "Knee": ("leg", "lowerleg", "shin"),
    "Ankle": ("foot",),
    "Foot": ("toebase", "toe", "toes"),
}


def plain(name: str) -> str:
    """A name without case, punctuation, or a prefix such as `Subject1:`."""
    return re.sub(r"[\W_]", "", name.rpartition(":")[2]).casefold()


def joints_named(text: str) -> list[str]:
    """The joints in a list such as `legs, FootLeft, FootRight`."""
    groups = {plain(joint): (joint,) for joint in JOINTS} | {"legs": LEGS, "all": JOINTS}
    names = text.replace(",", " ").split()
    if unknown := [name for name in names if plain(name) not in groups]:
        raise InputError(f"{unknown[0]!r} is not `legs`, `all` or one of {', '.join(JOINTS)}.")
    return [joint for name in names for joint in groups[plain(name)]]


def read_joint_map(path: Path) -> dict[str, list[str]]:
    """Read rows of a joint, then the file's name for it; several names stand for their mean."""
    known = {plain(joint): joint for joint in JOINTS}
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
                f"not {joint!r}. The joints are {', '.join(JOINTS)}."
            )
        joint_map.setdefault(known[plain(joint)], []).extend(filter(None, points))
    return joint_map


def locate_joints(source: str, points: Sequence[str], joint_map: JointMap) -> dict[str, list[int]]:
    """For each joint that the file has, in Kinect's order, the indices of its `points`."""
    names = [plain(point) for point in points]
    is_rig = any(
        name in names for side in ("Left", "Right") for name in _sided(side, _RIG_BONES["Hip"])
    ) and not any("ankle" in name or "ajc" in name for name in names)
    located = {}
    for joint in JOINTS:
        usual = [name for name in _spellings(joint, is_rig) if name in names][:1]
        wanted = joint_map.get(joint, usual)
        for point in wanted:
            if (count := names.count(plain(point))) != 1:
                raise InputError(
                    f"{source} has {count or 'no'} points named {point!r}; {joint} needs one."
                )
        if wanted:
            located[joint] = [names.index(plain(point)) for point in wanted]
    if not any(set(leg) <= set(located) for leg in (LEFT_LEG, RIGHT_LEG)):
        missing = [joint for joint in LEGS if joint not in located]
        raise InputError(
            f"{source} has no {', '.join(missing)}. It has: {', '.join(points[:80])}.",
            Remedy("name them in a table with rows like `KneeLeft,LKNE`", "joint_map"),
        )
    return located


def _spellings(joint: str, is_rig: bool) -> list[str]:
    if not (sided := re.fullmatch("(.+)(Left|Right)", joint)):
        return [plain(joint), *_CENTRAL.get(joint, ())]
    part, side = sided.groups()
    return _sided(side, _RIG_BONES[part] if is_rig else (part.lower(), *_SIDED.get(part, ())))


def _sided(side: str, parts: Sequence[str]) -> list[str]:
    marks = (side.lower(), side[0].lower())
    return [name for part in parts for mark in marks for name in (part + mark, mark + part)]
