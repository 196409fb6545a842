"""NumPy arrays of joint positions."""

from pathlib import Path

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import require_file
from gaitbench.analysis.skeleton.readers.formats.points import MAX_BYTES, Points, numbered


def read(path: Path) -> Points:
    """An array of `[frame, joint, 3]`, `[frame, 3 * joints]` or `[joint, 3, frame]`."""
    require_file(path, MAX_BYTES)
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # It never unpickles.
    except Exception as error:  # A damaged header raises whatever its parser meets.
        raise InputError(f"{path} is not a plain NumPy array of numbers ({error}).") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {array.dtype}, not numbers.")
    xyz = np.array(array, dtype=float)
    if xyz.ndim > 3:
        xyz = xyz.squeeze()
    if xyz.ndim == 2 and xyz.shape[1] % 3 == 0:
        xyz = xyz.reshape(len(xyz), xyz.shape[1] // 3, 3)
    elif xyz.ndim == 3 and xyz.shape[2] > 4 and 3 in xyz.shape[:2]:
        xyz = xyz.transpose((2, 0, 1) if xyz.shape[1] == 3 else (1, 2, 0))
    if xyz.ndim == 3 and xyz.shape[2] == 2:
        raise InputError(f"{path} holds its joints in two dimensions; three are needed.")
    if xyz.ndim != 3 or xyz.shape[2] not in (3, 4):  # A fourth is a confidence.
        raise InputError(f"{path} has the shape {array.shape}, not (frames, joints, 3).")
    return Points(str(path), numbered(xyz.shape[1]), xyz[:, :, :3])
