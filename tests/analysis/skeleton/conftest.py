import pytest

from gaitbench.analysis.skeleton.training import Settings, train
from gaitbench.bench.walks.skeletons import synthetic_examples, synthetic_recording


@pytest.fixture(scope="session")
def models():
    """Trained on synthetic persons 0 to 3; the tests use others."""
    examples = synthetic_examples(4)
    normal = [example for example in synthetic_examples(6, 2) if example.label == "normal"]
    return {
        "summary": train(examples, Settings(max_windows=200)),
        "paper": train(examples, Settings("paper", 20, max_windows=200)),
        "normal only": train(normal, Settings(max_windows=150)),
    }


@pytest.fixture
def walk():
    return synthetic_recording("steppage", seed=9)
