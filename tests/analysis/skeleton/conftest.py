import tarfile

import numpy as np
import pytest

from gaitbench.analysis.skeleton.classifier.training import SkeletonSettings, train_skeleton_model
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording


@pytest.fixture(scope="session")
def models():
    """Trained on synthetic persons 0 to 3; the tests use others."""
    examples = synthetic_examples(4)
    normal = [example for example in synthetic_examples(6, 2) if example.label == "normal"]
    return {
        "summary": train_skeleton_model(examples, SkeletonSettings(max_windows=200)),
        "paper": train_skeleton_model(examples, SkeletonSettings("paper", 33, max_windows=200)),
        "normal only": train_skeleton_model(normal, SkeletonSettings(max_windows=150)),
    }


@pytest.fixture
def walk():
    return synthetic_recording("steppage", seed=9)


@pytest.fixture(scope="session")
def planted():
    """Make legs whose feet stay where they are put, so that every event and measure is known.

    The left foot lands at 0.2 s and every `stride_s` after, and the right half a stride later.
    """

    def legs(
        *, steps=(0.6, 0.6), stride_s=1.2, stance=0.62, hip=0.78, width=0.14, fps=100, seconds=6
    ):
        times_s = np.arange(round(seconds * fps)) / fps
        stride, strides = sum(steps), (times_s - 0.2) / stride_s
        travel = stride * (strides - stance / 2) + (steps[1] - steps[0]) / 4
        joints, points = [], []
        for side, outward, delay, ahead in (("Left", -1, 0, 0), ("Right", 1, 0.5, steps[1])):
            count, phase = np.divmod(strides - delay, 1)
            swing = np.pi * np.clip((phase - stance) / (1 - stance), 0, 1)
            along = ahead + stride * (count + (1 - np.cos(swing)) / 2)
            ankle = np.c_[0 * along + outward * width / 2, along, 0.1 + 0.06 * np.sin(swing) ** 2]
            socket = np.c_[0 * along + outward * 0.09, travel, 0 * along + 0.1 + hip]
            line = ankle - socket
            length = np.linalg.norm(line, axis=1, keepdims=True)
            bend = np.sqrt(np.maximum(0.395**2 - length**2 / 4, 0))
            knee = socket + line / 2 + bend * np.cross([1, 0, 0], line) / length
            joints += [part + side for part in ("Hip", "Knee", "Ankle", "Foot")]
            points += [socket, knee, ankle, ankle + np.array([0, 0.14, -0.07])]
        return Recording("planted", tuple(joints), np.stack(points, axis=1), times_s, "m")

    return legs


@pytest.fixture(scope="session")
def clinics(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinics")
    with tarfile.open(data / "skeleton" / "clinics.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "clinics"
