import pytest

from gaitbench.analysis.skeleton.training import SkeletonSettings, train_skeleton_model
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording


@pytest.fixture(scope="session")
def models():
    """Trained on synthetic persons 0 to 3; the tests use others."""
    examples = synthetic_examples(4)
    normal = [example for example in synthetic_examples(6, 2) if example.label == "normal"]
    return {
        "summary": train_skeleton_model(examples, SkeletonSettings(max_windows=200)),
        "paper": train_skeleton_model(examples, SkeletonSettings("paper", 20, max_windows=200)),
        "normal only": train_skeleton_model(normal, SkeletonSettings(max_windows=150)),
    }


@pytest.fixture
def walk():
    return synthetic_recording("steppage", seed=9)
