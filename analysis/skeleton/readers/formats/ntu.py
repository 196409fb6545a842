"""The `.skeleton` files of NTU RGB+D: for each frame its bodies, and for each body its joints."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import read_text
from gaitbench.analysis.skeleton.readers.formats.points import MAX_BYTES, Points, numbered

_JOINTS = 25
_RATE_HZ = 30.0


def read(path: Path) -> Points:
    """The body that is tracked for longest; of equals, the one that ranges furthest."""
    lines = (line.split() for line in read_text(path, MAX_BYTES).splitlines() if line.strip())
    bodies: dict[str, dict[int, NDArray]] = {}
    frame = 0
    try:
        (count,) = map(int, next(lines))
        for frame in range(count):
            (present,) = map(int, next(lines))
            for _ in range(present):
                body, joints = next(lines)[0], int(next(lines)[0])
                pose = np.array([next(lines)[:3] for _ in range(joints)], dtype=float)
                bodies.setdefault(body, {})[frame] = pose.reshape(_JOINTS, 3)
    except (StopIteration, ValueError) as error:
        cause = "is cut short" if isinstance(error, StopIteration) else "is not in NTU's layout"
        raise InputError(f"{path} {cause}, at frame {frame + 1}.") from None
    if not bodies:
        raise InputError(f"{path} has no body in any frame.")
    chosen = max(bodies.values(), key=lambda at: (len(at), np.ptp([*at.values()], axis=0).sum()))
    xyz = np.full((count, _JOINTS, 3), np.nan)
    xyz[list(chosen)] = list(chosen.values())
    note = f"The file has {len(bodies)} bodies. The one seen longest, and moving most, was read."
    notes = (note,) if len(bodies) > 1 else ()
    return Points(str(path), numbered(_JOINTS), xyz, "m", _RATE_HZ, notes=notes, is_one_person=True)
