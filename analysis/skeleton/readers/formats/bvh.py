"""BVH files: a tree of bones, and for each frame the turns and shifts of its joints.

pybvh is no substitute: it refuses position channels below the root, which many programs write.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import read_text
from gaitbench.analysis.skeleton.readers.formats.cells import in_batches
from gaitbench.analysis.skeleton.readers.formats.points import MAX_BYTES, Points

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_STATEMENT = re.compile(
    r"(?:ROOT|JOINT)\s+(?P<joint>[^{}]+)\{|(?P<end>End\s+Site)[^{}]*\{|(?P<close>\})"
    r"|OFFSET(?P<offset>(?:\s+[-+.,\de]+){3})"
    r"|CHANNELS\s+\d+(?P<channels>(?:\s+[xyz](?:position|rotation))*)",
    re.IGNORECASE,
)


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: list[float] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)


def read(path: Path) -> Points:
    """The position of every joint and end site, in the file's unit, which it does not state."""
    text = read_text(path, MAX_BYTES)
    try:
        if not (motion := _MOTION.search(text)):
            raise ValueError("it has no MOTION with Frames and Frame Time")
        joints = _hierarchy(text[: motion.start()])
        width = sum(len(joint.channels) for joint in joints)
        rows = [line for line in text[motion.end() :].splitlines() if line.strip()]
        if len(rows) < int(motion[1]) - 1:  # Some programs count the rest pose.
            raise ValueError(f"it ends after {len(rows)} of {motion[1]} frames")
        step_s = float(motion[2].replace(",", "."))
        with np.errstate(all="ignore"):
            parts = [_positions(joints, _channels(batch, width)) for batch in in_batches(rows)]
        xyz = np.concatenate([np.empty((0, len(joints), 3)), *parts])
    except ValueError as error:
        raise InputError(f"{path} is not a readable BVH file ({error}).") from None
    names = [joint.name for joint in joints]
    rate_hz = _rate_hz(step_s) if step_s > 0 else None
    return Points(str(path), names, xyz, rate_hz=rate_hz, is_one_person=True, is_spatial=True)


def _channels(rows: list[str], width: int) -> NDArray:
    try:
        values = np.loadtxt((row.replace(",", ".") for row in rows), ndmin=2, comments=None)
        return values.reshape(len(rows), width)
    except ValueError:
        raise ValueError(f"a frame does not have the {width} numbers of its channels") from None


def _rate_hz(step_s: float) -> float:
    """A frame time of 0.008333 is 120 a second, rounded."""
    rate_hz = min(1 / step_s, 1e9)
    return round(rate_hz) if abs(round(rate_hz) * step_s - 1) < 2e-4 else rate_hz


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    within: list[int] = []
    for statement in _STATEMENT.finditer(text):
        if not within and not statement["joint"]:
            raise ValueError(f"{statement[0].split()[0]} stands outside any joint")
        if statement["joint"] or statement["end"]:
            parent = within[-1] if within else None
            name = statement["joint"] or f"{joints[within[-1]].name}_Site"
            within.append(len(joints))
            joints.append(_Joint(name.strip(), parent))
        elif statement["close"]:
            within.pop()
        elif statement["offset"]:
            offset = statement["offset"].replace(",", ".").split()
            joints[within[-1]].offset = list(map(float, offset))
        else:
            joints[within[-1]].channels = statement["channels"].lower().split()
    if within or not all(joint.offset for joint in joints):
        raise ValueError("a joint lacks its OFFSET or its closing brace")
    return joints


def _positions(joints: list[_Joint], motion: NDArray) -> NDArray:
    xyz = np.empty((len(motion), len(joints), 3))
    turns: list[NDArray] = []
    columns = iter(motion.T)
    for i, joint in enumerate(joints):
        turn, shift = np.eye(3), np.tile(joint.offset, (len(motion), 1))
        moved = np.zeros_like(shift)
        for channel in joint.channels:
            axis, values = "xyz".index(channel[0]), next(columns)
            if channel.endswith("rotation"):
                turn = turn @ _about(axis, np.radians(values))
            else:
                shift[:, axis] = moved[:, axis] = values
        # Position channels replace a bone's offset, but some programs write what is added to it.
        if joint.parent is not None and np.abs(moved).sum() < np.abs(moved - joint.offset).sum():
            shift = moved + joint.offset
        if joint.parent is not None:
            shift = xyz[:, joint.parent] + (turns[joint.parent] @ shift[:, :, None])[:, :, 0]
            turn = turns[joint.parent] @ turn
        xyz[:, i] = shift
        turns.append(turn)
    return xyz


def _about(axis: int, angles: NDArray) -> NDArray:
    """Matrices that turn about one axis, by the right-hand rule."""
    j, k = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    matrices[:, j, j] = matrices[:, k, k] = np.cos(angles)
    matrices[:, k, j] = np.sin(angles)
    matrices[:, j, k] = -np.sin(angles)
    return matrices
