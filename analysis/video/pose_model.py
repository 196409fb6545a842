"""Finding and fetching the weights of Google's MediaPipe pose model (Apache 2.0)."""

import hashlib
import http.client
import os
import urllib.request
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.output import writing

VARIABLE = "GAITBENCH_POSE_MODEL"
ADDRESS = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/"
    "pose_landmarker_full/float16/1/pose_landmarker_full.task"
)
SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
FETCH = Remedy("get the pose model, which finds people in any scene", command="fetch-pose-model")

_IN_FOLDER = ("pose_detection.tflite", "pose_landmark_full.tflite")
_IN_TASK = ("pose_detector.tflite", "pose_landmarks_detector.tflite")
_MAX_BYTES = 64_000_000  # The heaviest of the family has 31 MB.
_TIMEOUT_S = 30


@dataclass(frozen=True)
class PoseWeights:
    """The two networks, as TensorFlow Lite files."""

    path: Path
    detector: bytes = field(repr=False)
    landmarker: bytes = field(repr=False)


def fetched_path() -> Path:
    """Where a fetched model is kept: beside the calibrations."""
    home = os.environ.get("GAITBENCH_HOME") or user_data_path("gaitbench", appauthor=False)
    return Path(home).expanduser() / "pose_landmarker_full.task"


def find_weights() -> PoseWeights | None:
    """Return the model that the environment names, or else the fetched one, if there is one."""
    if named := os.environ.get(VARIABLE):
        return _read(Path(named).expanduser())
    return _read(fetched_path()) if fetched_path().exists() else None


def fetch_pose_model(mirror: str | None = None) -> Path:
    """Download the pose model from its makers or a mirror, and return its path.

    A copy that is already here is kept. Only the published file is accepted, by its digest.
    """
    address, path = mirror or ADDRESS, fetched_path()
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256:
        return path
    by_hand = f"Or download it elsewhere, and name the file in {VARIABLE}."
    try:
        with urllib.request.urlopen(address, timeout=_TIMEOUT_S) as response:
            contents = response.read(_MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"{address} cannot be fetched: {error}. Try again. {by_hand}") from error
    if hashlib.sha256(contents).hexdigest() != SHA256:
        raise InputError(
            f"{address} gave {len(contents):,} bytes that are not the published model, and "
            f"nothing was kept. Try again. {by_hand}"
        )
    with writing(path, force=True) as scratch:
        scratch.write_bytes(contents)
    return path


def _read(path: Path) -> PoseWeights:
    try:
        if path.is_dir():
            return PoseWeights(path, *((path / name).read_bytes() for name in _IN_FOLDER))
        with zipfile.ZipFile(path) as task:
            return PoseWeights(path, *(task.open(name).read(_MAX_BYTES) for name in _IN_TASK))
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not the pose model: {error}. {VARIABLE} names a .task file, or a folder "
            f"with {' and '.join(_IN_FOLDER)}.",
            FETCH,
        ) from error
