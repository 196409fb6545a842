"""Turns `in.c3d` in the working folder into `out.npz`. `c3d.py` runs it as a program."""

import sys
from pathlib import Path

import ezc3d
import numpy as np


def convert() -> None:
    """Keep the points, and the origins of segments that are stored as 4 x 4 matrices."""
    if sys.platform == "linux":
        import resource

        # A damaged count makes the library ask for all the memory there is.
        limit = 2**30 + 60 * Path("in.c3d").stat().st_size
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    file = ezc3d.c3d("in.c3d", ignore_bad_formatting=True)

    def values(group: str, name: str) -> list:
        """A parameter's values. Beyond 255 they go on in `NAME2`, `NAME3` and so on."""
        parameters = file["parameters"].get(group, {})
        keys = [name, *(f"{name}{i}" for i in range(2, 100))]
        return [value for key in keys if key in parameters for value in parameters[key]["value"]]

    def texts(group: str, name: str, count: int) -> list[str]:
        return (values(group, name) + [""] * count)[:count]

    xyz = file["data"]["points"][:3].T
    labels = texts("POINT", "LABELS", xyz.shape[1])
    descriptions = texts("POINT", "DESCRIPTIONS", xyz.shape[1])
    rate_hz = file["header"]["points"]["frame_rate"]
    if not labels and values("ROTATION", "LABELS"):
        xyz = file["data"]["rotations"][:3, 3].T
        labels = descriptions = texts("ROTATION", "LABELS", xyz.shape[1])
        rate_hz *= (values("ROTATION", "RATIO") or [1])[0]
    np.savez(
        "out.npz",
        xyz=xyz,
        labels=np.array(labels, dtype=str),
        descriptions=np.array(descriptions, dtype=str),
        unit=str(texts("POINT", "UNITS", 1)[0]),
        rate_hz=rate_hz,
        is_float=(values("POINT", "SCALE") or [-1])[0] < 0,
    )


if __name__ == "__main__":
    convert()
