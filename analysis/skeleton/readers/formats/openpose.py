"""OpenPose's JSON files, which are known only to say why they cannot serve."""

from pathlib import Path
from typing import NoReturn

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import read_text


def read(path: Path) -> NoReturn:
    """Refuse the file."""
    if "pose_keypoints" in read_text(path):
        raise InputError(
            f"{path} holds one frame of OpenPose's keypoints, in the two dimensions of a picture. "
            "A recording in three dimensions is needed, such as the TRC file that Pose2Sim or "
            "OpenCap makes from several views."
        )
    raise InputError(f"{path} is JSON, which is not read. Save the joints as a table.")
