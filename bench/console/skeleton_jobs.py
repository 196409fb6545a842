"""Reading and judging a skeleton, in a `FileWorker` process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.bench.api import (
    InputError,
    classify,
    distance_table,
    load_skeleton_model,
    read_recording,
)
from gaitbench.bench.api.skeleton import Playback, SkeletonVerdict, playback
from gaitbench.bench.console.failures import explained


@dataclass(frozen=True)
class Skeleton:
    """A recording ready to play. In place of what cannot be had stands the reason."""

    playback: Playback
    metres: NDArray[np.floating] | str
    verdict: SkeletonVerdict | str
    notes: tuple[str, ...]


def skeleton(path: Path, model: Path | None, **reading: Any) -> Skeleton:
    recording = read_recording(path, **reading)
    metres: NDArray[np.floating] | str
    verdict: SkeletonVerdict | str = "Open a model to get a verdict."
    try:
        metres = distance_table(recording).metres.astype(np.float32)
    except InputError as reason:
        metres = explained(reason)
    try:
        if model:
            verdict = classify(load_skeleton_model(model), recording)
    except InputError as reason:
        verdict = explained(reason)
    return Skeleton(playback(recording), metres, verdict, recording.notes)
